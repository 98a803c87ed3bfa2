"""`egress-proxy` as a process. Whatever a test asks it for, listed or not, is a server of that test."""

import os
import random
import socket
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import pytest
from kube import wait_for
from proxy_rig import (HOST, PATIENCE, Listener, Proxy, client_hello, is_closed, narrow, read_all, read_to_reset,
                       read_until, reset, serve_files)

ACCESS_DENIED = bytes([21, 3, 3, 0, 2, 2, 49])
PAYLOAD = random.Random(1).randbytes(8 << 20)
# More than a narrow peer takes, and less than the proxy queues for it.
TAIL = PAYLOAD[:24 << 10]
ANSWER = b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n" + TAIL


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def server(cleanup):
    return Listener(cleanup)


@pytest.fixture
def start(here, cleanup):
    def started(*listed, flags=(), **variables):
        # Only the test about it meets the deadline for a request, however slow the machine.
        flags = {"--request-timeout": "10m", "--insecure-test-host": f"{HOST}=127.0.0.1", **dict(flags)}
        words = [*(f"--allow-host={each}" for each in listed), *map("=".join, flags.items())]
        proxy = Proxy(here.binary, here.path / "proxy.log", words, os.environ | variables, cleanup)
        cleanup.callback(proxy.stop)
        proxy.await_start()
        return proxy

    return started


@pytest.fixture
def proxy(start, server):
    return start(server.authority)


class Site:
    """Files over TLS and plain HTTP, for programs that are told only of the proxy and of the certificate."""

    def __init__(self, folder, start, cleanup):
        self.folder, self.files = folder, folder / "files"
        self.files.mkdir()
        certificate = folder / "site.pem"
        secure = cleanup.enter_context(serve_files(self.files, certificate))
        plain = cleanup.enter_context(serve_files(self.files))
        self.urls = {"https": f"https://{secure}", "http": f"http://{plain}"}
        self.proxy = start(secure, plain)
        self.variables = {"PATH": os.environ["PATH"], "HOME": str(folder), "PIP_CONFIG_FILE": os.devnull,
                          "GIT_CONFIG_NOSYSTEM": "1", "https_proxy": self.proxy.url, "http_proxy": self.proxy.url,
                          **dict.fromkeys(["CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "PIP_CERT"], str(certificate))}

    def run(self, *command, works=True):
        done = subprocess.run(command, cwd=self.folder, env=self.variables, capture_output=True, timeout=120)
        assert (done.returncode == 0) == works, done.stderr.decode()
        return done.stdout if works else done.stderr.decode()


@pytest.fixture
def site(tmp_path, start, cleanup):
    return Site(tmp_path, start, cleanup)


@pytest.mark.parametrize("scheme", ["https", "http"])
def test_curl_downloads(site, scheme):
    (site.files / "big").write_bytes(PAYLOAD)
    assert site.run("curl", "-fsS", *[f"{site.urls[scheme]}/big"] * 2) == PAYLOAD * 2
    assert set(site.proxy.outcomes()) == {"Allowed"}


@pytest.mark.parametrize("scheme", ["https", "http"])
def test_requests_reuses_a_session(site, scheme):
    (site.files / "page").write_text("hello")
    script = "import requests, sys; s = requests.Session(); print(*(s.get(sys.argv[1]).text for _ in range(3)))"
    assert site.run(sys.executable, "-c", script, f"{site.urls[scheme]}/page") == b"hello hello hello\n"
    assert site.proxy.outcomes() == ["Allowed"] * (1 if scheme == "https" else 3)


def test_git_clones(site):
    site.run("git", "init", "work")
    (site.folder / "work" / "file").write_text("content")
    site.run("git", "-C", "work", "add", "file")
    site.run("git", "-C", "work", "-c", "user.name=a", "-c", "user.email=a@site.test", "commit", "-m", "one")
    site.run("git", "clone", "--bare", "work", "files/work.git")
    site.run("git", "-C", "files/work.git", "update-server-info")
    site.run("git", "clone", f"{site.urls['https']}/work.git", "copy")
    assert (site.folder / "copy" / "file").read_text() == "content"
    assert "Allowed" in site.proxy.outcomes()


def test_pip_installs(site):
    (site.files / "tiny").mkdir()
    with zipfile.ZipFile(site.files / "tiny" / "tiny-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("tiny.py", "ANSWER = 42")
        wheel.writestr("tiny-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n")
        wheel.writestr("tiny-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("tiny-1.0.dist-info/RECORD", "")
    site.run(sys.executable, "-m", "pip", "install", "--target=lib", "--index-url", site.urls["https"], "tiny")
    assert (site.folder / "lib" / "tiny.py").read_text() == "ANSWER = 42"
    assert set(site.proxy.outcomes()) == {"Allowed"}


def test_a_client_shows_why_it_was_refused(site, server):
    script = f"import requests; requests.get('https://localhost:{server.port}/')"
    assert "403 Forbidden (HostNotListed)" in site.run(sys.executable, "-c", script, works=False)


@pytest.mark.parametrize("line", ["CONNECT {}", "GET http://{}/"])
def test_what_is_not_listed_is_never_dialled(proxy, server, cleanup, line):
    other = Listener(cleanup)
    for target, reason in [(f"localhost:{server.port}", "HostNotListed"), (f"127.0.0.1:{server.port}", "HostNotListed"),
                           (other.authority, "PortNotListed")]:
        assert proxy.refusal(f"{line.format(target)} HTTP/1.1\r\n\r\n") == (403, reason)
    assert server.was_never_dialled() and other.was_never_dialled()
    assert proxy.outcomes() == ["HostNotListed", "HostNotListed", "PortNotListed"]
    assert proxy.metric('decisions_total{outcome="HostNotListed"}') == 2
    assert proxy.metric('decisions_total{outcome="Allowed"}') == 0


def test_with_no_hosts_even_a_test_host_is_refused(start, server):
    assert start().refusal(f"CONNECT {server.authority} HTTP/1.1\r\n\r\n") == (403, "HostNotListed")
    assert server.was_never_dialled()


def test_the_systems_resolver_is_subject_to_the_address_rules(start, server):
    proxy = start(f"localhost:{server.port}")
    assert proxy.refusal(f"CONNECT localhost:{server.port} HTTP/1.1\r\n\r\n") == (403, "AddressRefused")
    assert server.was_never_dialled()


def test_a_wildcard_covers_a_name_below_it(start, server):
    proxy = start(f"*.{HOST}:{server.port}", flags={"--insecure-test-host": f"a.b.{HOST}=127.0.0.1"})
    proxy.connect(f"GET http://a.b.{server.authority} HTTP/1.1\r\n\r\n")
    assert f"Host: a.b.{server.authority}\r\n".encode() in read_until(server.accept(), b"\r\n\r\n")


def test_a_server_that_is_down_is_a_502(start):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        target = f"{HOST}:{deaf.getsockname()[1]}"
        assert start(target).refusal(f"CONNECT {target} HTTP/1.1\r\n\r\n") == (502, "DialFailed")


def test_a_dial_that_gets_no_answer_times_out(proxy, server):
    # With its queue full, a listener ignores further connections.
    server.socket.listen(0)
    with socket.create_connection(("127.0.0.1", server.port)):
        assert proxy.refusal(f"CONNECT {server.authority} HTTP/1.1\r\n\r\n") == (502, "DialFailed")
    assert "timed out" in proxy.lines("decision")[0]["cause"]


@pytest.mark.parametrize("sent, answer, outcome", [
    (client_hello("other.test"), ACCESS_DENIED, "ServerNameMismatch"),
    (client_hello(None), ACCESS_DENIED, "NoServerName"),
    (b"SSH-2.0-client\r\n", b"HTTP/1.1 403 ", "NotTLS"),
], ids=["another name", "no name", "not TLS"])
def test_a_refused_tunnel_carries_nothing_either_way(proxy, server, sent, answer, outcome):
    client, far_end = proxy.half_open_tunnel(server)
    far_end.sendall(b"banner")
    client.sendall(sent)
    assert read_all(client).startswith(answer)
    assert is_closed(far_end)
    assert proxy.outcomes() == [outcome]


def test_a_hello_may_come_with_the_request_and_in_several_records(proxy, server):
    hello = client_hello(HOST)
    records = b"".join(hello[:3] + bytes([0, 1, byte]) for byte in hello[5:])
    client = proxy.connect()
    client.sendall(f"CONNECT {server.authority} HTTP/1.1\r\n\r\n".encode() + records[:100])
    read_until(client, b"\r\n\r\n")
    client.sendall(records[100:] + b"more")
    client.shutdown(socket.SHUT_WR)
    assert read_all(server.accept()) == records + b"more"


def test_tunnels_carry_both_directions_at_once_and_each_ends_alone(proxy, server):
    ends = [end for _ in range(2) for end in proxy.tunnel(server)]

    def send(number):
        ends[number].sendall(PAYLOAD[number:])
        ends[number].shutdown(socket.SHUT_WR)

    with ThreadPoolExecutor(len(ends)) as senders:
        sending = senders.map(send, range(len(ends)))
        assert all(read_all(end) == PAYLOAD[number ^ 1:] for number, end in enumerate(ends))
        list(sending)
    proxy.await_connections(0)


def test_urgent_data_ends_a_direction_and_does_not_spin(proxy, server):
    client, far_end = proxy.tunnel(server)
    client.send(b"!", socket.MSG_OOB)
    client.sendall(b"after")
    assert read_all(far_end) == b""


@pytest.mark.parametrize("field, body", [("Content-Length: 2", b"hi"),
                                         ("Transfer-Encoding: chunked", b"2\r\nhi\r\n0\r\n\r\n")])
def test_a_plain_connection_carries_one_request(proxy, server, field, body):
    client = proxy.connect(f"POST http://{server.authority}/a HTTP/1.1\r\n{field}\r\nProxy-Authorization: x\r\n\r\n"
                           f"{body.decode()}GET /b HTTP/1.1\r\nHost: other.test\r\n\r\n")
    client.shutdown(socket.SHUT_WR)
    far_end = server.accept()
    head = f"POST /a HTTP/1.1\r\nHost: {server.authority}\r\n{field}\r\nConnection: close\r\n\r\n"
    assert read_all(far_end) == head.encode() + body
    far_end.sendall(b"HTTP/1.1 200 OK\r\nConnection: keep-alive\r\n\r\nbody")
    far_end.close()
    assert read_all(client) == b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\nbody"


def test_an_upload_may_wait_for_100_continue(proxy, server):
    client = proxy.connect(f"PUT http://{server.authority}/ HTTP/1.1\r\nExpect: 100-continue\r\n"
                           f"Content-Length: {len(PAYLOAD)}\r\n\r\n")
    far_end = server.accept()
    read_until(far_end, b"\r\n\r\n")
    far_end.sendall(b"HTTP/1.1 100 Continue\r\n\r\n")
    assert read_until(client, b"\r\n\r\n") == b"HTTP/1.1 100 Continue\r\n\r\n"
    with ThreadPoolExecutor(1) as reader:
        received = reader.submit(far_end.makefile("rb").read, len(PAYLOAD))
        client.sendall(PAYLOAD)
        assert received.result() == PAYLOAD
    far_end.sendall(b"HTTP/1.1 204 No Content\r\n\r\n")
    assert read_until(client, b"\r\n\r\n").startswith(b"HTTP/1.1 204 ")


@pytest.mark.parametrize("answer", [b"", b"SSH-2.0-server\r\n\r\n"])
def test_a_server_that_does_not_answer_in_http_is_a_502(proxy, server, answer):
    client = proxy.connect(f"GET http://{server.authority}/ HTTP/1.1\r\n\r\n")
    with server.accept() as far_end:
        far_end.sendall(answer)
    assert read_all(client).startswith(b"HTTP/1.1 502 Bad Gateway (BadResponse)")


def unread_answer(proxy, server):
    client = proxy.connect(f"GET http://{server.authority}/ HTTP/1.1\r\n\r\n", is_narrow=True)
    far_end = server.accept()
    read_until(far_end, b"\r\n\r\n")
    far_end.sendall(ANSWER)
    return client, far_end


def unread_upload(proxy, server):
    """Both ends have finished sending."""
    narrow(server.socket)
    client, far_end = proxy.tunnel(server)
    far_end.shutdown(socket.SHUT_WR)
    assert read_all(client) == b""
    client.sendall(TAIL)
    client.close()
    return far_end


def test_unread_bytes_stay_counted_and_reach_a_late_reader(proxy, server):
    (client, far_end), (leaver, other_end) = (unread_answer(proxy, server) for _ in range(2))
    for end in far_end, other_end:
        end.shutdown(socket.SHUT_WR)
        assert read_all(end) == b""
    late_server, leaving_server = (unread_upload(proxy, server) for _ in range(2))
    # This one lingers for the usual time, so when it has gone, the others are past theirs.
    assert read_all(proxy.connect("?")).startswith(b"HTTP/1.1 400 ")
    proxy.await_connections(4)
    assert read_all(client) == ANSWER
    assert read_all(late_server) == TAIL
    leaver.close()
    leaving_server.close()
    proxy.await_connections(0)
    assert "Idle" not in proxy.outcomes()


def test_bytes_that_are_never_read_are_dropped_with_a_reset(start, server):
    proxy = start(server.authority, flags={"--idle-timeout": "2s"})
    client, far_end = unread_answer(proxy, server)
    client.shutdown(socket.SHUT_WR)
    far_end.close()
    deaf_server = unread_upload(proxy, server)
    proxy.await_connections(0)
    assert len(read_to_reset(client)) < len(ANSWER)
    assert len(read_to_reset(deaf_server)) < len(TAIL)
    assert proxy.outcomes().count("Idle") == 2


def test_a_servers_reset_reaches_the_client_after_its_bytes(proxy, server):
    client, far_end = unread_answer(proxy, server)
    reset(far_end)
    assert read_to_reset(client) == ANSWER
    client, far_end = proxy.tunnel(server)
    far_end.sendall(TAIL)
    reset(far_end)
    assert read_to_reset(client) == TAIL
    proxy.await_connections(0)


def test_an_early_answer_arrives_though_the_server_resets_the_upload(proxy, server):
    client = proxy.connect(f"PUT http://{server.authority}/ HTTP/1.1\r\nContent-Length: {len(PAYLOAD)}\r\n\r\n")
    client.sendall(TAIL)
    far_end = server.accept()
    read_until(far_end, b"\r\n\r\n")
    far_end.sendall(b"HTTP/1.1 413 Content Too Large\r\nContent-Length: 0\r\n\r\n")
    reset(far_end)
    with suppress(ConnectionError):
        client.sendall(PAYLOAD[len(TAIL):])
    assert read_until(client, b"\r\n\r\n").startswith(b"HTTP/1.1 413 ")


def test_bad_requests_are_refused_and_the_log_has_no_secrets(proxy, server):
    url = f"http://{server.authority}/secret?secret"
    assert proxy.refusal(f"GET {url} HTTP/1.1\r\nHost: secret.test\r\n\r\n") == (403, "HostMismatch")
    assert proxy.refusal(f"GET http://u:secret@{server.authority}/ HTTP/1.1\r\n\r\n") == (400, "BadRequest")
    assert proxy.refusal(f"GET {url} HTTP/1.1\r\nCookie: {'secret' * 20_000}\r\n\r\n") == (431, "HeadTooLarge")
    assert server.was_never_dialled()
    assert proxy.refusal(f"PUT {url} HTTP/1.1\r\nAuthorization: secret\r\nTransfer-Encoding: chunked\r\n\r\n"
                         "secret\r\n") == (400, "BadRequest")
    assert "secret" not in proxy.log.read_text()
    allowed = proxy.lines("decision")[3]
    assert allowed == {"time": allowed["time"], "level": "info", "message": "decision", "outcome": "Allowed",
                       "method": "PUT", "host": HOST, "port": str(server.port), "address": "127.0.0.1"}


def test_past_the_connection_limit_clients_get_503_and_probes_log_nothing(start, server):
    proxy = start(server.authority, flags={"--max-connections": "2"})
    proxy.connect().close()
    assert proxy.refusal("?") == (400, "BadRequest")
    proxy.await_connections(0)
    tunnels = [proxy.tunnel(server) for _ in range(2)]
    proxy.connect().close()
    assert proxy.refusal(f"CONNECT {server.authority} HTTP/1.1\r\n\r\n") == (503, "TooManyConnections")
    assert is_closed([proxy.connect() for _ in range(40)][-1])
    for end in tunnels[0]:
        end.close()
    proxy.await_connections(1)
    proxy.tunnel(server)
    assert proxy.outcomes() == ["BadRequest", "Allowed", "Allowed", "TooManyConnections", "Allowed"]


def test_slow_clients_are_closed(start, server):
    proxy = start(server.authority, flags={"--request-timeout": "2s"})
    silent, slow = proxy.connect(), proxy.connect("CONNECT ")
    client, far_end = proxy.half_open_tunnel(server)
    assert read_all(silent) == b""
    assert read_all(slow).startswith(b"HTTP/1.1 408 ")
    assert read_all(client) == ACCESS_DENIED and is_closed(far_end)
    assert sorted(proxy.outcomes()) == ["Abandoned", "RequestTimeout"]


def test_an_idle_tunnel_is_closed(start, server):
    proxy = start(server.authority, flags={"--idle-timeout": "500ms"})
    assert all(map(is_closed, proxy.tunnel(server)))
    assert proxy.outcomes() == ["Allowed", "Idle"]


def test_when_buffers_fill_the_fullest_tunnels_are_closed(proxy, server):
    client, far_end = proxy.tunnel(server)
    # A download leaves this one with the largest buffer, but an empty one.
    with ThreadPoolExecutor(1) as sender:
        sender.submit(far_end.sendall, PAYLOAD)
        assert client.makefile("rb").read(len(PAYLOAD)) == PAYLOAD
    never_read = [end for _ in range(255) for end in proxy.tunnel(server)]
    assert proxy.metric("connections") == 256
    for end in never_read:
        end.setblocking(False)
        end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 128 << 10)

    def flood():
        for end in never_read:
            with suppress(BlockingIOError, ConnectionError):
                end.send(memoryview(PAYLOAD)[:256 << 10])
        return "MemoryLimit" in proxy.outcomes()

    wait_for("a tunnel to be closed", flood)
    wait_for("the buffers to be within the limit", lambda: proxy.metric("buffered_bytes") <= 46 << 20)
    client.sendall(b"still open")
    assert read_until(far_end, b"open") == b"still open"


def test_sigterm_closes_tunnels(proxy, server):
    ends = proxy.tunnel(server)
    proxy.stop()
    assert all(map(is_closed, ends))


def test_sigterm_does_not_wait_for_a_look_up(start, server, tmp_path):
    # glibc reads this file at its first look-up, which a pipe with no data holds up.
    os.mkfifo(tmp_path / "host.conf")
    proxy = start(f"localhost:{server.port}", RESOLV_HOST_CONF=str(tmp_path / "host.conf"))
    client = proxy.connect(f"CONNECT localhost:{server.port} HTTP/1.1\r\n\r\n")

    def writer():
        with suppress(OSError):
            return os.fdopen(os.open(tmp_path / "host.conf", os.O_WRONLY | os.O_NONBLOCK), "w")

    with wait_for("the look-up to start", writer, PATIENCE):
        proxy.stop()
    assert is_closed(client)


@pytest.mark.parametrize("flag, cause", [
    ("--allow-host=*.co.uk", "every site under the public suffix co.uk"),
    ("--allow-host=*.github.io", "every site under the public suffix github.io"),
    ("--allow-host=127.0.0.1", "is an IP address"),
    ("--insecure-test-host=site.test", "is not HOST=IP"),
    ("--metrics-listen=9090", "is not HOST:PORT"),
    ("--idle-timeout=0s", "must be above zero"),
    ("--max-connections=0", "--max-connections"),
])
def test_misuse_names_its_cause(here, flag, cause):
    assert cause in here.run("egress-proxy", "--listen=127.0.0.1:0", flag, status=2).stderr


def test_a_port_in_use_is_a_failure(here, server):
    assert "cannot listen" in here.run("egress-proxy", f"--listen=127.0.0.1:{server.port}", status=1).stderr
