"""acquire, touch, sync, release and explain, on the command line."""

import json
import os
import pty
import select
import subprocess

import pytest
from kube import free_port
from tenant import Shell, eventually, in_background


@pytest.fixture
def command(binary, daemon, project, tmp_path):
    token = tmp_path / "token"
    token.write_text(project.agent.token + "\r\n")
    variables = {**os.environ, "SANDBOXCLAIM_URL": daemon.url, "SANDBOXCLAIM_TOKEN_FILE": str(token),
                 "SANDBOXCLAIM_RUNTIME": "agent"}

    def run(*arguments, status=0, stderr=subprocess.PIPE):
        done = subprocess.run([binary, *arguments], env=variables, text=True, timeout=120, stdout=subprocess.PIPE,
                              stderr=stderr)
        assert done.returncode == status, done.stderr
        return done
    return run


def test_a_script_does_the_whole_job(command, project, tenant):
    got = json.loads(command("acquire", "--session", "one", "--port", "http", "-o", "json", "shell").stdout)
    name, address = got["name"], got["addresses"]["http"]
    assert command("acquire", "--session", "one", "shell/default").stdout == f"{name} found\nhttp {address}\n"
    assert command("sync", name).stdout == f"{name} has no files to promote\n"
    Shell(address).run("cd /workspace && echo work >note && ln -s /etc escape")
    synced = command("sync", name)
    assert (synced.stdout, synced.stderr) == (f"{name} is version {project.head()}\n", 'left out: "escape"\n')
    assert command("touch", name).stdout == f"{name} renewed\n"
    command("release", "--session", "one")
    assert "releaseAt" in tenant.status(name)
    assert "It has been released, and goes in " in command("explain", "-n", tenant.namespace, name).stdout
    command("release", "--session", "one", "--cancel")
    assert "releaseAt" not in tenant.status(name)
    command("release", "--session", "one", "--immediate", "shell")
    tenant.await_gone("SandboxClaim", name)
    assert "does not exist" in command("explain", "-n", tenant.namespace, name, status=1).stderr


def test_a_refusal_exits_with_1_and_misuse_with_2(command):
    refused = command("acquire", "--session", "one", "-o", "json", "nothing", status=1)
    assert json.loads(refused.stdout)["reason"] == "UnknownSandbox" and "declares no sandbox" in refused.stderr
    assert "SandboxEnded" in command("acquire", "--session", "one", "--must-exist", "shell", status=1).stderr
    away = command("touch", "a", "--url", f"http://127.0.0.1:{free_port()}", "--retry-for", "0s", status=1)
    assert "Connection refused" in away.stderr
    for arguments, cause in [(["acquire", "--session", "a b", "shell"], "sessionId"),
                             (["touch", "../release"], "not the name of a claim"),
                             (["release", "--session", "one", ""], "is empty"),
                             (["sync", "a", "--url", ""], "SANDBOXCLAIM_URL"),
                             (["sync", "a", "--token-file", "/no/such/file"], "token file")]:
        assert cause in command(*arguments, status=2).stderr


def test_a_wait_shows_on_a_terminal_and_is_explained(command, project, tenant):
    tenant.patch("AgentRuntime", "agent", spec={"sandbox": {"maxConcurrent": 1}})
    first = project.agent.acquire()["name"]
    eventually("a word on the agent's pod",
               lambda: "no pod matches" in command("explain", "-n", tenant.namespace, first).stdout)
    screen, terminal = pty.openpty()
    waiting = in_background(command, "acquire", "--session", "two", "shell", stderr=terminal)
    queued = tenant.await_claim("Queued", session="two")["metadata"]["name"]
    told = json.loads(command("explain", "-n", tenant.namespace, queued, "-o", "json").stdout)
    assert told["reason"] == "CeilingReached" and f"The slots are held by {first} of session one." in told["why"]
    assert "maxConcurrent" in told["changes"][0]
    shown = bytearray()

    def shows_progress():
        if select.select([screen], [], [], 0)[0]:
            shown.extend(os.read(screen, 4096))
        return b"waiting for shell: " in shown

    eventually("progress", shows_progress)
    project.agent.release(immediate=True)
    assert waiting.result().stdout.startswith(f"{queued} created\n")
    os.close(screen)
    os.close(terminal)
