"""`workspace render`, and `audit` on files."""

import json

import pytest
import yaml
from kube import as_list
from manifests import network_policy

VALUES = """\
namespace:
  name: team
sandbox:
  id: coder
workspace:
  shutdownTime: 2099-01-31T18:00:00Z
  container:
    image: tools:1
    resources: {limits: {cpu: 2}}
networkPolicy:
  rag: {enabled: false}
  allowedEgressCidrs:
    - {catalogRef: git, cidr: 203.0.113.0/24, ports: [443], expiresOn: 2099-01-31}
"""
CATALOG = """\
spec:
  entries:
    - id: git
      status: approved
      owner: security
      expiresOn: 2099-01-31
      destinations: [{cidr: 203.0.113.0/24, ports: [443], description: the mirror}]
"""
STEP = ["--profile", "step", "--set", "namespace.name=team,sandbox.id=coder"]


def as_people_save(text):
    return {
        "CRLF and a BOM": "\ufeff" + text.replace("\n", "\r\n"),
        "UTF-16": text.replace("\n", "\r\n").encode("utf-16"),
        "comments": "# ours\n" + text.replace("\n", "  # why\n"),
        "empty documents": "---\n---\n# nothing\n---\n" + text + "...\n---\n",
        "no last newline": text.rstrip(),
    }


def render(here, *flags, status=0, **more):
    return here.run("workspace", "render", *flags, status=status, **more)


def objects(here, *flags, **more):
    return json.loads(render(here, "-o", "json", *flags, **more).stdout)["items"]


def container_of(made):
    return made[-1]["spec"]["podTemplate"]["spec"]["containers"][0]


def audit(here, content, *flags, status):
    return json.loads(here.run("audit", "-o", "json", "-f", here.write(content), *flags, status=status).stdout)


def places(report):
    return [(each["code"], each["object"], each.get("field")) for each in report["findings"]]


def test_values_and_catalogs_are_read_however_they_were_saved(here):
    def rendered(values, catalog):
        return objects(here, "-f", here.write(values), "--catalog", here.write(catalog, "catalog.yaml"))

    expected = rendered(VALUES, CATALOG)
    assert expected[-2]["spec"]["egress"][-1]["to"] == [{"ipBlock": {"cidr": "203.0.113.0/24"}}]
    assert container_of(expected)["resources"]["limits"] == {"cpu": "2", "memory": "1Gi"}
    catalogs = as_people_save(CATALOG)
    assert [form for form, text in as_people_save(VALUES).items() if rendered(text, catalogs[form]) != expected] == []
    assert rendered(json.dumps(yaml.safe_load(VALUES.replace("2099-01-31T18:00:00Z", "'2099-01-31T18:00:00Z'")),
                               default=str), CATALOG) == expected
    assert rendered(VALUES.replace("workspace:", "---\nworkspace:"), CATALOG) == expected


@pytest.mark.parametrize("text", ["", "# nothing yet\n", "sandbox:\n", "{}"])
def test_values_that_say_nothing_give_the_defaults(here, text):
    assert objects(here, "-f", "-", stdin=text) == objects(here)


def test_later_files_win_and_set_wins_over_all(here):
    first = here.write("sandbox: {id: a}\nworkspace: {container: {image: a, args: [a]}}", "a.yaml")
    second = here.write("sandbox: {id: b}\nworkspace: {container: {image: b}}", "b.yaml")
    made = objects(here, "--set", "sandbox.id=123", "-f", first, "-f", second)
    assert made[-1]["metadata"]["name"] == "123"
    assert (container_of(made)["image"], container_of(made)["args"]) == ("b", ["a"])


def test_set_takes_lists_indices_and_escapes(here):
    made = objects(here, "--set", r"workspace.container.command={sh,-c,a\,b=c},workspace.container.args[0]=true",
                   "--set", r"networkPolicy.gateway.podLabels.app\.kubernetes\.io/name=gw",
                   "--set", "networkPolicy.allowedEgressCidrs=[],networkPolicy.allowDns=false")
    assert (container_of(made)["command"], container_of(made)["args"]) == (["sh", "-c", "a,b=c"], ["true"])
    assert made[-2]["spec"]["egress"][0]["to"][0]["podSelector"] == {"matchLabels": {"app.kubernetes.io/name": "gw"}}


def test_the_yaml_says_what_the_json_says(here):
    words = ["no", "010", "1e3", "a: b", "x\n---\nkind: Pod", "# é", "", " a", "~", "2030-01-31"]
    values = here.write(json.dumps({"sandbox": {"id": "123"}, "workspace": {"container": {"args": words}}}))
    made = list(yaml.safe_load_all(render(here, "-f", values).stdout))
    assert made == objects(here, "-f", values) and container_of(made)["args"] == words


MISUSE = {
    "sandbox.idd=a": "sandbox.idd: unknown field; did you mean id?",
    "networkPolicy.rag.enabled=maybe": "networkPolicy.rag.enabled: expected true or false",
    "networkPolicy.gateway.port=http": "networkPolicy.gateway.port: expected a whole number",
    "workspace.shutdownPolicy=delete": "did you mean Delete?",
    "workspace.pvc.size=10GB": "workspace.pvc.size: expected a quantity",
    "sandbox.id": "is not NAME=VALUE",
    "sandbox.id.more=a": "sandbox.id: expected a string",
    "workspace.container.args[2]=a": "workspace.container.args[0]: expected a string",
    "workspace.container.args[99999999999]=a": "has no index",
    "workspace.container.args=[a": "workspace.container.args",
    "a." * 5000 + "a=b": "nested so deeply",
}


def test_an_unknown_or_mistyped_value_is_named(here):
    for assignment, message in MISUSE.items():
        done = render(here, "--set", assignment, status=2)
        assert message in done.stderr and done.stdout == ""


def test_every_fault_of_a_values_file_has_its_line(here):
    told = render(here, "-f", here.write("sandbox:\n  id: a\n  id: b\nworkspace:\n  imag: c\n"), status=2).stderr
    assert "in.yaml:3: sandbox.id" in told and "in.yaml:5: workspace.imag" in told
    assert "in.yaml:1: expected a mapping" in render(here, "-f", here.write("- a\n"), status=2).stderr
    assert "absent.yaml" in render(here, "-f", "absent.yaml", status=2).stderr


def test_a_range_without_a_live_catalog_entry_renders_nothing(here):
    values = ["-f", here.write(VALUES)]
    expired = ["--catalog", here.write(CATALOG.replace("2099", "2020"), "old.yaml")]
    for flags, cause in ([], "give --catalog"), (expired, "expired on 2020-01-31"), (STEP, "externalEgressAllowed"):
        done = render(here, *values, *flags, status=1)
        assert cause in done.stderr and done.stdout == ""
    assert "spec: is required" in render(here, *values, "--catalog", values[1], status=2).stderr


def test_the_step_profile_passes_the_audit_however_it_was_saved(here):
    text = render(here, *STEP).stdout
    assert "no findings in Sandbox team/coder" in here.run("audit", "-f", "-", stdin=text, status=0).stdout
    opened = text + "---\n" + yaml.safe_dump(network_policy(egress=[{}]))
    made = list(yaml.safe_load_all(opened))
    policies = [{"metadata": one["metadata"], "spec": one["spec"]} for one in made if one["kind"] == "NetworkPolicy"]
    forms = {**as_people_save(opened), "a List": as_list(made),
             "as the API server lists them": [made[-2], {"kind": "NetworkPolicyList", "items": policies}]}
    for form, content in forms.items():
        found = places(audit(here, content, status=1))
        assert found == [("OpenPolicy", "NetworkPolicy team/open", "spec.egress[0]")], form


def test_each_finding_has_its_field_and_its_fix(here):
    done = here.run("audit", "-f", "-", stdin=render(here).stdout, status=1)
    token, token_fix, rag, rag_fix = done.stdout.splitlines()
    assert token.startswith("ForbiddenVolume: Sandbox ai-agents/agent-lab: spec.podTemplate.spec.volumes[2].projected")
    assert "approved-egress: spec.egress[2].to[0]: lets the pod reach all pods in namespace rag, on TCP 8080" in rag
    assert "2 findings" in done.stderr
    fixes = [flag for fix in (token_fix, rag_fix) for flag in ("--set", fix.split()[-1])]
    here.run("audit", "-f", "-", stdin=render(here, *fixes).stdout, status=0)


def test_the_gateway_flags_say_what_may_be_reached(here):
    made = objects(here, *STEP, "--set", "networkPolicy.gateway.namespace=gw,networkPolicy.gateway.port=9000")
    assert [code for code, _, _ in places(audit(here, made, status=1))] == ["OpenPolicy", "GatewayUnreachable"]
    assert audit(here, made, "--gateway-namespace", "gw", "--gateway-port", "9000", status=0) == {
        "namespace": "team", "sandbox": "coder", "findings": []}


def test_a_policy_with_no_namespace_is_taken_for_the_sandboxs(here):
    policy = network_policy(egress=[{}])
    del policy["metadata"]["namespace"]
    for flags in [], ["coder"], ["-n", "team"]:
        found = places(audit(here, [policy, *objects(here, *STEP)], *flags, status=1))
        assert found == [("OpenPolicy", "NetworkPolicy team/open", "spec.egress[0]")]


def test_an_audit_of_files_is_about_one_workspace(here):
    both = objects(here, *STEP) + objects(here)
    assert "several Sandboxes" in here.run("audit", "-f", here.write(both), status=2).stderr
    assert places(audit(here, both, "-n", "team", "coder", status=0)) == []
    assert places(audit(here, both, "-n", "team", "other", status=1)) == [("Missing", "Sandbox team/other", None)]


@pytest.mark.parametrize("content, cause", [
    ("", "no Sandbox"), (VALUES, "in.yaml:1: expected a Kubernetes object"), ("a:\n  b: 1\n c: 2\n", "in.yaml:3")])
def test_files_that_hold_no_workspace_do_not_pass(here, content, cause):
    assert cause in here.run("audit", "-f", here.write(content), status=2).stderr


def test_others_text_cannot_forge_a_line(here):
    policy = network_policy(egress=[{}])
    policy["metadata"]["name"] = "a\nno findings\x1b[2J"
    told = here.run("audit", "-f", here.write([*objects(here, *STEP), policy]), status=1).stdout
    assert len(told.splitlines()) == 2 and "\x1b" not in told


def test_misuse_is_told_before_any_cluster_is_asked(here):
    for cause, arguments in {"give the name": ["audit"], "SANDBOX is required": ["smoke"],
                             "name of a Sandbox": ["audit", "../a"], "name of a namespace": ["smoke", "-n", "A", "a"],
                             "not a duration": ["smoke", "a", "--settle", "5"],
                             "--gateway-port": ["audit", "a", "--gateway-port", "0"]}.items():
        assert cause in here.run(*arguments, "--kubeconfig", "absent", status=2).stderr
