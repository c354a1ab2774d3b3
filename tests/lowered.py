"""Copies of models in a lower precision, as ONNX Runtime's own tools write them."""

import logging

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper
from onnxruntime import quantization
from onnxruntime.transformers.onnx_model import OnnxModel

from examples import minilm
from tests import graphs
from tests.test_compare import compare

logging.getLogger().setLevel(logging.ERROR)  # The quantizer has advice for every model.

_IDS = np.array([[101, 1037, 16658, 4030, 2015, 1996, 2314, 102], [101, 7592, 2088, 102] + [0] * 4])
TOKENS = {"input_ids": _IDS, "attention_mask": np.sign(_IDS), "token_type_ids": 0 * _IDS}
CHANNEL = 7

PERCEPTRON = """(float[n, 32] x) => (float[n, 32] y) {
    first = Gemm (x, w1, b1)
    active = Relu (first)
    second = Gemm (active, w2, b2)
    bent = Tanh (second)
    third = MatMul (bent, w3)
    y = Add (third, b3)
}"""
ROWS = {"x": graphs.noise(16, 32, seed=9)}


def perceptron(folder, name="net", scale=1):
    """One channel of its first layer is multiplied by `scale`, and the second divides that out."""
    weights = {f"w{i}": graphs.noise(32, 32, seed=i) / 6 for i in (1, 2, 3)}
    weights |= {f"b{i}": graphs.noise(32, seed=3 + i) / 4 for i in (1, 2, 3)}
    weights["w1"][:, CHANNEL] *= scale
    weights["b1"][CHANNEL] *= scale
    weights["w2"][CHANNEL] /= scale
    return graphs.save(folder, name, PERCEPTRON, **weights)


def minilm_with_outlier(folder, layer, scale):
    """One value channel of a layer's attention is scaled, and scaled back after it."""
    model = onnx.load(minilm.fetch("onnx/model.onnx"))
    weights = {each.name: each for each in model.graph.initializer}
    reads = {node.name: node.input for node in model.graph.node}
    attention = f"/encoder/layer.{layer}/attention"
    for name, place, factor in [
        (reads[f"{attention}/self/value/MatMul"][1], np.s_[:, CHANNEL], scale),
        (f"encoder.layer.{layer}.attention.self.value.bias", CHANNEL, scale),
        (reads[f"{attention}/output/dense/MatMul"][1], CHANNEL, 1 / scale),
    ]:
        values = numpy_helper.to_array(weights[name]).copy()
        values[place] *= factor
        weights[name].CopyFrom(numpy_helper.from_array(values, name))
    onnx.save(model, folder / "outlier.onnx")
    return folder / "outlier.onnx"


class _Once(quantization.CalibrationDataReader):
    def __init__(self, inputs):
        self.left = iter([inputs])

    def get_next(self):
        return next(self.left, None)


def dynamic(model, out, leave_out=(), **options):
    quantization.quantize_dynamic(model, out, nodes_to_exclude=list(leave_out), **options)
    return out


def static(model, out, leave_out=(), inputs=ROWS, **options):
    quantization.quantize_static(
        model, out, _Once(inputs), nodes_to_exclude=list(leave_out), **options
    )
    return out


def operators(model, out, leave_out=(), **options):
    """Static too, but with operators that take codes, such as QLinearMatMul."""
    options |= {"quant_format": quantization.QuantFormat.QOperator}
    return static(model, out, leave_out, activation_type=quantization.QuantType.QUInt8, **options)


def half(model, out, leave_out=(), keep_io_types=True):
    copy = OnnxModel(onnx.load(model))
    copy.convert_float_to_float16(False, keep_io_types=keep_io_types, node_block_list=[*leave_out])
    copy.save_model_to_file(str(out))
    return out


def optimized(model, out, level="EXTENDED"):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = getattr(
        onnxruntime.GraphOptimizationLevel, f"ORT_ENABLE_{level}"
    )
    options.optimized_model_filepath = str(out)
    onnxruntime.InferenceSession(model, options)
    return out


def input_flags(folder, inputs):
    flags = []
    for name, array in inputs.items():
        np.save(folder / f"{name}.npy", array)
        flags += ["--input", f"{name}={folder / name}.npy"]
    return flags


def compare_models(a, b, inputs, *flags):
    return compare(a, b, *input_flags(b.parent, inputs), *flags)


def error_between(a, b, inputs):
    """Of their first outputs, by ONNX Runtime alone."""
    x, y = (next(iter(graphs.solo(model)(inputs).values())) for model in (a, b))
    return np.linalg.norm(x - y) / np.linalg.norm(x)


def outputs_of(report):
    """The pairs of operators' results, by A's name for each."""
    return {row["tensor_name"]: row for row in report["tensors"] if "output" in row["tensor"]}
