"""`weir.probe`, and its dumps against those of ONNX exports."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from examples import minilm
from tests import reference
from tests.graphs import save
from tests.test_compare import compare, probe
from tests.test_reference import MINILM

pytestmark = pytest.mark.heavy


def operators_in(folder):
    return list(map(json.loads, Path(folder, "operators.jsonl").read_text().splitlines()))


def test_awkward_modules(tmp_path):
    seen = reference.call("probe_torch", case="awkward", out=tmp_path)
    assert seen["hooks"] == 0
    raised, whole = map(operators_in, seen["folders"])
    outputs = [(each["name"], len(each["outputs"])) for each in raised]
    assert outputs == [("relu", 1), ("relu", 1), ("pool", 0), ("Awkward", 0)]

    relu, _, root = whole
    assert [each["id"] for each in whole] == ["0_0", "0_1", "0"]
    assert (relu["inputs"][0]["min"], relu["outputs"][0]["min"]) == (-1, 0)
    assert [each["name"] for each in root["inputs"]] == ["args.0", "scale"]
    assert [(t["name"], t["dtype"], t["shape"], t["max"]) for t in root["outputs"]] == [
        ("output.pair.left", "bfloat16", [3], 2),
        ("output.pair.right.1", "float32", [2], 4),
        ("output.none", "float32", [0], None),
        ("output.sum", "float32", [], 3),
    ]


def test_the_first_nan_and_inf_of_the_chosen_executions(tmp_path):
    seen = reference.call("probe_torch", case="non_finite", out=tmp_path)
    assert (seen["inf"], seen["nan"]) == (
        [1, "1", "Log", "output", 1, False],
        [2, "1", "Log", "output", 1, False],
    )
    assert "tensor, statistics or all" in seen["refusal"]


@pytest.mark.parametrize("dynamo", [False, True], ids=["torchscript", "dynamo"])
def test_a_wrapped_export_with_folded_norms_and_repeated_calls(tmp_path, dynamo):
    x = reference.call("probe_torch", case="export", out=tmp_path, dynamo=dynamo)
    graph = probe(tmp_path / "net.onnx", {"x": np.float32(x)}, tmp_path / "graph")

    same = compare(tmp_path / "same", graph)
    assert same["equal"], same["first_divergence"]
    modules = [row["node"] for row in same["tensors"]]
    assert (modules.count("fc_1"), modules.count("blocks.0.relu")) == (2, 0 if dynamo else 2)
    assert compare(graph, tmp_path / "changed")["first_divergence"]["node"] == "blocks.1.norm"

    first = compare(tmp_path / "same", tmp_path / "changed")["first_divergence"]
    assert [each["tensor_name"] for each in first["differing_inputs"]] == ["bias"]


@pytest.mark.parametrize(
    ("variant", "culprit"), [("faithful", None), ("swapped", "Attend"), ("flattened", "Attend")]
)
def test_the_results_must_match_but_an_inner_layout_need_not(tmp_path, variant, culprit):
    x = reference.call("probe_torch", case="results", out=tmp_path, variant=variant)
    graph = probe(tmp_path / "net.onnx", {"x": np.float32(x)}, tmp_path / "graph")
    found = compare(tmp_path / "torch", graph)
    assert (found["equal"], (found["first_divergence"] or {}).get("node")) == (not culprit, culprit)


def test_tensors_that_dlpack_alone_would_get_wrong(tmp_path):
    model = save(tmp_path, "m", "(float[batch, n] x) => (float[batch, n] y) { y = Identity (x) }")
    assert reference.call("probe_torch", case="lazy_tensors", path=model) == [[[-2, -4]], [[1, 1]]]


def test_one_changed_weight_in_the_fourth_layer_of_minilm(tmp_path):
    module = "encoder.layer.3.attention.self.query"
    node = "/encoder/layer.3/attention/self/query/MatMul"
    ids = np.array([[101, 1037, 16658, 4030, 2015, 1996, 2314, 102], [101, 7592, 102] + [0] * 5])
    inputs = {"input_ids": ids, "attention_mask": np.sign(ids), "token_type_ids": 0 * ids}
    graph = probe(minilm.fetch("onnx/model.onnx"), inputs, tmp_path / "graph")

    model = onnx.load(minilm.fetch("onnx/model.onnx"))
    (name,) = (each.input[1] for each in model.graph.node if each.name == node)
    (weight,) = (each for each in model.graph.initializer if each.name == name)
    values = numpy_helper.to_array(weight).copy()
    values[7, 5] += 0.01
    weight.CopyFrom(numpy_helper.from_array(values, name))
    onnx.save(model, tmp_path / "edited.onnx")
    edited = probe(tmp_path / "edited.onnx", inputs, tmp_path / "edited")
    assert compare(graph, graph)["equal"]
    assert compare(graph, edited)["first_divergence"]["node"] == node

    lists = {name: array.tolist() for name, array in inputs.items()}
    reference.call(
        "probe_torch", case="minilm", out=tmp_path, **MINILM, inputs=lists, module=module
    )
    for modules, nodes in ("same", graph), ("changed", edited):
        report = compare(tmp_path / modules, nodes)
        assert report["equal"], report["first_divergence"]
        assert len(report["tensors"]) > 80
    assert compare(tmp_path / "same", edited)["first_divergence"]["node"] == module
    assert compare(graph, tmp_path / "changed")["first_divergence"]["node"] == module
