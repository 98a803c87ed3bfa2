"""Calls the Sandbox API, which gives an agent's conversation a locked-down Kubernetes pod."""

from .client import Client, Deadlines
from .errors import ConfigurationError, Refused, SandboxEnded, SandboxError, SyncConflict, Unreachable
from .sandbox import Sandbox

__all__ = ["Client", "ConfigurationError", "Deadlines", "Refused", "Sandbox", "SandboxEnded", "SandboxError",
           "SyncConflict", "Unreachable"]
