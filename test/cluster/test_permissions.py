"""Who may do what once the chart is installed."""

import pytest
from admission import assert_refused
from kube import SYSTEM_NAMESPACE, Cluster
from objects import manifest, name_of
from tenant import MERGE_PATCH, eventually

READ = {"get", "list", "watch"}
MANAGE = READ | {"create", "update", "delete"}
MOMENT = "2030-01-01T00:00:00Z"


def rights(cluster, tmp_path, namespace, account):
    """Verbs by resource, apart from the reviews that every account may ask for."""
    api = Cluster(cluster.write_kubeconfig(tmp_path / account, namespace, account)).api
    review = api.call("POST", "/apis/authorization.k8s.io/v1/selfsubjectrulesreviews",
                      {"spec": {"namespace": namespace}})
    found = {}
    for rule in review["status"]["resourceRules"]:
        for resource in rule["resources"]:
            if not resource.startswith("selfsubject"):
                found.setdefault(resource, set()).update(rule["verbs"])
    return found


@pytest.fixture(scope="module")
def as_daemon(daemon_kubeconfig):
    return Cluster(daemon_kubeconfig).api


def test_the_daemon_holds_only_the_verbs_it_uses(cluster, tmp_path):
    assert rights(cluster, tmp_path, SYSTEM_NAMESPACE, "sandboxclaim") == {
        **dict.fromkeys(["agentruntimes", "toolregistries", "workspaces", "sandboxclasses", "clustersandboxclasses",
                         "connections"], READ),
        **dict.fromkeys(["validatingadmissionpolicies", "validatingadmissionpolicybindings"], READ),
        **dict.fromkeys(["services", "networkpolicies", "configmaps"], MANAGE),
        **dict.fromkeys(["sandboxclaims/status", "sandboxclaims/finalizers", "agentruntimes/finalizers",
                         "toolregistries/status", "sandboxclasses/status", "clustersandboxclasses/status"], {"update"}),
        **dict.fromkeys(["events", "tokenreviews", "subjectaccessreviews", "services/proxy"], {"create"}),
        **dict.fromkeys(["customresourcedefinitions", "serviceaccounts"], {"get"}),
        "secrets": {"create", "get"},
        "deployments": MANAGE | {"patch"},
        **dict.fromkeys(["sandboxclaims", "pods", "sandboxes"], READ | {"create", "patch", "delete"}),
        "versionrequests": READ | {"delete"},
        "leases": READ | {"create", "patch"},
        "persistentvolumeclaims": READ | {"create"},
    }


def test_the_daemon_reads_no_secret_but_its_own(as_daemon):
    own = f"/api/v1/namespaces/{SYSTEM_NAMESPACE}/secrets"
    statuses = [as_daemon.request("GET", path).status for path in
                [own + "/sandboxclaim-authority", own + "/other", own, "/api/v1/namespaces/default/secrets/other"]]
    assert statuses == [404, 403, 403, 403]


def test_an_agent_holds_no_rights(cluster, unserved, tmp_path):
    unserved.add_runtime()
    assert rights(cluster, tmp_path, unserved.namespace, "agent-facade") == {}


def test_a_namespaces_admin_can_only_read_claims_and_classes(cluster, unserved, tmp_path):
    unserved.create(manifest("ServiceAccount", "owner"))
    unserved.create(manifest("RoleBinding", "owner", roleRef={"kind": "ClusterRole", "name": "admin"},
                             subjects=[{"kind": "ServiceAccount", "name": "owner"}]))

    def on_sandboxes():
        held = rights(cluster, tmp_path, unserved.namespace, "owner")
        return {resource: verbs for resource, verbs in held.items() if "sandbox" in resource}

    assert eventually("the binding", on_sandboxes) == {"sandboxclaims": READ, "sandboxclasses": READ}


def test_not_even_an_administrator_can_write_a_claims_status(unserved):
    path = unserved.path("SandboxClaim", name_of(unserved.add_claim("guarded")))

    def denied():
        reply = unserved.api.request("PATCH", path + "/status?dryRun=All", {"status": {"phase": "Bound"}}, MERGE_PATCH)
        return reply.status == 403 and reply

    assert "only the sandboxclaim daemon" in eventually("the policy to load", denied).text
    patched = unserved.patch("SandboxClaim", "guarded", metadata={"labels": {"a": "b"}}, status={"phase": "Bound"})
    assert patched["metadata"]["labels"] == {"a": "b"} and "status" not in patched


def test_the_daemon_can_write_every_status_field_and_only_known_phases(unserved, as_daemon):
    claim = unserved.add_claim("recorded")
    path = unserved.path("SandboxClaim", "recorded") + "/status?dryRun=All"
    status = {
        "addresses": {"http": "10.96.0.9:8080"},
        "touchIntervalSeconds": 450,
        "conditions": [{"type": "Ready", "status": "True", "reason": "A", "message": "", "lastTransitionTime": MOMENT}],
        **dict.fromkeys(["viewAddress", "sandboxName", "lastSyncedVersion", "syncError", "volumeSubPath"], "text"),
        **dict.fromkeys(["expiresAt", "lastUsedAt", "releaseAt", "lastSyncedAt"], MOMENT),
    }
    for phase in ["Pending", "Queued", "Bound", "Completed", "Failed"]:
        status["phase"] = phase
        assert as_daemon.call("PUT", path, {**claim, "status": status})["status"] == status
    assert_refused(as_daemon.request("PUT", path, {**claim, "status": {"phase": "Running"}}), "phase")


def test_not_even_the_daemon_can_move_a_claim(unserved, as_daemon):
    path = unserved.path("SandboxClaim", name_of(unserved.add_claim("fixed")))
    reply = as_daemon.request("PATCH", path, {"spec": {"sessionID": "other"}}, MERGE_PATCH)
    assert_refused(reply, "sessionID is immutable")
