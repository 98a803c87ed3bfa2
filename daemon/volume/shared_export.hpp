#pragma once

#include "net/event_loop.hpp"
#include "volume/scratch.hpp"

#include <array>

namespace sandboxclaim::volume {

/// Content volumes that are all directories of one export, which the daemon has mounted at `root`.
class shared_export final : public volume_port {
public:
    shared_export(net::event_loop& loop, std::filesystem::path root)
        : root_(std::move(root)),
          workers_{net::worker(loop), net::worker(loop), net::worker(loop), net::worker(loop)} {}

    void prepare(prepare_scratch request, reply_handler on_reply) override {
        const auto work = [root = root_, request] {
            make_scratch(open_content(directory::open_root(root), request.volume), request.claim, request.sandbox_id);
        };
        worker_for(request.claim).run<volume_reply>([work] { return reply_after(work); }, std::move(on_reply));
    }

private:
    /// One claim's jobs all go to one thread, so they run in order and never overlap.
    net::worker& worker_for(const std::string& claim) {
        return workers_.at(std::hash<std::string>()(claim) % workers_.size());
    }

    std::filesystem::path root_;
    std::array<net::worker, 4> workers_;
};

}  // namespace sandboxclaim::volume
