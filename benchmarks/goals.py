"""The project's performance goals, each judged on medians from the one run."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import median

from benchmarks.comparison import Runs
from benchmarks.measure import FIRST_COME, ONE_AT_A_TIME
from benchmarks.memory import Memory
from benchmarks.servers import INFINITY, TENSOR_PEERS, TRITON, WEIR
from benchmarks.startup import BARE_RUNS, Startup
from benchmarks.workloads import GRPC, LATENCY, MIXED, PERCEPTRON, SHORT, TEXT, Workload

_MEMORY_ALLOWANCE_MB = 50
_FLAT_MB = 5
_STARTUP_FACTOR = 3


@dataclass(frozen=True)
class Verdict:
    work: str
    goal: str
    measured: str
    met: bool


@dataclass(frozen=True)
class _SpeedGoal:
    """Weir is to beat the best of `rivals` by `factor`."""

    workload: Workload
    wording: str
    rivals: Sequence[str]
    factor: float


_SPEED_GOALS = (
    _SpeedGoal(PERCEPTRON, "10x FastAPI", ["fastapi"], 10),
    _SpeedGoal(PERCEPTRON, "2x the fastest peer", TENSOR_PEERS, 2),
    _SpeedGoal(LATENCY, "lowest median latency of all", TENSOR_PEERS, 1),
    _SpeedGoal(GRPC, "1.5x Triton", [TRITON], 1.5),
    _SpeedGoal(SHORT, "1.3x one at a time in process", [ONE_AT_A_TIME], 1.3),
    _SpeedGoal(SHORT, "ahead of every peer", TENSOR_PEERS, 1),
    _SpeedGoal(MIXED, "4x first-come padded batching", [FIRST_COME], 4),
    _SpeedGoal(MIXED, "0.95x one at a time in process", [ONE_AT_A_TIME], 0.95),
    _SpeedGoal(TEXT, "1.5x infinity-emb", [INFINITY], 1.5),
)


def judge_speed(results: Mapping[Workload, Runs]) -> Iterator[Verdict]:
    """Leaves out a goal unless Weir and every one of its rivals were measured."""
    for goal in _SPEED_GOALS:
        runs = results.get(goal.workload, {})
        if not runs.keys() >= {WEIR, *goal.rivals}:
            continue
        speeds = _speeds(goal.workload, runs)
        rival = max(goal.rivals, key=speeds.__getitem__)
        ratio = speeds[WEIR] / speeds[rival]
        measured = f"{ratio:.3f}x as fast as {rival}"
        yield Verdict(goal.workload.title, goal.wording, measured, ratio > goal.factor)


def judge_memory(memory: Memory) -> Iterator[Verdict]:
    first, last = memory.weir_mb[0], memory.weir_mb[-1]
    for goal, excess, allowed in (
        ("bare ONNX Runtime", last - median(memory.bare_mb), _MEMORY_ALLOWANCE_MB),
        ("flat: as after warm-up", last - first, _FLAT_MB),
    ):
        wording = f"{goal}, plus {allowed} MB at most"
        yield Verdict("Resident memory", wording, f"{excess:+.1f} MB", excess <= allowed)


def judge_startup(startup: Startup) -> Verdict:
    ratio = median(startup.weir_ms) / median(startup.bare_ms)
    wording = f"within {_STARTUP_FACTOR}x bare ONNX Runtime's load and {BARE_RUNS} runs"
    return Verdict("Start-up", wording, f"{ratio:.3f}x as long", ratio <= _STARTUP_FACTOR)


def _speeds(workload: Workload, runs: Runs) -> dict[str, float]:
    if workload is LATENCY:
        return {name: 1 / median(run.latency_ms for run in each) for name, each in runs.items()}
    return {name: median(run.rate for run in each) for name, each in runs.items()}
