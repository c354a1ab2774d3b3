"""Runs the contenders in turn, round after round, so that a machine's drift falls on all alike."""

import logging
from collections.abc import Callable, Mapping

from benchmarks.load import Figures
from benchmarks.workloads import Workload

Contender = Callable[[int], Figures]  # Makes one timed run from a seed.
Runs = dict[str, list[Figures]]  # Each contender's repeats.

_log = logging.getLogger(__name__)


def interleave(workload: Workload, contenders: Mapping[str, Contender], repeats: int) -> Runs:
    runs: Runs = {name: [] for name in contenders}
    for repeat in range(repeats):
        for name, run in contenders.items():
            figures = run(repeat)
            _log.info("%s %d/%d, %s: %s", workload.name, repeat + 1, repeats, name, figures)
            runs[name].append(figures)
    return runs
