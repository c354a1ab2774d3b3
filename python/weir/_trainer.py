"""How a trainer's gradients reach the tables: what all modes share, and sync mode."""

import math
import threading
from abc import ABC, abstractmethod
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from weir._errors import InvalidError
from weir._rows import Floats, Keys, merge
from weir._table_link import Outbox
from weir._tables import Table


class Trainer(ABC):
    """One process's part in training. Use it in a `with` block, or close it.

    A push that fails for a passing reason is kept, and the next `step` or `flush` sends it again.
    """

    def __init__(self) -> None:
        self._lock = threading.Condition()
        self._outbox = Outbox()
        self._tables: dict[str, Table] = {}
        self._closed = False

    def add(self, table: Table) -> None:
        """Makes a table take part. Pulling or pushing does so too."""
        with self._lock:
            if self._closed:
                raise InvalidError("the trainer is closed")
            if self._tables.setdefault(table.name, table)._link is not table._link:
                raise InvalidError(f"the trainer has a table {table.name!r} from another `Tables`")

    def pull(self, table: Table, keys: ArrayLike | None = None, *, create: bool = True) -> Floats:
        """The rows to train on."""
        self.add(table)
        return table.pull(keys, create=create)

    def push(self, table: Table, keys: ArrayLike | None, gradients: ArrayLike) -> None:
        """Takes a copy, and refuses at once what the table would."""
        listed, rows = table._checked(keys, gradients)
        with self._lock:
            self.add(table)
            self._take(table, listed.copy(), rows.copy())

    @abstractmethod
    def step(self) -> None:
        """Ends a step of training."""

    @abstractmethod
    def flush(self) -> None:
        """Returns once the server has acknowledged all that was pushed."""

    def close(self) -> None:
        """Flushes. If that fails the trainer stays open, with what it could not send."""
        with self._lock:
            self.flush()
            self._closed = True

    def __deepcopy__(self, _memo: object) -> Self:
        """A copy of a model takes part in the same training."""
        return self

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def _take(self, table: Table, keys: Keys, rows: Floats) -> None:
        """Called with the lock held."""


class SyncTrainer(Trainer):
    """Number `rank`, from 0, of `trainers` that step together. The server applies their mean.

    All must have the same tables. `timeout` is how many seconds a step waits for the others.
    """

    def __init__(self, *, rank: int, trainers: int, timeout: float = 60) -> None:
        super().__init__()
        if not 0 <= rank < trainers:
            raise InvalidError(f"rank must be from 0 to trainers - 1, got {rank} of {trainers}")
        require_positive(timeout=timeout)
        self._step = {"rank": rank, "trainers": trainers, "timeout_ms": math.ceil(timeout * 1000)}
        self._queued: dict[str, list[tuple[Keys, Floats]]] = {}

    def step(self) -> None:
        """Waits for the others. If one is missing it raises TimedOutError, and may be repeated."""
        with self._lock:
            if not self._outbox:
                # In one order everywhere, or two trainers could wait at different tables.
                for name, table in sorted(self._tables.items()):
                    pushes = self._queued.pop(name, None) or [_no_gradient(table)]
                    keys, rows = merge(pushes, dense=table.dense)
                    self._outbox.append(table._prepare(keys, rows, **self._step))
            self._outbox.send()

    def flush(self) -> None:
        with self._lock:
            while self._outbox or self._queued:
                self.step()

    def __exit__(self, *failure: object) -> None:
        # Half a step must not be applied, nor a failed one be waited for again.
        if failure[0] is not None:
            self._outbox.clear()
            self._queued.clear()
        self.close()

    def _take(self, table: Table, keys: Keys, rows: Floats) -> None:
        self._queued.setdefault(table.name, []).append((keys, rows))


def _no_gradient(table: Table) -> tuple[Keys, Floats]:
    return np.empty(0, np.uint64), np.zeros((1 if table.dense else 0, table.push_dim), np.float32)


def require_positive(**numbers: float) -> None:
    for name, number in numbers.items():
        if not 0 < number < math.inf:
            raise InvalidError(f"{name} must be a number above 0, got {number}")
