"""The chart as rendered."""

import json
import re

import pytest
import yaml
from kube import CHART, Failure, run


def render(*flags):
    return run("helm", "template", "sandboxclaim", CHART, "--namespace", "elsewhere", *flags)


def all_rendered(kind, *flags):
    return [each for each in yaml.safe_load_all(render(*flags)) if each["kind"] == kind]


def rendered(kind, *flags):
    return all_rendered(kind, *flags)[0]


def daemon_container(*flags):
    return rendered("Deployment", *flags)["spec"]["template"]["spec"]["containers"][0]


def test_it_renders_the_same_each_time():
    assert render("--include-crds") == render("--include-crds")


def test_several_replicas_need_an_election():
    assert rendered("Deployment")["spec"]["replicas"] == 2
    assert "--leader-elect=true" in daemon_container()["args"]
    with pytest.raises(Failure, match="leader election"):
        render("--set", "leaderElection=false")
    alone = rendered("Deployment", "--set", "leaderElection=false,replicas=1")["spec"]
    assert alone["strategy"] == {"type": "Recreate"}


def test_a_misspelt_value_is_refused():
    with pytest.raises(Failure, match="watchNamespace"):
        render("--set", "watchNamespace=a")


def test_the_default_image_names_no_registry():
    assert re.fullmatch(r"sandboxclaim:[\d.]+", daemon_container()["image"])


def test_the_policy_follows_the_releases_namespace_and_is_named_for_its_rules():
    name = rendered("ValidatingAdmissionPolicy")["metadata"]["name"]
    assert re.fullmatch(r"sandboxclaim-sandbox-claim-[0-9a-f]{8}", name)
    assert rendered("ValidatingAdmissionPolicy", "--namespace", "other")["metadata"]["name"] != name
    assert "'system:serviceaccount:elsewhere:sandboxclaim'" in json.dumps(rendered("ValidatingAdmissionPolicy"))


@pytest.mark.parametrize("value, flag", [
    ("workspaceContent.existingClaim=export", "--workspace-content-path=/workspace-content"),
    ("workspaceContent.scoped=true", "--workspace-content-scoped"),
    ("workspaceContent.createClaims=false", "--create-content-pvc=false"),
    ("watchNamespaces={a,b}", "--watch-namespace=b"),
    ("allowEgressNamespaces={a,b}", "--allow-egress-namespace=b"),
    ("workspaceContent.sessionRetention=720h", "--session-retention=720h"),
    ("operator.sandboxAPI.claimPolicyGrace=5s", "--claim-policy-grace=5s"),
    ("delegation.jwksUrl=https://keys.example/jwks", "--delegation-jwks=https://keys.example/jwks"),
    ("logLevel=debug", "--log-level=debug"),
    ("tls.secretName=mine", "--tls-ca=/tls/ca.crt"),
    ("tls.certManager.issuerRef.name=mine", "--tls-cert=/tls/tls.crt"),
    ("tls.extraNames={api.example}", "--tls-name=api.example"),
    ("browserSessions.enabled=true", "--session-store=https://sandboxclaim.elsewhere.svc:8445"),
    ("browserSessions.enabled=true", "--enrolment-viewer=elsewhere/app.kubernetes.io/component=dashboard"),
    ("browserSessions.enabled=true,browserSessions.identityIssuer=people", "--identity-issuer=people"),
])
def test_a_value_becomes_a_flag(value, flag):
    assert flag in daemon_container("--set", value)["args"]
    assert flag not in daemon_container()["args"]


def test_volume_agents_are_the_default_and_give_way_to_an_export():
    def has_agents(*flags):
        return any(each.startswith("--volume-agent=") for each in daemon_container(*flags)["args"])

    assert has_agents()
    assert not has_agents("--set", "workspaceContent.existingClaim=export")
    assert not has_agents("--set", "volumeAgent.enabled=false")


def test_an_outside_session_store_needs_a_key_and_takes_no_right_to_read_secrets():
    flags = "--set", "browserSessions.enabled=true,browserSessions.store.url=https://store.vault.svc/sessions"
    with pytest.raises(Failure, match="store.secretName"):
        render(*flags)
    flags += "--set", "browserSessions.store.secretName=mine"
    arguments = daemon_container(*flags)["args"]
    assert "--grant-key=/session-store/grant.key" in arguments and "--session-store-listen" not in " ".join(arguments)
    assert [rule["resourceNames"] for role in all_rendered("Role", *flags) for rule in role["rules"]
            if "secrets" in rule["resources"] and "get" in rule["verbs"]] == [["sandboxclaim-authority"]]


def test_cert_manager_fills_the_secret_that_the_daemon_mounts():
    flags = "--set", "tls.certManager.issuerRef.name=mine"
    certificate = rendered("Certificate", *flags)["spec"]
    [volume] = rendered("Deployment", *flags)["spec"]["template"]["spec"]["volumes"]
    assert certificate["secretName"] == volume["secret"]["secretName"]
    assert "sandboxclaim.elsewhere.svc" in certificate["dnsNames"]


@pytest.mark.parametrize("kind, value", [
    ("Job", "drain.hook=true"),
    ("ServiceMonitor", "metrics.serviceMonitor=true"),
    ("PrometheusRule", "metrics.alerts=true"),
    ("Certificate", "tls.certManager.issuerRef.name=mine"),
])
def test_what_kubectl_could_not_safely_apply_is_rendered_only_on_request(kind, value):
    assert all_rendered(kind) == []
    assert len(all_rendered(kind, "--set", value)) == 1


def test_the_disruption_budget_never_pins_a_lone_replica():
    assert rendered("PodDisruptionBudget")["spec"]["maxUnavailable"] == 1
    assert all_rendered("PodDisruptionBudget", "--set", "replicas=1") == []


def test_the_codegen_class_is_bounded_closed_and_offers_every_tool():
    spec = rendered("ClusterSandboxClass")["spec"]
    [cache] = spec["filesystem"]["scratch"]
    assert spec["args"] == ["-addr=:8080", "-workspace=" + spec["filesystem"]["workspace"]["mountPath"]]
    assert (cache["mountPath"], cache["sizeLimit"]) == ("/sandbox-cache", "4Gi")
    assert {each["name"] for each in spec["env"] if each["value"].startswith("/sandbox-cache")} == {
        "HOME", "GOPATH", "GOCACHE", "GOMODCACHE"}
    assert "egress" not in spec and "ephemeral-storage" in spec["resources"]["limits"]
    assert not spec["image"].endswith(":latest") and not spec["filesystem"].get("readOnlyRoot")
    [handler] = rendered("ToolRegistry")["spec"]["handlers"]
    assert handler["sandbox"]["port"] == spec["ports"][0]["name"] == "mcp"
    assert {"Bash", "Write", "run_tests"} < set(handler["mcpConfig"]["toolFilter"]["allowlist"])
