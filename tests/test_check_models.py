"""What the check makes of models that other people's tools wrote."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import yaml

from tests import real_models, reference
from tests.backends import ENVIRONMENT, with_backends  # noqa: F401
from tests.graphs import noise, solo
from tests.server import check, run_weir

pytestmark = pytest.mark.heavy

FORMS = ["dynamo.onnx", "traced.onnx", "script.pt", "openvino.xml"]
PADDED = ["bert", "xlm-roberta", "mpnet", "distilbert", "deberta-v2", "modernbert"]
UNPADDED = ["vit", "resnet"]
ESTIMATORS = ["forest", "boosting", "pipeline", "svm", "perceptron", "bayes", "kmeans"]


@pytest.fixture(scope="module")
def exports(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    reference.call("export_architectures", folder=folder)
    return folder


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", [*PADDED, *UNPADDED])
def test_a_network_is_batched_as_freely_as_it_can_be(exports, name, form):
    found = check(exports / f"{name}-{form}")
    assert found["batching"] == ("padded" if name in PADDED else "same-shape"), found["reason"]
    assert found["node"] is None
    # DeBERTa's states at a request's own masked positions would take in further padding.
    assert ("padding of its own" in found["reason"]) == (name == "deberta-v2")


@pytest.mark.parametrize("name", [*ESTIMATORS, "neighbours", "tfidf"])
def test_an_estimator_is_batched(exports, name):
    found = check(exports / f"{name}.onnx")
    assert found["batching"] == "same-shape", found["reason"]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", ["bert", "xlm-roberta"])
def test_an_id_or_a_length_out_of_range_is_the_clients_fault(serve, exports, name, form):
    path = exports / f"{name}-{form}"
    server = serve(path, environment=ENVIRONMENT)
    for ids, status in [([5] * 600, 400), ([5, 99], 400), ([5, 2**32 + 5], 400), ([5, 98], 200)]:
        request = {"input_ids": np.array([ids]), "attention_mask": np.ones((1, len(ids)), int)}
        reply = server.infer(path.stem, request)
        assert reply.status == status, reply.json


def test_a_one_hot_encoder_takes_a_sample_of_strings(serve, exports, tmp_path):
    path = tmp_path / "onehot.onnx"
    path.write_bytes((exports / path.name).read_bytes())
    assert "sample: FILE.npy" in check(path)["reason"]
    np.save(tmp_path / "x.npy", np.array([["weir"], ["low dam"]]))
    (tmp_path / "onehot.weir.yaml").write_text("inputs: {x: {sample: x.npy}}")
    assert check(path)["batching"] == "same-shape"
    probed = run_weir("probe", path, "--input", f"x={tmp_path}/x.npy", "--out", tmp_path / "dump")
    assert probed.returncode == 0, probed.stderr
    server = serve(path)
    known, unknown = (np.array([[word]], object) for word in ("weir", "sluice"))
    assert server.infer("onehot", {"x": known})["variable"].tolist() == [[0, 0, 1]]
    assert server.infer("onehot", {"x": unknown}).status == 400


@pytest.mark.parametrize("release", ["5.1.2", "6.3"])
def test_silero_vad_is_batched_with_its_state(serve, tmp_path, release):
    path = tmp_path / "vad.onnx"
    path.write_bytes(real_models.silero_vad(release).read_bytes())
    state, rate = np.zeros((2, 5, 128), np.float32), np.array(16000)
    requests = [{"input": noise(5, 576, seed=i), "state": state, "sr": rate} for i in range(96)]
    for name, array in {"input": noise(1, 576), "state": state[:, :1], "sr": rate}.items():
        np.save(tmp_path / f"{name}.npy", array)
    samples = {name: {"sample": f"{name}.npy"} for name in requests[0]}
    (tmp_path / "vad.weir.yaml").write_text(yaml.safe_dump({"inputs": samples, "max_delay_ms": 20}))
    server, alone = serve(path), solo(path)
    with ThreadPoolExecutor(32) as clients:
        replies = list(clients.map(lambda request: server.infer("vad", request), requests))
    for request, reply in zip(requests, replies, strict=True):
        for name, expected in alone(request).items():
            np.testing.assert_allclose(reply[name], expected, atol=1e-4, strict=True)
    status = server.status("vad")
    assert status["batching"] == "same-shape", status["reason"]
    assert status["executions"] < 96
