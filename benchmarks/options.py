"""The command line."""

import argparse
import os
import shutil
from pathlib import Path

from benchmarks.measure import BASELINES
from benchmarks.peers import infinity
from benchmarks.servers import INFINITY, PEERS, WEIR, peers_for
from benchmarks.workloads import TEXT, WORKLOADS, Workload

ENGINE = "engine"
IMAGES = "images"
SCRIPTS = "scripts"
MEMORY = "memory"
STARTUP = "startup"
ISOLATION = "isolation"
OVERLOAD = "overload"
PROBE = "probe"
TABLES = "tables"
GENERATOR = "generator"
CONSOLE = "console"
_OF_WEIR_ALONE = (
    ENGINE,
    IMAGES,
    SCRIPTS,
    MEMORY,
    STARTUP,
    ISOLATION,
    OVERLOAD,
    PROBE,
    TABLES,
    GENERATOR,
    CONSOLE,
)


class Options(argparse.Namespace):
    weir: Path
    bare: Path
    results: Path
    workloads: list[str]
    servers: list[str]
    repeats: int
    duration: int
    tune: bool

    def peers(self, workload: Workload) -> list[str]:
        return [peer for peer in peers_for(workload) if peer in self.servers]

    @property
    def runs_weir(self) -> bool:
        return WEIR in self.servers and not self.tune

    def measures(self, subject: str) -> bool:
        return self.runs_weir and subject in self.workloads


def parse() -> Options:
    workloads = [*(workload.name for workload in WORKLOADS), *_OF_WEIR_ALONE]
    servers = [WEIR, *PEERS, *BASELINES]
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description="Measures Weir against its peers. Exit status: 1 if a goal is missed, "
        "2 if a figure could not be measured.",
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    add = parser.add_argument
    add(
        "--weir",
        type=_absolute,
        default="build/bin/weir",
        help="Weir's binary, which also sends the load",
    )
    add(
        "--bare",
        type=_absolute,
        default="build/bin/bare_runtime",
        help="the floor for memory and start-up",
    )
    add("--results", type=Path, default="weir-results", help="where the result's folder goes")
    add("--workloads", nargs="+", choices=workloads, default=workloads, help="what to measure")
    add("--servers", nargs="+", choices=servers, default=servers, help="servers and baselines")
    add("--repeats", type=_positive, default=3, help="timed runs behind each figure")
    add("--duration", type=_positive, default=5, help="seconds a run; for MiniLM, roughly")
    add("--tune", action="store_true", help="measure each peer's candidate settings instead")
    options = parser.parse_args(namespace=Options())

    for needed, binary in (
        (True, options.weir),
        (options.measures(MEMORY) or options.measures(STARTUP), options.bare),
        (INFINITY in options.servers and TEXT.name in options.workloads, infinity.BINARY),
    ):
        if needed and not shutil.which(binary):
            parser.error(f"{binary} is not an executable file; `make benchmark` builds it")
    if options.measures(CONSOLE) and not shutil.which(os.getenv("WEIR_CHROMIUM") or "chromium"):
        parser.error(f"the {CONSOLE} workload needs chromium on PATH, or WEIR_CHROMIUM")
    return options


def _absolute(text: str) -> Path:
    """Some servers are started in a folder of their own."""
    return Path(text).absolute()


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"expected a whole number above zero, not {text!r}")
    return int(text)
