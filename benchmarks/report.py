"""The results as Markdown."""

import platform
import re
from collections.abc import Iterable, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from statistics import fmean, median

from benchmarks.comparison import Runs
from benchmarks.goals import Verdict
from benchmarks.memory import Memory
from benchmarks.startup import BARE_RUNS, Startup
from benchmarks.workloads import Workload


def processor() -> str:
    cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return cpu[1] if cpu else platform.machine()


def facts(repeats: int, seconds: int) -> dict[str, str]:
    rows = [
        ("CPU", f"{processor()}; one core serves, another loads"),
        ("Runtime", f"ONNX Runtime {version('onnxruntime')} on one thread"),
        ("Python", f"{platform.python_version()}, {_versions('numpy', 'orjson')}"),
        ("fastapi", _versions("fastapi", "uvicorn", "uvloop", "httptools")),
        ("mosec", _versions("mosec")),
        ("triton", f"the tritonserver binary in {_versions('nvidia-pytriton')}, Python backend"),
        ("HTTP load", "`weir bench load`"),
        ("gRPC load", f"the perf_analyzer binary in {_versions('tritonclient')}"),
        ("infinity", "as pinned in benchmarks/infinity-requirements.txt, ONNX Runtime included"),
        ("Figures", f"median (range) of {repeats} interleaved; nominal duration {seconds} s"),
    ]
    return dict(rows)


def setting(rows: Mapping[str, str]) -> str:
    return _section("Setting", ("", ""), rows.items())


def speed(workload: Workload, runs: Runs, notes: Mapping[str, str]) -> str:
    rows = [
        (
            f"{name} ({notes[name]})" if name in notes else name,
            _spread([run.rate for run in each], decimals=1),
            _spread([run.latency_ms for run in each], decimals=3),
        )
        for name, each in runs.items()
    ]
    return _section(workload.title, ("", "Requests a second", "Median latency, ms"), rows)


def rates(title: str, runs: Mapping[str, Sequence[float]], notes: Mapping[str, str]) -> str:
    rows = [(name, _spread(each, decimals=1), notes.get(name, "")) for name, each in runs.items()]
    return _section(title, ("", "Texts a second", ""), rows)


def cosines(title: str, found: Mapping[str, Sequence[float]]) -> str:
    rows = [(name, f"{fmean(each):.6f}", f"{min(each):.6f}") for name, each in found.items()]
    return _section(title, ("Cosine to sentence-transformers", "Mean", "Least"), rows)


def memory(figures: Memory) -> str:
    samples = figures.weir_mb
    batch = f"{figures.largest_rows} x {figures.largest_length}"
    rows = [
        ("Weir after warm-up", f"{samples[0]:.1f}"),
        (f"Weir through {figures.requests:,} more requests", _spread(samples, decimals=1)),
        ("Weir after them", f"{samples[-1]:.1f}"),
        (
            f"Bare ONNX Runtime on Weir's largest batch, {batch}",
            _spread(figures.bare_mb, decimals=1),
        ),
    ]
    table = _section("Resident memory, MiniLM, mixed lengths", ("", "MB"), rows)
    return f"{table}\nBatching was `{figures.batching}`; audit checks: {figures.audited}.\n"


def startup(times: Startup) -> str:
    bare = f"Bare ONNX Runtime, loading it and running {times.length} tokens {BARE_RUNS} times"
    rows = [
        ("Weir, until it is ready", _spread(times.weir_ms, decimals=0)),
        (bare, _spread(times.bare_ms, decimals=0)),
    ]
    return _section(f"Start-up, cached MiniLM, {len(times.weir_ms)} starts", ("", "ms"), rows)


def goals(verdicts: Sequence[Verdict]) -> str:
    rows = [(v.work, v.goal, v.measured, "met" if v.met else "**missed**") for v in verdicts]
    return _section("Goals", ("Work", "Goal", "Measured", ""), rows)


def _versions(*packages: str) -> str:
    return ", ".join(f"{package} {version(package)}" for package in packages)


def _spread(values: Sequence[float], decimals: int) -> str:
    middle, low, high = (f"{pick(values):,.{decimals}f}" for pick in (median, min, max))
    return middle if len(values) == 1 else f"{middle} ({low} to {high})"


def _section(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    table = (header, ["---"] * len(header), *rows)
    return f"## {title}\n\n" + "".join(f"| {' | '.join(row)} |\n" for row in table)
