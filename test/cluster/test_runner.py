"""The runner as a process. Each test gives it a PID namespace of its own, as a pod does."""

import json
import subprocess

import pytest

# Process 1 leads its session, and the runner has another, as after an exec. A second runner then tells what is left.
CONTAINER = """
exec 3<&0 </dev/null
{before}
(exec setsid "$0" step runner <&3 3<&-)
echo "status $?" >status
setsid "$0" step runner </dev/null >left 2>/dev/null
true
"""


@pytest.fixture
def container(binary, tmp_path):
    def start(stdin, before=""):
        done = subprocess.run(
            ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc", "setsid", "sh", "-c",
             CONTAINER.format(before=before), binary], cwd=tmp_path, input=stdin, capture_output=True, timeout=120)
        assert done.returncode == 0 and b"Sanitizer" not in done.stderr and b"runtime error" not in done.stderr, \
            done.stderr
        greeting, _, rest = done.stdout.partition(b"\n")
        return json.loads(greeting), rest
    return start


def orders(tmp_path, script, **changes):
    return json.dumps({"formatVersion": 1, "command": ["sh", "-c", script], "workingDirectory": str(tmp_path),
                       "timeoutSeconds": 60, "maxOutputBytes": 1000, **changes}).encode()


def left_in(tmp_path):
    return json.loads((tmp_path / "left").read_text()).get("strays", [])


@pytest.fixture
def run(container, tmp_path):
    """Returns the report, with its output and errors. Nothing may outlive the runner."""
    def ran(script, **changes):
        greeting, rest = container(orders(tmp_path, script, **changes))
        line, _, streams = rest.partition(b"\n")
        report = json.loads(line)
        assert greeting == {"formatVersion": 1} and not left_in(tmp_path)
        assert len(streams) == report["outputBytes"] + report["errorsBytes"]
        return {**report, "output": streams[:report["outputBytes"]], "errors": streams[report["outputBytes"]:]}
    return ran


def test_the_command_gets_its_input_and_a_fresh_environment_and_no_more(run, tmp_path):
    text = '{"a": "é \\" $(touch x)"}\r\n'
    assert run("cat", input=text)["output"] == text.encode()
    names = run("", command=["env"], environment={"KEY": "a=b"})["output"].decode().splitlines()
    assert [name for name in names if not name.startswith("PATH=")] == ["HOME=/tmp", "KEY=a=b"]
    assert run("pwd; ls /proc/$$/fd")["output"].decode().split() == [str(tmp_path), "0", "1", "2"]
    assert run("", command=["grep", "SigBlk", "/proc/self/status"])["output"].split()[1] == b"0" * 16
    assert run("true", input="x" * 2**20)["outcome"] == "Succeeded"


def test_a_failure_keeps_its_code_its_bytes_and_the_end_of_its_errors(run):
    report = run(r"printf '\377\0\n'; head -c 300000 /dev/zero >&2; echo why >&2; exit 3")
    assert (report["outcome"], report["exitCode"], report["output"]) == ("CommandFailed", 3, b"\xff\0\n")
    assert len(report["errors"]) == 4096 and report["errors"].endswith(b"why\n")
    assert run("kill -KILL 0")["message"] == "the command was ended by signal 9"


def test_a_command_that_cannot_start_says_why(run):
    for changes, cause in [({"command": ["no-such-program"]}, "cannot run no-such-program"),
                           ({"workingDirectory": "/no/such"}, "cannot enter /no/such")]:
        report = run("true", **changes)
        assert report["outcome"] == "NotStarted" and cause in report["message"]


@pytest.mark.parametrize("script", ["echo some; trap '' TERM; sleep 600", "exec >&- 2>&-; sleep 600", "yes >&2"])
def test_time_is_bounded(run, script):
    report = run(script, timeoutSeconds=1)
    assert (report["outcome"], report["output"]) == ("TimedOut", b"") and "exitCode" not in report


def test_output_is_bounded_to_the_byte(run):
    assert len(run("head -c 1000 /dev/zero")["output"]) == 1000
    for script in ["head -c 1001 /dev/zero", "yes"]:
        report = run(script)
        assert (report["outcome"], report["output"]) == ("TooMuchOutput", b"")


@pytest.mark.parametrize("script", [
    "(setsid sh -c 'trap \"\" TERM HUP; setsid sleep 600 & touch up; wait' &)",
    "setsid sh -c 'for each in $(seq 50); do setsid sleep 600 & done; touch up; while :; do sleep 0 & wait $!; done' &",
    "sh -c 'sleep 600 & kill -STOP $!; touch up' &",
])
def test_no_descendant_survives_though_it_holds_the_output_open(run, script):
    assert run(script + "\nuntil [ -e up ]; do sleep 0.01; done")["outcome"] == "Succeeded"


def test_a_runner_that_is_told_to_stop_kills_the_command(run):
    report = run("setsid sleep 600 & kill -TERM $PPID; wait")
    assert report["outcome"] == "Unknown" and "told to stop" in report["message"]


def test_what_a_killed_runner_leaves_is_a_stray(container, tmp_path):
    assert container(orders(tmp_path, "kill -KILL $PPID; exec sleep 600"))[1] == b""
    assert len(left_in(tmp_path)) == 1


def test_a_stray_stops_the_runner_and_is_left_alone_like_the_entrypoints_children(container, tmp_path):
    stray = "sleep 600 >&- 2>&- & setsid sh -c 'printf \"a) S 1\" >/proc/$$/comm; touch up; kill -STOP $$' >&- 2>&- &\n"
    greeting, rest = container(orders(tmp_path, "touch ran"), stray + "until [ -e up ]; do sleep 0.01; done")
    assert [name.partition(" (pid")[0] for name in greeting["strays"]] == ["a) S 1"]
    assert rest == b"" and not (tmp_path / "ran").exists() and left_in(tmp_path) == greeting["strays"]


@pytest.mark.parametrize("before", [
    "mkfifo input; exec <>input",
    "touch input; exec <input",
    "exec <>/dev/ptmx",
    "sleep 600 2>&- | sh -c ': >up; read -r line' >&- 2>&- & until [ -e up ]; do sleep 0.01; done",
])
def test_nothing_runs_where_it_could_write_to_the_entrypoints_input(container, tmp_path, before):
    greeting, rest = container(orders(tmp_path, "touch ran"), before)
    assert [name.partition(" (pid")[0] for name in greeting["openInputs"]] == ["sh"]
    assert rest == b"" and not (tmp_path / "ran").exists()


def test_orders_that_are_cut_short_or_of_another_version_run_nothing(container, tmp_path):
    whole = orders(tmp_path, "touch ran")
    for text in [b"", whole[:-1], orders(tmp_path, "touch ran", formatVersion=2), orders(tmp_path, "", command=[]),
                 whole + b" " * 2**22]:
        assert container(text)[1] == b"" and (tmp_path / "status").read_text() == "status 2\n"
    assert not (tmp_path / "ran").exists()
