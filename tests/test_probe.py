"""`weir probe`, which works as the live probe does. The first tests are cases from the field."""

import json
import stat
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest

from tests import dumps, graphs
from tests.dumps import operators, probe, where
from tests.graphs import floats, noise, save
from tests.server import run_weir

DENSE = """(float[batch, 8] x) => (float[batch, 8] y) {
    product = MatMul (x, w)
    biased = Add (product, b)
    y = Relu (biased)
}"""
RELU_NEG = "(float[n] x) => (float[n] y) { positive = Relu (x) \n y = Neg (positive) }"


def test_an_overflow_in_a_cast_and_the_nan_that_it_leads_to(tmp_path):
    graph = """(float[n] x) => (float[n] y) {
        half = Cast <to = 10> (x)
        back = Cast <to = 1> (half)
        y = Sub (back, back)
    }"""
    capture = probe(save(tmp_path, "m", graph), x=floats([70000, 2]))
    assert where(capture["first_inf"]) == ("half", "Cast", 0)
    assert where(capture["first_nan"]) == ("y", "Sub", 0)
    assert not capture["first_nan"]["inherited"]


def test_an_overflow_that_leaves_the_outputs_finite(tmp_path):
    graph = """(float[n] x) => (float[n] y) {
        squares = Mul (x, x)
        half = Cast <to = 10> (squares)
        back = Cast <to = 1> (half)
        mean = ReduceMean (back)
        root = Sqrt (mean)
        y = Div (x, root)
    }"""
    capture = probe(save(tmp_path, "m", graph), x=floats([795, -795]))
    assert (where(capture["first_inf"]), capture["first_nan"]) == (("half", "Cast", 0), None)
    assert dumps.output(capture, "y").tolist() == [0, 0]


def test_a_tensor_that_is_no_output_is_seen_with_the_file_untouched(tmp_path):
    model = save(tmp_path, "m", RELU_NEG)
    before = model.read_bytes()
    assert dumps.output(probe(model, x=floats([-1, 2])), "positive").tolist() == [0, 2]
    assert model.read_bytes() == before


def test_a_nan_inside_the_branch_that_is_taken(tmp_path):
    graph = """(float[n] x, bool flag) => (float[n] y) {
        y = If (flag) <
            then_branch = a () => (float[n] inner) { inner = Log (x) },
            else_branch = b () => (float[n] other) { other = Neg (x) }>
    }"""
    model = save(tmp_path, "m", graph)
    capture = probe(model, x=floats([-1, 1]), flag=np.array(True))
    assert where(capture["first_nan"]) == ("Log(inner)", "Log", 0)
    assert [each["id"] for each in operators(capture)] == ["0_0_0", "0"]
    capture = probe(model, x=floats([-1, 1]), flag=np.array(False))
    assert capture["first_nan"] is None
    assert operators(capture)[0]["folder"] == "0_y/1_else_branch/0_Neg_other_"


@pytest.mark.parametrize("view", ["graph", "kernels"])
@pytest.mark.parametrize("rows", [64, pytest.param(137_500, marks=pytest.mark.heavy)])
def test_external_weights_are_not_written_again(tmp_path, rows, view):
    """At 137,500 rows they are 2.2 GB, more than one ONNX file can hold."""
    graph = """(int64[n] x) => (float[n, 2000] y) {
        left = Gather (first, x)
        right = Gather (second, x)
        y = Div (left, right)
    }"""
    model = onnx.load(path := save(tmp_path, "m", graph))
    size = rows * 2000 * 4
    for index, name in enumerate(["first", "second"]):
        weight = model.graph.initializer.add(name=name, data_type=1, dims=[rows, 2000])
        weight.data_location = onnx.TensorProto.EXTERNAL
        for key, value in {"location": "weights", "offset": index * size, "length": size}.items():
            weight.external_data.add(key=key, value=str(value))
    path.write_bytes(model.SerializeToString())
    with open(tmp_path / "weights", "wb") as weights:
        weights.truncate(2 * size)

    capture = probe(path, "--view", view, x=graphs.integers([rows - 1]))
    assert where(capture["first_nan"]) == ("y", "Div", 0)
    assert operators(capture)[0]["inputs"][0]["zeros"] == rows * 2000
    written = [file for file in tmp_path.rglob("*") if file.is_file() and file.name != "weights"]
    assert sum(file.stat().st_size for file in written) < 100_000


def test_each_iteration_of_nested_loops_is_told_apart(tmp_path):
    graph = """(float[n] x) => (float[n] y) <int64 two = {2}, float one = {1}, bool on = {1}> {
        y = Loop (two, on, x) <body = outer (int64 i, bool go, float[n] a) => (bool more, float[n] b) {
            more = Identity (go)
            b = Loop (two, on, a) <body = inner (int64 j, bool run, float[n] c) => (bool again, float[n] d) {
                again = Identity (run)
                d = Sub (c, one)
                root = Sqrt (d)
            }>
        }>
    }"""  # noqa: E501
    capture = probe(save(tmp_path, "m", graph), x=floats([9, 2.5]))
    nan = capture["first_nan"]
    assert (nan["op_type"], nan["id"], nan["iteration"], nan["index"]) == (
        "Sqrt",
        "0_1_1_0_2",
        0,
        1,
    )
    steps = [
        (op["id"], op["outputs"][0]["max"]) for op in operators(capture) if op["type"] == "Sub"
    ]
    assert steps == [("0_0_1_0_1", 8), ("0_0_1_1_1", 7), ("0_1_1_0_1", 6), ("0_1_1_1_1", 5)]


def test_both_the_graph_and_its_fused_kernels_are_seen(tmp_path):
    model = save(tmp_path, "m", DENSE, w=noise(8, 8), b=noise(8))
    capture = probe(model, "--view", "both", "--filter-level", 2, x=noise(3, 8))
    *written, fused = operators(capture)
    assert [op["type"] for op in written] == ["MatMul", "Add", "Relu"]
    assert (fused["type"], fused["id"], fused["kernel"]) == ("FusedGemm", "3_0", True)
    assert fused["outputs"][0]["norm"] == pytest.approx(written[-1]["outputs"][0]["norm"])
    assert [(twin["view"], twin["agrees"]) for twin in capture["twins"]] == [
        ("graph", True),
        ("kernels", True),
    ]
    folder = Path(capture["folder"], fused["folder"])
    assert json.loads((folder / "op_param.json").read_text())["activation"] == "Relu"
    fields, payload = dumps.header(folder / "after/outtensor0.bin")
    assert (fields["data"], payload) == ("outtensor0.bin", b"")


def test_the_dump_has_the_layout_of_atb(tmp_path):
    x, w, b = noise(3, 8) * 1e-8, noise(8, 8, seed=1), np.zeros(8, np.float32)
    capture = probe(save(tmp_path, "dense", DENSE, w=w, b=b), x=x)
    folder = Path(capture["folder"])
    base, series = tmp_path / "out/atb_dump_data", folder.parent.name
    assert folder == base / "data" / series / "0"

    rows = dumps.rows(capture)
    assert [(row["Op Id"], row["Input/Output"], row["Index"]) for row in rows[:4]] == [
        ("0", "input", "0"),
        ("0", "input", "1"),
        ("0", "output", "0"),
        ("1", "input", "0"),
    ]
    assert {len(row) for row in rows} == {15}
    assert [rows[0][key] for key in ("Op Name", "Dtype", "Shape")] == ["product", "float", "3x8"]
    assert float(rows[0]["Norm"]) == pytest.approx(np.linalg.norm(x), rel=1e-6)
    np.testing.assert_array_equal(dumps.tensor(rows[1]["Tensor Path"]), w)
    # Adding zeros changes nothing, so the sum is stored once under another name.
    assert dumps.header(folder / "1_biased/after/outtensor0.bin")[0]["data"] == "0_outtensor0.bin"

    graph = json.loads((base / "info/model" / series / "dense.json").read_text())
    assert (graph["inTensors"], graph["outTensors"]) == (["x", "w", "b"], ["y"])
    assert graph["internalTensors"] == ["product", "biased"]
    assert (
        json.loads((base / "info/layer" / series / "biased_1.json").read_text())
        == graph["nodes"][1]
    )
    for path in [tmp_path / "out", *(tmp_path / "out").rglob("*")]:
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path


def test_a_dump_of_version_one_still_opens(tmp_path):
    stored = Path(__file__).parent / "formats/dump-v1"
    (capture,) = stored.glob("atb_dump_data/data/*/0")
    alias = json.loads(run_weir("inspect", capture / "1_y/before/intensor0.bin", "--json").stdout)
    assert (alias["shape"], alias["max"], alias["zeros"]) == ([2], 2, 1)
    probe(save(tmp_path, "m", RELU_NEG), "--replay", capture)
    compared = json.loads(run_weir("compare", stored, tmp_path / "out", "--json").stdout)
    assert (compared["equal"], len(compared["tensors"])) == (True, 4)


def test_large_weights_are_summarised_and_stored_only_on_request(tmp_path):
    w = noise(8, 4096)
    w[1, 5] = np.nan
    model = save(tmp_path, "m", "(float[n, 8] x) => (float[n, 4096] y) { y = MatMul (x, w) }", w=w)
    capture = probe(model, x=noise(1, 8))
    weight = operators(capture)[0]["inputs"][1]
    assert (weight["constant"], weight["nan"], weight["file"]) == (True, 1, None)
    assert capture["first_nan"]["inherited"]
    stored = dumps.rows(probe(model, "--save-weights", x=noise(1, 8)))[1]["Tensor Path"]
    np.testing.assert_array_equal(dumps.tensor(stored), w)


def test_names_stay_inside_the_folder_and_out_of_formulas(tmp_path):
    model = onnx.load(path := save(tmp_path, "m", RELU_NEG))
    names = ["../../../../escaped", '=HYPERLINK("x"),\n' + "é" * 300]
    for node, name in zip(model.graph.node, names, strict=True):
        node.name = name
    onnx.save(model, path)
    capture = probe(path, x=floats([-np.inf, 1]))
    assert [op["name"] for op in operators(capture)] == names
    assert all(row["Op Name"][0].isalnum() for row in dumps.rows(capture))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["m.onnx", "out", "x.npy"]


def test_values_of_every_kind_pass_through(tmp_path):
    graph = """(float[n] x) => (float[n] y) <float scale = {0.5}, int64 zero = {0}> {
        list = SequenceConstruct (x, x)
        same = Identity (list)
        first = SequenceAt (same, zero)
        words = Cast <to = 8> (first)
        eighths = Cast <to = 17> (first)
        back = Cast <to = 1> (eighths)
        nibbles = QuantizeLinear <output_dtype = 22> (back, scale)
        y = DequantizeLinear (nibbles, scale)
    }"""
    capture = probe(save(tmp_path, "m", graph, opset=21), x=floats([1, -2, 3]))
    made = {op["name"]: op["outputs"] for op in operators(capture)}
    assert (made["list"], "same" in made) == ([], False)
    figures = {
        name: [each[0][key] for key in ("dtype", "min", "max")]
        for name, each in made.items()
        if each
    }
    assert figures["words"] == ["string", None, None]
    assert figures["eighths"] == ["float8_e4m3fn", -2, 3]
    assert figures["nibbles"] == ["int4", -4, 6]


def test_a_model_whose_graph_is_closed_is_one_operator(tmp_path):
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath = str(tmp_path / "closed.ort")
    options.log_severity_level = 4
    onnxruntime.InferenceSession(save(tmp_path, "m", RELU_NEG), options)
    (only,) = operators(probe(tmp_path / "closed.ort", x=floats([-1, 2])))
    assert (only["type"], only["outputs"][0]["min"]) == ("Model", -2)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ([], "input 'x': it is missing"),
        (["--input", "x"], "NAME=FILE"),
        (["--input", "x={folder}/absent.npy"], "absent.npy"),
        (["--input", "x={folder}/doubles.npy"], "must be FP32, got FP64"),
        (["--input", "x={folder}/x.npy", "--task", "stats"], "tensor, statistics or all"),
        (["--input", "x={folder}/x.npy", "--min-free-mb", "999999999"], "MB free"),
        (["--replay", "{folder}"], "capture.json"),
    ],
)
def test_unusable_input_is_named(tmp_path, flags, cause):
    np.save(tmp_path / "doubles.npy", np.ones(2))
    np.save(tmp_path / "x.npy", floats([1]))
    flags = [flag.format(folder=tmp_path) for flag in flags]
    result = run_weir("probe", save(tmp_path, "m", RELU_NEG), "--out", tmp_path / "out", *flags)
    assert result.returncode == 2
    assert cause in result.stderr
    assert not list(tmp_path.rglob("*.csv"))
