"""Ten times the usual connections, models, tensor and graph, with every answer checked."""

import contextlib
import http.client
import json
import resource

import numpy as np
import pytest

from tests import dumps, graphs
from tests.graphs import floats, save
from tests.grpc_clients import client_of, grpc_inputs
from tests.repositories import SCALE, SCALE_CONFIG, add_model
from tests.server import Reply, body_of, check

pytestmark = pytest.mark.heavy

NODES = 20_000
NEGATE = "(int32[batch, length] x) => (int32[batch, length] y) { y = Neg (x) }"


@pytest.fixture
def many_files():
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    if before[1] < 10_000:
        pytest.skip("needs a hard limit of 10,000 open files")
    resource.setrlimit(resource.RLIMIT_NOFILE, (before[1], before[1]))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, before)


def test_9500_connections_are_all_served_at_once(serve, tmp_path, many_files):
    server = serve(save(tmp_path, "m", graphs.SUM), "--max-queue", 10_000)
    with contextlib.ExitStack() as stack:
        connections = [http.client.HTTPConnection("127.0.0.1", server.port) for _ in range(9500)]
        for connection in connections:
            connection.sock = stack.enter_context(server.connect())
        for turn in 1, 2:
            for number, connection in enumerate(connections):
                body = body_of({"x": floats([[number, turn]])})
                connection.request("POST", "/v2/models/m/infer", body)
            sums = [Reply(connection.getresponse())["y"].item() for connection in connections]
            assert sums == [number + turn for number in range(9500)]
    assert server.statistics("m")["inference_count"] == 2 * 9500


def test_200_models_in_one_server(serve, tmp_path):
    for factor in range(200):
        add_model(tmp_path, f"m{factor}", SCALE_CONFIG, SCALE, factor=floats(factor))
    server = serve(tmp_path)
    assert [each["state"] for each in server.get("/weir/models").json["models"]] == ["READY"] * 200
    x = floats([[1, 2, 3, 4]])
    pending = [server.send(f"m{factor}", {"x": x}) for factor in range(200)]
    for factor, each in enumerate(pending):
        np.testing.assert_array_equal(each.reply()["y"], x * factor)
    counts = [
        each["inference_count"] for each in server.get("/v2/models/stats").json["model_stats"]
    ]
    assert counts == [1] * 200


def over_http(server, x):
    sizes = {"shape": x.shape, "parameters": {"binary_data_size": x.nbytes}}
    inputs = [{"name": "x", "datatype": "INT32", **sizes}]
    head = json.dumps({"inputs": inputs, "parameters": {"binary_data_output": True}}).encode()
    lengths = {"Inference-Header-Content-Length": len(head), "Content-Length": len(head) + x.nbytes}
    reply = server.request("POST", "/v2/models/m/infer", [head, x.data.cast("B")], lengths)
    assert reply.status == 200, reply.error
    start = int(reply.headers["Inference-Header-Content-Length"])
    (output,) = json.loads(reply.body[:start])["outputs"]
    return np.frombuffer(reply.body, np.int32, offset=start).reshape(output["shape"])


def over_grpc(server, x):
    with client_of(server) as client:
        return client.infer("m", grpc_inputs(x=x)).as_numpy("y")


@pytest.mark.parametrize("infer", [over_http, over_grpc])
def test_a_tensor_of_640_mb_goes_there_and_back(serve, tmp_path, infer):
    server = serve(save(tmp_path, "m", NEGATE), "--max-body", "700MB")
    x = np.arange(160 << 20, dtype=np.int32).reshape(160, -1)
    y = infer(server, x)
    assert y.shape == x.shape
    assert all(np.array_equal(answer, -row) for answer, row in zip(y, x, strict=True))


@pytest.fixture(scope="module")
def chain(tmp_path_factory):
    """Node N gives the input plus N + 1."""
    nodes = " ".join(f"t{n + 1} = Add (t{n}, one)" for n in range(NODES))
    graph = f"(float[batch, 2] t0) => (float[batch, 2] t{NODES}) <float one = {{1}}> {{ {nodes} }}"
    return save(tmp_path_factory.mktemp("chain"), "chain", graph)


def test_20000_nodes_are_checked(chain):
    assert check(chain)["batching"] == "same-shape"


def test_20000_nodes_are_probed(chain):
    capture = dumps.probe(chain, "--task", "statistics", t0=floats([[0, -1]]))
    assert capture["operators"] == NODES
    rows = [row for row in dumps.rows(capture) if row["Input/Output"] == "output"]
    assert [float(row["Max"]) for row in rows] == list(range(1, NODES + 1))


def test_20000_nodes_are_served_and_drawn(serve, chain):
    server = serve(chain)
    operators = server.get("/weir/models/chain/graph").json["operators"]
    edges = [(each["inputs"][0]["name"], each["outputs"][0]["name"]) for each in operators]
    assert edges == [(f"t{n}", f"t{n + 1}") for n in range(NODES)]
    reply = server.infer("chain", {"t0": floats([[0, -1]])})
    assert reply[f"t{NODES}"].tolist() == [[NODES, NODES - 1]]
