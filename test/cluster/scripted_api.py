"""A Sandbox API that says what a test tells it to, for replies that the daemon cannot be made to give on cue."""

import json
import ssl
import threading
from collections import namedtuple
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HANG_UP = "hang up"
DONE = (204, None)

Request = namedtuple("Request", "operation headers body")


def refusing(status, reason, **more):
    return status, {"reason": reason, "message": "as the test says", **more}


class ScriptedApi(ThreadingHTTPServer):
    """`replies` has a list for each operation, whose last entry repeats. A reply is (status, body[, headers])."""

    def __init__(self, host="127.0.0.1"):
        super().__init__((host, 0), _Handler)
        self.address = f"{host}:{self.server_port}"
        self.sandbox = {"name": "claim", "uid": "1", "created": True, "addresses": {"http": self.address}}
        self.replies = {"acquire": [(200, self.sandbox)], "touch": [DONE], "sync": [(200, {"version": "v1"})],
                        "release": [DONE]}
        self.requests = []
        self._tls = None
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()

    def present(self, certificate, key):
        self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._tls.load_cert_chain(certificate, key)

    def operations(self):
        return [request.operation for request in self.requests]

    def get_request(self):
        connection, peer = super().get_request()
        return self._tls.wrap_socket(connection, server_side=True) if self._tls else connection, peer


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        operation = self.path.rpartition("/")[2]
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        script = self.server.replies[operation]
        reply = script.pop(0) if len(script) > 1 else script[0]
        self.server.requests.append(Request(operation, self.headers, body))
        if reply == HANG_UP:
            return
        status, content, *headers = reply
        self.send_response_only(status)
        for header in headers:
            self.send_header(*header)
        self.end_headers()
        if content is not None:
            self.wfile.write(content if isinstance(content, bytes) else json.dumps(content).encode())
