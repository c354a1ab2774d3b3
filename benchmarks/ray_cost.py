"""Weir on Ray Serve beside a plain server, each whole on one core. See `make ray-benchmark`."""

import logging
import secrets
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import cores, measure, report, servers
from benchmarks.comparison import interleave
from benchmarks.load import Load
from benchmarks.process import Command, Server
from benchmarks.workloads import LATENCY, PERCEPTRON, SHORT

_PYTHON = str(Path(__file__).parent.parent / ".env/ray/bin/python")
_REPEATS = 3
_SECONDS = 5
# Ray's daemons leave the process group, but can't outlive a namespace of processes.
_CONTAINED = ["unshare", "--pid", "--mount-proc", "--kill-child"]


def _on_ray(site: str, model: Path, port: int) -> Command:
    environment = {
        "PYTHONPATH": site,
        "RAY_AUTH_TOKEN": secrets.token_hex(),
        "RAY_TMPDIR": site,
        "RAY_USAGE_STATS_ENABLED": "0",
    }
    program = [_PYTHON, "-m", "benchmarks.peers.ray_server", str(model), str(port)]
    return Command([*_CONTAINED, *program], environment)


def main(weir: Path, wheel: Path) -> None:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    cores.move_to_load_core()
    with TemporaryDirectory() as site:
        install = [_PYTHON, "-m", "pip", "install", "--quiet", "--no-deps", "--target", site]
        subprocess.run([*install, wheel], check=True)
        both = (servers.weir(weir), Server("weir-on-ray", partial(_on_ray, site)))
        for workload in (PERCEPTRON, LATENCY, SHORT):
            run = partial(measure.of_server, Load(weir))
            contenders = {each.name: partial(run, each, workload, _SECONDS) for each in both}
            print(report.speed(workload, interleave(workload, contenders, _REPEATS), {}))


if __name__ == "__main__":
    main(*(Path(argument).absolute() for argument in sys.argv[1:]))
