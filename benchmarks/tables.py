"""Parameter tables against Valkey, over loopback, with each server on the same one core."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import mean, median

import numpy as np

from benchmarks import cores, report, table_stores
from benchmarks.errors import BenchmarkError
from benchmarks.goals import Verdict
from benchmarks.table_stores import Keys, Message, Rows, Store, Valkey, Weir

_ROWS = 10_000_000
_DIM = 16
_KEYS_A_REQUEST = 1000
_REQUESTS = 4000  # Uniformly they touch 240 MB of rows, so no cache holds them.
_ZIPF_EXPONENT = 0.99
_ROUNDS = 3
_SECONDS = 2
_WEIR_PUSH_SECONDS = 6  # Long enough for RocksDB to compact.

Pair = tuple[Weir, Valkey]


def measure(weir: Path) -> Iterator[Verdict]:
    yield _merge(weir.with_name("merge_benchmark"))
    random = np.random.default_rng(0)
    keys = random.integers(2**64, size=_ROWS, dtype=np.uint64)
    shape = (_REQUESTS, _KEYS_A_REQUEST)
    shares = np.cumsum(np.arange(1, _ROWS + 1) ** -_ZIPF_EXPONENT)
    ranks = np.searchsorted(shares, random.uniform(0, shares[-1], shape))
    # Shuffled, so that popular rows are not neighbours.
    draws = {"Zipf": random.permutation(keys)[ranks], "uniform": random.choice(keys, shape)}

    with table_stores.weir(weir) as ours, table_stores.valkey() as theirs:
        stores = (ours, theirs)
        empty = [_resident_bytes(store) for store in stores]
        _fill(stores, keys, draws["uniform"][0])
        yield _memory(stores, empty)
        for name, drawn in draws.items():
            ratio, measured = _race(stores, drawn, lambda store, some: store.pull(some, _DIM))
            yield Verdict(f"Pulls, {name}", "4x Valkey's MGET", measured, ratio >= 4)
        for name, drawn in draws.items():
            yield from _pushes(stores, name, drawn)


def _pushes(stores: Pair, name: str, drawn: Keys) -> Iterator[Verdict]:
    """Valkey syncs pipelined SETs as they arrive, and an MSET once, so both are tried."""
    weir, valkey = stores
    ways = {
        "Weir": (weir, weir.push),
        "pipelined SET": (valkey, valkey.push),
        "MSET": (valkey, valkey.load),
    }
    messages = {way: [send(some, _rows(some)) for some in drawn] for way, (_, send) in ways.items()}
    rates: dict[str, list[float]] = {way: [] for way in ways}
    for _ in range(_ROUNDS):
        for way, (store, _) in ways.items():
            seconds = _WEIR_PUSH_SECONDS if store is weir else _SECONDS
            rate = store.rate(messages[way], seconds)
            # Compaction that a round leaves behind is part of its cost.
            rates[way].append(rate * seconds / (seconds + _wait_until_idle(stores)))
    ours = mean(rates.pop("Weir"))
    for way, theirs in rates.items():
        ratio, measured = _compared(ours, mean(theirs))
        goal = f"Valkey's {way}, with appendfsync always"
        yield Verdict(f"Pushes, {name}", goal, measured, ratio >= 1)


def _merge(program: Path) -> Verdict:
    """By the bytes of one vector, although merging reads two where copying reads one."""
    with cores.on_server_core():
        figures = json.loads(subprocess.check_output([program]))
    merge, copy = figures["merge_gb_per_s"], figures["memcpy_gb_per_s"]
    measured = f"{merge / copy:.2f}x: {merge:.1f} GB/s against {copy:.1f}"
    return Verdict("Dense merge", "0.8x memcpy", measured, merge >= 0.8 * copy)


def _rows(keys: Keys) -> Rows:
    return np.add.outer(keys % 9973, np.arange(_DIM)).astype(np.float32)


def _fill(stores: Pair, keys: Keys, sample: Keys) -> None:
    stores[0].create(_DIM)
    for store in stores:
        for some in np.array_split(keys, _ROWS // 10_000):
            store.ask(store.load(some, _rows(some)))
        if not store.ask(store.pull(sample, _DIM)).endswith(store.answer(_rows(sample))):
            raise BenchmarkError(f"{type(store).__name__} gave the wrong rows")
    _wait_until_idle(stores)


def _memory(stores: Pair, empty: Sequence[int]) -> Verdict:
    """The growth of the whole process, and so with RocksDB's buffers."""
    payload = _ROWS * (8 + 4 * _DIM)
    ours, theirs = np.subtract([_resident_bytes(store) for store in stores], empty) / payload
    measured = f"{ours:.2f}x, {ours * payload / 1e6:.0f} MB; Valkey {theirs:.2f}x"
    return Verdict("Memory of a table", "1.5x keys plus values", measured, ours <= 1.5)


def _race(
    stores: Pair, drawn: Keys, encode: Callable[[Weir | Valkey, Keys], Message]
) -> tuple[float, str]:
    messages = {store: [encode(store, some) for some in drawn] for store in stores}
    rates: dict[Store, list[float]] = {store: [] for store in stores}
    for _ in range(_ROUNDS):
        for store in stores:
            rates[store].append(store.rate(messages[store], _SECONDS))
            _wait_until_idle(stores)
    return _compared(*(median(rates[store]) for store in stores))


def _compared(*request_rates: float) -> tuple[float, str]:
    ours, theirs = (rate * _KEYS_A_REQUEST / 1e6 for rate in request_rates)
    return ours / theirs, f"{ours / theirs:.2f}x: {ours:.2f}M keys/s against {theirs:.2f}M"


def _wait_until_idle(stores: Pair) -> float:
    """So that one's compaction doesn't slow the other. Gives the CPU seconds that they took."""

    def ticks() -> int:
        stats = [Path(f"/proc/{store.pid}/stat").read_text().split() for store in stores]
        return sum(int(stat[13]) + int(stat[14]) for stat in stats)

    start = ticks()
    before, now = -sys.maxsize, start
    while now - before > 2:
        time.sleep(0.3)
        before, now = now, ticks()
    return (now - start) / os.sysconf("SC_CLK_TCK")


def _resident_bytes(store: Store) -> int:
    status = Path(f"/proc/{store.pid}/status").read_text()
    return int(status.partition("VmRSS:")[2].split()[0]) * 1024


if __name__ == "__main__":
    cores.move_to_load_core()
    print(report.goals(list(measure(Path(sys.argv[1]).absolute()))))
