"""Triton's classification and shared-memory extensions, over both transports."""

import os
import uuid
from pathlib import Path

import numpy as np
import pytest
import tritonclient.grpc
import tritonclient.http
from tritonclient.utils import (
    InferenceServerException,
    np_to_triton_dtype,
    serialize_byte_tensor,
    shared_memory,
)

from tests import graphs
from tests.graphs import floats, integers, noise, save
from tests.grpc_clients import client_of
from tests.server import Server
from tests.test_queueing import Busy

SCORES = """
max_batch_size: 8
input { name: "x" data_type: TYPE_FP32 dims: 4 }
output { name: "y" data_type: TYPE_FP32 dims: 4 label_filename: "labels.txt" }
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    (folder / "scores/1").mkdir(parents=True)
    save(folder / "scores/1", "model", "(float[n, 4] x) => (float[n, 4] y) { y = Identity (x) }")
    (folder / "scores/config.pbtxt").write_text(SCORES)
    (folder / "scores/labels.txt").write_text("ant\nbee\ncafé\n")
    save(folder, "grid", "(int64[2, 2] x) => (int64[2, 2] y) { y = Transpose (x) }")
    save(folder, "text", "(string[n] x) => (string[n] y) { y = Identity (x) }")
    save(folder, "minus", "(float[n, m] a, float[n, m] b) => (float[n, m] y) { y = Sub (a, b) }")
    save(folder, "m", graphs.SPINNING_SUM)
    with Server(folder, "--workers", 1) as running:
        yield running


class Client:
    """Either of the stock clients."""

    def __init__(self, api, client):
        self.api, self.stock = api, client

    def infer(self, model, inputs, place=None, classes=0):
        """An input is an array, or one with the (region, bytes, offset) that it lies at."""
        tensors = []
        for name, given in inputs.items():
            x, *at = given if isinstance(given, tuple) else [given]
            tensor = self.api.InferInput(name, list(x.shape), np_to_triton_dtype(x.dtype))
            tensors.append(tensor.set_shared_memory(*at) if at else tensor.set_data_from_numpy(x))
        output = self.api.InferRequestedOutput("y", class_count=classes)
        if place:
            output.set_shared_memory(*place)
        return self.stock.infer(model, tensors, outputs=[output])

    def register(self, *region):
        self.stock.register_system_shared_memory(*region)

    def regions(self, name=""):
        status = self.stock.get_system_shared_memory_status(name)
        if self.api is tritonclient.http:
            return [(r["name"], r["key"], r["byte_size"], r["offset"]) for r in status]
        return sorted((r.name, r.key, r.byte_size, r.offset) for r in status.regions.values())


@pytest.fixture(params=[tritonclient.http, tritonclient.grpc], ids=["http", "grpc"])
def client(request, server):
    with server.triton() if request.param is tritonclient.http else client_of(server) as stock:
        yield Client(request.param, stock)
        stock.unregister_system_shared_memory()


class Memory:
    def __init__(self):
        self.key = f"/weir-test-{uuid.uuid4()}"
        self.path = Path(f"/dev/shm{self.key}")

    def holding(self, *parts):
        self.path.write_bytes(b"".join(map(bytes, parts)))
        return self.key


@pytest.fixture
def memory():
    made = Memory()
    yield made
    made.path.unlink(missing_ok=True)


def refusal(words):
    return pytest.raises(InferenceServerException, match=words)


def test_each_row_gets_its_top_classes(client):
    x = floats([[0.5, 2, np.nan, 2], [-1, -3, 0.125, -np.inf]])
    assert client.infer("scores", {"x": x}, classes=2).as_numpy("y").tolist() == [
        [b"2.000000:1:bee", b"2.000000:3"],
        ["0.125000:2:café".encode(), b"-1.000000:0:ant"],
    ]
    everything = client.infer("scores", {"x": x}, classes=2**40).as_numpy("y")
    assert (everything.shape, everything[0, -1].decode()) == ((2, 4), "nan:2:café")


def test_a_model_that_takes_no_batch_is_ranked_whole(client):
    reply = client.infer("grid", {"x": integers([[2**62, 2**62 + 1], [0, -1]])}, classes=2)
    assert reply.as_numpy("y").tolist() == [b"%d:2" % (2**62 + 1), b"%d:0" % 2**62]
    with refusal("output 'y': classification needs numbers, but it is BYTES"):
        client.infer("text", {"x": np.array([b"a"], object)}, classes=1)


def test_the_stock_shared_memory_module_works(client, memory):
    a, b = noise(4, 50_000), noise(4, 50_000, seed=1)
    handle = shared_memory.create_shared_memory_region("io", memory.key, 2 * a.nbytes)
    shared_memory.set_shared_memory_region(handle, [a])
    client.register("io", memory.key, 2 * a.nbytes)
    inputs = {"a": (a, "io", a.nbytes), "b": b}
    reply = client.infer("minus", inputs, place=("io", a.nbytes, a.nbytes))
    output = reply.get_output("y")
    assert (output["shape"] if isinstance(output, dict) else output.shape) == [4, 50_000]
    written = shared_memory.get_contents_as_numpy(handle, np.float32, a.shape, a.nbytes).copy()
    shared_memory.destroy_shared_memory_region(handle)
    np.testing.assert_array_equal(written, a - b)


def test_offsets_add_up_and_nothing_else_is_written(client, memory):
    x = np.array([b"ab", b""], object)
    raw = serialize_byte_tensor(x).item()
    client.register("r", memory.holding(b"...", raw, b"." * 13), 23, 2)
    client.infer("text", {"x": (x, "r", len(raw), 1)}, place=("r", 11, 12))
    assert memory.path.read_bytes() == b"..." + raw + b"." + raw + b".."


def test_regions_are_listed_and_removed(client, memory):
    key = memory.holding(16)
    client.register("a", key, 8, 4)
    client.register("b", key, 16)
    assert client.regions() == [("a", key, 8, 4), ("b", key, 16, 0)]
    assert client.regions("b") == [("b", key, 16, 0)]
    with refusal("region 'a': it is already registered"):
        client.register("a", key, 8)
    client.stock.unregister_system_shared_memory("a")
    with refusal("no region of shared memory is registered as 'a'"):
        client.regions("a")
    client.stock.unregister_cuda_shared_memory()
    assert client.regions() == [("b", key, 16, 0)]
    for i in range(511):
        client.register(f"r{i}", key, 1)
    with refusal("the limit of 512 regions"):
        client.register("more", key, 1)


def test_a_key_names_nothing_outside_shared_memory(client, memory, tmp_path):
    private = tmp_path / "private"
    private.write_bytes(bytes(16))
    for key in (str(private), f"../..{private}", "/", "a\0b"):
        with refusal("the key must be a name like '/input'"):
            client.register("r", key, 16)
    memory.path.symlink_to(private)
    for key in (memory.key, "/..", memory.key + "-absent"):
        with refusal("can't open the key"):
            client.register("r", key, 16)


def test_bounds_are_checked(client, memory):
    key, x = memory.holding(32), noise(1, 4)
    for size, offset in ((33, 0), (32, 1), (0, 0), (2, 2**64 - 1)):
        with refusal("some part of the 32 bytes"):
            client.register("r", key, size, offset)
    client.register("r", key, 20)
    for source, place, words in (
        (("r", 16, 8), None, "input 'x': 16 bytes at offset 8 don't lie within the 20 bytes"),
        (("r", 2**63 - 1, 2**63 - 1), None, "don't lie within"),
        (("r", 12), None, "needs 16 bytes, got 12"),
        (("other", 16), None, "no region of shared memory is registered as 'other'"),
        (("r", 16), ("r", 16, 8), "output 'y': 16 bytes at offset 8 don't lie within"),
        (("r", 16), ("r", 12), "needs 16 bytes, but shared_memory_byte_size is 12"),
    ):
        with refusal(words):
            client.infer("scores", {"x": (x, *source)}, place)


def test_a_vast_region_is_not_read(client, memory):
    os.truncate(f"/dev/shm{memory.holding()}", 2**40)
    client.register("r", memory.key, 2**40)
    with refusal("the request needs 1048576.0 MB"):
        client.infer("scores", {"x": (noise(1, 4), "r", 2**40)})


def test_memory_that_has_shrunk_is_an_error(client, memory):
    x = noise(1, 4)
    client.register("r", memory.holding(16), 16)
    os.truncate(memory.path, 8)
    with refusal("input 'x': the shared memory has shrunk"):
        client.infer("scores", {"x": (x, "r", 16)})
    with refusal("output 'y': the shared memory has shrunk"):
        client.infer("scores", {"x": x}, place=("r", 16))


def test_a_request_keeps_a_region_that_is_unregistered_meanwhile(server, memory):
    path = "/v2/systemsharedmemory/region/r"
    server.answer(f"{path}/register", key=memory.holding(4), byte_size=4)
    place = {"shared_memory_region": "r", "shared_memory_byte_size": 4}
    busy = Busy(server)
    inputs = {"x": floats([[5]]), "spins": integers(0)}
    pending = server.send("m", inputs, outputs=[{"name": "y", "parameters": place}])
    busy.wait_for_queue(1)
    server.answer(f"{path}/unregister")
    busy.release()
    assert pending.reply().output("y") == {"name": "y", "datatype": "FP32", "shape": [1]}
    assert memory.path.read_bytes() == floats([5]).tobytes()


def test_shared_memory_over_http_needs_the_admin_key(serve, tmp_path):
    server = serve(save(tmp_path, "m", graphs.SUM), "--admin-key", "root")
    place = {"shared_memory_region": "r", "shared_memory_byte_size": 4}
    x = {"name": "x", "datatype": "FP32", "shape": [1, 1], "parameters": place}
    assert server.post("/v2/models/m/infer", inputs=[x]).status == 401
    outputs = [{"name": "y", "parameters": place}]
    assert server.infer("m", {"x": noise(1, 1)}, outputs=outputs).status == 401
    assert server.get("/v2/systemsharedmemory/status").status == 401
    for action in ("unregister", "region/r/register", "region/r/unregister"):
        assert server.post(f"/v2/systemsharedmemory/{action}").status == 401
