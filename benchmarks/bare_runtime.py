"""Runs bare_runtime.cc, on the server's core."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path

from benchmarks.cores import on_server_core
from benchmarks.errors import BenchmarkError


@dataclass(frozen=True)
class Floor:
    elapsed_ms: float  # To load the model and make every run.
    resident_mb: float


def run(binary: Path, model: Path, rows: int, length: int, runs: int) -> Floor:
    command = [str(word) for word in (binary, model, rows, length, runs)]
    with on_server_core():
        bare = subprocess.run(command, capture_output=True, text=True)
    if bare.returncode != 0:
        raise BenchmarkError(
            f"{binary} exited with status {bare.returncode}: {bare.stderr.strip()}"
        )
    return Floor(**json.loads(bare.stdout))
