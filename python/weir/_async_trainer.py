"""Async mode."""

import logging
import threading
import time
from dataclasses import dataclass, field

from weir._errors import InvalidError
from weir._rows import Floats, Keys, merge
from weir._table_link import REFUSALS
from weir._tables import Table
from weir._trainer import Trainer, require_positive

_log = logging.getLogger("weir")


@dataclass
class _Queue:
    due: float
    pushes: list[tuple[Keys, Floats]] = field(default_factory=list)


class AsyncTrainer(Trainer):
    """Waits for no other trainer, and sends from a thread of its own.

    A table's pushes go as one when there are `count` of them, or the first is `wait` seconds old.
    A push blocks while `count` are queued already. The next call raises what a send failed with.
    A push that the server refuses fails alone.
    """

    def __init__(self, *, count: int = 20, wait: float = 0.05) -> None:
        super().__init__()
        require_positive(count=count, wait=wait)
        self._count = count
        self._wait = wait
        self._queues: dict[str, _Queue] = {}
        self._failure: Exception | None = None  # Of a push that is kept. It ends the thread.
        self._refusal: Exception | None = None  # Of one that can never succeed.
        self._sending = False
        # The pushes that were merged into the one in the outbox, if there were several.
        self._merged: list[tuple[Table, Keys, Floats]] = []

    def step(self) -> None:
        with self._lock:
            self._check()

    def flush(self) -> None:
        with self._lock:
            if self._outbox:
                self._failure = None  # That push is about to be tried again.
            while self._failure or self._sending or self._queues or self._outbox:
                self._resume()
                for queue in self._queues.values():
                    queue.due = 0
                self._lock.notify_all()
                self._lock.wait()
            self._check()

    def _take(self, table: Table, keys: Keys, rows: Floats) -> None:
        self._resume()
        while (queue := self._queues.get(table.name)) and len(queue.pushes) >= self._count:
            self._lock.wait()
            self._resume()
        queue = self._queues.setdefault(table.name, _Queue(time.monotonic() + self._wait))
        queue.pushes.append((keys, rows))
        if len(queue.pushes) >= self._count:
            queue.due = 0
        self._lock.notify_all()
        self._check()  # Only now, so that an earlier push's refusal doesn't cost this one.

    def _check(self) -> None:
        """Raises a failure once, or else sees that whatever is left is being sent."""
        self._resume()
        if refusal := self._refusal:
            self._refusal = None
            raise refusal

    def _resume(self) -> None:
        if failure := self._failure:
            self._failure = None
            raise failure
        if not self._sending and (self._queues or self._outbox):
            # Not a daemon, so that a program which ends without closing still sends the rest.
            threading.Thread(target=self._send_all, name="weir-trainer", daemon=False).start()
            self._sending = True

    def _send_all(self) -> None:
        try:
            self._send_outbox()
            while due := self._next():
                table, queue = due
                if len(queue.pushes) > 1:
                    self._merged = [(table, *push) for push in queue.pushes]
                self._outbox.append(table._prepare(*merge(queue.pushes, dense=table.dense)))
                self._send_outbox()
        except Exception as error:
            _log.warning("a push failed: %s", error)  # There may be no next call.
            with self._lock:
                self._failure = error
                self._sending = False
                self._lock.notify_all()

    def _send_outbox(self) -> None:
        while self._outbox:
            try:
                self._outbox.send()
            except REFUSALS as error:
                # Valkey may have applied some rows of a push that it refuses, and then says so.
                if (
                    self._merged
                    and isinstance(error, InvalidError)
                    and "partly applied" not in str(error)
                ):
                    self._outbox.extend(
                        table._prepare(keys, rows) for table, keys, rows in self._merged
                    )
                else:
                    _log.warning("a push was refused: %s", error)
                    with self._lock:
                        self._refusal = self._refusal or error
            self._merged = []

    def _next(self) -> tuple[Table, _Queue] | None:
        """Blocks until a queue is due. With none left, the thread's work is over."""
        with self._lock:
            while self._queues:
                name, queue = min(self._queues.items(), key=lambda item: item[1].due)
                if (left := queue.due - time.monotonic()) <= 0:
                    self._lock.notify_all()
                    return self._tables[name], self._queues.pop(name)
                self._lock.wait(left)
            self._sending = False
            self._lock.notify_all()
            return None
