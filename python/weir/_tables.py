"""A client for a server's parameter tables."""

import os
import urllib.parse
from collections.abc import Iterator
from functools import partial
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from weir._connection import Connections
from weir._errors import InvalidError
from weir._rows import Floats, Keys, as_keys, as_rows, check_counts
from weir._table_link import Link, Push


class Table:
    """One table, from `Tables`. Threads may share it. A dense table takes None for keys."""

    def __init__(self, link: Link, info: dict[str, Any]) -> None:
        self._link = link
        self._path = _path_of(info["name"])
        self.name: str = info["name"]
        self.rule: str = info["rule"]
        self.dense: bool = info["kind"] == "dense"
        self.dim: int = info["dim"]
        self.push_dim: int = info["push_dim"]

    def info(self) -> dict[str, Any]:
        """Its settings, its number of rows, and counts of its use."""
        return self._link.json("GET", self._path)

    def pull(self, keys: ArrayLike | None = None, *, create: bool = False) -> Floats:
        """A row for each key. One that is missing is zeros, or with `create` is made."""
        return self.lookup(keys, create=create)[0]

    def lookup(
        self, keys: ArrayLike | None, *, create: bool = False
    ) -> tuple[Floats, NDArray[np.bool_]]:
        """The same, and whether each key has a row."""
        listed = self._keys(keys)
        query = {"create": "true"} if create else {}
        reply = self._link.binary(f"{self._path}/pull", query, listed)
        if self.dense:
            return np.frombuffer(reply, "<f4"), np.array(True)
        values = np.frombuffer(reply[: len(reply) - listed.size], "<f4")
        found = np.frombuffer(reply[len(reply) - listed.size :], np.bool_)
        return values.reshape(*listed.shape, self.dim), found.reshape(listed.shape)

    def push(self, keys: ArrayLike | None, values: ArrayLike) -> None:
        """Applies the table's rule, once however often it has to be sent."""
        self._prepare(*self._checked(keys, values)).send()

    def assign(self, keys: ArrayLike | None, values: ArrayLike) -> None:
        """Sets rows, whatever the rule."""
        listed = self._keys(keys)
        rows = as_rows(self.name, values, 1 if self.dense else listed.size, self.dim)
        self._link.binary(f"{self._path}/assign", self._count(listed), listed, rows)

    def erase(self, keys: ArrayLike) -> int:
        """Returns how many rows were dropped."""
        body = {"keys": self._keys(keys).ravel().tolist()}
        return int(self._link.json("POST", f"{self._path}/erase", body)["dropped"])

    def shrink(self) -> int:
        """Drops the rows that the rule no longer wants, and returns how many."""
        return int(self._link.json("POST", f"{self._path}/shrink")["dropped"])

    def save(
        self,
        snapshot: str,
        mode: Literal["all", "base", "delta"] = "all",
        *,
        since: str | None = None,
    ) -> dict[str, Any]:
        """Writes a snapshot on the server."""
        body = {"snapshot": snapshot, "mode": mode, "since": since}
        return self._link.json("POST", f"{self._path}/save", body)

    def __deepcopy__(self, _memo: object) -> Self:
        """The rows are on the server, so a copy of a model shares them."""
        return self

    def __repr__(self) -> str:
        kind = "dense" if self.dense else "sparse"
        return f"<weir.Table {self.name!r}: {kind}, dim {self.dim}, {self.rule}>"

    def _keys(self, keys: ArrayLike | None) -> Keys:
        return as_keys(self.name, keys, dense=self.dense)

    def _count(self, keys: Keys) -> dict[str, object]:
        return {} if self.dense else {"keys": keys.size}

    def _checked(self, keys: ArrayLike | None, values: ArrayLike) -> tuple[Keys, Floats]:
        listed = self._keys(keys).ravel()
        rows = as_rows(self.name, values, 1 if self.dense else listed.size, self.push_dim)
        if self.rule == "ctr":
            check_counts(self.name, rows)
        return listed, rows

    def _prepare(self, keys: Keys, rows: Floats, **fields: object) -> Push:
        return Push(self._link, f"{self._path}/push", self._count(keys) | fields, keys, rows)


class Tables:
    """The tables of the server at `url`. Threads may share it.

    `timeout` is how many seconds the server may stay silent. While it is out of reach or busy,
    pulls, pushes and assignments are sent again, for up to `retry_for` seconds.
    """

    def __init__(
        self,
        url: str = "http://127.0.0.1:8000",
        *,
        timeout: float | None = 300,
        retry_for: float = 30,
        api_key: str | None = None,
        ca_file: str | os.PathLike[str] | None = None,
    ) -> None:
        connect = partial(Connections, url, timeout, api_key=api_key, ca_file=ca_file)
        self._link = Link(connect, retry_for)

    def create(
        self,
        name: str,
        *,
        dim: int,
        kind: Literal["sparse", "dense"] = "sparse",
        rule: Literal["sum", "sgd", "adagrad", "adam", "ctr"] = "sum",
        **settings: float | str,
    ) -> Table:
        """Makes a table, or opens one that has the same settings, so every trainer may call it."""
        spec = {"kind": kind, "dim": dim, "rule": rule, **settings}
        return Table(self._link, self._link.json("PUT", _path_of(name), spec))

    def __getitem__(self, name: str) -> Table:
        return Table(self._link, self._link.json("GET", _path_of(name)))

    def __iter__(self) -> Iterator[str]:
        return (info["name"] for info in self._link.json("GET", "/weir/tables")["tables"])

    def drop(self, name: str) -> None:
        self._link.json("DELETE", _path_of(name))

    def load(self, name: str, snapshot: str) -> Table:
        """Loads a snapshot on the server, and makes the table if need be."""
        self._link.json("POST", f"{_path_of(name)}/load", {"snapshot": snapshot})
        return self[name]

    def close(self) -> None:
        self._link.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _path_of(name: str) -> str:
    if not name:
        raise InvalidError("a table's name must not be empty")
    return f"/weir/tables/{urllib.parse.quote(name, safe='')}"
