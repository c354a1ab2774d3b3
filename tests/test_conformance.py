"""What every backend must do, on every device: the same three modules, in each format."""

import shutil
from types import SimpleNamespace

import numpy as np
import pytest

from tests import reference
from tests.backends import ENVIRONMENT, GPU, check_under_load, on_gpu, with_backends  # noqa: F401
from tests.dumps import Probed, operators, probe
from tests.graphs import floats, integers, noise
from tests.server import Server, run_weir

pytestmark = pytest.mark.heavy

needs_gpu_build = pytest.mark.skipif(
    "WEIR_ONNXRUNTIME_LIBRARY" not in ENVIRONMENT, reason="WEIR_ONNXRUNTIME_LIBRARY is not set"
)
FORMATS = [
    *(f"{extension} cpu" for extension in (".onnx", ".pt", ".pt2", ".xml")),
    pytest.param(".onnx cuda", marks=[*on_gpu, needs_gpu_build]),
    *(pytest.param(f"{extension} cuda", marks=on_gpu) for extension in (".pt", ".pt2")),
]


@pytest.fixture(scope="module", params=FORMATS)
def saved(request, tmp_path_factory):
    extension, device = request.param.split()
    folder = tmp_path_factory.mktemp("formats")
    exchanges = [
        ({k: integers(v) for k, v in inputs.items()}, {k: floats(v) for k, v in outputs.items()})
        for inputs, outputs in reference.call(
            "export_formats", folder=folder, extension=extension, device=device
        )
    ]
    return SimpleNamespace(folder=folder, extension=extension, device=device, exchanges=exchanges)


@pytest.fixture(scope="module")
def server(saved, tmp_path_factory):
    with open(saved.folder / "encoder.weir.yaml", "r+") as file:
        settings = file.read()
        file.seek(0)
        file.write('{"max_delay_ms": 5,' + settings[1:])  # So that a small model has batches.
    flags = [
        "--device",
        saved.device,
        "--workers",
        2,
        "--data-dir",
        tmp_path_factory.mktemp("data"),
    ]
    with Server(saved.folder, *flags, environment=ENVIRONMENT) as running:
        yield running


def test_shows_its_signature(server):
    metadata = server.get("/v2/models/encoder").json
    tensors = {
        t["name"]: (t["datatype"], t["shape"]) for t in metadata["inputs"] + metadata["outputs"]
    }
    assert tensors == {
        "input_ids": ("INT64", [-1, -1]),
        "attention_mask": ("INT64", [-1, -1]),
        "states": ("FP32", [-1, -1, 32]),
        "first": ("FP32", [-1, 32]),
    }


def test_gives_pytorchs_answers_under_mixed_load(saved, server):
    for _ in range(4 if saved.device == "cuda" else 1):  # Until shapes recur, and are replayed.
        status = check_under_load(server, "encoder", saved.exchanges)
    assert status["batching"] == "padded", status["reason"]
    assert status["padded_executions"] > 0
    assert status["devices"] == ["cuda:0" if saved.device == "cuda" else "cpu"]


def test_takes_a_ragged_request(saved, server):
    whole = [each for each in saved.exchanges if each[0]["attention_mask"][0].all()][:3]
    ids = [request["input_ids"][0] for request, _ in whole]
    lod = ",".join(map(str, np.cumsum([0, *map(len, ids)])))
    reply = server.infer("encoder", {"input_ids": np.concatenate(ids)}, {"input_ids": lod})
    expected = np.concatenate([outputs["states"][0] for _, outputs in whole])
    np.testing.assert_allclose(reply["states"], expected, atol=1e-4)
    assert reply.lod("states") == lod


def test_never_batches_a_model_that_mixes_its_batch(saved, server):
    status = server.status("centre")
    assert status["batching"] == "solo"
    assert ("from trials alone" in status["reason"]) == (saved.extension == ".pt2")
    x = noise(5, 3)
    np.testing.assert_allclose(server.infer("centre", {"x": x})["y"], x - x.mean(0), atol=1e-6)


@pytest.mark.parametrize(
    ("ids", "status"),
    [([[1, 50]], {400}), ([[-1, 1]], {400}), ([[1] * 600], {400}), ([[]], {200, 400, 500})],
    ids=["past the vocabulary", "negative", "too long", "empty"],
)
def test_outlives_a_bad_request(saved, server, ids, status):
    bad = {"input_ids": integers(ids), "attention_mask": np.ones_like(integers(ids))}
    assert server.infer("encoder", bad).status in status
    request, expected = saved.exchanges[0]
    np.testing.assert_allclose(
        server.infer("encoder", request)["first"], expected["first"], atol=1e-4
    )


def test_refuses_inputs_that_do_not_match(server):
    uneven = {"input_ids": np.ones((2, 9), np.int64), "attention_mask": np.ones((2, 5), np.int64)}
    assert server.infer("encoder", uneven).status == 400


def test_the_probe_finds_a_nan_as_deep_as_the_runtime_allows(saved, tmp_path):
    for file in saved.folder.glob("root.*"):
        shutil.copy(file, tmp_path)
    model = tmp_path / f"root{saved.extension}"
    capture = probe(model, "--device", saved.device, x=floats([[0, 3], [-5, 8]]))
    first = capture["first_nan"]
    assert (first["op_type"].lower(), first["index"]) == (
        "model" if saved.extension == ".pt2" else "sqrt",
        2,
    )
    last = operators(capture)[-1]["outputs"][0]
    assert (last["nan"], last["min"], last["max"], last["mean"]) == (1, 2, 6, 4)


def test_the_live_twin_agrees_with_the_reply(saved, server):
    encoder = Probed(server, "encoder")
    assert encoder.put(dump_enable=True, exec_range="all", task="statistics").status == 200
    assert server.infer("encoder", saved.exchanges[1][0]).status == 200
    (capture,) = encoder.settled()["captures"]
    encoder.put(dump_enable=False)
    assert [twin["agrees"] for twin in capture["twins"]] == [True]
    assert capture["operators"] == 1 if saved.extension == ".pt2" else capture["operators"] > 20


@pytest.mark.parametrize("damage", [lambda whole: whole[: len(whole) // 2], lambda _: b"\xff" * 99])
def test_a_damaged_file_is_refused(saved, tmp_path, damage):
    for file in saved.folder.glob("encoder.*"):
        content = file.read_bytes()
        (tmp_path / file.name).write_bytes(content if file.suffix == ".yaml" else damage(content))
    result = run_weir("check", tmp_path / f"encoder{saved.extension}", "--device", saved.device)
    assert result.returncode == 2
    assert "model 'encoder'" in result.stderr


def test_a_gpu_that_is_not_there_is_an_error(saved):
    device = "cuda:63" if GPU else "cuda:0"
    result = run_weir("check", saved.folder / f"root{saved.extension}", "--device", device)
    assert result.returncode == 2
    assert f"on {device}: " in result.stderr
