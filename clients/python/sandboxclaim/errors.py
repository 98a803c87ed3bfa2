"""What the client raises. No error holds a token."""

from .models import Refusal


class SandboxError(Exception):
    """The base of them all."""


class ConfigurationError(SandboxError):
    """A setting is missing or unusable, or the CA file does not vouch for the daemon."""


class Unreachable(SandboxError):
    """The daemon, or a sandbox's port, has not answered in time."""


class Refused(SandboxError):
    """The daemon's refusal. A reply that is not the API's has the reason `UnexpectedReply`."""

    def __init__(self, status: int, refusal: Refusal) -> None:
        super().__init__(status, refusal)
        self.status = status
        self.refusal = refusal
        self.reason = refusal["reason"]
        self.message = refusal["message"]

    def __str__(self) -> str:
        return f"{self.reason} ({self.status}): {self.message}"


class SandboxEnded(Refused):
    """The sandbox is gone. Another acquire gives a new one, without its scratch files."""


class SyncConflict(Refused):
    """HEAD has moved, so the work is stored beside it."""

    @property
    def version(self) -> str:
        return self.refusal["version"]

    @property
    def head(self) -> str:
        return self.refusal["head"]
