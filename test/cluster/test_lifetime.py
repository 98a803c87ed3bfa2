"""Idle reaping and release, with timers of seconds. The fixed ten-minute ones are tested on the virtual clock."""

import time
from datetime import datetime

from objects import name_of, uid_of
from tenant import Shell, eventually, in_background, refusal, throughout

IDLE_SECONDS = 7


def versions(tenant):
    return {(kind, name_of(each)): each["metadata"]["resourceVersion"]
            for kind in ["SandboxClaim", "Service", "NetworkPolicy"] for each in tenant.list(kind)}


def test_touches_keep_a_sandbox_and_silence_ends_it(tenant):
    agent = tenant.set_up(idleTimeout=f"{IDLE_SECONDS}s")
    name = agent.acquire()["name"]
    throughout(1.5 * IDLE_SECONDS + 1, lambda: agent.touch(name).status == 204)

    last_touch = time.monotonic()
    assert agent.touch(name).status == 204
    tenant.await_gone("SandboxClaim", name)
    assert time.monotonic() - last_touch >= IDLE_SECONDS
    tenant.await_gone("Deployment", f"{name}-sandbox")
    assert refusal(agent.touch(name)) == (404, "UnknownSandbox")
    assert refusal(agent.ask(mustExist=True)) == (410, "SandboxEnded")
    assert tenant.claims() == []


def test_frequent_touches_and_a_restart_write_nothing(daemon, tenant):
    agent = tenant.set_up()
    got = agent.acquire()
    [pod] = tenant.list("Pod")
    before = versions(tenant)
    daemon.restart()
    assert agent.acquire() == {**got, "created": False}
    throughout(1.5, lambda: agent.touch(got["name"]).status == 204)
    assert versions(tenant) == before
    assert list(map(uid_of, tenant.list("Pod"))) == [uid_of(pod)]


def test_release_ends_the_sessions_sandboxes_after_the_grace(tenant):
    agent = tenant.set_up(releaseGrace="3s")
    released, kept = (each.result()["name"] for each in [in_background(agent.acquire, s) for s in ["one", "two"]])
    assert "releaseAt" not in tenant.status(released)
    asked_at = time.monotonic()
    agent.release("one")
    tenant.await_gone("SandboxClaim", released)
    assert time.monotonic() - asked_at >= 3
    assert "releaseAt" not in tenant.status(kept)
    assert agent.acquire("one")["created"] is True


def test_any_use_within_the_grace_cancels_a_release(tenant):
    agent = tenant.set_up()
    name = agent.acquire()["name"]
    for use in [lambda: agent.release(cancel=True), agent.acquire, lambda: agent.touch(name)]:
        earliest = time.time()
        agent.release()
        release_at = datetime.fromisoformat(tenant.status(name)["releaseAt"].replace("Z", "+00:00")).timestamp()
        assert earliest + 120 <= release_at <= time.time() + 121
        use()
        assert "releaseAt" not in tenant.status(name)


def test_releasing_again_does_not_extend_the_grace(tenant):
    agent = tenant.set_up()
    name = agent.acquire()["name"]
    agent.release()
    first = tenant.status(name)["releaseAt"]

    def unchanged_by_another():
        agent.release()
        return tenant.status(name)["releaseAt"] == first

    throughout(1.5, unchanged_by_another)


def test_release_can_name_one_handle(tenant):
    agent = tenant.set_up(entry={"maxInstances": 2})
    asking = [in_background(agent.acquire, "one", handle) for handle in ["shell/a", "shell/b"]]
    released, kept = (each.result()["name"] for each in asking)
    agent.release(handle="shell/a", immediate=True)
    tenant.await_gone("SandboxClaim", released)
    assert tenant.status(kept)["phase"] == "Bound" and "releaseAt" not in tenant.status(kept)


def test_release_deletes_what_never_bound_at_once_and_leaves_what_failed(tenant):
    agent = tenant.set_up({"nodeSelector": {"pool": "none"}}, maxConcurrent=1)
    tenant.add_claim("pending")
    tenant.await_claim("Pending")
    tenant.add_claim("queued")
    tenant.add_claim("failed", classRef={"name": "missing"})
    tenant.await_claim("Queued")
    tenant.await_claim("Failed")
    agent.release()
    eventually("two claims to go", lambda: list(map(name_of, tenant.claims())) == ["failed"])
    assert "releaseAt" not in tenant.status("failed")


def test_a_sandbox_that_lost_readiness_keeps_its_grace(tenant):
    agent = tenant.set_up()
    got = agent.acquire()
    tenant.create({"kind": "ResourceQuota", "metadata": {"name": "none"}, "spec": {"hard": {"pods": "0"}}})
    eventually("the quota", lambda: tenant.get("ResourceQuota", "none")["status"].get("used"))
    tenant.delete("Pod", name_of(*tenant.list("Pod")))
    assert "addresses" not in tenant.await_claim("Pending")["status"]
    agent.release()
    assert "releaseAt" in tenant.status(got["name"])


def test_deadlines_outlive_the_daemon(daemon, tenant):
    releasing = tenant.set_up(releaseGrace="4s")
    idling = tenant.add_runtime("idler", idleTimeout=f"{IDLE_SECONDS}s")
    releasing.acquire()
    idling.acquire()
    releasing.release()
    daemon.crash()
    assert len(tenant.claims()) == 2
    daemon.start()
    eventually("both claims to go", lambda: not tenant.claims())


def test_stopping_answers_waiters_and_leaves_sandboxes_running(daemon, tenant):
    agent = tenant.set_up(maxConcurrent=1)
    holder = agent.acquire("holder")
    waiter = in_background(agent.ask)
    tenant.await_claim("Queued")
    daemon.stop()
    assert refusal(waiter.result()) == (503, "Unavailable")
    assert Shell(holder["addresses"]["http"]).run("echo alive") == "alive"

    tenant.delete("SandboxClaim", holder["name"])
    daemon.start()
    agent.acquire()
    eventually("one claim to remain", lambda: len(tenant.claims()) == 1)


def test_deleting_the_runtime_takes_its_claims_and_pods(tenant):
    tenant.set_up().acquire()
    tenant.delete("AgentRuntime", "agent")
    eventually("everything to go", lambda: not any(map(tenant.list, ["SandboxClaim", "Pod", "Service"])))
