"""What the probe costs: its statistics, and a server with it idle, sampling and capturing."""

import json
import re
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks import servers
from benchmarks.cores import on_server_core
from benchmarks.errors import BenchmarkError
from benchmarks.goals import Verdict
from benchmarks.load import Load
from benchmarks.process import Command, Endpoint, Server, serving
from benchmarks.protocol import Request, encode_request
from benchmarks.workloads import LATENCY, MIXED, SHORT

_STATISTICS_GOALS = {"fp32": 0.7, "fp16": 0.5, "bf16": 0.5}
_COUNTED_REQUESTS = 500
_SAMPLED_BATCHES = 1000
_PASS_SHAPE = (8, 128)


def measure(weir: Path) -> Iterator[Verdict]:
    yield from _statistics(weir.with_name("statistics_benchmark"))
    yield _idle(weir)
    yield from _sampling(weir)
    yield _memory(weir)


def _statistics(program: Path) -> Iterator[Verdict]:
    with on_server_core():
        figures = json.loads(subprocess.check_output([program]))
    for dtype, goal in _STATISTICS_GOALS.items():
        ratio, speed = figures[dtype]["ratio"], figures[dtype]["statistics_gb_per_s"]
        measured = f"{ratio:.2f}x, {speed:.1f} GB/s with {figures['instruction_set']}"
        yield Verdict(f"Statistics, {dtype}", f"{goal}x a plain read", measured, ratio >= goal)


def _idle(weir: Path) -> Verdict:
    """At its worst: the smallest model, in batches of one, and with the sockets' work left out."""
    probe = _instructions(weir, "weir::offer_to_probe(*")
    worker = _instructions(weir, "weir::Model::run(*")
    measured = f"{probe / worker:.3%}: {probe:,.0f} of {worker:,.0f} a batch"
    return Verdict("Idle probe", "under 1% of the instructions", measured, probe < 0.01 * worker)


def _instructions(weir: Path, function: str) -> float:
    bodies = [encode_request(each) for each in LATENCY.requests(_COUNTED_REQUESTS, seed=0)]
    with TemporaryDirectory() as scratch:
        counts = Path(scratch, "counts")
        valgrind: list[str | Path] = [
            Path(sys.executable).with_name("valgrind"),
            "--tool=callgrind",
        ]
        valgrind += [f"--toggle-collect={function}", f"--callgrind-out-file={counts}"]

        def command(model: Path, port: int) -> Command:
            plain = servers.weir(weir, "--no-isolation").command(model, port)
            return replace(plain, arguments=[*valgrind, *plain.arguments])

        with serving(Server("weir", command), LATENCY.model()) as endpoint:
            Load(weir).run_through(endpoint.infer_url, bodies, clients=1)
        total = re.search(r"^totals: ([1-9]\d*)", counts.read_text(), re.MULTILINE)
    if not total:
        raise BenchmarkError(f"callgrind counted nothing in {function}")
    return int(total[1]) / len(bodies)


def _sampling(weir: Path) -> Iterator[Verdict]:
    """By each thread's CPU time over the one load, as the machine drifts by more than 3%.

    In a runner, a twin has no thread of its own to tell it by, so this is without isolation.
    """
    bodies = [encode_request(request) for request in SHORT.run_of(seconds=5, seed=0)]
    with _probing(weir, "--no-isolation") as endpoint:
        _configure(endpoint, sample_rate=0.01)
        Load(weir).run_through(endpoint.infer_url, bodies[:64], SHORT.clients)  # Loads the twin.
        _settled(endpoint)
        before = _cpu_ns(endpoint.pid)
        while (report := _settled(endpoint))["executions"] < _SAMPLED_BATCHES:
            Load(weir).run_through(endpoint.infer_url, bodies, SHORT.clients)
        probe, rest = np.subtract(_cpu_ns(endpoint.pid), before)
    work = "Statistics of 1 batch in 100, MiniLM"
    yield Verdict(work, "under 3% more CPU time", f"{probe / rest:.2%}", probe < 0.03 * rest)
    captured, chosen = report["captured"], report["chosen"]
    yield Verdict(work, "95% really probed", f"{captured} of {chosen}", captured >= 0.95 * chosen)


def _memory(weir: Path) -> Verdict:
    ones = np.ones(_PASS_SHAPE, np.int64)
    inputs = {"input_ids": 1000 * ones, "attention_mask": ones, "token_type_ids": 0 * ones}
    body = encode_request(Request(inputs, binary_outputs=True))

    def peak_mb(probed: bool) -> float:
        with _probing(weir) as endpoint:
            _configure(endpoint, exec_range="all" if probed else "none")
            for process in endpoint.processes():
                (process / "clear_refs").write_text("5")  # Forgets the peak of loading.
            Load(weir).run_through(endpoint.infer_url, [body], clients=1)
            if probed and not _settled(endpoint)["captured"]:
                raise BenchmarkError("the pass was not probed")
            return endpoint.megabytes("VmHWM")

    plain, probed = peak_mb(False), peak_mb(True)
    weights = MIXED.model().stat().st_size / 1e6
    measured = f"{probed:.0f} MB; plain {plain:.0f} MB, weights {weights:.0f} MB"
    goal = "peak under 1.5x a plain pass, plus the weights"
    return Verdict("Statistics of a MiniLM pass", goal, measured, probed < 1.5 * plain + weights)


@contextmanager
def _probing(weir: Path, *flags: str) -> Iterator[Endpoint]:
    with TemporaryDirectory() as dumps:

        def command(model: Path, port: int) -> Command:
            plain = servers.weir(weir, *flags).command(model, port)
            return replace(plain, environment={"ATB_OUTPUT_DIR": dumps})

        with serving(Server("weir", command), SHORT.model()) as endpoint:
            yield endpoint


def _configure(endpoint: Endpoint, **settings: object) -> None:
    body = json.dumps({"dump_enable": True, "task": "statistics", "save_child": True, **settings})
    url = endpoint.url(f"/weir/models/{endpoint.model_name}/probe")
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    direct.open(urllib.request.Request(url, body.encode(), method="PUT")).close()


def _settled(endpoint: Endpoint) -> Any:
    path = f"/weir/models/{endpoint.model_name}/captures"
    while (report := json.loads(endpoint.get(path)))["queued"]:
        time.sleep(0.05)
    if report["stopped"]:
        raise BenchmarkError(f"the probe stopped: {report['stopped']}")
    return report


def _cpu_ns(pid: int) -> tuple[int, int]:
    """Of the probe's thread, and of all the others."""
    times = {True: 0, False: 0}
    for task in Path(f"/proc/{pid}/task").iterdir():
        is_probe = (task / "comm").read_text().strip() == "weir-probe"
        times[is_probe] += int((task / "schedstat").read_text().split()[0])
    return times[True], times[False]
