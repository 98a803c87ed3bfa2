"""Stands between one daemon and the API server, to spoil its watches."""

import asyncio
import re
import ssl
import threading
from contextlib import suppress
from functools import partial


class Relay:
    """Takes plain HTTP on loopback. A connection that has carried a watch stays one."""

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

    def _note_watch(self, to_daemon, data):
        """Returns what to send on. A watch's request comes in one piece, and never behind another."""
        watch = re.match(rb"GET (\S+)\?watch=true", data)
        if not watch:
            return data
        self._watches[to_daemon] = watch[1]
        if self._holding:
            self._stalled.add(to_daemon)
        if watch[1] not in self._rewind:
            return data
        self._rewind.remove(watch[1])
        return re.sub(rb"resourceVersion=\d+", b"resourceVersion=1", data)

    async def _serve(self, from_daemon, to_daemon):
        with suppress(OSError):
            from_server, to_server = await asyncio.open_connection("127.0.0.1", 6443, ssl=self._tls)
            await asyncio.gather(self._pump(from_daemon, to_server, partial(self._note_watch, to_daemon)),
                                 self._pump(from_server, to_daemon))
        self._watches.pop(to_daemon, None)
        to_daemon.close()

    async def _pump(self, source, sink, edit=bytes):
        with suppress(OSError):
            while data := await source.read(65536):
                if sink not in self._stalled:
                    sink.write(edit(data))
        if sink not in self._stalled:
            sink.close()
