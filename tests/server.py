"""Runs the built `weir` and talks to it as a client would."""

import contextlib
import functools
import http.client
import json
import os
import re
import socket
import subprocess
import tempfile
import time
import urllib.parse
from pathlib import Path

import numpy as np
import tritonclient.http as triton
from tritonclient.utils import np_to_triton_dtype, triton_to_np_dtype

BUILD = Path(os.environ.get("WEIR_TEST_BUILD", Path(__file__).parent.parent / "build"))
WEIR = BUILD / "bin/weir"


def run_weir(*arguments):
    return subprocess.run([WEIR, *map(str, arguments)], capture_output=True, text=True, timeout=300)


def check(model):
    result = run_weir("check", model, "--json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def wait_until(condition):
    """Polls. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + 300
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.005)
    return result


def body_of(inputs, lod=None, **fields):
    tensors = [
        {
            "name": name,
            "datatype": np_to_triton_dtype(array.dtype),
            "shape": array.shape,
            "data": array.ravel().tolist(),
            "parameters": {"lod": lod[name]} if lod and name in lod else {},
        }
        for name, array in inputs.items()
    ]
    return json.dumps({"inputs": tensors, **fields}).encode()


class Reply:
    def __init__(self, response):
        self.status = response.status
        self.headers = response.headers
        self.body = response.read()

    @functools.cached_property
    def json(self):
        return json.loads(self.body)

    def output(self, name):
        assert self.status == 200, self.json
        return next(output for output in self.json["outputs"] if output["name"] == name)

    def __getitem__(self, name):
        output = self.output(name)
        dtype = triton_to_np_dtype(output["datatype"])
        return np.array(output["data"], dtype).reshape(output["shape"])

    def lod(self, name):
        return self.output(name).get("parameters", {}).get("lod")

    @property
    def error(self):
        return self.json["error"]


class Pending:
    """A request that has been sent, on a connection of its own."""

    def __init__(self, port, method, path, body=None, headers=None):
        self.connection = http.client.HTTPConnection("127.0.0.1", port, timeout=300)
        self.connection.request(method, urllib.parse.quote(path, "/?="), body, headers or {})

    def reply(self):
        with contextlib.closing(self.connection):
            return Reply(self.connection.getresponse())

    def hang_up(self):
        self.connection.close()


class Server:
    def __init__(self, *arguments, environment=None):
        self._log = tempfile.NamedTemporaryFile("w")  # noqa: SIM115 (closed with the server)
        command = [WEIR, "serve", "--http-port", "0", *map(str, arguments)]
        # From another folder and with no environment, as `make build` promises.
        self.process = subprocess.Popen(command, stderr=self._log, cwd="/", env=environment or {})
        self.port = int(wait_until(self._announced_port)[1])
        grpc = re.search(r"gRPC at [\d.]+:(\d+)", self.log)
        self.grpc_port = grpc and int(grpc[1])

    def _announced_port(self):
        assert self.process.poll() is None, self.log
        return re.search(r"serving .* at https?://[\d.]+:(\d+)\D", self.log)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        with self._log:
            assert self.process.wait(60) == 0, self.log

    @property
    def log(self):
        return Path(self._log.name).read_text(errors="replace")

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), timeout=300)

    def request(self, method, path, body=None, headers=None):
        return Pending(self.port, method, path, body, headers).reply()

    def get(self, path):
        return self.request("GET", path)

    def begin(self, path, /, **body):
        return Pending(self.port, "POST", path, json.dumps(body))

    def post(self, path, /, **body):
        return self.begin(path, **body).reply()

    def answer(self, path, /, **body):
        reply = self.post(path, **body)
        assert reply.status == 200, reply.json
        return reply.json

    def status(self, model):
        return self.get(f"/weir/models/{model}").json

    def statistics(self, model):
        return self.get(f"/v2/models/{model}/stats").json["model_stats"][0]

    def batch_sizes(self, model):
        """How many executions there have been of each size."""
        batches = self.statistics(model)["batch_stats"]
        return {batch["batch_size"]: batch["compute_infer"]["count"] for batch in batches}

    def send(self, model, inputs, lod=None, **fields):
        body = body_of(inputs, lod, **fields)
        return Pending(self.port, "POST", f"/v2/models/{model}/infer", body)

    def infer(self, model, inputs, lod=None, **fields):
        return self.send(model, inputs, lod, **fields).reply()

    def triton(self):
        return triton.InferenceServerClient(f"127.0.0.1:{self.port}", network_timeout=600)


def triton_inputs(inputs, binary=True):
    return [
        triton.InferInput(
            name, list(array.shape), np_to_triton_dtype(array.dtype)
        ).set_data_from_numpy(array, binary)
        for name, array in inputs.items()
    ]
