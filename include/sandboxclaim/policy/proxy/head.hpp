#pragma once

#include <sandboxclaim/core/go_duration.hpp>
#include <sandboxclaim/policy/hosts.hpp>
#include <sandboxclaim/policy/proxy/outcome.hpp>

#include <algorithm>
#include <cstddef>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace sandboxclaim::proxy {

inline constexpr std::size_t max_head_size = std::size_t{32} * 1024;
inline constexpr std::size_t max_head_fields = 200;

inline bool is_token(std::string_view text) {
    return !text.empty() && std::ranges::all_of(text, [](char c) {
        return detail::is_lower_or_digit(c) || detail::is_upper(c) || std::string_view("!#$%&'*+-.^_`|~").contains(c);
    });
}

inline bool has_control_character(std::string_view text) {
    return std::ranges::any_of(text, [](unsigned char c) { return (c < ' ' && c != '\t') || c == 0x7f; });
}

inline std::string_view without_padding(std::string_view text) {
    detail::take(text, text.find_first_not_of(" \t"));
    return text.substr(0, text.find_last_not_of(" \t") + 1);
}

/// Takes what comes before the first `separator`, and drops that too.
inline std::string_view take_until(std::string_view& text, char separator) {
    const std::string_view piece = detail::take(text, text.find(separator));
    detail::take(text, 1);
    return piece;
}

/// The start line and fields of an HTTP/1 request or response. It borrows the bytes that it was read from.
class message_head {
public:
    static reading<message_head> read(std::string_view bytes) {
        if (!bytes.empty() && !is_token(bytes.substr(0, 1))) return denial{outcome::bad_request, "this is not HTTP"};
        const std::string_view within_limit = bytes.substr(0, max_head_size);
        const std::size_t last_line_end = std::min(within_limit.find("\n\r\n"), within_limit.find("\n\n"));
        if (last_line_end != std::string_view::npos) {
            return parse(bytes.substr(0, bytes.find('\n', last_line_end + 1) + 1));
        }
        if (bytes.size() < max_head_size) return std::nullopt;
        return denial{outcome::head_too_large, fmt::format("the head is over {} bytes", max_head_size)};
    }

    std::string_view start_line() const { return start_line_; }
    /// With the empty line.
    std::size_t size() const { return size_; }

    std::vector<std::string_view> values_of(std::string_view lower_case_name) const {
        std::vector<std::string_view> values;
        for (const field& each : fields_) {
            if (each.key == lower_case_name) values.push_back(each.value);
        }
        return values;
    }

    /// The lines to pass on: not those that concern one hop, and not `dropped`.
    std::string end_to_end_fields(std::set<std::string> dropped) const {
        dropped.insert({"connection", "proxy-connection", "keep-alive", "proxy-authorization", "proxy-authenticate",
                        "te", "upgrade"});
        for (std::string_view list : values_of("connection")) {
            while (!list.empty()) {
                const std::string named = detail::ascii_lower_case(without_padding(take_until(list, ',')));
                // Without these the next hop would misread the body.
                if (named != "content-length" && named != "transfer-encoding") dropped.insert(named);
            }
        }
        std::string lines;
        for (const field& each : fields_) {
            if (!dropped.contains(each.key)) lines += fmt::format("{}: {}\r\n", each.name, each.value);
        }
        return lines;
    }

private:
    struct field {
        std::string_view name;
        std::string key;
        std::string_view value;
    };

    static std::string_view take_line(std::string_view& text) {
        const std::string_view line = take_until(text, '\n');
        return line.substr(0, line.size() - (line.ends_with('\r') ? 1 : 0));
    }

    static decided<message_head> parse(std::string_view text) {
        message_head head;
        head.size_ = text.size();
        head.start_line_ = take_line(text);
        if (has_control_character(head.start_line_)) {
            return denial{outcome::bad_request, "the first line has a control character"};
        }
        for (std::string_view line = take_line(text); !line.empty(); line = take_line(text)) {
            const std::string_view name = line.substr(0, line.find(':'));
            if (name == line || !is_token(name) || has_control_character(line)) {
                return denial{outcome::bad_request, "a header is not NAME: VALUE on one line"};
            }
            if (head.fields_.size() == max_head_fields) {
                return denial{outcome::head_too_large, fmt::format("the head has over {} headers", max_head_fields)};
            }
            head.fields_.push_back(
                {name, detail::ascii_lower_case(name), without_padding(line.substr(name.size() + 1))});
        }
        return head;
    }

    std::string_view start_line_;
    std::vector<field> fields_;
    std::size_t size_ = 0;
};

}  // namespace sandboxclaim::proxy
