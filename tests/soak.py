"""Sends a server every kind of traffic at once, and fails unless it stays right and flat."""

import argparse
import collections
import contextlib
import json
import os
import shutil
import signal
import statistics
import sys
import tempfile
import time
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from pathlib import Path

import numpy as np
import tritonclient.grpc as rpc

from tests import faults, graphs, text_models
from tests.dumps import Probed
from tests.processes import family_of, megabytes, runners_of
from tests.server import Server, body_of, triton_inputs

SCALED = """(float[batch, length] x) => (float[batch] y) <int64[1] one = {1}> {
    sums = ReduceSum <keepdims = 0> (x, one)
    y = Mul (sums, version)
}"""
FED = "(float[batch, 2] rows) => (float[batch, 2] y) { y = Identity (rows) }"
MEMORY_ALLOWANCE = 1.1
DESCRIPTOR_ALLOWANCE = 16


class Soak:
    """Each method is one turn of one kind of client, and checks whatever it is answered."""

    def __init__(self, server, root, dumps):
        self.server, self.root, self.dumps = server, root, dumps
        self.version = 1
        self.pushed = 0
        self.grpc = rpc.InferenceServerClient(f"127.0.0.1:{server.grpc_port}")
        self.embeddings = {}
        assert server.request("PUT", "/weir/tables/t", '{"dim": 2, "rule": "sum"}').status == 200

    def json_rows(self, random):
        x = whole_numbers(random, random.integers(1, 40, 2))
        reply = self.server.infer("scaled", {"x": x}, parameters={"priority": 1})
        assert (reply["y"] == x.sum(1) * int(reply.json["model_version"])).all()

    def ragged_rows(self, random):
        lod = np.cumsum([0, *random.integers(1, 200, random.integers(1, 50))])
        x = whole_numbers(random, lod[-1])
        reply = self.server.infer("scaled", {"x": x}, {"x": ",".join(map(str, lod))})
        assert (reply["y"] == np.add.reduceat(x, lod[:-1]) * int(reply.json["model_version"])).all()

    def grpc_rows(self, random):
        x = whole_numbers(random, random.integers(1, 100, 2))
        tensor = rpc.InferInput("x", list(x.shape), "FP32").set_data_from_numpy(x)
        result = self.grpc.infer("scaled", [tensor], client_timeout=60)
        assert (result.as_numpy("y") == x.sum(1) * int(result.get_response().model_version)).all()

    def compressed_rows(self, random):
        x = whole_numbers(random, (64, 200))
        with self.server.triton() as client:
            result = client.infer(
                "scaled", triton_inputs({"x": x}), request_compression_algorithm="gzip"
            )
        assert (
            result.as_numpy("y") == x.sum(1) * int(result.get_response()["model_version"])
        ).all()

    def text(self, random):
        texts = ["the cat " * int(length) for length in random.integers(1, 9, 4)]
        for text, vector in zip(texts, self.server.answer("/embed", inputs=texts), strict=True):
            np.testing.assert_allclose(vector, self.embeddings.setdefault(text, vector), atol=1e-5)

    def push(self, random):
        keys = [0, *random.integers(1, 10_000, 100).tolist()]
        self.server.answer("/weir/tables/t/push", keys=keys, values=[[1, -1]] * len(keys))
        self.pushed += 1
        seen = self.server.infer("fed", {"key": graphs.integers([0])})["y"]
        assert seen.tolist() == [[self.pushed, -self.pushed]]

    def bad_request(self, random):
        body = bytearray(body_of({"x": whole_numbers(random, (2, 3))}))
        body[random.integers(len(body))] = random.integers(256)
        reply = self.server.request(
            "POST", "/v2/models/scaled/infer", bytes(body[: random.integers(300)])
        )
        assert reply.status in (200, 400), reply.body
        with self.server.connect() as connection:
            connection.sendall(
                random.bytes(100) if random.random() < 0.5 else b"POST /embed HTTP/1.1\r\n"
            )

    def impatience(self, random):
        x = whole_numbers(random, (200, 20))
        self.server.send("scaled", {"x": x}).hang_up()
        assert self.server.infer("scaled", {"x": x}, parameters={"timeout": 50}).status in (
            200,
            503,
        )

    def nan(self, _):
        assert np.isnan(self.server.infer("scaled", {"x": graphs.floats([[np.nan]])})["y"]).all()
        assert self.server.get("/metrics").status == 200

    def beside_faults(self, random):
        """These share their batches with the next two."""
        x = whole_numbers(random, (random.integers(1, 4), 1))
        assert (self.server.infer("trap", {"x": x})["y"] == 2 * x).all()

    def crash(self, _):
        assert "died of SIGABRT" in self.server.infer("trap", faults.CRASHING).error

    def endless(self, random):
        if random.random() < 0.5:
            reply = self.server.infer("trap", faults.ENDLESS, parameters={"timeout": 300_000})
            assert "timeout of 300 ms" in reply.error
        else:
            with contextlib.closing(self.server.send("trap", faults.ENDLESS).connection):
                time.sleep(0.3)

    def glutton(self, _):
        assert self.server.infer("fill", faults.fill(10**12)).status == 413

    def kill(self, random):
        with contextlib.suppress(ProcessLookupError):
            os.kill(random.choice(runners_of(self.server)), signal.SIGKILL)

    def reload(self, _):
        """A broken version comes first. Only the latest two stay."""
        self.version = self.version % 1000 + 1
        folder = self.root / f"scaled/{self.version}"
        folder.mkdir()
        (folder / "model.onnx").write_bytes(b"half a model")
        assert self.server.post("/v2/repository/models/scaled/load").status == 400
        save_version(self.root, self.version)
        assert self.server.post("/v2/repository/models/scaled/load").status == 200
        shutil.rmtree(self.root / f"scaled/{self.version - 2}", ignore_errors=True)

    def probe(self, _):
        report = self.server.get("/weir/models/scaled/captures").json
        assert all(twin["agrees"] for capture in report["captures"] for twin in capture["twins"])
        settings = {"dump_enable": True, "exec_range": "all", "sample_rate": 0.05, "watch": True}
        assert Probed(self.server, "scaled").put(**settings, task="all").status == 200
        for old in sorted(self.dumps.glob("*/data/*"), key=os.path.getmtime)[:-8]:
            shutil.rmtree(old)


# Seconds between turns. A kind that is listed twice has two clients.
CLIENTS = [
    *[("json_rows", 0.02), ("ragged_rows", 0.05), ("grpc_rows", 0.02), ("text", 0.05)] * 3,
    *[("compressed_rows", 0.2), ("push", 0.03), ("bad_request", 0.03), ("impatience", 0.2)],
    *[("nan", 1), ("reload", 5), ("probe", 3)],
    *[("beside_faults", 0.02)] * 3,
    *[("crash", 4), ("endless", 8), ("glutton", 1), ("kill", 2)],
]


def whole_numbers(random, shape):
    return random.integers(0, 50, shape).astype(np.float32)


def save_version(root, version):
    (root / f"scaled/{version}").mkdir(parents=True, exist_ok=True)
    graphs.save(root / f"scaled/{version}", "model", SCALED, version=graphs.floats(version))


def footprint(server):
    """Resident megabytes of the server and its runners, and the server's open descriptors."""
    descriptors = os.listdir(f"/proc/{server.process.pid}/fd")
    return sum(map(megabytes, family_of(server))), len(descriptors)


def soak(folder, seconds):
    """Gives the turns taken by each kind of client, and the footprint in each tenth of the time."""
    root = folder / "models"
    save_version(root, 1)
    (root / "fed").mkdir()
    graphs.save(root / "fed", "model", FED, {"inputs": {"rows": {"table": "t", "keys": "key"}}})
    faults.save_trap(root)
    graphs.save(root, "fill", faults.FILL)
    text_models.encoder(root / "encoder")
    turns, samples, end = collections.Counter(), [], time.monotonic() + seconds
    with Server(root, "--data-dir", folder / "data") as server, ThreadPoolExecutor(99) as pool:
        clients = Soak(server, root, folder / "data")

        def take_turns(seed, kind, pause):
            random = np.random.default_rng(seed)
            while time.monotonic() < end:
                getattr(clients, kind)(random)
                turns[kind] += 1
                time.sleep(pause * random.uniform(0, 2))

        running = [pool.submit(take_turns, seed, *client) for seed, client in enumerate(CLIENTS)]
        while not wait(running, seconds / 200, FIRST_EXCEPTION).done:
            samples.append(footprint(server))
        end = 0
        for client in running:
            client.result()
    return turns, [np.median(tenth, axis=0) for tenth in np.array_split(samples, 10)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    with tempfile.TemporaryDirectory() as folder:
        turns, tenths = soak(Path(folder), parser.parse_args().minutes * 60)
    memory, descriptors = zip(*tenths, strict=True)
    print("Turns:", json.dumps(turns))
    print("Resident MB in each tenth:", *(f"{each:.0f}" for each in memory))
    print("Descriptors:", *(f"{each:.0f}" for each in descriptors))
    # The first fifth is for caches and allocators to fill.
    early, late = slice(2, 5), slice(7, None)
    grew = statistics.mean(memory[late]) > statistics.mean(memory[early]) * MEMORY_ALLOWANCE
    leaked = max(descriptors[late]) > max(descriptors[early]) + DESCRIPTOR_ALLOWANCE
    return "It did not stay flat." if grew or leaked else None


if __name__ == "__main__":
    sys.exit(main())
