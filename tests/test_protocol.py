"""The Open Inference Protocol, as the stock Triton client and plain HTTP clients speak it."""

import json
import urllib.request

import ml_dtypes
import numpy as np
import pytest
import tritonclient.http as triton

from tests import graphs
from tests.graphs import floats, noise, save
from tests.server import Server, triton_inputs

TYPES = {
    "bool": np.array([True, False]),
    "string": np.array([b"", 'naïve \0 "text"'.encode()], object),
    "float16": np.array([0.1, -65504], np.float16),
    "bfloat16": np.array([0.1, -3e38], ml_dtypes.bfloat16),
    "float": floats([0.1, 1e-45, np.nan, np.inf, -np.inf]),
    "double": np.array([0.1, -1.7e308]),
} | {
    name: np.array([np.iinfo(name).min, np.iinfo(name).max], name)
    for name in ["uint8", "uint16", "uint32", "uint64", "int8", "int16", "int32", "int64"]
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    for name in TYPES:
        save(folder, name, f"({name}[n] x) => ({name}[n] y) {{ y = Identity (x) }}")
    save(folder, "scalar", "(float x) => (float y) { y = Neg (x) }")
    save(
        folder,
        "pair",
        "(float[n, 2] x) => (float[n, 2] a, float[n, 2] b) { a = Neg (x) b = Abs (x) }",
    )
    save(folder, "odd name é", graphs.SUM)
    (folder / "versioned/7").mkdir(parents=True)
    save(folder / "versioned/7", "model", graphs.SUM)
    with Server(folder) as running:
        yield running


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("name", TYPES)
def test_every_datatype_round_trips(server, name, binary):
    sent = TYPES[name]
    if name == "bfloat16" and not binary:
        # The stock client sends BF16 only as binary.
        tensor = {
            "name": "x",
            "datatype": "BF16",
            "shape": [2],
            "data": sent.astype(float).tolist(),
        }
        reply = server.request(
            "POST", "/v2/models/bfloat16/infer", json.dumps({"inputs": [tensor]})
        )
        got = np.array(reply.output("y")["data"]).astype(sent.dtype)
    else:
        outputs = [triton.InferRequestedOutput("y", binary)]
        got = (
            server.triton()
            .infer(name, triton_inputs({"x": sent}, binary), outputs=outputs)
            .as_numpy("y")
        )
    if name == "string" and not binary:
        got = np.array([text.encode() for text in got], object)
    np.testing.assert_array_equal(got, sent, strict=True)


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize(
    ("model", "array"),
    [("scalar", floats(3)), ("pair", noise(0, 2)), ("string", np.array([], object))],
)
def test_scalars_and_empty_tensors(server, model, array, binary):
    result = server.triton().infer(model, triton_inputs({"x": array}, binary))
    assert result.get_response()["outputs"][0]["shape"] == list(array.shape)


def test_outputs_come_as_chosen(server):
    wanted = [triton.InferRequestedOutput("b", True), triton.InferRequestedOutput("a", False)]
    result = server.triton().infer(
        "pair", triton_inputs({"x": floats([[1, -2]])}), outputs=wanted, request_id="r1"
    )
    assert [output["name"] for output in result.get_response()["outputs"]] == ["b", "a"]
    assert result.get_response()["id"] == "r1"
    assert result.get_output("a")["data"] == [-1, 2]
    assert result.as_numpy("b").tolist() == [[1, 2]]
    only = server.infer("pair", {"x": floats([[1, -2]])}, outputs=[{"name": "b"}])
    assert [output["name"] for output in only.json["outputs"]] == ["b"]


@pytest.mark.parametrize("binary", [True, False])
def test_a_large_request_round_trips(server, binary):
    sent = noise(100_000, 2)
    outputs = [triton.InferRequestedOutput("a", binary)]
    result = server.triton().infer("pair", triton_inputs({"x": sent}, binary), outputs=outputs)
    np.testing.assert_array_equal(result.as_numpy("a"), -sent)


def test_a_body_with_no_json_is_one_bare_input(server):
    url = f"http://127.0.0.1:{server.port}/v2/models/pair/infer"
    headers = {"Inference-Header-Content-Length": "0"}
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(urllib.request.Request(url, noise(3, 2).tobytes(), headers)) as response:
        length = int(response.headers["Inference-Header-Content-Length"])
        result = triton.InferResult.from_response_body(response.read(), header_length=length)
    np.testing.assert_array_equal(result.as_numpy("a"), -noise(3, 2))


def test_health_and_metadata(server):
    client = server.triton()
    assert client.is_server_live() and client.is_server_ready()
    assert client.is_model_ready("versioned", "7")
    assert not client.is_model_ready("versioned", "1")
    assert {"binary_tensor_data", "statistics"} <= set(client.get_server_metadata()["extensions"])
    assert client.get_model_metadata("versioned") == {
        "name": "versioned",
        "versions": ["7"],
        "platform": "onnxruntime_onnx",
        "inputs": [{"name": "x", "datatype": "FP32", "shape": [-1, -1]}],
        "outputs": [{"name": "y", "datatype": "FP32", "shape": [-1]}],
    }


def test_statistics_count_traffic_and_not_the_check(server):
    client = server.triton()
    assert client.get_inference_statistics("versioned")["model_stats"][0]["execution_count"] == 0
    assert server.infer("versioned", {"x": noise(3, 2)}).json["model_version"] == "7"
    assert server.infer("versioned", {"x": noise(3)}).status == 400
    (counted,) = [
        model
        for model in client.get_inference_statistics()["model_stats"]
        if model["name"] == "versioned"
    ]
    assert (counted["inference_count"], counted["execution_count"]) == (3, 1)
    assert counted["last_inference"] > 0
    assert {name: tally["count"] for name, tally in counted["inference_stats"].items()} == {
        "success": 1,
        "fail": 1,
        "queue": 1,
        "compute_input": 1,
        "compute_infer": 1,
        "compute_output": 1,
        "cache_hit": 0,
        "cache_miss": 0,
    }


def test_a_models_name_may_need_escaping(server):
    assert server.infer("odd name é", {"x": floats([[1, 2]])}).json["model_name"] == "odd name é"


def test_json_with_a_byte_order_mark_and_crlf_reads_like_any_other(server):
    tensor = {"data": [[1, 2]], "shape": [1, 2], "datatype": "fp32", "name": "x"}
    body = json.dumps({"inputs": [tensor]}, indent=2).replace("\n", "\r\n").encode("utf-8-sig")
    assert server.request("POST", "/v2/models/pair/infer", body)["a"].tolist() == [[-1, -2]]
