#pragma once

#include <sandboxclaim/core/quantity.hpp>

#include <cmath>
#include <string_view>

namespace sandboxclaim {

/// Without its sign and rounded up, as a pod stores it. `1000m` equals `1`, and `1024Mi` equals `1Gi`.
inline long double thousandths_in(const quantity& amount) {
    const auto number_in = [](std::string_view digits, long double number = 0) {
        for (const char digit : digits) number = number * 10 + (digit - '0');
        return number;
    };
    std::string_view rest = amount.text();
    detail::take_sign(rest);
    const auto digits = detail::take_decimal(rest);
    if (!digits) return 0;
    long double number = number_in(digits->fraction, number_in(digits->whole));
    long double exponent = 3 - static_cast<long double>(digits->fraction.size());
    if (rest.ends_with('i')) {
        number = std::ldexp(number, 10 * static_cast<int>(std::string_view(" KMGTPE").find(rest.front())));
    } else if (rest.size() == 1) {
        exponent += 3 * (static_cast<long double>(std::string_view("num kMGTPE").find(rest.front())) - 3);
    } else if (!rest.empty()) {
        rest.remove_prefix(1);
        const bool negative = detail::take_sign(rest);
        exponent += negative ? -number_in(rest) : number_in(rest);
    }
    const long double scale = std::pow(10.0L, std::abs(exponent));
    return std::ceil(exponent < 0 ? number / scale : number * scale);
}

}  // namespace sandboxclaim
