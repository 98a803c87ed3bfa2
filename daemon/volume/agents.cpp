#include "volume/agents.hpp"

#include "auth/certificates.hpp"
#include "volume/pools.hpp"
#include "volume/wire.hpp"
#include "web/site.hpp"

#include <sandboxclaim/policy/volume_agent.hpp>

#include <deque>

namespace sandboxclaim::volume {
namespace {

constexpr auto longest_idle_link = std::chrono::seconds(40);
/// The engine gives up on a job first.
constexpr kube::client_limits agent_limits{.connect_timeout = std::chrono::seconds(3),
                                           .reply_timeout = std::chrono::minutes(11),
                                           .credential_reload_interval = std::chrono::years(10),
                                           .max_reply_bytes = max_job_bytes};

kube::cluster_access access_to_agent(const volume_request& request, const net::key_pair& authority) {
    const net::key_pair identity = auth::issue_for_client(authority);
    return {.server = net::parse_endpoint(request.agent).value_or(net::endpoint{}),
            .tls_server_name = volume_agent_host(request.volume.namespace_),
            .authority = {authority.certificate},
            .client_certificate = {identity.certificate},
            .client_key = {identity.key}};
}

volume_reply reply_from_agent(const kube::http_result& result) {
    if (result.status == 200) return read_job_reply(result.body);
    return {
        .result = volume_outcome::unavailable,
        .message = result.failure.empty() ? fmt::format("the volume agent answered {}", result.status) : result.failure,
        .unreached = !result.failure.empty() && !result.sent};
}

}  // namespace

struct agents::lane {
    std::deque<std::pair<volume_request, reply_handler>> waiting;
    int running = 0;
};

struct agents::link {
    link(net::event_loop& loop, const kube::cluster_access& access)
        : agent(loop, "volume agent", access, agent_limits) {}

    web::site agent;
    std::array<lane, pool_count> lanes;
    subscription expiry;
};

void agents::perform(volume_request request, reply_handler on_reply) {
    const net::key_pair authority = authority_();
    const link_key key{request.volume.namespace_, request.agent, authority.certificate};
    std::shared_ptr<link>& found = links_[key];
    if (!found) found = std::make_shared<link>(loop_, access_to_agent(request, authority));
    found->expiry.reset();
    lane& through = found->lanes.at(static_cast<std::size_t>(pool_for(request)));
    through.waiting.emplace_back(std::move(request), std::move(on_reply));
    send_next(key, through);
}

void agents::send_next(const link_key& key, lane& through) {
    constexpr int most_running = 4;
    link& open = *links_.at(key);
    const auto is_given_up = [this](const volume_request& one) { return loop_.now() > one.now + patience_for(one); };
    for (; !through.waiting.empty() && is_given_up(through.waiting.front().first); through.waiting.pop_front()) {
        loop_.post([answer = std::move(through.waiting.front().second)] {
            answer({volume_outcome::overdue, "the volume agent has been busy for too long"});
        });
    }
    if (std::ranges::all_of(open.lanes, [](const lane& one) { return one.running == 0 && one.waiting.empty(); }))
        open.expiry = loop_.call_after(longest_idle_link, [this, key] { links_.erase(key); });
    if (through.waiting.empty() || through.running >= most_running) return;
    auto [request, on_reply] = std::move(through.waiting.front());
    through.waiting.pop_front();
    ++through.running;
    const bool surveys = std::holds_alternative<job::survey>(request.job);
    open.agent.send({.method = "POST",
                     .target = std::string(jobs_route),
                     .body = write_job(std::move(request)),
                     .content_type = "application/octet-stream",
                     .max_reply_bytes = surveys ? max_job_bytes : max_job_bytes / 4},
                    [this, key, &through, answer = std::move(on_reply)](const kube::http_result& result) {
                        --through.running;
                        send_next(key, through);
                        answer(reply_from_agent(result));
                    });
}

}  // namespace sandboxclaim::volume
