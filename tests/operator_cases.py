"""A case for each operator that the check has a rule for, and ONNX's own cases leave out."""

import numpy as np
import onnx
import onnx.parser
from onnx import helper

from tests.graphs import floats, noise, open_session

MICROSOFT, CLASSICAL = "com.microsoft", "ai.onnx.ml"
ROWS, STATES, IMAGE = noise(3, 4), noise(2, 3, 8), noise(2, 3, 4, 5)
WORDS = np.array([["low", "dam"], ["weir", "low"], ["dam", "dam"]], object)
MASK, WIDTH = np.ones((2, 3), np.int32), noise(8)
CODING = (floats(0.1), np.array(128, np.uint8))
LEAVES = {"ids": [0, 0], "treeids": [0, 0], "nodeids": [1, 2], "weights": [0.2, 0.9]}
TREE = {
    "nodes_treeids": [0, 0, 0],
    "nodes_nodeids": [0, 1, 2],
    "nodes_featureids": [1, 0, 0],
    "nodes_modes": ["BRANCH_LEQ", "LEAF", "LEAF"],
    "nodes_values": [0.0, 0.0, 0.0],
    "nodes_truenodeids": [1, 0, 0],
    "nodes_falsenodeids": [2, 0, 0],
}
LINE = {"coefficients": [1.0, -2.0, 3.0, 0.5]}
VECTORS = {"kernel_type": "RBF", "kernel_params": [0.5, 0.0, 3.0], "rho": [0.1]}
VECTORS |= {"support_vectors": noise(8).tolist(), "coefficients": [1.0, -1.0]}


def codes(*shape):
    return np.random.default_rng(0).integers(0, 256, shape).astype(np.uint8)


def leaves(prefix):
    return {f"{prefix}_{key}": value for key, value in LEAVES.items()}


def case(operator, *inputs, outputs=1, domain="", opset=18, **attributes):
    """The operator, a model of it, and its inputs by name. None is an input that is left out."""
    names = ["" if array is None else f"x{i}" for i, array in enumerate(inputs)]
    given = {name: array for name, array in zip(names, inputs, strict=True) if name}
    results = [f"y{i}" for i in range(outputs)]

    def typed(name, array):
        dtype = helper.np_dtype_to_tensor_dtype(array.dtype)
        return helper.make_tensor_value_info(name, dtype, array.shape)

    node = helper.make_node(operator, names, results, domain=domain, **attributes)
    untyped = [onnx.ValueInfoProto(name=name) for name in results]
    graph = helper.make_graph([node], "g", [typed(*each) for each in given.items()], untyped)
    opsets = [helper.make_opsetid(*each) for each in [("", opset), (MICROSOFT, 1), (CLASSICAL, 3)]]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
    answers = open_session(model.SerializeToString()).run(None, given)
    for output, array in zip(model.graph.output, answers, strict=True):
        output.CopyFrom(typed(output.name, array))
    return operator, model, given


def standard():
    yield case("GlobalLpPool", IMAGE)
    yield case("SimplifiedLayerNormalization", STATES, WIDTH)
    yield case("Resize", ROWS, None, floats([1, 2]), mode="linear")
    yield case("Trilu", STATES)
    yield case("Tile", ROWS, np.array([1, 2]))
    yield case("DeformConv", IMAGE, noise(1, 3, 2, 2), noise(2, 8, 3, 4), opset=19)
    turn = onnx.parser.parse_graph("""turn (float[?, 8] old, float[?, 8] x)
        => (float[?, 8] new, float[?, 8] y) { new = Add (old, x) y = Neg (new) }""")
    yield case("Scan", noise(3, 8), STATES, outputs=2, body=turn, num_scan_inputs=1)
    yield case("GroupNormalization", IMAGE, noise(3), noise(3), num_groups=3, opset=21)


def classical():
    def of(operator, *inputs, **attributes):
        return case(operator, *inputs, domain=CLASSICAL, **attributes)

    yield of("CategoryMapper", WORDS, cats_strings=["low", "dam"], cats_int64s=[1, 2])
    yield of("OneHotEncoder", WORDS, cats_strings=["low", "dam", "weir"])
    yield of("FeatureVectorizer", ROWS, noise(3, 2), inputdimensions=[4, 2])
    yield of("Imputer", ROWS, imputed_value_floats=[1.0] * 4, replaced_value_float=0.0)
    yield of("Normalizer", ROWS, norm="L2")
    yield of("Normalizer", noise(4), norm="L2")
    yield of("Scaler", ROWS, offset=[1.0, 2.0, 3.0, 4.0], scale=[1.0, 2.0, 3.0, 4.0])
    yield of("LinearRegressor", ROWS, **LINE)
    yield of("LinearClassifier", ROWS, outputs=2, classlabels_ints=[0, 1], intercepts=[0.0], **LINE)
    yield of("SVMRegressor", ROWS, n_supports=2, **VECTORS)
    classes = {"classlabels_ints": [0, 1], "vectors_per_class": [1, 1]}
    yield of("SVMClassifier", ROWS, outputs=2, **classes, **VECTORS)
    yield of("TreeEnsembleRegressor", ROWS, n_targets=1, **TREE, **leaves("target"))
    labels = {"classlabels_int64s": [0, 1], **leaves("class")}
    yield of("TreeEnsembleClassifier", ROWS, outputs=2, **TREE, **labels)


def fused():
    def of(operator, *inputs, **attributes):
        return case(operator, *inputs, domain=MICROSOFT, **attributes)

    for operator in ("Gelu", "FastGelu", "QuickGelu"):
        yield of(operator, STATES)
    yield of("BiasGelu", STATES, WIDTH)
    yield of("CDist", ROWS, noise(5, 4), metric="sqeuclidean")
    yield of("FusedConv", IMAGE, noise(2, 3, 3, 3), pads=[1] * 4, activation="Sigmoid")
    yield of("FusedGemm", ROWS, noise(4, 2), activation="Sigmoid")
    yield of("FusedMatMul", STATES, noise(2, 3, 8), transB=1)
    for operator in ("SkipLayerNormalization", "SkipSimplifiedLayerNormalization"):
        yield of(operator, STATES, STATES * 2, WIDTH)
    for mask in (None, MASK, np.array([1, 1], np.int32)):
        yield of("Attention", STATES, noise(8, 24), noise(24), mask, num_heads=2)
        yield of("MultiHeadAttention", STATES, STATES, STATES, None, mask, num_heads=2)
    tables = noise(9, 8), noise(99, 8), noise(4, 8), WIDTH, WIDTH
    yield of("EmbedLayerNormalization", MASK * 5, MASK, *tables, MASK, outputs=2)

    yield of("QuantizeLinear", ROWS, *CODING)
    yield of("DequantizeLinear", codes(3, 4), *CODING)
    for operator in ("QLinearLeakyRelu", "QLinearSigmoid", "QLinearGlobalAveragePool"):
        yield of(operator, codes(2, 3, 4, 5), *CODING, *CODING)
    yield of("QLinearAveragePool", codes(2, 3, 4, 5), *CODING, *CODING, kernel_shape=[2, 2])
    for operator in ("QLinearAdd", "QLinearMul"):
        yield of(operator, codes(3, 4), *CODING, codes(3, 4), *CODING, *CODING)
    yield of("QGemm", codes(3, 4), *CODING, codes(4, 2), *CODING)
    packed = {"K": 16, "N": 2, "block_size": 16}
    yield of("MatMulNBits", noise(2, 3, 16), codes(2, 1, 8), noise(2), bits=4, **packed)
    yield of("MatMulBnb4", noise(2, 3, 16), codes(16), noise(2), quant_type=0, **packed)
    yield of("DynamicQuantizeMatMul", ROWS, codes(4, 2), *CODING)
    weights = codes(1, 8, 8), codes(1, 2, 8), None, None, None, None, None
    coding = floats([0.1]), np.array([128], np.uint8)
    yield of("DynamicQuantizeLSTM", STATES, *weights, *coding, *coding, hidden_size=2)


def all_cases():
    return [*standard(), *classical(), *fused()]
