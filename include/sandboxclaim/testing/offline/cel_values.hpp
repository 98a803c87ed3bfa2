#pragma once

#include <sandboxclaim/core/quantity.hpp>
#include <sandboxclaim/testing/offline/document.hpp>

#include <algorithm>
#include <cmath>
#include <compare>
#include <cstdint>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <string_view>

namespace sandboxclaim::offline::cel {

/// The rule has no answer for this object, which the API server takes as a refusal.
class no_answer : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

enum class sort : std::uint8_t { plain, duration, quantity, optional, type };

/// Borrows its data, from the object, the rule or the evaluation. Only an empty optional has none.
struct value {
    const json::value* data{};
    sort is = sort::plain;

    const json::value& of_sort(sort wanted) const {
        if (is != wanted || !data) throw no_answer("a value has the wrong type");
        return *data;
    }

    const json::value& of_kind(json::kind wanted) const {
        if (of_sort(sort::plain).kind() != wanted) throw no_answer(quoted_value(*data) + " has the wrong type");
        return *data;
    }

    bool truth() const { return of_kind(json::kind::bool_).get_bool(); }
    std::string_view text() const { return of_kind(json::kind::string).get_string(); }

    bool operator==(const value& other) const {
        return is == other.is && (data && other.data ? *data == *other.data : data == other.data);
    }
};

inline std::partial_ordering order_of(const value& left, const value& right) {
    const json::value& first = left.of_sort(right.is);
    const json::value& second = right.of_sort(left.is);
    if (first.is_number() && second.is_number()) return first.to_number<double>() <=> second.to_number<double>();
    return left.text() <=> right.text();
}

inline int sign_of(std::partial_ordering order) {
    if (std::is_eq(order)) return 0;
    return std::is_lt(order) ? -1 : 1;
}

/// In characters, which is how Kubernetes limits a string.
inline std::size_t length_of(std::string_view text) {
    return static_cast<std::size_t>(
        std::ranges::count_if(text, [](char c) { return (static_cast<unsigned char>(c) & 0xc0U) != 0x80U; }));
}

inline std::size_t size_of(const value& whole) {
    const json::value& data = whole.of_sort(sort::plain);
    if (data.is_array()) return data.get_array().size();
    return data.is_object() ? data.get_object().size() : length_of(whole.text());
}

inline const char* type_name_of(const value& one) {
    switch (one.of_sort(sort::plain).kind()) {
        case json::kind::int64: return "int";
        case json::kind::string: return "string";
        case json::kind::bool_: return "bool";
        default: return "other";
    }
}

/// To a double's precision. A decimal suffix becomes an exponent, so that `100m` and `0.1` are the same number.
inline double magnitude_of(std::string_view text) {
    if (!quantity::parse(text)) throw no_answer(fmt::format("{} is not a quantity", quoted_text(text)));
    const bool binary = text.ends_with('i');
    const std::string_view prefixes = binary ? "    KMGTPE" : "num kMGTPE";
    const std::size_t found = prefixes.find(text[text.size() - (binary ? 2 : 1)]);
    if (found == std::string::npos) return std::strtod(std::string(text).c_str(), nullptr);
    const int power = static_cast<int>(found) - 3;
    const std::string number =
        fmt::format("{}e{}", text.substr(0, text.size() - (binary ? 2 : 1)), binary ? 0 : 3 * power);
    return std::ldexp(std::strtod(number.c_str(), nullptr), binary ? 10 * power : 0);
}

}  // namespace sandboxclaim::offline::cel
