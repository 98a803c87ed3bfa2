// A rush of cold starts, most of which are not marked Pending.

#include "busy_bed.hpp"

#include <doctest/doctest.h>

namespace sandboxclaim::test {
namespace {

using namespace std::chrono_literals;

call_list rush(busy_bed& bed) {
    call_list calls(20);
    for (std::size_t session = 0; session < calls.size(); ++session) calls[session] = bed.ask("acquire", session);
    return calls;
}

/// Twenty acquires, half a second on. Their pods take five.
struct rushed_bed : busy_bed {
    rushed_bed() : busy_bed(20) {
        with_volume = false;
        start();
        node.start_time = 5s;
        calls = rush(*this);
        clock.advance(500ms);
        REQUIRE((count(resource::pod) == 20 && in_phase(claim_phase::pending) == 8 && in_phase({}) == 12));
    }

    std::ptrdiff_t in_phase(std::optional<claim_phase> phase) const {
        return std::ranges::count(server.all<sandbox_claim>(resource::claim), phase,
                                  [](const sandbox_claim& claim) { return claim.status.phase; });
    }

    sandbox_claim last_claim() const { return server.all<sandbox_claim>(resource::claim).back(); }

    void edit(std::string_view kind, std::string_view name, std::string_view spec) {
        server.apply(
            yaml(fmt::format("{{kind: {}, metadata: {{name: {}, namespace: team}}, spec: {}}}", kind, name, spec)));
    }

    call_list calls;
};

TEST_CASE("a quick start in a rush takes one status write, unless it has a directory to make") {
    busy_bed bed(20);
    int announced = 20;
    SUBCASE("with a volume port") {}
    SUBCASE("without") {
        bed.with_volume = false;
        announced = 8;
    }
    SUBCASE("without, and with no pace") {
        bed.with_volume = false;
        bed.install.announced_starts = {};
    }
    bed.start();
    bed.node.start_time = 1s;
    const call_list calls = rush(bed);
    bed.clock.advance(10s);
    CHECK(std::ranges::count(calls, 200, status_of) == 20);
    CHECK(bed.requests[verb::update_status] == 20 + announced);
    const sandbox_claim last = bed.server.all<sandbox_claim>(resource::claim).back();
    CHECK((!last.status.pinned_spec.empty() && last.status.workspace == "ws"));
}

TEST_CASE_FIXTURE(rushed_bed, "a slow start in a rush is Pending within two seconds") {
    clock.advance(1600ms);
    CHECK(in_phase(claim_phase::pending) == 20);
}

TEST_CASE_FIXTURE(rushed_bed, "a silent start that meets trouble says so at once") {
    server.apply(
        yaml(fmt::format("{{kind: Pod, metadata: {{name: {}, namespace: team}}, status: {{conditions: "
                         "[{{type: PodScheduled, status: 'False', reason: Unschedulable}}]}}}}",
                         server.all<api_object>(resource::pod).back().metadata.name)));
    clock.advance(10ms);
    CHECK(last_claim().ready().reason == "Unschedulable");
}

TEST_CASE_FIXTURE(rushed_bed, "the next leader counts the slots of silent starts, even above a lowered ceiling") {
    daemon.reset();
    edit("AgentRuntime", "agent", "{sandbox: {maxConcurrent: 10}}");
    start();
    const auto late = ask("acquire", 20);
    clock.advance(10s);
    CHECK((in_phase(claim_phase::bound) == 20 && in_phase(claim_phase::queued) == 1));
    CHECK(count(resource::pod) == 20);
}

TEST_CASE_FIXTURE(rushed_bed, "a pod that a second leader started for a Queued claim is stopped") {
    const auto late = ask("acquire", 20);
    clock.advance(10ms);
    const sandbox_claim queued = last_claim();
    REQUIRE(queued.is(claim_phase::queued));
    const rendered_pod pod = render_pod(queued, {.image = "tools:1"}, std::nullopt);
    server.apply(manifest(resource::deployment, sandbox_metadata(queued), render_deployment(queued, pod)));
    REQUIRE(count(resource::deployment) == 21);
    clock.advance(10s);
    CHECK((count(resource::deployment) == 20 && count(resource::pod) == 20));
}

TEST_CASE_FIXTURE(rushed_bed, "a silent start goes on when its caller hangs up, and outlasts an edit of the registry") {
    calls.clear();
    clock.advance(10ms);
    edit("ToolRegistry", "tools", "{sandboxes: [{name: code, class: {name: editor}}]}");
    clock.advance(10ms);
    CHECK(in_phase(claim_phase::pending) == 20);
    const auto again = ask("acquire", 19);
    clock.advance(10s);
    CHECK((status_of(again) == 200 && last_claim().spec.class_ref.name == "std"));
}

TEST_CASE_FIXTURE(rushed_bed, "a claim that is edited before its spec is pinned is never handed out") {
    const sandbox_claim edited = last_claim();
    edit("SandboxClaim", edited.metadata.name, "{classRef: {name: editor}}");
    SUBCASE("by its leader") {}
    SUBCASE("by the next") {
        start();
        clock.advance(10ms);
        calls = rush(*this);
    }
    clock.advance(10s);
    CHECK(std::ranges::count(calls, 200, status_of) == 20);
    CHECK(last_claim().metadata.uid != edited.metadata.uid);
    for (const sandbox_claim& claim : server.all<sandbox_claim>(resource::claim))
        CHECK(claim.spec.class_ref.name == "std");
}

}  // namespace
}  // namespace sandboxclaim::test
