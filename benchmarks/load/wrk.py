"""Timed load through wrk, for rates that a Python client cannot reach."""

import json
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import NamedTemporaryFile

from benchmarks.errors import BenchmarkError
from benchmarks.load.figures import Figures

_WRK = Path(sys.executable).with_name("wrk")
_SCRIPT = Path(__file__).with_suffix(".lua")


def cycle(url: str, bodies: Sequence[bytes], clients: int, seconds: int) -> Figures:
    """Posts `bodies`, which hold no newline, over and over for `seconds`."""
    with NamedTemporaryFile() as file:
        file.write(b"\n".join(bodies))
        file.flush()
        options = ["-t1", f"-c{clients}", f"-d{seconds}s", "--timeout=30s", f"--script={_SCRIPT}"]
        wrk = subprocess.run([_WRK, *options, url, "--", file.name], capture_output=True, text=True)
    if wrk.returncode != 0:
        raise BenchmarkError(f"wrk failed on {url}: {wrk.stderr.strip()}")
    summary = json.loads(wrk.stdout.splitlines()[-1])
    if summary["bad_replies"] or summary["socket_errors"] or not summary["requests"]:
        raise BenchmarkError(f"requests to {url} failed: {summary}")
    return Figures(summary["requests"] / summary["duration_us"] * 1e6, summary["median_us"] / 1000)
