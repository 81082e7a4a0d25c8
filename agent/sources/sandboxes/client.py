"""The one place that knows urllib3, or a sandbox's key.

Each request has a connection of its own to the configured address. Nothing here retries or follows a redirect, so the
key can go nowhere else.
"""

import socket
import ssl
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from typing import IO
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.exceptions import HTTPError
from urllib3.util import make_headers

from agent import VERSION
from agent.config import Sandbox, is_loopback
from agent.pace import seconds_in, time_in
from agent.presentation import printable
from agent.sources.sandboxes.services import service_of
from feature_spec.errors import InputError
from feature_spec.text.user_files import text_lines

# The longest that a service may say nothing.
SILENCE_SECONDS = 60.0
_PIECE_BYTES = 256 << 10
_HELD_IN_MEMORY_BYTES = 1 << 20
_MOST_OF_AN_ERROR_BYTES = 64 << 10
_LONGEST_KEY = 4096


@dataclass
class Reply:
    """What came of a request. With a `failure`, there was no whole answer."""

    body: IO[bytes]
    size: int = 0
    status: int = 0
    failure: str = ""
    is_too_large: bool = False
    # The service's own clock, and how long it has asked us to wait.
    date: float | None = None
    retry_after: float = 0.0
    location: str = ""


class Client:
    """Reads the key and the certificates, so that a mistake is found before anything is asked."""

    def __init__(self, sandbox: Sandbox) -> None:
        address = urlsplit(sandbox.url)
        self._host, self._prefix, is_tls = address.hostname or "", address.path, address.scheme == "https"
        self._port = address.port or (443 if is_tls else 80)
        scheme = service_of(sandbox).scheme
        self._key = _read_key(Path(sandbox.key_file), scheme) if sandbox.key_file else ""
        self.headers = {"Accept": "application/json", "Accept-Encoding": "gzip", "User-Agent": f"Vedette/{VERSION}"}
        self.headers |= {"Authorization": f"{scheme} {self._key}"} if self._key else {}
        try:
            self._tls = ssl.create_default_context(cafile=sandbox.ca_file or None) if is_tls else None
        except OSError as error:
            raise ValueError(f"`ca_file` cannot be loaded: {error}") from error
        # A proxy could read plain HTTP, and has a loopback of its own.
        is_direct = not is_tls or is_loopback(self._host) or proxy_bypass(address.netloc)
        self._proxy = None if is_direct else _https_proxy()

    def connection(self) -> HTTPConnection:
        """One that is not yet open."""
        if self._tls is None:
            return HTTPConnection(self._host, self._port, timeout=SILENCE_SECONDS)
        host, port, login = self._proxy or (self._host, self._port, {})
        connection = HTTPSConnection(host, port, timeout=SILENCE_SECONDS, ssl_context=self._tls)
        if self._proxy:
            connection.set_tunnel(self._host, self._port, login)
        return connection

    def get(self, path: str, most_bytes: int, seconds: float, scratch: Path, wake: Callable[[], None]) -> "Request":
        """Begin a request. A large reply waits in a file with no name, in the folder `scratch`."""
        return Request(self, self._prefix + path, most_bytes, seconds, scratch, wake)

    def quote(self, said: str) -> str:
        """What a service said, fit for a log. It may have repeated the key."""
        return printable((said.replace(self._key, "***") if self._key else said)[:200])


def load_clients(sandboxes: list[Sandbox]) -> list[Client]:
    """One for each, or an error that names the entry."""
    clients = []
    for number, sandbox in enumerate(sandboxes, 1):
        try:
            clients.append(Client(sandbox))
        except ValueError as error:
            raise InputError(f"`sandboxes`, entry {number}: {error}") from None
    return clients


def _read_key(path: Path, scheme: str) -> str:
    """No error names the path, which may be the key itself, put there by mistake."""
    try:
        with path.open("rb") as file:
            words = "".join(text_lines(file)).split()
    except OSError as error:
        raise ValueError(f"`key_file` cannot be read ({error.strerror}); it names a file that holds the key") from None
    except InputError:
        words = []
    key = " ".join(words[1:] if words and words[0].lower() == scheme.lower() else words)
    if not 0 < len(key) <= _LONGEST_KEY or " " in key or not (key.isascii() and key.isprintable()):
        raise ValueError("`key_file` must hold the key on one line, and nothing else")
    return key


def _https_proxy() -> tuple[str, int, dict[str, str]] | None:
    """The host, port and login header of the proxy that the environment names."""
    url = getproxies().get("https")
    if not url:
        return None
    with suppress(ValueError):
        proxy = urlsplit(url if "://" in url else f"http://{url}")
        if proxy.scheme == "http" and proxy.hostname:
            login = f"{unquote(proxy.username)}:{unquote(proxy.password or '')}" if proxy.username else None
            return proxy.hostname, proxy.port or 80, make_headers(proxy_basic_auth=login)
    raise ValueError("the variable `https_proxy` must look like http://HOST:PORT")


class Request:
    """One GET, on a thread of its own. `wake` is called when it is over. A reply is counted in unpacked bytes."""

    def __init__(
        self, client: Client, path: str, most_bytes: int, seconds: float, scratch: Path, wake: Callable[[], None]
    ) -> None:
        self._seconds, self._deadline = seconds, time.monotonic() + seconds
        self._reply = Reply(tempfile.SpooledTemporaryFile(_HELD_IN_MEMORY_BYTES, dir=str(scratch)))  # noqa: SIM115
        self._socket: socket.socket | None = None
        self._is_done = False
        threading.Thread(target=self._run, args=(client, path, most_bytes, wake), daemon=True).start()

    def is_over(self) -> bool:
        """Whether `reply` may be called."""
        return self._is_done or time.monotonic() > self._deadline

    def reply(self) -> Reply:
        """Its body can be read until `close`."""
        if not self._is_done:
            return Reply(self._reply.body, failure=f"its reply took more than {self._seconds:,.0f} s")
        return self._reply

    def close(self) -> None:
        """Drop the reply, and break off the request if it is under way."""
        with suppress(OSError):
            if self._socket and not self._is_done:
                # Not the TLS socket's own method, which would pull its state away from the thread that is reading.
                socket.socket.shutdown(self._socket, socket.SHUT_RDWR)
        with suppress(OSError):
            self._reply.body.close()

    def _run(self, client: Client, path: str, most_bytes: int, wake: Callable[[], None]) -> None:
        connection, self._reply.failure = client.connection(), "the request failed"
        try:
            connection.connect()
            self._socket = connection.sock
            if not self._reply.body.closed:
                connection.request("GET", path, headers=client.headers, preload_content=False)
                self._receive(connection, most_bytes)
        except (OSError, ValueError, HTTPError, HTTPException) as error:
            self._reply.failure = client.quote(_in_words(error))
        finally:
            connection.close()
            self._is_done = True
            wake()

    def _receive(self, connection: HTTPConnection, most_bytes: int) -> None:
        reply = self._reply
        with connection.getresponse() as response:
            headers = response.headers
            reply.status, reply.location = response.status, headers.get("Location", "")
            reply.date = time_in(headers.get("Date", ""))
            reply.retry_after = seconds_in(headers.get("Retry-After", ""), reply.date or time.time())
            most_bytes = most_bytes if reply.status == 200 else _MOST_OF_AN_ERROR_BYTES
            reply.is_too_large = (response.length_remaining or 0) > most_bytes
            while not reply.is_too_large and (piece := response.read(_PIECE_BYTES)):
                reply.size += reply.body.write(piece)
                reply.is_too_large = reply.size > most_bytes
        reply.body.seek(0)
        reply.failure = ""


def _in_words(error: BaseException) -> str:
    while error.__cause__:
        error = error.__cause__
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted: {error.verify_message}; `ca_file` can name a private authority"
    if isinstance(error, TimeoutError):
        return f"it was silent for {SILENCE_SECONDS:,.0f} s"
    return getattr(error, "strerror", None) or str(error) or type(error).__name__
