"""The routes of tables, over HTTP and gRPC."""

import http.client
import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import numpy as np
import pytest
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from tests.server import Server

ROOT = Path(__file__).parent.parent
BINARY = {"Content-Type": "application/octet-stream"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server("--data-dir", tmp_path_factory.mktemp("data")) as server:
        yield server


def create(server, name, **spec):
    spec = {"kind": "sparse", "dim": 2, "rule": "sum", **spec}
    reply = server.request("PUT", f"/weir/tables/{name}", json.dumps(spec))
    assert reply.status == 200, reply.json
    return f"/weir/tables/{name}"


def post_binary(server, path, *arrays):
    connection = http.client.HTTPConnection("127.0.0.1", server.port)
    connection.request("POST", path, b"".join(map(bytes, arrays)), BINARY)
    response = connection.getresponse()
    reply = response.status, response.read()
    connection.close()
    return reply


def test_the_life_of_a_table(server):
    table = create(server, "life", dim=4)
    assert create(server, "life", dim=4) == table
    other = server.request("PUT", table, '{"kind": "sparse", "dim": 5, "rule": "sum"}')
    assert other.status == 400
    server.answer(f"{table}/push", keys=[7], values=[[1, 2, 3, 4]])
    assert server.answer(f"{table}/pull", keys=[7]) == {"values": [[1, 2, 3, 4]], "found": [True]}
    assert server.answer(f"{table}/pull", keys=[8]) == {"values": [[0] * 4], "found": [False]}
    assert server.answer(f"{table}/pull", keys=[]) == {"values": [], "found": []}
    assert server.answer(f"{table}/pull", keys=[9], create=True)["found"] == [True]
    info = server.get(table).json
    assert (info["name"], info["dim"], info["rows"], info["pushes"]) == ("life", 4, 2, 1)
    assert info in server.get("/weir/tables").json["tables"]

    assert server.answer(f"{table}/save", snapshot="life-1")["rows"] == 2
    assert server.answer(f"{table}/erase", keys=[7, 8]) == {"dropped": 1}
    assert server.answer(f"{table}/save", snapshot="life-2", mode="delta")["deletions"] == 1
    assert server.answer(f"{table}/shrink") == {"dropped": 0}
    assert server.request("DELETE", table).status == 200
    assert server.get(table).status == 404
    for snapshot, found in [("life-1", [True, True]), ("life-2", [False, True])]:
        server.answer(f"{table}/load", snapshot=snapshot)
        assert server.answer(f"{table}/pull", keys=[7, 9])["found"] == found


def test_a_key_is_any_64_bits_however_it_is_spelt(server):
    table = create(server, "keys", dim=1)
    server.answer(f"{table}/push", keys=[0, 2**64 - 1, "-1", str(2**63)], values=[1, 2, 4, 8])
    pulled = server.answer(f"{table}/pull", keys=["0", -1, str(2**64 - 1), -(2**63), 2**63 - 1])
    assert pulled["values"] == [[1], [6], [6], [8], [0]]


def test_floats_survive_json_exactly(server):
    bits = np.random.default_rng(0).integers(2**32, size=2000, dtype=np.uint32)
    bits[:5] = [0x15AE43FD, 0x95AE43FD, 0x80000000, 1, 0x7F7FFFFF]
    values = bits.view(np.float32)[np.isfinite(bits.view(np.float32))]
    table = create(server, "exact", kind="dense", dim=len(values))
    server.answer(f"{table}/assign", values=values.tolist())
    pulled = server.answer(f"{table}/pull")["values"]
    assert np.float32(pulled).tobytes() == values.tobytes()
    server.answer(f"{table}/assign", values=pulled)
    assert post_binary(server, f"{table}/pull") == (200, values.tobytes())


def test_binary_bodies(server):
    table = create(server, "binary")
    push = (
        f"{table}/push?keys=2&client=a%20b&sequence=1",
        np.uint64([5, 0]),
        np.float32([1, 2, 3, 4]),
    )
    assert post_binary(server, *push) == (200, b'{"duplicate":false}')
    assert post_binary(server, *push) == (200, b'{"duplicate":true}')
    reply = np.float32([3, 4, 0, 0, 1, 2]).tobytes() + bytes([1, 0, 1])
    assert post_binary(server, f"{table}/pull", np.uint64([0, 1, 5])) == (200, reply)
    for path, body, cause in [
        ("pull", b"123456789", b"1 bytes follow its 1 keys"),
        ("push", bytes(16), b"?keys=N"),
        ("push?keys=3", bytes(16), b"3 keys of 8 bytes don't fit"),
        (f"push?keys={2**61}", bytes(16), b"don't fit"),
        ("push?keys=1", bytes(15), b"7 bytes follow"),
        ("push?keys=1", bytes(20), b"got 3"),
        ("push?keys=1&sequnce=1", bytes(16), b"unknown field 'sequnce'"),
    ]:
        status, error = post_binary(server, f"{table}/{path}", body)
        assert (status, cause in error) == (400, True), error


def test_sync_pushes_apply_their_mean(server):
    table = create(server, "step")
    first = server.begin(f"{table}/push", keys=[1], values=[[2, 4]], rank=0, trainers=2)
    server.answer(f"{table}/push", keys=[1, 2], values=[[4, 4], [6, 6]], rank=1, trainers=2)
    assert first.reply().status == 200
    assert server.answer(f"{table}/pull", keys=[1, 2])["values"] == [[3, 4], [3, 3]]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"values": [[1, 2, 3], [4, 5, 6]]}, "takes rows of 2 values, got rows of 3"),
        ({"values": [[1], [2], [3], [4]]}, "got rows of 1"),
        ({"values": [[1, 2], [3]]}, "row 1 has 1 values, but row 0 has 2"),
        ({"values": [[1, 2]]}, "got 2"),
        ({"values": [[1, 2], [3, float("nan")]]}, "finite"),
        ({"values": [[1, 2], [3, 1e39]]}, "FP32 can't hold"),
        ({"values": [[1, 2], [3, "4"]]}, "the string '4'"),
        ({"values": None}, '"values" is missing'),
        ({"keys": None}, '"keys" is missing'),
        ({"keys": 1}, '"keys" must be an array'),
        ({"keys": [1, 2.5]}, "key 1 must be a 64-bit integer, got 2.5"),
        ({"keys": [1, str(2**64)]}, "key 1 must be a 64-bit integer"),
        ({"keys": [1, 1e19]}, "key 1 must be a 64-bit integer"),
        ({"client": "a"}, "must be given together"),
        ({"client": "a", "sequence": -1}, "not negative"),
        ({"rank": 0}, 'needs "rank" and "trainers"'),
        ({"rank": 2, "trainers": 2}, "rank"),
        ({"rank": 0, "trainers": 2, "timeout_ms": 2**63}, "at most 3600000"),
        ({"gradient": 1}, "unknown field 'gradient'"),
    ],
)
def test_a_bad_push_changes_nothing(server, fields, cause):
    table = create(server, "bad")
    reply = server.post(f"{table}/push", **{"keys": [1, 2], "values": [[1, 2], [3, 4]], **fields})
    assert (reply.status, cause in reply.error) == (400, True), reply.error
    assert server.get(table).json["rows"] == 0


def test_bad_names_and_bodies(server):
    table = create(server, "names")
    assert server.post("/weir/tables/absent/pull", keys=[1]).status == 404
    assert server.post(f"{table}/load", snapshot="absent").status == 404
    assert server.post(f"{table}/save", snapshot="../outside").status == 400
    assert server.post(f"{table}/save").error == '"snapshot" is missing'
    assert "not valid JSON" in server.request("POST", f"{table}/pull", "{").error
    assert server.request("PUT", "/weir/tables/.hidden", '{"dim": 1}').status == 400


@pytest.fixture(scope="module")
def rpc(server, tmp_path_factory):
    """Calls a method of proto/tables.proto with the fields of its request."""
    compiled = tmp_path_factory.mktemp("proto") / "tables"
    protoc = [ROOT / ".env/native/bin/protoc", "-Iproto", f"-o{compiled}", "tables.proto"]
    subprocess.run(protoc, cwd=ROOT, check=True)
    pool = descriptor_pool.DescriptorPool()
    pool.Add(descriptor_pb2.FileDescriptorSet.FromString(compiled.read_bytes()).file[0])

    def call(name, **fields):
        method = pool.FindMethodByName(f"weir.v1.Tables.{name}")
        request, reply = map(
            message_factory.GetMessageClass, (method.input_type, method.output_type)
        )
        send = channel.unary_unary(f"/weir.v1.Tables/{name}")
        return reply.FromString(send(request(**fields).SerializeToString(), timeout=300))

    with grpc.insecure_channel(f"127.0.0.1:{server.grpc_port}") as channel:
        yield call


def test_grpc(rpc):
    assert rpc("Create", table="g", spec='{"kind": "sparse", "dim": 2, "rule": "sum"}').dim == 2
    push = {"keys": [2**64 - 1, 0], "values": [1, 2, 3, 4], "id": {"client": "a", "sequence": 1}}
    assert [rpc("Push", table="g", **push).duplicate for _ in range(2)] == [False, True]
    rpc("Assign", table="g", keys=[5], values=[5, 6])
    with ThreadPoolExecutor(2) as pool:
        steps = [{"rank": rank, "trainers": 2} for rank in range(2)]
        list(
            pool.map(lambda step: rpc("Push", table="g", keys=[5], values=[1, 1], step=step), steps)
        )
    assert rpc("Save", table="g", snapshot="g-1").rows == 3
    assert rpc("Erase", table="g", keys=[0]).dropped == 1
    assert rpc("Shrink", table="g").dropped == 0
    assert rpc("Describe", table="g").rows == 2
    rpc("Drop", table="g")
    assert "g" not in [each.table for each in rpc("List").tables]
    assert rpc("Load", table="g", snapshot="g-1").mode == "all"
    pulled = rpc("Pull", table="g", keys=[0, 1, 5, 2**64 - 1])
    assert list(pulled.values) == [3, 4, 0, 0, 6, 7, 1, 2]
    assert list(pulled.found) == [True, False, True, True]

    alone = {"rank": 0, "trainers": 2, "timeout_ms": 1}
    for fields, code in [
        ({"table": "absent"}, grpc.StatusCode.NOT_FOUND),
        ({"table": "g", "keys": [1], "values": [1]}, grpc.StatusCode.INVALID_ARGUMENT),
        ({"table": "g", "step": alone}, grpc.StatusCode.DEADLINE_EXCEEDED),
    ]:
        with pytest.raises(grpc.RpcError) as refusal:
            rpc("Push", **fields)
        assert refusal.value.code() == code
