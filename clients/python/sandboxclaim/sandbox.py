"""A sandbox that is held for the length of a `with` block."""

import logging
import socket
import threading
import time
from collections.abc import Callable
from types import TracebackType
from typing import TYPE_CHECKING, Self

from .errors import ConfigurationError, Refused, SandboxEnded, SandboxError, Unreachable
from .models import Acquired, Mount, Synced

if TYPE_CHECKING:
    from .client import Client

PORT_WAIT_SECONDS = 30
DEFAULT_TOUCH_SECONDS = 30

log = logging.getLogger(__name__)


class Sandbox:
    """Entering acquires it and keeps it alive. Leaving syncs and releases it. `Client.sandbox` makes one."""

    name: str
    uid: str
    created: bool
    """Whether it is new, and so without the scratch files of the session's last one."""
    addresses: dict[str, str]
    """The `host:port` of each port, by its name."""
    mount: Mount | None
    synced: Synced | None = None
    """What the last sync gave."""

    def __init__(self, client: Client, session: str, handle: str, port: str | None,
                 acquire: Callable[[], Acquired]) -> None:
        self.session = session
        self.handle = handle
        self._client = client
        self._port = port
        self._acquire = acquire

    def __enter__(self) -> Self:
        acquired = self._acquire()
        self.name, self.uid, self.created = acquired["name"], acquired["uid"], acquired["created"]
        self.addresses, self.mount = acquired["addresses"], acquired.get("mount")
        self._stop = threading.Event()
        self._keeper = threading.Thread(target=self._keep_alive, name=f"keep {self.name} alive", daemon=True,
                                        args=[acquired.get("touchEverySeconds", DEFAULT_TOUCH_SECONDS)])
        self._keeper.start()
        try:
            # Whatever `created` says: it is false after a retry whose first attempt made the claim.
            self._wait_for_port()
        except BaseException:
            self._release(immediate=self.created)
            raise
        return self

    def __exit__(self, kind: type[BaseException] | None, raised: BaseException | None,
                 traceback: TracebackType | None) -> None:
        try:
            self._leave()
        except SandboxError as failure:
            if raised is None:
                raise
            raised.add_note(f"The sync of sandbox {self.name} failed too: {failure}")

    def sync(self) -> Synced | None:
        """Promotes the work so far. Gives None if the sandbox has no target or no workspace."""
        try:
            self.synced = self._client.sync(self.name)
        except Refused as refused:
            if refused.reason not in ("NoTargetPath", "NoWorkspace"):
                raise
            self.synced = None
        return self.synced

    def _leave(self) -> None:
        try:
            self.sync()
        except SandboxEnded:
            # No release, since the handle may be that of a replacement by now.
            self._stop_keeping_alive()
            raise
        except BaseException:
            # The daemon tries once more as the sandbox ends, and keeps what it cannot promote.
            self._release()
            raise
        self._release()

    def _release(self, immediate: bool = True) -> None:
        # First, since a late touch would cancel the release.
        self._stop_keeping_alive()
        try:
            self._client.release(self.session, self.handle, immediate=immediate)
        except SandboxError as failure:
            # Raising would hide what became of the work.
            log.warning("sandbox %s was not released, and stays until it is idle: %s", self.name, failure)

    def _keep_alive(self, seconds: float) -> None:
        while not self._stop.wait(seconds):
            try:
                self._client.touch(self.name, stop=self._stop)
            except SandboxError as failure:
                log.warning("sandbox %s was not kept alive: %s", self.name, failure)
                if isinstance(failure, SandboxEnded):
                    return

    def _stop_keeping_alive(self) -> None:
        self._stop.set()
        self._keeper.join()

    def _wait_for_port(self) -> None:
        # With none named, any will do: a class may list ports that nothing listens on yet.
        addresses = [address for port, address in self.addresses.items() if self._port in (None, port)]
        if not addresses:
            raise ConfigurationError(f"sandbox {self.name} has no port {self._port!r}")
        deadline = time.monotonic() + PORT_WAIT_SECONDS
        while not any(map(_accepts, addresses)):
            if time.monotonic() >= deadline:
                raise Unreachable(f"sandbox {self.name} is unreachable at {', '.join(addresses)}; "
                                  "does the runtime's clientSelector select this pod?")
            time.sleep(0.05)


def _accepts(address: str) -> bool:
    host, _, port = address.rpartition(":")
    try:
        # A node that does not route the address yet may drop the attempt, rather than refuse it.
        socket.create_connection((host.strip("[]"), int(port)), timeout=1).close()
    except OSError:
        return False
    return True
