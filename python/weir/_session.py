"""The life of the models in this process: opening, closing, forking and exiting."""

import atexit
import os
import re
import sys
import threading
import weakref
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from types import TracebackType
from typing import Any, Self

from weir import _core
from weir._errors import LoadError, ModelError, UnavailableError, from_core
from weir._mail import Courier, settle
from weir._settings import Settings, as_yaml

HOME = Path(__file__).parent


class _Process:
    """What must end before the interpreter does, lest a model run while its runtime is unloaded."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.courier: Courier | None = None
        self.open: dict[Future[Any], weakref.ref[Session]] = {}  # By what tells of their closing.

    def add(self, session: "Session", closed: Future[Any]) -> None:
        with self.lock:
            self.courier = self.courier or Courier()
        self.open[closed] = weakref.ref(session)
        closed.add_done_callback(self.open.pop)

    def exit(self) -> None:
        for closed, reference in list(self.open.items()):
            if session := reference():
                session._close(patiently=False)
            closed.result()
        if self.courier:
            self.courier.stop()


_process = _Process()


def _forget_the_parent() -> None:
    global _process
    _process = _Process()


os.register_at_fork(after_in_child=_forget_the_parent)
atexit.register(lambda: _process.exit())


class Session:
    """Models that are loaded, until `close`, the end of a `with`, or the last reference."""

    def __init__(
        self,
        models: Sequence[str | os.PathLike[str]],
        settings: Settings,
        server: _core.Frontend | None = None,
        aliases: Mapping[str, str] | None = None,
        hosting: _core.Hosting | None = None,
    ) -> None:
        hosting = hosting or _core.Hosting()
        hosting.python = os.environ.get("WEIR_PYTHON") or sys.executable
        try:
            self._native = _core.Session(
                as_yaml(settings),
                HOME,
                settings.get("data_dir"),
                settings.get("valkey"),
                hosting,
            )
        except _core.Refusal as refusal:
            code, message = refusal.args
            raise from_core(code, re.sub(r" \(line \d+\)", "", message)) from None
        self._process = _process
        self._closing = False
        self._closed: Future[Any] = Future()
        opened: Future[tuple[list[str], str, str | None]] = Future()
        _process.add(self, self._closed)
        try:
            self._native.open(
                [os.fspath(model) for model in models],
                settings.get("model_file"),
                bool(settings.get("refresh")),
                server,
                dict(aliases or {}),
                partial(settle, opened),
                partial(settle, self._closed),
            )
        except Exception:
            self._closed.set_result(None)
            raise
        try:
            self._names, self._url, self._grpc_address = opened.result()
        except (UnavailableError, ModelError) as error:
            raise LoadError(*error.args) from None
        except BaseException:
            self._native.close(False)
            raise

    def close(self) -> None:
        """Refuses new requests, gives those in flight 10 seconds, and frees the models."""
        self._close(patiently=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, _: BaseException | None, __: TracebackType | None
    ) -> None:
        self._close(patiently=kind is not KeyboardInterrupt)

    def _close(self, *, patiently: bool) -> None:
        self._closing = True
        if self._process is _process:
            self._native.close(patiently)
            self._closed.result()

    def _live(self) -> _core.Session:
        if self._process is not _process:
            raise UnavailableError("a model does not survive a fork; load it in the child process")
        if self._closing:
            raise UnavailableError("the model is closed")
        return self._native
