#pragma once

#include <sandboxclaim/testing/simulation/scene.hpp>

#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <utility>

namespace sandboxclaim::testing {

/// One life of a replica: the production engine, behind ports that can freeze, die and tell the wrong time.
class process final : public std::enable_shared_from_this<process>, clock_port, cluster_port, volume_port {
public:
    enum class mishap : std::uint8_t { crash, pause };

    process(scene& world, memory_cluster& link, std::string identity, duration clock_offset)
        : world_(world), link_(link), identity_(std::move(identity)), offset_(clock_offset) {}

    /// Told of each object that the engine is shown, before the engine is.
    std::function<void(resource, const json::object&)> on_shown;

    void start() {
        settings install = world_.options.install;
        install.election = {identity_};
        // A run has too few objects for any to be packed otherwise.
        if (world_.options.seed % 4 == 0) install.unpacked_objects = 0;
        // And too few starts to make a rush.
        if (world_.options.seed % 2 == 1) install.announced_starts = {std::chrono::hours(1), 1};
        const log_sink log = [this](const log_record& record) {
            if (record.message.contains("leading")) world_.tell("{}: {}", identity_, record.message);
        };
        daemon_ = std::make_unique<engine>(
            ports{*this, *this, this, &world_.crypto, nullptr, log, nullptr, {}, &world_.grants}, std::move(install));
        daemon_->start();
    }

    const std::string& identity() const { return identity_; }
    bool alive() const { return !dead_; }
    bool leads() const { return !dead_ && daemon_->leads(); }
    bool ready() const { return !dead_ && daemon_->ready(); }
    void crash() { dead_ = true; }

    void pause(duration length) {
        if (std::exchange(paused_, true)) return;
        world_.clock.post(length, [weak = weak_from_this()] {
            if (const auto self = weak.lock()) self->resume();
        });
    }

    /// As on SIGTERM: it has a few seconds to give up its Lease.
    void stop() {
        run([this] {
            daemon_->shut_down();
            stopping_ = true;
            deadline_ = call_at(now() + std::chrono::seconds(5), [this] { crash(); });
        });
    }

    /// It crashes just after that many more actions have left. Or it freezes just before the last does, when nothing
    /// can hold that action back any more.
    void doom(mishap what, std::size_t actions, duration pause_length = {}) { doom_ = {what, actions, pause_length}; }
    void reprieve() { doom_ = {}; }

    /// Dropping the result hangs up. A process that dies never answers.
    subscription call(const api_request& request, const std::function<void(const api_reply&)>& on_reply) {
        const auto open = std::make_shared<subscription>();
        run([this, request, on_reply, weak = std::weak_ptr(open)] {
            const auto still_open = weak.lock();
            if (!still_open) return;
            const auto answer = [this, on_reply](const api_reply& reply) {
                if (!dead_) on_reply(reply);
            };
            *still_open = request.path == session_store_route ? daemon_->call_store(request, answer)
                                                              : daemon_->call(request, answer);
        });
        return open;
    }

private:
    struct planned_mishap {
        mishap what{};
        std::size_t actions_left{};
        duration pause_length{};
    };

    instant now() const override { return world_.clock.now() + offset_; }

    subscription call_at(instant when, std::function<void()> callback) override {
        const auto timer = std::make_shared<subscription>();
        *timer = world_.clock.call_at(when - offset_, while_open(timer, std::move(callback)));
        return timer;
    }

    void send(const cluster_request& given, cluster_port::reply_handler on_reply) override {
        cluster_request request = given;
        if (request.not_after != never) request.not_after -= offset_;
        const bool writes = request.action != verb::get && request.action != verb::list;
        const auto answer =
            later([this, type = request.key.type, on_reply = std::move(on_reply)](const cluster_reply& reply) {
                show(type, reply.body);
                on_reply(reply);
            });
        act(writes && request.key.type != resource::lease,
            [this, request = std::move(request), answer](bool unchecked) mutable {
                if (unchecked) request.not_after = never;
                link_.send(request, answer);
            });
    }

    subscription watch(watch_request request, event_handler on_event, cluster_port::reply_handler on_end) override {
        const auto stream = std::make_shared<subscription>();
        const auto take = [this, type = request.collection.type,
                           on_event = std::move(on_event)](const json::object& event) {
            show(type, event.at("object").get_object());
            on_event(event);
        };
        *stream = link_.watch(std::move(request), while_open(stream, take), while_open(stream, std::move(on_end)));
        return stream;
    }

    void perform(volume_request request, volume_port::reply_handler on_reply) override {
        const bool writes = !std::holds_alternative<job::inspect>(request.job);
        act(writes, [this, request = std::move(request), answer = later(std::move(on_reply))](bool /*unchecked*/) {
            world_.volume.perform(request, answer);
        });
    }

    void show(resource type, const json::object& body) const {
        if (!on_shown || (type != resource::claim && type != resource::runtime)) return;
        if (const json::value* items = body.if_contains("items")) {
            for (const json::value& item : items->get_array()) on_shown(type, item.get_object());
        } else if (body.contains("spec")) {
            on_shown(type, body);
        }
    }

    void act(bool counts, std::function<void(bool)> leave) {
        const bool runs = counts && !paused_ && !dead_;
        const bool fatal = runs && doom_.actions_left == 1;
        if (runs && doom_.actions_left > 0) --doom_.actions_left;
        const bool freezes = fatal && doom_.what == mishap::pause;
        if (fatal) world_.count_fault(freezes ? "pause" : "crash", identity_ + ", at an action");
        if (freezes) pause(doom_.pause_length);
        run([leave = std::move(leave), freezes] { leave(freezes); });
        if (fatal && !freezes) crash();
    }

    template <class Callback>
    void run(Callback callback) {
        if (dead_) return;
        if (paused_) {
            backlog_.emplace_back(std::move(callback));
            return;
        }
        callback();
        if (stopping_ && daemon_->stopped()) crash();
    }

    void resume() {
        paused_ = false;
        world_.tell("{} wakes", identity_);
        while (!paused_ && !backlog_.empty()) {
            auto next = std::move(backlog_.front());
            backlog_.pop_front();
            run(std::move(next));
        }
    }

    /// Runs a port's callback when the process does, and not at all once `open` has been dropped.
    template <class Callback>
    struct deferred {
        std::weak_ptr<process> owner;
        std::weak_ptr<void> open;
        Callback callback;

        void operator()(const auto&... results) const {
            const auto self = owner.lock();
            if (!self || open.expired()) return;
            if (self->paused_) {
                self->run([*this, results...] { (*this)(results...); });
            } else {
                self->run([&] { callback(results...); });
            }
        }
    };

    template <class Callback>
    deferred<Callback> while_open(const std::shared_ptr<void>& open, Callback callback) {
        return {weak_from_this(), open, std::move(callback)};
    }

    template <class Callback>
    deferred<Callback> later(Callback callback) {
        return while_open(shared_from_this(), std::move(callback));
    }

    scene& world_;
    memory_cluster& link_;
    std::string identity_;
    duration offset_;
    planned_mishap doom_;
    std::deque<std::function<void()>> backlog_;
    bool paused_ = false;
    bool stopping_ = false;
    bool dead_ = false;
    subscription deadline_;
    std::unique_ptr<engine> daemon_;
};

}  // namespace sandboxclaim::testing
