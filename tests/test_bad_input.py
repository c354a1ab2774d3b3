"""Whatever is wrong is named, and the server carries on."""

import http.client
import json

import numpy as np
import pytest

from tests import graphs
from tests.graphs import floats, save
from tests.server import Reply, Server, run_weir


def request_with(**changes):
    tensor = {"name": "x", "datatype": "FP32", "shape": [1, 2], "data": [1, 2]} | changes
    return json.dumps({"inputs": [tensor]})


BODIES = {
    "empty": ("", 400, "the body is empty"),
    "malformed": ('{"inputs": [', 400, "not valid JSON"),
    "not UTF-8": (b'{"id": "\xff"}', 400, "UTF-8"),
    "deep": ("[" * 100_000 + "]" * 100_000, 400, "nested too deeply"),
    "oversize": (" " * 2_000_000, 413, "limit of 1048576 bytes"),
    "wrong name": (request_with(name="z"), 400, "no input 'z'; the inputs are: 'x'"),
    "wrong type": (request_with(datatype="INT32"), 400, "must be FP32, got INT32"),
    "no such type": (request_with(datatype="FLOAT"), 400, "no datatype 'FLOAT'"),
    "wrong rank": (request_with(shape=[2]), 400, "must be [-1, -1], got [2]"),
    "wrong count": (request_with(shape=[1, 3]), 400, "needs 3 values, got 2"),
    "negative size": (request_with(shape=[-1, 2]), 400, "negative size"),
    "overflowing size": (request_with(shape=[2**62, 4], data=[]), 400, "too large"),
    "vast and empty": (request_with(shape=[2**40, 0], data=[]), 400, "too large"),
    "offsets fall": (request_with(shape=[2], parameters={"lod": "0,2,1,2"}), 400, "1 after 2"),
    "offsets overshoot": (request_with(shape=[2], parameters={"lod": "0,9"}), 400, "end at 2"),
    "wrong output": (request_with()[:-1] + ', "outputs": [{"name": "z"}]}', 400, "no output 'z'"),
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    save(folder, "m", graphs.SUM)
    for op_type in ["Div", "Mod"]:
        save(
            folder, op_type, f"(int32[n] a, int32[n] b) => (int32[n] y) {{ y = {op_type} (a, b) }}"
        )
    (folder / "corrupt.onnx").write_bytes(b"version https://git-lfs")
    with Server(folder, "--max-body", "1MB", "--client-timeout", 0.5) as running:
        yield running


@pytest.fixture
def healthy(server):
    yield server
    assert server.infer("m", {"x": floats([[1, 2]])})["y"].tolist() == [3]


@pytest.mark.parametrize("case", BODIES)
def test_a_bad_body(healthy, case):
    body, status, words = BODIES[case]
    reply = healthy.request("POST", "/v2/models/m/infer", body)
    assert (reply.status, words in reply.error) == (status, True), reply.error


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Inference-Header-Content-Length": "9999"}, 400),
        ({"Inference-Header-Content-Length": "-1"}, 400),
        ({"Content-Encoding": "br"}, 501),
        ({"Cookie": "x" * 20_000}, 431),
    ],
)
def test_a_bad_header(healthy, headers, status):
    assert healthy.request("POST", "/v2/models/m/infer", request_with(), headers).status == status


@pytest.mark.parametrize(
    ("method", "path", "status", "words"),
    [
        ("POST", "/v2/models/absent/infer", 404, "no model 'absent'; the models are: 'Div'"),
        ("GET", "/v2/models/m/versions/2", 404, "served at version 1"),
        ("GET", "/v2/models/m/infer", 405, "takes POST"),
        ("DELETE", "/v2/models/m", 405, "takes GET"),
        ("GET", "/v2/models/../../etc/passwd", 404, "no route"),
        ("GET", "/v2/models/corrupt/ready", 503, "corrupt.onnx"),
    ],
)
def test_a_bad_route(healthy, method, path, status, words):
    reply = healthy.request(method, path)
    assert (reply.status, words in reply.error) == (status, True), reply.error


def test_the_remainder_of_a_division_that_overflows(healthy):
    inputs = {"a": np.array([-(2**31)], np.int32), "b": np.array([-1], np.int32)}
    (output,) = healthy.infer("Mod", inputs).json["outputs"]
    assert output["data"] == [0]


@pytest.mark.parametrize(("model", "a", "b"), [("Div", 1, 0), ("Mod", 1, 0), ("Div", -(2**31), -1)])
def test_integer_division_that_traps(healthy, model, a, b):
    reply = healthy.infer(model, {"a": np.array([a], np.int32), "b": np.array([b], np.int32)})
    assert reply.status == 400
    assert "integer" in reply.error.lower()


def test_slow_clients_hold_up_nobody_and_are_timed_out(healthy):
    slow = [healthy.connect() for _ in range(100)]
    for connection in slow:
        connection.sendall(b"POST /v2/models/m/infer HTTP/1.1\r\nContent-Length: 100\r\n\r\n{")
    assert healthy.get("/v2/health/ready").status == 200
    for connection in slow:
        with connection:
            response = http.client.HTTPResponse(connection)
            response.begin()
            assert Reply(response).status == 408


def refusal(*arguments):
    result = run_weir(*arguments)
    assert result.returncode == 2, result.stderr
    return result.stderr


@pytest.mark.parametrize("command", [["check"], ["serve", "--http-port", "0"]])
@pytest.mark.parametrize("length", [0, 1, 40])
def test_a_corrupt_model(tmp_path, command, length):
    path = save(tmp_path, "m", graphs.SUM)
    path.write_bytes(path.read_bytes()[:length])
    assert f"model 'm' failed to load from {path}" in refusal(*command, path)


def test_an_unknown_key_in_the_settings(tmp_path):
    path = save(tmp_path, "m", graphs.SUM)
    (tmp_path / "weir.yaml").write_text("max_batch: 4\nmax_bach: 8\n")
    assert "weir.yaml: unknown key 'max_bach' (line 2)" in refusal("serve", path, "--http-port", 0)


def test_a_port_in_use(healthy, tmp_path):
    path = save(tmp_path, "m", graphs.SUM)
    message = refusal("serve", path, "--http-port", healthy.port)
    assert f"127.0.0.1:{healthy.port}: the port is already in use" in message


def test_two_models_of_one_name(tmp_path):
    path = save(tmp_path, "m", graphs.SUM)
    assert "two models are named 'm'" in refusal("serve", path, path)


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["serve", "--max-batch", "0"],
        ["serve", "--http-port", "70000"],
        ["check"],
        ["check", "absent.onnx"],
    ],
)
def test_unusable_arguments(arguments):
    assert refusal(*arguments)
