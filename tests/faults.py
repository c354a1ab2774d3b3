"""Models that a request can crash, hang or fill memory with, in ONNX Runtime itself."""

import numpy as np

from tests.graphs import floats, integers, noise, save

GRU = """(float[steps, batch, 2] x) => (float[1, batch, 3] y) {
    all, y = GRU <hidden_size = 3> (x, w, r)
}"""

BOXES = """(float[1, count, 4] boxes, float[1, 1, count] scores) => (int64[?, 3] kept)
    <int64[1] most = {1000000}, float[1] overlap = {0.5}> {
    kept = NonMaxSuppression (boxes, scores, most, overlap)
}"""

FILL = """(int64[1] size) => (float y) {
    filled = ConstantOfShape <value = float[1] {1}> (size)
    y = ReduceMax <keepdims = 0> (filled)
}"""

STRINGS = """(string[1] x, int64[1] size) => (int64 y) {
    copies = Tile (x, size)
    more = Concat <axis = 0> (copies, x)
    y = Size (more)
}"""

# Each row doubled. But a batch that holds a negative value gives a GRU no steps, which aborts, and
# one that holds a value over 1,000 has that many boxes compared, which can't be cancelled.
TRAP = """(float[batch, 1] x) => (float[batch, 1] y)
    <float[1] zero = {0}, float[1] one = {1}, int64[1] start = {0}, int64[1] flat = {-1},
     int64[3] row = {1, 1, -1}, int64[3] column = {1, -1, 1}, float[1, 1, 2] step = {1, 1},
     int64[1] most = {1000000}, float[1] overlap = {0.5}, float first = {0}, float stride = {1},
     float[1, 1, 4] corners = {0, 0, 0.5, 0.5}> {
    values = Reshape (x, flat)
    least = ReduceMin (values)
    sound = GreaterOrEqual (least, zero)
    steps = Cast <to = 7> (sound)
    sequence = Slice (step, start, steps, start)
    all, state = GRU <hidden_size = 3> (sequence, w, r)
    largest = ReduceMax <keepdims = 0> (values)
    size = Abs (largest)
    count = Add (size, stride)
    places = Range (first, count, stride)
    scores = Reshape (places, row)
    offsets = Reshape (places, column)
    boxes = Add (offsets, corners)
    kept = NonMaxSuppression (boxes, scores, most, overlap)
    number = Size (kept)
    counted = Cast <to = 1> (number)
    moved = ReduceSum <keepdims = 0> (state)
    both = Add (moved, counted)
    nothing = Mul (both, zero)
    doubled = Add (x, x)
    y = Add (doubled, nothing)
}"""

CRASHING = {"x": floats([[-1]])}
ENDLESS = {"x": floats([[900_000]])}
GRU_WEIGHTS = {"w": noise(1, 9, 2), "r": noise(1, 9, 3)}


def save_trap(folder, name="trap", **settings):
    return save(folder, name, TRAP, {"batching": "same-shape", **settings}, **GRU_WEIGHTS)


def disjoint_boxes(count):
    corners = np.arange(count, dtype=np.float32)[None, :, None] + floats([0, 0, 0.5, 0.5])
    return {"boxes": corners, "scores": np.ones((1, 1, count), np.float32)}


def fill(size):
    return {"size": integers([size])}


def strings(length, count):
    return {"x": np.array(["x" * length], object), **fill(count)}
