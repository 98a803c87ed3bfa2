#pragma once

#include <sandboxclaim/core/paths.hpp>
#include <sandboxclaim/policy/step/credential.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <string>
#include <string_view>

/// Finds secrets by their well-known shapes, in linear time. It stops accidents, not someone who encodes one.
namespace sandboxclaim::step {
namespace shapes {

/// A word that starts with `prefix`, and goes on for `length` characters or more.
struct token {
    std::string_view prefix;
    std::size_t length;
    std::string_view name;
};

inline constexpr auto tokens = std::to_array<token>({
    {"AKIA", 16, "an AWS access key"},
    {"ASIA", 16, "an AWS access key"},
    {"AIza", 35, "a Google API key"},
    {"ghp_", 36, "a GitHub token"},
    {"gho_", 36, "a GitHub token"},
    {"ghu_", 36, "a GitHub token"},
    {"ghs_", 36, "a GitHub token"},
    {"ghr_", 36, "a GitHub token"},
    {"github_pat_", 36, "a GitHub token"},
    {"glpat-", 20, "a GitLab token"},
    {"hf_", 34, "a Hugging Face token"},
    {"npm_", 36, "an npm token"},
    {"sk-", 32, "a model provider's API key"},
    {"sk_live_", 20, "a Stripe key"},
    {"xoxb-", 20, "a Slack token"},
    {"xoxp-", 20, "a Slack token"},
    {credential_prefix, credential_secret_length, "a step's credential"},
});

/// As the end of a field's name, in capitals and without punctuation.
inline constexpr auto field_names =
    std::to_array<std::string_view>({"PASSWORD", "PASSWD", "SECRET", "APIKEY", "SECRETKEY", "ACCESSKEY", "PRIVATEKEY",
                                     "ACCESSTOKEN", "AUTHTOKEN", "REFRESHTOKEN", "AUTHORIZATION"});

constexpr bool is_alphanumeric(char c) {
    return detail::is_lower_or_digit(c) || detail::is_upper(c);
}

constexpr bool is_in_word(char c) {
    return is_alphanumeric(c) || c == '_' || c == '-';
}

inline std::string_view first_word(std::string_view text) {
    return {text.begin(), std::ranges::find_if_not(text, is_in_word)};
}

/// Names in code, such as `npm_config_cache_directory`, have neither.
inline bool has_capital_or_digit(std::string_view text) {
    return std::ranges::any_of(text, [](char c) { return is_alphanumeric(c) && !detail::is_lower(c); });
}

/// `$PASSWORD`, `{{ password }}`, `<password>` and `****` stand for a secret, and are none.
inline bool is_placeholder(std::string_view text) {
    return text.find_first_of("${<*") == 0;
}

/// `rest` follows the word.
inline std::string_view name_of_word(std::string_view word, std::string_view rest) {
    for (const token& shape : tokens) {
        if (word.starts_with(shape.prefix) && word.size() >= shape.prefix.size() + shape.length &&
            has_capital_or_digit(word.substr(shape.prefix.size())))
            return shape.name;
    }
    if (word.starts_with("eyJ") && rest.starts_with(".eyJ")) return "a JSON Web Token";
    if (word.ends_with("PRIVATE") && (rest.starts_with(" KEY-----") || rest.starts_with(" KEY BLOCK-----")))
        return "a private key";
    if (word == "Bearer" && rest.starts_with(' ')) {
        const std::string_view next = first_word(rest.substr(1));
        if (next.size() >= 20 && next.find_first_of("0123456789") != std::string::npos) return "a bearer token";
    }
    if (!rest.starts_with("://")) return {};
    const std::string_view authority = rest.substr(3, rest.substr(3).find_first_of("/?#\"' \t\r\n"));
    const std::size_t colon = authority.find(':');
    const std::size_t at = authority.rfind('@');
    const bool has_password = at != std::string::npos && colon < at && colon + 1 < at;
    return has_password && !is_placeholder(authority.substr(colon + 1)) ? "a URL with a password" : "";
}

inline bool is_secret_field(std::string_view name, std::string_view value) {
    std::string plain;
    for (const char c : name) {
        if (is_alphanumeric(c)) plain += detail::to_upper(c);
    }
    return value.size() >= 8 && !is_placeholder(value) &&
           std::ranges::any_of(field_names, [&](std::string_view known) { return plain.ends_with(known); });
}

}  // namespace shapes

/// What the first secret is, as in `a GitHub token`; empty if there is none.
inline std::string_view secret_in_text(std::string_view text) {
    while (!text.empty()) {
        const std::string_view word = detail::take(text, shapes::first_word(text).size());
        const std::string_view found = word.empty() ? "" : shapes::name_of_word(word, text);
        if (!found.empty()) return found;
        detail::take(text, 1);
    }
    return {};
}

struct found_secret {
    /// Empty if there is none.
    std::string_view what{};
    /// A JSON Pointer, which stops short of a name that is itself the secret.
    std::string where{};
};

inline found_secret secret_in_json(const json::value& value) {
    const auto below = [](std::string_view step, const found_secret& found) {
        return found_secret{found.what, fmt::format("/{}{}", printable(abridge(step, max_label_length)), found.where)};
    };
    if (const json::array* items = value.if_array()) {
        for (std::size_t at = 0; at < items->size(); ++at) {
            const found_secret found = secret_in_json((*items)[at]);
            if (!found.what.empty()) return below(std::to_string(at), found);
        }
    }
    if (!value.is_object()) return {value.is_string() ? secret_in_text(value.get_string()) : ""};
    for (const json::key_value_pair& field : value.get_object()) {
        if (const std::string_view what = secret_in_text(field.key()); !what.empty()) return {what};
        const bool named =
            field.value().is_string() && shapes::is_secret_field(field.key(), field.value().get_string());
        const found_secret found = named ? found_secret{"a password or key"} : secret_in_json(field.value());
        if (!found.what.empty()) return below(field.key(), found);
    }
    return {};
}

}  // namespace sandboxclaim::step
