"""Session workspaces and declared mounts."""

import base64
import json
import os
import time

import pytest
from kube import run
from objects import LABEL, condition
from project import Project, declaration, files_in
from tenant import Shell, eventually, refusal

ROLES = [{"name": "project", "path": "work/{id}/{user}"},
         {"name": "drafts", "path": "drafts/deep/{id}", "mustExist": False, "minRole": "viewer"}]
SHOP = declaration("project", "shop")


@pytest.fixture
def mounting(daemon, tenant, export, issuer):
    """The daemon runs under a strict umask, and the user's project exists."""
    mask = os.umask(0o077)
    try:
        daemon.restart_adding("--sandbox-mount-roles", json.dumps(ROLES), "--delegation-jwks", issuer.key_set)
    finally:
        os.umask(mask)
    made = Project(tenant, export, entry={}, mounts=[{"role": role} for role in ["scratch", "project", "drafts"]])
    (made.content / "work/shop/user").mkdir(parents=True)
    (made.content / "work/shop/user").chmod(0o777)
    return made


def test_a_session_workspace_outlives_its_sandbox_and_is_the_sessions_alone(tenant, export):
    project = Project(tenant, export, entry={"workspace": "session"})
    name = project.work("echo kept >note")
    assert files_in(project.content / "sessions") == {"agent/one/shell/default/note": "kept\n"}
    project.agent.release(immediate=True)
    got = project.agent.acquire()
    assert got["name"] != name and got["mount"] == {"role": "session"}
    assert Shell(got["addresses"]["http"]).run("cat /workspace/note") == "kept"
    assert project.agent.shell("two").run("ls -A /workspace") == ""


def test_a_declared_mount_is_edited_in_place_and_never_silently_replaced(mounting, tenant, issuer):
    agent, user = mounting.agent, issuer.agent_for(mounting.agent, tenant)
    got = user.acquire(declaration=SHOP)
    assert got["mount"] == {"role": "project", "id": "shop"}
    Shell(got["addresses"]["http"]).run("echo edit >/workspace/a")
    assert files_in(mounting.content / "work") == {"shop/user/a": "edit\n"}
    claim = tenant.get("SandboxClaim", got["name"])
    assert claim["spec"]["mounts"] == [{"role": "project", "id": "shop", "path": "work/shop/user", "mustExist": True}]
    assert claim["spec"]["declaredBy"] == "user"
    assert condition(claim, "ProvenanceVerified")["reason"] == "WrittenByOperator"
    other = issuer.agent_for(agent, tenant, subject="other")
    assert refusal(other.ask(declaration=SHOP)) == (409, "DeclarationMismatch")

    tenant.delete("SandboxClaim", got["name"])
    tenant.await_gone("SandboxClaim", got["name"])

    def records():
        return [each for each in tenant.list("ConfigMap")
                if LABEL + "sandbox-ended" in each["metadata"].get("labels", {})]

    [record] = records()
    assert (record["data"]["handle"], record["data"]["role"]) == ("shell/default", "project")
    assert record["metadata"]["ownerReferences"][0]["kind"] == "AgentRuntime"
    assert refusal(agent.ask()) == refusal(agent.ask(mustExist=True)) == (410, "SandboxEnded")
    assert Shell(user.acquire(declaration=SHOP)["addresses"]["http"]).run("cat /workspace/a") == "edit"
    assert records() == []


def test_a_declaration_needs_the_right_token_and_creates_nothing_without_it(mounting, tenant, issuer):
    def asked(*flags, session="one", wanted=SHOP):
        return refusal(issuer.agent_for(mounting.agent, tenant, session, *flags).ask(declaration=wanted))

    assert refusal(mounting.agent.ask(declaration=SHOP)) == (401, "InvalidDelegation")
    assert asked("--lifetime", "0s") == asked("--issuer", "other") == (401, "InvalidDelegation")
    assert asked(session="two") == (403, "WrongDelegation")
    assert asked("--role", "viewer") == asked("--origin", "shared-token") == (403, "InsufficientRole")
    assert asked(wanted=declaration("project", "none")) == (422, "MountNotFound")
    assert asked(wanted=declaration("unknown", "shop")) == (422, "UnknownMountRole")
    for directory_id in ["..", "a/b"]:
        assert asked(wanted=declaration("project", directory_id)) == (400, "InvalidRequest")
    assert tenant.claims() == []


def test_another_issuers_rs256_token_works_once_its_key_is_listed(mounting, tenant, issuer, tmp_path):
    def encoded(data):
        raw = data if isinstance(data, bytes) else json.dumps(data).encode()
        return base64.urlsafe_b64encode(raw).decode().strip("=")

    key, signature = tmp_path / "rsa.pem", tmp_path / "signature"
    run("openssl", "genrsa", "-out", key, "2048")
    signed = encoded({"alg": "RS256", "kid": "theirs"}) + "." + encoded({
        "iss": "sandboxclaim", "aud": ["omnia/sandbox-api"], "exp": time.time() + 60, "sub": "user", "sid": "one",
        "act": {"sub": "agent"}, "wid": tenant.namespace, "wrole": "viewer", "origin": "oidc"})
    run("openssl", "dgst", "-sha256", "-sign", key, "-out", signature, stdin=signed)
    user = issuer.carrying(mounting.agent, f"{signed}.{encoded(signature.read_bytes())}")
    drafts = declaration("drafts", "new")
    assert refusal(user.ask(declaration=drafts)) == (401, "InvalidDelegation")

    modulus = bytes.fromhex(run("openssl", "rsa", "-in", key, "-noout", "-modulus").strip().partition("=")[2])
    issuer.key_set.write_text(json.dumps(
        {"keys": [{"kty": "RSA", "use": "sig", "kid": "theirs", "n": encoded(modulus), "e": "AQAB"}]}))
    shell = Shell(user.acquire(declaration=drafts)["addresses"]["http"])
    assert shell.run("mkdir /workspace/a && echo written") == "written"


@pytest.mark.parametrize("swapped", ["work/shop/user", "work/shop"])
def test_a_directory_behind_a_link_is_refused_before_binding_and_stopped_after(mounting, tenant, issuer, swapped):
    theirs = mounting.content / "work/theirs"
    (theirs / "user").mkdir(parents=True)
    got = issuer.agent_for(mounting.agent, tenant).acquire(declaration=SHOP)
    (mounting.content / swapped).rename(mounting.content / "work/moved")
    (mounting.content / swapped).symlink_to(os.path.relpath(theirs, (mounting.content / swapped).parent))
    later = issuer.agent_for(mounting.agent, tenant, "two")
    assert refusal(later.ask("two", declaration=SHOP)) == (422, "InvalidMount")
    tenant.await_claim("Failed", "InvalidMount")
    eventually("the pod to go", lambda: not tenant.sandbox_pods(got["name"]))


def test_a_new_conversation_takes_the_slot_of_the_one_that_it_replaces(mounting, tenant, issuer):
    tenant.patch("AgentRuntime", "agent", spec={"sandbox": {"maxConcurrent": 1}})
    old = issuer.agent_for(mounting.agent, tenant).acquire(declaration=SHOP)
    issuer.agent_for(mounting.agent, tenant, "two").acquire("two", declaration={**SHOP, "replacesSession": "one"})
    tenant.await_gone("SandboxClaim", old["name"])
