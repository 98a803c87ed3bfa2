#pragma once

#include <sandboxclaim/core/names.hpp>
#include <sandboxclaim/model/workload.hpp>
#include <sandboxclaim/policy/hosts.hpp>

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <vector>

namespace sandboxclaim {

/// What a claim may say of a container that has failed. Its words can hold a browser's output.

inline constexpr const char* sandbox_container_name = "sandbox";
inline constexpr const char* fetch_container_name = "session-fetch";
inline constexpr std::string_view bridge_prefix = "browser-bridge failed: ";
inline constexpr std::string_view fetch_prefix = "session-fetch failed: ";
/// How `session-fetch` ends when nobody has signed in.
inline constexpr int no_session_exit_code = 3;

namespace detail {

inline constexpr std::string_view redaction = "[redacted]";

inline bool is_token_character(char c) {
    return is_lower_or_digit(c) || is_upper(c) || std::string_view("_-+%").contains(c);
}

inline bool looks_random(std::string_view word) {
    return word.starts_with("eyJ") || word.size() >= 32 ||
           (word.size() >= 16 && word.find_first_of("0123456789") != std::string_view::npos);
}

/// Whether all that follows this word is to go: a cookie or a header may hold spaces and quotes.
inline bool announces_secret(std::string_view word, std::string_view rest) {
    static constexpr auto names = std::to_array<std::string_view>(
        {"cookie", "authorization", "token", "grant", "secret", "password", "key", "value"});
    const std::string lowered = ascii_lower_case(word);
    take(rest, rest.find_first_not_of("\"'\\"));
    return rest.starts_with(':') && std::ranges::any_of(names, [&](auto name) { return lowered.contains(name); });
}

/// Takes a value that may be in quotes.
inline void skip_value(std::string_view& line) {
    const bool quoted = line.starts_with('"') || line.starts_with('\'');
    const std::size_t end = quoted ? line.find(line.front(), 1) : line.find_first_of(" ;&");
    take(line, quoted && end != std::string_view::npos ? end + 1 : end);
}

inline std::string redact_line(std::string_view line) {
    std::string kept;
    while (!line.empty()) {
        const std::string_view word =
            take(line, static_cast<std::size_t>(std::ranges::find_if_not(line, is_token_character) - line.begin()));
        if (looks_random(word)) {
            // With the other parts of a JWT, and whatever base64 has cut off.
            take(line, line.find_first_of(" ;,\"'"));
            kept += redaction;
            continue;
        }
        kept += word;
        if (announces_secret(word, line)) return fmt::format("{}: {}", kept, redaction);
        if (line.empty()) break;
        const char mark = take(line, 1).front();
        kept += static_cast<unsigned char>(mark) < ' ' || mark == '\x7f' ? ' ' : mark;
        if (mark != '=' && ascii_lower_case(word) != "bearer") continue;
        take(line, line.find_first_not_of(" \t"));
        skip_value(line);
        kept += redaction;
    }
    return kept;
}

}  // namespace detail

/// Redacted, then joined into one line, and only then cut, so that no cut leaves part of a token to be missed.
inline std::string copied_message(std::string_view message) {
    std::vector<std::string> lines;
    for (; !message.empty(); detail::take(message, 1)) {
        const std::string_view line = detail::take(message, message.find_first_of("\r\n"));
        if (!line.empty()) lines.push_back(detail::redact_line(line));
    }
    return abridge(fmt::format("{}", fmt::join(lines, " | ")), 1024);
}

/// A message without the container's own prefix may be the end of its log, and is never copied.
inline std::string exit_message(std::string_view container, const k8s::container_exit& exit) {
    const std::string start =
        fmt::format("container {} exited with code {} ({})", container, exit.exit_code, exit.reason);
    if (exit.message.starts_with(container == fetch_container_name ? fetch_prefix : bridge_prefix))
        return start + ": " + copied_message(exit.message);
    return start + "; it left no message of its own — see the pod's logs";
}

/// Null unless the pod's `session-fetch` has ended with an error. A grant works once, so another try is of no use.
inline const k8s::container_exit* failed_fetch(const k8s::pod& pod) {
    const k8s::container_status* fetch = find_named(pod.status.init_container_statuses, fetch_container_name);
    if (!fetch) return nullptr;
    const auto& exit = fetch->last_exit();
    return exit && exit->exit_code != 0 ? &*exit : nullptr;
}

}  // namespace sandboxclaim
