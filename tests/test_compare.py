"""`weir compare`, on dumps of its own and of msprobe's, and on tensor files."""

import csv
import io
import json
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from tests import reference
from tests.server import run_weir

SAMPLES = Path(__file__).parents[2] / "shared/data/atb"
needs_samples = pytest.mark.skipif(not SAMPLES.exists(), reason="../shared/data is absent")


def compare(a, b, *flags):
    result = run_weir("compare", a, b, "--json", *flags)
    assert result.returncode in (0, 1), result.stderr
    report = json.loads(result.stdout)
    assert report["equal"] == (result.returncode == 0)
    return report


def probe(model, inputs, out, *flags):
    for name, array in inputs.items():
        np.save(file := out.with_suffix(f".{name}.npy"), array)
        flags += ("--input", f"{name}={file}")
    result = run_weir("probe", model, "--out", out, *flags)
    assert result.returncode == 0, result.stderr
    return out


def chain(out, *flags, bias=1.0, names=("first", "shift", "last"), types=("Relu", "Add", "Neg")):
    """Dumps operators that each take the result of the one before."""
    nodes = [
        helper.make_node(kind, [f"v{i}", *["bias"] * (kind == "Add")], [f"v{i + 1}"], name)
        for i, (name, kind) in enumerate(zip(names, types, strict=True))
    ]
    ends = [
        [helper.make_tensor_value_info(f"v{i}", TensorProto.FLOAT, [3])] for i in (0, len(nodes))
    ]
    weights = [numpy_helper.from_array(np.float32([bias, 2, 3]), "bias")]
    graph = helper.make_graph(nodes, "chain", *ends, weights)
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    onnx.save(model, out.with_suffix(".onnx"))
    return probe(out.with_suffix(".onnx"), {"v0": np.float32([-1, 2, 4])}, out, *flags)


def execution_of(dump):
    (folder,) = dump.glob("atb_dump_data/data/*/0")
    return folder


@pytest.mark.parametrize(("task", "method"), [("all", "values"), ("statistics", "statistics")])
def test_a_changed_weight_is_found_in_a_dump_that_was_moved(tmp_path, task, method):
    a = chain(tmp_path / "a", "--task", task).rename(tmp_path / "moved")
    assert compare(a, execution_of(chain(tmp_path / "same")))["equal"]

    b = chain(tmp_path / "b", bias=1.5)
    first = compare(a, b)["first_divergence"]
    assert (first["node"], first["compared_by"]) == ("shift", method)
    assert [each["tensor_name"] for each in first["differing_inputs"]] == ["bias"]
    table = run_weir("compare", a, b).stdout
    assert "First divergence: shift (Add)" in table
    assert ("statistics alone" in table) == (task == "statistics")


def test_operators_whose_names_moved_align_by_structure_and_extra_ones_are_reported(tmp_path):
    a = chain(tmp_path / "a")
    b = chain(tmp_path / "b", names="wxyz", types=["Identity", "Relu", "Add", "Neg"])
    report = compare(a, b)
    assert (report["equal"], report["first_divergence"]) == (False, None)
    assert [each["node"] for each in report["unmatched"]["b"]] == ["w"]
    assert {row["matched_by"] for row in report["tensors"]} == {"structure"}
    assert compare(a, b, "--partial")["equal"]


def test_dumps_with_nothing_in_common_are_not_equal(tmp_path):
    other = chain(tmp_path / "b", names=["other"], types=["Abs"])
    report = compare(chain(tmp_path / "a"), other, "--partial")
    assert (report["equal"], report["tensors"]) == (False, [])


def test_executions_pair_in_order_or_are_chosen(tmp_path):
    a, b = chain(tmp_path / "a"), chain(tmp_path / "b")
    changed = execution_of(chain(tmp_path / "c", bias=0))
    shutil.copytree(changed, execution_of(b).with_name(".2.unfinished"))
    assert compare(a, b)["equal"]

    changed.rename(execution_of(b).with_name("10"))
    refused = run_weir("compare", a, b)
    assert (refused.returncode, "--execution" in refused.stderr) == (2, True)
    assert compare(a, b, "--execution", "0")["equal"]
    assert not compare(a, b, "--execution", "0,10")["equal"]

    shutil.copytree(execution_of(a), execution_of(a).with_name("9"))
    assert compare(a, b)["first_divergence"]["execution"] == "9"
    assert "holds 2 runs" in run_weir("compare", chain(a), b).stderr


def test_a_truncated_file_is_named_and_the_rest_is_read(tmp_path):
    a, b = chain(tmp_path / "a"), chain(tmp_path / "b", bias=0)
    for file in "0_first/before/intensor0.bin", "operators.jsonl":
        path = execution_of(b) / file
        path.write_bytes(path.read_bytes()[:-5])
    report = compare(a, b)
    assert "operators.jsonl:3" in report["problems"][1]
    assert "0_first/before/intensor0.bin" in report["problems"][0]
    assert report["first_divergence"]["node"] == "shift"


def test_csv_keeps_names_whole_and_inert(tmp_path):
    names = ['=SUM(A1,"x")', "-line\nbreak", "plain"]
    a = chain(tmp_path / "a", names=names)
    b = chain(tmp_path / "b", names=names, types=["Relu", "Add", "Abs"])
    rows = list(csv.DictReader(io.StringIO(run_weir("compare", a, b, "--csv").stdout)))
    assert {row["node"] for row in rows} == {"'" + names[0], "'" + names[1], "plain"}
    assert (rows[-1]["status"], rows[-1]["cosine"]) == ("differs", "-1")


def test_metrics_agree_with_numpy(tmp_path):
    random = np.random.default_rng(0)
    a = random.normal(size=5000).astype(np.float32)
    b = a + random.normal(scale=2e-3, size=a.size)
    np.save(tmp_path / "a.npy", a)
    np.save(tmp_path / "b.npy", b)
    (row,) = compare(tmp_path / "a.npy", tmp_path / "b.npy")["tensors"]
    a = a.astype(np.float64)
    relative = abs((a - b) / a)
    expected = {
        "cosine": a @ b / np.linalg.norm(a) / np.linalg.norm(b),
        "euclidean_distance": np.linalg.norm(a - b),
        "max_absolute_error": abs(a - b).max(),
        "max_relative_error": relative.max(),
        "within_0.1_percent": np.mean(relative <= 0.001),
        "within_0.5_percent": np.mean(relative <= 0.005),
    }
    assert {key: row[key] for key in expected} == pytest.approx(expected, rel=1e-12)
    assert compare(tmp_path / "a.npy", tmp_path / "b.npy", "--atol", "0.1")["equal"]


def test_arrays_of_an_archive_pair_by_name(tmp_path):
    np.savez(tmp_path / "a.npz", x=[1.0], y=[np.inf], only=[0])
    np.savez(tmp_path / "b.npz", y=[-np.inf], x=[1])
    report = compare(tmp_path / "a.npz", tmp_path / "b.npz")
    assert report["first_divergence"]["node"] == "y"
    assert [each["node"] for each in report["unmatched"]["a"]] == ["only"]


def test_unusable_arguments(tmp_path):
    np.save(file := tmp_path / "a.npy", [1])
    for arguments, message in [
        ([file, tmp_path / "absent"], "absent"),
        ([file, tmp_path], "two dumps, or two tensor files"),
        ([tmp_path, tmp_path], "no finished execution"),
        ([file, file, "--rtol", "nan"], "--rtol"),
    ]:
        result = run_weir("compare", *arguments)
        assert (result.returncode, message in result.stderr) == (2, True), result.stderr


@needs_samples
def test_dumps_that_msprobe_wrote():
    report = compare(SAMPLES / "alias", SAMPLES / "alias/atb_dump_data")
    assert report["equal"]
    assert [row["node"] for row in report["tensors"]] == ["L/A", "L/A", "L"]

    report = compare(SAMPLES / "basic", SAMPLES / "basic")
    broken = ["10_Twice", "13_Unk", "14_Mismatch"]
    assert all(name in text for name, text in zip(broken, report["problems"], strict=True))
    assert {"NegInf", "NegNan", "Cx", "before"} <= {row["node"] for row in report["tensors"]}
    assert (report["equal"], report["first_divergence"]) == (False, None)


@pytest.mark.heavy
@pytest.mark.parametrize("filter_level", [0, 1])
def test_msprobe_reads_our_dumps(tmp_path, filter_level):
    flags = ["--filter-level", filter_level]
    read = reference.call(
        "read_with_msprobe",
        golden=execution_of(chain(tmp_path / "a", *flags)),
        target=execution_of(chain(tmp_path / "b", *flags, bias=1.5)),
        file="1_shift/after/outtensor0.bin",
        out=tmp_path / "result",
    )
    assert read["values"] == [1, 4, 7]
    errors = {row["Target Data Name"]: row["Max Absolute Err"] for row in read["rows"]}
    assert len(errors) == 7
    outputs = ["0_first/output.0", "1_shift/output.0", "2_last/output.0"]
    assert [float(errors[name]) for name in outputs] == [0, 0.5, 0.5]
    assert ("N/A" in errors.values()) == (filter_level == 1)  # It does not follow aliases.
