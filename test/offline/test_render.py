"""`render`: the objects, and the words. A cluster test compares the objects with a running daemon's."""

import json

import pytest
import yaml
from kube import run
from manifests import (TEAM, WORKSPACE, claim, network_policy, registry, runtime, sandbox_class, service, workspace)


def names_of(objects):
    return [f"{each['kind']} {each['metadata']['name']}" for each in objects]


def words(here, objects):
    return here.run("render", "-o", "words", here.write(objects), status=0).stdout


def test_claims_get_their_objects_and_share_those_of_the_namespace(here):
    offered = sandbox_class(filesystem=WORKSPACE, warm={"spares": 1})
    made = here.rendered([workspace(), runtime(maxConcurrent=1), offered, claim("a"), claim("b", targetPath="p")])
    assert sorted(names_of(made)) == [
        "Deployment a-sandbox", "Deployment b-sandbox", "NetworkPolicy a-sandbox", "NetworkPolicy b-sandbox",
        "NetworkPolicy sandboxclaim-deny-all", "PersistentVolumeClaim workspace-team-content", "Service a-sandbox",
        "Service b-sandbox"]


def test_a_class_alone_is_enough(here):
    made = here.rendered([sandbox_class(kind="ClusterSandboxClass", workload="Pod")], "-n", "mine")
    [pod] = [each for each in made if each["kind"] == "Pod"]
    assert pod["metadata"]["namespace"] == "mine" and pod["spec"]["automountServiceAccountToken"] is False


def test_a_mount_is_rendered_as_if_the_daemon_had_granted_it(here):
    offered = sandbox_class(filesystem=WORKSPACE, workload="Pod", mounts=[{"role": "docs", "access": "ReadOnly"}])
    mount = {"role": "docs", "id": "7", "path": "docs/7", "mustExist": True}
    assert "/workspace, read-only: ws/team/docs/7 on PersistentVolumeClaim kept\n" in words(
        here, [workspace(storage={"existingClaim": "kept"}), offered, claim(mounts=[mount])])


def test_kubectl_reads_the_yaml_as_the_same_objects(here):
    awkward = ["yes", "n", "010", "1e3", "~", "", "a: b", "a:", "#", "two\nlines\n", " \t", "2030-01-01", "<<",
               "é😀\x7f\x85\xa0à"]
    objects = json.dumps(sandbox_class(args=awkward, nodeSelector={"on": "off"}))
    text = here.run("render", here.write(objects), status=0).stdout
    read = run("kubectl", "patch", "--local", "--type", "merge", "-p", "{}", "-o", "jsonpath={@}{'\\n'}", "-f", "-",
               stdin=text)
    by_kubectl = [json.loads(line) for line in read.split("\n") if line]
    assert by_kubectl == list(yaml.safe_load_all(text)) == here.rendered(objects)


def test_words_say_who_reaches_the_pod_and_what_it_reaches(here):
    assert here.run("render", "--output", "words", TEAM, status=0).stdout == """\
sandbox site of AgentRuntime my-agents/my-agent
  may be reached by:
    pods with app=my-agent, other than sandboxes, in namespace my-agents, on TCP 8080
  may reach:
    pods with app=mirror in namespace my-agents, on TCP 3141
  mounts:
    /workspace, writable: team/my-agents/sandboxes/my-agent-sbx-00001 on PersistentVolumeClaim \
workspace-my-agents-content
    its workspace is promoted to projects/site
"""
    alone = words(here, [sandbox_class()])
    assert "assuming a runtime called agent" in alone and "may reach:\n    nothing, not even DNS\n" in alone


def test_words_include_dns_and_tolerated_policies(here):
    offered = sandbox_class(egress={"dns": True, "toleratedPolicies": ["open", "unseen"]})
    outward = network_policy(egress=[{"to": [{"ipBlock": {"cidr": "192.0.2.0/24"}}]}])
    reaches = words(here, [offered, registry(), outward]).split("may reach:")[1]
    assert "the cluster's DNS" in reaches and "whatever NetworkPolicy team/unseen allows" in reaches
    assert "the addresses 192.0.2.0/24, on any port, through NetworkPolicy team/open" in reaches


@pytest.mark.parametrize("objects, cause", [
    ([sandbox_class(imag="a")], "did you mean image?"),
    ([claim()], "SandboxClass team/std is not among the files"),
    ([sandbox_class(egress={"allowedServices": [{"name": "absent"}]}), service()], "WaitingForService"),
    ([sandbox_class(), network_policy(ingress=[{}])], "PolicyWidened"),
    ([runtime()], "no claim, declared sandbox or class"),
])
def test_nothing_is_printed_unless_it_is_exact(here, objects, cause):
    done = here.run("render", here.write(objects), status=1)
    assert cause in done.stderr and done.stdout == ""
