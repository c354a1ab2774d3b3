"""One timed run of one contender: a server, or a baseline in this process."""

from functools import partial
from statistics import median
from timeit import timeit

from benchmarks import answers, embeddings
from benchmarks.cores import on_server_core
from benchmarks.load import Figures, Load
from benchmarks.process import HOST, Server, serving
from benchmarks.protocol import encode_request
from benchmarks.runtime import Runtime
from benchmarks.workloads import GRPC, Sentences, Texts, Workload
from benchmarks.yardsticks import perf_analyzer

ONE_AT_A_TIME = "one-at-a-time"
FIRST_COME = "first-come"
BASELINES = (ONE_AT_A_TIME, FIRST_COME)

_FIRST_COME_BATCH = 32
_DISTINCT_ROWS = 256


def of_server(load: Load, server: Server, workload: Workload, seconds: int, seed: int) -> Figures:
    """Every run has a fresh server, alone on its core. Checking its answers also warms it up."""
    with serving(server, workload.model()) as endpoint:
        if isinstance(workload, Texts):
            url = endpoint.url(embeddings.PATH)
            answers.check_embeddings(load, url, workload)
            bodies = [embeddings.encode_request(text) for text in workload.run_of(seconds, seed)]
            return load.run_through(url, bodies, workload.clients)

        url = endpoint.infer_url
        answers.check(load, url, workload)
        if workload is GRPC:
            address = f"{HOST}:{endpoint.grpc_port}"
            answers.check_grpc(address, endpoint.model_name, workload)
            return perf_analyzer.measure(address, endpoint.model_name, workload.clients, seconds)

        if isinstance(workload, Sentences):
            bodies = [encode_request(request) for request in workload.run_of(seconds, seed)]
            return load.run_through(url, bodies, workload.clients)

        bodies = [encode_request(request) for request in workload.requests(_DISTINCT_ROWS, seed)]
        return load.cycle(url, bodies, workload.clients, seconds)


def in_process(baseline: str, workload: Sentences, seconds: int, seed: int) -> Figures:
    """The very requests that the servers get, in the same order, with no server in the way."""
    requests = [request.inputs for request in workload.run_of(seconds, seed)]
    size = _FIRST_COME_BATCH if baseline == FIRST_COME else 1
    batches = [requests[start : start + size] for start in range(0, len(requests), size)]
    with on_server_core():
        runtime = Runtime(workload.model())
        run = runtime.run_merged if size > 1 else runtime.run_each
        # Warming up on the longest batch grows the arena off the clock.
        run(max(batches, key=lambda batch: max(each["input_ids"].size for each in batch)))
        calls = [timeit(partial(run, batch), number=1) for batch in batches]
    return Figures(len(requests) / sum(calls), median(calls) * 1000)
