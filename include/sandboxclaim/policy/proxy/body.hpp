#pragma once

#include <sandboxclaim/policy/proxy/head.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace sandboxclaim::proxy {

inline constexpr std::size_t max_chunk_line_size = 4096;

/// Passes on one request's body and nothing after it. Chunks are framed anew, without extensions or trailers, so
/// the server cannot see the body end anywhere else.
class request_body {
public:
    explicit request_body(std::uint64_t length = 0) : next_(length > 0 ? part::data : part::nothing), left_(length) {}

    static request_body chunked() {
        request_body body;
        body.next_ = part::size_line;
        body.is_chunked_ = true;
        return body;
    }

    bool is_complete() const { return next_ == part::nothing; }

    /// Takes the client's next bytes, and gives those for the server.
    decided<std::string> pass(std::string_view bytes) {
        std::string passed;
        while (!bytes.empty() && !is_complete()) {
            if (next_ == part::data) {
                passed += take_data(bytes);
            } else if (!take_framing(bytes)) {
                return denial{outcome::bad_request, "the body's chunks are malformed"};
            } else if (is_complete()) {
                passed += "0\r\n\r\n";
            }
        }
        return passed;
    }

private:
    enum class part : std::uint8_t { size_line, data, data_end, trailer, nothing };

    std::string take_data(std::string_view& bytes) {
        const std::string_view data = detail::take(bytes, std::min<std::uint64_t>(left_, bytes.size()));
        left_ -= data.size();
        if (left_ == 0) next_ = is_chunked_ ? part::data_end : part::nothing;
        return is_chunked_ ? fmt::format("{:x}\r\n{}\r\n", data.size(), data) : std::string(data);
    }

    bool take_framing(std::string_view& bytes) {
        line_ += detail::take(bytes, std::min(bytes.find('\n'), max_chunk_line_size) + 1);
        if (line_.size() > max_chunk_line_size) return false;
        if (!line_.ends_with('\n')) return true;
        const bool is_sound = line_.ends_with("\r\n") && follow(std::string_view(line_).substr(0, line_.size() - 2));
        line_.clear();
        return is_sound;
    }

    bool follow(std::string_view line) {
        if (next_ == part::size_line) {
            const auto size = detail::whole_number<std::uint64_t>(without_padding(take_until(line, ';')), 16);
            left_ = size.value_or(0);
            next_ = left_ > 0 ? part::data : part::trailer;
            return size.has_value();
        }
        if (!line.empty()) return next_ == part::trailer;
        next_ = next_ == part::trailer ? part::nothing : part::size_line;
        return true;
    }

    part next_;
    std::uint64_t left_;
    bool is_chunked_ = false;
    std::string line_;
};

}  // namespace sandboxclaim::proxy
