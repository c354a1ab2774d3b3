"""The model files, generated or downloaded on first use."""

from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper, parser
from tokenizers import CompiledTokenizer, Tokenizer

from benchmarks import CACHE
from examples.minilm import REPOSITORY, fetch

PERCEPTRON_WIDTHS = (128, 512, 256, 1)
MINILM_NAME = REPOSITORY.rpartition("/")[2]


@cache
def negation() -> Path:
    """So cheap that the client is as much as possible of what gets measured."""
    header = '<ir_version: 8, opset_import: ["": 17]>'
    graph = "negation (float[batch, 1] x) => (float[batch, 1] y) { y = Neg (x) }"
    CACHE.mkdir(parents=True, exist_ok=True)
    path = CACHE / "negation.onnx"
    onnx.save(parser.parse_model(f"{header} {graph}"), path)
    return path


@cache
def perceptron() -> Path:
    """A ReLU perceptron with seeded weights: so cheap that the server is what gets measured."""
    random = np.random.default_rng(0)
    nodes, weights = [], []
    value = "x"
    for layer, (fan_in, fan_out) in enumerate(pairwise(PERCEPTRON_WIDTHS)):
        if layer > 0:
            nodes.append(helper.make_node("Relu", [value], [f"relu{layer}"]))
            value = f"relu{layer}"
        for name, shape in ((f"w{layer}", (fan_in, fan_out)), (f"b{layer}", (fan_out,))):
            weight = random.normal(0, np.sqrt(2 / fan_in), shape).astype(np.float32)
            weights.append(numpy_helper.from_array(weight, name))
        nodes.append(helper.make_node("Gemm", [value, f"w{layer}", f"b{layer}"], [f"fc{layer}"]))
        value = f"fc{layer}"
    nodes[-1].output[0] = "y"

    x = helper.make_tensor_value_info("x", TensorProto.FLOAT, ["batch", PERCEPTRON_WIDTHS[0]])
    y = helper.make_tensor_value_info("y", TensorProto.FLOAT, ["batch", PERCEPTRON_WIDTHS[-1]])
    graph = helper.make_graph(nodes, "perceptron", [x], [y], weights)
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    path = CACHE / "perceptron.onnx"
    CACHE.mkdir(parents=True, exist_ok=True)
    onnx.save(model, path)
    return path


@cache
def minilm() -> Path:
    """all-MiniLM-L6-v2 in FP32, linked from the hub's cache under the name it is served as."""
    path = CACHE / "minilm.onnx"
    CACHE.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.symlink_to(fetch("onnx/model.onnx"))
    return path


@cache
def minilm_on_hub() -> str:
    """The same model as Weir is told to fetch it. A snapshot's folder is named for its revision."""
    return f"hf:{REPOSITORY}@{fetch('tokenizer.json').parent.name}"


def minilm_tokens(text: str) -> list[int]:
    return list(_minilm_tokenizer().encode(text).ids)


@cache
def _minilm_tokenizer() -> CompiledTokenizer:
    definition = Tokenizer.from_file(fetch("tokenizer.json"))
    definition.padding = definition.truncation = None  # The file makes every text 128 tokens long.
    return definition.compile()
