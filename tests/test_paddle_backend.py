"""Models that PaddlePaddle has exported, through OpenVINO."""

import re
import shutil
import subprocess

import numpy as np
import pytest

from tests import reference
from tests.backends import ENVIRONMENT, check_under_load, with_backends  # noqa: F401
from tests.server import run_weir

pytestmark = pytest.mark.heavy


def export(folder, json_program):
    reference.call("export_paddle", "paddlepaddle", folder=folder, json_program=json_program)
    (folder / "weir.yaml").write_text("max_delay_ms: 50")  # So that requests meet.
    return folder


def gives_paddles_answers(server, folder):
    (scores,) = server.get(f"/v2/models/{folder.name}").json["outputs"]
    with np.load(folder / "exchanges.npz") as saved:
        exchanges = [
            ({"image": saved[f"image{i}"]}, {scores["name"]: saved[f"scores{i}"]})
            for i in range(48)
        ]
    # A pool over the whole image would take padding in.
    return check_under_load(server, folder.name, exchanges)["batching"] == "same-shape"


@pytest.fixture(scope="module")
def resnet(tmp_path_factory):
    return export(tmp_path_factory.mktemp("resnet"), json_program=False)


def test_gives_paddles_answers_under_mixed_load(serve, resnet):
    assert gives_paddles_answers(serve(resnet, environment=ENVIRONMENT), resnet)


@pytest.mark.parametrize(
    "names", [("model.pdmodel", "model.pdiparams"), ("__model__", "__params__")]
)
def test_serves_a_folder_of_paddle_serving(serve, resnet, tmp_path, names):
    for extension, name in zip(("pdmodel", "pdiparams"), names, strict=True):
        shutil.copy(resnet / f"inference.{extension}", tmp_path / name)
    (tmp_path / "serving_server_conf.prototxt").write_text(
        'feed_var { name: "image" alias_name: "photo" feed_type: 1 }\n'
        'fetch_var { name: "linear_0.tmp_1" alias_name: "scores" fetch_type: 1 }'
    )
    with np.load(resnet / "exchanges.npz") as saved:
        image, scores = saved["image0"], saved["scores0"]
    photo = {"elem_type": 1, "shape": image.shape, "float_data": image.ravel().tolist()}
    reply = serve(tmp_path, environment=ENVIRONMENT).answer(
        "/GeneralModelService/inference",
        tensor=[{"alias_name": "photo", **photo}],
        fetch_var_names=["scores"],
    )
    served = reply["outputs"][0]["tensor"][0]["float_data"]
    np.testing.assert_allclose(served, scores.ravel(), rtol=1e-4, atol=1e-4)


def test_names_missing_weights(resnet, tmp_path):
    result = run_weir("check", shutil.copy(resnet / "inference.pdmodel", tmp_path))
    assert result.returncode == 2
    assert "its weights, inference.pdiparams, are not beside it" in result.stderr


def test_the_command_in_the_message_converts_a_json_program(serve, tmp_path):
    result = run_weir("check", export(tmp_path, json_program=True))
    assert result.returncode == 2
    program, *arguments = re.search(r"`(paddle2onnx .*)`", result.stderr)[1].split()
    converter = reference.ROOT / ".env/paddlepaddle/bin" / program
    subprocess.run([converter, *arguments], cwd=tmp_path, check=True, capture_output=True)
    assert gives_paddles_answers(serve(tmp_path), tmp_path)
