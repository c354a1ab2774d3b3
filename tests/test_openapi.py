"""Holds docs/reference/openapi.yaml to the running server."""

import contextlib
import fcntl
import http.client
import io
import json
import shutil
import urllib.parse
from fnmatch import fnmatch
from pathlib import Path

import jsonschema
import numpy as np
import openapi_spec_validator
import pytest
import yaml

from tests import encoder_models, graphs, repositories, task_models, text_models
from tests.browser import Weir
from tests.image_files import as_text, encoded, pattern
from tests.server import Reply, wait_until

ROOT = Path(__file__).parent.parent
DESCRIPTION = ROOT / "docs/reference/openapi.yaml"
# Through JSON, which copies what YAML's aliases share.
DOCUMENT = json.loads(json.dumps(yaml.load(DESCRIPTION.read_text(), yaml.CSafeLoader)))
OPERATIONS = {
    operation["operationId"]: {
        "method": method.upper(),
        "path": path,
        "security": DOCUMENT["security"],
        **operation,
    }
    for path, methods in DOCUMENT["paths"].items()
    for method, operation in methods.items()
}
VALIDATOR = jsonschema.Draft202012Validator(DOCUMENT)

JSON, BINARY = "application/json", "application/octet-stream"
SCHEMES = {
    None: [],
    "api": ["apiBearer", "apiHeader", "adminBearer", "adminHeader"],
    "admin": ["adminBearer", "adminHeader"],
}
LOG = "(float[n, 3] x) => (float[n, 3] y) { y = Log (x) }"


def validate(value, schema):
    VALIDATOR.evolve(schema=schema).validate(value)


def schemes_of(operation):
    return [scheme for choice in operation["security"] for scheme in choice]


def credentials(name):
    """The header of a security scheme. The server's keys are `api` and `admin`."""
    scheme = DOCUMENT["components"]["securitySchemes"][name]
    key = "admin" if name.startswith("admin") else "api"
    if scheme["type"] == "apiKey":
        return {scheme["name"]: key}
    return {"Authorization": f"{scheme['scheme']} {key}"}


def target_of(operation, values):
    places = {"path": {}, "query": {}}
    for parameter in operation.get("parameters", []):
        value = values.get(parameter["name"], parameter.get("example"))
        if value is None:
            assert not parameter.get("required"), parameter
            continue
        validate(value, parameter["schema"])
        places[parameter["in"]][parameter["name"]] = value
    query = urllib.parse.urlencode(places["query"])
    return operation["path"].format(**places["path"]) + (query and f"?{query}")


def check_reply(operation, reply):
    responses = operation["responses"]
    response = responses.get(str(reply.status), responses["default"])
    if "$ref" in response:
        response = DOCUMENT["components"]["responses"][response["$ref"].rpartition("/")[2]]
    kind = reply.headers.get_content_type()
    matches = [media for pattern, media in response["content"].items() if fnmatch(kind, pattern)]
    assert matches, f"{kind} is not described"
    assert reply.body
    if kind == JSON:
        validate(reply.json, matches[0]["schema"])


class Client:
    """Calls operations as they are described, and checks both what it sends and what it gets."""

    def __init__(self, port):
        self.port = port
        self.values = {}  # Of the parameters that can have no example.

    def call(self, operation_id, body=None, *, status=200, headers=None, **values):
        """Sends the examples, with the least key that will do, unless it is given others."""
        operation = OPERATIONS[operation_id]
        if headers is None:
            schemes = schemes_of(operation)
            headers = credentials(schemes[0]) if schemes else {}
        content = operation.get("requestBody", {}).get("content", {})
        if isinstance(body, bytes):
            assert BINARY in content
            headers = {**headers, "Content-Type": BINARY}
        elif JSON in content:
            body = content[JSON]["example"] if body is None else body
            validate(body, content[JSON]["schema"])
            body, headers = json.dumps(body), {**headers, "Content-Type": JSON}

        target = target_of(operation, self.values | values)
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=300)
        with contextlib.closing(connection):
            connection.request(operation["method"], target, body, headers)
            reply = Reply(connection.getresponse())
        assert reply.status == status, reply.body
        check_reply(operation, reply)
        return reply


def make_models(folder):
    """Those that the examples name, a classifier, one that a table feeds, and one in int8."""
    repository = folder / "repository"
    repositories.add_model(repository, "ranker", graph=LOG)
    repositories.add_model(repository, "spare", graph=repositories.ADD)
    encoder = text_models.encoder(folder / "encoder")
    scorer = text_models.classifier(folder / "scorer", ["relevant"])
    fed = graphs.save(folder, "fed", repositories.ADD, {"inputs": {"a": {"table": "tastes"}}})
    tagger = encoder_models.config_of("distilbert", "ForTokenClassification")
    narrow = encoder_models.save(folder / "narrow", tagger)
    (narrow / "weir.yaml").write_text("precision: int8")
    splade = task_models.masked_model(folder / "splade")
    (splade / "weir.yaml").write_text("pooling: splade")
    others = (
        task_models.tagger(folder / "tagger"),
        task_models.colour_classifier(folder / "colours"),
    )
    return repository, encoder, scorer, fed, narrow, splade, *others


def capture_twice(client):
    client.call("setProbe", {"dump_enable": True, "exec_range": "0,1", "min_free_mb": 0})
    client.call("infer")  # The example has a negative value, whose logarithm is NaN.
    ones = {"name": "x", "datatype": "FP32", "shape": [1, 3], "data": [1, 1, 1]}
    client.call("infer", {"inputs": [ones]})
    wait_until(lambda: client.call("listCaptures").json["captured"] == 2)
    a, b = (dump["name"] for dump in client.call("listDumps").json["dumps"])
    client.values.update(dump=a, a=a, b=b)


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    """Of a server that has dumps, a table and a result, so that its lists are not empty."""
    folder = tmp_path_factory.mktemp("openapi")
    (folder / "weir-results/run").mkdir(parents=True)
    shutil.copy(ROOT / "tests/formats/result-v1.json", folder / "weir-results/run/result.json")
    flags = ["--http-port", 0, "--no-grpc", "--api-key", "api", "--admin-key", "admin"]
    with Weir("serve", *flags, *make_models(folder), cwd=folder) as server:
        wait_until(lambda: server.get("/health").status == 200)
        client = Client(server.port)
        capture_twice(client)
        fill_table(client)
        client.call("saveTable", {"snapshot": "monday"})
        yield client


def fill_table(client):
    client.call("createTable")
    client.call("assignRows")


@contextlib.contextmanager
def example_memory():
    """The file that the example registers. Its name is fixed, so concurrent runs take turns."""
    key = OPERATIONS["registerRegion"]["requestBody"]["content"][JSON]["example"]["key"]
    file = Path("/dev/shm" + key)
    with DESCRIPTION.open() as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        file.write_bytes(bytes(64))
        try:
            yield
        finally:
            file.unlink()


@contextlib.contextmanager
def set_up(client, name):
    """Gives an operation the state that it needs, whichever ran before it."""
    tags = OPERATIONS[name]["tags"]
    with example_memory() if "Shared memory" in tags else contextlib.nullcontext():
        if "Shared memory" in tags:
            client.call("unregisterRegions")
            if name != "registerRegion":
                client.call("registerRegion")
        elif "Tables" in tags:
            fill_table(client)
        elif name == "listCaptures":
            capture_again(client)
        yield


def capture_again(client):
    """New settings empty the list of captures."""
    client.call("setProbe", {"watch": True, "min_free_mb": 0})
    client.call("infer")
    wait_until(lambda: client.call("listCaptures").json["captures"])


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def test_it_is_valid_openapi():
    openapi_spec_validator.validate(DOCUMENT, cls=openapi_spec_validator.OpenAPIV31SpecValidator)


def test_every_operation_has_a_summary_and_a_known_tag():
    tags = {tag["name"] for tag in DOCUMENT["tags"]}
    for name, operation in OPERATIONS.items():
        assert operation["summary"], name
        assert operation["tags"], name
        assert set(operation["tags"]) <= tags, name


def test_its_version_is_the_servers(client):
    assert DOCUMENT["info"]["version"] == client.call("getServer").json["version"]


def test_it_has_just_the_servers_routes_and_their_keys(client):
    served = {}
    for route in client.call("listRoutes").json["routes"]:
        method, path, schemes = route["method"], route["path"], SCHEMES[route["key"]]
        served[method, path] = schemes
        if path.startswith("/v2/models/{model}"):
            served[method, path.replace("{model}", "{model}/versions/{version}")] = schemes
    described = {(each["method"], each["path"]): schemes_of(each) for each in OPERATIONS.values()}
    assert described == served


@pytest.mark.parametrize("name", OPERATIONS)
def test_an_operation_answers_as_described(client, name):
    status = min(int(code) for code in OPERATIONS[name]["responses"] if code != "default")
    body = npy(graphs.floats([1, np.nan, 3])) if name == "computeFigures" else None
    with set_up(client, name):
        client.call(name, body, status=status)


@pytest.mark.parametrize("name", [name for name, each in OPERATIONS.items() if each["security"]])
def test_an_operation_refuses_as_described(client, name):
    client.call(name, headers={}, status=401)
    if "apiBearer" not in schemes_of(OPERATIONS[name]):
        client.call(name, headers=credentials("apiBearer"), status=403)


@pytest.mark.parametrize("name", ["getServer", "listTables"])
def test_every_scheme_is_accepted(client, name):
    for scheme in schemes_of(OPERATIONS[name]):
        client.call(name, headers=credentials(scheme))


def test_the_other_forms_of_replies(client):
    client.call(
        "createEmbeddings", {"model": "encoder", "input": [[2, 5, 3]], "encoding_format": "base64"}
    )
    client.call("predict", {"model": "scorer", "inputs": "the cat"})
    client.call("runPipeline", {"model": "colours", "inputs": as_text(encoded(pattern()))})
    client.call(
        "embedV1", {"model": "encoder", "texts": ["cat"], "embedding_types": ["base64", "binary"]}
    )
    client.call("getTextInfo", model="colours")
    client.call("getTextInfo", model="scorer")
    assert client.call("getStatus", model="fed").json["lookups"]


def test_the_status_of_a_model_in_int8(client):
    tensor = {"datatype": "INT64", "shape": [1, 3], "data": [1, 1, 1]}
    inputs = [{"name": name, **tensor} for name in ("input_ids", "attention_mask")]

    def audited():
        client.call("infer", {"inputs": inputs}, model="narrow")
        return client.call("getStatus", model="narrow").json["audit"].get("precision")

    assert wait_until(audited)["texts"] > 0
    assert client.call("getStatus", model="narrow").json["precision"]["name"] == "int8"
    client.call("createTable", {"kind": "dense", "dim": 2, "rule": "adam"}, name="dense")
    client.call("pullRows", {}, name="dense")
    client.call("createTable", {"dim": 2, "rule": "ctr", "min": -1, "max": 1}, name="clicks")


def test_binary_bodies(client):
    fill_table(client)
    key, row = graphs.integers([8]).tobytes(), graphs.floats([1, 2]).tobytes()
    client.call("pushRows", key + row, keys=1)
    client.call("assignRows", key + row, keys=1)
    assert client.call("pullRows", key).body == row + b"\1"

    headers = credentials("apiBearer") | {"Inference-Header-Content-Length": "0"}
    reply = client.call("infer", graphs.floats([1, 1, 1]).tobytes(), headers=headers)
    head = json.loads(reply.body[: int(reply.headers["Inference-Header-Content-Length"])])
    validate(head, {"$ref": "#/components/schemas/InferReply"})


def renamings(value):
    """Copies of a reply, each with one field renamed. Of an array, only the first item's."""
    if isinstance(value, list) and value:
        yield from ([changed, *value[1:]] for changed in renamings(value[0]))
    elif isinstance(value, dict):
        for key, field in value.items():
            yield {f"{each}_" if each == key else each: value[each] for each in value}
            yield from (value | {key: changed} for changed in renamings(field))


@pytest.mark.parametrize("name", ["infer", "getStatus", "getModelStats", "getProbe", "getDump"])
def test_a_renamed_field_is_caught(client, name):
    schema = OPERATIONS[name]["responses"]["200"]["content"][JSON]["schema"]
    validator = VALIDATOR.evolve(schema=schema)
    assert not [each for each in renamings(client.call(name).json) if validator.is_valid(each)]
