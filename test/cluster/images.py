"""Images made of this system's own programs."""

import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from kube import CLUSTER, run

STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib")).resolve()
SITE_PACKAGES = STANDARD_LIBRARY / "site-packages"
UNUSED = ["test", "config-*", "site-packages", "ensurepip", "idlelib", "*tkinter*", "_test*.so"]


class Rootfs:
    def __init__(self, folder):
        self.folder = folder

    def inside(self, path):
        return self.folder / str(path).lstrip("/")

    def add_folder(self, source, place=None):
        shutil.copytree(source, self.inside(place or source), dirs_exist_ok=True,
                        ignore=shutil.ignore_patterns(*UNUSED))

    def add_python(self):
        """The one that runs the tests, as /usr/bin/python3, with no packages."""
        program = Path(sys.executable).resolve()
        self.add_folder(STANDARD_LIBRARY)
        # Each finds its libraries from where it lies here.
        self.add_programs(program, *(STANDARD_LIBRARY / "lib-dynload" / module.name
                                     for module in self.inside(STANDARD_LIBRARY).glob("lib-dynload/*.so")))
        self.inside("/usr/bin").mkdir(parents=True, exist_ok=True)
        self.inside("/usr/bin/python3").symlink_to(program)

    def add_programs(self, *programs):
        """With the libraries that they load, and those of any extension module that is there already."""
        # It fails for a static program, which needs none.
        found = subprocess.run(["ldd", *programs, *self.folder.rglob("*.so")], capture_output=True, text=True).stdout
        for file in {*programs, *re.findall(r"(/\S+) \(0x", found)}:
            if not Path(file).is_relative_to(self.folder):
                self._copy(file, file)

    def add_commands(self, *names):
        """Puts them in /bin, wherever they are here."""
        self.add_programs(*map(shutil.which, names))
        for name in names:
            self._copy(shutil.which(name), f"/bin/{name}")

    def _copy(self, source, place):
        self.inside(place).parent.mkdir(parents=True, exist_ok=True)
        self.inside(place).unlink(missing_ok=True)
        shutil.copy(source, self.inside(place))

    def load(self, cluster_state, name, *entrypoint):
        run("chmod", "-R", "a+rX", self.folder)
        run(CLUSTER, "image", cluster_state, name, self.folder, *entrypoint)
        shutil.rmtree(self.folder)
        return name


def image_with(cluster_state, *commands):
    name = "-".join(commands)
    rootfs = Rootfs(cluster_state / name)
    rootfs.add_commands(*commands)
    return rootfs.load(cluster_state, f"localhost/{name}:dev")
