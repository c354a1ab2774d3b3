"""Async mode."""

import logging
import threading
import time
from dataclasses import dataclass, field

from weir._errors import WeirError
from weir._rows import Floats, Keys, merge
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
    """

    def __init__(self, *, count: int = 20, wait: float = 0.05) -> None:
        super().__init__()
        require_positive(count=count, wait=wait)
        self._count = count
        self._wait = wait
        self._queues: dict[str, _Queue] = {}
        self._failure: Exception | None = None
        self._sending = False
        self._merged = 0  # How many pushes went into the latest send.

    def step(self) -> None:
        with self._lock:
            self._check()

    def flush(self) -> None:
        refused: Exception | None = None
        with self._lock:
            if self._outbox:
                self._failure = None  # That push is about to be tried again.
            while self._failure or self._sending or self._queues or self._outbox:
                if self._failure and not self._outbox:  # For good, but the rest must still go.
                    refused, self._failure = refused or self._failure, None
                    continue
                self._check()
                for queue in self._queues.values():
                    queue.due = 0
                self._lock.notify_all()
                self._lock.wait()
        if refused:
            raise refused

    def _take(self, table: Table, keys: Keys, rows: Floats) -> None:
        self._check()
        while (queue := self._queues.get(table.name)) and len(queue.pushes) >= self._count:
            self._lock.wait()
            self._check()
        queue = self._queues.setdefault(table.name, _Queue(time.monotonic() + self._wait))
        queue.pushes.append((keys, rows))
        if len(queue.pushes) >= self._count:
            queue.due = 0
        self._lock.notify_all()
        self._check()

    def _check(self) -> None:
        """Raises a failure once, or else sees that whatever is left is being sent."""
        if failure := self._failure:
            self._failure = None
            raise failure
        if not self._sending and (self._queues or self._outbox):
            # Not a daemon, so that a program which ends without closing still sends the rest.
            threading.Thread(target=self._send_all, name="weir-trainer", daemon=False).start()
            self._sending = True

    def _send_all(self) -> None:
        try:
            self._outbox.send()
            while due := self._next():
                table, queue = due
                self._merged = len(queue.pushes)
                self._outbox.append(table._prepare(*merge(queue.pushes, dense=table.dense)))
                self._outbox.send()
        except Exception as error:
            failure = error
            if isinstance(error, WeirError) and not self._outbox and self._merged > 1:
                failure = type(error)(f"{error}; all {self._merged} pushes in that send are lost")
            _log.warning("a push failed: %s", failure)  # There may be no next call.
            with self._lock:
                self._failure = failure
                self._sending = False
                self._lock.notify_all()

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
