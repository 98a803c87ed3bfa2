"""Two replicas under load, while they and the control plane are stopped, killed and cut off."""

import http.client
import itertools
import json
import random
import threading
import time
from collections import Counter
from contextlib import ExitStack, closing, suppress

import pytest
from install import DENIAL, RestartableDaemon, usual_flags
from kube import CLUSTER, SYSTEM_NAMESPACE, Failure, run, wait_for
from objects import manifest, name_of, path_of, phase_of, uid_of
from project import Project, files_in
from relay import Relay
from tenant import Agent, Shell, Tenant, eventually, in_background

CEILING = 3
BROKEN_CONNECTION = (OSError, http.client.HTTPException)


class Credentials:
    """A token file as the kubelet keeps one. Each token is bound to a Secret, so that it can be revoked."""

    def __init__(self, cluster, folder):
        self._api, self._folder, self._number = cluster.api, folder, 0
        self.file = folder / "token"
        self._issue()

    def rotate(self):
        self._issue()
        self._api.call("DELETE", path_of("Secret", SYSTEM_NAMESPACE, f"token-{self._number - 1}"))

    def close(self):
        self._api.call("DELETE", path_of("Secret", SYSTEM_NAMESPACE, f"token-{self._number}"))

    def _issue(self):
        self._number += 1
        name = f"token-{self._number}"
        self._api.call("POST", path_of("Secret", SYSTEM_NAMESPACE), manifest("Secret", name))
        issued = self._api.call("POST", path_of("ServiceAccount", SYSTEM_NAMESPACE, "sandboxclaim") + "/token",
                                {"spec": {"boundObjectRef": {"apiVersion": "v1", "kind": "Secret", "name": name}}})
        (self._folder / name).write_text(issued["status"]["token"])
        (self._folder / "next").symlink_to(name)
        (self._folder / "next").replace(self.file)


class Census:
    """Follows every version of the claims, and notes the most that held a slot, in all and for one handle."""

    def __init__(self, tenant):
        self.most = self.most_for_a_handle = 0
        self._tenant, self._open = tenant, True
        in_background(self._follow)

    def close(self):
        self._open = False

    def _follow(self):
        path = self._tenant.path("SandboxClaim")
        while self._open:
            with suppress(Failure, *BROKEN_CONNECTION):
                listed = self._tenant.api.call("GET", path)
                claims = {uid_of(claim): claim for claim in listed["items"]}
                self._count(claims)
                version = listed["metadata"]["resourceVersion"]
                for event in self._tenant.api.stream(f"{path}?watch=true&timeoutSeconds=10&resourceVersion={version}"):
                    if event["type"] == "DELETED":
                        del claims[uid_of(event["object"])]
                    elif event["type"] != "ERROR":
                        claims[uid_of(event["object"])] = event["object"]
                    self._count(claims)
            time.sleep(0.05)

    def _count(self, claims):
        holders = Counter(claim["spec"]["sessionID"] for claim in claims.values()
                          if phase_of(claim) in ("Pending", "Bound") and "deletionTimestamp" not in claim["metadata"])
        self.most = max(self.most, sum(holders.values()))
        self.most_for_a_handle = max([self.most_for_a_handle, *holders.values()])


class Load:
    """Conversations that each write one file and end. Every call goes to either replica, until one answers."""

    def __init__(self, replicas, token):
        self.written = []
        self._agents = [Agent(replica.url, token, "agent") for replica in replicas]
        self._sessions = itertools.count()
        self._stopping = threading.Event()
        self._workers = [in_background(self._work, random.Random(seed)) for seed in range(CEILING + 2)]

    def close(self):
        self._stopping.set()
        for worker in self._workers:
            worker.result(timeout=240)

    def await_progress(self):
        goal = len(self.written) + 2
        wait_for("two more conversations", lambda: len(self.written) >= goal
                 or any(worker.done() and worker.result() for worker in self._workers), 180)

    def _work(self, choice):
        def call(route, **body):
            def attempt():
                with suppress(*BROKEN_CONNECTION):
                    reply = choice.choice(self._agents).post(route, **body)
                    return reply.status not in (503, 504) and reply
            reply = wait_for(f"an answer to {route}", attempt, 240)
            assert reply.status in (200, 204), reply.text
            return reply

        while not self._stopping.is_set():
            session = f"chat-{next(self._sessions)}"
            got = call("acquire", sessionId=session, handle="shell/default").json
            assert Shell(got["addresses"]["http"]).run(f"echo {session} >/workspace/{session} && echo ok") == "ok"
            self.written.append(session)
            assert call("acquire", sessionId=session, handle="shell/default").json["uid"] == got["uid"]
            call(f"{got['name']}/touch")
            call("release", sessionId=session, immediate=True)


@pytest.fixture
def pair(binary, cluster, cluster_state, export, tmp_path):
    """Two daemons, each behind a relay of its own, and their credentials."""
    with ExitStack() as stack:
        credentials = stack.enter_context(closing(Credentials(cluster, tmp_path)))
        replicas = []
        for name in "ab":
            relay = stack.enter_context(closing(Relay(cluster_state / "ca.crt")))
            kubeconfig = tmp_path / f"{name}.kubeconfig"
            kubeconfig.write_text(json.dumps({
                "current-context": "c", "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
                "clusters": [{"name": "c", "cluster": {"server": relay.url}}],
                "users": [{"name": "u", "user": {"tokenFile": str(credentials.file)}}]}))
            replica = RestartableDaemon(binary, kubeconfig, tmp_path / f"{name}.log", *usual_flags(export))
            replica.relay = relay
            replica.start()
            stack.callback(replica.stop)
            stack.callback(lambda log=replica.log: print(log.read_text()[-4000:]))
            replicas.append(replica)
        yield replicas, credentials


def leader_of(replicas):
    return eventually("a leader", lambda: next((replica for replica in replicas if replica.leads()), None))


def stop_the_leader(replicas, stop):
    old = leader_of(replicas)
    stop(old)
    leader_of([replica for replica in replicas if replica is not old])
    old.start()


def stall_the_leader(replicas):
    stalled = leader_of(replicas)
    stalled.relay.stall_watches()
    unready = eventually("/readyz to fail", lambda: stalled.readiness().status == 503 and stalled.readiness())
    assert "is no longer being watched" in unready.text
    stalled.relay.resume_watches()


def force_410(replicas):
    for replica in replicas:
        before = replica.log.read_text().count("too old resource version")
        replica.relay.expire_watches()
        eventually("a 410", lambda: replica.log.read_text().count("too old resource version") > before)


def test_no_ceiling_is_passed_no_claim_doubled_no_file_lost_and_nothing_left(cluster, cluster_state, export, pair):
    replicas, credentials = pair
    for replica in replicas:
        # A restarted API server denies everything until it has read the roles.
        replica.tolerated.append(DENIAL)
    troubles = [
        *[lambda: stop_the_leader(replicas, RestartableDaemon.stop),
          lambda: stop_the_leader(replicas, RestartableDaemon.crash)] * 2,
        lambda: stall_the_leader(replicas),
        lambda: force_410(replicas),
        credentials.rotate,
        lambda: run(CLUSTER, "restart", cluster_state, "etcd"),
        lambda: run(CLUSTER, "restart", cluster_state, "kube-apiserver"),
    ]
    with closing(Tenant(cluster, replicas[0].url)) as tenant:
        project = Project(tenant, export, maxConcurrent=CEILING, idleTimeout="90s")
        with closing(Census(tenant)) as census, closing(Load(replicas, project.agent.token)) as load:
            for trouble in troubles:
                load.await_progress()
                trouble()
            load.await_progress()

        def left_over():
            kinds = ["SandboxClaim", "Deployment", "Pod", "Service", "NetworkPolicy"]
            return [name_of(each) for kind in kinds for each in tenant.list(kind)]

        wait_for("the sandboxes to go", lambda: left_over() == ["sandboxclaim-deny-all"], 240)
        eventually("the records to go", lambda: not any((project.content / "sandboxes/.records").iterdir()))
        eventually("both to be ready", lambda: all(replica.readiness().status == 200 for replica in replicas))
    assert (census.most, census.most_for_a_handle) == (CEILING, 1)
    promoted = {(name, text.strip()) for version in (project.store / "versions").iterdir()
                for name, text in files_in(version).items()}
    assert promoted == {(session, session) for session in load.written}


def test_fifty_acquires_over_two_replicas_get_five_sandboxes(cluster, pair):
    replicas, _ = pair
    with closing(Tenant(cluster, replicas[0].url)) as tenant, closing(Census(tenant)) as census:
        token = tenant.set_up(maxConcurrent=5).token
        for _ in range(2):
            waiting = [Agent(replicas[number % 2].url, token, "agent").start_asking(f"s{number}")
                       for number in range(50)]
            eventually("five to bind and the rest to queue",
                       lambda: Counter(map(phase_of, tenant.claims())) == {"Bound": 5, "Queued": 45})
            for replica in replicas:
                # Connections are taken in turn, and one that has not been taken yet would be reset.
                Agent(replica.url, token, "agent").release("nobody")
            for replica in replicas:
                replica.restart()
            assert Counter(each.getresponse().status for each in waiting).keys() <= {200, 503}
        assert (census.most, census.most_for_a_handle) == (5, 1)


def test_the_lease_is_in_the_daemons_namespace_and_is_released_on_exit(cluster, daemon):
    def lease():
        return cluster.get("-n", SYSTEM_NAMESPACE, "lease", "sandboxclaim")["spec"]

    eventually("the daemon to lead", daemon.leads)
    assert lease()["holderIdentity"] and lease()["leaseDurationSeconds"] == 15
    daemon.stop()
    assert not lease().get("holderIdentity")
    daemon.start("--leader-elect=false")
    assert not lease().get("holderIdentity")
