#include "../support/yaml.hpp"

#include <sandboxclaim/machine/reconcile.hpp>

#include <doctest/doctest.h>

namespace sandboxclaim {
namespace {

TEST_CASE("a queued claim is looked at again every ten seconds, whatever else happens") {
    const auto claim = decode<sandbox_claim>(
        test::yaml("{metadata: {name: c}, spec: {agentRuntimeRef: {name: a}, classRef: {name: k}, sessionID: s}}"));
    const auto runtime = decode<agent_runtime>(test::yaml("{spec: {sandbox: {enabled: true}}}"));
    const auto offered =
        decode<sandbox_class>(test::yaml("{spec: {image: x, trusted: true, ports: [{name: p, port: 1}]}}"));
    const installation install;
    claim_observation seen;
    seen.install = &install;
    seen.runtime = &runtime;
    seen.claim = &claim;
    seen.offered = &offered;

    const instant now{std::chrono::hours(1)};
    const plan next = reconcile(seen, {}, now);
    REQUIRE(next.actions.size() == 1);
    CHECK(std::get<cluster_request>(next.actions.front()).body.at("status").at("phase") == "Queued");
    CHECK((next.wake_at == now + std::chrono::seconds(10)));
}

}  // namespace
}  // namespace sandboxclaim
