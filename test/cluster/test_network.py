"""Who reaches a sandbox and what it reaches. Every block is shown beside a connection that gets through."""

import pytest
from objects import agent_labels, also_serving, condition, manifest, name_of, path_of, shell_pod, uid_of
from tenant import Shell, eventually, in_background, throughout

DENY_ALL = "sandboxclaim-deny-all"
ALLOW_ALL_EGRESS = {"podSelector": {}, "policyTypes": ["Egress"], "egress": [{}]}


def assert_reaches(source, address):
    eventually(f"{source.address} to reach {address}", lambda: source.reaches(address))


def assert_blocked(source, address, control):
    """The enforcer follows a change a moment later, so wait for the block, then show that the target still answers."""
    assert_reaches(control, address)
    eventually(f"{source.address} to be kept from {address}", lambda: not source.reaches(address))
    assert control.reaches(address) and not source.reaches(address)


def add_service(tenant, name="mirror", **spec):
    spec = {"selector": {"app": name}, "ports": [{"port": 80, "targetPort": 8080}], **spec}
    return tenant.create(manifest("Service", name, spec))["spec"].get("clusterIP")


def allowing(name="mirror", **entry):
    return {"egress": {"allowedServices": [{"name": name, **entry}]}}


def test_only_the_owning_agent_gets_in_and_only_on_class_ports(tenant, neighbour):
    agent = tenant.set_up({"args": also_serving(8081)})
    sandboxes = [in_background(agent.shell, session) for session in ["one", "two"]]
    foreign = in_background(neighbour.add_pods, namesake=agent_labels("agent"))
    owner, other_agent, bystander = tenant.add_pods(
        owner=agent_labels("agent"), other=agent_labels("other"), bystander={"app.kubernetes.io/instance": "agent"})
    sandbox, sibling = (each.result() for each in sandboxes)

    for source in [other_agent, bystander, sibling, *foreign.result()]:
        assert_blocked(source, sandbox.address, control=owner)
    unlisted_port = sandbox.run("hostname -i") + ":8081"
    assert_blocked(owner, unlisted_port, control=sandbox)


def test_a_client_selector_replaces_the_agent_labels(tenant):
    asking = in_background(tenant.set_up(clientSelector={"matchLabels": {"app": "mine"}}).shell)
    chosen, usual = tenant.add_pods(chosen={"app": "mine"}, usual=agent_labels("agent"))
    assert_blocked(usual, asking.result().address, control=chosen)


def test_by_default_nothing_gets_out(tenant):
    asking = in_background(tenant.set_up().shell)
    service = add_service(tenant)
    listener, owner = tenant.add_pods(listener={"app": "mirror"}, owner=agent_labels("agent"))
    sandbox = asking.result()
    assert_blocked(sandbox, listener.address, control=owner)
    assert_blocked(sandbox, f"{service}:80", control=owner)
    assert_blocked(sandbox, owner.address, control=listener)


def test_an_allowed_service_opens_its_own_pods_and_ports_until_the_class_changes(tenant):
    asking = in_background(tenant.set_up(allowing(ports=[80])).shell)
    assert "mirror" in condition(tenant.await_claim("Pending", "WaitingForService"))["message"]
    service = add_service(tenant, ports=[{"name": "a", "port": 80, "targetPort": 8080},
                                         {"name": "b", "port": 81, "targetPort": 8081}])
    tenant.create(shell_pod("mirror", {"app": "mirror"}, also_serving(8081)))
    control, other = tenant.add_pods(control={}, other={"app": "other"})
    sandbox = asking.result()

    assert_reaches(sandbox, f"{service}:80")
    assert_blocked(sandbox, f"{service}:81", control)
    assert_blocked(sandbox, other.address, control)

    mirror = tenant.pod_ip("mirror") + ":8080"
    tenant.patch("Service", "mirror", spec={"selector": {"app": "other"}})
    assert_reaches(sandbox, other.address)
    assert_blocked(sandbox, mirror, control)

    tenant.patch("SandboxClass", "shell", spec={"egress": None})
    assert_blocked(sandbox, other.address, control)


def test_dns_is_closed_until_the_class_opens_it(tenant):
    pods = path_of("Pod", "kube-system")
    tenant.api.call("POST", pods, shell_pod(tenant.namespace, {"k8s-app": "kube-dns"}, also_serving(53)))
    try:
        asking = in_background(tenant.set_up().shell)
        [control] = tenant.add_pods(control={})
        resolver = eventually("the resolver's address",
                              lambda: tenant.api.call("GET", f"{pods}/{tenant.namespace}")["status"].get("podIP"))
        sandbox = asking.result()
        assert_blocked(sandbox, f"{resolver}:53", control)
        tenant.patch("SandboxClass", "shell", spec={"egress": {"dns": True}})
        assert_reaches(sandbox, f"{resolver}:53")
        assert_blocked(sandbox, f"{resolver}:8080", control)
    finally:
        tenant.api.call("DELETE", f"{pods}/{tenant.namespace}")


def test_another_namespaces_service_needs_the_operators_consent(daemon, tenant, neighbour):
    service = add_service(neighbour)
    listening = in_background(neighbour.add_pods, mirror={"app": "mirror"})
    agent = tenant.set_up(allowing(namespace=neighbour.namespace))
    tenant.add_claim(sessionID="refused")
    assert neighbour.namespace in condition(tenant.await_claim("Failed", "InvalidClass", "refused"))["message"]

    daemon.restart("--allow-egress-namespace", neighbour.namespace)
    asking = in_background(agent.shell)
    [lookalike] = tenant.add_pods(lookalike={"app": "mirror"})
    assert_reaches(asking.result(), f"{service}:80")
    assert_blocked(asking.result(), lookalike.address, control=listening.result()[0])


@pytest.mark.parametrize("service, entry", [
    ({"selector": None}, {}),
    ({"type": "ExternalName", "externalName": "mirror.invalid"}, {}),
    ({}, {"ports": [443]}),
], ids=["no selector", "ExternalName", "unknown port"])
def test_a_service_that_cannot_be_scoped_fails_the_claim(tenant, service, entry):
    add_service(tenant, **service)
    tenant.set_up(allowing(**entry))
    tenant.add_claim()
    assert "mirror" in condition(tenant.await_claim("Failed", "InvalidClass"))["message"]
    assert tenant.list("Deployment") == []


def test_a_policy_that_reopens_the_sandbox_ends_it_and_stops_the_next(tenant):
    agent = tenant.set_up()
    for_other_pods = {**ALLOW_ALL_EGRESS, "podSelector": {"matchLabels": {"a": "b"}}}
    tenant.create(manifest("NetworkPolicy", "harmless", for_other_pods))
    agent.acquire()
    tenant.create(manifest("NetworkPolicy", "open-door", ALLOW_ALL_EGRESS))
    failed = tenant.await_claim("Failed", "PolicyWidened")
    assert "open-door" in condition(failed)["message"] and "addresses" not in failed["status"]
    eventually("the pod to go", lambda: not tenant.list("Pod"))

    reply = agent.ask()
    assert reply.status == 502 and "open-door" in reply.json["message"]
    assert tenant.list("Deployment") == []

    tenant.patch("SandboxClass", "shell", spec={"egress": {"toleratedPolicies": ["open-door"]}})
    assert agent.acquire()["created"] is True


def test_edited_and_deleted_objects_are_put_back(tenant):
    agent = tenant.set_up()
    sandbox = agent.acquire()["name"] + "-sandbox"
    edits = [
        ("NetworkPolicy", sandbox, {"egress": [{}]}),
        ("NetworkPolicy", DENY_ALL, {"ingress": [{}]}),
        ("Service", sandbox, {"selector": {"extra": "label"}}),
        ("Deployment", sandbox, {"replicas": 0}),
    ]
    for kind, name, edit in edits:
        wanted = tenant.get(kind, name)["spec"]
        assert tenant.patch(kind, name, spec=edit)["spec"] != wanted
        eventually(f"{kind} {name} to be repaired", lambda: tenant.get(kind, name)["spec"] == wanted)
    for kind, name, _ in edits:
        tenant.delete(kind, name)
        eventually(f"{kind} {name} to be back", lambda: tenant.get(kind, name))

    def address_is_current():
        return agent.acquire()["addresses"]["http"] == tenant.get("Service", sandbox)["spec"]["clusterIP"] + ":8080"

    eventually("the new Service's address", address_is_current)
    assert [name_of(claim) + "-sandbox" for claim in tenant.claims()] == [sandbox]


def test_a_sandbox_that_loses_its_own_policy_is_still_closed(daemon, tenant):
    asking = in_background(tenant.set_up().acquire)
    owner, listener = tenant.add_pods(owner=agent_labels("agent"), listener={})
    got = asking.result()
    sandbox = Shell(got["addresses"]["http"])
    assert_reaches(owner, sandbox.address)
    daemon.stop()

    tenant.delete("NetworkPolicy", got["name"] + "-sandbox")
    eventually("the owner's way in to close", lambda: not owner.reaches(sandbox.address))
    assert_blocked(sandbox, listener.address, control=owner)
    deny_all = tenant.get("NetworkPolicy", DENY_ALL)
    assert "ownerReferences" not in deny_all["metadata"]

    daemon.start()
    assert_reaches(owner, sandbox.address)
    throughout(0.5, lambda: uid_of(tenant.get("NetworkPolicy", DENY_ALL)) == uid_of(deny_all))
