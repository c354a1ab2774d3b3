"""The wheel on a Ray cluster of two nodes. The tests run in order, and the last loses a node."""

import collections
import http.client
import json
import os
import secrets
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
import tritonclient.http as triton

from tests import graphs
from tests.namespaces import HOSTS, inside, kill_all_in, two_hosts
from tests.reference import ROOT
from tests.server import Pending, body_of, triton_inputs, wait_until
from tests.valkey_nodes import Node

pytestmark = pytest.mark.heavy

BIN = ROOT / ".env/ray/bin"
PORT = 8000
ADMIN = {"X-API-Key": "secret"}


def call(method, path, body=None, headers=None):
    return Pending(PORT, method, path, body, headers).reply()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ray")
    (wheel,) = (ROOT / "dist").glob("*.whl")
    pip = [BIN / "pip", "install", "--quiet", "--no-deps", "--target", folder / "site", wheel]
    subprocess.run(pip, check=True)
    environment = os.environ | {
        "PYTHONPATH": str(folder / "site"),
        "RAY_ADDRESS": f"{HOSTS[0]}:6379",
        "RAY_AUTH_TOKEN": secrets.token_hex(),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_worker_niceness": "0",  # Or on two cores the clients starve the replicas.
    }

    def attempt(program, *arguments):
        command = [BIN / program, *map(str, arguments)]
        return subprocess.run(command, env=environment, capture_output=True, text=True, cwd=folder)

    def run(program, *arguments):
        result = attempt(program, *arguments)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def deploy(**arguments):
        script = f"serve.run(weir.ray.build({arguments!r}))"
        run("python", "-c", f"import weir.ray; from ray import serve; {script}")

    def replicas():
        status = "serve.status().applications['default'].deployments['weir'].replica_states"
        script = f"import ray; from ray import serve; ray.init(); print({status}.get('RUNNING', 0))"
        return int(run("python", "-c", script).split()[-1])

    small = ["--num-cpus=1", "--object-store-memory=100000000"]
    with two_hosts() as (head, other), inside(head):
        run(
            "ray",
            "start",
            "--head",
            f"--node-ip-address={HOSTS[0]}",
            "--include-dashboard=0",
            *small,
        )
        with inside(other):
            run(
                "ray",
                "start",
                f"--address={HOSTS[0]}:6379",
                f"--node-ip-address={HOSTS[1]}",
                *small,
            )
        listening = ["--bind", "127.0.0.1", HOSTS[0], "--protected-mode", "no"]
        with Node(folder / "valkey", *listening) as valkey:
            yield SimpleNamespace(
                model=str(graphs.save(folder, "sum", graphs.SUM)),
                valkey=f"{HOSTS[0]}:{valkey.port}",
                attempt=attempt,
                deploy=deploy,
                replicas=replicas,
                other=other,
            )


class Load:
    """Clients that each send rows of their own, and count how each request ends."""

    def __init__(self, clients):
        self.ends = collections.Counter()
        self.longest_silence = 0
        self._last_answer = time.monotonic()
        self._stop = threading.Event()
        self._pool = ThreadPoolExecutor(clients)
        self._clients = [self._pool.submit(self._send, seed) for seed in range(clients)]

    def _send(self, seed):
        random = np.random.default_rng(seed)
        while not self._stop.is_set():
            x = random.integers(0, 1000, random.integers(1, 20, 2)).astype(np.float32)
            try:
                reply = call("POST", "/v2/models/sum/infer", body_of({"x": x}))
            except (OSError, http.client.HTTPException) as error:
                self.ends[type(error).__name__] += 1
                continue
            if reply.status != 200:
                self.ends[reply.status] += 1
                continue
            self.ends["right" if (reply["y"] == x.sum(1)).all() else "wrong"] += 1
            now = time.monotonic()
            self.longest_silence = max(self.longest_silence, now - self._last_answer)
            self._last_answer = now

    def wait_for(self, more):
        goal = self.ends["right"] + more
        wait_until(lambda: self.ends["right"] >= goal)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stop.set()
        for client in self._clients:
            client.result()


def test_speaks_the_same_routes(cluster):
    cluster.deploy(models=cluster.model)
    client = triton.InferenceServerClient(f"127.0.0.1:{PORT}")
    x = graphs.noise(3, 5)
    result = client.infer(
        "sum",
        triton_inputs({"x": x}),
        request_compression_algorithm="gzip",
        response_compression_algorithm="deflate",
    )
    np.testing.assert_allclose(result.as_numpy("y"), x.sum(1), atol=1e-5)
    assert client.get_model_metadata("sum")["inputs"][0]["shape"] == [-1, -1]
    refused = call("POST", "/v2/models/sum/infer", body_of({"z": x}))
    assert (refused.status, "there is no input 'z'" in refused.error) == (400, True)
    assert call("POST", "/v2/repository/index").status == 403
    assert call("POST", "/v2/repository/models/sum/unload").status == 501
    assert call("GET", "/weir/tables").status == 501
    assert call("GET", "/weir//tables").status == 501


def test_a_driver_that_is_slow_to_exit_on_sigterm_does_not_abort(cluster):
    script = f"""
import atexit, os, signal, time, weir.ray
from ray import serve
serve.run(weir.ray.application({cluster.model!r}))
def slowly():
    time.sleep(4)
    print("finished", flush=True)
atexit.register(slowly)
os.kill(os.getpid(), signal.SIGTERM)
time.sleep(60)
"""
    result = cluster.attempt("python", "-c", script)
    assert (result.returncode, result.stdout.split()[-1]) == (signal.SIGTERM, "finished")


def test_adds_a_replica_while_the_queue_is_deep(cluster):
    quickly = {"upscale_delay_s": 1, "look_back_period_s": 3, "metrics_interval_s": 1}
    cluster.deploy(
        models=cluster.model,
        max_replicas=2,
        queue_depth=2,
        max_delay_ms=200,
        max_batch=1000,
        deployment={"autoscaling_config": quickly},
    )
    assert cluster.replicas() == 1
    with Load(16) as load:
        wait_until(lambda: cluster.replicas() == 2)
    assert load.ends.keys() == {"right"}


def test_replicas_share_tables(cluster):
    # Ray prefers the replica on its own node, so that one is allowed too few for the load to come.
    options = {"deployment": {"max_ongoing_requests": 4}, "max_delay_ms": 10, "admin_key": "secret"}
    cluster.deploy(models=cluster.model, min_replicas="2", valkey=cluster.valkey, **options)
    assert call("PUT", "/weir/tables/t", '{"dim": 1, "rule": "sum"}', ADMIN).status == 200
    push = json.dumps({"keys": [7], "values": [[1]]})
    with ThreadPoolExecutor(32) as clients:
        replies = clients.map(
            lambda _: call("POST", "/weir/tables/t/push", push, ADMIN), range(200)
        )
    assert {reply.status for reply in replies} == {200}
    pull = json.dumps({"keys": [7]})
    wait_until(lambda: call("POST", "/weir/tables/t/pull", pull, ADMIN).json["values"] == [[200]])


def test_outlives_a_node(cluster):
    assert cluster.replicas() == 2
    with Load(32) as load:
        load.wait_for(300)
        kill_all_in(cluster.other)
        wait_until(lambda: cluster.replicas() == 1)
        load.wait_for(300)
        failed = load.ends.total() - load.ends["right"]
        load.wait_for(300)
    print(f"{dict(load.ends)}; the longest time with no answer was {load.longest_silence:.1f} s")
    assert "wrong" not in load.ends
    assert load.ends.total() - load.ends["right"] == failed, "it still fails after Ray has noticed"
