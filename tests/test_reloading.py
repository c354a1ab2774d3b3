"""Loading, reloading and unloading, by the API and by watching the folder."""

import contextlib
import json
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from tritonclient.utils import InferenceServerException

from tests import graphs, text_models
from tests.graphs import floats
from tests.repositories import SCALE_CONFIG, add_model, add_scale, ensemble, tensor
from tests.server import wait_until

ONES = {"x": np.ones((1, 4), np.float32)}
TWICE = ensemble(
    tensor("input", "x", [4]) + tensor("output", "y", [4]),
    ("scale", -1, {"x": "x"}, {"y": "once"}),
    ("scale", -1, {"x": "once"}, {"y": "y"}),
)


def factor(server, model="scale"):
    reply = server.infer(model, ONES)
    return reply["y"][0, 0] if reply.status == 200 else None


def load(server, model):
    return server.post(f"/v2/repository/models/{model}/load")


def states(client):
    return {each["name"]: each["state"] for each in client.get_model_repository_index()}


def test_tritons_client_loads_and_unloads(serve, tmp_path):
    add_scale(tmp_path, 2)
    add_model(tmp_path, "twice", TWICE)
    add_model(tmp_path, "sum", None, graphs.SUM)
    server = serve(tmp_path, "--load", "sum")
    with server.triton() as client:
        assert states(client) == {"scale": "UNAVAILABLE", "sum": "READY", "twice": "UNAVAILABLE"}
        client.load_model("twice")
        assert factor(server, "twice") == 4

        client.unload_model("scale")
        assert not client.is_model_ready("twice")
        assert "needs model 'scale', which has been unloaded" in server.infer("twice", ONES).error
        add_scale(tmp_path, 3)
        client.load_model("scale")
        assert factor(server, "twice") == 9

        client.unload_model("twice", unload_dependents=True)
        assert server.answer("/v2/repository/index", ready=True) == [
            {"name": "sum", "version": "1", "state": "READY"}
        ]
        with pytest.raises(InferenceServerException, match="parameter 'config' is not supported"):
            client.load_model("scale", config="{}")
    files = server.post("/v2/repository/models/scale/load", parameters={"file:1/model.onnx": ""})
    assert files.status == 501
    assert {load(server, name).status for name in ("..", ".", "absent")} == {404}


def test_a_broken_version_leaves_the_old_one_serving(serve, tmp_path):
    add_scale(tmp_path, 1)
    server = serve(tmp_path)
    server.request("PUT", "/weir/models/scale/probe", json.dumps({"op_name": "mul"}))
    probe = server.get("/weir/models/scale/probe").json
    file = add_scale(tmp_path, 2)
    whole = file.read_bytes()
    file.write_bytes(whole[: len(whole) // 2])
    reply = load(server, "scale")
    assert (reply.status, "2/model.onnx" in reply.error, factor(server)) == (400, True, 1)
    (entry,) = server.answer("/v2/repository/index")
    assert (entry["state"], entry["version"], entry["reason"]) == ("READY", "1", reply.error)

    file.write_bytes(whole)
    assert (load(server, "scale").status, factor(server)) == (200, 2)
    assert "mul" in json.dumps(probe)
    assert server.get("/weir/models/scale/probe").json == probe


def test_a_request_in_flight_finishes_on_the_old_version(serve, tmp_path):
    add_model(tmp_path, "sum", "instance_group { count: 1 }", graphs.SPINNING_SUM)
    server = serve(tmp_path)
    inputs = {**ONES, "spins": graphs.integers(0)}
    blocker = server.send("sum", {**ONES, "spins": graphs.integers(2**60)})
    wait_until(lambda: server.status("sum")["running"] == 1)
    pending = server.send("sum", inputs)
    wait_until(lambda: server.status("sum")["queued"] == 1)
    add_model(tmp_path, "sum", None, graphs.SPINNING_SUM, version=2)
    assert load(server, "sum").status == 200
    assert server.infer("sum", inputs).json["model_version"] == "2"
    blocker.hang_up()
    assert pending.reply().json["model_version"] == "1"


def test_watching_follows_the_folder(serve, tmp_path):
    server = serve(tmp_path, "--watch", 0.05)
    add_model(tmp_path, "twice", TWICE)
    add_scale(tmp_path, 2)
    wait_until(lambda: factor(server, "twice") == 4)

    add_model(tmp_path, "scale", version=3).joinpath("model.onnx").write_bytes(b"\x08\x0a half")
    wait_until(lambda: "version 2 goes on" in server.log)
    add_model(tmp_path, "sum", None, graphs.SUM)  # By the time this serves, polls have passed.
    wait_until(lambda: server.get("/v2/models/sum/ready").status == 200)
    assert (server.log.count("version 2 goes on"), factor(server)) == (1, 2)
    add_scale(tmp_path, 3, None)
    wait_until(lambda: factor(server, "twice") == 9)

    shutil.rmtree(tmp_path / "scale/3")
    wait_until(lambda: factor(server) == 2)
    shutil.rmtree(tmp_path / "scale")
    wait_until(lambda: "has been deleted" in server.infer("twice", ONES).json.get("error", ""))


@pytest.mark.parametrize("left", [None, "", "# A comment alone.\n"])
def test_watching_does_not_follow_a_config_that_is_lost(serve, tmp_path, left):
    add_scale(tmp_path, 1)
    server = serve(tmp_path, "--watch", 0.05)
    config = tmp_path / "scale/config.pbtxt"
    if left is None:
        config.unlink()
    else:
        config.write_text(left)
    wait_until(lambda: "config.pbtxt is empty or gone" in server.log)
    (entry,) = server.answer("/v2/repository/index")
    assert (entry["state"], "empty or gone" in entry["reason"]) == ("READY", True)
    assert server.status("scale")["limits"]["max_batch"] == 8

    assert load(server, "scale").status == 200
    assert server.status("scale")["limits"]["max_batch"] == 32
    add_scale(tmp_path, 2, None)
    wait_until(lambda: factor(server) == 2)


def test_a_plain_file_and_its_settings_are_watched_too(serve, tmp_path):
    server = serve(graphs.save(tmp_path, "m", graphs.SUM), "--watch", 0.05)
    graphs.save(tmp_path, "m", graphs.SUM.replace("ReduceSum", "ReduceMax"))
    wait_until(lambda: server.infer("m", {"x": floats([[1, 2]])})["y"][0] == 2)
    (tmp_path / "weir.yaml").write_text("max_batch: 3")
    wait_until(lambda: server.status("m")["limits"]["max_batch"] == 3)


@contextlib.contextmanager
def traffic(*calls):
    """Repeats each call on threads of its own, and fails if one ever does."""
    done = threading.Event()

    def repeat(call):
        count = 0
        while not done.is_set():
            call()
            count += 1
        return count

    with ThreadPoolExecutor(2 * len(calls)) as pool:
        counts = [pool.submit(repeat, call) for call in 2 * calls]
        try:
            yield
        finally:
            done.set()
    assert all(count.result() for count in counts)
    print("requests:", sum(count.result() for count in counts))


@pytest.mark.parametrize(
    ("reloads", "pause"), [(10, 0), pytest.param(24, 5, marks=pytest.mark.heavy)]
)
def test_no_request_fails_across_reloads(serve, tmp_path, reloads, pause):
    add_scale(tmp_path, 1, SCALE_CONFIG)
    add_model(tmp_path, "twice", TWICE)
    text_models.encoder(tmp_path / "words")
    server = serve(tmp_path)

    def ask_the_model():
        reply = server.infer("scale", ONES)
        assert reply["y"][0, 0] == int(reply.json["model_version"])

    def ask_the_ensemble():
        # A square, since both steps ran on one version.
        assert np.sqrt(server.infer("twice", ONES)["y"][0, 0]).is_integer()

    with traffic(ask_the_model, ask_the_ensemble, lambda: server.answer("/embed", inputs="a b")):
        for version in range(2, 2 + reloads):
            time.sleep(pause)
            add_scale(tmp_path, version, None)
            (tmp_path / "words/weir.yaml").write_text(f"max_batch: {version}")
            assert (load(server, "scale").status, load(server, "words").status) == (200, 200)
            assert factor(server, "twice") == version**2


def test_stopping_lets_an_ensemble_send_its_later_steps(serve, tmp_path):
    add_scale(
        tmp_path, 2, "max_batch_size: 8 dynamic_batching { max_queue_delay_microseconds: 300000 }"
    )
    add_model(tmp_path, "twice", TWICE)
    server = serve(tmp_path)
    late = server.infer("twice", ONES, parameters={"timeout": 1000})
    assert (late.status, "timeout" in late.error) == (503, True)
    pending = server.send("twice", ONES)
    wait_until(lambda: server.status("scale")["queued"] or server.status("scale")["executions"])
    server.process.terminate()
    assert (pending.reply()["y"][0, 0], server.process.wait(60)) == (4, 0)
