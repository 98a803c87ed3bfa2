"""The four calls, and their retries."""

import json
import logging
import os
import random
import threading
import time
import urllib.parse
import uuid
from dataclasses import dataclass
from typing import Any, cast

from .endpoint import Endpoint, File
from .errors import Refused, SandboxEnded, SandboxError, SyncConflict, Unreachable
from .models import Acquired, AcquireRequest, ClaimRequest, Declaration, Refusal, ReleaseRequest, Requester, Synced
from .sandbox import Sandbox

FIRST_PAUSE_SECONDS = 0.1
LONGEST_PAUSE_SECONDS = 10

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Deadlines:
    """Seconds for a call, with its retries. The defaults outlast the daemon's own limits, so its answer is heard."""

    acquire: float = 180
    sync: float = 660
    other: float = 60


class Client:
    """Makes the calls of one AgentRuntime. Threads may share it."""

    def __init__(self, runtime: str, *, url: str | None = None, ca_file: File | None = None,
                 token_file: File | None = None, deadlines: Deadlines = Deadlines()) -> None:
        self._runtime = runtime
        self._deadlines = deadlines
        self._endpoint = Endpoint(url or os.environ.get("SANDBOXCLAIM_URL", ""),
                                  ca_file or os.environ.get("SANDBOXCLAIM_CA_FILE", ""),
                                  token_file or os.environ.get("SANDBOXCLAIM_TOKEN_FILE", ""))

    def sandbox(self, handle: str, *, session: str | None = None, port: str | None = None, must_exist: bool = False,
                requested_by: Requester | None = None, declaration: Declaration | None = None,
                delegation: str | None = None) -> Sandbox:
        """For a `with` block. `code` is short for `code/default`, and the session is a new one unless it is given."""
        session_id = uuid.uuid4().hex if session is None else session
        return Sandbox(self, session_id, _whole(handle), port, lambda: self.acquire(
            session_id, handle, must_exist=must_exist, requested_by=requested_by, declaration=declaration,
            delegation=delegation))

    def acquire(self, session: str, handle: str, *, must_exist: bool = False, requested_by: Requester | None = None,
                declaration: Declaration | None = None, delegation: str | None = None) -> Acquired:
        """Finds or creates a session's sandbox, and waits until it is ready."""
        request = AcquireRequest(agentRuntime=self._runtime, sessionId=session, handle=_whole(handle),
                                 mustExist=must_exist, requestedBy=requested_by, declaration=declaration)
        return cast(Acquired, self._call("acquire", request, 200, self._deadlines.acquire, delegation=delegation))

    def touch(self, name: str, *, stop: threading.Event | None = None) -> None:
        """Renews a sandbox, and cancels its release. Setting `stop` ends the retries."""
        self._call(_route(name, "touch"), ClaimRequest(agentRuntime=self._runtime), 204, self._deadlines.other, stop)

    def sync(self, name: str) -> Synced:
        """Promotes a sandbox's workspace to its target."""
        request = ClaimRequest(agentRuntime=self._runtime)
        return cast(Synced, self._call(_route(name, "sync"), request, 200, self._deadlines.sync))

    def release(self, session: str, handle: str | None = None, *, immediate: bool = False,
                cancel: bool = False) -> None:
        """Ends a session's sandboxes, or only the one with `handle`."""
        request = ReleaseRequest(agentRuntime=self._runtime, sessionId=session, immediate=immediate, cancel=cancel)
        if handle is not None:
            request["handle"] = _whole(handle)
        self._call("release", request, 204, self._deadlines.other)

    def _call(self, route: str, request: object, success: int, seconds: float, stop: threading.Event | None = None,
              delegation: str | None = None) -> Any:
        stop = stop or threading.Event()
        deadline = time.monotonic() + seconds
        body = json.dumps(request).encode()
        pause = FIRST_PAUSE_SECONDS
        last: SandboxError | None = None
        while True:
            try:
                return _read_reply(route, success, *self._endpoint.post(route, body, delegation, seconds))
            except Unreachable as error:
                # An attempt that the deadline cut short says less than the one before it.
                last = last if last and time.monotonic() >= deadline else error
            except Refused as error:
                if error.status != 503 and error.reason != "TooManyRequests":
                    raise
                last = error
            log.warning("%s has not gone through yet: %s", route, last)
            stopped = stop.wait(min(random.uniform(pause / 2, pause), deadline - time.monotonic()))
            seconds = deadline - time.monotonic()
            if stopped or seconds <= 0:
                raise last
            pause = min(2 * pause, LONGEST_PAUSE_SECONDS)


def _whole(handle: str) -> str:
    return handle if "/" in handle else f"{handle}/default"


def _route(name: str, operation: str) -> str:
    return f"{urllib.parse.quote(name, safe='')}/{operation}"


def _read_reply(route: str, success: int, status: int, body: bytes) -> Any:
    try:
        reply = json.loads(body)
    except ValueError:
        reply = None
    if status == success and (status == 204 or isinstance(reply, dict)):
        return reply
    match reply:
        case {"reason": str(reason), "message": str()}:
            # For an acquire, which names no claim, UnknownSandbox is about the registry.
            ended = reason == "SandboxEnded" or (reason == "UnknownSandbox" and route != "acquire")
            kind = SandboxEnded if ended else SyncConflict if reason == "SyncConflict" else Refused
            raise kind(status, cast(Refusal, reply))
    # Not quoted, since another server may echo the request's headers.
    raise Refused(status, Refusal(reason="UnexpectedReply", message="the reply is not the Sandbox API's"))
