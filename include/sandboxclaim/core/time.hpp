#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace sandboxclaim {

/// Microseconds, so that the sum of a date and the longest Go duration cannot overflow.
using duration = std::chrono::microseconds;
using instant = std::chrono::sys_time<duration>;

inline constexpr instant never = instant::max();

/// Kubernetes stores whole seconds. Rounding up keeps a stored deadline from coming early.
inline instant next_whole_second(instant time) {
    return std::chrono::ceil<std::chrono::seconds>(time);
}

inline double in_seconds(duration length) {
    return std::chrono::duration<double>(length).count();
}

/// The wait before retry number `failures`, doubling from `first` up to `longest`.
inline duration backoff(int failures, duration first, duration longest) {
    return std::min(longest, first * (1 << std::clamp(failures - 1, 0, 20)));
}

inline std::string format_rfc3339(instant time) {
    using namespace std::chrono;
    const auto midnight = floor<days>(time);
    const year_month_day date{midnight};
    const hh_mm_ss clock{floor<seconds>(time - midnight)};
    return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}Z", static_cast<int>(date.year()),
                       static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()), clock.hours().count(),
                       clock.minutes().count(), clock.seconds().count());
}

/// As a Lease has it.
inline std::string format_rfc3339_micro(instant time) {
    const duration fraction = time - std::chrono::floor<std::chrono::seconds>(time);
    std::string text = format_rfc3339(time);
    return text.insert(text.size() - 1, fmt::format(".{:06}", fraction.count()));
}

namespace detail {

/// Whether `text` looks like `shape`, in which `0` stands for any digit.
inline bool has_shape(std::string_view text, std::string_view shape) {
    return std::ranges::equal(text, shape, [](char found, char wanted) {
        return wanted == '0' ? found >= '0' && found <= '9' : found == wanted;
    });
}

inline unsigned digits_at(std::string_view text, std::size_t offset, std::size_t count) {
    unsigned number = 0;
    std::from_chars(text.data() + offset, text.data() + offset + count, number);
    return number;
}

inline std::optional<duration> parse_utc_offset(std::string_view zone) {
    if (zone == "Z") return duration::zero();
    if (!has_shape(zone, "+00:00") && !has_shape(zone, "-00:00")) return std::nullopt;
    const duration offset = std::chrono::hours(digits_at(zone, 1, 2)) + std::chrono::minutes(digits_at(zone, 4, 2));
    return zone.front() == '-' ? -offset : offset;
}

}  // namespace detail

/// Reads to the whole second; a fraction is dropped.
inline std::optional<instant> parse_rfc3339(std::string_view text) {
    using namespace std::chrono;
    constexpr std::string_view shape = "0000-00-00T00:00:00";
    if (!detail::has_shape(text.substr(0, shape.size()), shape)) return std::nullopt;

    std::string_view zone = text.substr(shape.size());
    if (zone.starts_with('.')) zone.remove_prefix(std::min(zone.find_first_not_of("0123456789", 1), zone.size()));
    const auto offset = detail::parse_utc_offset(zone);

    const auto field = [text](std::size_t at) { return detail::digits_at(text, at, 2); };
    const year_month_day date{year(static_cast<int>(detail::digits_at(text, 0, 4))), month(field(5)), day(field(8))};
    if (!offset || !date.ok() || field(11) > 23 || field(14) > 59 || field(17) > 60) return std::nullopt;
    return sys_days(date) + hours(field(11)) + minutes(field(14)) + seconds(field(17)) - *offset;
}

}  // namespace sandboxclaim
