"""`simulate`: each kind of step, unmet expectations, and scenarios that are wrong."""

import json
import textwrap

import pytest
from manifests import EXAMPLE, TEAM, WORKSPACE, registry, runtime, sandbox_class, workspace

RUNTIME = "kind: AgentRuntime, metadata: {name: my-agent}"

# Each is played on the example's manifests.
MET = {
    "touches keep a sandbox": """
        - acquire: a
        - wait: 9m
        - {touch: a, expect: {reply: OK}}
        - {wait: 9m, expect: {session: a, phase: Bound}}
        - {wait: 7m, expect: {session: a, phase: Gone}}
        - {touch: a, expect: {reply: UnknownSandbox}}""",
    "the second to sync has a conflict": """
        - acquire: a
        - acquire: b
        - write: {session: a, content: one}
        - write: {session: b, content: two}
        - {sync: a, expect: {reply: OK}}
        - {sync: b, expect: {reply: SyncConflict, targets: {projects/site: one}}}""",
    "a release has its grace": """
        - acquire: a
        - {release: a, expect: {reply: OK, phase: Bound}}
        - {wait: 3m, expect: {session: a, phase: Gone}}""",
    "a crash cuts a call off": """
        - podStartTime: 1m
        - {acquire: {session: a, background: true}, expect: {reply: Waiting, phase: Pending}}
        - {crash: 10s, expect: {session: a, reply: NoConnection}}
        - {acquire: a, expect: {reply: NoConnection}}
        - wait: 10s
        - {acquire: a, expect: {reply: OK, created: false, within: 51s}}""",
    "a waiter that hangs up leaves the queue": """
        - apply: {%s, spec: {sandbox: {maxConcurrent: 1}}}
        - acquire: a
        - {acquire: {session: b, background: true}, expect: {claims: {Queued: 1}}}
        - {hangUp: b, expect: {phase: Gone}}
        - {acquire: c, expect: {reply: Timeout}}""" % RUNTIME,
    "a lost reply makes no second claim": """
        - failRequests: {verb: create, kind: SandboxClaim, error: LostReply}
        - {acquire: a, expect: {reply: OK, claims: {Bound: 1, Pending: 0}}}""",
    "an outage ends": """
        - outage: 1m
        - {acquire: a, expect: {reply: Unavailable}}
        - wait: 2m
        - {acquire: a, expect: {reply: OK}}""",
    "a full volume fails a sync": """
        - acquire: a
        - write: {session: a, content: one}
        - volumeFull: 1m
        - {sync: a, expect: {reply: SyncFailed, targets: {projects/site: ""}}}
        - wait: 1m
        - {sync: a, expect: {targets: {projects/site: one}}}""",
    "a deleted class fails its claims": """
        - acquire: a
        - delete: {kind: SandboxClass, name: editor}
        - expect: {session: a, phase: Failed, reason: ClassNotFound}""",
    "a stranger is refused": """
        - {acquire: {session: a, serviceAccount: other}, expect: {reply: WrongCaller}}
        - {acquire: {session: a, handle: other}, expect: {reply: UnknownSandbox}}""",
    "a spare is at hand": """
        - apply: {kind: SandboxClass, metadata: {name: editor}, spec: {warm: {spares: 1}}}
        - wait: 1m
        - {acquire: a, expect: {reply: OK, within: 0s}}""",
}

WRONG = {
    "- aquire: a": "3: steps[0].aquire: unknown field; did you mean acquire?",
    "- acquire: a\n  expect: {fase: Bound}": "4: steps[0].expect.fase: unknown field; did you mean phase?",
    "- acquire: a\n  expect: {reply: MaxPerSesion}": "did you mean MaxPerSession?",
    "- acquire: a\n  expect: {reply: }": "steps[0].expect.reply: needs a value",
    "- acquire: a\n  expect:\n  reply: OK": "steps[0].reply: unknown field",
    "- acquire: a\n  wait: 1s": "has acquire and wait",
    "- wait: 1s\n  wait: 2s": "4: steps[0].wait: is also set on line 3",
    "- wait: 5": "steps[0].wait: must be from 0s to 720h, with its unit",
    "- expect: {phase: Bound}": "steps[0].expect.session: is required",
    "- expect: {session: a}": "expects nothing",
    "- acquire: {session: a, runtime: other}": "no AgentRuntime among the files is called other",
    "- apply: {%s, spec: {sandbox: {maxConcurrent: 0}}}" % RUNTIME: "apply.spec.sandbox.maxConcurrent: must be",
}


def scenario(steps):
    return f"kind: Scenario\nsteps:\n{textwrap.dedent(steps).strip()}\n"


def test_the_example_passes_and_prints_a_timeline(here):
    printed = here.run("simulate", EXAMPLE, status=0).stdout
    assert printed.startswith("a third conversation waits for a slot\n        0s  > acquire alice\n")
    assert "        1s    my-agent-sbx-00001 of alice is Bound\n" in printed
    assert 'the work of alice becomes the current version of projects/site: "second draft"' in printed
    assert printed.endswith("11 expectations met in 2 scenarios\n")


@pytest.mark.parametrize("case", MET)
def test_expectations_are_met(here, case):
    here.run("simulate", TEAM, "-", stdin=scenario(MET[case]), status=0)


def test_a_users_role_decides_a_mount(here):
    objects = [workspace(sandboxMountRoles=[{"name": "docs", "path": "docs/{id}"}]), runtime(), registry(),
               sandbox_class(filesystem=WORKSPACE, mounts=[{"role": "docs"}])]
    steps = """
        - acquire: {session: a, mount: {role: docs, id: x}, user: {name: ann, role: viewer}}
          expect: {reply: InsufficientRole}
        - acquire: {session: a, mount: {role: docs, id: z}, user: {name: ann}}
          expect: {reply: MountNotFound}
        - acquire: {session: a, mount: {role: docs, id: x}, user: {name: ann}}
          expect: {reply: OK, content: text}"""
    here.run("simulate", here.write(objects), "-", stdin=scenario(steps) + "files: {docs/x: text}", status=0)


def test_each_unmet_expectation_has_its_line(here):
    name = here.write(scenario("""
        - acquire: a
          expect:
            reply: Timeout
            created: false
            within: 0.5s
            phase: Queued
            reason: Starting
            content: other
            claims: {Bound: 2}
            targets: {projects/site: other}
        - touch: b
        - write: {session: b, content: c}
        - killPod: b"""))
    [played] = json.loads(here.run("simulate", "-o", "json", TEAM, name, status=1).stdout)["scenarios"]
    assert [each["line"] for each in played["unmet"]] == list(range(5, 16))
    assert "in.yaml:8: steps[0].expect.phase: expected a's phase to be Queued, and it is Bound\n" in here.run(
        "simulate", TEAM, name, status=1).stdout


@pytest.mark.parametrize("steps", WRONG)
def test_a_wrong_scenario_is_misuse(here, steps):
    done = here.run("simulate", TEAM, here.write(scenario(steps)), status=2)
    assert WRONG[steps] in done.stderr and done.stdout == ""


def test_it_needs_a_scenario_and_manifests_that_a_cluster_would_take(here):
    assert "kind: Scenario" in here.run("simulate", TEAM, status=2).stderr
    broken = here.write([runtime(maxConcurrent=0)])
    assert "maxConcurrent" in here.run("simulate", broken, "-", stdin=scenario("- wait: 1s"), status=1).stderr


def test_a_session_past_the_limit_is_refused(here):
    claims = "".join(f"""---
apiVersion: omnia.altairalabs.ai/v1alpha1
kind: SandboxClaim
metadata: {{name: c{number}, namespace: my-agents}}
spec: {{agentRuntimeRef: {{name: my-agent}}, classRef: {{name: editor}}, sessionID: one}}
""" for number in range(33))
    done = here.run("simulate", EXAMPLE, "-", stdin=claims, status=2)
    assert "session one is given over 32 claims" in done.stderr
