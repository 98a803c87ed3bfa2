"""Real pods: from an acquire until the agent's pod has its sandbox's first reply, with the policy enforced."""

import statistics
import time
from functools import partial

from acquires import CLASS, session
from demo.objects import agent_pod
from demo.stage import is_ready
from kube import BUSYBOX, SHELL_SERVER, Failure, Http, wait_for
from rig import NAMESPACE, Figures, Rig, Scenario, await_slowly

ASKS = 10
# The node routes and fences a new pod a moment after it is ready, and a spare has usually waited far longer.
SPARE_AGE_SECONDS = 3
# A connection that comes before its route is dropped, and TCP would wait a second to try again.
KNOCK_SECONDS = 0.1


def shell_of(rig: Rig, runtime: str) -> Http:
    pod = agent_pod(runtime, BUSYBOX)
    pod["spec"]["serviceAccountName"] = "agent-facade"
    pods = f"/api/v1/namespaces/{NAMESPACE}/pods"
    rig.cluster.api.call("POST", pods, pod)
    wait_for(f"pod {runtime}", lambda: is_ready(rig.cluster.api.call("GET", f"{pods}/{runtime}")))
    address = rig.cluster.api.call("GET", f"{pods}/{runtime}")["status"]["podIP"]
    return Http(f"http://{address}:8080")


def answers(shell: Http, address: str, seconds: float) -> bool:
    script = f"wget -qO- http://{address} & fetch=$!; (sleep {seconds}; kill $fetch) >/dev/null 2>&1 & wait $fetch"
    return shell.request("POST", "/cgi-bin/run", script.encode()).text.startswith("ok")


def measure(workload: str, spares: int, rig: Rig) -> Figures:
    token = rig.add_agent([{"name": "tool"}], workload=workload, warm={"spares": spares}, args=SHELL_SERVER,
                          resources={"limits": {"cpu": "1", "memory": "64Mi"}, "requests": {"cpu": "10m"}},
                          filesystem={"scratch": [{"name": "tmp", "mountPath": "/tmp", "sizeLimit": "16Mi"}]})
    agent, stranger = shell_of(rig, "agent"), shell_of(rig, "stranger")
    acquired, answered = [], []
    with rig.daemon() as daemon:
        api = Http(daemon.url, token)
        for number in range(ASKS):
            if spares:
                await_slowly("a spare", lambda: rig.cluster.api.call("GET", CLASS).get("status", {}).get("readySpares"))
                time.sleep(SPARE_AGE_SECONDS)
            request = {"agentRuntime": "agent", "sessionId": session(number), "handle": "tool/default"}
            start = time.perf_counter()
            address = api.call("POST", "/v1/sandboxes/acquire", request)["addresses"]["http"]
            acquired.append(1000 * (time.perf_counter() - start))
            while not answers(agent, address, KNOCK_SECONDS):
                if time.perf_counter() > start + 60:
                    raise Failure(f"{address} never answered its agent")
            answered.append(1000 * (time.perf_counter() - start))
            if answers(stranger, address, 0.5):
                raise Failure("another pod reached the sandbox, so the policy is not enforced")
    return {"acquire": statistics.median(acquired), "reply": statistics.median(answered), "slowest": max(answered)}


SCENARIO = Scenario({
    "warm": partial(measure, "Pod", 1),
    "cold Pod": partial(measure, "Pod", 0),
    "cold Deployment": partial(measure, "Deployment", 0),
}, {
    "acquire": ("acquire, p50 ms", 0),
    "reply": ("until the first reply, p50 ms", 0),
    "slowest": (f"  the slowest of {ASKS}", 0),
}, lambda _: {}, real_pods=True)
