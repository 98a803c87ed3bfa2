"""The admission policy on the real API server, and the daemon's trust in it."""

import pytest
from install import install_release
from objects import claim_spec, manifest, name_of
from tenant import MERGE_PATCH, eventually, refusal

PROJECT = {"role": "project", "id": "a", "path": "work/a"}
PRIVILEGED = {
    "a configured mount": {"mounts": [PROJECT]},
    "the deprecated mount": {"mount": PROJECT},
    "a session mount": {"mounts": [{"role": "session"}]},
    "a target": {"targetPath": "projects/a"},
    "a connection": {"connections": [{"role": "git", "name": "hub"}]},
    "an enrolment": {"agentRuntimeRef": None, "enrolment": {"connection": "hub"}},
}


def submit(tenant, **changes):
    claim = manifest("SandboxClaim", "by-hand", claim_spec(**changes))
    return tenant.api.request("POST", tenant.path("SandboxClaim") + "?dryRun=All", claim)


def await_enforcement(tenant, enforced=True):
    eventually("the API server to load the change", lambda: (submit(tenant, targetPath="a").status == 403) == enforced)


@pytest.mark.parametrize("case", PRIVILEGED)
def test_even_a_cluster_admin_can_write_only_a_scratch_claim(unserved, case):
    await_enforcement(unserved)
    reply = submit(unserved, **PRIVILEGED[case])
    assert reply.status == 403 and "only the sandboxclaim daemon" in reply.text
    for scratch in [{}, {"mounts": [{}]}, {"mounts": [{"role": ""}]}, {"mount": {"role": "scratch"}}]:
        assert submit(unserved, **scratch).status == 201


def test_a_claims_metadata_can_be_edited_and_its_spec_cannot(unserved):
    path = unserved.path("SandboxClaim", name_of(unserved.add_claim("edited")))
    metadata = {"labels": {"a": "b"}, "annotations": {"a": "b"}, "finalizers": ["example.com/hold"]}
    assert unserved.api.request("PATCH", path, {"metadata": metadata}, MERGE_PATCH).status == 200
    assert unserved.api.request("PATCH", path, {"spec": {"requestedBy": {"subject": "x"}}}, MERGE_PATCH).status == 403


@pytest.fixture
def policy(tenant):
    """Its name. It is put back afterwards as the manual says."""
    [name] = map(name_of, tenant.list("ValidatingAdmissionPolicy"))
    yield name
    tenant.api.request("DELETE", tenant.path("ValidatingAdmissionPolicy", name))
    install_release("--set", "replicas=0")
    await_enforcement(tenant)


def test_what_was_written_without_the_policy_is_never_granted_and_what_was_verified_goes_on(
        daemon, project, tenant, policy):
    name = project.work("echo work >note")
    tenant.delete("ValidatingAdmissionPolicy", policy)
    await_enforcement(tenant, False)
    assert refusal(project.agent.ask("two")) == (403, "TargetPathNotGranted")
    assert project.agent.acquire()["name"] == name and project.sync(name).status == 200

    daemon.stop()
    tenant.add_claim("aimed", sessionID="aimed", targetPath="projects/a")
    tenant.add_claim("mounted", sessionID="mounted", handle="shell/default", mounts=[{"role": "session"}])
    install_release("--set", "replicas=0")
    daemon.start()
    tenant.await_claim("Failed", "TargetPathNotGranted", "aimed")
    tenant.await_claim("Failed", "MountNotGranted", "mounted")
    reply = project.agent.ask("mounted")
    assert refusal(reply) == (403, "MountNotGranted") and "/mounted" in reply.json["message"]
    assert project.agent.ask("two").status == 200


def test_an_edited_policy_is_not_trusted_even_once_it_is_put_back(project, tenant, policy):
    for failure_policy in ["Ignore", "Fail"]:
        tenant.patch("ValidatingAdmissionPolicy", policy, spec={"failurePolicy": failure_policy})
    reply = project.agent.ask()
    assert refusal(reply) == (403, "TargetPathNotGranted") and "edited" in reply.json["message"]


def test_a_daemon_that_is_told_a_name_trusts_no_other(daemon, project):
    daemon.restart_adding("--claim-policy", "another")
    assert refusal(project.agent.ask()) == (403, "TargetPathNotGranted")
