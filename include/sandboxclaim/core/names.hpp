#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace sandboxclaim {

inline constexpr std::size_t max_label_length = 63;
inline constexpr std::size_t max_name_length = 253;

namespace detail {

constexpr bool is_lower(char c) {
    return c >= 'a' && c <= 'z';
}

constexpr bool is_upper(char c) {
    return c >= 'A' && c <= 'Z';
}

constexpr bool is_lower_or_digit(char c) {
    return is_lower(c) || (c >= '0' && c <= '9');
}

constexpr char to_upper(char c) {
    return is_lower(c) ? static_cast<char>(c - 'a' + 'A') : c;
}

/// Not empty, `is_plain` at both ends, and only that or `punctuation` between them.
template <class Predicate>
bool is_word(std::string_view text, Predicate is_plain, std::string_view punctuation) {
    return !text.empty() && is_plain(text.front()) && is_plain(text.back()) &&
           std::ranges::all_of(text, [&](char c) { return is_plain(c) || punctuation.contains(c); });
}

}  // namespace detail

inline bool is_dns_label(std::string_view text) {
    return text.size() <= max_label_length && detail::is_word(text, detail::is_lower_or_digit, "-");
}

inline bool is_service_name(std::string_view text) {
    return is_dns_label(text) && detail::is_lower(text.front());
}

/// What most Kubernetes objects may be called: a DNS subdomain.
inline bool is_object_name(std::string_view text) {
    const auto has = [text](std::string_view part) { return text.contains(part); };
    return text.size() <= max_name_length && detail::is_word(text, detail::is_lower_or_digit, "-.") && !has("..") &&
           !has(".-") && !has("-.");
}

/// A label value that is not empty.
inline bool is_label_value(std::string_view text) {
    const auto is_alphanumeric = [](char c) { return detail::is_lower_or_digit(c) || detail::is_upper(c); };
    return text.size() <= max_label_length && detail::is_word(text, is_alphanumeric, "-_.");
}

/// The first segment of `<sandbox>/<instance>`.
inline std::string_view sandbox_of_handle(std::string_view handle) {
    return handle.substr(0, handle.find('/'));
}

inline bool is_handle(std::string_view text) {
    const std::string_view sandbox = sandbox_of_handle(text);
    return sandbox.size() < text.size() && is_dns_label(sandbox) && is_dns_label(text.substr(sandbox.size() + 1));
}

/// FNV-1a as 16 hex digits. It is stored on objects, so it must be the same in every build. Not for secrets.
inline std::string fingerprint(std::string_view text) {
    std::uint64_t hash = 0xcbf29ce484222325;
    for (const char c : text) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
    return fmt::format("{:016x}", hash);
}

/// An object's name as a label value. No name has an underscore, so a shortened one never equals a whole one.
inline std::string label_value_of(std::string_view name) {
    if (name.size() <= max_label_length) return std::string(name);
    return fmt::format("{}_{}", name.substr(0, max_label_length - 17), fingerprint(name));
}

/// What a claim's Deployment, Service and NetworkPolicy are called.
inline std::string sandbox_name_of(std::string_view claim) {
    return std::string(claim).append("-sandbox");
}

/// The same of its egress proxy.
inline std::string proxy_name_of(std::string_view claim) {
    return fmt::format("{}-proxy", claim);
}

inline std::optional<std::string_view> claim_of_sandbox(std::string_view name) {
    const std::string suffix = sandbox_name_of("");
    return name.ends_with(suffix) ? std::optional(name.substr(0, name.size() - suffix.size())) : std::nullopt;
}

/// The `generateName` of a runtime's claims: whatever the server appends, the sandbox's name suits a Service.
inline std::string claim_name_prefix(std::string_view runtime) {
    constexpr std::size_t longest_stem = 45;
    std::string stem(runtime);
    std::ranges::replace(stem, '.', '-');
    if (stem.empty() || !detail::is_lower(stem.front())) stem.insert(0, 1, 'a');
    stem.resize(std::min(stem.size(), longest_stem));
    return stem.erase(stem.find_last_not_of('-') + 1) + "-sbx-";
}

/// Cuts text to at most `max_bytes`, between UTF-8 characters, and marks the cut.
inline std::string abridge(std::string_view text, std::size_t max_bytes) {
    if (text.size() <= max_bytes) return std::string(text);
    std::size_t length = max_bytes - 3;
    while (length > 0 && (static_cast<unsigned char>(text[length]) & 0xc0U) == 0x80U) --length;
    return fmt::format("{}...", text.substr(0, length));
}

}  // namespace sandboxclaim
