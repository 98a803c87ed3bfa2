#include "volume/shared_export.hpp"

#include "volume/jobs.hpp"
#include "volume/layout.hpp"
#include "volume/pools.hpp"
#include "volume/sweeping.hpp"

#include <sched.h>

namespace sandboxclaim::volume {
namespace {

constexpr std::size_t threads_a_pool = 4;

std::optional<directory> find_content(const std::filesystem::path& root, const content_volume& volume) {
    const auto workspace = directory::open_root(root).find_child(volume.workspace);
    return workspace ? workspace->find_child(volume.namespace_) : std::nullopt;
}

bool starts_something(const volume_request& request) {
    const auto* asked = std::get_if<job::versions>(&request.job);
    return std::holds_alternative<job::prepare>(request.job) ||
           (asked && asked->operation == job::version_operation::write);
}

/// What a job finds on a volume that nothing has used yet.
volume_reply without_content(const volume_request& request, const tree_limits& limits) {
    const auto* asked = std::get_if<job::versions>(&request.job);
    if (asked && asked->operation == job::version_operation::list)
        return {.value = version_listing{.max_bytes = limits.bytes, .max_entries = limits.entries}};
    if (std::holds_alternative<job::survey>(request.job)) return {.value = volume_survey{}};
    return {volume_outcome::missing,
            fmt::format("{}/{} does not exist on the export", request.volume.workspace, request.volume.namespace_)};
}

std::optional<volume_usage> usage_of(const std::filesystem::path& root, const content_volume& volume) {
    std::error_code failed;
    const auto space = std::filesystem::space(root / volume.workspace / volume.namespace_, failed);
    if (failed) return std::nullopt;
    const auto used = static_cast<std::int64_t>(space.capacity - space.free);
    return volume_usage{used, used + static_cast<std::int64_t>(space.available)};
}

/// What the job works on.
std::string lane_of(const volume_request& request) {
    const auto subject = []<class Job>(const Job& asked) -> std::string {
        if constexpr (requires { asked.work; }) return "work/" + asked.work.directory;
        if constexpr (std::same_as<Job, job::inspect>) return "look/" + asked.path;
        if constexpr (std::same_as<Job, job::versions>) return fmt::format("versions/{}/{}", asked.target, asked.name);
        return "sweep";
    };
    return fmt::format("{}/{}", request.volume.namespace_, std::visit(subject, request.job));
}

/// Linux gives each thread a policy of its own, and under this one it leaves its core at once to any other.
void yield_to_callers() {
    const sched_param none{};
    ::sched_setscheduler(0, SCHED_IDLE, &none);
}

}  // namespace

volume_reply run_on_export(const std::filesystem::path& root, const volume_request& request, const walk_rules& rules) {
    return reply_of([&] {
        if (starts_something(request)) {
            const directory workspace =
                directory::open_root(root).ensure_child(request.volume.workspace, layout::shared_parent);
            return run_job(workspace.ensure_child(request.volume.namespace_, layout::shared_parent), request, rules);
        }
        const auto content = find_content(root, request.volume);
        return content ? run_job(*content, request, rules) : without_content(request, rules.limits);
    });
}

shared_export::shared_export(net::event_loop& loop, std::filesystem::path root, const tree_limits& limits, log_sink log)
    : root_(std::move(root)),
      rules_{.limits = limits, .stop = stop_.get_token()},
      log_(std::move(log)),
      quick_(loop, threads_a_pool),
      seeds_(loop, threads_a_pool),
      promotions_(loop, threads_a_pool),
      chores_(loop, 2) {}

shared_export::~shared_export() {
    stop_.request_stop();
}

void shared_export::perform(volume_request request, reply_handler on_reply) {
    net::worker* const pool =
        std::array{&quick_, &seeds_, &promotions_, &chores_}.at(static_cast<std::size_t>(pool_for(request)));
    const bool in_background = pool == &promotions_ || pool == &chores_;

    const std::string lane = lane_of(request);
    auto then = [this, in_background, volume = request.volume,
                 on_reply = std::move(on_reply)](const volume_reply& reply) {
        if (in_background) empty_trash_of(volume);
        on_reply(reply);
    };
    walk_rules rules = rules_;
    if (in_background) rules.callers = callers_;
    auto work = [root = root_, rules, in_background, request = std::move(request)] {
        if (in_background) yield_to_callers();
        volume_reply reply = run_on_export(root, request, rules);
        if (in_background) reply.usage = usage_of(root, request.volume);
        return reply;
    };
    enqueue(lane, {pool, std::move(work), std::move(then)});
}

void shared_export::empty_trash_of(const content_volume& volume) {
    const std::string lane = fmt::format("{}/trash/{}", volume.namespace_, volume.workspace);
    // One that has not started yet will see whatever is there.
    if (const auto found = lanes_.find(lane); found != lanes_.end() && found->second.size() > 1) return;
    const auto work = [root = root_, volume] {
        yield_to_callers();
        return reply_of([&] {
            if (const auto content = find_content(root, volume)) empty_trash(*content);
            return volume_reply{};
        });
    };
    enqueue(lane, {&chores_, work, [this](const volume_reply& reply) {
                       if (!reply.ok() && log_)
                           log_({log_level::warning, "old files not removed", {{"cause", reply.message}}});
                   }});
}

void shared_export::enqueue(const std::string& lane, queued_job job) {
    std::deque<queued_job>& waiting = lanes_[lane];
    waiting.push_back(std::move(job));
    if (waiting.size() == 1) run_first(lane);
}

void shared_export::run_first(const std::string& lane) {
    queued_job& first = lanes_.at(lane).front();
    first.pool->run<volume_reply>(std::move(first.work),
                                  [this, lane, stop = stop_.get_token()](const volume_reply& reply) {
                                      if (stop.stop_requested()) return;
                                      std::deque<queued_job>& waiting = lanes_.at(lane);
                                      const reply_handler on_reply = std::move(waiting.front().on_reply);
                                      waiting.pop_front();
                                      if (waiting.empty()) {
                                          lanes_.erase(lane);
                                      } else {
                                          run_first(lane);
                                      }
                                      on_reply(reply);
                                  });
}

}  // namespace sandboxclaim::volume
