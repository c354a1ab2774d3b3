"""One repository in Weir and in Triton itself.

The Triton that can be installed has only the Python backend, so there each model is a script that
runs the same ONNX file. The rest of every config, and the ensembles, are the same.
"""

import shutil
import socket
import subprocess
from operator import itemgetter
from pathlib import Path

import pytest
import tritonclient.http as triton
from numpy.testing import assert_allclose

from tests.graphs import noise
from tests.repositories import make_repository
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


@pytest.fixture(scope="module")
def clients(tmp_path_factory):
    root, folder = make_repository(tmp_path_factory.mktemp("weir")), tmp_path_factory.mktemp("nv")
    lay_out(root, folder)
    [port] = free_ports(1)
    command = [HOME / "bin/tritonserver", f"--model-repository={folder}/models"]
    command += [f"--backend-directory={folder}", "--http-address=127.0.0.1", f"--http-port={port}"]
    command += ["--allow-grpc=false", "--allow-metrics=false", "--disable-auto-complete-config"]
    environment = {"LD_LIBRARY_PATH": ENVIRONMENT / "lib", "PYTHONHOME": ENVIRONMENT}
    log = folder / "log"
    with log.open("w") as sink, Server(root) as server, server.triton() as ours:
        process = subprocess.Popen(command, env=environment, stdout=sink, stderr=sink)
        try:
            wait_until(lambda: process.poll() is not None or listens(port))
            assert process.poll() is None, log.read_text()
            with triton.InferenceServerClient(f"127.0.0.1:{port}") as theirs:
                yield ours, theirs
        finally:
            process.terminate()
            process.wait()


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
