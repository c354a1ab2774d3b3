"""HTTP to one server, with its failures as Weir's exceptions."""

import http.client
import json
import os
import ssl
import urllib.parse
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from weir._errors import (
    AccessError,
    ExhaustedError,
    InvalidError,
    ModelError,
    NotFoundError,
    TimedOutError,
    UnavailableError,
    UnsupportedError,
    WeirError,
)


class Connections:
    """Keeps as many connections open as have been needed at once. Thread-safe."""

    def __init__(
        self,
        url: str,
        timeout: float | None,
        *,
        api_key: str | None = None,
        ca_file: str | os.PathLike[str] | None = None,
    ) -> None:
        try:
            parts = urllib.parse.urlsplit(url if "://" in url else f"http://{url}")
            self._port = parts.port
        except ValueError as error:
            raise InvalidError(f"{url!r} is not a URL: {error}") from None
        if parts.scheme not in {"http", "https"} or not parts.hostname:
            raise InvalidError(f"the URL must be like http://localhost:8000, got {url!r}")
        self.url = parts.geturl().rstrip("/")
        self._host = parts.hostname
        self._prefix = parts.path.rstrip("/")
        self._tls = _tls_context(ca_file) if parts.scheme == "https" else None
        if api_key and not (api_key.strip().isascii() and api_key.strip().isprintable()):
            raise InvalidError("the API key must be printable ASCII")
        self._credentials = {"Authorization": f"Bearer {api_key.strip()}"} if api_key else {}
        self._timeout = timeout
        self._idle: list[http.client.HTTPConnection] = []

    def close(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    def json(self, path: str, body: object = None, *, method: str | None = None) -> Any:
        parts = [] if body is None else [json.dumps(body, default=lambda n: n.item()).encode()]
        return json.loads(
            self.send(path, parts, {"Content-Type": "application/json"}, method=method)[0]
        )

    def send(
        self,
        path: str,
        body: Sequence[bytes | memoryview],
        headers: Mapping[str, str],
        *,
        method: str | None = None,
    ) -> tuple[bytearray, http.client.HTTPMessage]:
        """Sends the parts of `body` from where they lie: by default a POST, or a GET of none."""
        method = method or ("POST" if body else "GET")
        try:
            # None is idle, or the server closed it.
            with suppress(IndexError, ConnectionError, ssl.SSLEOFError):
                return self._exchange(self._idle.pop(), method, path, body, headers)
            return self._exchange(self._connect(), method, path, body, headers)
        except WeirError:
            raise
        except TimeoutError:
            raise TimedOutError(f"{self.url} was silent for {self._timeout} s") from None
        except (OSError, http.client.HTTPException) as error:
            raise UnavailableError(f"no answer from {self.url}: {error}") from error

    def _connect(self) -> http.client.HTTPConnection:
        if not self._tls:
            return http.client.HTTPConnection(self._host, self._port, self._timeout)
        return http.client.HTTPSConnection(
            self._host, self._port, timeout=self._timeout, context=self._tls
        )

    def _exchange(
        self,
        connection: http.client.HTTPConnection,
        method: str,
        path: str,
        body: Sequence[bytes | memoryview],
        headers: Mapping[str, str],
    ) -> tuple[bytearray, http.client.HTTPMessage]:
        headers = {**headers, **self._credentials, "Content-Length": str(sum(map(len, body)))}
        try:
            # A server that refuses a body stops reading it, and its answer says why.
            with suppress(BrokenPipeError, ConnectionResetError):
                connection.request(method, self._prefix + path, body, headers)
            response = connection.getresponse()
            content = _read(response)
        except BaseException:
            connection.close()  # Which also withdraws the request.
            raise
        self._idle.append(connection)
        if response.status != 200:
            raise _error_of(response.status, content)
        return content, response.headers


def _tls_context(ca_file: str | os.PathLike[str] | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise InvalidError(f"can't read certificates from {ca_file}: {error}") from None


def _read(response: http.client.HTTPResponse) -> bytearray:
    """The body, in memory that arrays can share and write to."""
    if not response.length:
        return bytearray(response.read())
    content = bytearray(response.length)
    if (received := response.readinto(content)) < len(content):
        raise http.client.IncompleteRead(b"", len(content) - received)
    return content


def _error_of(status: int, content: bytearray) -> WeirError:
    message = f"HTTP {status}: {content[:200].decode(errors='replace')}"
    with suppress(ValueError, KeyError, TypeError):
        error = json.loads(content)["error"]
        message = error if isinstance(error, str) else error["message"]
    if status in {401, 403}:
        return AccessError(message)
    if status == 507:
        return ExhaustedError(message)
    if status == 404:
        return NotFoundError(message)
    if status == 501:
        return UnsupportedError(message)
    if status in {408, 429, 502, 503, 504}:
        # The protocol has one status for an expired timeout and for a full queue.
        return (TimedOutError if "request's timeout" in message else UnavailableError)(message)
    return (ModelError if status >= 500 else InvalidError)(message)
