"""Brings the core's results to whoever waits for them.

The core never takes the GIL or blocks a Python thread. Callers wait on a Future, which leaves the
GIL free, lets Ctrl-C through, and suits asyncio too.
"""

import asyncio
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, Generic, TypeAlias, TypeVar

from weir import _core
from weir._errors import from_core

T = TypeVar("T")
Done: TypeAlias = Callable[[Any, tuple[str, str] | None], None]


class Courier:
    """The thread that empties the core's mailbox. A process needs one."""

    def __init__(self) -> None:
        self._bell = _core.open_mailbox()
        self._stopping = False
        self._thread = threading.Thread(target=self._run, name="weir-courier", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopping = True
        os.write(self._bell, (1).to_bytes(8, "little"))
        self._thread.join()

    def _run(self) -> None:
        while not self._stopping:
            os.read(self._bell, 8)
            _deliver()


def _deliver() -> None:
    for done, value, error in _core.take_mail():
        done(value, error)


def settle(future: Future[Any], value: Any, error: tuple[str, str] | None) -> None:
    if future.set_running_or_notify_cancel():
        future.set_exception(from_core(*error)) if error else future.set_result(value)


class Call(Generic[T]):
    """A request in flight. It is withdrawn if the wait for it is interrupted."""

    def __init__(
        self, start: Callable[[Done], _core.RequestHandle], finish: Callable[[Any], T]
    ) -> None:
        future: Future[Any] = Future()
        self._future = future
        self._finish = finish
        try:
            self._handle = start(lambda value, error: settle(future, value, error))
        except _core.Refusal as refusal:
            raise from_core(*refusal.args) from None

    def wait(self) -> T:
        try:
            return self._finish(self._future.result())
        finally:
            self._withdraw()

    async def wait_async(self) -> T:
        try:
            return self._finish(await asyncio.wrap_future(self._future))
        finally:
            self._withdraw()

    def _withdraw(self) -> None:
        if self._future.cancel():
            self._handle.cancel()
