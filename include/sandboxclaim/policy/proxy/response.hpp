#pragma once

#include <sandboxclaim/policy/proxy/request.hpp>

#include <cstddef>
#include <string>
#include <string_view>

namespace sandboxclaim::proxy {

struct server_response {
    /// How many of the server's bytes the head took.
    std::size_t head_size{};
    /// For the client, which it tells to send no other request.
    std::string forwarded_head{};
    /// Another head follows one such as `100 Continue`.
    bool is_interim{};
};

/// Takes all that a plain HTTP server has sent since the last head.
inline reading<server_response> read_response(std::string_view bytes) {
    const auto found = message_head::read(bytes);
    if (!found) return std::nullopt;
    const auto& head = *found;
    if (!head) return denial{outcome::bad_response, "in the server's answer, " + head.error().message};
    std::string_view line = head->start_line();
    const std::string_view version = take_until(line, ' ');
    const int status = detail::whole_number<int>(take_until(line, ' '), 10).value_or(0);
    if (!is_http_1(version) || status < 100 || status > 999) {
        return denial{outcome::bad_response, "the server's answer is not HTTP/1"};
    }
    if (status == 101) return denial{outcome::bad_response, "the server switched protocols unasked"};
    const bool is_interim = status < 200;
    return server_response{head->size(),
                           fmt::format("{}\r\n{}{}\r\n", head->start_line(), head->end_to_end_fields({}),
                                       is_interim ? "" : "Connection: close\r\n"),
                           is_interim};
}

}  // namespace sandboxclaim::proxy
