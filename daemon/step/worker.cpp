#include "step/worker.hpp"

#include "os/sha256.hpp"
#include "workspace/inspection.hpp"

namespace sandboxclaim::step {
namespace {

struct runner_link {
    runner_link(cli::live_cluster& cluster, const exec_request& request) : session(cluster.exec(request)) {}

    kube::exec_session session;
};

struct performer {
    cli::live_cluster& cluster;
    const std::function<void(const receipt&)>& write_receipt;
    std::unique_ptr<runner_link> runner{};

    reply operator()(const cluster_request& request) const { return {cluster.attempt(request)}; }

    reply operator()(const inspection& asked) const {
        return {{}, workspace::inspect(cluster, asked.sandbox.namespace_, asked.sandbox.name)};
    }

    reply operator()(const receipt& made) const {
        write_receipt(made);
        return {};
    }

    reply operator()(const runner_start& asked) {
        runner = std::make_unique<runner_link>(cluster, asked.request);
        return {{}, {}, runner->session.await_line(asked.patience)};
    }

    reply operator()(const hand_over& asked) const {
        return {{}, {}, runner->session.finish(asked.orders, asked.patience)};
    }

    reply operator()(const conclusion& /*nothing_to_do*/) const { return {}; }
};

}  // namespace

conclusion work_through(assignment given, cli::live_cluster& cluster,
                        const std::function<void(const receipt&)>& write_receipt) {
    machine order(std::move(given), os::sha256_hex);
    performer perform{cluster, write_receipt};
    action next = order.start();
    while (!std::holds_alternative<conclusion>(next)) {
        std::optional<reply> answer;
        try {
            answer = std::visit(perform, next);
        } catch (const cli::interruption&) {
            answer.reset();
        } catch (const std::runtime_error& error) {
            answer = reply{{outcome::unavailable, {}, error.what()}};
        }
        next = answer ? order.next(*answer, cluster.waits().now()) : order.interrupt(cluster.waits().now());
    }
    return std::get<conclusion>(std::move(next));
}

}  // namespace sandboxclaim::step
