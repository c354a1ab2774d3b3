"""Models that keep state from one request to the next."""

import itertools
import os
import random
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tritonclient.grpc as grpc

import weir
from tests import graphs, real_models
from tests.graphs import floats, noise
from tests.repositories import add_model, ensemble, tensor
from tests.script_models import (
    ENVIRONMENT,
    LONG_IDLE,
    STEP,
    add_history,
    add_script,
    each_request,
    make_repository,
)
from tests.server import Server, run_weir, wait_until

# It fails for an `at` that is out of range.
TOTAL = """(float[n, 1] x, int64[n] at, float[n, 1] total) => (float[n, 1] y, float[n, 1] next) {
    weight = Gather (weights, at)
    part = Mul (x, weight)
    next = Add (total, part)
    y = Identity (next)
}"""


def add_total(root, version=1, more=""):
    """Each version weighs by its own number."""
    file = add_model(root, "total", None, TOTAL, version, weights=floats([[version]] * 2))
    (root / "total/weir.yaml").write_text("state: {total: next}\n" + more)
    return file


def step(server, model, sequence, x, flags="", at=0):
    parameters = {
        "sequence_id": sequence,
        "sequence_start": "s" in flags,
        "sequence_end": "e" in flags,
    }
    inputs = {"x": floats([[x]])} | ({"at": graphs.integers([at])} if model == "total" else {})
    return server.send(model, inputs, parameters=parameters)


def run(*arguments, **options):
    return step(*arguments, **options).reply()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    root = make_repository(tmp_path_factory.mktemp("sequences"))
    add_total(root)
    with Server(root, environment=ENVIRONMENT) as it:
        yield it


@pytest.mark.parametrize("model", ["total", "direct", "oldest", "stream"])
def test_no_sequence_sees_anothers_state(server, model):
    def stream(number):
        draw = random.Random(number)
        values = [draw.randrange(100) for _ in range(draw.randrange(1, 30))]
        flags = ["s" * (at == 0) + "e" * (at == len(values) - 1) for at in range(len(values))]
        found = [
            run(server, model, number, *each)["y"][0, 0] for each in zip(values, flags, strict=True)
        ]
        assert found == np.cumsum(values).tolist()

    with ThreadPoolExecutor(12) as clients:
        list(clients.map(stream, range(1, 41)))
    assert server.status("oldest" if model == "stream" else model)["sequences"]["open"] == 0


def test_control_inputs(server):
    told = [run(server, "oldest", 9, 1, flags)["y"][0].tolist() for flags in ("s", "", "e")]
    assert told == [[1, 1, 5, 9, 9, 1, 2], [2, 0, 5, 9, 9, 0, 2], [3, 0, 7, 9, 9, 2, 2]]
    assert "must be a number" in run(server, "oldest", "nine", 1, "s").error


def test_clients_see_none_of_the_state(server):
    metadata = server.get("/v2/models/total").json
    assert [each["name"] for each in metadata["inputs"] + metadata["outputs"]] == ["x", "at", "y"]
    assert [each["name"] for each in run(server, "total", 1, 1, "se").json["outputs"]] == ["y"]
    forged = {"x": floats([[1]]), "at": graphs.integers([0]), "total": floats([[9]])}
    assert (
        "no input 'total'"
        in server.infer(
            "total", forged, parameters={"sequence_id": 1, "sequence_start": True}
        ).error
    )


def test_a_sequence_must_be_started_and_a_second_start_ends_the_first(server):
    assert "sequence_id" in run(server, "total", 0, 1, "s").error
    assert "needs sequence_start" in run(server, "total", "a", 1).error
    assert [run(server, "total", "a", 2, flags)["y"] for flags in ("s", "", "s", "e")] == [
        2,
        4,
        2,
        4,
    ]
    assert run(server, "total", "a", 1).status == 400
    assert run(server, "total", "7", 1, "s").status == 200
    assert run(server, "total", 7, 1).status == 400
    assert run(server, "total", "7", 1, "s", at=5).status == 400
    assert "needs sequence_start" in run(server, "total", "7", 1).error
    assert run(server, "total", 8, 1, "s").status == 200
    assert server.infer("total", {}, parameters={"sequence_id": 8, "sequence_start": True}).error
    assert "needs sequence_start" in run(server, "total", 8, 1).error


@pytest.mark.parametrize("value", [-1, 1.5, True, [1], "x" * 129])
def test_an_id_that_is_none(server, value):
    assert '"sequence_id" must be' in run(server, "total", value, 1, "s").error


def test_a_failed_step_leaves_the_state_as_it_was(server):
    run(server, "total", 3, 5, "s")
    assert run(server, "total", 3, 100, "e", at=5).status == 400
    assert run(server, "total", 3, 1, "e")["y"] == 6
    run(server, "history", 3, 1, "s")
    assert run(server, "history", 3, -1).status == 500
    assert run(server, "history", 3, 2, "e")["y"].tolist() == [[7, 1, 2]]


def test_a_sequence_waits_for_a_slot_and_its_steps_stay_in_order(server):
    for number in 1, 2:
        run(server, "direct", number, 100, "s")
    sent = []
    for count, flags in enumerate(["s", "", "", "e"], 1):
        sent.append(step(server, "direct", 3, count, flags))
        wait_until(lambda count=count: server.status("direct")["queued"] == count)
    assert run(server, "direct", 2, 1, "e")["y"][0, 0] == 101
    assert [each.reply()["y"][0, 0] for each in sent] == [1, 3, 6, 10]
    assert run(server, "direct", 1, 1, "e")["y"][0, 0] == 101


def test_a_streams_steps_stay_in_order_whatever_their_size_and_path(serve, tmp_path):
    slow = each_request("time.sleep(0.02 * (x.size > 1))", "return answer(y=x[:, :1])")
    ends = tensor("input", "x", [-1]) + tensor("output", "y", [-1])
    add_script(tmp_path, "first", slow, f"max_batch_size: 2 instance_group {{ count: 2 }} {ends}")
    add_history(tmp_path)
    steps = ("first", -1, {"x": "x"}, {"y": "a"}), ("history", -1, {"x": "a"}, {"y": "y"})
    add_model(tmp_path, "both", ensemble(ends, *steps, max_batch=2))
    server, replies = serve(tmp_path, "--grpc-port", 0, environment=ENVIRONMENT), []
    with grpc.InferenceServerClient(f"127.0.0.1:{server.grpc_port}") as client:
        client.start_stream(lambda result, error: replies.append(error or result))
        for at in range(20):
            x = np.full((1, 1 if at % 2 else 500_000), at, np.float32)
            inputs = [grpc.InferInput("x", x.shape, "FP32").set_data_from_numpy(x)]
            client.async_stream_infer("both", inputs, sequence_id=1, sequence_start=at == 0)
    assert replies[-1].as_numpy("y").tolist() == [[7, *range(20)]]


def test_an_idle_sequence_is_dropped_and_open_ones_are_limited(serve, tmp_path):
    add_total(tmp_path / "idle", more="sequence_idle_ms: 20")
    server = serve(tmp_path / "idle")
    run(server, "total", 1, 1, "s")
    wait_until(lambda: server.status("total")["sequences"]["open"] == 0)
    assert "idle for 0.02 s" in run(server, "total", 1, 1).error

    add_total(tmp_path / "few", more="max_sequences: 2")
    server = serve(tmp_path / "few")
    assert [run(server, "total", number, 1, "s").status for number in (1, 2, 3)] == [200, 200, 503]


def test_state_counts_against_the_budget(serve, tmp_path):
    graph = """(float[1] x, float[4000000] s) => (float[1] y, float[4000000] t) {
        t = Add (s, x) y = ReduceMax (t) }"""
    server = serve(
        graphs.save(tmp_path, "m", graph, {"state": {"s": "t"}}), "--max-memory", "400MB"
    )

    def begin(number, start=True):
        return server.infer(
            "m", {"x": floats([1])}, parameters={"sequence_id": number, "sequence_start": start}
        )

    # Freed memory counts until it is measured again, so other refusals come and go.
    wait_until(lambda: begin(1).status == 200)
    starts = map(begin, itertools.count(2))
    wait_until(lambda: "the sequence's state needs" in next(starts).json.get("error", ""))
    replies = (begin(1, start=False) for _ in itertools.count())
    assert wait_until(lambda: (reply := next(replies)).status == 200 and reply)["y"] == 2


def test_a_reload_lets_open_sequences_finish_on_their_version(serve, tmp_path):
    add_total(tmp_path)
    server = serve(tmp_path)
    for number in 1, 2:
        run(server, "total", number, 1, "s")
    for version in 2, 3:
        add_total(tmp_path, version)
        server.answer("/v2/repository/models/total/load")
    old, new = run(server, "total", 1, 1), run(server, "total", 2, 1, "se")
    assert [(each["y"], each.json["model_version"]) for each in (old, new)] == [(2, "1"), (3, "3")]
    assert run(server, "total", 2, 1).status == 400
    assert run(server, "total", 1, 1, "e")["y"] == 3


def test_state_that_a_script_held_is_not_silently_lost(serve, tmp_path):
    body = each_request("return answer(y=np.float32([[os.getpid()]]))")
    add_script(tmp_path, "m", body, f"{STEP}sequence_batching {{ {LONG_IDLE} }}")
    server = serve(tmp_path, environment=ENVIRONMENT)
    os.kill(int(run(server, "m", 1, 1, "s")["y"].item()), signal.SIGKILL)
    wait_until(lambda: "starting another" in server.log)
    assert "state with it" in run(server, "m", 1, 1).error
    assert run(server, "m", 1, 1, "s").status == 200


def test_an_onnx_model_with_tritons_controls_and_state(serve, tmp_path):
    graph = """(float[n, 1] x, float[n, 1] GO, float[n, 1] before) =>
        (float[n, 1] y, float[n, 1] after) {
        after = Add (before, x)
        y = Mul (after, GO)
    }"""
    config = (
        'max_batch_size: 4 backend: "onnxruntime"\n'
        + tensor("input", "x", [1])
        + tensor("output", "y", [1])
    )
    config += f"""sequence_batching {{ {LONG_IDLE}
        control_input {{ name: "GO"
            control {{ kind: CONTROL_SEQUENCE_START fp32_false_true: [1, -1] }} }}
        state {{ input_name: "before" output_name: "after" data_type: TYPE_FP32 dims: 1 }} }}"""
    add_model(tmp_path, "m", config, graph)
    server = serve(tmp_path)
    assert [run(server, "m", 1, 2, flags)["y"] for flags in ("s", "", "e")] == [-2, 4, 6]
    assert (
        "one sample" in server.infer("m", {"x": noise(2, 1)}, parameters={"sequence_id": 1}).error
    )


def test_a_cache_starts_empty_or_from_a_file_and_grows(tmp_path):
    graph = """(float[1, 1] x, float[1, t] past) => (float[1, u] y, float[1, u] now) {
        now = Concat <axis = 1> (past, x) y = Identity (now) }"""
    np.save(tmp_path / "first.npy", floats([[9]]))
    for name, more, first in [
        ("empty", {}, []),
        ("filled", {"initial_state": {"past": "first.npy"}}, [9]),
    ]:
        with weir.load(
            graphs.save(tmp_path, name, graph, more | {"state": {"past": "now"}})
        ) as model:
            model.infer({"x": [[1]]}, parameters={"sequence_id": 1, "sequence_start": True})
            assert model.infer({"x": [[2]]}, parameters={"sequence_id": 1})["y"].tolist() == [
                [*first, 1, 2]
            ]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("state: {absent: next}", "no input 'absent'"),
        ("state: {at: next}", "it is INT64"),
        ("initial_state: {total: a.npy}", "not under `state`"),
    ],
)
def test_a_state_that_does_not_fit(tmp_path, text, words):
    add_total(tmp_path)
    (tmp_path / "total/weir.yaml").write_text(text)
    result = run_weir("check", tmp_path)
    assert (result.returncode, words in result.stdout + result.stderr) == (2, True), result


def test_the_command_line_shows_and_uses_the_first_state(tmp_path):
    add_total(tmp_path)
    assert (
        "'total' is fed from 'next', and starts with the shape [1, 1]"
        in run_weir("check", tmp_path).stdout
    )
    for name, array in {"x": floats([[1]]), "at": graphs.integers([0])}.items():
        np.save(tmp_path / name, array)
    inputs = [f"--input={name}={tmp_path / name}.npy" for name in ("x", "at")]
    assert (
        run_weir("probe", tmp_path / "total", *inputs, "--out", tmp_path / "dump").returncode == 0
    )


def test_an_output_with_its_samples_along_another_axis_is_no_state(tmp_path):
    graph = """(float[n, 4] x, float[t, n, 4] h) => (float[n, t, 4] y) {
        sum = Add (h, x) y = Transpose <perm = [1, 0, 2]> (sum) }"""
    result = run_weir("check", graphs.save(tmp_path, "m", graph, {"state": {"h": "y"}}))
    assert "along axis 1, but output 'y' along axis 0" in result.stdout + result.stderr


@pytest.mark.heavy
@pytest.mark.parametrize("release", ["5.1.2", "6.3"])
def test_silero_streams_as_published(serve, tmp_path, release):
    path = tmp_path / "vad.onnx"
    path.write_bytes(real_models.silero_vad(release).read_bytes())
    (tmp_path / "vad.weir.yaml").write_text("state: {state: stateN}\nmax_delay_ms: 5")
    server, alone = serve(path), graphs.solo(path)

    def stream(number):
        state = np.zeros((2, 1, 128), np.float32)
        for at, chunk in enumerate(noise(20, 1, 576, seed=number) / 10):
            inputs = {"input": chunk, "sr": np.array(16000)}
            expected = alone(inputs | {"state": state})
            state = expected["stateN"]
            found = server.infer(
                "vad", inputs, parameters={"sequence_id": number, "sequence_start": at == 0}
            )
            np.testing.assert_allclose(found["output"], expected["output"], atol=1e-4)

    with ThreadPoolExecutor(16) as clients:
        list(clients.map(stream, range(1, 17)))
    assert server.status("vad")["executions"] < 16 * 20
