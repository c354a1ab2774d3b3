"""`weir check` on real graphs."""

import numpy as np
import pytest

from tests import graphs
from tests.graphs import floats, noise, save
from tests.server import check, run_weir


def reduction(op_type):
    return graphs.SUM.replace("ReduceSum", op_type)


def rare(mixing):
    """No trial holds 12345, so only the graph can show what `mixing` does with it."""
    return f"""(float[batch, 1] x) => (float[batch, 1] y)
        <float rare = {{12345}}, int64[1] first = {{0}}, int64[1] flat = {{-1}}, bool yes = {{1}},
         int64 once = {{1}}> {{
        hit = Equal (x, rare)
        flags = Cast <to = 1> (hit)
        {mixing}
        y = Add (x, hits)
    }}"""


def masked(pooling):
    """The constants are for `pooling`, which makes y of x and of `kept`, the mask as floats."""
    return f"""(float[batch, length] x, int64[batch, length] mask) => (float[batch, 1] y)
        <int64[1] along = {{1}}, float lowest = {{-1e9}}, float far = {{1000}},
         float minus = {{-500}}> {{
        kept = Cast <to = 1> (mask)
        {pooling}
    }}"""


VERDICTS = {
    "mixes in Einsum": (rare('hits = Einsum <equation = "ij->j"> (flags)'), "solo", "hits"),
    "takes the first row": (rare("hits = Gather (flags, first)"), "solo", "hits"),
    "runs down the rows": (rare("hits = Trilu <upper = 0> (flags)"), "solo", "hits"),
    "mixes in a loop": (
        rare("""hits = Loop (once, yes, flags) <body = turn (int64 i, bool more, float[?, 1] old)
            => (bool again, float[?, 1] new) {
            again = Identity (more) top = ReduceMax (old) new = Max (old, top) }>"""),
        "solo",
        "ReduceMax(top)",
    ),
    "keeps rows apart in a loop": (
        rare("""hits = Loop (once, yes, flags) <body = turn (int64 i, bool more, float[?, 1] old)
            => (bool again, float[?, 1] new) { again = Identity (more) new = Add (old, x) }>"""),
        "same-shape",
        None,
    ),
    "changes in large batches": (
        """(float[batch, 1] x) => (float[batch, 1] y) <int64 many = {20}> {
            rows = Size (x)
            large = Greater (rows, many)
            bonus = Cast <to = 1> (large)
            y = Add (x, bonus)
        }""",
        "solo",
        "rows",
    ),
    "mixes in a branch that trials don't take": (
        """(float[batch, 2] x, int64 way) => (float[batch, 2] y) <int64 rare = {77}> {
            odd = Equal (way, rare)
            y = If (odd) <then_branch = a () => (float[?, 2] z) { z = Softmax <axis = 0> (x) },
                          else_branch = b () => (float[?, 2] z) { z = Softmax <axis = 1> (x) }>
        }""",
        "solo",
        "Softmax(z)",
    ),
    "a masked maximum": (
        masked("real = Cast <to = 9> (mask) z = Where (real, x, lowest) y = ReduceMax (z, along)"),
        "padded",
        None,
    ),
    "a maximum of positive values, masked by 0": (
        masked("active = Relu (x) z = Mul (active, kept) y = ReduceMax (z, along)"),
        "padded",
        None,
    ),
    "a maximum of rarely negative values, masked by 0": (
        masked("raised = Add (x, far) z = Mul (raised, kept) y = ReduceMax (z, along)"),
        "same-shape",
        "y",
    ),
    "a maximum that a constant lowers, padding and all": (
        masked(
            "hit = Equal (x, far) active = Relu (x) odd = Where (hit, minus, active)"
            " z = Add (odd, lowest) y = ReduceMax (z, along)"
        ),
        "same-shape",
        "y",
    ),
    "the last real position": (
        masked(
            "n = ReduceSum (mask, along) at = Sub (n, along) y = GatherElements <axis = 1> (x, at)"
        ),
        "padded",
        None,
    ),
    "a position that is rarely counted from the end": (
        masked(
            "hit = Equal (x, far) hits = Cast <to = 7> (hit) both = Mul (hits, mask)"
            " n = ReduceSum (both, along) at = Neg (n) y = GatherElements <axis = 1> (x, at)"
        ),
        "same-shape",
        "y",
    ),
    "the size of the batch, told by a shape": (
        """(float[batch, 1] x) => (float[batch, 1] y) <int64[2] marks = {0, 20}> {
            rows = Size (x)
            passed = Greater (rows, marks)
            kept = Compress (marks, passed)
            count = Size (kept)
            bonus = Cast <to = 1> (count)
            y = Add (x, bonus)
        }""",
        "solo",
        "rows",
    ),
    "whether any sample has a rare value, told by a shape": (
        rare("""chosen = Reshape (hit, flat) found = Compress (x, chosen) count = Size (found)
            some = GreaterOrEqual (count, once) hits = Cast <to = 1> (some)"""),
        "solo",
        "count",
    ),
    "packed sums of floats": (
        graphs.PACKED_SUM.replace("int32", "float").replace(
            "running = CumSum (values,",
            "s = Sign (values) t = IsNaN (s) u = Cast <to = 1> (t) running = CumSum (u,",
        ),
        "solo",
        "running",
    ),
    "sum": (graphs.SUM, "padded", None),
    "max": (reduction("ReduceMax"), "same-shape", "y"),
    "min": (reduction("ReduceMin"), "same-shape", "y"),
    "mean": (reduction("ReduceMean"), "same-shape", "y"),
    "packed": (graphs.PACKED_SUM, "same-shape", None),
    "counted": (graphs.POSITIVES, "same-shape", None),
    "strings": ("(string[n, ?] x) => (string[n, ?] y) { y = Identity (x) }", "padded", None),
    "unnamed axes": (
        "(float[?, ?] a, float[?, ?] b) => (float[?, ?] y) { y = Add (a, b) }",
        "padded",
        None,
    ),
    "scalar": ("(float x) => (float y) { y = Neg (x) }", "solo", None),
    "random": ("(float[n, 2] x) => (float[n, 2] y) { y = RandomNormalLike (x) }", "solo", "y"),
    "squeezed when alone": ("(float[n, 1] x) => (float[] y) { y = Squeeze (x) }", "solo", "y"),
    "every pair": (
        "(float[n, 2] x) => (float[n, n] y) { y = Gemm <transB = 1> (x, x) }",
        "solo",
        "y",
    ),
    "dynamic quantization": (
        """(float[n, 2] x) => (float[n, 2] y) {
            quantized, scale, zero = DynamicQuantizeLinear (x)
            y = DequantizeLinear (quantized, scale, zero)
        }""",
        "solo",
        "quantized",
    ),
    "centred over the batch": (
        """(float[?, ?] x) => (float[?, ?] y) <int64[1] rows = {0}> {
            centre = ReduceMean (x, rows)
            y = Sub (x, centre)
        }""",
        "solo",
        "centre",
    ),
    "mixes only on one value": (
        """(float[n, 2] x) => (float[n, 2] y) <float rare = {12345}> {
            hit = Equal (x, rare)
            flags = Cast <to = 1> (hit)
            turned = Transpose (flags)
            axes = Constant <value_ints = [-1]> ()
            any = ReduceMax <keepdims = 0> (turned, axes)
            y = Add (x, any)
        }""",
        "solo",
        "any",
    ),
    "finds nothing in any trial": (
        """(float[n, 2] x) => (int64[2, ?] y) <float rare = {12345}> {
            hit = Equal (x, rare)
            y = NonZero (hit)
        }""",
        "solo",
        "y",
    ),
    "masked by lengths": (
        """(float[batch, time] x, int64[batch] lengths) => (float[batch] y) <int64[1] one = {1}> {
            total = ReduceSum <keepdims = 0> (x, one)
            count = Cast <to = 1> (lengths)
            y = Div (total, count)
        }""",
        "padded",
        None,
    ),
    "a window at the end": (
        graphs.SUM_OF_LAST_128,
        "same-shape",
        "window",
    ),
    "a maximum that padding seldom wins": (
        """(float[batch, 1, height, width] x) => (float[batch, 1, 1, 1] y)
            <float[1, 1, 2, 2] kernel = {0.1, 0.1, 0.1, 2}> {
            filtered = Conv <pads = [1, 1, 0, 0]> (x, kernel)
            active = Relu (filtered)
            y = GlobalMaxPool (active)
        }""",
        "same-shape",
        "y",
    ),
    "time-major with no names": (
        """(float[?, ?, 1] x, int32[?] lengths) => (float[1, ?, 1] last)
            <float[1, 1, 1] w = {0.5}, float[1, 1, 1] r = {0.5}, float[1, 2] b = {0, 0}> {
            all, last = RNN <hidden_size = 1> (x, w, r, b, lengths)
        }""",
        "padded",
        None,
    ),
    "top k with a shared k": (
        "(float[n, 2] x, int64[1] k) => (float[n, ?] y, int64[n, ?] at) { y, at = TopK (x, k) }",
        "same-shape",
        None,
    ),
    "integer division": (
        "(int32[n, ?] a, int32[n, ?] b) => (int32[n, ?] y) { y = Div (a, b) }",
        "same-shape",
        None,
    ),
}


@pytest.mark.parametrize("case", VERDICTS)
def test_verdict(tmp_path, case):
    graph, mode, node = VERDICTS[case]
    found = check(save(tmp_path, "m", graph))
    assert (found["batching"], found["node"]) == (mode, node), found["reason"]


def test_an_operator_that_weir_does_not_know_is_named(tmp_path):
    graph = "(string[n] x) => (string[n, ?] y, int64[n] counts) { y, counts = StringSplit (x) }"
    found = check(save(tmp_path, "m", graph, opset=20))
    assert found["batching"] == "solo"
    assert found["reason"].startswith("StringSplit node 'y' is not known to keep positions apart")


def test_trial_ids_stay_within_a_small_table(tmp_path):
    found = check(save(tmp_path, "m", graphs.ATTENTION, table=noise(3, 8)))
    assert found["batching"] == "padded"
    assert [tensor["meaning"] for tensor in found["inputs"]] == ["indices", "mask"]
    assert found["outputs"][0]["trimmed_axes"] == [1]


def test_attention_that_ignores_its_mask_is_not_padded(tmp_path):
    graph = graphs.ATTENTION.replace("Softmax (masked)", "Softmax (scores)")
    found = check(save(tmp_path, "m", graph, table=noise(20, 8)))
    assert (found["batching"], found["node"]) == ("same-shape", "weights")


def test_only_the_safe_one_of_two_lengths_is_padded(tmp_path):
    graph = """(float[batch, q] a, float[batch, d] b) => (float[batch, 1] y) <int64[1] one = {1}> {
        total = ReduceSum (a, one)
        mean = ReduceMean (b, one)
        y = Add (total, mean)
    }"""
    found = check(save(tmp_path, "m", graph))
    assert [tensor["padded_axes"] for tensor in found["inputs"]] == [[1], []]


def test_a_reduction_inside_a_function_is_found(tmp_path):
    function = """<domain: "local", opset_import: ["": 18]>
        cap (v) => (w) { top = ReduceMax (v) w = Min (v, top) }"""
    graph = "(float[n, 2] x) => (float[n, 2] y) { y = local.cap (x) }"
    assert "ReduceMax" in check(save(tmp_path, "m", graph, functions=function))["reason"]


def test_a_sample_settles_what_trials_cannot(tmp_path):
    graph = """(float[batch, width] x) => (float[batch, 13] y) <int64[2] shape = {0, 13}> {
        y = Reshape (x, shape)
    }"""
    unsure = check(save(tmp_path, "m", graph))
    assert unsure["batching"] == "solo"
    assert "sample: FILE.npy" in unsure["reason"]
    np.save(tmp_path / "x.npy", np.random.default_rng(0).random((2, 13)))
    path = save(tmp_path, "m", graph, {"inputs": {"x": {"sample": "x.npy"}}})
    assert check(path)["batching"] == "same-shape"


def test_settings_give_a_shape_that_the_model_lacks(tmp_path):
    graph = "(float[] x) => (float[] y) { y = Neg (x) }"
    assert "no declared shape" in check(save(tmp_path, "m", graph))["reason"]
    settings = {"inputs": {"x": {"datatype": "FP32", "shape": [-1, 8]}}}
    assert check(save(tmp_path, "m", graph, settings))["batching"] == "same-shape"


def test_settings_give_a_padding_that_is_safe(serve, tmp_path):
    settings = {"inputs": {"x": {"padding": float("-inf")}}}
    server = serve(save(tmp_path, "m", reduction("ReduceMax"), settings))
    assert server.status("m")["batching"] == "padded"
    assert server.infer("m", {"x": floats([-3, -2, -5])}, {"x": "0,2,3"})["y"].tolist() == [-2, -5]


def test_settings_name_offsets_that_weir_would_not_guess(tmp_path):
    graph = graphs.PACKED_SUM.replace("offsets", "cuts")
    assert check(save(tmp_path, "m", graph))["batching"] == "solo"
    found = check(save(tmp_path, "m", graph, {"inputs": {"values": {"offsets": "cuts"}}}))
    assert found["batching"] == "same-shape"
    assert [tensor["kind"] for tensor in found["outputs"]] == ["dense", "ragged"]


def test_settings_override_the_verdict(tmp_path):
    found = check(save(tmp_path, "m", graphs.SUM, {"batching": "same-shape"}))
    assert (found["batching"], found["reason"]) == ("same-shape", "set in weir.yaml")
    found = check(save(tmp_path, "m", reduction("ReduceMean"), {"batching": "padded"}))
    assert (found["batching"], found["node"]) == ("padded", "y")


def test_an_override_that_the_graph_contradicts_is_obeyed_and_questioned(tmp_path):
    graph, _, node = VERDICTS["centred over the batch"]
    found = check(save(tmp_path, "m", graph, {"batching": "padded"}))
    assert (found["batching"], found["node"]) == ("padded", node)


def test_the_text_report_leads_with_the_mode(tmp_path):
    lines = run_weir("check", save(tmp_path, "m", graphs.SUM)).stdout.splitlines()
    assert lines[0] == "m: padded"
    assert lines[2] == "  input  x FP32 [-1, -1]: batch axis 0, axis 1 padded"
