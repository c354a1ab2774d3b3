"""Small ONNX models, written in ONNX's text syntax."""

import numpy as np
import onnx
import onnx.parser
import onnxruntime
import yaml


def save(folder, name, graph, settings=None, opset=18, functions="", **weights):
    """Writes NAME.onnx, whose nodes are named after their first outputs, and its settings."""
    header = f'<ir_version: 10, opset_import: ["": {opset}, "local": 1]>'
    model = onnx.parser.parse_model(f"{header} model {graph} {functions}")
    for node in model.graph.node:
        node.name = node.output[0]
    model.graph.initializer.extend(
        onnx.numpy_helper.from_array(array, key) for key, array in weights.items()
    )
    path = folder / f"{name}.onnx"
    onnx.save(model, path)
    if settings is not None:
        (folder / f"{name}.weir.yaml").write_text(yaml.safe_dump(settings))
    return path


def open_session(path):
    """ONNX Runtime itself, quiet and on one thread."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options)


def solo(path):
    """The reference: a function that runs one request through ONNX Runtime directly."""
    session = open_session(path)
    names = [output.name for output in session.get_outputs()]
    return lambda inputs: dict(zip(names, session.run(None, inputs), strict=True))


def floats(values):
    return np.array(values, np.float32)


def integers(values):
    return np.array(values, np.int64)


def noise(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


SUM = """(float[batch, length] x) => (float[batch] y) <int64[1] one = {1}> {
    y = ReduceSum <keepdims = 0> (x, one)
}"""

SUM_OF_LAST_128 = """(float[batch, length] x) => (float[batch] y)
    <int64[1] one = {1}, int64[1] start = {-128}, int64[1] end = {1000000000}> {
    window = Slice (x, start, end, one)
    y = ReduceSum <keepdims = 0> (window, one)
}"""

# Self-attention with BERT's additive mask. It needs the weights `table`, [rows, 8].
ATTENTION = """(int64[batch, length] ids, int64[batch, length] mask) => (float[batch, length, 8] y)
    <int64[1] middle = {1}, float one = {1}, float lowest = {-3.4e38}> {
    embedded = Gather (table, ids)
    keys = Transpose <perm = [0, 2, 1]> (embedded)
    scores = MatMul (embedded, keys)
    kept = Cast <to = 1> (mask)
    dropped = Sub (one, kept)
    penalty = Mul (dropped, lowest)
    bias = Unsqueeze (penalty, middle)
    masked = Add (scores, bias)
    weights = Softmax (masked)
    y = MatMul (weights, embedded)
}"""

# Sums of packed values, by a running total. Integers keep that exact.
PACKED_SUM = """(int32[total] values, int64[bounds] offsets)
    => (int32[?] sums, int32[total] doubled)
    <int64 axis = {0}, int32[1] zero = {0}, int64[1] first = {0}, int64[1] second = {1},
     int64[1] last = {-1}, int64[1] end = {1000000000}> {
    running = CumSum (values, axis)
    before = Concat <axis = 0> (zero, running)
    totals = Gather (before, offsets)
    upper = Slice (totals, second, end)
    lower = Slice (totals, first, last)
    sums = Sub (upper, lower)
    doubled = Add (values, values)
}"""

# Each row's positive values, end to end, and how many there are: the form of a detector's boxes.
POSITIVES = """(float[batch, 4] x) => (float[?] found, int64[batch] counts)
    <float zero = {0}, int64[1] one = {1}, int64[1] flat = {-1}> {
    positive = Greater (x, zero)
    chosen = Reshape (positive, flat)
    found = Compress (x, chosen)
    ones = Cast <to = 7> (positive)
    counts = ReduceSum <keepdims = 0> (ones, one)
}"""

# Row sums, after `spins` turns of an empty loop. With enough of them it runs until cancelled.
SPINNING_SUM = """(float[batch, length] x, int64 spins) => (float[batch] y)
    <int64[1] one = {1}, bool always = {1}, float zero = {0}> {
    nothing = Loop (spins, always, zero) <body = spin (int64 turn, bool more, float carried)
        => (bool again, float kept) { again = Identity (more) kept = Identity (carried) }>
    sums = ReduceSum <keepdims = 0> (x, one)
    y = Add (sums, nothing)
}"""
