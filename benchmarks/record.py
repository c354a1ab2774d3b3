"""The figures as a result of `weir bench`, which can compare two runs of this benchmark."""

import json
import platform
import subprocess
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from statistics import median
from typing import Literal

from benchmarks import report
from benchmarks.comparison import Runs
from benchmarks.errors import BenchmarkError
from benchmarks.goals import Verdict
from benchmarks.memory import Memory
from benchmarks.servers import WEIR
from benchmarks.startup import Startup
from benchmarks.workloads import Workload

Better = Literal["higher", "lower", "neither"]


class Record:
    """Only Weir's own figures have a direction, since a slower peer is no regression."""

    def __init__(self, settings: Mapping[str, str]) -> None:
        self._settings = settings
        self._started = datetime.now(UTC)
        self._figures: list[dict[str, object]] = []

    def add_speed(self, workload: Workload, runs: Runs) -> None:
        for name, each in runs.items():
            work, ours = f"{workload.name}, {name}", name == WEIR
            rates, latencies = [run.rate for run in each], [run.latency_ms for run in each]
            self._add(f"{work}: throughput", "queries/s", "higher" if ours else "neither", rates)
            self._add(f"{work}: p50 latency", "ms", "lower" if ours else "neither", latencies)

    def add_memory(self, memory: Memory) -> None:
        self._add("memory, weir", "MB", "lower", memory.weir_mb[-1:])
        self._add("memory, bare runtime", "MB", "neither", memory.bare_mb)

    def add_startup(self, startup: Startup) -> None:
        self._add("start-up, weir", "ms", "lower", startup.weir_ms)
        self._add("start-up, bare runtime", "ms", "neither", startup.bare_ms)

    def save(self, verdicts: Sequence[Verdict], weir: Path, parent: Path) -> Path:
        """Weir draws the page, and so checks the file."""
        missed = sum(not verdict.met for verdict in verdicts)
        self._add("goals missed", "", "lower", [missed])
        version = subprocess.check_output([weir, "--version"], text=True).split()[-1]
        result = {
            "format": "weir-result",
            "version": 1,
            "kind": "serving",
            "name": "make benchmark",
            "started": f"{self._started:%FT%TZ}",
            "seconds": (datetime.now(UTC) - self._started).total_seconds(),
            "outcome": "failed" if missed else "passed",
            "notes": [
                f"{'met' if v.met else 'MISSED'}: {v.work}: {v.goal}: {v.measured}"
                for v in verdicts
            ],
            "settings": self._settings,
            "machine": {"host": platform.node(), "processor": report.processor()},
            "versions": {"weir": version},
            "figures": self._figures,
            "series": [],
        }
        folder = parent / f"{self._started:%Y%m%d-%H%M%S}-make-benchmark"
        folder.mkdir(parents=True)
        (folder / "result.json").write_text(json.dumps(result, indent=2) + "\n")
        page: list[str | Path] = [weir, "bench", "report", folder, "--out", folder / "report.html"]
        if subprocess.run(page, stdout=subprocess.DEVNULL).returncode != 0:
            raise BenchmarkError(f"Weir could not read {folder}")
        return folder

    def _add(self, name: str, unit: str, better: Better, repeats: Sequence[float]) -> None:
        figure = {"name": name, "unit": unit, "better": better, "value": median(repeats)}
        self._figures.append(figure | {"repeats": repeats})
