"""Paddle Serving's protocol, as JSON, as protobuf over HTTP, and over gRPC."""

import base64
import gzip
import json
import subprocess
import urllib.error
import urllib.request
from pathlib import Path

import grpc
import numpy as np
import pytest
from google.protobuf import json_format

from tests import graphs
from tests.graphs import save
from tests.grpc_clients import channel_to, reflected_messages
from tests.server import Server

ROOT = Path(__file__).parent.parent
SERVICE = "baidu.paddle_serving.predictor.general_model.GeneralModelService"
PATH = "/GeneralModelService/inference"
MODES = ["json", "proto", "grpc"]
CONFIGURATION = """
feed_var { name: "values" alias_name: "words" is_lod_tensor: true feed_type: 2 shape: 1 }
fetch_var { name: "sums" alias_name: "total" is_lod_tensor: false fetch_type: 2 shape: 1 }
fetch_var { name: "doubled" alias_name: "twice" is_lod_tensor: true fetch_type: 2 shape: 1 }
"""
WORDS = {"int_data": [1, 2, 3, 4], "elem_type": 2, "shape": [4], "lod": [0, 3, 4], "name": "values"}
TOTAL = {"int_data": [6, 4], "elem_type": 2, "shape": [2], "name": "sums", "alias_name": "total"}
TWICE = WORDS | {"int_data": [2, 4, 6, 8], "name": "doubled", "alias_name": "twice"}


def content(values, dtype):
    return {"tensor_content": base64.b64encode(np.array(values, dtype).tobytes()).decode()}


TYPES = {
    "int64": {"elem_type": 0, "int64_data": [-(2**63), 2**53 + 1]},
    "float": {"elem_type": 1, "float_data": [0.5, -3]},
    "int32": {"elem_type": 2, "int_data": [-(2**31), 7]},
    "double": {"elem_type": 3, "float64_data": [0.1, 1e300]},
    "int16": {"elem_type": 4, **content([-300, 7], np.int16)},
    "float16": {"elem_type": 5, **content([0.1, -2], np.float16)},
    "bfloat16": {"elem_type": 6, **content([0x3F80, 0], np.uint16)},
    "uint8": {"elem_type": 7, **content([255, 0], np.uint8)},
    "int8": {"elem_type": 8, **content([-128, 1], np.int8)},
    "bool": {"elem_type": 9, "bool_data": [True, False]},
    "string": {"elem_type": 20, "data": ["naïve", ""]},
}


@pytest.fixture(scope="module")
def packed(tmp_path_factory):
    """One model with Paddle's configuration, beside another."""
    folder = tmp_path_factory.mktemp("models")
    (folder / "packed").mkdir()
    save(folder / "packed", "model", graphs.PACKED_SUM)
    (folder / "packed/serving_server_conf.prototxt").write_text(CONFIGURATION)
    save(folder, "other", graphs.PACKED_SUM)
    with Server(folder) as running:
        yield running


@pytest.fixture(scope="module")
def several(tmp_path_factory):
    """Models that only their inputs' names tell apart."""
    folder = tmp_path_factory.mktemp("models")
    for name in TYPES:
        save(folder, name, f"({name}[n] x_{name}) => ({name}[n] y) {{ y = Identity (x_{name}) }}")
    for name in ("twin1", "twin2"):
        save(folder, name, f"(int64[n] x) => (uint32[n] {name}) {{ {name} = Cast <to = 12> (x) }}")
    with Server(folder) as running:
        yield running


def post(server, body, kind):
    headers = {"Content-Type": f"application/{kind}", "Content-Encoding": "gzip"}
    url = f"http://127.0.0.1:{server.port}{PATH}"
    with urllib.request.urlopen(urllib.request.Request(url, gzip.compress(body), headers)) as reply:
        assert reply.headers["Content-Type"] == headers["Content-Type"]
        return reply.read()


def ask(server, mode, **request):
    """Gives the error, or a function that checks the model and the tensors of the reply."""
    with channel_to(server) as channel:
        messages = reflected_messages(channel, SERVICE)
        try:
            if mode == "json":
                reply = json_format.Parse(
                    post(server, json.dumps(request).encode(), mode), messages["Response"]()
                )
            else:
                body = json_format.ParseDict(request, messages["Request"]()).SerializeToString()
                call = channel.unary_unary(f"/{SERVICE}/inference")
                answer = call(body) if mode == "grpc" else post(server, body, mode)
                reply = messages["Response"].FromString(answer)
        except urllib.error.HTTPError as error:
            return json.load(error)["error"]
        except grpc.RpcError as error:
            return error.details()

    def holds(model, *tensors):
        expected = {"outputs": [{"tensor": tensors, "engine_name": model}]}
        expected["log_id"] = request.get("log_id", 0)
        assert reply == json_format.Parse(json.dumps(expected), messages["Response"]())

    return holds


@pytest.mark.parametrize("mode", MODES)
def test_lod_and_aliases_travel_both_ways(packed, mode):
    ask(packed, mode, tensor=[WORDS], log_id=2**64 - 1)("packed", TOTAL, TWICE)
    by_alias = WORDS | {"name": "", "alias_name": "words"}
    ask(packed, mode, tensor=[by_alias], fetch_var_names=["twice", "sums"])("packed", TWICE, TOTAL)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", TYPES)
def test_every_type_round_trips_to_the_model_that_takes_it(several, name, mode):
    tensor = TYPES[name] | {"shape": [2]}
    holds = ask(several, mode, tensor=[tensor | {"name": f"x_{name}"}])
    holds(name, tensor | {"name": "y", "alias_name": "y"})


def test_json_has_64_bit_integers_as_numbers(several):
    tensor = {"int64_data": [2**53 + 1], "shape": [1], "name": "x_int64"}
    reply = several.answer(PATH, tensor=[tensor], log_id=3)
    assert (reply["outputs"][0]["tensor"][0]["int64_data"], reply["log_id"]) == ([2**53 + 1], 3)


@pytest.mark.parametrize("mode", MODES)
def test_a_request_must_fit_one_model(several, mode):
    x = {"int64_data": [1], "shape": [1], "name": "x"}
    assert "fit several: 'twin1', 'twin2'" in ask(several, mode, tensor=[x])
    assert "fit none" in ask(several, mode, tensor=[x | {"name": "z"}])
    assert ask(several, mode, tensor=[x], fetch_var_names=["twin2"]) == (
        "model 'twin2': output 'twin2': Paddle Serving has no elem_type for UINT32"
    )


@pytest.mark.parametrize("mode", MODES)
def test_a_mistake_is_named(packed, mode):
    for change, words in (
        ({"elem_type": 10}, "input 'values': elem_type must be 0 to 9, or 20, got 10"),
        ({"elem_type": 1}, "float_data"),
        ({"shape": [5]}, "needs 5 values"),
        ({"shape": [-1]}, "input 'values'"),
        ({"lod": [0, 5]}, "lod"),
        ({"name": "value"}, "there is no input 'value'"),
    ):
        assert words in ask(packed, mode, tensor=[WORDS | change])
    assert "the aliases are: 'total', 'twice'" in ask(
        packed, mode, tensor=[WORDS], fetch_var_names=["price"]
    )


def test_a_body_that_cannot_be_read_is_refused(packed):
    raw = WORDS | {"elem_type": 7, "tensor_content": "?"}
    assert "must be base64" in packed.post(PATH, tensor=[raw]).error
    assert "must hold strings" in packed.post(PATH, tensor=[], fetch_var_names=[1]).error
    reply = packed.request("POST", PATH, b"\xff", {"Content-Type": "application/proto"})
    assert (reply.status, "not a valid baidu" in reply.error) == (400, True)


@pytest.mark.heavy
@pytest.mark.parametrize("mode", MODES)
def test_paddles_own_client_works_unchanged(packed, mode, tmp_path):
    (tmp_path / "serving_client_conf.prototxt").write_text(CONFIGURATION)
    port = packed.grpc_port if mode == "grpc" else packed.port
    command = [ROOT / ".env/paddle/bin/python", ROOT / "tests/paddle_client.py", tmp_path, mode]
    result = subprocess.run([*command, str(port)], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert [json.loads(line) for line in result.stdout.splitlines()] == [
        [TOTAL, TWICE],
        [TOTAL | {"int_data": [1000], "shape": [1]}],
    ]
