"""Choosing backends and devices, as far as that needs neither an optional backend nor a GPU."""

import re
from pathlib import Path

import onnxruntime
import pytest

from tests import graphs
from tests.graphs import floats, integers
from tests.processes import read_proc, runners_of
from tests.repositories import SCALE_CONFIG, add_scale
from tests.server import run_weir


def refusal(*arguments):
    result = run_weir("check", *arguments)
    assert result.returncode == 2, result.stdout
    return result.stderr + result.stdout


@pytest.fixture
def model(tmp_path):
    return graphs.save(tmp_path, "sum", graphs.SUM)


@pytest.mark.parametrize(
    ("file", "backend"),
    [("a.pt", "torch"), ("a.PT2", "torch"), ("a.pdmodel", "openvino"), ("a.xml", "openvino")],
)
def test_a_missing_backend_says_how_to_get_it(tmp_path, file, backend):
    (tmp_path / file).write_text("content")
    message = refusal(tmp_path / file)
    script = re.search(rf"`pip install {backend}` and `python (\S+) {backend}`", message)
    assert script, message
    assert Path(script[1]).is_file()


def test_a_json_program_says_how_to_convert_it(tmp_path):
    for name in ("net.json", "net.pdiparams"):
        (tmp_path / name).write_text("{}")
    assert "--model_filename net.json --params_filename net.pdiparams" in refusal(tmp_path)


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        (["--device", "GPU"], "on cuda:0: this ONNX Runtime has no CUDAExecutionProvider"),
        (
            ["--provider", "TensorRT"],
            "on cuda:0: this ONNX Runtime has no TensorrtExecutionProvider",
        ),
        (["--device", "tpu"], "--device must be cpu, cuda, or GPUs by number"),
    ],
)
def test_a_gpu_is_never_silently_the_cpu(model, flags, reason, monkeypatch):
    monkeypatch.delenv("WEIR_ONNXRUNTIME_LIBRARY", raising=False)
    assert reason in refusal(model, *flags)


def test_the_flag_overrides_a_configs_gpus(tmp_path):
    add_scale(tmp_path, 1, SCALE_CONFIG + "instance_group { kind: KIND_GPU gpus: [62, 63] }")
    message = refusal(tmp_path)
    assert "on cuda:62: " in message
    assert "--device cpu overrides" in message
    assert run_weir("check", tmp_path, "--device", "cpu").returncode == 0


def test_another_build_of_onnx_runtime_can_be_named(serve, model, monkeypatch):
    library = next(Path(onnxruntime.__file__).parent.glob("capi/libonnxruntime.so.*"))
    server = serve(model, environment={"WEIR_ONNXRUNTIME_LIBRARY": library})
    assert server.infer("sum", {"x": floats([[1, 2]])})["y"].tolist() == [3]
    assert "is ignored" not in server.log
    assert str(library.resolve()) in read_proc(*runners_of(server), "maps")
    monkeypatch.setenv("WEIR_ONNXRUNTIME_LIBRARY", "libm.so.6")
    assert "libm.so.6 is not ONNX Runtime" in refusal(model)


def test_ids_past_a_vocabulary_never_reach_the_model(serve, tmp_path):
    graph = "(int64[batch] ids) => (int64[batch] y) { y = Neg (ids) }"
    server = serve(graphs.save(tmp_path, "m", graph, {"inputs": {"ids": {"vocabulary": 10}}}))
    assert server.infer("m", {"ids": integers([0, 9])})["y"].tolist() == [0, -9]
    for bad in (10, -1):
        reply = server.infer("m", {"ids": integers([0, bad])})
        assert reply.status == 400
        assert f"input 'ids': its values must be from 0 to 9, got {bad}" in reply.error
