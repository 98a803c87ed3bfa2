"""What the API server accepts as a SandboxClaim."""

import pytest
from admission import assert_accepted, assert_refused, submit, submit_change
from objects import claim_spec

KIND = "SandboxClaim"
PROJECT = {"role": "project", "id": "checkout", "path": "arena/workspaces/checkout/3f2a9c1d", "mustExist": True}
BINDING = {"role": "git", "name": "forge"}


@pytest.fixture(scope="module", autouse=True)
def without_the_policy(unserved, past_the_policy):
    """What the schema refuses, it refuses to the daemon too."""
    unserved.api = past_the_policy


def enrolment(**fields):
    return {"agentRuntimeRef": None, "enrolment": {"connection": "mail", **fields}}


def bindings(count):
    return [{"role": f"role-{number}", "name": "forge"} for number in range(count)]


ACCEPTED = {
    "the least": {},
    "a cluster class and a handle": {"classRef": {"name": "codegen-default", "kind": "ClusterSandboxClass"},
                                     "handle": "codegen/default"},
    "a long dotted runtime": {"agentRuntimeRef": {"name": "7." + "a" * 251}},
    "the longest session": {"sessionID": "A_b.c-" + "d" * 57},
    "the longest handle": {"handle": "a" * 63 + "/" + "b" * 63},
    "the longest target": {"targetPath": "p" * 512},
    "targets that only resemble reserved ones": {"targetPath": "sandboxes2/..a/skills"},
    "a target under arena": {"targetPath": "arena/projects/checkout"},
    "no mounts": {"mounts": []},
    "scratch": {"mounts": [{"role": "scratch"}]},
    "an empty role": {"mounts": [{"role": ""}]},
    "a session mount": {"mounts": [{"role": "session"}]},
    "a configured mount": {"mounts": [PROJECT]},
    "the longest mount": {"mounts": [{"role": "r" * 63, "id": "i" * 253, "path": "p" * 1024}]},
    "the deprecated mount": {"mount": PROJECT},
    "the longest people": {"requestedBy": {"subject": "s" * 253, "agent": "a" * 253}, "declaredBy": "d" * 256},
    "one instance": {"maxInstances": 1},
    "sixteen connections": {"connections": bindings(16)},
    "a shared enrolment": enrolment(),
    "the longest enrolment": enrolment(connection="c" * 253, subject="s" * 256, maxDuration="20m"),
    "the shortest enrolment": enrolment(maxDuration="60s"),
}

REFUSED = {
    "neither runtime nor enrolment": ({"agentRuntimeRef": None}, "exactly one"),
    "both runtime and enrolment": ({"enrolment": {"connection": "mail"}}, "exactly one"),
    "a runtime without a name": ({"agentRuntimeRef": {}}, "agentRuntimeRef.name"),
    "a runtime with an empty name": ({"agentRuntimeRef": {"name": ""}}, "agentRuntimeRef.name"),
    "no class": ({"classRef": None}, "classRef"),
    "a class without a name": ({"classRef": {"kind": "SandboxClass"}}, "classRef.name"),
    "another kind of class": ({"classRef": {"name": "shell", "kind": "StorageClass"}}, "classRef.kind"),
    "no session": ({"sessionID": None}, "sessionID"),
    **{f"session {value!r:.12}": ({"sessionID": value}, "sessionID") for value in ["", "s" * 64, "a/b", "-a", "a "]},
    **{f"handle {value!r:.12}": ({"handle": value}, "handle")
       for value in ["", "shell", "a/b/c", "A/b", "a/", "/b", "a.b/c", "a-/b", "a" * 64 + "/b", "b/" + "a" * 64]},
    **{f"target {value!r:.30}": ({"targetPath": value}, "targetPath")
       for value in ["", "p" * 513, "/a", "a/", "a//b", ".", "./a", "..", "../a", "a/../b", "sandboxes", "sessions/a",
                     "skills/a", "manifests", "arena", "arena/sources", "arena/repos/a", "arena/snapshots",
                     "arena/deployed", "arena/template-sources", "arena/template-indexes/a"]},
    "two mounts": ({"mounts": [{"role": "scratch"}, {"role": "session"}]}, "mounts"),
    "both forms of mount": ({"mounts": [PROJECT], "mount": PROJECT}, "not both"),
    "a long subject": ({"requestedBy": {"subject": "s" * 254}}, "requestedBy.subject"),
    "a long agent": ({"requestedBy": {"agent": "a" * 254}}, "requestedBy.agent"),
    "a long declarer": ({"declaredBy": "d" * 257}, "declaredBy"),
    "zero instances": ({"maxInstances": 0}, "maxInstances"),
    "too many instances for 32 bits": ({"maxInstances": 2 ** 31}, "maxInstances"),
    "seventeen connections": ({"connections": bindings(17)}, "connections"),
    "a role bound twice": ({"connections": [BINDING, BINDING]}, "Duplicate"),
    "a binding without a name": ({"connections": [{"role": "git"}]}, "connections[0].name"),
    "an enrolment without a connection": ({"agentRuntimeRef": None, "enrolment": {}}, "enrolment.connection"),
    "a long connection": (enrolment(connection="c" * 254), "enrolment.connection"),
    "a long enrolled subject": (enrolment(subject="s" * 257), "enrolment.subject"),
    **{f"an enrolment of {value}": (enrolment(maxDuration=value), "maxDuration")
       for value in ["59s", "20m1s", "1d", "5", "5 minutes"]},
    "an enrolment with mounts": ({**enrolment(), "mounts": [{"role": "scratch"}]}, "an enrolment takes no"),
    "an enrolment with a mount": ({**enrolment(), "mount": PROJECT}, "an enrolment takes no"),
    "an enrolment with a target": ({**enrolment(), "targetPath": "a"}, "an enrolment takes no"),
}

REFUSED_MOUNTS = {
    "a role that is no label": ({**PROJECT, "role": "Project"}, "role"),
    "a long role": ({**PROJECT, "role": "r" * 64}, "role"),
    "a configured role without id": ({"role": "project", "path": "a"}, "needs id and path"),
    "a configured role without path": ({"role": "project", "id": "a"}, "needs id and path"),
    "a session with an id": ({"role": "session", "id": "a"}, "takes no id"),
    "a session with a path": ({"role": "session", "path": "a"}, "neither path nor mustExist"),
    "scratch with a path": ({"role": "scratch", "path": "a"}, "neither path nor mustExist"),
    "no role with a path": ({"path": "a"}, "neither path nor mustExist"),
    "scratch that must exist": ({"role": "scratch", "mustExist": True}, "neither path nor mustExist"),
    **{f"id {value!r:.8}": ({**PROJECT, "id": value}, ".id") for value in ["", ".", "..", "a/b", "i" * 254]},
    **{f"path {value!r:.8}": ({**PROJECT, "path": value}, ".path") for value in ["", "/a", "a/../b", "p" * 1025]},
}

# field: (one value, another)
OPTIONAL_AND_FIXED = {
    "handle": ("a/b", "a/c"),
    "targetPath": ("a", "b"),
    "mounts": ([PROJECT], [{**PROJECT, "id": "other"}]),
    "mount": (PROJECT, {**PROJECT, "mustExist": False}),
    "connections": ([BINDING], [{**BINDING, "name": "other"}]),
    "declaredBy": ("a", "b"),
    "maxInstances": (1, 2),
}

FORBIDDEN_CHANGES = {
    "agentRuntimeRef changed": ({}, {"agentRuntimeRef": {"name": "other"}}),
    "agentRuntimeRef removed": ({}, enrolment()),
    "classRef renamed": ({}, {"classRef": {"name": "other"}}),
    "classRef of another kind": ({}, {"classRef": {"name": "shell", "kind": "ClusterSandboxClass"}}),
    "sessionID changed": ({}, {"sessionID": "other"}),
    "enrolment changed": (enrolment(), enrolment(maxDuration="5m")),
    "enrolment removed": (enrolment(), {}),
    **{f"{field} {change}": ({field: before}, {field: after})
       for field, (one, another) in OPTIONAL_AND_FIXED.items()
       for change, before, after in [("added", None, one), ("removed", one, None), ("changed", one, another)]},
}


@pytest.mark.parametrize("case", ACCEPTED)
def test_a_valid_claim_is_stored_whole(unserved, case):
    spec = claim_spec(**ACCEPTED[case])
    assert_accepted(submit(unserved, KIND, spec), spec)


@pytest.mark.parametrize("case", REFUSED)
def test_an_invalid_claim_is_refused_with_its_cause(unserved, case):
    changes, cause = REFUSED[case]
    assert_refused(submit(unserved, KIND, claim_spec(**changes)), cause)


@pytest.mark.parametrize("case", REFUSED_MOUNTS)
def test_an_invalid_mount_is_refused_in_both_forms(unserved, case):
    mount, cause = REFUSED_MOUNTS[case]
    assert_refused(submit(unserved, KIND, claim_spec(mounts=[mount])), cause)
    assert_refused(submit(unserved, KIND, claim_spec(mount=mount)), cause)


def test_a_claims_name_must_be_able_to_name_a_service(unserved):
    assert_accepted(submit(unserved, KIND, claim_spec(), "a" * 55), claim_spec())
    for name in ["a" * 56, "7-up", "a.b"]:
        assert_refused(submit(unserved, KIND, claim_spec(), name), "metadata.name")


def test_defaults(unserved):
    spec = submit(unserved, KIND, claim_spec(mounts=[{}])).json["spec"]
    assert (spec["classRef"]["kind"], spec["mounts"]) == ("SandboxClass", [{"role": "scratch"}])
    assert submit(unserved, KIND, claim_spec(**enrolment())).json["spec"]["enrolment"]["maxDuration"] == "15m"


def test_a_claim_cannot_name_a_runtime_in_another_namespace(unserved):
    reply = submit(unserved, KIND, claim_spec(agentRuntimeRef={"name": "agent", "namespace": "other"}))
    assert reply.json["spec"]["agentRuntimeRef"] == {"name": "agent"}


@pytest.mark.parametrize("case", FORBIDDEN_CHANGES)
def test_what_a_claim_asked_for_cannot_change(unserved, case):
    before, after = FORBIDDEN_CHANGES[case]
    reply = submit_change(unserved, KIND, claim_spec(**before), claim_spec(**after))
    assert_refused(reply, f"{case.split()[0]} is immutable")


def test_an_update_that_keeps_the_fixed_fields_is_accepted(unserved):
    fixed = {field: values[0] for field, values in OPTIONAL_AND_FIXED.items() if field != "mount"}
    after = claim_spec(**fixed, requestedBy={"agent": "other"})
    assert_accepted(submit_change(unserved, KIND, claim_spec(**fixed), after), after)
