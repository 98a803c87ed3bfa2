#include "../engine/busy_bed.hpp"

#include <sandboxclaim/machine/conversation.hpp>

#include <doctest/doctest.h>

namespace sandboxclaim::test {
namespace {

using namespace std::chrono_literals;

/// A runtime that drives a conversation against the engine.
struct talking_bed : busy_bed {
    talking_bed() : busy_bed(4) {
        install.claim_policy_grace = {};
        install.mount_roles = {{"drafts", "drafts/{id}", false, "viewer"}};
        install_policy();
        start();
        clock.advance(3s);
    }

    /// Returns what the conversation has done since the last time.
    std::string after(duration wait = {}) {
        drive();
        clock.advance(wait);
        return fmt::format("{}", fmt::join(std::exchange(done, {}), ", "));
    }

    void drive() {
        for (const conversation_action& next : talk.step(clock.now()))
            std::visit([this](const auto& one) { carry_out(one); }, next);
        timer = talk.wake_at() == never ? nullptr : clock.call_at(talk.wake_at(), [this] { drive(); });
    }

    void carry_out(const client_action::send& asked) {
        const json::object& body = asked.call.body;
        const std::string route = asked.call.path.substr(std::string_view("/v1/sandboxes/").size());
        std::string line = route.substr(route.rfind('/') + 1);
        for (const char* name : {"cancel", "mustExist", "declaration"})
            line += body.contains(name) ? std::string("+") + name : "";
        done.push_back(line);
        const auto answer = [this, asked](const client_answer& heard) {
            talk.on_answer(asked, heard, clock.now());
            drive();
        };
        if (!daemon) {
            clock.post({}, [answer] { answer(client_answer::unanswered("connection refused")); });
            return;
        }
        const json::object user = yaml(
            "{iss: sandboxclaim, aud: omnia/sandbox-api, exp: 2000000000, act: {sub: agent}, "
            "wid: ws, wrole: editor, origin: oidc, sub: user, sid: s1}");
        calls.push_back(call({"team", "agent-facade"}, route, body, asked.call.needs_user ? crypto.sign(user) : ""));
        calls.back()->on_reply = [answer](const api_reply& reply) { answer(client_answer::of(reply)); };
    }

    void carry_out(const client_action::probe& asked) {
        clock.post({}, [this, asked] {
            talk.on_probe(asked, clock.now() >= port_opens_at, clock.now());
            drive();
        });
    }

    void carry_out(const client_action::proceed& told) {
        done.push_back(fmt::format("call {} to {}{}", told.ticket, told.url, told.was_reset ? " after a reset" : ""));
    }

    void carry_out(const client_action::answer& told) {
        done.push_back(fmt::format("{}: {}{}", told.ticket, told.result.text("reason"), told.result.text("version")));
    }

    void lose_claims() {
        for (const api_object& claim : server.all<api_object>(resource::claim))
            server.handle({verb::remove, claim.key_as(resource::claim)});
        clock.advance(5s);
    }

    conversation talk{{"agent", "s1"}};
    instant port_opens_at;
    std::vector<std::string> done;
    call_list calls;
    subscription timer;
};

}  // namespace

TEST_CASE_FIXTURE(
    talking_bed, "a conversation acquires at its first call, keeps its sandbox through a long one, and releases last") {
    talk.open(clock.now());
    CHECK(after(1min) == "release+cancel");
    talk.begin_call(1, {"code", "mcp", "http", "/sse"});
    talk.begin_call(2, {"code/default", "ssh"});
    CHECK(after(2s) == "acquire, call 1 to http://10.96.0.1:8080/sse, 2: InvalidRequest");
    CHECK(server.all<sandbox_claim>(resource::claim).at(0).spec.handle == "code/default");
    CHECK(after(1min) == "touch, touch, touch");
    talk.end();
    CHECK_FALSE(after(10min).empty());
    CHECK(count(resource::claim) == 1);
    talk.end_call("code", true);
    CHECK(after(1s) == "touch, release");
    CHECK(talk.is_over());
    CHECK(after(5min).empty());
    CHECK(count(resource::claim) == 0);
}

TEST_CASE_FIXTURE(talking_bed, "a conversation with no sandbox releases nothing, and an eager one starts at once") {
    talk.end();
    CHECK(after(1s).empty());
    CHECK(talk.is_over());
    talk = conversation({"agent", "s2", std::nullopt, {{.handle = "code", .eager = true}, {.handle = "web"}}});
    talk.open(clock.now());
    CHECK(after(2s) == "acquire, release+cancel");
    CHECK(count(resource::claim) == 1);
}

TEST_CASE_FIXTURE(talking_bed, "the first call waits for the port, for thirty seconds at most, and is made once") {
    duration wait = 30s;
    port_opens_at = never;
    SUBCASE("it never opens") {}
    SUBCASE("it opens") {
        wait = 4s;
        port_opens_at = clock.now() + 5s;
    }
    talk.begin_call(1, {"code", "mcp"});
    CHECK(after(wait) == "acquire");
    CHECK(after(2s) == "call 1 to http://10.96.0.1:8080");
    talk.end_call("code", false);
    CHECK(after(1s) == "touch");
}

TEST_CASE_FIXTURE(talking_bed, "later calls touch first, go on without the daemon, and are told of a reset") {
    const auto next_call = [this](client_ticket ticket) {
        talk.begin_call(ticket, {"code", "mcp"});
        std::string told = after(4s);
        talk.end_call("code", true);
        after(4s);
        return told;
    };
    next_call(1);
    CHECK(next_call(2) == "touch, call 2 to http://10.96.0.1:8080");
    daemon.reset();
    CHECK(next_call(3).contains("call 3"));
    start();
    lose_claims();
    CHECK(next_call(4) == "touch, acquire, call 4 to http://10.96.0.2:8080 after a reset");
    CHECK(next_call(5) == "touch, call 5 to http://10.96.0.2:8080");
}

TEST_CASE_FIXTURE(talking_bed,
                  "a mount that has ended is declared again, and one that comes back as another is refused") {
    std::string handle = "notes";
    std::string expected = "touch, acquire+mustExist, acquire, call 2 to ";
    const auto lose_first_sandbox = [&] {
        talk.begin_call(1, {handle});
        after(2s);
        talk.end_call(handle, true);
        after(1s);
        lose_claims();
    };
    SUBCASE("a session workspace") {
        lose_first_sandbox();
    }
    SUBCASE("a user's directory") {
        handle = "edit";
        expected = "touch, acquire+mustExist, acquire+declaration, call 2 to ";
        talk =
            conversation({"agent", "s1", std::nullopt, {{.handle = handle, .declaration = {{{"drafts", "a"}}, "s0"}}}});
        lose_first_sandbox();
    }
    SUBCASE("scratch that has become a session workspace") {
        handle = "code";
        expected = "touch, acquire, 2: DeclarationMismatch";
        lose_first_sandbox();
        server.apply(
            yaml("{kind: ToolRegistry, metadata: {name: tools, namespace: team}, "
                 "spec: {sandboxes: [{name: code, class: {name: std}, workspace: session}]}}"));
        clock.advance();
    }
    talk.begin_call(2, {handle});
    CHECK(after(3s) == expected);
}

TEST_CASE_FIXTURE(talking_bed, "a sync follows its acquire, and an acquire outlasts a restart but not an absence") {
    talk.sync(1, "proj");
    CHECK(after() == "1: UnknownSandbox");
    daemon.reset();
    talk.begin_call(2, {"proj"});
    CHECK(after(31s).ends_with("acquire, 2: Unavailable"));
    talk.begin_call(3, {"proj"});
    after(5s);
    start();
    CHECK(after(5s) == "acquire, call 3 to ");
    volume.contents[{"ws", "team"}].directories.at("sandboxes/agent-sbx-00001").files = "work";
    talk.sync(4, "proj");
    CHECK(after(1s) == "sync, 4: work");
}

TEST_CASE_FIXTURE(talking_bed,
                  "a long sync keeps the sandbox, holds up no call, and is not followed by a touch once released") {
    talk.end_call("proj", false);
    talk.begin_call(1, {"proj"});
    after(2s);
    talk.end_call("proj", true);
    volume.promotion_time = 5min;
    talk.sync(2, "proj");
    after(1s);
    talk.begin_call(3, {"proj"});
    CHECK(after(1s) == "touch, call 3 to ");
    talk.end_call("proj", true);
    talk.end();
    CHECK(after(5min).ends_with("touch, 2: , release"));
    CHECK(after(1min).empty());
}

TEST_CASE("a call that one replica held and the next also gives up is still tried again") {
    const client_answer stopping = client_answer::refused({reason::unavailable, "stopping"});
    const instant begun;
    client_request request(to_client_call(acquire_call{}), begun);
    for (const duration sent : {duration(0s), duration(41s)}) {
        CHECK(request.take_turn(begun + sent));
        CHECK_FALSE(request.ends_with(stopping, begun + sent + 40s));
    }
    CHECK(request.take_turn(begun + 82s));
    CHECK(request.ends_with(stopping, begun + 3min));
}

}  // namespace sandboxclaim::test
