"""Container images made of this machine's programs."""

import re
import shutil
import subprocess

from kube import CLUSTER, run


def copy_program(name, rootfs):
    """To /bin there, with the libraries that it loads."""
    program = shutil.which(name)
    libraries = re.findall(r"(/\S+) \(0x", subprocess.run(["ldd", program], capture_output=True, text=True).stdout)
    for source, target in [(program, f"bin/{name}"), *((path, path.lstrip("/")) for path in libraries)]:
        (rootfs / target).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, rootfs / target)


def image_with(cluster_state, *programs):
    name = "-".join(programs)
    for program in programs:
        copy_program(program, cluster_state / name)
    run(CLUSTER, "image", cluster_state, f"localhost/{name}:dev", cluster_state / name)
    return f"localhost/{name}:dev"
