#pragma once

#include <sandboxclaim/testing/memory_server.hpp>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace sandboxclaim::testing {

/// A reply to give in place of the server's.
struct fault {
    cluster_reply reply{};
    /// The server carries the request out all the same.
    bool applied{};
};

/// The cluster port over a `memory_server`: the network between a client and it, with whatever a test makes go wrong.
class memory_cluster : public cluster_port {
public:
    memory_cluster(memory_server& server, virtual_clock& clock) : server_(server), clock_(clock) {
        server.on_change([this](const change& made) {
            std::erase_if(streams_, [](const auto& one) { return one.expired(); });
            for (const auto& one : streams_) offer(one, made);
        });
    }

    /// Asked before each request reaches the server.
    std::function<std::optional<fault>(const cluster_request&)> intercept;
    /// Told of each request, with the reply that the client gets.
    std::function<void(const cluster_request&, const cluster_reply&)> trace;
    /// Each way.
    duration request_latency{};
    duration watch_latency{};
    /// Added to that, for the watches of one kind.
    std::map<resource, duration> kind_latency;
    /// While unset, no request arrives and no watch opens.
    bool reachable = true;
    /// Who sends now, and who sent the request that is arriving: one can outlive its process.
    std::string sender;
    std::string arriving_from;

    void send(const cluster_request& request, reply_handler on_reply) override {
        if (!reachable || clock_.now() >= request.not_after) {
            const cluster_reply unsent{
                outcome::unavailable, {}, reachable ? "it is too late to send" : "no connection"};
            clock_.post(request_latency, [unsent, on_reply = std::move(on_reply)] { on_reply(unsent); });
            return;
        }
        clock_.post(request_latency, [this, from = sender, request, on_reply = std::move(on_reply)] {
            arriving_from = from;
            const std::optional<fault> trouble = intercept ? intercept(request) : std::nullopt;
            cluster_reply reply = !trouble || trouble->applied ? server_.handle(request) : cluster_reply{};
            if (trouble) reply = trouble->reply;
            if (trace) trace(request, reply);
            clock_.post(request_latency, [on_reply, reply = std::move(reply)] { on_reply(reply); });
        });
    }

    subscription watch(watch_request request, event_handler on_event, reply_handler on_end) override {
        const std::uint64_t from = std::stoull(request.resource_version);
        const auto opened = std::make_shared<stream>(std::move(request), std::move(on_event), std::move(on_end));
        if (!reachable) {
            sever(opened);
            return opened;
        }
        if (!server_.remembers(from)) {
            deliver(opened, {{"type", "ERROR"}, {"object", json::object{{"kind", "Status"}, {"code", 410}}}});
            return opened;
        }
        for (const change& made : server_.changes_since(from)) offer(opened, made);
        streams_.push_back(opened);
        clock_.post(opened->request.timeout, [this, weak = std::weak_ptr(opened)] {
            const json::object position{{"resourceVersion", std::to_string(server_.version())}};
            deliver(weak, {{"type", "BOOKMARK"}, {"object", json::object{{"metadata", position}}}});
            deliver(weak, {});
        });
        return opened;
    }

    /// Open watches, of one kind or of all, go silent for good, as behind a dead socket.
    void stall_watches(std::optional<resource> type = {}) {
        for (const auto& open : open_streams(type)) open->silent = true;
    }

    /// They end with an error, and what was on its way is lost.
    void drop_watches(std::optional<resource> type = {}) {
        for (const auto& open : open_streams(type)) sever(open);
    }

private:
    struct stream {
        stream(watch_request asked, event_handler event, reply_handler end)
            : request(std::move(asked)), on_event(std::move(event)), on_end(std::move(end)) {}

        watch_request request;
        event_handler on_event;
        reply_handler on_end;
        instant last_due;
        bool silent = false;
    };

    std::vector<std::shared_ptr<stream>> open_streams(std::optional<resource> type) const {
        std::vector<std::shared_ptr<stream>> found;
        for (const auto& one : streams_) {
            auto open = one.lock();
            if (open && !open->silent && (!type || open->request.collection.type == *type))
                found.push_back(std::move(open));
        }
        return found;
    }

    void sever(const std::shared_ptr<stream>& open) {
        open->silent = true;
        clock_.post(request_latency, [weak = std::weak_ptr(open)] {
            if (const auto still_open = weak.lock()) still_open->on_end({outcome::unavailable, {}, "no connection"});
        });
    }

    void offer(const std::weak_ptr<stream>& weak, const change& made) {
        const auto open = weak.lock();
        const auto sees = [&](const json::object& object) {
            return is_selected(made.key, object, open->request.collection, open->request.label_selector);
        };
        const bool was = sees(made.before);
        if (sees(made.after)) {
            deliver(weak, {{"type", was ? "MODIFIED" : "ADDED"}, {"object", made.after}});
        } else if (was) {
            json::object last = made.before;
            object_in(last, "metadata")["resourceVersion"] = std::to_string(made.version);
            deliver(weak, {{"type", "DELETED"}, {"object", std::move(last)}});
        }
    }

    /// In order, whatever happens to the latency. An empty event ends the stream.
    void deliver(const std::weak_ptr<stream>& weak, json::object event) {
        const auto target = weak.lock();
        if (!target) return;
        const duration latency = watch_latency + kind_latency[target->request.collection.type];
        target->last_due = std::max(target->last_due, clock_.now() + latency);
        clock_.post(target->last_due - clock_.now(), [weak, event = std::move(event)] {
            const auto open = weak.lock();
            if (!open || open->silent) return;
            open->silent = event.empty();
            if (event.empty()) {
                open->on_end({.result = outcome::ok});
            } else {
                open->on_event(event);
            }
        });
    }

    memory_server& server_;
    virtual_clock& clock_;
    std::vector<std::weak_ptr<stream>> streams_;
};

}  // namespace sandboxclaim::testing
