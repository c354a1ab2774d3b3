"""The model that was asked for answers, or none does."""

import pytest
import tritonclient.grpc
from numpy.testing import assert_allclose

import weir
from tests import graphs, text_models
from tests.mock_hub import MockHub
from tests.server import Server, run_weir
from tests.text_models import WORD_VECTORS, embedding, ids

ALIASES = ["--alias", "text-embedding-3-small=first", "--alias", "some/old:latest=first:1,add=sum"]


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """Two embedders. Of the first one's versions, only 1 gives `embedding`."""
    root = tmp_path_factory.mktemp("models")
    text_models.encoder(root / "second", words=-WORD_VECTORS)
    for version, words in {"1": WORD_VECTORS, "2": WORD_VECTORS[::-1].copy()}.items():
        folder = text_models.encoder(root / "first" / version, words=words)
        (folder / "onnx/model.onnx").rename(folder / "model.onnx")
        (folder / "onnx").rmdir()
    (root / "first/config.pbtxt").write_text("version_policy { all {} }")
    graphs.save(root, "sum", "(float[n, 2] x) => (float[n, 2] y) { y = Add (x, x) }")
    return root


@pytest.fixture(scope="module")
def server(root):
    with Server(root, "--load", "first,sum", *ALIASES) as running:
        yield running


def answering(reply):
    assert reply.status == 200, reply.json
    return reply.headers["X-Model-Name"], reply.headers["X-Model-Version"]


@pytest.mark.parametrize("route", ["/v1/embeddings", "/embed", "/tokenize"])
@pytest.mark.parametrize(
    ("name", "status", "cause"),
    [
        ("second", 503, "'second' has not been loaded"),
        ("frist", 404, "are: 'add', 'first', 'second', 'some/old:latest', 'sum', 'text-emb"),
        ("first:3", 404, "versions 1, 2, not 3"),
        ("first:new", 404, "no model 'first:new'"),
        ("some/old:latest:2", 404, "is version 1 of model 'first', not 2"),
    ],
)
def test_no_other_model_stands_in(server, route, name, status, cause):
    reply = server.post(route, input="cat", inputs="cat", model=name)
    assert reply.status == status
    assert cause in reply.body.decode()
    assert server.post(f"{route}?model={name}", input="cat", inputs="cat").status == status


@pytest.mark.parametrize(
    ("name", "version"),
    [
        (None, "2"),
        ("first", "2"),
        ("first:1", "1"),
        ("owner/first:1", "1"),
        ("text-embedding-3-small", "2"),
        ("text-embedding-3-small:1", "1"),
        ("some/old:latest", "1"),
    ],
)
def test_the_reply_says_which_model_and_version_answered(server, name, version):
    reply = server.post("/v1/embeddings", input="cat", model=name)
    assert (answering(reply), reply.json["model"]) == (("first", version), "first")
    is_first_version = reply.json["data"][0]["embedding"] == pytest.approx(
        embedding("cat"), abs=1e-5
    )
    assert is_first_version == (version == "1")
    assert answering(server.post("/tokenize", inputs="cat", model=name)) == ("first", version)
    assert server.get(f"/info?model={name or ''}").json["model_version"] == version


def test_an_alias_is_listed_and_serves_tensors_too(server):
    listed = [model["id"] for model in server.get("/v1/models").json["data"]]
    assert listed == ["first", "some/old:latest", "text-embedding-3-small"]
    x = graphs.floats([[1, 2]])
    reply = server.infer("add", {"x": x})
    assert (reply.json["model_name"], reply["y"].tolist()) == ("sum", [[2, 4]])
    with tritonclient.grpc.InferenceServerClient(f"127.0.0.1:{server.grpc_port}") as client:
        tensor = tritonclient.grpc.InferInput("x", [1, 2], "FP32").set_data_from_numpy(x)
        assert client.infer("add", [tensor]).get_response().model_name == "sum"


def test_another_owners_model_of_the_same_name_is_not_found(tmp_path):
    folder = text_models.encoder(tmp_path / "tiny")
    files = {str(f.relative_to(folder)): f.read_bytes() for f in folder.rglob("*") if f.is_file()}
    with MockHub() as hub:
        hub.publish("acme/tiny", files)
        environment = {"HF_HOME": str(tmp_path / "home"), "HF_ENDPOINT": hub.url}
        with Server("hf:acme/tiny", environment=environment) as server:
            assert answering(server.post("/embed", inputs="cat", model="acme/tiny")) == (
                "tiny",
                "1",
            )
            refused = server.post("/embed", inputs="cat", model="other/tiny")
    assert refused.status == 404
    assert "'tiny' is 'acme/tiny'" in refused.error


def test_an_unloaded_model_is_unavailable_by_any_name(serve, root):
    server = serve(root, *ALIASES)
    assert server.post("/v2/repository/models/first/unload").status == 200
    for name in ["first", "first:1", "text-embedding-3-small"]:
        assert server.post("/embed", inputs="cat", model=name).status == 503
    assert server.post("/v2/repository/models/second/unload").status == 200
    assert server.post("/embed", inputs="cat").status == 503


@pytest.mark.parametrize(
    ("alias", "cause"),
    [
        ("a", "NAME=MODEL"),
        ("a=", "NAME=MODEL"),
        ("a=first,a=second", "'a' twice"),
        ("a=frist", "is for 'frist', but the models are: 'first', 'second', 'sum'"),
        ("second=first", "'second' is the name of a model"),
    ],
)
def test_an_alias_that_cannot_hold_stops_the_server(root, alias, cause):
    result = run_weir("serve", root, "--http-port", 0, "--alias", alias)
    assert result.returncode == 2
    assert cause in result.stderr


def test_python_serves_aliases(root):
    aliases = {"old": "first:1"}
    with (
        weir.serve(root, http_port=0, aliases=aliases) as server,
        weir.Client(server.url) as client,
    ):
        vectors = client.embed([ids("[CLS] cat [SEP]")], model="old")
    assert_allclose(vectors, [embedding("cat")], atol=1e-5)
