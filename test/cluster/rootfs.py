"""Images made of this system's own programs."""

import re
import shutil
import sysconfig
from pathlib import Path

from kube import CLUSTER, run


class Rootfs:
    def __init__(self, folder):
        self.folder = folder

    def inside(self, path):
        return self.folder / str(path).lstrip("/")

    def add_folder(self, source, place=None):
        shutil.copytree(source, self.inside(place or source), dirs_exist_ok=True,
                        ignore=shutil.ignore_patterns("test", "config-*"))

    def add_python(self):
        self.add_folder(sysconfig.get_path("stdlib"))

    def add_programs(self, *programs):
        """With the libraries that they load, and those of any extension module that is there already."""
        loaded = re.findall(r"(/\S+) \(0x", run("ldd", *programs, *self.folder.rglob("*.so")))
        for file in {*programs, *loaded}:
            if not Path(file).is_relative_to(self.folder):
                self.inside(file).parent.mkdir(parents=True, exist_ok=True)
                self.inside(file).unlink(missing_ok=True)
                shutil.copy(file, self.inside(file))

    def load(self, cluster_state, name, *entrypoint):
        run("chmod", "-R", "a+rX", self.folder)
        run(CLUSTER, "image", cluster_state, name, self.folder, *entrypoint)
        shutil.rmtree(self.folder)
        return name
