"""Claims whose class has `workload: Sandbox`."""

from objects import agent_labels, condition, name_of, uid_of
from project import Project
from tenant import Shell, eventually, in_background

UPSTREAM = {"workload": "Sandbox"}


def test_the_controller_runs_the_pod_under_our_policy_queue_and_reaping(sandbox_controller, tenant):
    agent = tenant.set_up(UPSTREAM, maxConcurrent=1)
    got = agent.acquire()
    name = got["name"] + "-sandbox"
    address = got["addresses"]["http"]
    assert Shell(address).run("id -u; ls /var/run/secrets 2>/dev/null") == "65532"
    [owner] = tenant.get("Pod", name)["metadata"]["ownerReferences"]
    assert (owner["kind"], owner["uid"]) == ("Sandbox", uid_of(tenant.get("Sandbox", name)))
    assert tenant.list("Deployment") == []
    eventually("the controller's own status", lambda: condition(tenant.get("Sandbox", name)).get("status") == "True")

    own, stranger = tenant.add_pods(own=agent_labels("agent"), stranger={})
    eventually("the agent to be let in", lambda: own.reaches(address))
    assert not stranger.reaches(address)
    assert own.reaches(stranger.address) and not Shell(address).reaches(stranger.address)

    waiting = in_background(agent.acquire, "two")
    tenant.await_claim("Queued", "CeilingReached", "two")
    agent.release(immediate=True)
    assert waiting.result()["name"] != got["name"]
    tenant.await_gone("Sandbox", name)
    tenant.await_gone("Pod", name)


def test_a_spare_is_handed_out_repaired_and_its_work_promoted(sandbox_controller, tenant, export):
    project = Project(tenant, export)
    tenant.patch("SandboxClass", "shell", spec={**UPSTREAM, "warm": {"spares": 1}})
    eventually("a spare", lambda: tenant.get("SandboxClass", "shell").get("status", {}).get("readySpares") == 1)
    [spare] = tenant.list("Sandbox")
    name = project.work("echo kept >note")
    assert name_of(spare) == name + "-sandbox"

    # The controller would leave the pod as it is, so an edit takes a new Sandbox.
    tenant.patch("Sandbox", name_of(spare), spec={"podTemplate": {"spec": {"automountServiceAccountToken": True}}})
    eventually("another Sandbox", lambda: uid_of(tenant.get("Sandbox", name_of(spare)) or spare) != uid_of(spare))
    assert project.work("cat note >copy") == name

    project.agent.release(immediate=True)
    project.await_files({"note": "kept\n", "copy": "kept\n"})
