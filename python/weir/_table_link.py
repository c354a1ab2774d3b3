"""Requests to the table routes, and what makes it safe to send them again."""

import os
import time
import urllib.parse
import uuid
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weir._connection import Connections
from weir._errors import InvalidError, NotFoundError, UnavailableError, UnsupportedError
from weir._rows import Floats, Keys

# A push that fails with one of these would fail again.
REFUSALS = (InvalidError, NotFoundError, UnsupportedError)

_BINARY = {"Content-Type": "application/octet-stream"}


class Link:
    """Thread-safe. A forked process gets connections and push ids of its own."""

    def __init__(self, connect: Callable[[], Connections], retry_for: float) -> None:
        self._connect = connect
        self._retry_for = retry_for
        self._start()

    def _start(self) -> None:
        self._http = self._connect()
        self._ids: list[tuple[str, int]] = []
        self._process = os.getpid()

    def _leave_parent(self) -> None:
        if self._process != os.getpid():
            self._start()

    def close(self) -> None:
        self._http.close()

    def json(self, method: str, path: str, body: object = None) -> dict[str, Any]:
        # Sent once only: a kept connection that breaks is tried again, and a shrink must not be.
        with closing(self._connect()) as http:
            reply: dict[str, Any] = http.json(path, body, method=method)
        return reply

    def binary(self, path: str, query: Mapping[str, object], *arrays: NDArray[Any]) -> memoryview:
        self._leave_parent()
        target = f"{path}?{urllib.parse.urlencode(query)}" if query else path
        body = [array.ravel().view(np.uint8).data for array in arrays if array.size]
        give_up = time.monotonic() + self._retry_for
        pause = 0.01
        while True:
            try:
                return memoryview(self._http.send(target, body, _BINARY, method="POST")[0])
            except UnavailableError:
                if time.monotonic() + pause > give_up:
                    raise
            time.sleep(pause)
            pause = min(pause * 2, 1)

    def take_id(self) -> tuple[str, int]:
        """A client's pushes must arrive in order, so each push in flight has a client to itself."""
        self._leave_parent()
        with suppress(IndexError):
            client, sequence = self._ids.pop()
            return client, sequence + 1
        return uuid.uuid4().hex, 1

    def return_id(self, used: tuple[str, int]) -> None:
        self._ids.append(used)


class Push:
    """Applies once, however often it is sent."""

    def __init__(
        self, link: Link, path: str, query: Mapping[str, object], keys: Keys, rows: Floats
    ) -> None:
        self._link = link
        self._path = path
        self._id = link.take_id()
        self._query = {**query, "client": self._id[0], "sequence": self._id[1]}
        self._body = (keys, rows)

    def send(self) -> None:
        """Not to be called again once it has returned."""
        self._link.binary(self._path, self._query, *self._body)
        self._link.return_id(self._id)


class Outbox(deque[Push]):
    def send(self) -> None:
        """Sends each in turn, until one fails. That one stays, unless it can never succeed."""
        while self:
            try:
                self[0].send()
            except REFUSALS:
                self.popleft()
                raise
            self.popleft()
