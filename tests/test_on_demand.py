"""More models than fit: each loads at its first request, and the least recently used makes room."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests import faults, graphs, text_models
from tests.dumps import Probed
from tests.graphs import floats, integers, save
from tests.grpc_clients import client_of, grpc_inputs
from tests.processes import Peak, metric, runners_of
from tests.repositories import SCALE, SCALE_CONFIG, add_model, ensemble, tensor
from tests.server import wait_until

LOOKUP = "(int64[batch] ids) => (float[batch, 256] y) { y = Gather (table, ids) }"


def save_models(folder, count, megabytes):
    for number in range(count):
        table = np.full((megabytes * 1024, 256), number, np.float32)
        save(folder, f"m{number}", LOOKUP, table=table)


def ask(server, number):
    assert (server.infer(f"m{number}", {"ids": integers([3])})["y"] == number).all()


def loaded(server):
    return {each["name"] for each in server.answer("/v2/repository/index", ready=True)}


def test_a_model_loads_once_at_its_first_request(serve, tmp_path):
    save_models(tmp_path, 3, 1)
    server = serve(tmp_path, "--on-demand", "--alias", "best=m2")
    assert "serving 3 models on demand" in server.log
    assert server.get("/v2/models/m0/ready").status == 200
    assert (loaded(server), runners_of(server)) == (set(), [])
    assert metric(server, "weir_model_ready") == 3
    with ThreadPoolExecutor(32) as clients:
        list(clients.map(lambda _: ask(server, 0), range(32)))
    assert metric(server, "weir_model_loads_total") == 1
    with client_of(server) as client:
        assert client.is_model_ready("m1")
        assert client.get_model_metadata("m1").inputs[0].name == "ids"
        assert (client.infer("best", grpc_inputs(ids=integers([0]))).as_numpy("y") == 2).all()
    assert loaded(server) == {"m0", "m1", "m2"}
    assert server.infer("m3", {"ids": integers([3])}).status == 404


def test_the_least_recently_used_goes_and_its_check_is_kept(serve, tmp_path):
    save_models(tmp_path, 8, 20)
    server = serve(tmp_path, "--on-demand", "--max-memory", "200MB", "--data-dir", tmp_path / "d")
    ask(server, 1)
    assert Probed(server, "m1").put(watch=True).status == 200
    for number in range(2, 8):
        ask(server, 0)
        ask(server, number)
    assert {"m0", "m7"} <= loaded(server)
    assert "m1" not in loaded(server)
    assert metric(server, "weir_model_evictions_total", model="m0") == 0
    assert "check is skipped" not in server.log
    ask(server, 1)
    assert "model 'm1': its files have been checked before" in server.log
    assert server.get("/weir/models/m1/probe").json["watch"]


def test_the_mode_does_not_depend_on_what_else_is_loaded(serve, tmp_path):
    save_models(tmp_path, 5, 60)
    server = serve(tmp_path, "--on-demand", "--max-memory", "300MB")
    for number in range(5):
        ask(server, number)
        assert server.status(f"m{number}")["batching"] == "same-shape"
    shutil.copy(tmp_path / "m1.onnx", tmp_path / "m0.onnx")
    assert (server.infer("m0", {"ids": integers([3])})["y"] == 1).all()
    assert "'m0' now serves its new files" in server.log
    shutil.rmtree(tmp_path)


def test_a_changed_file_is_checked_again(serve, tmp_path):
    model = save(tmp_path, "m", graphs.SUM)
    server = serve(model, "--on-demand")
    x = {"x": floats([[1, 2]])}
    assert server.infer("m", x)["y"] == [3]
    assert server.status("m")["batching"] == "padded"
    save(tmp_path, "m", graphs.SUM.replace("ReduceSum", "ReduceMean"))
    server.answer("/v2/repository/models/m/load")
    assert server.infer("m", x)["y"] == [1.5]
    assert server.status("m")["batching"] == "same-shape"


@pytest.mark.parametrize(
    ("count", "megabytes", "budget", "turns"),
    [(8, 16, 128, 8), pytest.param(20, 100, 1024, 20, marks=pytest.mark.heavy)],
)
def test_more_models_than_fit_fail_no_request(serve, tmp_path, count, megabytes, budget, turns):
    save_models(tmp_path, count, megabytes)
    server = serve(tmp_path, "--on-demand", "--max-memory", f"{budget}MB")

    def client(seed):
        for number in np.random.default_rng(seed).integers(count, size=turns):
            ask(server, number)

    with Peak(server) as peak, ThreadPoolExecutor(12) as clients:
        list(clients.map(client, range(12)))
    assert metric(server, "weir_model_evictions_total") > 0
    # Each runner's figure counts the runtime's code again, which is in memory once.
    assert peak.growth < budget + 8 * 25
    shutil.rmtree(tmp_path)


def test_a_model_that_is_never_idle_does_not_starve_another(serve, tmp_path):
    save_models(tmp_path, 2, 40)
    server = serve(tmp_path, "--on-demand", "--max-memory", "128MB")
    with ThreadPoolExecutor(8) as clients:
        list(clients.map(lambda seed: [ask(server, seed % 2) for _ in range(40)], range(8)))
    assert metric(server, "weir_model_evictions_total") > 0


def test_an_execution_evicts_when_it_needs_the_room(serve, tmp_path):
    save_models(tmp_path, 3, 30)
    save(tmp_path, "fill", faults.FILL)
    server = serve(tmp_path, "--on-demand", "--max-memory", "300MB")
    for number in range(3):
        ask(server, number)
    assert server.infer("fill", faults.fill(50 * 2**20))["y"] == 1
    assert "m0" not in loaded(server)


def test_one_that_cannot_load_says_why_and_evicts_nothing(serve, tmp_path):
    save_models(tmp_path, 1, 1)
    save(tmp_path, "huge", LOOKUP, table=np.ones((70 * 1024, 256), np.float32))
    (tmp_path / "broken.onnx").write_bytes(b"no model")
    server = serve(tmp_path, "--on-demand", "--max-memory", "64MB")
    ask(server, 0)
    assert "failed to load" in server.infer("broken", {"ids": integers([0])}).error
    assert "needs 70.0 MB" in server.infer("huge", {"ids": integers([0])}).error
    assert server.get("/v2/models/broken/ready").status == 503
    assert metric(server, "weir_model_ready", model="broken") == 0
    assert loaded(server) == {"m0"}


def test_an_ensemble_brings_its_steps_and_goes_with_them(serve, tmp_path):
    for name, factor in ("double", 2), ("triple", 3):
        add_model(tmp_path, name, SCALE_CONFIG, SCALE, factor=floats(factor))
    ends = tensor("input", "in", [4]) + tensor("output", "out", [4])
    steps = [("double", 1, {"x": "in"}, {"y": "t"}), ("triple", 1, {"x": "t"}, {"y": "out"})]
    add_model(tmp_path, "both", ensemble(ends, *steps))
    save_models(tmp_path, 6, 20)
    server = serve(tmp_path, "--on-demand", "--max-memory", "160MB")
    for _ in range(2):
        assert server.infer("both", {"in": floats([[1, 2, 3, 4]])})["out"].sum() == 60
        assert {"both", "double", "triple"} <= loaded(server)
        for number in range(6):
            ask(server, number)
        assert "both" not in loaded(server)


def test_text_never_goes_to_whichever_model_happens_to_be_loaded(serve, tmp_path):
    text_models.encoder(tmp_path / "first")
    save(tmp_path, "sum", graphs.SUM)
    server = serve(tmp_path, "--on-demand", "--watch", 0.05)
    assert [each["id"] for each in server.get("/v1/models").json["data"]] == ["first"]
    (vector,) = server.answer("/embed", inputs="the cat")
    text_models.encoder(tmp_path / ".second").rename(tmp_path / "second")
    wait_until(lambda: len(server.get("/v1/models").json["data"]) == 2)
    assert "'first', 'second'" in server.post("/embed", inputs="the cat").error
    assert server.answer("/embed", inputs="the cat", model="second") == [vector]


def test_an_unloaded_model_stays_so(serve, tmp_path):
    save_models(tmp_path, 2, 1)
    server = serve(tmp_path, "--on-demand", "--load", "m0")
    assert loaded(server) == {"m0"}
    for number in range(2):
        server.answer(f"/v2/repository/models/m{number}/unload")
        assert "has been unloaded" in server.infer(f"m{number}", {"ids": integers([0])}).error
        server.answer(f"/v2/repository/models/m{number}/load")
        ask(server, number)
