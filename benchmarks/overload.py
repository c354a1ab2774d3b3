"""What a server does when it is sent five times what it can serve, and straight afterwards."""

import asyncio
import itertools
import logging
import time
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from benchmarks import servers
from benchmarks.goals import Verdict
from benchmarks.load import Load
from benchmarks.process import HOST, Endpoint, serving
from benchmarks.protocol import encode_request
from benchmarks.workloads import SHORT

_FACTOR = 5
_GOODPUT = 0.9
_CALM = 0.5  # Of the capacity.
_CLIENTS = (64, 512)  # The peak is with one of these.
_SURGES = 3  # A repeat, since a machine drifts by more than the goal allows.

_log = logging.getLogger(__name__)


class _Crowd:
    """Sends on a schedule whatever the server does, which `weir bench load` will not for long."""

    def __init__(self, endpoint: Endpoint, bodies: Sequence[bytes]) -> None:
        head = f"POST /v2/models/{endpoint.model_name}/infer HTTP/1.1\r\nHost: {HOST}\r\n".encode()
        self._requests = itertools.cycle(
            [b"%sContent-Length: %d\r\n\r\n%s" % (head, len(body), body) for body in bodies]
        )
        self._port = endpoint.port
        self._idle: list[tuple[asyncio.StreamReader, asyncio.StreamWriter]] = []

    async def send(self, rate: float, seconds: float) -> list[asyncio.Task[tuple[int, float]]]:
        start, sent = time.monotonic(), []
        for number in range(round(rate * seconds)):
            await asyncio.sleep(start + number / rate - time.monotonic())
            sent.append(asyncio.create_task(self._ask()))
        return sent

    async def _ask(self) -> tuple[int, float]:
        """The status, and when it came."""
        link = self._idle.pop() if self._idle else await asyncio.open_connection(HOST, self._port)
        reader, writer = link
        writer.write(next(self._requests))
        head = (await reader.readuntil(b"\r\n\r\n")).lower()
        await reader.readexactly(int(head.split(b"\r\ncontent-length:")[1].split()[0]))
        self._idle.append(link)
        return int(head.split()[1]), time.monotonic()


async def _surge(
    crowd: _Crowd, capacity: float, seconds: int
) -> tuple[float, float, Counter[int], int]:
    """The rates sent and answered, the surge's statuses, and the refusals once it has ended."""
    start = time.monotonic()
    surge = await crowd.send(_FACTOR * capacity, seconds)
    end = time.monotonic()
    calm = await crowd.send(_CALM * capacity, seconds / 2)
    replies = await asyncio.gather(*surge)
    # The first second fills the queue.
    answered = sum(status == 200 and start + 1 <= when <= end for status, when in replies)
    refused_after = sum(status != 200 for status, _ in await asyncio.gather(*calm))
    statuses = Counter(status for status, _ in replies)
    return len(surge) / (end - start), answered / (end - start - 1), statuses, refused_after


def _rates(load: Load, endpoint: Endpoint, bodies: Sequence[bytes], seconds: int) -> list[float]:
    return [load.cycle(endpoint.infer_url, bodies, n, seconds).rate for n in _CLIENTS]


def measure(load: Load, repeats: int, seconds: int) -> Iterator[Verdict]:
    bodies = [encode_request(request) for request in SHORT.run_of(seconds, seed=0)]
    offered, goodput, refused_after, statuses = [], [], [], Counter[int]()
    with serving(servers.weir(load.weir), SHORT.model()) as endpoint:
        rates = [_rates(load, endpoint, bodies, seconds)]
        for _ in range(_SURGES * repeats):
            sent, answered, seen, late = asyncio.run(
                _surge(_Crowd(endpoint, bodies), max(rates[-1]), 2 * seconds)
            )
            rates.append(_rates(load, endpoint, bodies, seconds))
            _log.info("overload: goodput %.1f/s, then peaks of %s", answered, np.round(rates[-1]))
            offered.append(sent)
            goodput.append(answered)
            refused_after.append(late)
            statuses += seen
    # The mean comes first: the greater of each two noisy runs would overstate the peak.
    peak = float(np.mean(rates, axis=0).max())
    work = f"MiniLM, short lengths, at {np.mean(offered) / peak:.1f}x its capacity"
    ratio = float(np.mean(goodput)) / peak
    measured = f"{ratio:.3f}x: {np.mean(goodput):,.1f} against {peak:,.1f}"
    yield Verdict(work, f"{_GOODPUT}x its peak goodput", measured, ratio >= _GOODPUT)
    shed = statuses.keys() <= {200, 429, 503} and len(statuses) > 1
    yield Verdict(work, "the rest get 429 or 503", str(dict(statuses)), shed)
    # Until the batch that is running ends, the queue is still full.
    late_seconds = max(refused_after) / (_CALM * peak)
    measured = f"{max(refused_after)} refused, in about {late_seconds:.2f} s"
    yield Verdict(work, "refusals end within 0.25 s of the surge", measured, late_seconds <= 0.25)
