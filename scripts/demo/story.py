"""The chapters of the demo. Each prints a line only after it has seen it to be true.

To add one, write a function whose docstring is its title and list it in CHAPTERS.
"""

import json
import secrets
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path

from demo import objects
from demo.stage import AGENTS, CLAIMS, LISTENER, PORT, TARGET, Sandbox, Stage, address_of, http_script, parse_answer
from kube import Failure, Json, as_list, wait_for

# A NetworkPolicy enforcer learns of a new pod a moment after it starts.
ENFORCER_SECONDS = 20


@dataclass
class Scene:
    """What one chapter leaves for the next."""

    stage: Stage
    sandbox: Sandbox = field(init=False)
    cold_seconds: float = field(init=False)

    def pod(self) -> Json:
        return wait_for("the sandbox's pod to be ready", lambda: self.stage.ready_pod(self.sandbox))


def saw(claim: str) -> None:
    print(f"   ok  {claim}", flush=True)


def check(claim: str, observed: object, expected: object) -> None:
    if observed != expected:
        raise Failure(f"not true: {claim}\nexpected {expected!r}, saw {observed!r}")
    saw(claim)


def not_shown(why: str) -> None:
    print(f"   --  not shown: {why}", flush=True)


def check_blocked(claim: str, gets_through: Callable[[], bool]) -> None:
    started = time.monotonic()
    delay = ""
    while gets_through():
        waited = time.monotonic() - started
        if waited > ENFORCER_SECONDS:
            raise Failure(f"not true: {claim}\nThis cluster's network does not seem to enforce NetworkPolicy.")
        delay = f" (open for {waited:.1f} s, until the enforcer caught up)"
    saw(claim + delay)


def acquire(scene: Scene) -> None:
    """An agent asks for a sandbox"""
    started = time.monotonic()
    scene.sandbox = sandbox = scene.stage.acquire("alice", "session-1")
    scene.cold_seconds = time.monotonic() - started
    check(f"alice gets {sandbox.name} at {sandbox.address} in {scene.cold_seconds:.1f} s",
          scene.stage.claim_status("session-1").get("phase"), "Bound")
    if scene.stage.real_pods:
        facts = scene.stage.run_in(sandbox, """
            id -u
            awk '/^(CapBnd|NoNewPrivs|Seccomp):/ {print $2}' /proc/self/status
            test -e /var/run/secrets/kubernetes.io || echo no-token
            awk '$2 == "/" {print substr($4, 1, 2)}' /proc/mounts""")
        check("it runs as uid 65532 under seccomp: no capabilities, no token, a read-only root",
              facts.split(), ["65532", "0" * 16, "1", "2", "no-token", "ro"])
    else:
        spec = scene.pod()["spec"]
        check("its pod is admitted under the restricted Pod Security Standard, and mounts no token",
              spec["automountServiceAccountToken"], False)


def survive_a_kill(scene: Scene) -> None:
    """Its files outlive its pod"""
    stage, note = scene.stage, f"hello-{secrets.token_hex(2)}"
    has_files = stage.real_pods and stage.has_workspace
    if has_files:
        check(f'alice writes "{note}" to /workspace/note through the sandbox',
              stage.run_in(scene.sandbox, f"echo {note} >/workspace/note && cat /workspace/note"), note)
    killed = scene.pod()["metadata"]
    stage.cluster.kubectl("delete", "pod", "-n", stage.namespace, killed["name"], "--now")
    check("the pod is killed, and a new one takes its place", scene.pod()["metadata"]["uid"] != killed["uid"], True)
    if has_files:
        check(f'alice reads "{note}" back at the same address',
              stage.run_in(scene.sandbox, "cat /workspace/note"), note)
    elif stage.real_pods:
        not_shown("the file, because the cluster has no default StorageClass; name one with --storage-class")
    else:
        not_shown("writing and reading a file, which takes a real pod")


def stay_inside(scene: Scene) -> None:
    """The sandbox cannot reach out"""
    stage = scene.stage
    if not stage.real_pods:
        policy = stage.get("networkpolicy", f"{scene.sandbox.name}-sandbox")["spec"]
        check("its NetworkPolicy restricts egress and allows none",
              ("Egress" in policy["policyTypes"], policy.get("egress")), (True, None))
        return not_shown("blocked traffic, which takes real pods")

    def sandbox_reaches(address: str) -> bool:
        return bool(parse_answer(stage.run_in(scene.sandbox, http_script(address, "GET", "/"))))

    listener = address_of(stage.get("pod", LISTENER))
    if not sandbox_reaches(f"127.0.0.1:{PORT}"):
        raise Failure("the probe does not work in the sandbox, so its failure would prove nothing")
    check_blocked(f"blocked: the sandbox to a listener at {listener}", lambda: sandbox_reaches(listener))
    check("control: an ordinary pod reaches that listener", reaches(stage, "alice", listener), True)


def keep_others_out(scene: Scene) -> None:
    """Another agent cannot get in"""
    stage, sandbox = scene.stage, scene.sandbox
    if stage.real_pods:
        addresses = [sandbox.address, address_of(scene.pod())]
        check_blocked("blocked: mallory to the sandbox, by its Service or its pod's address",
                      lambda: any(reaches(stage, "mallory", each) for each in addresses))
        controls = [("alice", each) for each in addresses] + [("mallory", address_of(stage.get("pod", LISTENER)))]
        check("control: alice reaches both, and mallory reaches the listener",
              [control for control in controls if not reaches(stage, *control)], [])
    touch = f"{sandbox.name}/touch", {"agentRuntime": "alice"}
    refusal = stage.call_api("mallory", *touch)
    check("the API refuses mallory's token for alice's sandbox (403 WrongCaller), and takes alice's",
          (refusal.status, json.loads(refusal.body or "{}").get("reason"), stage.call_api("alice", *touch).status),
          (403, "WrongCaller", 204))
    if not stage.real_pods:
        not_shown("blocked traffic, which takes real pods")


def queue(scene: Scene) -> None:
    """A second session waits its turn"""
    stage = scene.stage
    second = in_background(lambda: stage.acquire("alice", "session-2"))
    phase: str = wait_for("the second claim", lambda: stage.claim_status("session-2").get("phase"), 30)
    check("alice may hold one sandbox, so session-2 is Queued", (phase, second.done()), ("Queued", False))
    released = stage.call_api("alice", "release", {"agentRuntime": "alice", "sessionId": "session-1"})
    check("session-1 is released", released.status, 204)
    first, scene.sandbox = scene.sandbox, second.result()
    check(f"session-2 binds to {scene.sandbox.name}", stage.claim_status("session-2").get("phase"), "Bound")
    wait_for("the first sandbox to go", lambda: first.name not in stage.cluster.kubectl(
        "get", f"{CLAIMS},deployments,pods,services,networkpolicies", "-n", stage.namespace, "-o", "name"))
    saw("session-1's claim, pod, Service and NetworkPolicy are gone")


def keep_the_work(scene: Scene) -> None:
    """Work outlives the agent"""
    stage = scene.stage
    if not stage.pods_reach_daemon:
        return not_shown("sync-back, which takes real pods on a volume that the daemon can reach")
    stage.call_api("alice", "release", {"agentRuntime": "alice", "sessionId": "session-2", "immediate": True})
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "page").write_text("first draft\n")
        stage.versions("import", name)
        editor = stage.acquire("alice", "session-3", "site")
        check(f"a folder is imported to {TARGET}; session-3 starts from it and edits it, with no sync",
              stage.run_in(editor, "cd /workspace && sed -i s/first/second/ page && cat page"), "second draft")
        stage.cluster.kubectl("delete", "agentruntime", "alice", "-n", stage.namespace)
        wait_for("the claim to go", lambda: not stage.claim_status("session-3"))
        stage.versions("export", str(folder / "head"))
        head = json.loads(stage.versions("list", "-o", "json"))["head"]
        check(f"alice's runtime is deleted, and the edit arrives in {TARGET} as version {head}",
              (folder / "head" / "page").read_text(), "second draft\n")
    stage.cluster.kubectl("apply", "-n", stage.namespace, "-f", "-", stdin=as_list(objects.agents()))
    check("with a new runtime, session-4 starts from that version",
          stage.run_in(stage.acquire("alice", "session-4", "site"), "cat /workspace/page"), "second draft")


def start_warm(scene: Scene) -> None:
    """A spare takes the wait away"""
    stage = scene.stage
    for session in ("session-2", "session-4"):
        stage.call_api("alice", "release", {"agentRuntime": "alice", "sessionId": session, "immediate": True})
    shell = "sandboxclasses.omnia.altairalabs.ai/shell"
    stage.cluster.kubectl("patch", shell, "-n", stage.namespace, "--type=merge", "-p", '{"spec":{"warm":{"spares":1}}}')
    wait_for("a spare for each agent", lambda: bool(
        stage.get(shell).get("status", {}).get("readySpares") == len(AGENTS)))
    running = {pod["metadata"]["name"].partition("-sandbox")[0] for pod in stage.get("pods")["items"]}
    started = time.monotonic()
    sandbox = stage.acquire("alice", "session-5")
    check(f"with warm.spares: 1, alice gets a running pod in {time.monotonic() - started:.2f} s; "
          f"cold, it took {scene.cold_seconds:.2f} s", sandbox.name in running, True)


CHAPTERS = [acquire, survive_a_kill, stay_inside, keep_others_out, queue, keep_the_work, start_warm]


def reaches(stage: Stage, pod: str, address: str) -> bool:
    return bool(stage.request(pod, http_script(address, "GET", "/")))


def in_background(work: Callable[[], Sandbox]) -> Future[Sandbox]:
    """Unlike an executor's, this thread does not hold up the exit after a failure or Ctrl-C."""
    outcome: Future[Sandbox] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return outcome


def tell(stage: Stage) -> None:
    print(f"\n{stage.description}\nThe daemon has only the rights of the chart's ServiceAccount.\n", flush=True)
    scene = Scene(stage)
    for number, chapter in enumerate(CHAPTERS, 1):
        print(f"{number}. {chapter.__doc__}", flush=True)
        chapter(scene)
    print("\nThat is the story. Cleaning up.", flush=True)
