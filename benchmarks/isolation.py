"""What runner processes cost: the default server beside one with --no-isolation."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks import servers
from benchmarks.comparison import Contender, interleave
from benchmarks.goals import Verdict
from benchmarks.load import Figures, Load
from benchmarks.measure import of_server
from benchmarks.process import serving
from benchmarks.protocol import encode_request
from benchmarks.workloads import LATENCY, MIXED, PERCEPTRON, SHORT, Workload

_LEAST_RATIOS: dict[Workload, float] = {PERCEPTRON: 0.85, SHORT: 0.98, MIXED: 0.98}
_MOST_EXTRA_US = 50
_MODELS = 600
_MOST_MB = 1000


def measure(weir: Path, repeats: int, seconds: int) -> Iterator[Verdict]:
    def pairs(workload: Workload) -> list[tuple[Figures, Figures]]:
        contenders: dict[str, Contender] = {
            name: partial(of_server, Load(weir), servers.weir(weir, *flags), workload, seconds)
            for name, flags in (("runner", []), ("in process", ["--no-isolation"]))
        }
        return list(zip(*interleave(workload, contenders, repeats).values(), strict=True))

    for workload, least in _LEAST_RATIOS.items():
        ratios = [isolated.rate / plain.rate for isolated, plain in pairs(workload)]
        measured = f"{median(ratios):.3f}x ({min(ratios):.3f} to {max(ratios):.3f})"
        yield Verdict(workload.title, f"{least}x --no-isolation", measured, median(ratios) >= least)
    extra = median(1000 * (ours.latency_ms - plain.latency_ms) for ours, plain in pairs(LATENCY))
    goal = f"under {_MOST_EXTRA_US} µs more than --no-isolation"
    yield Verdict(LATENCY.title, goal, f"{extra:+.1f} µs", extra < _MOST_EXTRA_US)
    yield _many_models(weir)


def _many_models(weir: Path) -> Verdict:
    """Resident memory, which counts the runtime's code once for each runner."""
    bodies = [encode_request(request) for request in LATENCY.requests(4, seed=0)]
    with TemporaryDirectory() as folder:
        model = LATENCY.model()
        for number in range(_MODELS):
            Path(folder, f"m{number}.onnx").symlink_to(model)
        with serving(servers.weir(weir), Path(folder)) as endpoint:
            for number in range(_MODELS):
                url = endpoint.url(f"/v2/models/m{number}/infer")
                Load(weir).run_through(url, bodies, clients=1)
            megabytes, runners = endpoint.megabytes("VmRSS"), len(endpoint.processes()) - 1
    measured = f"{megabytes:.0f} MB, in the server and {runners} runners"
    return Verdict(f"{_MODELS} perceptrons", f"under {_MOST_MB} MB", measured, megabytes < _MOST_MB)
