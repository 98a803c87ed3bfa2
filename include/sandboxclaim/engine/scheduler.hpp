#pragma once

#include <sandboxclaim/engine/executor.hpp>
#include <sandboxclaim/engine/recorder.hpp>
#include <sandboxclaim/engine/view.hpp>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <deque>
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
    virtual void record(const action& done, const action_reply& reply) = 0;
    /// A plan with a reply has run to its end, and the task is over.
    virtual void finish(const api_reply& /*reply*/) {}
};

enum class urgency : std::uint8_t { caller_waits, background };

/// Steps each task when something that it read changes or its time comes, and runs the plan that it makes.
class scheduler {
public:
    scheduler(environment& world, const store& objects, watch_set& watches)
        : world_(world), store_(objects), executor_(world, objects, watches), recorder_(world) {}

    /// No task is stepped before this.
    void resume() {
        running_ = true;
        drain_soon();
    }

    /// Plans that have begun go on to their end.
    void pause() { running_ = false; }

    task_id add(std::shared_ptr<task> work, urgency level) {
        const task_id id = ++last_id_;
        slots_.emplace(id, slot{.work = std::move(work), .level = level});
        wake(id);
        return id;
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
        (found->second.level == urgency::caller_waits ? urgent_ : background_).push_back(id);
        drain_soon();
    }

    void wake_readers(const std::string& topic_name) {
        for (const task_id id : readers_.readers_of(topic_name)) wake(id);
    }

private:
    /// Fewer than the daemon has connections, so that a caller's write never queues behind reconciles.
    static constexpr int most_background_writes = 24;
    /// Then the event loop gets a turn.
    static constexpr int most_steps_at_once = 256;

    struct slot {
        std::shared_ptr<task> work{};
        urgency level{};
        std::vector<topic_hash> topics{};
        subscription timer{};
        instant timer_at = never;
        /// Plans in a row that had actions, and how many of them failed.
        int rounds{};
        int failures{};
        bool queued{};
        bool acting{};
    };

    bool has_work() const {
        return running_ && (!urgent_.empty() || (!background_.empty() && background_writes_ < most_background_writes));
    }

    void drain_soon() {
        if (draining_ || !has_work()) return;
        draining_ = true;
        world_.after({}, [this] {
            for (int steps = 0; steps < most_steps_at_once && has_work(); ++steps) {
                std::deque<task_id>& queue = urgent_.empty() ? background_ : urgent_;
                const task_id id = queue.front();
                queue.pop_front();
                if (const auto found = slots_.find(id); found != slots_.end()) step(id, found->second);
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
        plan next = state.work->step(objects, world_.now());
        readers_.replace(id, state.topics, std::move(objects).topics_read());

        if (next.actions.empty()) {
            state.rounds = state.failures = 0;
            set_timer(id, state, next.wake_at);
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
        perform(id, std::make_shared<const plan>(std::move(next)), 0);
    }

    void perform(task_id id, const std::shared_ptr<const plan>& running, std::size_t index) {
        const action& next = running->actions[index];
        const int weight =
            slots_.at(id).level == urgency::background && std::holds_alternative<cluster_request>(next) ? 1 : 0;
        background_writes_ += weight;
        executor_.perform(next, [this, id, running, index, weight](const action_reply& reply) {
            background_writes_ -= weight;
            const std::shared_ptr<task> work = slots_.at(id).work;
            if (work) work->record(running->actions[index], reply);
            if (work && reply.result == outcome::ok && index + 1 < running->actions.size()) {
                perform(id, running, index + 1);
            } else {
                end_plan(id, *running, reply.result);
            }
            drain_soon();
        });
    }

    void end_plan(task_id id, const plan& ended, outcome last) {
        slot& state = slots_.at(id);
        state.acting = false;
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

    void conclude(task_id id, const plan& done) {
        for (const notice& told : done.notices) recorder_.publish(told);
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
    const store& store_;
    executor executor_;
    recorder recorder_;
    readership readers_;
    std::unordered_map<task_id, slot> slots_;
    std::deque<task_id> urgent_;
    std::deque<task_id> background_;
    /// Each lock that is held, with the tasks that wait for it.
    std::map<std::string, std::vector<task_id>> locks_;
    task_id last_id_ = 0;
    int background_writes_ = 0;
    bool running_ = false;
    bool draining_ = false;
};

}  // namespace sandboxclaim
