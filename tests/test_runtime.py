"""The ONNX Runtime that Weir ships."""

import re
import socket
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnxruntime.transformers.float16 import convert_float_to_float16

from examples import minilm
from tests import graphs
from tests.graphs import floats
from tests.processes import family_of, read_proc
from tests.server import Server, run_weir, triton_inputs


def test_a_pad_never_reads_an_earlier_request(serve, tmp_path):
    graph = """(float[length] x) => (float[?] y) <int64[2] pads = {200, 200}> {
        copy = Neg (x)
        y = Pad <mode = "reflect"> (copy, pads)
    }"""
    server = serve(graphs.save(tmp_path, "m", graph))
    assert server.infer("m", {"x": floats([777] * 1000)})["y"].tolist() == [-777] * 1400
    assert server.infer("m", {"x": floats([1, 2, 3, 4])}).status == 400


def test_explicit_padding_counts_in_an_average(serve, tmp_path):
    graph = """(float[1, 1, 3, 3] x) => (float[1, 1, 3, 3] y)
        <int64[8] pads = {0, 0, 0, 0, 0, 0, 1, 1}> {
        padded = Pad (x, pads)
        y = AveragePool <kernel_shape = [2, 2]> (padded)
    }"""
    server = serve(graphs.save(tmp_path, "m", graph, opset=19))
    reply = server.infer("m", {"x": floats(np.arange(1, 10).reshape(1, 1, 3, 3))})
    assert reply["y"][0, 0, -1].tolist() == [3.75, 4.25, 2.25]


def versioned(folder, ir_version, opset):
    path = graphs.save(folder, "m", graphs.SUM, opset=opset)
    model = onnx.load(path)
    model.ir_version = ir_version
    onnx.save(model, path)
    return path


def test_the_newest_versions_load(serve, tmp_path):
    server = serve(versioned(tmp_path, 14, 26))
    assert server.infer("m", {"x": floats([[1, 2]])})["y"].tolist() == [3]
    assert server.status("m")["batching"] == "padded"


@pytest.mark.parametrize(
    ("ir_version", "opset", "limit"),
    [(99, 18, r"IR version 99, and ONNX Runtime reads up to \d+"), (10, 99, r"opset 99.* \d+")],
)
def test_a_version_past_the_limit_names_the_limit(tmp_path, ir_version, opset, limit):
    result = run_weir("check", versioned(tmp_path, ir_version, opset))
    assert result.returncode == 2
    assert re.search(limit, result.stderr), result.stderr
    assert "onnxruntime_src" not in result.stderr


@pytest.mark.heavy
def test_minilm_converted_to_fp16_loads(serve, tmp_path):
    path = tmp_path / "m.onnx"
    onnx.save(convert_float_to_float16(onnx.load(minilm.fetch("onnx/model.onnx"))), path)
    ids = np.array([[101, 7592, 2088, 102]])
    request = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
    served = serve(path).triton().infer("m", triton_inputs(request))
    expected = graphs.solo(path)(request)["last_hidden_state"]
    np.testing.assert_allclose(served.as_numpy("last_hidden_state"), expected, atol=1e-2)


def sockets_of(server):
    """Those of the server and its runners, but for the local ones that join them."""
    local = read_proc(server.process.pid, "net/unix").split()
    descriptors = (fd for pid in family_of(server) for fd in Path(f"/proc/{pid}/fd").iterdir())
    sockets = re.findall(r"socket:\[(\d+)]", " ".join(str(fd.readlink()) for fd in descriptors))
    return set(sockets) - set(local)


def test_nothing_is_reported_or_stored(tmp_path):
    home = tmp_path / "home"
    home.mkdir()
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        address = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        environment = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "TMPDIR"), home)
        environment |= {"https_proxy": address, "ORT_DISABLE_TELEMETRY": "0"}
        model = graphs.save(tmp_path, "m", graphs.SUM)
        with Server(model, "--no-grpc", environment=environment) as server:
            assert len(sockets_of(server)) == 1
            assert server.infer("m", {"x": floats([[1, 2]])})["y"].tolist() == [3]
        proxy.setblocking(False)
        with pytest.raises(BlockingIOError):
            proxy.accept()
    assert list(home.rglob("*")) == []
