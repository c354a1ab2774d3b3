"""HTTP to one server, with its failures as Weir's exceptions."""

import http.client
import json
import urllib.parse
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from weir._errors import (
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

    def __init__(self, url: str, timeout: float | None) -> None:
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
        self._secure = parts.scheme == "https"
        self._timeout = timeout
        self._idle: list[http.client.HTTPConnection] = []

    def close(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    def json(self, path: str, body: object = None) -> Any:
        parts = [] if body is None else [json.dumps(body, default=lambda n: n.item()).encode()]
        return json.loads(self.send(path, parts, {"Content-Type": "application/json"})[0])

    def send(
        self, path: str, body: Sequence[bytes | memoryview], headers: Mapping[str, str]
    ) -> tuple[bytearray, http.client.HTTPMessage]:
        """POSTs the parts of `body` from where they lie, or GETs if there are none."""
        try:
            with suppress(IndexError, ConnectionError):  # None is idle, or the server closed it.
                return self._exchange(self._idle.pop(), path, body, headers)
            kind = http.client.HTTPSConnection if self._secure else http.client.HTTPConnection
            fresh = kind(self._host, self._port, timeout=self._timeout)
            return self._exchange(fresh, path, body, headers)
        except WeirError:
            raise
        except TimeoutError:
            raise TimedOutError(f"{self.url} was silent for {self._timeout} s") from None
        except (OSError, http.client.HTTPException) as error:
            raise UnavailableError(f"no answer from {self.url}: {error}") from error

    def _exchange(
        self,
        connection: http.client.HTTPConnection,
        path: str,
        body: Sequence[bytes | memoryview],
        headers: Mapping[str, str],
    ) -> tuple[bytearray, http.client.HTTPMessage]:
        headers = {**headers, "Content-Length": str(sum(map(len, body)))}
        try:
            # A server that refuses a body stops reading it, and its answer says why.
            with suppress(BrokenPipeError, ConnectionResetError):
                connection.request("POST" if body else "GET", self._prefix + path, body, headers)
            response = connection.getresponse()
            content = _read(response)
        except BaseException:
            connection.close()  # Which also withdraws the request.
            raise
        self._idle.append(connection)
        if response.status != 200:
            raise _error_of(response.status, content)
        return content, response.headers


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
    if status == 404:
        return NotFoundError(message)
    if status == 501:
        return UnsupportedError(message)
    if status in {408, 429, 502, 503, 504}:
        # The protocol has one status for an expired timeout and for a full queue.
        return (TimedOutError if "request's timeout" in message else UnavailableError)(message)
    return (ModelError if status >= 500 else InvalidError)(message)
