"""Geo mode."""

from collections import defaultdict

import numpy as np
from numpy.typing import ArrayLike

from weir._errors import InvalidError
from weir._rows import Floats, Keys, merge
from weir._tables import Table
from weir._trainer import Trainer, require_positive

_DENSE_KEY = 0


class _Copy:
    """A trainer's own version of a table: for each key, the snapshot plus the lead."""

    def __init__(self) -> None:
        self.snapshot: dict[int, Floats] = {}
        self.lead: dict[int, Floats] = {}
        self.changed: set[int] = set()


class GeoTrainer(Trainer):
    """One of `trainers` that each train a copy of their own by SGD, on tables whose rule is sum.

    After every `every` steps it sends (copy - snapshot) / trainers for the rows that it changed,
    and from then on sees what the others have sent.
    """

    def __init__(self, *, trainers: int, learning_rate: float, every: int = 100) -> None:
        super().__init__()
        require_positive(trainers=trainers, learning_rate=learning_rate, every=every)
        self._trainers = np.float32(trainers)
        self._learning_rate = np.float32(learning_rate)
        self._every = every
        self._steps = 0
        self._copies: defaultdict[str, _Copy] = defaultdict(_Copy)

    def add(self, table: Table) -> None:
        if table.rule != "sum":
            raise InvalidError(
                f"geo mode needs the rule sum, but table {table.name!r} has {table.rule}"
            )
        super().add(table)

    def pull(self, table: Table, keys: ArrayLike | None = None, *, create: bool = True) -> Floats:
        asked = table._keys(keys)
        listed = _listed(table, asked)
        with self._lock:
            self.add(table)
            copy = self._copies[table.name]
            fresh: dict[int, Floats] = {}
            if new := [key for key in dict.fromkeys(listed) if key not in copy.snapshot]:
                pulled = table.pull(None if table.dense else new, create=create)
                fresh = dict(zip(new, pulled.reshape(-1, table.dim), strict=True))
            if create:  # Otherwise they may be the zeros of rows that don't exist yet.
                copy.snapshot |= fresh
            rows = np.empty((len(listed), table.dim), np.float32)
            for row, key in zip(rows, listed, strict=True):
                row[:] = (fresh[key] if key in fresh else copy.snapshot[key]) + copy.lead.get(
                    key, 0
                )
        return rows[0] if table.dense else rows.reshape(*asked.shape, table.dim)

    def step(self) -> None:
        with self._lock:
            self._steps += 1
            if self._steps >= self._every:
                self.flush()

    def flush(self) -> None:
        with self._lock:
            for name, copy in self._copies.items():
                if copy.changed:
                    self._outbox.append(self._tables[name]._prepare(*self._share(name, copy)))
            self._outbox.send()
            # The next pull takes a new snapshot, which adds the server's change to the copy.
            for copy in self._copies.values():
                copy.snapshot.clear()
            self._steps = 0

    def _share(self, name: str, copy: _Copy) -> tuple[Keys, Floats]:
        """Moves this trainer's share of each lead into the snapshot, and returns the shares."""
        keys = sorted(copy.changed)
        shares = np.stack([copy.lead[key] for key in keys]) / self._trainers
        for key, share in zip(keys, shares, strict=True):
            copy.lead[key] -= share
            if key in copy.snapshot:
                copy.snapshot[key] += share
        copy.changed.clear()
        return np.array([] if self._tables[name].dense else keys, np.uint64), shares

    def _take(self, table: Table, keys: Keys, rows: Floats) -> None:
        keys, rows = merge([(keys, rows)], dense=table.dense)
        copy = self._copies[table.name]
        for key, row in zip(_listed(table, keys), rows, strict=True):
            copy.lead[key] = copy.lead.get(key, 0) - self._learning_rate * row
            copy.changed.add(key)


def _listed(table: Table, keys: Keys) -> list[int]:
    return [_DENSE_KEY] if table.dense else keys.ravel().tolist()
