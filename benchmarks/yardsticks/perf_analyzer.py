"""Timed load through Triton's perf_analyzer. As a program, it runs that with its arguments."""

import csv
import os
import subprocess
import sys
import sysconfig
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.errors import BenchmarkError
from benchmarks.load import Figures

_BINARY = Path(sys.executable).with_name("perf_analyzer")

# It links these, and its wheel leaves them out. nvidia-pytriton has them, under other names.
_BUNDLED = Path(sysconfig.get_path("platlib")) / "nvidia_pytriton.libs"
_LIBRARIES = {"libb64.so.0d": "libb64-*", "libcudart.so.12": "libcudart-*"}

_WINDOWS = 3  # It reports on the last three, once they agree.


def measure(
    address: str, model: str, clients: int, seconds: int, protocol: str = "grpc", rows: int = 1
) -> Figures:
    """Keeps `clients` requests in flight, each with `rows` random rows."""
    with TemporaryDirectory() as scratch:
        table = Path(scratch, "figures.csv")
        finished = run(
            [
                *("-i", protocol, "-u", address, "-m", model, "-b", str(rows), "-f", str(table)),
                *("--async", "--max-threads=1", f"--concurrency-range={clients}"),
                f"--warmup-request-count={20 * clients}",
                # It waits for a fifth longer than the interval.
                f"--measurement-interval={round(seconds * 1000 / 1.2 / _WINDOWS)}",
                "--stability-percentage=999",  # The repeats show the noise.
            ]
        )
        if finished.returncode != 0 or not table.exists():
            raise BenchmarkError(f"perf_analyzer failed on {address}: {finished.stdout.strip()}")
        (row,) = csv.DictReader(table.read_text().splitlines())
    return Figures(float(row["Inferences/Second"]) / rows, float(row["p50 latency"]) / 1000)


def run(arguments: Sequence[str]) -> subprocess.CompletedProcess[str]:
    with TemporaryDirectory() as libraries:
        for name, pattern in _LIBRARIES.items():
            Path(libraries, name).symlink_to(next(_BUNDLED.glob(pattern)))
        return subprocess.run(
            [_BINARY, *arguments],
            env={**os.environ, "LD_LIBRARY_PATH": libraries},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )


if __name__ == "__main__":
    result = run(sys.argv[1:])
    print(result.stdout)
    sys.exit(result.returncode)
