"""`weir compare` on copies in a lower precision: which tensors pair, and which layer is blamed."""

import functools
import json

import numpy as np
import onnx
import pytest

from examples import minilm
from tests import graphs, lowered, reference, text_models
from tests.lowered import CHANNEL, ROWS, TOKENS, compare_models, error_between, outputs_of
from tests.server import run_weir
from tests.test_compare import compare, probe

QUANTIZERS = [lowered.dynamic, lowered.static, lowered.operators]
CONVOLUTIONS = """(float[n, 3, 8, 8] x) => (float[n, 8] y) {
    wide = Conv <pads = [1, 1, 1, 1]> (x, k1, c1)
    normed = BatchNormalization (wide, gain, shift, mean, variance)
    active = Relu (normed)
    pooled = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (active)
    deep = Conv <pads = [1, 1, 1, 1]> (pooled, k2)
    averaged = GlobalAveragePool (deep)
    y = Flatten (averaged)
}"""


def convolutions(folder):
    weights = {name: graphs.noise(8, seed=i) for i, name in enumerate(["c1", "shift", "mean"])}
    weights |= {"gain": 1 + graphs.noise(8) / 4, "variance": np.full(8, 2, np.float32)}
    weights |= {"k1": graphs.noise(8, 3, 3, 3) / 4, "k2": graphs.noise(8, 8, 3, 3) / 8}
    return graphs.save(folder, "cnn", CONVOLUTIONS, **weights)


def assert_paired_by_name(report, most_error):
    for row in report["tensors"]:
        assert row["matched_by"] != "position", row
        assert row["error"] is None or row["error"] < most_error, row


# Without VNNI, ONNX Runtime's products of full-range codes saturate.
@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize("quantize", QUANTIZERS)
def test_a_quantized_perceptron_pairs_by_name(tmp_path, quantize, per_channel):
    model = lowered.perceptron(tmp_path)
    copy = quantize(model, tmp_path / "copy.onnx", per_channel=per_channel, reduce_range=True)
    report = compare_models(model, copy, ROWS)
    assert_paired_by_name(report, 0.1)
    outputs = outputs_of(report)
    assert {"active", "second", "bent", "third", "y"} <= set(outputs)
    assert all(outputs[name]["other_tensor_name"].startswith(name) for name in ("second", "y"))
    assert outputs["y"]["error"] == pytest.approx(error_between(model, copy, ROWS), rel=0.3)
    (weight,) = (row for row in report["tensors"] if row["tensor_name"] == "w3")
    assert 0 < weight["max_absolute_error"] < 0.01


@pytest.mark.parametrize("quantize", [lowered.static, lowered.operators])
def test_quantized_convolutions_pair_by_name(tmp_path, quantize):
    model, inputs = convolutions(tmp_path), {"x": graphs.noise(4, 3, 8, 8)}
    options = {"inputs": inputs, "per_channel": True, "reduce_range": True}
    report = compare_models(model, quantize(model, tmp_path / "copy.onnx", **options), inputs)
    assert_paired_by_name(report, 0.1)
    assert {"wide", "active", "pooled", "deep", "y"} <= set(outputs_of(report))


def test_what_a_fusion_swallowed_has_no_partner(tmp_path):
    model, inputs = convolutions(tmp_path), {"x": graphs.noise(4, 3, 8, 8)}
    copy = lowered.optimized(model, tmp_path / "fused.onnx")
    report = compare_models(model, copy, inputs, "--partial")
    assert (report["equal"], report["largest_loss"], report["losses"]) == (True, None, [])
    assert {"wide", "normed"} <= {each["node"] for each in report["unmatched"]["a"]}
    assert outputs_of(report)["active"]["other_tensor_name"] == "active"


def test_channels_that_were_moved_into_blocks_pair_with_nothing(tmp_path):
    graph = """(float[1, 32, 6, 6] x) => (float[1, 32, 2, 2] y) {
        first = Conv (x, k1) y = Conv (first, k2) }"""
    weights = {f"k{i}": graphs.noise(32, 32, 3, 3, seed=i) / 16 for i in (1, 2)}
    model = graphs.save(tmp_path, "cnn", graph, **weights)
    copy = lowered.optimized(model, tmp_path / "blocked.onnx", "ALL")
    report = compare_models(model, copy, {"x": graphs.noise(1, 32, 6, 6)}, "--partial")
    assert (report["equal"], "y" in outputs_of(report)) == (True, True)


def test_a_layer_that_only_magnifies_error_is_not_blamed(tmp_path):
    """The second layer takes the difference of two channels that are nearly the same."""
    graph = "(float[n, 32] x) => (float[n, 16] y) { first = MatMul (x, w1) y = MatMul (first, w2) }"
    w1 = np.tile(graphs.noise(32, 16), 2) + graphs.noise(32, 32, seed=1) / 2
    model = graphs.save(tmp_path, "m", graph, w1=w1, w2=np.float32([*np.eye(16), *-np.eye(16)]))
    copy = lowered.static(model, tmp_path / "copy.onnx")
    edited = onnx.load(copy)
    (scale,) = (each for each in edited.graph.initializer if each.name == "first_scale")
    scale.CopyFrom(onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(scale) * 9, scale.name))
    onnx.save(edited, copy)
    first, second = compare_models(model, copy, ROWS)["losses"]
    assert (first["node"], second["error_out"] > 1.5 * second["error_in"]) == ("first", True)


def test_a_quantized_weight_that_is_not_the_originals(tmp_path):
    model = lowered.perceptron(tmp_path)
    edited = onnx.load(lowered.dynamic(model, tmp_path / "copy.onnx", reduce_range=True))
    (weight,) = (each for each in edited.graph.initializer if each.name == "w3_quantized")
    weight.CopyFrom(onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(weight).T, weight.name))
    onnx.save(edited, tmp_path / "copy.onnx")
    report = compare_models(model, tmp_path / "copy.onnx", ROWS)
    worst = report["largest_loss"]
    assert (worst["node"], worst["cause"]["kind"], report["leave_out"]) == ("third", "weight", [])


@pytest.mark.parametrize("quantize", QUANTIZERS)
def test_leaving_out_what_it_names_restores_the_accuracy(tmp_path, quantize):
    model = lowered.perceptron(tmp_path, scale=300)
    quantize = functools.partial(quantize, model, tmp_path / "copy.onnx", reduce_range=True)
    report = compare_models(model, quantize(), ROWS)
    worst = report["largest_loss"]
    assert worst == report["losses"][0]
    assert worst["node"] in ("first", "active")
    assert (worst["cause"]["kind"], worst["cause"]["channel"]) == ("outlier_channel", CHANNEL)
    assert worst["error_in"] < 0.05 < 0.3 < worst["error_out"]
    assert error_between(model, quantize(), ROWS) > 0.3
    assert not any(name.startswith("third") for name in report["leave_out"])
    assert error_between(model, quantize(report["leave_out"]), ROWS) < 0.05


def test_the_table_ends_with_what_to_leave_out(tmp_path):
    model = lowered.perceptron(tmp_path, scale=300)
    copy = lowered.dynamic(model, tmp_path / "copy.onnx")
    flags = lowered.input_flags(tmp_path, ROWS)
    table = run_weir("compare", model, copy, *flags, "--out", tmp_path / "kept").stdout
    assert "First divergence" not in table
    assert f"outlier channel: channel {CHANNEL} of its output" in table
    assert table.endswith("(nodes_to_exclude):\n  first_MatMul\n  second_MatMul\n")
    assert run_weir("compare", tmp_path / "kept/a", tmp_path / "kept/b").stdout == table


@pytest.mark.parametrize("quantize", [lowered.static, lowered.operators])
def test_a_range_that_was_calibrated_too_narrow(tmp_path, quantize):
    model = lowered.perceptron(tmp_path)
    copy = quantize(model, tmp_path / "copy.onnx", inputs={"x": ROWS["x"] / 5})
    worst = compare_models(model, copy, ROWS)["largest_loss"]
    assert worst["node"] in ("first", "active")
    assert worst["cause"]["kind"] == "clipped_range"


@pytest.mark.parametrize("keep_io_types", [True, False])
def test_an_fp16_copy_that_overflows_and_one_that_does_not(tmp_path, keep_io_types):
    def against_half(scale):
        model = lowered.perceptron(tmp_path, scale=scale)
        copy = lowered.half(model, tmp_path / "half.onnx", keep_io_types=keep_io_types)
        return compare_models(model, copy, ROWS)

    sound, broken = against_half(1), against_half(100_000)
    assert (sound["equal"], sound["largest_loss"]) == (True, None)
    worst = broken["largest_loss"]
    assert (worst["node"], worst["error_added"]) == ("first", "Infinity")
    assert (worst["cause"]["kind"], worst["cause"]["channel"]) == ("overflow", CHANNEL)
    assert broken["leave_out"] == ["first", "active", "second"]


def test_text_is_tokenized_for_a_copy_that_has_no_tokenizer(tmp_path):
    folder = text_models.encoder(tmp_path / "encoder")
    copy = lowered.dynamic(folder / "onnx/model.onnx", tmp_path / "copy.onnx")
    report = compare(folder, copy, "--text", "the cat sat", "--text", "the dog")
    shapes = [
        row["shape"] for row in report["tensors"] if row["tensor_name"] == "last_hidden_state"
    ]
    assert shapes == [[1, 5, 6], [1, 4, 6]]
    assert report["largest_loss"]["op_type"] == "Gather"


def test_a_ranker_takes_the_first_text_as_its_query(tmp_path):
    folder = text_models.classifier(tmp_path / "ranker", ["score"])
    report = compare(folder, folder, "--text", "cat", "--text", "the dog")
    assert [row["shape"] for row in report["tensors"] if row["tensor_name"] == "by_word"] == [
        [1, 6, 6]
    ] * 2


def test_models_need_something_to_run_on(tmp_path):
    model = lowered.perceptron(tmp_path)
    for arguments, message in [
        ([model, model], "--input, --text or --image"),
        ([model, "--text", "a"], "give B"),
        ([model, model, "--text", "a"], "A: "),
        ([model, model, "--input", "x=absent.npy"], "absent.npy"),
    ]:
        result = run_weir("compare", *arguments)
        assert (result.returncode, message in result.stderr) == (2, True), result.stderr


@pytest.mark.heavy
def test_minilm_against_its_published_quantized_copy(tmp_path):
    a = probe(minilm.fetch("onnx/model.onnx"), TOKENS, tmp_path / "a")
    report = compare(a, probe(minilm.fetch("onnx/model_quantized.onnx"), TOKENS, tmp_path / "b"))
    outputs = outputs_of(report)
    words = outputs["/embeddings/word_embeddings/Gather_output_0"]
    assert words["max_absolute_error"] == pytest.approx(0.004, abs=0.001)
    products = [row for row in outputs.values() if row["other_node"].endswith("MatMul_quant")]
    assert len(products) == 36
    assert all(row["other_node"] == row["node"] + "_quant" for row in products)
    assert all(name == row["other_tensor_name"] for name, row in outputs.items())


@pytest.mark.heavy
@pytest.mark.parametrize("layer", range(6))
@pytest.mark.parametrize(
    ("lower", "scale", "cause"),
    [(lowered.dynamic, 300, "outlier_channel"), (lowered.half, 500_000, "overflow")],
)
def test_a_fault_in_any_layer_of_minilm_is_ranked_first(tmp_path, layer, lower, scale, cause):
    model = lowered.minilm_with_outlier(tmp_path, layer, scale)
    copy = lower(model, tmp_path / "copy.onnx")
    probed = compare(probe(model, TOKENS, tmp_path / "a"), probe_anyhow(copy, tmp_path / "b"))
    for report in probed, compare_models(model, copy, TOKENS):
        worst = report["largest_loss"]
        assert worst["node"].startswith(f"/encoder/layer.{layer}/attention/"), report["losses"][:3]
        assert (worst["cause"]["kind"], worst["cause"]["channel"]) == (cause, CHANNEL)


def probe_anyhow(model, out):
    """Its exit status is 1 if it overflows."""
    flags = lowered.input_flags(out.parent, TOKENS)
    assert run_weir("probe", model, *flags, "--out", out).returncode in (0, 1)
    return out


@pytest.mark.heavy
def test_leaving_out_restores_minilm(tmp_path):
    model = lowered.minilm_with_outlier(tmp_path, 3, 300)
    quantize = functools.partial(lowered.dynamic, model, tmp_path / "copy.onnx")
    names = compare_models(model, quantize(), TOKENS)["leave_out"]
    before, after = (error_between(model, quantize(each), TOKENS) for each in ([], names))
    plain = minilm.fetch("onnx/model.onnx")
    without_fault = error_between(plain, lowered.dynamic(plain, tmp_path / "plain.onnx"), TOKENS)
    assert len(names) <= 6
    assert after < without_fault < before

    model = lowered.minilm_with_outlier(tmp_path, 3, 500_000)
    names = compare_models(model, lowered.half(model, tmp_path / "half.onnx"), TOKENS)["leave_out"]
    mended = compare_models(model, lowered.half(model, tmp_path / "half.onnx", names), TOKENS)
    assert mended["equal"], mended["losses"]
    assert error_between(model, tmp_path / "half.onnx", TOKENS) < 0.01


@pytest.mark.heavy
def test_minilm_in_fp16_fused_and_statically_quantized(tmp_path):
    model = minilm.fetch("onnx/model.onnx")
    report = compare_models(model, lowered.half(model, tmp_path / "half.onnx"), TOKENS)
    assert report["equal"], [row for row in report["tensors"] if row["reason"]]
    fused = lowered.optimized(model, tmp_path / "fused.onnx")
    report = compare_models(model, fused, TOKENS, "--partial")
    assert report["equal"], [row for row in report["tensors"] if row["reason"]]
    assert len(outputs_of(report)) > 150
    for quantize in lowered.static, lowered.operators:
        copy = quantize(model, tmp_path / "static.onnx", inputs=TOKENS)
        worst = compare_models(model, copy, TOKENS)["largest_loss"]
        assert worst["node"] == "/encoder/layer.0/attention/self/Add"
        assert worst["cause"]["kind"] == "mask"


@pytest.mark.heavy
def test_one_text_model_at_two_precisions():
    model, text = "hf:sentence-transformers/all-MiniLM-L6-v2", "A weir slows the river."
    result = run_weir("compare", model, "--precision", "int8", "--text", text, "--json")
    worst = json.loads(result.stdout)["largest_loss"]
    assert (worst["op_type"], worst["cause"]["kind"]) == ("Linear", "outlier_channel")
    assert compare(model, model, "--precision", "fp32,fp32", "--text", text)["equal"]


@pytest.mark.heavy
def test_both_of_pytorchs_exporters(tmp_path):
    x = {"x": np.float32(reference.call("export_twice", out=tmp_path))}
    script, dynamo = tmp_path / "script.onnx", tmp_path / "dynamo.onnx"
    report = compare_models(script, dynamo, x, "--partial")
    assert report["equal"], [row for row in report["tensors"] if row["reason"]]
    products = [row for row in outputs_of(report).values() if row["op_type"] == "MatMul"]
    assert [row["matched_by"] for row in products] == ["structure"] * 16

    for model in script, dynamo:
        makers = {node.output[0]: node.name for node in onnx.load(model).graph.node}
        copy = lowered.dynamic(model, tmp_path / "copy.onnx")
        report = compare_models(model, copy, x)
        assert all(name == row["other_tensor_name"] for name, row in outputs_of(report).items())
        worst = report["largest_loss"]
        assert makers[worst["tensor_name"]] == worst["node"]
        assert (worst["cause"]["kind"], worst["cause"]["channel"]) == ("outlier_channel", CHANNEL)
