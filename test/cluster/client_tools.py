"""Installs the clients as their users do: from a git URL, here that of a copy of the working tree."""

import os
import shutil
from pathlib import Path

from kube import ROOT, run

GO_REPOSITORY = "sandboxclaim.invalid/sandboxclaim"


def venv(name):
    """One that `need_client_tools` has made."""
    return Path(os.environ["SANDBOXCLAIM_CACHE"]) / "venvs" / name


def packages_of(name):
    return next(venv(name).glob("lib/*/site-packages"))


def publish(folder):
    """Returns the repository's URL."""
    repository = folder / "sandboxclaim"
    shutil.copytree(ROOT / "clients", repository / "clients", ignore=shutil.ignore_patterns("__pycache__"))
    git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@sandboxclaim.invalid"]
    run(*git, "init", "--initial-branch", "main")
    run(*git, "add", ".")
    run(*git, "commit", "--no-gpg-sign", "--message", "Add the clients")
    return repository.as_uri()


def install_python_client(url, folder):
    """Returns the folder to import it from. Nothing can be fetched here, so the build backend is the tools' own."""
    run(venv("tools") / "bin/python", "-m", "pip", "install", "--no-index", "--no-build-isolation",
        "--target", folder / "site", f"git+{url}#subdirectory=clients/python")
    return folder / "site"


def build_go_driver(url, folder):
    """Builds a program of another module, and returns it."""
    program = folder / "driver"
    program.mkdir()
    shutil.copy(ROOT / "clients/go/testdata/driver.go", program)
    run("git", "config", "--file", folder / "gitconfig", f"url.{url}.insteadOf", f"https://{GO_REPOSITORY}")
    go = ["env", f"GIT_CONFIG_GLOBAL={folder / 'gitconfig'}", "GOPRIVATE=sandboxclaim.invalid", "GOPROXY=off",
          f"GOMODCACHE={folder / 'modules'}", "CGO_ENABLED=0", "go", "-C", program]
    run(*go, "mod", "init", "driver")
    run(*go, "get", f"{GO_REPOSITORY}.git/clients/go@main")
    run(*go, "build")
    return program / "driver"
