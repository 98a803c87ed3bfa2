"""The image of examples/step, made with no container engine, for the cluster tests and the benchmark."""

import json
import os
import re
import shutil
import tempfile
from pathlib import Path

from kube import CLUSTER, ROOT, run

EXAMPLE = ROOT / "examples" / "step"
IMAGE = "localhost/step-workspace:dev"
# The files of `./dev image`, and then the base. It takes the binary, its folder in the image, and the image's root.
STAGE = """
root=$PWD
for part in common install package; do source "scripts/lib/$part.sh"; done
stage_program "$1" "$2"
stage_glibc "$1" "$2"
install -D "$SANDBOXCLAIM_CACHE/busybox/busybox" "$3/bin/busybox"
"$3/bin/busybox" --list | grep -vx busybox | xargs -I{} ln -s busybox "$3/bin/{}"
install "$(command -v curl)" "$3/bin/curl"
ldd "$3/bin/curl" | grep -o '/[^ ]*' | xargs cp --parents -t "$3"
"""


def load_image(binary: Path) -> str:
    """Follows the Dockerfile, with the node's busybox and curl as the base, and returns the image's name."""
    def recipe(instruction: str) -> list[str]:
        return str(*re.findall(rf"^{instruction} (.*)", (EXAMPLE / "Dockerfile").read_text(), re.MULTILINE)).split()

    with tempfile.TemporaryDirectory() as rootfs:
        ours, agent = (rootfs + recipe(copy)[0] for copy in ("COPY --from=sandboxclaim /", "COPY agent.sh"))
        run("env", f"--chdir={ROOT}", "bash", "-euo", "pipefail", "-c", STAGE, "stage", binary, ours, rootfs)
        os.mkdir(agent)
        shutil.copy(EXAMPLE / "agent.sh", agent)
        run("chmod", "-R", "a+rX", rootfs)
        entrypoint = json.loads("".join(recipe("ENTRYPOINT")))
        run(CLUSTER, "image", os.environ["SANDBOXCLAIM_CLUSTER"], IMAGE, rootfs, *entrypoint)
    return IMAGE
