#pragma once

#include <sandboxclaim/core/paths.hpp>
#include <sandboxclaim/policy/step/credential.hpp>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstddef>
#include <string>
#include <string_view>

/// Finds secrets by their well-known shapes, in linear time. It stops accidents, not someone who encodes one.
namespace sandboxclaim::step {
namespace shapes {

constexpr bool is_alphanumeric(char c) {
    return detail::is_lower_or_digit(c) || detail::is_upper(c);
}

constexpr bool is_capital_or_digit(char c) {
    return is_alphanumeric(c) && !detail::is_lower(c);
}

constexpr bool is_in_word(char c) {
    return is_alphanumeric(c) || c == '_' || c == '-';
}

/// A word that starts with `prefix`, and goes on for `length` characters of its alphabet or more.
struct token {
    std::string_view prefix;
    std::size_t length;
    std::string_view name;
    bool (*is_in_alphabet)(char) = is_in_word;
};

inline constexpr auto tokens = std::to_array<token>({
    {"AKIA", 16, "an AWS access key", is_capital_or_digit},
    {"ASIA", 16, "an AWS access key", is_capital_or_digit},
    {"AIza", 35, "a Google API key"},
    {"ghp_", 36, "a GitHub token"},
    {"gho_", 36, "a GitHub token"},
    {"ghu_", 36, "a GitHub token"},
    {"ghs_", 36, "a GitHub token"},
    {"ghr_", 36, "a GitHub token"},
    {"github_pat_", 36, "a GitHub token"},
    {"glpat-", 20, "a GitLab token"},
    {"hf_", 34, "a Hugging Face token", is_alphanumeric},
    {"npm_", 36, "an npm token", is_alphanumeric},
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

inline std::string_view first_word(std::string_view text) {
    return {text.begin(), std::ranges::find_if_not(text, is_in_word)};
}

inline bool has_shape(std::string_view word, const token& shape) {
    if (!word.starts_with(shape.prefix)) return false;
    word.remove_prefix(shape.prefix.size());
    // Names in code, such as `sk-learn-pipeline`, have no capital and no digit.
    return word.size() >= shape.length && std::ranges::all_of(word.substr(0, shape.length), shape.is_in_alphabet) &&
           std::ranges::any_of(word, is_capital_or_digit);
}

/// `$PASSWORD`, `{{ password }}`, `<password>` and `****` stand for a secret, and are none.
inline bool is_placeholder(std::string_view text) {
    return text.find_first_of("${<*") == 0;
}

/// `rest` follows the word.
inline std::string_view name_of_word(std::string_view word, std::string_view rest) {
    for (const token& shape : tokens) {
        if (has_shape(word, shape)) return shape.name;
    }
    if (word.starts_with("eyJ") && rest.starts_with(".eyJ")) return "a JSON Web Token";
    if (word.ends_with("PRIVATE") && (rest.starts_with(" KEY-----") || rest.starts_with(" KEY BLOCK-----")))
        return "a private key";
    if (word == "Bearer" && rest.starts_with(' ')) {
        const std::string_view next = first_word(rest.substr(1));
        if (next.size() >= 20 && next.find_first_of("0123456789") != std::string::npos) return "a bearer token";
    }
    if (!rest.starts_with("://")) return {};
    const std::string_view authority = rest.substr(3, rest.substr(3).find_first_of("/?#\"'\\ \t\r\n"));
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

inline std::string_view first_in(std::string_view text) {
    while (!text.empty()) {
        const std::string_view word = detail::take(text, first_word(text).size());
        const std::string_view found = word.empty() ? "" : name_of_word(word, text);
        if (!found.empty()) return found;
        detail::take(text, 1);
    }
    return {};
}

/// Takes one character, or an escape such as `\n`, `\u003d`, `\033` or `%20`, and gives what it stands for.
inline char take_character(std::string_view& text) {
    const auto take_code = [&](std::size_t digits, int base, char otherwise) {
        unsigned code = 0;
        const std::string_view most = text.substr(0, digits);
        const char* const end = std::from_chars(most.data(), most.data() + most.size(), code, base).ptr;
        if (end == most.data()) return otherwise;
        text.remove_prefix(static_cast<std::size_t>(end - most.data()));
        return code < 128 ? static_cast<char>(code) : ' ';
    };
    const char first = detail::take(text, 1).front();
    if (first == '%') return take_code(2, 16, first);
    if (first != '\\') return first;
    // JSON inside JSON doubles them.
    detail::take(text, text.find_first_not_of('\\'));
    if (text.substr(0, 1).find_first_of("01234567") == 0) return take_code(3, 8, ' ');
    const std::string_view kind = detail::take(text, 1);
    if (kind == "u" || kind == "x") return take_code(kind == "u" ? 4 : 2, 16, ' ');
    if (kind == "e") return '\x1b';
    return kind.empty() || is_alphanumeric(kind.front()) ? ' ' : kind.front();
}

/// With its escapes read, and `filler` in place of each terminal code, such as a colour.
inline std::string unescaped(std::string_view text, std::string_view filler) {
    std::string plain;
    while (!text.empty()) {
        const char next = take_character(text);
        if (next == '\x1b' && (text.starts_with('[') || text.starts_with('('))) {
            detail::take(text, text.find_first_not_of("0123456789;:?", 1));
            detail::take(text, 1);
            plain += filler;
        } else {
            plain += next;
        }
    }
    return plain;
}

}  // namespace shapes

/// What the first secret is, as in `a GitHub token`; empty if there is none.
inline std::string_view secret_in_text(std::string_view text) {
    std::string_view found = shapes::first_in(text);
    // A colour may start before a secret, or inside it.
    for (const std::string_view filler : {" ", ""}) {
        if (found.empty() && text.find_first_of("\\%\x1b") != std::string::npos)
            found = shapes::first_in(shapes::unescaped(text, filler));
    }
    return found;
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
