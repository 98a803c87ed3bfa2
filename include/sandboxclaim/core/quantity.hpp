#pragma once

#include <sandboxclaim/core/go_duration.hpp>

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <string_view>

namespace sandboxclaim {

/// A Kubernetes quantity such as `500m` or `4Gi`. It is passed on as written.
class quantity {
public:
    quantity() = default;

    static std::optional<quantity> parse(std::string_view text) {
        std::string_view rest = text;
        const bool negative = detail::take_sign(rest);
        const auto number = detail::take_decimal(rest);
        if (!number || !is_suffix(rest)) return std::nullopt;

        const auto is_zero = [](std::string_view digits) { return digits.find_first_not_of('0') == std::string::npos; };
        return quantity(text, !negative && !(is_zero(number->whole) && is_zero(number->fraction)));
    }

    const std::string& text() const { return text_; }
    bool is_positive() const { return positive_; }

    bool operator==(const quantity&) const = default;

private:
    quantity(std::string_view text, bool positive) : text_(text), positive_(positive) {}

    static bool is_suffix(std::string_view text) {
        static constexpr auto named = std::to_array<std::string_view>(
            {"", "n", "u", "m", "k", "M", "G", "T", "P", "E", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"});
        if (std::ranges::contains(named, text)) return true;
        if (!text.starts_with('e') && !text.starts_with('E')) return false;
        text.remove_prefix(1);
        detail::take_sign(text);
        return !detail::take_digits(text).empty() && text.empty();
    }

    std::string text_ = "0";
    bool positive_ = false;
};

}  // namespace sandboxclaim
