"""The probe of a running server."""

import json
from pathlib import Path

import numpy as np
import pytest

from tests import dumps, text_models
from tests.dumps import Probed, operators, probe, where
from tests.graphs import floats, noise, save
from tests.server import Server, run_weir, wait_until
from tests.test_probe import DENSE

LOGS = """(float[batch, length] x) => (float[batch, length] y) <float one = {1}> {
    shifted = Add (x, one)
    y = Log (shifted)
}"""


@pytest.fixture
def start(serve, tmp_path):
    def start_server(graph, settings=None, *flags, **weights):
        model = save(tmp_path, "m", graph, settings, **weights)
        return Probed(serve(model, "--data-dir", tmp_path / "data", *flags), "m")

    return start_server


def test_replies_are_bit_identical_and_any_difference_is_reported(start, tmp_path):
    live = start(DENSE, w=noise(8, 8), b=noise(8))
    batches = [noise(5, 8, seed=seed) for seed in range(4)]
    plain = [live.infer(x) for x in batches]
    assert not (tmp_path / "data").exists()
    assert live.put(dump_enable=True, exec_range="1,2").json["exec_range"] == "1,2"
    assert [live.infer(x).tobytes() for x in batches] == [y.tobytes() for y in plain]

    report = live.settled()
    assert (report["executions"], report["captured"], report["dropped"]) == (4, 2, 0)
    for capture, reply in zip(report["captures"], plain[1:3], strict=True):
        (twin,) = capture["twins"]
        assert twin["agrees"]
        assert twin["identical"] == np.array_equal(dumps.output(capture, "y"), reply)


def test_watching_names_the_operator_and_the_request_can_be_replayed(start, tmp_path):
    live = start(LOGS, {"max_batch": 2, "max_delay_ms": 600_000, "batching": "padded"})
    live.put(watch=True)
    live.infer(floats([[1, 2], [3, 4]]))
    calm = live.server.send("m", {"x": floats([[1, 2, 3]])}, id="calm")
    wait_until(lambda: live.server.status("m")["queued"])
    assert np.isnan(live.infer(floats([[1, -5]]), id="odd")).any()
    calm.reply()

    (capture,) = live.settled()["captures"]
    assert (capture["cause"], capture["execution"]) == ("watched", 1)
    assert capture["batch"] == {"samples": 2, "lengths": [3]}
    requests = {each["id"]: each for each in capture["requests"]}
    assert (requests["calm"]["lengths"], requests["odd"]["lengths"]) == ([[3]], [[2]])
    assert where(capture["first_nan"]) == ("y", "Log", requests["odd"]["rows"][0] * 3 + 1)
    assert "the first NaN came from Log node 'y'" in live.server.log

    shifted = Path(capture["folder"], "0_shifted/after/outtensor0.bin")
    own = json.loads(run_weir("inspect", shifted, "--request", "odd", "--json").stdout)
    assert (own["shape"], own["min"], own["max"]) == ([1, 2], -4, 2)

    (tmp_path / "m.weir.yaml").unlink()
    replayed = probe(tmp_path / "m.onnx", "--replay", capture["folder"], "--request", "odd")
    assert where(replayed["first_nan"]) == ("y", "Log", 1)
    assert dumps.output(replayed, "shifted").tolist() == [[2, -4]]


def test_every_part_of_a_split_request_is_viewed_and_replayed(start, tmp_path):
    live = start(LOGS, {"batching": "padded", "max_batch": 3, "max_delay_ms": 600_000})
    live.put(watch=True)
    live.infer(floats([1, 1, 1, 1, 2, 2, 3, -9, 3, 3]), lod={"x": "0,4,6,10"}, id="ragged")
    (capture,) = live.settled()["captures"]
    assert [each["id"] for each in capture["requests"]] == ["ragged"] * 3
    y = Path(capture["folder"], "1_y/after/outtensor0.bin")
    own = json.loads(run_weir("inspect", y, "--request", "ragged", "--json").stdout)
    assert (own["shape"], own["nan"]) == ([3, 4], 1)
    (tmp_path / "m.weir.yaml").unlink()
    replayed = probe(tmp_path / "m.onnx", "--replay", capture["folder"])
    assert where(replayed["first_nan"]) == ("y", "Log", 1)


def test_a_request_may_ask_to_be_probed(start):
    live = start(LOGS)
    live.put(op_name="add")
    live.infer(floats([[1]]))
    live.infer(floats([[2]]), id="mine", parameters={"probe": True})
    (capture,) = live.settled()["captures"]
    assert (capture["cause"], capture["requests"][0]["id"]) == ("asked", "mine")
    assert [op["name"] for op in operators(capture)] == ["shifted"]


def test_text_may_ask_too(serve, tmp_path):
    server = serve(text_models.encoder(tmp_path / "encoder"), "--data-dir", tmp_path)
    live = Probed(server, "encoder")
    live.put()
    server.answer("/embed", inputs="the cat", probe=True)
    (capture,) = live.settled()["captures"]
    np.testing.assert_allclose(
        dumps.output(capture, "last_hidden_state")[0], text_models.states("the cat")
    )


def test_sampled_statistics_keep_none_of_the_data(start, tmp_path):
    live = start(LOGS)
    live.put(dump_enable=True, task="statistics", sample_rate=0.25)
    for n in range(9):
        live.infer(floats([[n]]))
    captures = live.settled()["captures"]
    assert [float(dumps.rows(capture)[0]["Max"]) for capture in captures] == [0, 4, 8]
    assert not list(tmp_path.rglob("*.bin"))


def test_new_settings_leave_the_earlier_dumps(start):
    live = start(LOGS)
    captures = []
    for n in (1, 2):
        live.put(dump_enable=True)
        live.infer(floats([[n]]))
        captures += live.settled()["captures"]
    assert [Path(capture["folder"]).name for capture in captures] == ["0", "0"]
    assert [dumps.output(capture, "shifted").item() for capture in captures] == [2, 3]


def test_wrong_settings_are_refused_and_the_old_ones_stay(start):
    live = start(LOGS)
    old = live.put(dump_enable=True, task="all").json
    refused = live.put(dump_enable=False, task="everything")
    assert refused.status == 400
    assert '"task" must be tensor, statistics or all' in refused.error
    assert live.settings() == old
    assert live.server.request("POST", "/weir/models/m/probe", "{}").status == 405
    assert live.server.request("PUT", "/weir/models/other/probe", "{}").status == 404


def test_a_file_of_settings_is_followed(tmp_path):
    config = tmp_path / "probe.json"
    config.write_bytes('{\r\n"dump_enable": true, "min_free_mb": 0\r\n}'.encode("utf-8-sig"))
    environment = {"ATB_DUMP_CONFIG": str(config), "ATB_OUTPUT_DIR": str(tmp_path / "atb")}
    with Server(save(tmp_path, "m", LOGS), environment=environment) as server:
        live = Probed(server, "m")
        live.infer(floats([[1]]))
        (capture,) = live.settled()["captures"]
        assert capture["folder"] == str(
            tmp_path / f"atb/atb_dump_data/data/0_{server.process.pid}/0"
        )

        config.write_text('{"exec_range": "a,b"}')
        wait_until(lambda: '"exec_range" must be' in server.log)
        assert live.settings()["dump_enable"]
        config.write_text('{"task": "statistics"}')
        wait_until(lambda: live.settings()["task"] == "statistics")
        assert not live.settings()["dump_enable"]


@pytest.mark.parametrize(
    ("settings", "cause"), [({"min_free_mb": 10**9}, "MB free"), ({"quota_mb": 1}, "quota")]
)
def test_a_full_disk_stops_the_probe_and_not_the_server(start, tmp_path, settings, cause):
    live = start(LOGS)
    live.put(dump_enable=True, exec_range="all", **settings)
    for _ in range(2):
        assert not live.infer(np.zeros((1, 150_000), np.float32)).any()
    report = live.settled()
    assert (report["captured"], report["dropped"]) == (0, 2)
    assert cause in report["stopped"]
    assert not [path for path in (tmp_path / "data").rglob("*") if path.is_file()]


def test_the_twin_is_of_the_loaded_model_though_its_file_was_replaced(start, tmp_path):
    live = start(LOGS)
    save(tmp_path, "m", LOGS.replace("Log", "Neg"))
    live.put(dump_enable=True)
    assert live.infer(floats([[0]])).item() == 0
    (capture,) = live.settled()["captures"]
    assert capture["twins"][0]["identical"]
    assert "Neg" not in {each["type"] for each in operators(capture)}


def test_what_is_queued_at_shutdown_is_still_written(tmp_path):
    with Server(save(tmp_path, "m", LOGS), "--data-dir", tmp_path) as server:
        live = Probed(server, "m")
        live.put(dump_enable=True, exec_range="all")
        for _ in range(20):
            live.infer(floats([[1]]))
    assert len(list(tmp_path.glob("atb_dump_data/data/*/*/capture.json"))) == 20
