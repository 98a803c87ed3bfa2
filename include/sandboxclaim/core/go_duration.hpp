#pragma once

#include <sandboxclaim/core/time.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace sandboxclaim {
namespace detail {

/// Removes the first `count` characters of `text`, or all that it has, and returns them.
inline std::string_view take(std::string_view& text, std::size_t count) {
    const std::string_view taken = text.substr(0, count);
    text.remove_prefix(taken.size());
    return taken;
}

inline std::string_view take_digits(std::string_view& text) {
    return take(text, text.find_first_not_of("0123456789"));
}

/// An unsigned decimal such as `1`, `1.5`, `1.` or `.5`.
struct decimal {
    std::string_view whole;
    std::string_view fraction;
};

inline std::optional<decimal> take_decimal(std::string_view& text) {
    decimal number{take_digits(text), {}};
    if (text.starts_with('.')) {
        text.remove_prefix(1);
        number.fraction = take_digits(text);
    }
    if (number.whole.empty() && number.fraction.empty()) return std::nullopt;
    return number;
}

/// Removes a leading sign, and returns whether it was a minus.
inline bool take_sign(std::string_view& text) {
    return (text.starts_with('-') || text.starts_with('+')) && take(text, 1) == "-";
}

inline constexpr std::uint64_t nanosecond_range = std::uint64_t{1} << 63;

inline std::optional<std::uint64_t> take_duration_term_ns(std::string_view& text) {
    static constexpr auto units = std::to_array<std::pair<std::string_view, std::uint64_t>>({
        {"ns", 1},
        {"us", 1'000},
        {"\u00b5s", 1'000},
        {"\u03bcs", 1'000},
        {"ms", 1'000'000},
        {"s", 1'000'000'000},
        {"m", 60'000'000'000},
        {"h", 3'600'000'000'000},
    });
    const auto number = take_decimal(text);
    const std::string_view name = take(text, text.find_first_of(".0123456789"));
    const auto* unit = std::ranges::find_if(units, [name](const auto& row) { return row.first == name; });
    if (!number || unit == units.end()) return std::nullopt;

    std::uint64_t whole = 0;
    const auto parsed = std::from_chars(number->whole.begin(), number->whole.end(), whole);
    if (parsed.ec == std::errc::result_out_of_range || whole > nanosecond_range / unit->second) return std::nullopt;

    // From the last digit to the first, so that a fraction of any length is exact and cannot overflow.
    std::uint64_t fraction_ns = 0;
    for (std::size_t at = number->fraction.size(); at > 0; --at) {
        const std::uint64_t rounding = at == 1 ? 5 : 0;
        fraction_ns =
            (fraction_ns + static_cast<std::uint64_t>(number->fraction[at - 1] - '0') * unit->second + rounding) / 10;
    }
    return whole * unit->second + fraction_ns;
}

}  // namespace detail

/// Reads Go's syntax and range: `90s`, `1h30m`, `1.5h`. Parts of a microsecond are dropped.
inline std::optional<duration> parse_go_duration(std::string_view text) {
    const bool negative = detail::take_sign(text);
    if (text == "0") return duration::zero();
    if (text.empty()) return std::nullopt;

    const std::uint64_t limit_ns = detail::nanosecond_range - (negative ? 0 : 1);
    std::uint64_t total_ns = 0;
    while (!text.empty()) {
        const auto term_ns = detail::take_duration_term_ns(text);
        if (!term_ns || *term_ns > limit_ns - total_ns) return std::nullopt;
        total_ns += *term_ns;
    }
    const duration length(static_cast<duration::rep>(total_ns / 1000));
    return negative ? -length : length;
}

/// The shortest form in hours, minutes and seconds: `2m45s`, `1h`, `0.25s`.
inline std::string format_go_duration(duration length) {
    const std::chrono::hh_mm_ss parts(length);
    std::string text = parts.is_negative() ? "-" : "";
    if (parts.hours().count() != 0) text += fmt::format("{}h", parts.hours().count());
    if (parts.minutes().count() != 0) text += fmt::format("{}m", parts.minutes().count());
    if (parts.subseconds().count() != 0) {
        text += fmt::format("{}.{:06}", parts.seconds().count(), parts.subseconds().count());
        return text.erase(text.find_last_not_of('0') + 1) + "s";
    }
    return parts.seconds().count() != 0 || text.empty() ? fmt::format("{}{}s", text, parts.seconds().count()) : text;
}

}  // namespace sandboxclaim
