"""Stands between one daemon and the API server, to spoil its watches."""

import asyncio
import re
import ssl
import threading
from contextlib import suppress


class Relay:
    """Takes plain HTTP on loopback. A connection whose first request is a watch stays one."""

    def __init__(self, authority):
        self._tls = ssl.create_default_context(cafile=authority)
        self._watches = {}
        self._stalled = set()
        self._holding = False
        self._rewind = set()
        self._loop = asyncio.new_event_loop()
        self._server = self._loop.run_until_complete(asyncio.start_server(self._serve, "127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    def close(self):
        self._loop.call_soon_threadsafe(self._server.close)

    def stall_watches(self):
        """They stay open and silent for good, and so does each new one until `resume_watches`."""
        def stall():
            self._holding = True
            self._stalled.update(self._watches)
        self._loop.call_soon_threadsafe(stall)

    def resume_watches(self):
        self._loop.call_soon_threadsafe(setattr, self, "_holding", False)

    def expire_watches(self):
        """Cuts them, and has the next of each ask for a version that the API server no longer has."""
        def cut():
            self._rewind.update(self._watches.values())
            for writer in list(self._watches):
                writer.transport.abort()
        self._loop.call_soon_threadsafe(cut)

    async def _serve(self, from_daemon, to_daemon):
        with suppress(OSError, asyncio.IncompleteReadError):
            head = await from_daemon.readuntil(b"\r\n\r\n")
            if watch := re.match(rb"GET (\S+)\?watch=true", head):
                self._watches[to_daemon] = watch[1]
                if self._holding:
                    self._stalled.add(to_daemon)
                if watch[1] in self._rewind:
                    self._rewind.remove(watch[1])
                    head = re.sub(rb"resourceVersion=\d+", b"resourceVersion=1", head)
            from_server, to_server = await asyncio.open_connection("127.0.0.1", 6443, ssl=self._tls)
            to_server.write(head)
            await asyncio.gather(self._pump(from_daemon, to_server), self._pump(from_server, to_daemon))
        self._watches.pop(to_daemon, None)
        to_daemon.close()

    async def _pump(self, source, sink):
        with suppress(OSError):
            while data := await source.read(65536):
                if sink not in self._stalled:
                    sink.write(data)
        if sink not in self._stalled:
            sink.close()
