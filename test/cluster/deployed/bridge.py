"""The least that meets the bridge's contract in docs/enrolment.md. It has no browser: loading the start page signs in.

Its view takes `POST /done` with the person's name. For the tests' sake, `GET /grant` gives the grant away.
"""

import argparse
import json
import os
import re
import signal
import ssl
import sys
import time
import urllib.request
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path


def open_start_page(url):
    """Returns the cookie that it sets."""
    give_up_at = time.monotonic() + 60
    while True:
        try:
            return urllib.request.urlopen(url, timeout=2).headers["Set-Cookie"]
        except OSError:
            if time.monotonic() > give_up_at:
                raise
            time.sleep(0.2)


def await_person(grant, seconds):
    names = []

    class View(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(grant.encode() if self.path == "/grant" else b"sign in")

        def do_POST(self):
            names.append(self.rfile.read(int(self.headers["Content-Length"])).decode())
            self.do_GET()

    give_up_at = time.monotonic() + seconds
    with HTTPServer(("", 8080), View) as view:
        view.timeout = 1
        while not names:
            if time.monotonic() > give_up_at:
                raise TimeoutError("nobody signed in")
            view.handle_request()
    return names[0]


def enrol(given):
    token_file = Path(given.state_token_file)
    grant = token_file.read_text()
    token_file.unlink()
    authority = token_file.with_name("ca.crt")
    trust = ssl.create_default_context(cafile=authority if authority.exists() else None)
    seconds = sum(float(number) * {"m": 60, "s": 1}[unit]
                  for number, unit in re.findall(r"([\d.]+)([ms])", given.max_duration))

    cookie = open_start_page(given.start_url)
    state = {"person": await_person(grant, seconds), "cookie": cookie, "domains": given.state_domains.split(",")}
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    urllib.request.urlopen(urllib.request.Request(
        given.state_endpoint, json.dumps(state).encode(), {"Authorization": f"Bearer {grant}"}, method="PUT"),
        context=trust, timeout=60)


def main():
    flags = argparse.ArgumentParser()
    flags.add_argument("-interactive", action="store_true", required=True)
    for name in ["connection", "start-url", "state-domains", "max-duration", "state-endpoint", "state-token-file"]:
        flags.add_argument(f"-{name}", required=True)
    signal.signal(signal.SIGTERM, lambda *_: os._exit(1))
    try:
        enrol(flags.parse_args())
    except OSError as error:
        Path("/dev/termination-log").write_text(f"browser-bridge failed: {error}")
        sys.exit(1)


if __name__ == "__main__":
    main()
