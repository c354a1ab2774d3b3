"""One repository in Weir and in Triton itself.

The Triton that can be installed has only the Python backend, so there each ONNX model is a script
that runs the same file. The rest of every config, the scripts and the ensembles are the same.
"""

import queue
import shutil
import socket
import subprocess
from operator import itemgetter
from pathlib import Path

import numpy as np
import pytest
import tritonclient.grpc as grpc
import tritonclient.http as triton
from numpy.testing import assert_allclose
from PIL import Image
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from tests import script_models
from tests.graphs import floats, noise
from tests.image_files import encoded
from tests.repositories import BATCHED, add_model, ensemble, make_repository, tensor
from tests.script_models import add_script, each_request
from tests.server import Server, triton_inputs, wait_until
from tests.valkey_nodes import free_ports

ENVIRONMENT = Path(__file__).parent.parent / ".env/benchmark"
HOME = ENVIRONMENT / "lib/python3.11/site-packages/pytriton/tritonserver"
MODELS = {"scale": "x", "classify": "image", "pipeline": "raw", "nested": "raw"}

pytestmark = [
    pytest.mark.heavy,
    pytest.mark.skipif(not HOME.exists(), reason="`make benchmark` installs Triton"),
]


def lay_out(root, folder):
    shutil.copytree(root, folder / "models")
    for config in folder.glob("models/*/config.pbtxt"):
        config.write_text(config.read_text().replace('"onnxruntime"', '"python"'))
    for model in list(folder.glob("models/*/*/model.onnx")):
        shutil.copy(Path(__file__).with_name("triton_stand_in.py"), model.with_name("model.py"))
    (folder / "python").mkdir()
    for file in (*HOME.glob("backends/python/*.*"), *HOME.glob("python_backend_stubs/3.11/*")):
        (folder / "python" / file.name).symlink_to(file)


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


# JPEG in, label out.
DECODE = each_request(
    "import io; from PIL import Image",
    "images = [Image.open(io.BytesIO(each)).convert('RGB').resize((8, 8)) for each in x[:, 0]]",
    "return answer(y=np.float32([np.array(each).mean((0, 1)) for each in images]))",
)
NAME = each_request(
    "return answer(y=np.array(['red', 'green', 'blue'], object)[x.argmax(1), None])"
)


def add_labeller(root):
    file, label = (
        tensor("input", "x", [1], datatype="STRING"),
        tensor("output", "y", [1], datatype="STRING"),
    )
    add_script(root, "decode", DECODE, "max_batch_size: 8\n" + file + tensor("output", "y", [3]))
    add_script(root, "name", NAME, "max_batch_size: 8\n" + tensor("input", "x", [3]) + label)
    config = BATCHED + tensor("input", "x", [3]) + tensor("output", "y", [3])
    add_model(root, "softmax", config, "(float[n, 3] x) => (float[n, 3] y) { y = Softmax (x) }")
    steps = [
        ("decode", -1, {"x": "x"}, {"y": "a"}),
        ("softmax", -1, {"x": "a"}, {"y": "b"}),
        ("name", -1, {"x": "b"}, {"y": "y"}),
    ]
    add_model(root, "labeller", ensemble(file + label, *steps))


@pytest.fixture(scope="module")
def ports(tmp_path_factory):
    """Weir's and Triton's, for each protocol."""
    root, folder = make_repository(tmp_path_factory.mktemp("weir")), tmp_path_factory.mktemp("nv")
    add_labeller(script_models.make_repository(root))
    lay_out(root, folder)
    port, grpc_port = free_ports(2)
    command = [HOME / "bin/tritonserver", f"--model-repository={folder}/models"]
    command += [f"--backend-directory={folder}", "--http-address=127.0.0.1", f"--http-port={port}"]
    command += ["--grpc-address=127.0.0.1", f"--grpc-port={grpc_port}", "--allow-metrics=false"]
    environment = {"LD_LIBRARY_PATH": ENVIRONMENT / "lib", "PYTHONHOME": ENVIRONMENT}
    log = folder / "log"
    weir = Server(root, "--grpc-port", 0, environment={"WEIR_PYTHON": ENVIRONMENT / "bin/python"})
    with log.open("w") as sink, weir:
        process = subprocess.Popen(command, env=environment, stdout=sink, stderr=sink)
        try:
            wait_until(lambda: process.poll() is not None or listens(port))
            assert process.poll() is None, log.read_text()
            yield {triton: (weir.port, port), grpc: (weir.grpc_port, grpc_port)}
        finally:
            process.kill()
            process.wait()


def connect(protocol, ports):
    return [protocol.InferenceServerClient(f"127.0.0.1:{port}") for port in ports[protocol]]


@pytest.fixture(scope="module")
def clients(ports):
    return connect(triton, ports)


def inputs_for(protocol, arrays):
    return [
        protocol.InferInput(
            name, list(array.shape), np_to_triton_dtype(array.dtype)
        ).set_data_from_numpy(array)
        for name, array in arrays.items()
    ]


@pytest.fixture(params=[triton, grpc], ids=["http", "grpc"])
def both(request, ports):
    """Sends a request to each server, and gives the outputs or the status that they agree on."""
    protocol = request.param
    clients = connect(protocol, ports)

    def outcome(client, model, arrays, words, options):
        try:
            reply = client.infer(model, inputs_for(protocol, arrays), **options)
        except InferenceServerException as error:
            assert words is not None and words in error.message(), error
            return error.status()
        described = reply.get_response(**{"as_json": True} if protocol is grpc else {})["outputs"]
        return {
            each["name"]: (each["datatype"], reply.as_numpy(each["name"]).tolist())
            for each in described
        }

    def send(model, x, words=None, others=None, **options):
        ours, theirs = (
            outcome(each, model, {"x": x, **(others or {})}, words, options) for each in clients
        )
        assert ours == theirs
        return ours if isinstance(ours, str) else ours["y"][1]

    return send


@pytest.mark.parametrize(("model", "name"), MODELS.items())
def test_the_answers_are_the_same(clients, model, name):
    for rows in range(1, 9):
        inputs = triton_inputs({name: noise(rows, 4, seed=rows)})
        ours, theirs = (client.infer(model, inputs) for client in clients)
        outputs = [each.get_response()["outputs"] for each in (ours, theirs)]
        assert sorted(outputs[0], key=itemgetter("name")) == sorted(
            outputs[1], key=itemgetter("name")
        )
        for output in outputs[1]:
            assert_allclose(*(each.as_numpy(output["name"]) for each in (ours, theirs)), rtol=1e-5)
        assert ours.get_response()["model_version"] == theirs.get_response()["model_version"]


@pytest.mark.parametrize(
    ("model", "output"), [("classify", "scores"), ("pipeline", "classes"), ("nested", "classes")]
)
def test_the_classes_are_the_same(clients, model, output):
    inputs = triton_inputs({MODELS[model]: noise(3, 4)})
    wanted = [triton.InferRequestedOutput(output, class_count=2)]
    ours, theirs = (each.infer(model, inputs, outputs=wanted).as_numpy(output) for each in clients)
    assert ours.tolist() == theirs.tolist()


@pytest.mark.parametrize("model", MODELS)
def test_the_descriptions_are_the_same(clients, model):
    ours, theirs = (client.get_model_metadata(model) for client in clients)
    assert {**ours, "platform": ""} == {**theirs, "platform": ""}
    ours, theirs = (client.get_model_config(model) for client in clients)
    for field in "name", "max_batch_size", "input", "output", "version_policy":
        assert ours[field] == theirs[field]
    steps = [config.get("ensemble_scheduling", {}).get("step") for config in (ours, theirs)]
    assert steps[0] == steps[1]


@pytest.mark.parametrize("model", ["double", "twice", "caller", "gatherer", "collector", "failing"])
def test_scripts_and_their_calls(both, model):
    assert both(model, noise(5))


def test_strings_dlpack_and_what_a_script_is_told(both):
    assert both("strings", np.array([b"a\0", b"", "é".encode(), b"\xff"], object))
    assert both("completed", noise(3, 2))
    assert both("describe", noise(4), request_id="r", parameters={"a": 1, "b": "two", "c": True})
    assert both("describe", noise(4), others={"extra": np.int8([1])})


def test_errors(both):
    for x, words in enumerate(["not this one", "nor this", "three is a crowd", "four is worse"], 1):
        assert isinstance(both("failing", floats([x]), words), str)
    assert isinstance(both("caller", floats([1]), "absent", parameters={"callee": "absent"}), str)
    assert isinstance(both("completed", noise(5, 2), "4"), str)
    assert isinstance(both("repeat", noise(1), "decoupled"), str)


@pytest.mark.parametrize("model", ["direct", "oldest", "stream"])
def test_sequences(both, model):
    assert isinstance(both(model, floats([[1]]), "sequence", sequence_id=99), str)
    assert isinstance(both(model, floats([[1]]), ""), str)
    steps = [(1, "s"), (2, "s"), (2, ""), (1, ""), (1, "s"), (1, "e"), (2, ""), (3, "se"), (2, "e")]
    for x, (number, flags) in enumerate(steps):
        place = {
            "sequence_id": number,
            "sequence_start": "s" in flags,
            "sequence_end": "e" in flags,
        }
        assert both(model, floats([[x]]), **place)


@pytest.mark.parametrize("marked", [False, True])
def test_a_decoupled_model(ports, marked):
    def stream(client):
        replies = queue.Queue()
        client.start_stream(lambda result, error: replies.put(error or result))
        inputs = inputs_for(grpc, {"x": floats([1, 2, 3])})
        client.async_stream_infer(
            "repeat", inputs, request_id="r", enable_empty_final_response=marked
        )
        found = [replies.get(timeout=60).get_response(as_json=True) for _ in range(3 + marked)]
        client.stop_stream()
        assert replies.empty()
        return found

    ours, theirs = map(stream, connect(grpc, ports))
    assert ours == theirs


def test_jpeg_in_and_label_out(both):
    files = [
        [encoded(Image.new("RGB", (40, 30), colour), "JPEG")] for colour in ("navy", "orangered")
    ]
    assert both("labeller", np.array(files, object)) == [[b"blue"], [b"red"]]


@pytest.mark.parametrize(
    "model", ["double", "describe", "completed", "direct", "history", "repeat"]
)
def test_a_scripts_description_is_the_same(clients, model):
    ours, theirs = (client.get_model_metadata(model) for client in clients)
    assert ours == theirs
    ours, theirs = (client.get_model_config(model) for client in clients)
    for field in (
        "backend",
        "platform",
        "max_batch_size",
        "input",
        "output",
        "instance_group",
        "model_transaction_policy",
    ):
        assert ours.get(field) == theirs.get(field)
