#pragma once

#include "net/event_loop.hpp"
#include "volume/tree_walker.hpp"

#include <sandboxclaim/ports/log.hpp>

#include <deque>
#include <map>

namespace sandboxclaim::volume {

/// Carries out a job, on the calling thread, on the export that is mounted at `root`.
volume_reply run_on_export(const std::filesystem::path& root, const volume_request& request, const walk_rules& rules);

/// Content volumes that are all directories of one export, which the daemon has mounted.
class shared_export final : public volume_port {
public:
    shared_export(net::event_loop& loop, std::filesystem::path root, const tree_limits& limits = {}, log_sink log = {});
    shared_export(const shared_export&) = delete;
    shared_export& operator=(const shared_export&) = delete;
    /// Cuts running jobs short.
    ~shared_export() override;

    void perform(volume_request request, reply_handler on_reply) override;
    subscription make_way() override { return callers_->take(); }

private:
    struct queued_job {
        net::worker* pool;
        std::function<volume_reply()> work;
        reply_handler on_reply;
    };

    /// Jobs of one lane run in turn, so those that would wait for the same lock hold no thread meanwhile.
    void enqueue(const std::string& lane, queued_job job);
    void run_first(const std::string& lane);
    void empty_trash_of(const content_volume& volume);

    std::filesystem::path root_;
    std::stop_source stop_;
    walk_rules rules_;
    std::shared_ptr<right_of_way> callers_ = std::make_shared<right_of_way>();
    log_sink log_;
    std::map<std::string, std::deque<queued_job>> lanes_;
    /// One for each `job_pool`.
    net::worker quick_;
    net::worker seeds_;
    net::worker promotions_;
    net::worker chores_;
};

}  // namespace sandboxclaim::volume
