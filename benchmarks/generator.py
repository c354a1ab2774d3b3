"""Weir's load generator beside wrk and perf_analyzer, on the same one core and the same server."""

import resource
import time
from collections.abc import Callable, Iterator
from dataclasses import astuple
from functools import partial

import numpy as np
from numpy.typing import NDArray

from benchmarks import models, servers
from benchmarks.goals import Verdict
from benchmarks.load import Load, lasting
from benchmarks.process import HOST, serving
from benchmarks.protocol import Request, encode_request
from benchmarks.yardsticks import perf_analyzer, wrk

_WRK_SHARE = 0.7
_WRK_CLIENTS = 64
_AGREEMENT = 0.1
_ROWS = 64  # Enough that the server sets the pace, whichever client asks.
_CLIENTS = 8
_PAIRS = 4  # A repeat, since a machine drifts by more than the two may differ.


def measure(load: Load, repeats: int, seconds: int) -> Iterator[Verdict]:
    """Each ratio is the median over pairs of runs, one straight after the other."""
    yield from _beside_wrk(load, repeats, seconds)
    yield from _beside_perf_analyzer(load, repeats, seconds)


def _beside_wrk(load: Load, repeats: int, seconds: int) -> Iterator[Verdict]:
    """Even on the cheapest model the server may set the pace, so CPU time is judged too."""
    body = encode_request(Request({"x": np.ones((1, 1), np.float32)}, binary_outputs=False))
    with serving(servers.weir(load.weir), models.negation()) as endpoint:
        run = (endpoint.infer_url, [body], _WRK_CLIENTS, seconds)
        ours = partial(_with_cpu_time, lambda: load.cycle(*run).rate)
        theirs = partial(_with_cpu_time, partial(wrk.rate, run[0], body, _WRK_CLIENTS, seconds))
        pairs = np.array([(ours(), theirs()) for _ in range(repeats)])
    for index, work in enumerate(("requests a second", "requests a second of its CPU time")):
        ratio, measured = _compare(pairs[:, :, index])
        yield Verdict(f"Generator, {work}", f"{_WRK_SHARE}x wrk", measured, ratio >= _WRK_SHARE)


def _beside_perf_analyzer(load: Load, repeats: int, seconds: int) -> Iterator[Verdict]:
    with serving(servers.weir(load.weir), models.perceptron()) as endpoint:
        model = endpoint.model_name
        flags = [f"--model={model}", f"--rows={_ROWS}", f"--concurrency={_CLIENTS}"]
        for protocol, port in (("http", endpoint.port), ("grpc", endpoint.grpc_port)):
            address = f"{HOST}:{port}"
            ours = partial(load.measure, f"{protocol}://{address}", *flags, *lasting(seconds))
            theirs = partial(
                perf_analyzer.measure, address, model, _CLIENTS, seconds, protocol, _ROWS
            )
            runs = range(_PAIRS * repeats)
            pairs = np.array([(astuple(ours()), astuple(theirs())) for _ in runs])
            for index, work in enumerate(("requests a second", "median latency in ms")):
                ratio, measured = _compare(pairs[:, :, index])
                goal = f"within {_AGREEMENT:.0%} of perf_analyzer"
                met = abs(ratio - 1) <= _AGREEMENT
                yield Verdict(f"Generator, {protocol}, {work}", goal, measured, met)


def _with_cpu_time(run: Callable[[], float]) -> tuple[float, float]:
    """The rate of a run in a child process, and that over the share of a core that it took."""

    def cpu_seconds() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    start, before = time.perf_counter(), cpu_seconds()
    rate = run()
    return rate, rate * (time.perf_counter() - start) / (cpu_seconds() - before)


def _compare(pairs: NDArray[np.float64]) -> tuple[float, str]:
    ratios = pairs[:, 0] / pairs[:, 1]
    ratio = float(np.median(ratios))
    ours, theirs = np.median(pairs, axis=0)
    spread = f"{ratios.min():.2f} to {ratios.max():.2f}"
    return ratio, f"{ratio:.3f}x ({spread}): {ours:,.2f} against {theirs:,.2f}"
