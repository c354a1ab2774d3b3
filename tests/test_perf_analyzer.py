"""Triton's perf_analyzer, unchanged, from the benchmark's environment."""

import csv
import subprocess
from pathlib import Path

import pytest

from tests.graphs import save
from tests.server import Server

pytestmark = pytest.mark.heavy

ROOT = Path(__file__).parent.parent
WAYS = [
    "-i http",
    "-i http --async -b 4",
    "-i http --shared-memory system",
    "-i http --input-tensor-format json --output-tensor-format json",
    "-i grpc",
    "-i grpc --async -b 4",
    "-i grpc --shared-memory system",
    "-i grpc --streaming",
    "-i grpc --grpc-compression-algorithm gzip",
]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    graph = "(float[n, 8] x) => (float[n, 8] y) { y = Neg (x) }"
    with Server(save(tmp_path_factory.mktemp("models"), "m", graph)) as running:
        yield running


@pytest.mark.parametrize("way", WAYS)
def test_it_measures_the_client_and_the_server(server, way, tmp_path):
    port = server.grpc_port if "grpc" in way else server.port
    table = tmp_path / "figures.csv"
    command = [ROOT / ".env/benchmark/bin/python", "-m", "benchmarks.yardsticks.perf_analyzer"]
    command += ["-m", "m", "-u", f"127.0.0.1:{port}", "-f", table, *way.split()]
    command += ["--concurrency-range=4", "--measurement-interval=300", "--stability-percentage=999"]
    before = server.statistics("m")["inference_stats"]
    result = subprocess.run(command, capture_output=True, text=True, cwd=ROOT, timeout=300)
    assert result.returncode == 0, result.stdout + result.stderr
    (row,) = csv.DictReader(table.read_text().splitlines())
    assert float(row["Inferences/Second"]) > 0
    assert "Execution count" in result.stdout
    after = server.statistics("m")["inference_stats"]
    assert after["success"]["count"] > before["success"]["count"]
