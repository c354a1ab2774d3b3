"""The optional backends that `make test-all` builds, and the devices that they can run on."""

import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.server import BUILD, triton_inputs

GPU = bool(
    shutil.which("nvidia-smi") and not subprocess.run("nvidia-smi", capture_output=True).returncode
)
on_gpu = [pytest.mark.gpu, pytest.mark.skipif(not GPU, reason="there is no NVIDIA GPU here")]

_PASSED_ON = ("WEIR_ONNXRUNTIME_LIBRARY", "LD_LIBRARY_PATH", "CUDA_VISIBLE_DEVICES")
ENVIRONMENT = {"WEIR_BACKEND_PATH": str(BUILD / "backends")} | {
    name: os.environ[name] for name in _PASSED_ON if name in os.environ
}


@pytest.fixture(autouse=True)
def with_backends(monkeypatch):
    """For the commands that a test runs."""
    monkeypatch.setenv("WEIR_BACKEND_PATH", ENVIRONMENT["WEIR_BACKEND_PATH"])


def check_under_load(server, model, exchanges, clients=48):
    """Sends the requests from many clients at once, and gives the model's status afterwards."""

    def client(first):
        connection = server.triton()
        for request, expected in exchanges[first::clients]:
            result = connection.infer(model, triton_inputs(request))
            for name, array in expected.items():
                np.testing.assert_allclose(
                    result.as_numpy(name), array, rtol=1e-4, atol=1e-4, strict=True
                )

    before = server.status(model)["executions"]
    with ThreadPoolExecutor(clients) as pool:
        list(pool.map(client, range(clients)))
    status = server.status(model)
    assert status["audit"]["mismatched"] == 0
    assert status["executions"] - before < len(exchanges), "no two requests were ever merged"
    return status
