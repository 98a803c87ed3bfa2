"""A running egress proxy, and the servers behind it. Everything is on loopback."""

import fcntl
import json
import re
import socket
import ssl
import struct
import subprocess
import termios
import threading
from contextlib import contextmanager, suppress
from functools import partial
from http.client import HTTPConnection
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from kube import run, wait_for

HOST = "site.test"
PATIENCE = 60


def read_until(peer, end):
    data = b""
    while not data.endswith(end):
        byte = peer.recv(1)
        assert byte, f"the connection ended after {data!r}"
        data += byte
    return data


def read_all(peer):
    return b"".join(iter(partial(peer.recv, 1 << 20), b""))


def is_closed(peer):
    with suppress(ConnectionResetError):
        return read_all(peer) == b""
    return True


def read_to_reset(peer):
    data = b""
    with suppress(ConnectionResetError):
        while more := peer.recv(1 << 20):
            data += more
        raise AssertionError(f"the connection ended cleanly after {len(data)} bytes")
    return data


def reset(peer):
    """Waits until what it sent has arrived, which a reset would discard."""
    wait_for("the bytes to arrive", lambda: fcntl.ioctl(peer, termios.TIOCOUTQ, bytes(4)) == bytes(4))
    peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    peer.close()


def narrow(peer):
    """Before the handshake. What the peer does not read then waits in the proxy's send queue."""
    peer.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)


def client_hello(name):
    sent = ssl.MemoryBIO()
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    with suppress(ssl.SSLWantReadError):
        context.wrap_bio(ssl.MemoryBIO(), sent, server_hostname=name).do_handshake()
    return sent.read()


class Proxy:
    def __init__(self, binary, log, flags, environment, sockets):
        self.log, self.sockets = log, sockets
        with log.open("w") as output:
            self.process = subprocess.Popen(
                [binary, "egress-proxy", "--listen=127.0.0.1:0", "--metrics-listen=127.0.0.1:0", *flags],
                stderr=output, env=environment)

    def await_start(self):
        def ports():
            assert self.process.poll() is None, self.log.read_text()
            found = {each["listener"]: int(each["address"].split(":")[1]) for each in self.lines("listening")}
            return "proxy" in found and found

        self.ports = wait_for("the proxy to listen", ports)
        self.url = f"http://127.0.0.1:{self.ports['proxy']}"

    def stop(self):
        self.process.terminate()
        try:
            assert self.process.wait(PATIENCE) == 0, self.log.read_text()
        finally:
            self.process.kill()

    def lines(self, message):
        whole = self.log.read_text().split("\n")[:-1]
        return [line for line in map(json.loads, whole) if line["message"] == message]

    def outcomes(self):
        return [line["outcome"] for line in self.lines("decision")]

    def metric(self, series):
        scraper = HTTPConnection("127.0.0.1", self.ports["metrics"], timeout=PATIENCE)
        scraper.request("GET", "/metrics")
        text = scraper.getresponse().read().decode()
        scraper.close()
        return float(re.search(rf"^sandboxclaim_proxy_{re.escape(series)} (\S+)$", text, re.MULTILINE)[1])

    def await_connections(self, count):
        wait_for(f"{count} connections", lambda: self.metric("connections") == count)

    def connect(self, sent="", is_narrow=False):
        client = self.sockets.enter_context(socket.socket())
        client.settimeout(PATIENCE)
        if is_narrow:
            narrow(client)
        client.connect(("127.0.0.1", self.ports["proxy"]))
        client.sendall(sent.encode())
        return client

    def refusal(self, sent):
        with self.connect(sent) as client:
            head, body = read_all(client).split(b"\r\n\r\n")
        return int(head.split()[1]), json.loads(body)["reason"]

    def half_open_tunnel(self, server):
        """Returns both ends, before any TLS."""
        client = self.connect(f"CONNECT {server.authority} HTTP/1.1\r\n\r\n")
        assert read_until(client, b"\r\n\r\n").startswith(b"HTTP/1.1 200 ")
        return client, server.accept()

    def tunnel(self, server):
        client, far_end = self.half_open_tunnel(server)
        hello = client_hello(HOST)
        client.sendall(hello)
        assert read_until(far_end, hello) == hello
        return client, far_end


class Listener:
    """A server whose part the test plays itself."""

    def __init__(self, sockets):
        self.sockets = sockets
        self.socket = sockets.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.socket.settimeout(PATIENCE)
        self.port = self.socket.getsockname()[1]
        self.authority = f"{HOST}:{self.port}"

    def accept(self):
        peer = self.sockets.enter_context(self.socket.accept()[0])
        peer.settimeout(PATIENCE)
        return peer

    def was_never_dialled(self):
        """Ours is then the first connection in the queue."""
        with socket.create_connection(("127.0.0.1", self.port)) as ours:
            return self.accept().getpeername() == ours.getsockname()


class Files(SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass


@contextmanager
def serve_files(folder, certificate=None):
    """Yields HOST:PORT. With `certificate`, it makes one there and speaks TLS."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Files, directory=folder)) as server:
        if certificate:
            key = certificate.with_suffix(".key")
            run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj",
                f"/CN={HOST}", "-addext", f"subjectAltName=DNS:{HOST}", "-keyout", key, "-out", certificate)
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate, key)
            server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        try:
            yield f"{HOST}:{server.server_port}"
        finally:
            server.shutdown()
