"""Sends single requests to the daemon."""

import http.client
import ipaddress
import os
import re
import ssl
import urllib.parse
from contextlib import closing
from pathlib import Path

from .errors import ConfigurationError, Unreachable

CONNECT_SECONDS = 10

File = str | os.PathLike[str]


class Endpoint:
    """Built on `http.client`, which follows no redirect and uses no proxy, so the token goes nowhere else."""

    def __init__(self, url: str, ca_file: File, token_file: File) -> None:
        self._url = _parse(url)
        if self._url.scheme == "http" and not _is_loopback(host := self._url.hostname or ""):
            raise ConfigurationError(f"SANDBOXCLAIM_URL must be https, since {host} is not loopback")
        if not token_file:
            raise ConfigurationError("SANDBOXCLAIM_TOKEN_FILE is not set")
        self._ca_file = ca_file
        self._token_file = token_file

    def post(self, route: str, body: bytes, delegation: str | None, seconds: float) -> tuple[int, bytes]:
        """Reads both files anew and opens a connection of its own, so a rotation of either holds at once."""
        headers = self._headers(delegation)
        with closing(self._connection(min(seconds, CONNECT_SECONDS))) as connection:
            try:
                connection.connect()
                connection.sock.settimeout(seconds)
                connection.request("POST", f"{self._url.path.rstrip('/')}/v1/sandboxes/{route}", body, headers)
                response = connection.getresponse()
                return response.status, response.read()
            except ssl.SSLCertVerificationError as error:
                raise ConfigurationError(
                    f"SANDBOXCLAIM_CA_FILE does not vouch for {self._url.netloc}: {error.verify_message}") from None
            except (OSError, http.client.HTTPException) as error:
                raise Unreachable(f"{self._url.netloc} is unreachable: {error!r}") from None

    def _headers(self, delegation: str | None) -> dict[str, str]:
        token = _read_setting("SANDBOXCLAIM_TOKEN_FILE", self._token_file).strip()
        if not _is_token(token):
            raise ConfigurationError("SANDBOXCLAIM_TOKEN_FILE does not hold a token")
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        if delegation:
            if not _is_token(delegation):
                raise ConfigurationError("the delegation is not a token")
            headers["X-Omnia-Delegation"] = delegation
        return headers

    def _connection(self, seconds: float) -> http.client.HTTPConnection:
        if self._url.scheme == "http":
            return http.client.HTTPConnection(self._url.netloc, timeout=seconds)
        return http.client.HTTPSConnection(self._url.netloc, timeout=seconds, context=self._trust())

    def _trust(self) -> ssl.SSLContext:
        if not self._ca_file:
            return ssl.create_default_context()
        # Not the default context, which takes an empty file to mean the system's authorities.
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        try:
            context.load_verify_locations(cadata=_read_setting("SANDBOXCLAIM_CA_FILE", self._ca_file))
        except (ValueError, ssl.SSLError):
            raise ConfigurationError("SANDBOXCLAIM_CA_FILE holds no certificate") from None
        return context


def _parse(url: str) -> urllib.parse.SplitResult:
    try:
        parts = urllib.parse.urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and parts.username is None:
            return parts
    except ValueError:
        pass
    raise ConfigurationError("SANDBOXCLAIM_URL must be https://HOST:PORT")


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _is_token(text: str) -> bool:
    """`http.client` would quote a bad header in its error."""
    return re.fullmatch(r"[!-~]+", text) is not None


def _read_setting(name: str, path: File) -> str:
    """Leaves the path out of its error, since a token may have been set in its place."""
    try:
        return Path(path).read_text("ascii", "ignore")
    except OSError as error:
        raise ConfigurationError(f"{name} cannot be read: {error.strerror}") from None
