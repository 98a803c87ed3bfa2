"""One face for both clients, so that each test is written once. Calls take the API's own field names."""

import json
import re
import subprocess


class Failed(Exception):
    """`kind` is the name of the Python client's error."""

    def __init__(self, kind, text, status=None, refusal=None):
        super().__init__(text)
        self.kind, self.status, self.refusal = kind, status, refusal


class PythonDriver:
    def __init__(self, package):
        self._package = package

    def new(self, runtime="agent", seconds=None):
        deadlines = self._package.Deadlines(*[seconds] * 3 if seconds else [])
        self._client = self._call(self._package.Client, runtime, deadlines=deadlines)

    def acquire(self, sessionId, **fields):
        return self._call(self._client.acquire, sessionId, **fields)

    def touch(self, name):
        self._call(self._client.touch, name)

    def sync(self, name):
        return self._call(self._client.sync, name)

    def release(self, sessionId, **fields):
        self._call(self._client.release, sessionId, **fields)

    def close(self):
        """It holds nothing."""

    def _call(self, function, *arguments, **fields):
        keywords = {re.sub("([A-Z])", r"_\1", name).lower(): value for name, value in fields.items()}
        try:
            return function(*arguments, **keywords)
        except self._package.SandboxError as error:
            raise Failed(type(error).__name__, str(error), getattr(error, "status", None),
                         getattr(error, "refusal", None)) from error


class GoDriver:
    def __init__(self, program):
        self._program = program
        self._process = None

    def new(self, runtime="agent", seconds=0):
        """Starts the program again, so that it sees the environment as it is now."""
        self.close()
        self._process = subprocess.Popen([self._program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.call("new", name=runtime, seconds=seconds)

    def acquire(self, sessionId, delegation="", **fields):
        return self.call("acquire", body={"sessionId": sessionId, **fields}, delegation=delegation)

    def touch(self, name):
        self.call("touch", name=name)

    def sync(self, name):
        return self.call("sync", name=name)

    def release(self, sessionId, **fields):
        self.call("release", body={"sessionId": sessionId, **fields})

    def close(self):
        if self._process:
            self._process.communicate()
            assert self._process.returncode == 0

    def call(self, call, **fields):
        print(json.dumps({"call": call, **fields}), file=self._process.stdin, flush=True)
        answer = json.loads(self._process.stdout.readline())
        if "failure" in answer:
            raise Failed(**answer["failure"])
        return answer["reply"]
