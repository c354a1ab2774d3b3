"""The check's rules in combination, against brute force, on seeded random graphs.

Setting `batching` leaves out Weir's trials, so that they can't hide a wrong rule.
"""

import random
import zlib

import numpy as np
import pytest

from tests import graphs, reference
from tests.backends import with_backends  # noqa: F401
from tests.server import check

START = """(float[batch, length, 2] x, int64[batch, length] mask) => (float[?, ?, ?] y)
    <float one = {1}, float low = {-1e9}, float shift = {-2e4}, int64 i0 = {0}, int64 i1 = {1},
     int64 i2 = {2}, int64[1] a0 = {0}, int64[1] a1 = {1}, int64[1] a2 = {2}, int64[1] back = {-1},
     int64[1] far = {9999999999}, int64[3] rows = {-1, 1, 2}, int64[3] twice = {1, 2, 1},
     float[2, 2, 3] kernel = {1, 2, 3, 4, 5, 6, -1, -2, -3, 3, 2, 1}> {
    column = Unsqueeze (mask, a2)
    count = ReduceSum (column, a1)
    kept = Cast <to = 1> (column)
    real = Cast <to = 9> (column)
    dropped = Sub (one, kept)
    penalty = Mul (dropped, low)
"""
# Each makes $y, of three axes, from $x, the value before it, and $w, any earlier one.
MASKING = ["$y = Mul ($x, kept)", "$y = Where (real, $x, low)", "$y = Add ($x, penalty)"]
STEPS = [
    *MASKING * 3,
    *(f"$y = {op} ($x)" for op in ("Relu", "Neg", "Tanh", "Sigmoid", "Trilu")),
    *(f"$y = {op} ($x, $w)" for op in ("Add", "Mul", "Max")),
    *(f"$y = Reduce{op} ($x, a#)" for op in ("Sum", "Max", "Min", "Mean", "L2", "LogSumExp")),
    "$y = Add ($x, shift)",
    "$y = Softmax <axis = #> ($x)",
    "$y = CumSum ($x, i#)",
    "$y = CumSum <reverse = 1> ($x, i#)",
    "$y = Transpose <perm = [1, 0, 2]> ($x)",
    "$y = Transpose <perm = [0, 2, 1]> ($x)",
    "$t = Transpose <perm = [0, 2, 1]> ($w) $y = MatMul ($x, $t)",
    "$t = Transpose <perm = [0, 2, 1]> ($w) $y = MatMul ($t, $x)",
    "$t = Transpose <perm = [0, 2, 1]> ($x) $y = Conv <pads = [1, 1]> ($t, kernel)",
    "$y = Reshape ($x, rows)",
    "$s = Shape ($w) $y = Reshape ($x, $s)",
    "$s = Shape ($w) $y = Expand ($x, $s)",
    "$y = Tile ($x, twice)",
    "$y = Concat <axis = #> ($x, $w)",
    "$y = Slice ($x, a0, a1, a#)",
    "$y = Slice ($x, back, far, a#)",
    "$s = Shape ($w) $n = Gather ($s, i#) $f = Cast <to = 1> ($n) $y = Div ($x, $f)",
    "$s = Shape (x) $n = Gather ($s, i#) $r = Range (i0, $n, i1) $y = Gather <axis = #> ($x, $r)",
    "$s = Shape (x) $n = Gather ($s, i#) $r = Range (i0, $n, i1) $f = Cast <to = 1> ($r) "
    "$c = Unsqueeze ($f, a1) $y = Add ($x, $c)",
    "$p = Sub (count, i#) $y = GatherElements <axis = 1> ($x, $p)",
    "$p = ArgMax <axis = #> ($x) $y = GatherElements <axis = #> ($w, $p)",
]


def program(seed):
    choose = random.Random(seed)
    values, text = ["x"], START
    for i in range(choose.randint(2, 4)):
        step = choose.choice(STEPS).replace("#", choose.choice("0112"))
        step = step.replace("$x", values[-1]).replace("$w", choose.choice(values))
        text += step.replace("$", f"v{i}") + "\n"
        values.append(f"v{i}y")
    return f"{text} y = Identity ({values[-1]}) }}"


def request(rows, length, numbers):
    x = numbers.standard_normal((rows, length, 2)) + numbers.choice([-4, 0, 4])
    return {"x": x.astype(np.float32), "mask": np.ones((rows, length), np.int64)}


def merged(requests):
    longest = max(each["mask"].shape[1] for each in requests)

    def padded(array):
        return np.pad(array, [(0, 0), (0, longest - array.shape[1]), (0, 0)][: array.ndim])

    return {name: np.concatenate([padded(each[name]) for each in requests]) for name in requests[0]}


def agrees(run, layout, padded):
    """Whether requests get in a batch what they get alone. None if the graph never ran."""
    numbers, agreed = np.random.default_rng(0), None
    for counts, lengths in [((1, 2), (1, 3)), ((2, 1, 3), (5, 2, 4)), ((1, 1), (2, 6))] * 2:
        lengths = lengths if padded else [lengths[0]] * len(counts)
        requests = [request(*size, numbers) for size in zip(counts, lengths, strict=True)]
        try:
            whole, *alone = (run(each)["y"] for each in (merged(requests), *requests))
        except Exception:  # The runtime's exceptions share no narrower base.
            continue
        parts = [whole] * len(counts)
        if layout["kind"] != "shared":
            each = whole.shape[layout["batch_axis"]] // sum(counts)
            parts = np.split(whole, np.cumsum(counts[:-1]) * each, layout["batch_axis"])
        for part, expected, length in zip(parts, alone, lengths, strict=True):
            for axis in layout["trimmed_axes"]:
                part = np.take(part, range(length), axis)
            if part.shape != expected.shape or not np.allclose(part, expected, 1e-3, 1e-3, True):
                return False
        agreed = True
    return agreed


def passed_by_the_graph(folder):
    """What the check finds of each model whose graph allows the mode that its settings ask for."""
    parts = len(list(folder.iterdir())) // 200 + 1  # A folder of thousands takes minutes to load.
    for file in sorted(folder.iterdir()):
        part = folder / f"part{zlib.crc32(file.name.partition('.')[0].encode()) % parts}"
        part.mkdir(exist_ok=True)
        file.rename(part / file.name)
    found = [check(part) for part in folder.iterdir()]
    models = [each for some in found for each in (some if isinstance(some, list) else [some])]
    return [each for each in models if each["reason"] == "set in weir.yaml"]


@pytest.mark.parametrize("mode", ["same-shape", "padded"])
@pytest.mark.parametrize(
    ("form", "count"),
    [
        ("onnx", 100),
        pytest.param("onnx", 2000, marks=pytest.mark.heavy),
        pytest.param("openvino", 300, marks=pytest.mark.heavy),
    ],
)
def test_no_graph_that_mixes_is_passed(tmp_path, mode, form, count):
    runs = {}
    for seed in range(count):
        # OpenVINO drops the axes' names, and Weir may rightly find that another can be the batch.
        first = {"x": {"batch_axis": 0}, "mask": {"batch_axis": 0}}
        settings = {"batching": mode, "workers": 1, "threads": 1, "inputs": first}
        path = graphs.save(tmp_path, str(seed), program(seed), settings)
        try:
            run = graphs.solo(path)
            run(request(3, 5, np.random.default_rng(0)))
            runs[path.stem] = run
        except Exception:
            path.unlink()
    if form == "openvino":
        reference.call("convert_to_openvino", folder=tmp_path)
    passed = {
        int(found["name"]): agrees(runs[found["name"]], found["outputs"][0], mode == "padded")
        for found in passed_by_the_graph(tmp_path)
    }
    assert not [program(seed)[len(START) :] for seed in passed if passed[seed] is False]
    assert list(passed.values()).count(True) > count / 10
