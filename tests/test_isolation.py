"""Whatever a request does to a runtime, it fails alone."""

import os
import shutil
import signal
from pathlib import Path

import numpy as np
import onnx
import pytest
from tritonclient.utils import InferenceServerException

from tests import faults, graphs
from tests.dumps import Probed
from tests.faults import CRASHING, ENDLESS, save_trap
from tests.graphs import floats, noise, save
from tests.processes import is_running, metric, read_proc, runners_of
from tests.server import Server, triton_inputs, wait_until

LINEAR = "(float[batch, 512] x) => (float[batch, 512] y) { y = Add (x, bias) }"


def doubles(server, model="trap"):
    return server.infer(model, {"x": floats([[21]])})["y"].tolist() == [[42]]


def send_together(server, requests):
    """As one batch, since the model waits until it has that many."""
    return [server.send("trap", inputs, parameters=options) for inputs, options in requests]


@pytest.mark.parametrize("shape", [(0, 1, 2), (2, 0, 2)])
def test_an_empty_sequence_fails_only_its_own_request(serve, tmp_path, shape):
    gru = save(tmp_path, "gru", faults.GRU, **faults.GRU_WEIGHTS)
    server = serve(gru, save(tmp_path, "sum", graphs.SUM))
    reply = server.infer("gru", {"x": np.zeros(shape, np.float32)})
    assert (reply.status, "its runner died of SIG" in reply.error) == (500, True), reply.error
    good = {"x": noise(4, 1, 2)}
    np.testing.assert_allclose(server.infer("gru", good)["y"], graphs.solo(gru)(good)["y"], 1e-5)
    assert metric(server, "weir_runner_restarts_total", model="gru") > 0
    assert metric(server, "weir_runner_restarts_total", model="sum") == 0


@pytest.mark.parametrize("workers", [1, 3])
def test_a_batch_that_crashes_is_rerun_in_halves(serve, tmp_path, workers):
    server = serve(save_trap(tmp_path, max_batch=16, max_delay_ms=2000, workers=workers))
    rows = [-1 if place in (0, 37) else place for place in range(48)]
    pending = send_together(server, [({"x": floats([[row]])}, {}) for row in rows])
    for row, each in zip(rows, pending, strict=True):
        reply = each.reply()
        assert "SIGABRT" in reply.error if row < 0 else reply["y"].tolist() == [[2 * row]]


def test_a_runner_that_is_killed_fails_no_request(serve, tmp_path):
    server = serve(save(tmp_path, "m", graphs.SPINNING_SUM))
    for stop in signal.SIGKILL, signal.SIGSEGV:
        pending = server.send("m", {"x": floats([[1, 2]]), "spins": graphs.integers(300_000)})
        wait_until(lambda: server.status("m")["running"] == 1)
        (runner,) = runners_of(server)
        os.kill(runner, stop)
        assert pending.reply()["y"].tolist() == [3]
        wait_until(lambda gone=runner: runners_of(server) not in ([], [gone]))


def test_a_run_that_ignores_its_timeout_is_killed(tmp_path):
    with Server(save(tmp_path, "m", faults.BOXES), "--drain-timeout", 0) as server:
        client, many = server.triton(), triton_inputs(faults.disjoint_boxes(400_000))
        for _ in range(2):
            with pytest.raises(InferenceServerException, match="timeout of 500 ms"):
                client.infer("m", many, timeout=500_000)
            assert len(server.infer("m", faults.disjoint_boxes(3))["kept"]) == 3
        assert "did not stop when told" in server.log


def test_the_others_in_an_endless_batch_are_served(serve, tmp_path):
    server = serve(save_trap(tmp_path, max_batch=3, max_delay_ms=60_000))
    good = [({"x": floats([[row]])}, {}) for row in (1, 2)]
    endless, *rest = send_together(server, [(ENDLESS, {}), *good])
    wait_until(lambda: server.status("trap")["running"] == 1)
    endless.hang_up()
    assert [each.reply()["y"].item() for each in rest] == [2, 4]


def test_unloading_and_stopping_do_not_wait_for_an_endless_run(tmp_path):
    with Server(save_trap(tmp_path), "--drain-timeout", 0) as server:

        def begin_endless():
            server.answer("/v2/repository/models/trap/load")
            pending = server.send("trap", ENDLESS)
            wait_until(lambda: server.status("trap")["running"] == 1)
            return pending

        first = begin_endless()
        server.answer("/v2/repository/models/trap/unload")
        first.hang_up()
        wait_until(lambda: not runners_of(server))
        second = begin_endless()
    assert second.reply().status == 503


def test_a_model_that_keeps_crashing_backs_off_and_comes_back(serve, tmp_path):
    server = serve(save_trap(tmp_path), save_trap(tmp_path, "other"))

    def crash():
        assert server.infer("trap", CRASHING).status == 500
        reply = server.get("/v2/models/trap/ready")
        return reply.status != 200 and reply.error

    assert "it keeps crashing: its last runner died of SIGABRT; it backs off" in wait_until(crash)
    assert server.get("/v2/health/ready").status == 200
    assert doubles(server, "other")
    assert doubles(server), "a good request only waits"
    assert server.get("/v2/models/trap/ready").status == 200


def test_models_that_share_a_runner_outlive_one_that_crashes_it(serve, tmp_path):
    names = [save_trap(tmp_path, f"m{number}").stem for number in range(20)]
    server = serve(tmp_path)
    assert len(runners_of(server)) == 8
    for _ in range(2):
        before = metric(server, "weir_runner_restarts_total")
        own = metric(server, "weir_runner_restarts_total", model="m0")
        assert "SIGABRT" in server.infer("m0", CRASHING).error
        assert all(doubles(server, name) for name in names)
    after = metric(server, "weir_runner_restarts_total")
    assert after - before == metric(server, "weir_runner_restarts_total", model="m0") - own


def test_nothing_outlives_a_server_that_is_killed(tmp_path):
    scratch, before = tmp_path / "scratch", set(os.listdir("/dev/shm"))
    scratch.mkdir()
    model = save_trap(tmp_path)
    server = Server(model, environment={"TMPDIR": str(scratch)})
    endless = server.send("trap", ENDLESS)
    wait_until(lambda: server.status("trap")["running"] == 1)
    (runner,) = runners_of(server)
    os.kill(runner, signal.SIGSTOP)
    server.process.kill()
    server.process.wait()
    wait_until(lambda: not is_running(runner))
    endless.hang_up()
    assert set(os.listdir("/dev/shm")) <= before
    with Server(model, environment={"TMPDIR": str(scratch)}):
        pass
    assert not list(scratch.iterdir())


def test_a_runner_gets_no_keys_and_no_sockets(serve, tmp_path):
    secrets = ["WEIR_API_KEY", "WEIR_ADMIN_KEY", "HF_TOKEN", "AWS_SECRET_ACCESS_KEY"]
    environment = {name: f"hush-{name}" for name in secrets} | {"OMP_PROC_BIND": "false"}
    server = serve(save_trap(tmp_path), environment=environment)
    (runner,) = runners_of(server)
    assert "hush" not in read_proc(runner, "environ") + read_proc(runner, "cmdline")
    assert "OMP_PROC_BIND=false" in read_proc(runner, "environ")
    held = {str(link.readlink()) for link in Path(f"/proc/{runner}/fd").iterdir()}
    for table in "tcp", "tcp6":
        lines = read_proc(runner, f"net/{table}").splitlines()[1:]
        assert not held & {f"socket:[{line.split()[9]}]" for line in lines}


def test_a_signal_to_the_whole_group_lets_requests_finish(tmp_path):
    with Server(save(tmp_path, "m", graphs.SPINNING_SUM)) as server:
        pending = server.send("m", {"x": floats([[1, 2]]), "spins": graphs.integers(300_000)})
        wait_until(lambda: server.status("m")["running"] == 1)
        for process in server.process.pid, *runners_of(server):
            os.kill(process, signal.SIGTERM)
        assert pending.reply()["y"].tolist() == [3]
        server.process.wait()
        assert "starting another" not in server.log


def save_with_external_weights(folder, bias):
    folder.mkdir()
    path = save(folder, "model", LINEAR, bias=np.full(512, bias, np.float32))
    onnx.save(onnx.load(path), path, save_as_external_data=True, location="model.onnx_data")
    return folder


@pytest.mark.parametrize("flags", [[], ["--no-isolation"]])
def test_overwriting_its_files_changes_nothing_until_a_reload(serve, tmp_path, flags):
    folder, newer = (save_with_external_weights(tmp_path / n, b) for n, b in [("m", 1), ("n", 2)])
    server = serve(folder, "--data-dir", tmp_path / "data", *flags)

    def bias():
        return set(server.infer("m", {"x": np.zeros((1, 512), np.float32)})["y"].flat)

    for file in folder.iterdir():
        file.write_bytes(b"")
    assert bias() == {1}
    for file in newer.iterdir():
        shutil.copyfile(file, folder / file.name)
    for runner in runners_of(server):
        os.kill(runner, signal.SIGKILL)
    live = Probed(server, "m")
    assert bias() == {1}
    live.put(dump_enable=True, view="both")
    assert bias() == {1}
    (capture,) = live.settled()["captures"]
    assert [twin["agrees"] for twin in capture["twins"]] == [True, True]
    server.answer("/v2/repository/models/m/load")
    assert bias() == {2}


def test_weights_outside_the_models_folder_are_still_refused(serve, tmp_path):
    folder = save_with_external_weights(tmp_path / "m", 1)
    (folder / "model.onnx_data").rename(tmp_path / "secret")
    (folder / "model.onnx_data").symlink_to(tmp_path / "secret")
    server = serve(folder, save(tmp_path, "sum", graphs.SUM))
    error = server.get("/v2/models/m/ready").error
    assert "model.onnx_data" in error
    assert "weir-scratch" not in error


def test_without_isolation_there_is_no_runner(serve, tmp_path):
    server = serve(save_trap(tmp_path), "--no-isolation")
    assert doubles(server)
    assert not runners_of(server)
