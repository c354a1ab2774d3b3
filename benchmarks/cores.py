"""Keeps whatever is measured on one core and the load on another."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from benchmarks.errors import BenchmarkError

_LOAD_CPU, *_OTHER_CPUS = sorted(os.sched_getaffinity(0))


def move_to_load_core() -> None:
    """Pins the calling thread, and the processes it goes on to start, to the load's core."""
    os.sched_setaffinity(0, {_LOAD_CPU})


@contextmanager
def on_server_core() -> Iterator[None]:
    """Runs the block on the server's core. Processes started in it stay there."""
    if not _OTHER_CPUS:
        raise BenchmarkError("two cores are needed: one for the server and one for the load")
    # A hyperthread that shares the load's core is the last resort.
    cpu = min(_OTHER_CPUS, key=lambda other: _siblings(other) == _siblings(_LOAD_CPU))
    with _on({cpu}):
        yield


def on_all_cores() -> AbstractContextManager[None]:
    return _on({_LOAD_CPU, *_OTHER_CPUS})


@contextmanager
def _on(cpus: set[int]) -> Iterator[None]:
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cpus)
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def _siblings(cpu: int) -> str:
    path = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
    return path.read_text() if path.exists() else str(cpu)
