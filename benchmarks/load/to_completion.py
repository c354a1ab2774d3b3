"""Sends a fixed list of requests and waits for every answer.

A run that stopped on a timer would reward a server for answering the short requests and leaving
the long ones in flight, and what it left would eat into the next run.
"""

import asyncio
import statistics
import time
from collections.abc import Sequence

import aiohttp

from benchmarks.errors import BenchmarkError
from benchmarks.load.figures import Figures


def send(url: str, bodies: Sequence[bytes], clients: int) -> tuple[Figures, list[bytes]]:
    """Returns the figures, and the replies in the order of `bodies`."""
    try:
        return asyncio.run(_send(url, bodies, clients))
    except (aiohttp.ClientError, TimeoutError) as error:
        raise BenchmarkError(f"POST {url} failed: {error!r}") from error


async def _send(url: str, bodies: Sequence[bytes], clients: int) -> tuple[Figures, list[bytes]]:
    unsent = enumerate(bodies)
    replies = [b""] * len(bodies)
    latencies: list[float] = []

    async def client(session: aiohttp.ClientSession) -> None:
        for index, body in unsent:
            sent = time.perf_counter()
            async with session.post(url, data=body) as response:
                replies[index] = await response.read()
            latencies.append(time.perf_counter() - sent)
            if response.status != 200:
                raise BenchmarkError(f"POST {url} gave {response.status}: {replies[index][:300]!r}")

    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=clients),
        headers={"Content-Type": "application/json"},
        skip_auto_headers=["Accept-Encoding"],  # Or Triton would spend its core on gzip.
        timeout=aiohttp.ClientTimeout(total=120),
    ) as session:
        start = time.perf_counter()
        await asyncio.gather(*(client(session) for _ in range(clients)))
        seconds = time.perf_counter() - start
    return Figures(len(bodies) / seconds, statistics.median(latencies) * 1000), replies
