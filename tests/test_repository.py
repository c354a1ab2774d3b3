"""A repository in Triton's layout: versions, configs and ensembles."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
import tritonclient.http as triton
from google.protobuf import descriptor_pb2, json_format
from numpy.testing import assert_allclose, assert_array_equal
from tritonclient.grpc import model_config_pb2

import weir
from tests import graphs
from tests.graphs import floats, noise
from tests.repositories import (
    BATCHED,
    LABELS,
    SCALE,
    SCALE_CONFIG,
    add_model,
    add_scale,
    ensemble,
    make_repository,
    solo_pipeline,
    tensor,
)
from tests.server import Server, run_weir, triton_inputs

PROJECT = Path(__file__).parent.parent

SUMS = """(int32[total] values, float[items] ends) => (int32[?, 1] sums, int32[total] doubled)
    <int64 axis = {0}, int32[1] zero = {0}, int64[1] first = {0}, int64[1] second = {1},
     int64[1] last = {-1}, int64[1] end = {1000000000}> {
    running = CumSum (values, axis)
    before = Concat <axis = 0> (zero, running)
    whole = Cast <to = 6> (ends)
    offsets = Concat <axis = 0> (zero, whole)
    totals = Gather (before, offsets)
    upper = Slice (totals, second, end)
    lower = Slice (totals, first, last)
    flat = Sub (upper, lower)
    sums = Unsqueeze (flat, second)
    doubled = Add (values, values)
}"""

ECHO = """(float[total] values, int32[a, 2] shapes, int32[b] counts, float[c] longest)
    => (int32[a, 2] got_shapes, int32[b] got_counts, int64[1] got_longest) {
    got_shapes = Identity (shapes)
    got_counts = Identity (counts)
    got_longest = Shape (longest)
}"""

WITH_DEFAULT = (
    """(float[batch, 4] x, float factor) => (float[batch, 4] y) { y = Mul (x, factor) }"""
)


def batch_input(kind, name, datatype):
    fields = f'kind: BATCH_{kind} target_name: "{name}" data_type: TYPE_{datatype}'
    return f'batch_input {{ {fields} source_input: "values" }}\n'


def add_oddities(root):
    two = floats(2)
    add_model(root, "bare", None, SCALE, factor=two)
    add_model(root, "partial", 'default_model_filename: "b.onnx"', SCALE, file="b", factor=two)
    add_model(root, "partial", None, SCALE, factor=floats(-1))
    whole = tensor("input", "x", [-1, 4]) + tensor("output", "y", [-1, 4])
    add_model(root, "unbatched", whole, SCALE, factor=two)
    factor = tensor("input", "factor", [1], "optional: true")
    add_model(root, "optional", whole + factor, WITH_DEFAULT, factor=two)
    by_row = WITH_DEFAULT.replace("float factor", "float[rows, 1] factor")
    add_model(root, "by-row", SCALE_CONFIG + factor, by_row, factor=floats([[2]]))
    ragged = "max_batch_size: 4 dynamic_batching { max_queue_delay_microseconds: 600000000 }\n"
    ragged += tensor("input", "values", [-1], "allow_ragged_batch: true", "INT32")
    ragged += tensor("output", "sums", [1], "", "INT32")
    ragged += tensor("output", "doubled", [-1], "", "INT32")
    ragged += batch_input("ACCUMULATED_ELEMENT_COUNT", "ends", "FP32")
    ragged += 'batch_output { target_name: "doubled" source_input: "values" }'
    add_model(root, "ragged", ragged, SUMS)
    echo = BATCHED + tensor("input", "values", [-1, -1], "allow_ragged_batch: true")
    echo += batch_input("ITEM_SHAPE", "shapes", "INT32")
    echo += batch_input("ELEMENT_COUNT", "counts", "INT32")
    add_model(
        root, "echo", echo + batch_input("MAX_ELEMENT_COUNT_AS_SHAPE", "longest", "FP32"), ECHO
    )
    tuned = SCALE_CONFIG + "instance_group { count: 3 kind: KIND_MODEL }\n"
    tuned += """model_warmup { batch_size: 2 inputs { key: "x" value {
        data_type: TYPE_FP32 dims: 4 input_data_file: "x" } } }"""
    add_model(root, "tuned", tuned, SCALE, factor=two)
    (root / "tuned/warmup").mkdir()
    (root / "tuned/warmup/x").write_bytes(noise(4).tobytes())
    (root / "tuned/weir.yaml").write_text("max_batch: 5")


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = make_repository(tmp_path_factory.mktemp("repository"))
    add_oddities(folder)
    return folder


@pytest.fixture(scope="module")
def server(root):
    with Server(root) as running:
        yield running


def test_an_ensemble_answers_as_its_steps_do_in_onnx_runtime(server, root):
    reference = solo_pipeline(root)
    inputs = [noise(1 + seed % 11, 4, seed=seed) for seed in range(40)]
    pending = [server.send("pipeline", {"raw": raw}) for raw in inputs]
    for raw, request in zip(inputs, pending, strict=True):
        reply = request.reply()
        for name, expected in reference(raw).items():
            assert_allclose(reply[name], expected, rtol=1e-5, atol=1e-6)
    statistics = server.statistics("pipeline")
    assert statistics["inference_stats"]["success"]["count"] == len(inputs)
    assert statistics["inference_count"] == sum(map(len, inputs))
    assert max(server.batch_sizes("add")) <= 8
    nested = server.infer("nested", {"raw": inputs[2]})["classes"]
    assert_allclose(nested, reference(3 * inputs[2])["classes"], rtol=1e-5, atol=1e-6)


def test_the_policy_picks_the_versions(server):
    assert server.get("/v2/models/scale").json["versions"] == ["1", "3"]
    x = noise(1, 4)
    assert_array_equal(server.infer("scale", {"x": x})["y"], 3 * x)
    assert_array_equal(server.infer("scale/versions/1", {"x": x})["y"], x)
    assert "is served at versions 1, 3, not 2" in server.infer("scale/versions/2", {"x": x}).error
    stats = server.get("/v2/models/scale/stats").json["model_stats"]
    assert [each["version"] for each in stats] == ["1", "3"]


def test_clients_see_the_dims_and_the_outputs_of_the_config(server, root):
    assert server.get("/v2/models/classify").json["outputs"] == [
        {"name": "scores", "datatype": "FP32", "shape": [-1, 3]},
        {"name": "best", "datatype": "FP32", "shape": [-1, 1]},
    ]
    image = noise(3, 4)
    expected = graphs.solo(root / "classify/1/model.onnx")({"image": image.reshape(3, 2, 2)})
    reply = server.infer("classify", {"image": image})
    assert len(reply.json["outputs"]) == 2
    assert_allclose(reply["best"], expected["best"][:, None], rtol=1e-6)
    square = server.infer("classify", {"image": image.reshape(3, 2, 2)})
    assert "input 'image': the shape must be [-1, 4], got [3, 2, 2]" in square.error
    hidden = server.infer("classify", {"image": image}, outputs=[{"name": "flat"}])
    assert "there is no output 'flat'" in hidden.error


@pytest.mark.parametrize(
    ("model", "name", "output"), [("classify", "image", "scores"), ("nested", "raw", "classes")]
)
def test_classes_have_their_labels(server, model, name, output):
    inputs = {name: noise(1, 4)}
    best = server.infer(model, inputs)[output].argmax()
    wanted = [triton.InferRequestedOutput(output, class_count=1)]
    with server.triton() as client:
        result = client.infer(model, triton_inputs(inputs), outputs=wanted)
    assert result.as_numpy(output)[0, 0].endswith(f":{best}:{LABELS[best]}".encode())


@pytest.mark.parametrize(
    ("model", "max_batch", "dims"),
    [("bare", 32, [4]), ("partial", 32, [4]), ("unbatched", 0, [-1, 4]), ("by-row", 8, [4])],
)
def test_a_config_is_completed_from_the_model(server, model, max_batch, dims):
    config = server.get(f"/v2/models/{model}/config").json
    assert (config["name"], config["max_batch_size"]) == (model, max_batch)
    assert (config["input"][0]["dims"], config["input"][0]["data_type"]) == (dims, "TYPE_FP32")
    json_format.ParseDict(config, model_config_pb2.ModelConfig())
    x = noise(2, 4)
    assert_array_equal(server.infer(model, {"x": x})["y"], 2 * x)


def test_an_optional_input_replaces_its_default_for_its_own_request_alone(server):
    x = noise(3, 4)
    given = [{"factor": floats([5])}, {}, {"factor": floats([-1])}] * 8
    pending = [server.send("optional", {"x": x, **factor}) for factor in given]
    for request, factor in zip(pending, [5, 2, -1] * 8, strict=True):
        assert_array_equal(request.reply()["y"], factor * x)
    assert server.status("optional")["batching"] == "same-shape"


def test_an_optional_input_may_have_a_value_for_each_row(server):
    x, factor = noise(20, 4), noise(20, 1, seed=1)
    assert_array_equal(server.infer("by-row", {"x": x, "factor": factor})["y"], factor * x)
    assert_array_equal(server.infer("by-row", {"x": x})["y"], 2 * x)


def test_ragged_inputs_of_several_requests_are_packed_into_one_batch(server):
    rows = [np.int32(values) for values in ([[1, 2, 3]], [[4]], [[5, 6], [7, 8]])]
    pending = [server.send("ragged", {"values": values}) for values in rows]
    for values, request in zip(rows, pending, strict=True):
        reply = request.reply()
        assert_array_equal(reply["sums"], values.sum(1, keepdims=True))
        assert_array_equal(reply["doubled"], 2 * values)
        assert reply.lod("doubled") is None
    assert server.batch_sizes("ragged") == {4: 1}


def test_other_batch_inputs_are_made_for_each_request(server):
    reply = server.infer("echo", {"values": noise(2, 3, 5)})
    assert reply["got_shapes"].tolist() == [[3, 5], [3, 5]]
    assert (reply["got_counts"].tolist(), reply["got_longest"].tolist()) == ([15, 15], [15])
    assert server.status("echo")["batching"] == "solo"


def test_weir_yaml_overrides_the_config_and_hints_are_logged(server):
    limits = server.status("tuned")["limits"]
    assert (limits["workers"], limits["max_batch"]) == (3, 5)
    assert "tuned/config.pbtxt:6: kind is not followed: --device says" in server.log
    assert server.statistics("tuned")["execution_count"] == 0


def test_check_lists_what_cannot_be_served(tmp_path):
    add_scale(tmp_path, 1)
    (add_model(tmp_path, "script", 'backend: "vllm"') / "model.py").touch()
    (add_model(tmp_path, "plan") / "model.plan").touch()
    add_model(tmp_path, "empty", SCALE_CONFIG)
    ends = tensor("input", "x", [4]) + tensor("output", "y", [4])
    steps = {
        "chain": "script",
        "fine": "scale",
        "loop": "loop",
        "astray": f"../{tmp_path.name}/scale",
    }
    for name, step in steps.items():
        add_model(tmp_path, name, ensemble(ends, (step, -1, {"x": "x"}, {"y": "y"})))
    configs = {
        "stateful": "\nsequence_batching { iterative_sequence: true }",
        "retyped": SCALE_CONFIG.replace("FP32", "FP16"),
        "resized": SCALE_CONFIG.replace("[4]", "[5]"),
        "renamed": SCALE_CONFIG.replace('"y"', '"z"'),
        "unlabelled": BATCHED + tensor("output", "y", [4], 'label_filename: "none.txt"'),
        "cold": 'model_warmup { inputs { key: "x" value { data_type: TYPE_FP32 dims: [1, 3] } } }',
    }
    for name, config in configs.items():
        add_model(tmp_path, name, config, SCALE, factor=floats(1))

    result = run_weir("check", tmp_path, "--json")
    errors = {model["name"]: model.get("error") for model in json.loads(result.stdout)}
    assert (result.returncode, errors.pop("scale"), errors.pop("fine")) == (2, None, None)
    expected = {
        "script": "script/config.pbtxt:1: backend 'vllm' is not supported",
        "plan": "it is a TensorRT plan",
        "empty": "holds 'model.onnx'",
        "chain": "chain/config.pbtxt:6: step 'script' is not being served",
        "loop": "step 'loop' leads back to this ensemble",
        "astray": "there is no model '../",
        "stateful": "config.pbtxt:2: iterative_sequence is not supported",
        "retyped": "config.pbtxt:4: input 'x' is declared as FP16, but the model has FP32",
        "resized": "config.pbtxt:4: input 'x' is declared with the shape [-1, 5]",
        "renamed": "config.pbtxt:5: the model has no output 'z'",
        "unlabelled": "config.pbtxt:4: can't read",
        "cold": "config.pbtxt:1: model_warmup: model 'cold': input 'x': the shape must be",
    }
    assert errors.keys() == expected.keys()
    for name, error in errors.items():
        assert expected[name] in error
    lines = run_weir("check", tmp_path).stdout.splitlines()
    assert {"fine: ensemble", "plan: can't be served", "chain: can't be served"} <= set(lines)


def test_check_of_an_ensemble_alone_asks_for_the_repository(tmp_path):
    result = run_weir("check", make_repository(tmp_path) / "pipeline")
    assert (result.returncode, "give the repository's folder" in result.stdout) == (2, True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "the file is empty"),
        ("version https://git-lfs.github.com/spec/v1\nsize 9\n", "the file is a Git LFS pointer"),
    ],
)
def test_a_file_that_stands_in_for_a_model_is_named(tmp_path, text, cause):
    (tmp_path / "model.onnx").write_text(text)
    result = run_weir("check", tmp_path)
    assert (result.returncode, cause in result.stderr) == (2, True)


def test_a_config_declares_the_keys_of_a_fed_input(serve, tmp_path):
    configs = {
        "keys": tensor("input", "id", [1], datatype="INT64"),
        "rows": tensor("input", "x", [4]),
    }
    for name, inputs in configs.items():
        add_model(tmp_path / "models", name, BATCHED + inputs, SCALE, factor=floats(2))
        (tmp_path / "models" / name / "weir.yaml").write_text("inputs: {x: {table: t, keys: id}}")
    server = serve(tmp_path / "models", "--data-dir", tmp_path / "data")
    with weir.Tables(f"127.0.0.1:{server.port}") as tables:
        tables.create("t", dim=4).assign([7], [[1, 2, 3, 4]])
    reply = server.infer("keys", {"id": graphs.integers([[7], [8]])})
    assert reply["y"].tolist() == [[2, 4, 6, 8], [0, 0, 0, 0]]
    error = server.infer("rows", {"x": noise(1, 4)}).error
    assert "input 'x' is fed from table 't', so declare its keys, 'id'" in error


def numbered(scope, prefix=""):
    """Every field and enumerator of a .proto file, with all that the wire depends on."""
    for message in getattr(scope, "message_type", None) or getattr(scope, "nested_type", []):
        inner = f"{prefix}.{message.name}"
        for field in message.field:
            yield inner, field.name, field.number, field.type, field.type_name, field.label
        yield from numbered(message, inner)
    for enum in scope.enum_type:
        yield from ((prefix, value.name, value.number) for value in enum.value)


def test_the_messages_of_a_config_are_tritons(tmp_path):
    protoc, folder = PROJECT / ".env/native/bin/protoc", PROJECT / "proto"
    subprocess.run([protoc, "-I", folder, "-o", tmp_path / "set", "model_config.proto"], check=True)
    ours = descriptor_pb2.FileDescriptorSet.FromString((tmp_path / "set").read_bytes()).file[0]
    theirs = descriptor_pb2.FileDescriptorProto.FromString(
        model_config_pb2.DESCRIPTOR.serialized_pb
    )
    assert set(numbered(ours)) == set(numbered(theirs))


def test_the_probe_takes_tensors_as_the_model_does(root, tmp_path):
    np.save(tmp_path / "image.npy", noise(1, 2, 2))
    arguments = ["--input", f"image={tmp_path}/image.npy", "--out", tmp_path / "dump"]
    result = run_weir("probe", root / "classify", *arguments, "--min-free-mb", 0)
    assert result.returncode == 0, result.stderr


def test_a_chosen_file_keeps_its_config(serve, tmp_path):
    add_scale(tmp_path, 1)
    (tmp_path / "scale/1/model.onnx").rename(tmp_path / "scale/1/other.onnx")
    plain = serve(tmp_path / "scale").get("/v2/models/scale/config").json
    chosen = serve(tmp_path / "scale", "--model-file", "other.onnx")
    assert chosen.get("/v2/models/scale/config").json == plain


@pytest.mark.parametrize("config", [None, SCALE_CONFIG])
def test_a_folder_with_a_leading_zero_is_no_version(serve, tmp_path, config):
    add_scale(tmp_path, 1, config)
    add_scale(tmp_path, 2, config).parent.rename(tmp_path / "scale/02")
    assert serve(tmp_path).infer("scale", {"x": floats([[1] * 4])})["y"].tolist() == [[1] * 4]


def test_the_named_versions_that_are_there_serve(serve, tmp_path):
    for version in (1, 3):
        add_scale(
            tmp_path, version, SCALE_CONFIG + "version_policy { specific { versions: [1, 2] } }"
        )
    server = serve(tmp_path)
    assert server.infer("scale", {"x": floats([[1] * 4])})["y"].tolist() == [[1] * 4]
    assert "version_policy names version 2, which is not there" in server.log
