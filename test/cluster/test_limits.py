"""The ceiling, its queue, and the limits on one session."""

from collections import Counter

from objects import name_of, phase_of, uid_of
from tenant import eventually, in_background, refusal, throughout

# A claim that stays Pending holds its slot, and costs the node nothing.
NEVER_SCHEDULED = {"nodeSelector": {"pool": "none"}}


def phases(tenant):
    return Counter(map(phase_of, tenant.claims()))


def queue_up(tenant, start, sessions):
    """Starts one waiter for each session, in that order."""
    waiters = []
    for session in sessions:
        waiters.append(start(session))
        tenant.await_claim("Queued", "CeilingReached", session)
    return waiters


def test_waiters_bind_oldest_first_as_slots_come_free(tenant):
    agent = tenant.set_up(maxConcurrent=1)
    agent.acquire("holder")
    sessions = ["c", "a", "b"]
    waiters = queue_up(tenant, lambda session: in_background(agent.acquire, session), sessions)
    assert len(tenant.list("Deployment")) == 1

    for turn, holder in enumerate(["holder", *sessions[:-1]]):
        agent.release(holder, immediate=True)
        tenant.await_claim("Bound", session=sessions[turn])
        assert waiters[turn].result()["created"] is True
        assert all(phase_of(*tenant.claims(later)) == "Queued" for later in sessions[turn + 1:])


def test_fifty_acquires_at_once_never_pass_the_ceiling_even_over_a_crash(daemon, tenant):
    agent = tenant.set_up(maxConcurrent=5)
    connections = [agent.start_asking(f"first-{number}") for number in range(50)]
    eventually("five sandboxes", lambda: phases(tenant) == {"Bound": 5, "Queued": 45})
    admitted = set(map(uid_of, tenant.list("Deployment")))
    assert len(admitted) == 5

    daemon.crash()
    daemon.start()
    connections += [agent.start_asking(f"second-{number}") for number in range(50)]
    eventually("the longer queue", lambda: phases(tenant) == {"Bound": 5, "Queued": 95})
    assert set(map(uid_of, tenant.list("Deployment"))) == admitted
    started = [event for event in tenant.list("Event") if event["reason"] == "ScalingReplicaSet"]
    assert {event["involvedObject"]["uid"] for event in started} == admitted


def test_a_rush_keeps_its_slots_over_a_crash_that_comes_before_its_phases(daemon, tenant):
    agent = tenant.set_up(maxConcurrent=16)
    connections = [agent.start_asking(f"rush-{number}") for number in range(16)]
    eventually("every Deployment", lambda: len(tenant.list("Deployment")) == len(connections))
    daemon.crash()
    print("phases at the crash:", phases(tenant))

    tenant.patch("AgentRuntime", "agent", spec={"sandbox": {"maxConcurrent": 1}})
    daemon.start()
    queue_up(tenant, lambda session: tenant.add_claim(session, sessionID=session), ["late"])
    eventually("every sandbox", lambda: phases(tenant) == {"Bound": 16, "Queued": 1})
    assert len(tenant.list("Deployment")) == 16


def test_each_runtime_has_its_own_ceiling_and_follows_changes_to_it(tenant):
    tenant.set_up(NEVER_SCHEDULED, maxConcurrent=1)
    tenant.add_runtime("other", maxConcurrent=1)
    tenant.add_claim("first", sessionID="first")
    tenant.await_claim("Pending", session="first")
    queue_up(tenant, lambda session: tenant.add_claim(session, sessionID=session), ["second"])
    tenant.add_claim("others", sessionID="others", agentRuntimeRef={"name": "other"})
    tenant.await_claim("Pending", session="others")

    tenant.patch("AgentRuntime", "agent", spec={"sandbox": {"maxConcurrent": 2}})
    tenant.await_claim("Pending", session="second")
    tenant.patch("AgentRuntime", "agent", spec={"sandbox": {"maxConcurrent": 1}})
    throughout(1, lambda: phases(tenant) == {"Pending": 3})


def test_a_claim_that_fails_frees_its_slot(tenant):
    tenant.set_up(NEVER_SCHEDULED, maxConcurrent=1)
    tenant.add_class("doomed", **NEVER_SCHEDULED)
    tenant.add_claim("first", classRef={"name": "doomed"})
    tenant.await_claim("Pending")
    queue_up(tenant, lambda session: tenant.add_claim(session, sessionID=session), ["two"])
    tenant.delete("SandboxClass", "doomed")
    tenant.await_claim("Failed", "ClassNotFound")
    tenant.await_claim("Pending", session="two")


def test_a_session_over_its_limits_is_refused_and_not_queued(tenant):
    agent = tenant.set_up(NEVER_SCHEDULED, maxPerSession=3)
    entries = [{"name": name, "class": {"name": "shell"}, "maxInstances": 2} for name in ["shell", "other"]]
    tenant.patch("ToolRegistry", "tools", spec={"sandboxes": entries})
    waiting = [agent.start_asking("one", handle) for handle in ["shell/a", "shell/b"]]
    eventually("two claims", lambda: phases(tenant) == {"Pending": 2})
    assert refusal(agent.ask("one", "shell/c")) == (429, "MaxInstances")

    waiting.append(agent.start_asking("one", "other/a"))
    eventually("three claims", lambda: phases(tenant) == {"Pending": 3})
    assert refusal(agent.ask("one", "other/b")) == (429, "MaxPerSession")
    assert len(tenant.claims()) == 3

    waiting.append(agent.start_asking("two", "shell/c"))
    tenant.await_claim("Pending", session="two")


def test_hand_written_claims_are_held_to_the_same_limits_and_block_nobody(tenant):
    tenant.set_up(NEVER_SCHEDULED, maxPerSession=2, maxConcurrent=4)
    for name in "abc":
        tenant.add_claim(name, handle=f"shell/{name}")
    for name in "de":
        tenant.add_claim(name, sessionID="two", handle=f"shell/{name}", maxInstances=1)
    tenant.add_claim("f", sessionID="three")
    assert name_of(tenant.await_claim("Queued", "SessionLimitReached")) == "c"
    assert name_of(tenant.await_claim("Queued", "InstanceLimitReached", "two")) == "e"
    tenant.await_claim("Pending", session="three")


def test_hanging_up_withdraws_a_queued_claim_and_keeps_an_admitted_one(tenant):
    agent = tenant.set_up(NEVER_SCHEDULED, maxConcurrent=1)
    admitted = agent.start_asking("admitted")
    tenant.await_claim("Pending", session="admitted")
    leaving, staying = queue_up(tenant, agent.start_asking, ["leaving", "staying"])
    admitted.close()
    leaving.close()
    eventually("the claim to be withdrawn", lambda: not tenant.claims("leaving"))
    assert phase_of(*tenant.claims("admitted")) == "Pending"

    [returned] = queue_up(tenant, agent.start_asking, ["leaving"])
    agent.release("admitted")
    tenant.await_claim("Pending", session="staying")
    assert phase_of(*tenant.claims("leaving")) == "Queued"
    staying.close()
    returned.close()


def test_a_claim_deleted_during_the_wait_is_made_again(tenant):
    agent = tenant.set_up(maxConcurrent=1)
    agent.acquire("holder")
    asking = in_background(agent.acquire)
    first = tenant.await_claim("Queued")
    tenant.delete("SandboxClaim", name_of(first))
    agent.release("holder", immediate=True)
    assert asking.result()["uid"] != uid_of(first)
