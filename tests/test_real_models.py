"""The stock Triton client, 64 at a time with mixed sizes, against ONNX Runtime run alone."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest

from examples import minilm
from tests import real_models
from tests.dumps import Probed, operators
from tests.graphs import solo
from tests.server import triton_inputs

pytestmark = pytest.mark.heavy

CLIENTS = 64


def sentences(random):
    rows = random.integers(1, 4)
    length = int(np.clip(random.lognormal(3, 0.9), 3, 256))
    mask = np.arange(length) < random.integers(1, length + 1, (rows, 1))
    mask[0] = True
    return {
        "input_ids": random.integers(0, 30522, (rows, length)) * mask,
        "attention_mask": mask.astype(np.int64),
        "token_type_ids": np.zeros((rows, length), np.int64),
    }


def photographs(random):
    return {"image": random.standard_normal((random.integers(1, 4), 3, 224, 224), np.float32)}


def text_lines(random):
    shape = (random.integers(1, 3), 3, 48, random.choice([64, 100, 160, 320]))
    return {"x": random.uniform(-1, 1, shape).astype(np.float32)}


def compare_under_load(server, path, make_request, each):
    """Returns the model's status after every answer has matched."""
    reference = solo(path)

    def client(seed):
        random = np.random.default_rng(seed)
        connection = server.triton()
        requests = [make_request(random) for _ in range(each)]
        return [
            (request, connection.infer(path.stem, triton_inputs(request))) for request in requests
        ]

    with ThreadPoolExecutor(CLIENTS) as clients:
        exchanges = [exchange for made in clients.map(client, range(CLIENTS)) for exchange in made]
    for request, result in exchanges:
        for name, expected in reference(request).items():
            np.testing.assert_allclose(
                result.as_numpy(name), expected, rtol=1e-4, atol=1e-4, strict=True
            )
    status = server.status(path.stem)
    assert status["audit"]["mismatched"] == 0
    return status


def test_minilm(serve):
    path = minilm.fetch("onnx/model.onnx")
    status = compare_under_load(serve(path), path, sentences, each=4)
    assert status["batching"] == "padded"
    assert status["padded_executions"] > 0
    assert status["audit"]["checked"] > 0


def test_quantized_minilm(serve):
    path = minilm.fetch("onnx/model_quantized.onnx")
    status = compare_under_load(serve(path), path, sentences, each=4)
    assert (status["batching"], status["executions"]) == ("solo", CLIENTS * 4)
    op_types = {node.name: node.op_type for node in onnx.load(path).graph.node}
    assert op_types[status["node"]] == "DynamicQuantizeLinear"


def test_resnet(serve):
    path = real_models.resnet18()
    status = compare_under_load(serve(path), path, photographs, each=2)
    assert status["batching"] == "same-shape"
    assert status["executions"] < CLIENTS * 2


def test_ocr_recogniser(serve):
    path = real_models.ocr_recogniser()
    status = compare_under_load(serve(path), path, text_lines, each=2)
    assert status["batching"] == "same-shape"
    assert status["executions"] < CLIENTS * 2


@pytest.mark.parametrize(
    ("model", "make_request"),
    [
        (lambda: minilm.fetch("onnx/model.onnx"), sentences),
        (lambda: minilm.fetch("onnx/model_quantized.onnx"), sentences),
        (real_models.resnet18, photographs),
        (real_models.ocr_recogniser, text_lines),
    ],
    ids=["minilm", "quantized", "resnet", "ocr"],
)
def test_the_kernels_twin_agrees_and_the_graph_is_seen_in_order(
    serve, tmp_path, model, make_request
):
    path = model()
    live = Probed(serve(path, "--data-dir", tmp_path), path.stem)
    live.put(dump_enable=True, task="statistics", view="both")
    live.server.triton().infer(path.stem, triton_inputs(make_request(np.random.default_rng(0))))
    report = live.settled()
    assert report["stopped"] is None
    (capture,) = report["captures"]
    assert capture["twins"][1]["agrees"], capture["twins"]
    assert capture["first_nan"] is None
    nodes = onnx.load(path).graph.node
    written = [str(i) for i, node in enumerate(nodes) if node.op_type != "Constant"]
    seen = operators(capture)
    assert [op["id"] for op in seen if not op["kernel"]] == written
    assert 0 < sum(op["kernel"] for op in seen) < len(written)
