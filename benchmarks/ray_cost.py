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
from benchmarks.load import Figures, Load
from benchmarks.process import Command, Server, serving
from benchmarks.protocol import encode_request
from benchmarks.workloads import LATENCY, PERCEPTRON, SHORT, Rows

_PYTHON = str(Path(__file__).parent.parent / ".env/ray/bin/python")
_REPEATS = 3
_SECONDS = 5
_WARM_UP = 128  # Requests: as many as Weir's answers are checked on.
# Ray's daemons leave the process group, but can't outlive a namespace of processes.
_CONTAINED = ["unshare", "--pid", "--mount-proc", "--kill-child"]


def _on_ray(site: str, port: int, *models: Path) -> Command:
    environment = {
        "PYTHONPATH": site,
        "RAY_AUTH_TOKEN": secrets.token_hex(),
        "RAY_TMPDIR": site,
        "RAY_USAGE_STATS_ENABLED": "0",
    }
    program = [_PYTHON, "-m", "benchmarks.peers.ray_server", str(port)]
    return Command([*_CONTAINED, *program, *models], environment)


def _of_ray_alone(load: Load, site: str, workload: Rows, seed: int) -> Figures:
    """The same requests to a deployment that only reads them, which is Ray's share of the cost."""
    empty = Server("empty-on-ray", lambda _, port: _on_ray(site, port))
    bodies = [encode_request(request) for request in workload.requests(_WARM_UP, seed)]
    with serving(empty, workload.model()) as endpoint:
        load.run_through(endpoint.infer_url, bodies, workload.clients)
        return load.cycle(endpoint.infer_url, bodies, workload.clients, _SECONDS)


def main(weir: Path, wheel: Path) -> None:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    cores.move_to_load_core()
    with TemporaryDirectory() as site:
        install = [_PYTHON, "-m", "pip", "install", "--quiet", "--no-deps", "--target", site]
        subprocess.run([*install, wheel], check=True)
        on_ray = Server("weir-on-ray", lambda model, port: _on_ray(site, port, model))
        both, load = (servers.weir(weir), on_ray), Load(weir)
        for workload in (PERCEPTRON, LATENCY, SHORT):
            run = partial(measure.of_server, load)
            contenders = {each.name: partial(run, each, workload, _SECONDS) for each in both}
            if isinstance(workload, Rows):
                contenders["empty-on-ray"] = partial(_of_ray_alone, load, site, workload)
            print(report.speed(workload, interleave(workload, contenders, _REPEATS), {}))


if __name__ == "__main__":
    main(*(Path(argument).absolute() for argument in sys.argv[1:]))
