"""Weir's resident memory under the mixed load, beside that of ONNX Runtime alone."""

import json
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path

from benchmarks import answers, bare_runtime
from benchmarks.errors import BenchmarkError
from benchmarks.load import Load
from benchmarks.process import Endpoint, Server, serving
from benchmarks.protocol import encode_request
from benchmarks.workloads import MIXED

_SAMPLE_SECONDS = 0.25
_BARE_PROCESSES = 7  # The same command's figure varies by a fifth from one process to the next.
_BARE_RUNS = 3  # The arena grows on the second too, the first to use a planned memory pattern.


@dataclass(frozen=True)
class Memory:
    weir_mb: list[float]  # From the end of the warm-up to the end of the load.
    bare_mb: list[float]
    requests: int
    largest_rows: int
    largest_length: int
    batching: str
    audited: int


def measure(load: Load, weir: Server, bare: Path, passes: int, seconds: int) -> Memory:
    """One server takes a pass of the mixed load to warm up, then `passes` more in new orders."""
    model = MIXED.model()
    warm_up, *timed = (
        [encode_request(request) for request in MIXED.run_of(seconds, seed)]
        for seed in range(passes + 1)
    )
    requests = [body for bodies in timed for body in bodies]
    with serving(weir, model) as endpoint:
        answers.check(load, endpoint.infer_url, MIXED)
        load.run_through(endpoint.infer_url, warm_up, MIXED.clients)
        samples = _sample_under_load(load, endpoint, requests)
        status = json.loads(endpoint.get(f"/weir/models/{endpoint.model_name}"))
    rows = status["largest_batch"]["samples"]
    length = status["largest_batch"]["elements"] // rows
    floors = [
        bare_runtime.run(bare, model, rows, length, _BARE_RUNS) for _ in range(_BARE_PROCESSES)
    ]
    return Memory(
        weir_mb=samples,
        bare_mb=[floor.resident_mb for floor in floors],
        requests=len(requests),
        largest_rows=rows,
        largest_length=length,
        batching=status["batching"],
        audited=status["audit"]["checked"],
    )


def _sample_under_load(load: Load, endpoint: Endpoint, bodies: list[bytes]) -> list[float]:
    samples = [endpoint.megabytes("VmRSS")]
    with ThreadPoolExecutor(1) as thread:
        sending = thread.submit(load.run_through, endpoint.infer_url, bodies, MIXED.clients)
        while wait([sending], _SAMPLE_SECONDS).not_done:
            samples.append(endpoint.megabytes("VmRSS"))
        sending.result()
    return [*samples, endpoint.megabytes("VmRSS")]


def resident_mb(status: str) -> float:
    for line in status.splitlines():
        if line.startswith("VmRSS:"):
            return int(line.split()[1]) * 1024 / 1e6
    raise BenchmarkError("the process has no VmRSS: it has exited")
