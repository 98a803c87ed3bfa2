#include "offline/yaml.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <optional>

namespace sandboxclaim::offline {
namespace {

bool is_among(std::string_view text, std::initializer_list<std::string_view> words) {
    return std::ranges::contains(words, text);
}

std::optional<json::value> whole_number(std::string_view digits, bool negative) {
    int base = digits.size() > 1 && digits.front() == '0' ? 8 : 10;
    if (const std::size_t prefix = base == 8 ? std::string_view("xXoObB").find(digits[1]) : std::string::npos;
        prefix != std::string::npos) {
        base = std::array{16, 8, 2}.at(prefix / 2);
        digits.remove_prefix(2);
    }
    std::uint64_t size = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), size, base);
    if (error != std::errc() || end != digits.data() + digits.size()) return std::nullopt;
    constexpr auto largest = static_cast<std::uint64_t>(std::numeric_limits<std::int64_t>::max());
    if (size <= largest + (negative ? 1 : 0)) return json::value(static_cast<std::int64_t>(negative ? 0 - size : size));
    return negative ? std::nullopt : std::optional(json::value(size));
}

/// kubectl sends `1.0` and `1e3` as whole numbers.
std::optional<json::value> real_number(std::string_view digits, bool negative) {
    double size = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), size);
    if (digits.find_first_of(".0123456789") != 0 || error != std::errc() || end != digits.data() + digits.size())
        return std::nullopt;
    const double number = negative ? -size : size;
    return size == std::floor(size) && size < 0x1p63 ? json::value(static_cast<std::int64_t>(number))
                                                     : json::value(number);
}

}  // namespace

json::value plain_scalar(std::string_view text) {
    if (is_among(text, {"", "~", "null", "Null", "NULL"})) return nullptr;
    if (is_among(text, {"true", "True", "TRUE", "yes", "Yes", "YES", "y", "Y", "on", "On", "ON"})) return true;
    if (is_among(text, {"false", "False", "FALSE", "no", "No", "NO", "n", "N", "off", "Off", "OFF"})) return false;
    if (!std::string_view("+-.0123456789").contains(text.front())) return json::string(text);

    const bool negative = text.front() == '-';
    std::string digits(text.substr(negative || text.front() == '+' ? 1 : 0));
    if (is_among(digits, {".inf", ".Inf", ".INF"}) || is_among(text, {".nan", ".NaN", ".NAN"}))
        return std::numeric_limits<double>::infinity();
    std::erase(digits, '_');
    if (auto whole = whole_number(digits, negative)) return std::move(*whole);
    return real_number(digits, negative).value_or(json::string(text));
}

}  // namespace sandboxclaim::offline
