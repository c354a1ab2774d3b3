"""The settings that each peer runs with, and the candidates that `--tune` picks them from."""

from benchmarks.peers import infinity
from benchmarks.peers.settings import Settings
from benchmarks.workloads import GRPC, LATENCY, MIXED, PERCEPTRON, SHORT, TEXT, Sentences, Workload

# The winners on one core of an AMD EPYC.
_BEST: dict[Workload, dict[str, Settings]] = {
    PERCEPTRON: {
        "fastapi": Settings(),
        "mosec": Settings(64, wait_ms=2, merge=True),
        "triton": Settings(32, wait_ms=2, merge=True),
    },
    LATENCY: {"fastapi": Settings(), "mosec": Settings(), "triton": Settings()},
    GRPC: {"triton": Settings(64, merge=True)},
    SHORT: {
        "fastapi": Settings(thread_pool=True),
        "mosec": Settings(4, wait_ms=1, merge=True),
        "triton": Settings(4, wait_ms=5, merge=True),
    },
    MIXED: {"fastapi": Settings(), "mosec": Settings(), "triton": Settings(8)},
    TEXT: {"infinity": Settings(8, engine="optimum on the plain graph")},
}


def best(peer: str, workload: Workload) -> Settings:
    return _BEST[workload][peer]


def candidates(peer: str, workload: Workload) -> list[Settings]:
    if peer == "fastapi":  # It has no batcher.
        return [Settings(), Settings(thread_pool=True)]
    if peer == "infinity":
        sizes = (1, 2, 4, 8, 16, 32)
        return [Settings(size, engine=engine) for engine in infinity.ENGINES for size in sizes]
    least_wait = 1 if peer == "mosec" else 0  # To mosec, 0 means its default of 10 ms.
    if workload.clients == 1:
        return [Settings(), Settings(32, least_wait, merge=True)]
    if isinstance(workload, Sentences):
        padded = [Settings(size, least_wait, merge=True) for size in (2, 4, 8, 32)]
        unpadded = [Settings(size, least_wait) for size in (8, 32)]
        return [Settings(), *padded, Settings(4, 5, merge=True), *unpadded]
    waits = (least_wait, 2, 5)
    merged = [Settings(size, wait, merge=True) for size in (16, 32, 64) for wait in waits]
    return [Settings(), *merged]
