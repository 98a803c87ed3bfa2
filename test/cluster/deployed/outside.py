"""An image with the tools that agents use, and a TLS site in a pod that stands for the outside world."""

import shutil
import zipfile
from importlib.util import find_spec
from pathlib import Path

from images import SITE_PACKAGES, Rootfs
from install import write_certificate
from kube import run
from objects import manifest, shell_pod

TOOLS = "localhost/tools:test"
BRIDGE = "localhost/bridge:test"
SITE, OTHER_SITE = "www.site.test", "www.other.test"
PORT = 8443
AUTHORITY = "/site/tls.crt"

SERVER = f"""
import http.server, os, signal, ssl
class Site(http.server.SimpleHTTPRequestHandler):
    def end_headers(self):
        self.send_header("Set-Cookie", "sid=signed-in")
        super().end_headers()
signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
os.chdir("/site/files")
tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain("{AUTHORITY}", "/site/tls.key")
server = http.server.ThreadingHTTPServer(("", {PORT}), Site)
server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
server.serve_forever()
"""


def write_site(folder, scratch):
    files = folder / "files"
    (files / "tiny").mkdir(parents=True)
    write_certificate(folder, f"{SITE},DNS:{OTHER_SITE}", "DNS")
    (files / "page").write_text("hello")
    with zipfile.ZipFile(files / "tiny" / "tiny-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("tiny.py", "ANSWER = 42")
        wheel.writestr("tiny-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n")
        wheel.writestr("tiny-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("tiny-1.0.dist-info/RECORD", "")
    run("git", "init", scratch)
    (scratch / "file").write_text("cloned")
    run("git", "-C", scratch, "add", "file")
    run("git", "-C", scratch, "-c", "user.name=test", "-c", "user.email=test@site.test", "commit", "-m", "Add a file")
    run("git", "clone", "--bare", scratch, files / "work.git")
    run("git", "-C", files / "work.git", "update-server-info")


def load_images(cluster_state, folder):
    tools = Rootfs(folder / "tools")
    shutil.copytree(cluster_state / "busybox", tools.folder, symlinks=True)
    tools.add_python()
    for package in ["pip", "requests", "urllib3", "idna", "certifi", "charset_normalizer"]:
        tools.add_folder(Path(find_spec(package).origin).parent, SITE_PACKAGES / package)
    helpers = Path(run("/usr/bin/git", "--exec-path").strip())
    tools.add_programs("/usr/bin/curl", "/usr/bin/git", helpers / "git", helpers / "git-remote-https")
    write_site(tools.inside("/site"), folder / "work")
    shutil.copy(Path(__file__).with_name("bridge.py"), tools.folder)

    bridge = Rootfs(folder / "bridge")
    run("cp", "-al", tools.folder, bridge.folder)
    shutil.rmtree(bridge.inside(SITE_PACKAGES))
    tools.load(cluster_state, TOOLS)
    bridge.load(cluster_state, BRIDGE, "/usr/bin/python3", "/bridge.py")


def start_site(tenant):
    """Returns its pod's address."""
    pod = shell_pod("site", {"app": "site"}, ["/usr/bin/python3", "-c", SERVER])
    pod["spec"]["containers"][0].update(image=TOOLS, readinessProbe={"tcpSocket": {"port": PORT}, "periodSeconds": 1})
    tenant.create(pod)
    tenant.create(manifest("Service", "site", {"selector": {"app": "site"}, "ports": [{"port": PORT}]}))
    return tenant.pod_ip("site")
