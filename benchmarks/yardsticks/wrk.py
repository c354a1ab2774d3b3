"""wrk at its fastest: one fixed request, and no script to run for each."""

import re
import subprocess
import sys
from pathlib import Path
from tempfile import NamedTemporaryFile

from benchmarks.errors import BenchmarkError

_WRK = Path(sys.executable).with_name("wrk")


def rate(url: str, body: bytes, clients: int, seconds: int) -> float:
    with NamedTemporaryFile("w") as script:
        script.write('wrk.method = "POST"\nwrk.headers["Content-Type"] = "application/json"\n')
        script.write(f"wrk.body = [==[{body.decode()}]==]\n")
        script.flush()
        options = ["-t1", f"-c{clients}", f"-d{seconds}s", f"--script={script.name}"]
        wrk = subprocess.run([_WRK, *options, url], capture_output=True, text=True)
    found = re.search(r"Requests/sec:\s*([\d.]+)", wrk.stdout)
    if not found or re.search("Non-2xx|Socket errors", wrk.stdout):
        raise BenchmarkError(f"wrk failed on {url}: {wrk.stdout}{wrk.stderr}")
    return float(found[1])
