#pragma once

#include "kube/json.hpp"

#include <sandboxclaim/ports/cluster.hpp>

#include <fmt/format.h>

#include <string>
#include <string_view>
#include <utility>

namespace sandboxclaim::kube {

/// Cuts a stream into events. The server ends each with a line break, wherever its chunks end.
class event_stream {
public:
    event_stream(std::size_t max_event_bytes, cluster_port::event_handler on_event)
        : max_event_bytes_(max_event_bytes), on_event_(std::move(on_event)) {}

    /// No event is passed on after this, which may be called from the handler.
    void stop() { stopped_ = true; }

    /// Returns why the stream cannot be read any further, or nothing.
    std::string feed(std::string_view bytes) {
        while (!bytes.empty() && !stopped_) {
            const std::string_view piece = bytes.substr(0, bytes.find('\n'));
            if (partial_.size() + piece.size() > max_event_bytes_) {
                return fmt::format("a watch event is over {} bytes", max_event_bytes_);
            }
            if (piece.size() == bytes.size()) {
                partial_ += piece;
                break;
            }
            // Handing the buffer over keeps one large event from pinning its memory for the whole watch.
            if (!(partial_.empty() ? deliver(piece) : deliver(std::exchange(partial_, {}).append(piece)))) {
                return "a watch event is not a JSON object";
            }
            bytes.remove_prefix(piece.size() + 1);
        }
        return {};
    }

    bool is_between_events() const { return is_blank(partial_); }

private:
    static bool is_blank(std::string_view line) { return line.find_first_not_of(" \t\r") == std::string_view::npos; }

    bool deliver(std::string_view line) {
        if (is_blank(line)) return true;
        const auto event = parse_passing_object(line);
        if (event) on_event_(*event);
        return event.has_value();
    }

    std::size_t max_event_bytes_;
    cluster_port::event_handler on_event_;
    std::string partial_;
    bool stopped_ = false;
};

}  // namespace sandboxclaim::kube
