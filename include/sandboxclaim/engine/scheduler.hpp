#pragma once

#include <sandboxclaim/engine/executor.hpp>
#include <sandboxclaim/engine/readership.hpp>
#include <sandboxclaim/engine/recorder.hpp>
#include <sandboxclaim/engine/view.hpp>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

namespace sandboxclaim {

/// A claim being reconciled, or a call being answered.
class task {
public:
    virtual ~task() = default;

    virtual plan step(view& objects, instant now) = 0;
    /// A request comes back without its body.
    virtual void record(const action& done, const action_reply& reply) = 0;
    /// A plan with a reply has run to its end, and the task is over.
    virtual void finish(const api_reply& /*reply*/) {}
};

/// In falling order. Only the election is vital, and only the leader works in the background.
enum class urgency : std::uint8_t { vital, caller_waits, background };

/// Steps each task when something that it read changes or its time comes, and runs the plan that it makes.
class scheduler {
public:
    scheduler(environment& world, store& objects, watch_set& watches)
        : world_(world), store_(objects), executor_(world, objects, watches), recorder_(world) {}

    /// Tasks of this urgency take no step and begin no action from `until` on. At first only vital ones run.
    void allow(urgency level, instant until) {
        tier_of(level).allowed_until = until;
        drain_soon();
    }

    /// Runs `callback` once no request of this urgency about the ledger is in flight, which may be inside this call.
    void when_idle(urgency level, std::function<void()> callback) {
        tier_of(level).on_idle = std::move(callback);
        count_request(level, nullptr, 0);
    }

    task_id add(std::shared_ptr<task> work, urgency level, lane_id lane = 0) {
        const task_id id = ++last_id_;
        slots_.emplace(id, slot{.work = std::move(work), .level = level, .lane = lane});
        wake(id);
        return id;
    }

    void remove_all(urgency level) {
        std::vector<task_id> chosen;
        for (const auto& [id, state] : slots_) {
            if (state.level == level) chosen.push_back(id);
        }
        for (const task_id id : chosen) remove(id);
    }

    /// An action in flight is still awaited, so that its lock holds until the store shows what it did.
    void remove(task_id id) {
        const auto found = slots_.find(id);
        if (found == slots_.end()) return;
        readers_.replace(id, found->second.topics, {});
        found->second.work.reset();
        if (!found->second.acting) slots_.erase(found);
    }

    void wake(task_id id) {
        const auto found = slots_.find(id);
        // A task that is acting is stepped again when its plan ends.
        if (found == slots_.end() || found->second.acting || std::exchange(found->second.queued, true)) return;
        // A call that can be answered does not wait behind those that have yet to begin. Other tasks never end, so the
        // old could starve the new.
        const slot& state = found->second;
        tier_of(state.level).queue.push(state.lane, id, state.level == urgency::caller_waits ? id : 0);
        drain_soon();
    }

    void wake_all() {
        for (const auto& [id, state] : slots_) wake(id);
    }

    /// Of one object, by its key, or of a group, by its name.
    void wake_readers(const auto& topic) {
        for (const task_id id : readers_.readers_of(hash_of(topic))) wake(id);
    }

private:
    /// Then the event loop gets a turn.
    static constexpr int most_steps_at_once = 256;

    struct slot {
        std::shared_ptr<task> work{};
        urgency level{};
        lane_id lane{};
        std::vector<topic_hash> topics{};
        subscription timer{};
        instant timer_at = never;
        /// Plans in a row that had actions, and how many of them failed.
        int rounds{};
        int failures{};
        bool queued{};
        bool acting{};
    };

    /// A plan under way.
    struct progress {
        plan chosen;
        std::size_t started{};
        std::size_t answered{};
        /// Of the first action that failed.
        outcome result = outcome::ok;
    };

    struct tier {
        /// Together fewer than the daemon may have connections, so that any long wait is here, where it is fair.
        int most_requests{};
        instant allowed_until = instant::min();
        int requests{};
        int ledger_requests{};
        fair_queue<task_id> queue{};
        std::function<void()> on_idle{};
    };

    tier& tier_of(urgency level) { return tiers_.at(static_cast<std::size_t>(level)); }

    /// The most urgent that has a task to step, or null.
    tier* next_tier() {
        auto* found = std::ranges::find_if(tiers_, [this](const tier& one) {
            return !one.queue.empty() && one.requests < one.most_requests && world_.now() < one.allowed_until;
        });
        return found == tiers_.end() ? nullptr : found;
    }

    void count_request(urgency level, const cluster_request* request, int change) {
        tier& counted = tier_of(level);
        if (request) counted.requests += change;
        if (request && is_ledger(request->key.type)) counted.ledger_requests += change;
        if (counted.ledger_requests == 0 && counted.on_idle) std::exchange(counted.on_idle, nullptr)();
    }

    void drain_soon() {
        if (draining_ || !next_tier()) return;
        draining_ = true;
        world_.after({}, [this] {
            for (int steps = 0; steps < most_steps_at_once; ++steps) {
                tier* next = next_tier();
                if (!next) break;
                const task_id id = next->queue.pop();
                if (const auto found = slots_.find(id); found != slots_.end()) step(id, found->second);
                store_.pack_away(world_.install().chosen.unpacked_objects);
            }
            draining_ = false;
            drain_soon();
        });
    }

    void step(task_id id, slot& state) {
        state.queued = false;
        // It woke itself in the step that made its plan.
        if (state.acting) return;
        view objects(store_);
        const std::shared_ptr<task> work = state.work;
        plan next = work->step(objects, world_.now());
        // Its step may have ended it.
        if (!slots_.contains(id)) return;
        readers_.replace(id, state.topics, std::move(objects).topics_read());

        if (next.actions.empty()) {
            state.rounds = state.failures = 0;
            set_timer(id, state, next.wake_at);
            publish(next);
            conclude(id, next);
            return;
        }
        if (!next.lock.empty()) {
            const auto [holder, taken] = locks_.try_emplace(next.lock);
            if (!taken) {
                holder->second.push_back(id);
                return;
            }
        }
        state.acting = true;
        go_on(id, std::make_shared<progress>(progress{std::move(next)}));
    }

    /// Starts the next action, or all that go together.
    void go_on(task_id id, const std::shared_ptr<progress>& running) {
        const std::size_t first = running->started;
        const plan& chosen = running->chosen;
        const bool paired = chosen.ends_in_pair && first + 2 == chosen.actions.size();
        running->started = std::max(first + (paired ? 2 : 1), chosen.together);
        for (std::size_t index = first; index < running->started; ++index) perform(id, running, index);
    }

    /// Returns the whole action, and leaves the plan all of it but a request's body.
    static action take_body(action& planned) {
        auto* request = std::get_if<cluster_request>(&planned);
        if (!request) return planned;
        json::object body = std::exchange(request->body, {});
        cluster_request whole = *request;
        whole.body = std::move(body);
        return whole;
    }

    void perform(task_id id, const std::shared_ptr<progress>& running, std::size_t index) {
        action& next = running->chosen.actions[index];
        const slot& state = slots_.at(id);
        const urgency level = state.level;
        const auto* request = std::get_if<cluster_request>(&next);
        count_request(level, request, 1);
        executor_.perform(take_body(next), state.lane, tier_of(level).allowed_until,
                          [=, this](const action_reply& reply) {
                              if (const std::shared_ptr<task> work = slots_.at(id).work)
                                  work->record(running->chosen.actions[index], reply);
                              if (running->result == outcome::ok) running->result = reply.result;
                              if (++running->answered == running->started) after_answers(id, running);
                              count_request(level, request, -1);
                              drain_soon();
                          });
    }

    void after_answers(task_id id, const std::shared_ptr<progress>& running) {
        const slot& state = slots_.at(id);
        const bool more = running->result == outcome::ok && running->started < running->chosen.actions.size();
        if (more && state.work && world_.now() < tier_of(state.level).allowed_until) {
            go_on(id, running);
        } else {
            end_plan(id, running->chosen, more ? outcome::unavailable : running->result);
        }
    }

    void end_plan(task_id id, const plan& ended, outcome last) {
        slot& state = slots_.at(id);
        state.acting = false;
        if (last == outcome::ok) publish(ended);
        if (!state.work) {
            slots_.erase(id);
        } else {
            step_again(id, state, ended, last);
            if (last == outcome::ok) conclude(id, ended);
        }
        if (const auto held = locks_.extract(ended.lock)) {
            for (const task_id waiter : held.mapped()) wake(waiter);
        }
    }

    /// At once, unless the task keeps failing, or keeps writing because something undoes its writes.
    void step_again(task_id id, slot& state, const plan& ended, outcome last) {
        using namespace std::chrono_literals;
        constexpr int free_rounds = 12;
        // After a lost reply, the wait lets the watch show whether the write happened.
        const int free_failures = last == outcome::unknown || last == outcome::unavailable ? 0 : 3;
        state.failures = last == outcome::ok ? 0 : state.failures + 1;
        const int excess = std::max(state.failures - free_failures, ++state.rounds - free_rounds);
        if (excess <= 0) {
            wake(id);
            return;
        }
        const instant now = world_.now();
        set_timer(id, state, std::min(now + backoff(excess, 100ms, 10s), ended.wake_at > now ? ended.wake_at : never));
    }

    void publish(const plan& done) {
        for (const notice& told : done.notices) recorder_.publish(told);
    }

    void conclude(task_id id, const plan& done) {
        if (!done.reply) return;
        const std::shared_ptr<task> work = slots_.at(id).work;
        remove(id);
        work->finish(*done.reply);
    }

    void set_timer(task_id id, slot& state, instant when) {
        if (std::exchange(state.timer_at, when) == when) return;
        state.timer.reset();
        if (when == never) return;
        state.timer = world_.clock().call_at(when, [this, id] {
            slots_.at(id).timer_at = never;
            wake(id);
        });
    }

    environment& world_;
    store& store_;
    executor executor_;
    recorder recorder_;
    readership readers_;
    std::unordered_map<task_id, slot> slots_;
    std::array<tier, 3> tiers_{{{1, never}, {16}, {20}}};
    /// Each lock that is held, with the tasks that wait for it.
    std::map<std::string, std::vector<task_id>> locks_;
    task_id last_id_ = 0;
    bool draining_ = false;
};

}  // namespace sandboxclaim
