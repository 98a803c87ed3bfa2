#include "busy_bed.hpp"

#include <doctest/doctest.h>

namespace sandboxclaim {
namespace {

using namespace std::chrono_literals;

struct guarded_bed : test::busy_bed {
    guarded_bed() : busy_bed(4) {
        install.admission_check = [](const sandbox_claim& claim, const sandbox_class& offered) {
            const bool barred = claim.spec.session_id == "s13" || offered.spec.image == "barred:1";
            return barred ? std::optional<std::string>("not here") : std::nullopt;
        };
        start();
    }

    void set_class(const std::string& spec) {
        server.apply(test::yaml("{kind: SandboxClass, metadata: {name: std, namespace: team}, spec: " + spec + "}"));
        clock.advance(10s);
    }

    api_reply acquire(std::size_t session) {
        const auto made = ask("acquire", session);
        clock.advance(2s);
        return made->reply.value_or(api_reply{});
    }

    sandbox_claim only_claim() const { return server.all<sandbox_claim>(resource::claim).at(0); }

    const api_reply denial{403, R"({"reason":"AdmissionDenied","message":"not here"})"};
};

TEST_CASE_FIXTURE(guarded_bed, "an embedder's check refuses an acquire in its own words, until the cause is gone") {
    set_class("{image: 'barred:1'}");
    CHECK(acquire(1) == denial);
    CHECK(acquire(1) == denial);
    CHECK(count(resource::deployment) == 0);
    set_class("{image: 'tools:1'}");
    CHECK(acquire(1).status == 200);
}

TEST_CASE_FIXTURE(guarded_bed, "an embedder's check holds for a claim written by hand") {
    server.apply(
        test::yaml("{kind: SandboxClaim, metadata: {name: by-hand, namespace: team}, "
                   "spec: {agentRuntimeRef: {name: agent}, classRef: {name: std}, sessionID: s13}}"));
    clock.advance(1s);
    CHECK(only_claim().is(claim_phase::failed));
    CHECK(only_claim().ready().reason == "AdmissionDenied");
    CHECK(count(resource::deployment) == 0);
}

TEST_CASE_FIXTURE(guarded_bed, "an embedder's check holds for spares, and for the claim that takes one") {
    set_class("{warm: {spares: 2}}");
    REQUIRE(count(resource::deployment) == 2);
    CHECK(acquire(13) == denial);
    CHECK(only_claim().warm());
    set_class("{image: 'barred:1'}");
    CHECK(count(resource::deployment) == 0);
}

TEST_CASE_FIXTURE(guarded_bed, "an embedder's check spares a running sandbox, and not its replacement") {
    REQUIRE(acquire(1).status == 200);
    set_class("{image: 'barred:1'}");
    CHECK(only_claim().is(claim_phase::bound));
    server.handle({verb::remove, only_claim().sandbox_key(resource::deployment)});
    clock.advance(10s);
    CHECK(only_claim().ready().reason == "AdmissionDenied");
    CHECK(count(resource::deployment) == 0);
}

}  // namespace
}  // namespace sandboxclaim
