"""One request of a live capture, and runs that fail."""

import json
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import hf_hub_download

from examples import minilm
from tests import dumps, faults, graphs
from tests.dumps import Probed, operators, probe, where
from tests.graphs import floats, integers, noise, save
from tests.server import run_weir, wait_until
from tests.test_compare import compare
from tests.test_reference import MINILM

PAIRS = {"max_batch": 2, "max_delay_ms": 600_000}
GATHER = """(int64[n] ids) => (float[n] y) <int64 one = {1}> {
    next = Add (ids, one)
    row = Gather (table, next)
    y = Neg (row)
}"""
MASKED = """(float[n, 2] x) => (float[n, 2] y) <float zero = {0}, float two = {2}> {
    harmless = Log (x)
    positive = Greater (x, zero)
    rest = Sub (two, x)
    root = Sqrt (rest)
    y = Where (positive, root, zero)
}"""


def tokens(*ids):
    return {"ids": integers([ids]), "mask": np.ones((1, len(ids)), np.int64)}


def batched(live, **requests):
    """Sends two requests so that they share a batch, and gives its capture."""
    live.put(dump_enable=True)
    (first, x), (second, y) = requests.items()
    waiting = live.server.send(live.name, x, id=first)
    wait_until(lambda: live.server.status(live.name)["queued"])
    assert live.server.infer(live.name, y, id=second).status == waiting.reply().status == 200
    (capture,) = live.settled()["captures"]
    return capture


def inspect(capture, node, request):
    (operator,) = (each for each in operators(capture) if each["name"] == node)
    file = Path(capture["folder"], operator["folder"], "after/outtensor0.bin")
    return run_weir("inspect", file, "--request", request, "--json")


def test_a_request_is_cut_by_its_axes_whatever_their_sizes(serve, tmp_path):
    model = save(tmp_path, "m", graphs.ATTENTION.replace(", 8]", ", 4]"), PAIRS, table=noise(9, 4))
    live = Probed(serve(model, "--data-dir", tmp_path / "data"), "m")
    capture = batched(live, short=tokens(1, 2), long=tokens(3, 4, 5, 6))
    for node, shape in [("embedded", [1, 2, 4]), ("keys", [1, 4, 2]), ("scores", [1, 2, 2])]:
        assert json.loads(inspect(capture, node, "short").stdout)["shape"] == shape

    (tmp_path / "m.weir.yaml").unlink()
    alone = probe(model, **tokens(1, 2))["folder"]
    assert compare(capture["folder"], alone, "--request", "short")["equal"]
    assert compare(alone, tmp_path / "data", "--request", "short")["equal"]
    assert not compare(capture["folder"], alone, "--request", "long")["equal"]
    assert not compare(capture["folder"], alone)["equal"]
    refused = run_weir("compare", capture["folder"], alone, "--request", "other")
    assert (refused.returncode, "it has 'long', 'short'" in refused.stderr) == (2, True)


def test_heads_folded_into_the_batch_and_tensors_of_the_whole_batch(serve, tmp_path):
    graph = """(float[batch, 4] x) => (float[batch, 4] y)
        <int64[2] halves = {-1, 2}> {
        size = Shape (x)
        folded = Reshape (x, halves)
        turned = Transpose (folded)
        back = Transpose (turned)
        y = Reshape (back, size)
    }"""
    live = Probed(serve(save(tmp_path, "m", graph, PAIRS), "--data-dir", tmp_path), "m")
    capture = batched(live, a={"x": floats([[1, 2, 3, 4]])}, b={"x": floats([[5, 6, 7, 8]])})
    own = json.loads(inspect(capture, "turned", "b").stdout)
    assert (own["shape"], own["min"], own["max"]) == ([2, 2], 5, 8)
    refused = inspect(capture, "size", "b")
    assert (refused.returncode, "--replay" in refused.stderr) == (2, True)


def test_the_parts_of_a_split_request_are_joined(serve, tmp_path):
    model = save(tmp_path, "m", graphs.SUM, {"max_batch": 4})
    live = Probed(serve(model, "--data-dir", tmp_path / "data"), "m")
    live.put()
    x = noise(10, 3)
    for _ in range(2):
        live.infer(x, id="twice", parameters={"probe": True})
    live.infer(x, id="split", parameters={"probe": True})
    live.settled()
    (tmp_path / "m.weir.yaml").unlink()
    alone = probe(model, x=x)["folder"]
    report = compare(tmp_path / "data", alone, "--request", "split")
    assert (report["equal"], report["tensors"][0]["shape"]) == (True, [10, 3])
    part = live.settled()["captures"][-1]["folder"]
    for i, given in enumerate([part, tmp_path / "data"]):
        probe(model, "--replay", given, "--request", "split", out=tmp_path / f"again{i}")
        assert compare(given, tmp_path / f"again{i}", "--request", "split")["equal"]
    refused = run_weir("compare", tmp_path / "data", alone, "--request", "twice")
    assert "2 requests have the id 'twice'" in refused.stderr


@pytest.mark.heavy
@pytest.mark.parametrize("engine", [False, True], ids=["onnx", "engine"])
def test_a_padded_request_to_minilm_equals_its_run_alone(serve, tmp_path, engine):
    (model := tmp_path / "m").mkdir()
    for file in ["config.json", "model.safetensors"] if engine else []:
        (model / file).symlink_to(
            hf_hub_download(MINILM["model"], file, revision=MINILM["revision"])
        )
    if not engine:
        (model / "model.onnx").symlink_to(minilm.fetch("onnx/model.onnx"))
    (model / "weir.yaml").write_text(json.dumps(PAIRS))
    live = Probed(serve(model, "--data-dir", tmp_path / "data"), "m")

    def text(length):
        ids = integers([[101, *range(2000, 1998 + length), 102]])
        return {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}

    capture = batched(live, short=text(10), long=text(12))  # It also has 12 heads.
    assert capture["batch"] == {"samples": 2, "lengths": [12]}
    (model / "weir.yaml").unlink()
    replay = ["--replay", capture["folder"], "--request", "short", "--out", tmp_path / "alone"]
    assert run_weir("probe", model, *replay).returncode == 0
    report = compare(capture["folder"], tmp_path / "alone", "--request", "short")
    assert report["equal"], report["first_divergence"]
    compared = {row["node"] for row in report["tensors"] if "output" in row["tensor"]}
    names = {
        each["name"] for each in operators(capture) if each["outputs"][0]["dtype"] == "float32"
    }
    assert names <= compared


def test_a_run_that_fails_is_captured_up_to_the_operator_that_failed(serve, tmp_path):
    model = save(tmp_path, "m", GATHER, table=noise(4))
    good = probe(model, out=tmp_path / "good", ids=integers([1]))
    bad = probe(model, out=tmp_path / "bad", ids=integers([3]))
    assert (bad["failure"]["node"], dumps.output(bad, "next").tolist()) == ("row", [4])
    assert "out of data bounds" in bad["failure"]["message"]
    report = compare(good["folder"], bad["folder"], "--partial", "--atol", 9)
    assert (report["equal"], report["failures"]["b"]["node"]) == (False, "row")

    live = Probed(serve(model, "--data-dir", tmp_path / "data"), "m")
    live.put(watch=True)
    assert live.server.infer("m", {"ids": integers([1])}).status == 200
    assert live.server.infer("m", {"ids": integers([3])}, id="odd").status == 400
    (capture,) = live.settled()["captures"]
    assert (capture["failure"]["node"], capture["requests"][0]["id"]) == ("row", "odd")
    assert probe(model, "--replay", capture["folder"])["failure"]["node"] == "row"


def test_a_crash_is_replayed_only_for_a_request_that_asks(serve, tmp_path):
    live = Probed(serve(faults.save_trap(tmp_path), "--data-dir", tmp_path / "data"), "trap")
    live.put(watch=True)
    assert live.server.infer("trap", faults.CRASHING).status == 500
    assert live.settled()["chosen"] == 0
    assert live.infer(floats([[2]])).item() == 4
    assert live.server.infer("trap", faults.CRASHING, parameters={"probe": True}).status == 500
    (capture,) = live.settled()["captures"]
    assert (capture["failure"]["node"], operators(capture)[-1]["name"]) == ("all", "sequence")
    assert live.infer(floats([[3]])).item() == 6


def test_the_nan_that_reached_the_reply_is_told_from_one_that_was_masked(tmp_path):
    capture = probe(save(tmp_path, "m", MASKED), x=floats([[-1, 3]]))
    assert where(capture["first_nan"]) == ("harmless", "Log", 0)
    assert where(capture["reply_nan"]) == ("root", "Sqrt", 1)
    assert probe(tmp_path / "m.onnx", x=floats([[-1, 1]]))["reply_nan"] is None

    both = MASKED.replace("root, zero)", "root, other)").replace(
        "y =", "other = Mul (harmless, two) y ="
    )
    chosen = both.replace("Greater (x, zero)", "Less (zero, two)")
    capture = probe(save(tmp_path, "m", chosen), x=floats([[-1, 3]]))
    assert where(capture["reply_nan"]) == ("root", "Sqrt", 1)
