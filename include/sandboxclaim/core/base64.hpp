#pragma once

#include <string>
#include <string_view>

namespace sandboxclaim {

namespace detail {
inline constexpr std::string_view base64_digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
}  // namespace detail

inline std::string to_base64(std::string_view bytes) {
    std::string text;
    for (std::size_t at = 0; at < bytes.size(); at += 3) {
        const std::string_view group = bytes.substr(at, 3);
        unsigned bits = 0;
        for (std::size_t place = 0; place < 3; ++place)
            bits = (bits << 8U) | (place < group.size() ? static_cast<unsigned char>(group[place]) : 0U);
        for (std::size_t place = 0; place < 4; ++place)
            text += place <= group.size() ? detail::base64_digits[(bits >> (18 - 6 * place)) & 63U] : '=';
    }
    return text;
}

/// Takes the alphabet of URLs too, and stops at the first character that is in neither.
inline std::string from_base64(std::string_view text) {
    std::string bytes;
    unsigned bits = 0;
    unsigned bit_count = 0;
    for (char digit : text) {
        if (digit == '-' || digit == '_') digit = digit == '-' ? '+' : '/';
        const std::size_t value = detail::base64_digits.find(digit);
        if (value == std::string_view::npos) break;
        bits = (bits << 6U) | static_cast<unsigned>(value);
        bit_count += 6;
        if (bit_count < 8) continue;
        bit_count -= 8;
        bytes += static_cast<char>(bits >> bit_count);
    }
    return bytes;
}

}  // namespace sandboxclaim
