"""The egress proxy beside Debian's squid and tinyproxy. This script is both ends of every tunnel, on loopback."""

import os
import shutil
import socket
import ssl
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from kube import Failure, free_port, wait_for
from rig import Figures, Round, Scenario, cpu_seconds, peak_mebibytes

OURS, PEERS = "ours", ("squid", "tinyproxy")
HOST, LOOPBACK = "bench.test", "127.0.0.1"
SECONDS = 2
AT_ONCE = 16
MIB = 1 << 20
CONNECTION_LIMIT = 256
IDLE_LIMIT_MIB, FULL_LIMIT_MIB = 15, 64

Tunnel = tuple[socket.socket, socket.socket]


def client_hello() -> bytes:
    sent = ssl.MemoryBIO()
    with suppress(ssl.SSLWantReadError):
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).wrap_bio(ssl.MemoryBIO(), sent, server_hostname=HOST).do_handshake()
    return sent.read()


def peer_files() -> Path:
    files = Path(os.environ.get("SANDBOXCLAIM_CACHE", "")) / "proxies" / "files" / "usr"
    if not files.is_dir():
        raise Failure(f"{files} does not hold squid and tinyproxy; ./dev bench --scenario proxy unpacks them")
    return files


def squid(folder: Path, port: int, server_port: int) -> list[str | Path]:
    # As root it changes to a user of its own.
    folder.chmod(0o777)
    shutil.copytree(peer_files() / "share" / "squid-langpack" / "templates", folder / "errors")
    (folder / "squid.conf").write_text(f"""
        http_port {LOOPBACK}:{port}
        acl server dst {LOOPBACK}
        acl listed port {server_port}
        http_access allow server listed
        http_access deny all
        access_log stdio:{folder}/access.log
        cache_log {folder}/cache.log
        cache deny all
        cache_mem 0
        error_directory {folder}/errors
        icon_directory {folder}
        mime_table /dev/null
        unlinkd_program /bin/true
        pid_filename none
        pinger_enable off
        visible_hostname {HOST}
        max_filedescriptors 4096
        shutdown_lifetime 0 seconds\n""")
    return [peer_files() / "sbin" / "squid", "-N", "-n", f"bench{port}", "-f", folder / "squid.conf"]


def tinyproxy(folder: Path, port: int, server_port: int) -> list[str | Path]:
    (folder / "tinyproxy.conf").write_text(
        f"Listen {LOOPBACK}\nPort {port}\nConnectPort {server_port}\nMaxClients {CONNECTION_LIMIT}\nLogLevel Connect\n")
    return [peer_files() / "bin" / "tinyproxy", "-d", "-c", folder / "tinyproxy.conf"]


class Subject:
    def __init__(self, pid: int, port: int, host: str, server: socket.socket) -> None:
        self.pid, self.port, self.server = pid, port, server
        target = f"{host}:{server.getsockname()[1]}"
        self.request = f"CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n\r\n".encode()
        self.hello = client_hello()

    def connect(self) -> socket.socket:
        client = socket.socket()
        client.connect((LOOPBACK, self.port))
        client.sendall(self.request)
        return client

    def open(self, count: int) -> list[Tunnel]:
        """Each has carried a ClientHello and a reply. The two ends of a pair may be of different tunnels."""
        clients = [self.connect() for _ in range(count)]
        for client in clients:
            answer = client.recv(4096)
            while b" 200 " in answer and not answer.endswith(b"\r\n\r\n") and (more := client.recv(4096)):
                answer += more
            if b" 200 " not in answer[:13]:
                raise Failure(f"a tunnel was refused: {answer[:200]!r}")
            client.sendall(self.hello)
        far_ends = [self.server.accept()[0] for _ in clients]
        for far_end in far_ends:
            if far_end.recv(len(self.hello), socket.MSG_WAITALL) != self.hello:
                raise Failure("a tunnel changed the ClientHello")
            far_end.sendall(b"!")
        if any(client.recv(1) != b"!" for client in clients):
            raise Failure("a tunnel lost the reply")
        return list(zip(clients, far_ends))

    def rate_and_cost(self, step: Callable[[], int]) -> tuple[float, float]:
        """Of what `step` counts: how many a second, and the proxy's CPU seconds for each."""
        done, cpu, began = 0, cpu_seconds(self.pid), time.perf_counter()
        while time.perf_counter() - began < SECONDS:
            done += step()
        return done / (time.perf_counter() - began), (cpu_seconds(self.pid) - cpu) / done

    def new_tunnels(self) -> Figures:
        def batch() -> int:
            for client, far_end in self.open(AT_ONCE):
                client.close()
                far_end.close()
            return AT_ONCE

        rate, cost = self.rate_and_cost(batch)
        return {"tunnels": rate, "tunnel_cpu": 1e6 * cost}

    def throughput(self) -> Figures:
        [(client, far_end)] = self.open(1)
        block, buffer = bytes(MIB), bytearray(MIB)

        def pour() -> None:
            with far_end, suppress(OSError):
                while True:
                    far_end.sendall(block)

        with ThreadPoolExecutor(1) as sender, client:
            sender.submit(pour)
            rate, cost = self.rate_and_cost(lambda: client.recv_into(buffer))
            far_end.shutdown(socket.SHUT_RDWR)
        return {"throughput": rate / MIB, "byte_cpu": 1000 * 1024 * MIB * cost}

    def queued_mebibytes(self) -> float:
        """What the kernel says is in the proxy's sockets."""
        inodes = set()
        for descriptor in Path(f"/proc/{self.pid}/fd").iterdir():
            with suppress(FileNotFoundError):
                inodes.add(str(descriptor.stat().st_ino))
        rows = map(str.split, Path("/proc/net/tcp").read_text().splitlines()[1:])
        # A socket may be listed twice.
        queues = {row[9]: row[4] for row in rows if row[9] in inodes}
        return sum(int(queue, 16) for both in queues.values() for queue in both.split(":")) / MIB

    def memory_when_full(self) -> float:
        """Every tunnel is sent all that it takes, from both ends, and nothing is read."""
        with ExitStack() as stack:
            ends = [stack.enter_context(end) for _ in range(CONNECTION_LIMIT) for end in self.open(1)[0]]
            block, queued = bytes(MIB // 16), 0.0
            for _ in range(40):
                for end in ends:
                    with suppress(BlockingIOError, ConnectionError):
                        end.send(block, socket.MSG_DONTWAIT)
                queued = max(queued, self.queued_mebibytes())
        return peak_mebibytes(self.pid) + queued


@contextmanager
def running(name: str, binary: Path, folder: Path) -> Iterator[Subject]:
    with socket.create_server((LOOPBACK, 0)) as server, (folder / f"{name}.log").open("w") as log:
        port, server_port = free_port(), server.getsockname()[1]
        variables = dict(os.environ)
        # Nobody looks a name up: ours has a test host, and the others are given an address.
        command: list[str | Path] = [binary, "egress-proxy", f"--listen={LOOPBACK}:{port}",
                                     f"--allow-host={HOST}:{server_port}", f"--insecure-test-host={HOST}={LOOPBACK}"]
        if name != OURS:
            command = {"squid": squid, "tinyproxy": tinyproxy}[name](folder, port, server_port)
            variables["LD_LIBRARY_PATH"] = ":".join(map(str, peer_files().glob("lib/*-linux-*")))

        def listens() -> bool:
            if process.poll() is not None:
                raise Failure(f"{name} exited with {process.returncode}: {Path(log.name).read_text()[-2000:]}")
            with socket.socket() as probe:
                return probe.connect_ex((LOOPBACK, port)) == 0

        with subprocess.Popen(command, stdout=log, stderr=log, env=variables) as process:
            try:
                wait_for(f"{name} to listen", listens)
                yield Subject(process.pid, port, HOST if name == OURS else LOOPBACK, server)
            finally:
                process.terminate()


def measure(binary: Path, folder: Path) -> Figures:
    figures: Figures = {}
    for name in (OURS, *PEERS):
        with running(name, binary, folder) as subject:
            own = {"idle": peak_mebibytes(subject.pid), **subject.new_tunnels(), **subject.throughput()}
        figures |= {f"{figure} {name}": value for figure, value in own.items()}
    with running(OURS, binary, folder) as subject:
        return figures | {"full": subject.memory_when_full()}


def targets(rounds: list[Round]) -> dict[str, bool]:
    def median(figure: str) -> float:
        return statistics.median(each["proxy"][figure] for each in rounds)

    def leads(figure: str) -> bool:
        return median(f"{figure} {OURS}") >= max(median(f"{figure} {peer}") for peer in PEERS)

    return {"a tunnel is as fast as the better peer's": leads("throughput"),
            "as many new tunnels a second as the better peer": leads("tunnels"),
            f"under {IDLE_LIMIT_MIB} MiB when idle": median(f"idle {OURS}") < IDLE_LIMIT_MIB,
            f"under {FULL_LIMIT_MIB} MiB with every tunnel stalled":
                max(each["proxy"]["full"] for each in rounds) < FULL_LIMIT_MIB}


TITLES = {"throughput": ("one tunnel, MiB/s", 0), "byte_cpu": ("CPU for a GiB, ms", 0), "tunnels": ("new tunnels/s", 0),
          "tunnel_cpu": ("CPU for one, µs", 0), "idle": ("idle, MiB", 1)}

SCENARIO = Scenario({}, {
    **{f"{figure} {name}": (f"{title}: {name}", decimals)
       for figure, (title, decimals) in TITLES.items() for name in (OURS, *PEERS)},
    "full": (f"{CONNECTION_LIMIT} stalled tunnels, MiB: {OURS}", 1),
}, targets, without_cluster=measure)
