#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace sandboxclaim {

namespace detail {

using octets = std::vector<std::uint8_t>;

template <class Number>
std::optional<Number> whole_number(std::string_view text, int base) {
    Number number = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base);
    return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

/// Whether `accept` holds for each piece between separators, empty ones included.
template <class Predicate>
bool every_piece(std::string_view text, char separator, Predicate accept) {
    for (std::size_t start = 0; start <= text.size();) {
        const std::size_t end = std::min(text.find(separator, start), text.size());
        if (!accept(text.substr(start, end - start))) return false;
        start = end + 1;
    }
    return true;
}

/// A leading zero is refused, since some read it as octal and some do not.
inline bool append_dotted_quad(std::string_view text, octets& bytes) {
    return std::ranges::count(text, '.') == 3 && every_piece(text, '.', [&](std::string_view part) {
               const auto number = whole_number<std::uint8_t>(part, 10);
               bytes.push_back(number.value_or(0));
               return number && (part.size() == 1 || !part.starts_with('0'));
           });
}

inline bool append_hex_groups(std::string_view text, bool may_end_in_quad, octets& bytes) {
    return text.empty() || every_piece(text, ':', [&](std::string_view group) {
               if (may_end_in_quad && group.end() == text.end() && group.contains('.')) {
                   return append_dotted_quad(group, bytes);
               }
               const auto number = whole_number<std::uint16_t>(group, 16);
               bytes.push_back(static_cast<std::uint8_t>(number.value_or(0) >> 8U));
               bytes.push_back(static_cast<std::uint8_t>(number.value_or(0)));
               return number && group.size() <= 4;
           });
}

}  // namespace detail

class ip_address {
public:
    /// In network order.
    explicit ip_address(const std::array<std::uint8_t, 4>& bytes) { std::ranges::copy(bytes, bytes_.begin()); }
    explicit ip_address(const std::array<std::uint8_t, 16>& bytes) : is_v6_(true), bytes_(bytes) {}

    /// Four decimal numbers, or IPv6 with neither brackets nor a zone.
    static std::optional<ip_address> parse(std::string_view text) {
        detail::octets front;
        if (!text.contains(':')) {
            if (!detail::append_dotted_quad(text, front)) return std::nullopt;
            return ip_address(std::array{front[0], front[1], front[2], front[3]});
        }
        const std::size_t gap = text.find("::");
        const bool has_gap = gap != std::string_view::npos;
        detail::octets back;
        if (!detail::append_hex_groups(text.substr(0, gap), !has_gap, front)) return std::nullopt;
        if (has_gap && !detail::append_hex_groups(text.substr(gap + 2), true, back)) return std::nullopt;
        std::array<std::uint8_t, 16> bytes{};
        if (has_gap ? front.size() + back.size() >= bytes.size() : front.size() != bytes.size()) return std::nullopt;
        std::ranges::copy(front, bytes.begin());
        std::ranges::copy_backward(back, bytes.end());
        return ip_address(bytes);
    }

    bool is_v6() const { return is_v6_; }
    std::span<const std::uint8_t> bytes() const { return {bytes_.data(), is_v6_ ? 16U : 4U}; }

    /// False if `cidr` is not `ADDRESS/BITS` of the same family.
    bool is_in(std::string_view cidr) const {
        const std::size_t slash = cidr.find('/');
        const auto network = parse(cidr.substr(0, slash));
        const auto bits = detail::whole_number<std::size_t>(cidr.substr(slash + 1), 10);
        if (!network || !bits || network->is_v6_ != is_v6_ || *bits > 8 * bytes().size()) return false;
        for (std::size_t bit = 0; bit < *bits; ++bit) {
            if ((bytes_.at(bit / 8) ^ network->bytes_.at(bit / 8)) & (0x80U >> bit % 8)) return false;
        }
        return true;
    }

    bool operator==(const ip_address&) const = default;

private:
    bool is_v6_ = false;
    std::array<std::uint8_t, 16> bytes_{};
};

}  // namespace sandboxclaim
