"""Triton's Python models. test_real_triton.py holds the same repository to Triton's own answers."""

import json
import os
import queue
import signal
import subprocess
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tritonclient.grpc as grpc

import weir
from tests import repositories
from tests.graphs import floats, noise
from tests.repositories import add_model, ensemble, tensor
from tests.script_models import (
    CALLER,
    DECOUPLED,
    DOUBLE,
    ENVIRONMENT,
    X_TO_Y,
    add_script,
    each_request,
    make_repository,
)
from tests.server import Server, check, run_weir, triton_inputs, wait_until

PID = "return answer(y=np.float32([os.getpid()]))"
BATCHED = "max_batch_size: 8 dynamic_batching {}\n" + X_TO_Y


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    root = make_repository(tmp_path_factory.mktemp("scripts"))
    add_model(root, "around", ensemble(X_TO_Y, ("caller", -1, {"x": "x"}, {"y": "y"}), max_batch=0))
    add_model(root, "negate", None, "(float[n] x) => (float[n] y) { y = Neg (x) }")
    with Server(
        root, "--grpc-port", 0, "--data-dir", root / ".data", environment=ENVIRONMENT
    ) as it:
        yield it


@pytest.fixture
def start(serve, tmp_path):
    def start(body, config=X_TO_Y, *flags):
        add_script(tmp_path / "models", "m", body, config)
        return serve(tmp_path / "models", *flags, environment=ENVIRONMENT)

    return start


def ask(server, model, *x, **parameters):
    return server.infer(model, {"x": floats(x)}, parameters=parameters)


def blocked_until(file):
    """Lines that say that they have begun, and wait for the file."""
    return (
        f"open({str(file) + '.begun'!r}, 'w').close()",
        f"while not os.path.exists({str(file)!r}): time.sleep(0.005)",
    )


def wait_for_start(file):
    wait_until(file.with_suffix(".begun").exists)


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("double", [2, 4]),
        ("twice", [4, 8]),
        ("caller", [3, 5]),
        ("gatherer", [2, 4, 3, 5, 4, 8]),
        ("collector", [2, 1]),
    ],
)
def test_answers(server, model, expected):
    assert ask(server, model, 1, 2)["y"].tolist() == expected


@pytest.mark.parametrize("size", [0, 3_000_000])
def test_tensors_of_any_size_pass_through_calls(server, size):
    x = noise(size)
    assert np.array_equal(
        server.triton().infer("caller", triton_inputs({"x": x})).as_numpy("y"), 2 * x + 1
    )


def test_strings_keep_every_byte(server):
    reply = server.triton().infer(
        "strings", triton_inputs({"x": np.array([b"a\0", b"", "é".encode()], object)})
    )
    assert (reply.as_numpy("y").tolist(), reply.as_numpy("size").tolist()) == (
        [b"A\0", b"", "É".encode()],
        [2, 0, 2],
    )


def test_what_a_script_is_told(server):
    given = {"a": 1, "b": "two", "c": True, "d": 0.5}
    told = json.loads(
        server.infer("describe", {"x": noise(4)}, id="é", parameters=given | {"priority": 1})["y"][
            0
        ]
    )
    assert (told["id"], told["parameters"], told["inputs"]) == (
        "é",
        given,
        [["x", [2, 2], "float32"]],
    )
    assert told["config"]["parameters"] == {"colour": {"string_value": "green"}}
    assert (
        "'a' must be a string"
        in server.infer("describe", {"x": noise(4)}, parameters={"a": [1]}).error
    )


def test_a_script_completes_its_config(server):
    config = server.get("/v2/models/completed/config").json
    assert (config["backend"], config["max_batch_size"], config["input"][0]["dims"]) == (
        "python",
        4,
        [2],
    )
    assert server.infer("completed", {"x": floats([[1, 2]])})["y"].tolist() == [[1, 2]]
    assert "1 to 4 samples" in server.infer("completed", {"x": noise(5, 2)}).error


@pytest.mark.parametrize(
    ("x", "status", "words"),
    [(1, 400, "not this one"), (2, 500, "nor this"), (3, 500, "ValueError: three is a crowd")],
)
def test_errors(server, x, status, words):
    reply = ask(server, "failing", x)
    assert (reply.status, words in reply.error, "Traceback" in reply.error) == (status, True, False)
    assert x != 3 or "in one" in server.log


@pytest.mark.parametrize(
    ("callee", "words"),
    [
        ("caller", "cycle"),
        ("around", "cycle"),
        ("absent", "there is no model 'absent'"),
        ("repeat", "it is decoupled"),
    ],
)
def test_calls_that_are_refused(server, callee, words):
    assert words in ask(server, "caller", 1, callee=callee).error


def test_a_script_calls_a_model_of_another_kind(server):
    assert ask(server, "caller", 5, callee="negate")["y"] == -4


def test_a_cycle_that_two_clients_enter_from_either_side_is_refused(serve, tmp_path):
    for name, other in ("a", "b"), ("b", "a"):
        lines = "if x[0] == 0: return answer(y=x)", *blocked_until(tmp_path / name)
        add_script(
            tmp_path / "models", name, each_request(*lines, f"return call({other!r}, 0 * x).exec()")
        )
    server = serve(tmp_path / "models", environment=ENVIRONMENT)
    sent = [server.send(name, {"x": floats([1])}) for name in "ab"]
    for name in "ab":
        wait_for_start(tmp_path / name)
    for name in "ab":
        (tmp_path / name).touch()
    refused, answered = sorted((each.reply() for each in sent), key=lambda reply: -reply.status)
    assert ("cycle" in refused.error, answered.status) == (True, 200)


def test_a_callee_loads_on_demand(serve, tmp_path):
    add_script(tmp_path, "caller", CALLER)
    add_script(tmp_path, "double", DOUBLE)
    assert ask(serve(tmp_path, "--on-demand", environment=ENVIRONMENT), "caller", 1)["y"] == 3


def test_a_batch_is_unmerged_of_one_shape_and_runs_once(start, tmp_path):
    gate = tmp_path / "gate"
    body = f"""
        runs = 0
        def execute(self, requests):
            {blocked_until(gate)[0]}
            {blocked_until(gate)[1]}
            self.runs += len(requests)
            told = [[get(each)[0, 0], len(requests), self.runs] for each in requests]
            return [answer(y=np.float32([each])) for each in told]
    """
    server = start(body, BATCHED)
    sent = [server.send("m", {"x": floats([[0]])})]
    wait_for_start(gate)
    for count, x in enumerate([[1], [2], [3], [4, 4]], 1):
        sent.append(server.send("m", {"x": floats([x])}))
        wait_until(lambda count=count: server.status("m")["queued"] == count)
    gate.touch()
    assert [each.reply()["y"][0].tolist() for each in sent] == [
        [0, 1, 1],
        [1, 3, 4],
        [2, 3, 4],
        [3, 3, 4],
        [4, 1, 5],
    ]
    assert server.batch_sizes("m") == {1: 2, 3: 1}


def test_a_full_queue_makes_room_for_a_higher_priority(start, tmp_path):
    gate = tmp_path / "gate"
    server = start(
        each_request(*blocked_until(gate), "return answer(y=x)"), X_TO_Y, "--max-queue", 1
    )
    first = server.send("m", {"x": floats([1])})
    wait_for_start(gate)
    low = server.send("m", {"x": floats([2])})
    wait_until(lambda: server.status("m")["queued"] == 1)
    assert ask(server, "m", 3).status == 503
    high = server.send("m", {"x": floats([4])}, parameters={"priority": 1})
    assert low.reply().status == 503
    gate.touch()
    assert [first.reply()["y"], high.reply()["y"]] == [1, 4]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("os.kill(os.getpid(), signal.SIGSEGV)", "died of SIGSEGV"),
        ("sys.exit(3)", "exited with status 3"),
        ("os.fork() and os._exit(4) or time.sleep(5) or os._exit(0)", "exited with status 4"),
        ("os.write(3, b'\\1' + bytes(15) + b'?'); time.sleep(99)", "corrupt"),
        ("sum(range(10**15))", "timeout"),
        ("kept = [bytearray(b'x') * 10**7 for _ in range(10**2)]; time.sleep(99)", "memory"),
    ],
    ids=["crash", "exit", "fork", "corrupt", "hang", "memory"],
)
def test_a_fault_costs_only_its_request(start, line, words):
    server = start(each_request(f"if x[0] == 1: {line}", PID), X_TO_Y, "--max-memory", "300MB")
    before = ask(server, "m", 0)["y"]
    assert words in ask(server, "m", 1, **{"timeout": 200_000} if words == "timeout" else {}).error
    assert ask(server, "m", 0)["y"] != before
    assert (
        'weir_runner_restarts_total{model="m",version="1"} 1'
        in server.get("/metrics").body.decode()
    )


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("def execute(self, requests): return []", "one response for each"),
        ("def execute(self, requests): return None", "no final response"),
        ("def execute(self, requests): return [1]", "expected an InferenceResponse"),
        (each_request("return answer(y=[1])"), "needs a NumPy array"),
        (each_request("return pb.MetricFamily()"), "triton_python_backend_utils.MetricFamily"),
        (each_request("return answer(z=x)"), "no output 'y'"),
    ],
    ids=range(6),
)
def test_a_scripts_mistake_is_named(start, body, words):
    reply = start(body).infer("m", {"x": floats([1])}, outputs=[{"name": "y"}])
    assert (reply.status, words in reply.error) == (500, True), reply.error


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("import no_such_package\n" + DOUBLE, f"'no_such_package', which {sys.executable} lacks"),
        (
            "def initialize(self, args): raise OSError('no weights')\n" + DOUBLE,
            "OSError: no weights",
        ),
        ("def initialize(self, args): os.abort()\n" + DOUBLE, "died of SIGABRT"),
        (
            "def initialize(self, args): call('m', np.ones(1)).exec()\n" + DOUBLE,
            "once it has been initialized",
        ),
        ("def execute(", "SyntaxError"),
        ("pass", "with a method execute"),
    ],
    ids=range(6),
)
def test_a_failed_load_says_why(tmp_path, monkeypatch, body, words):
    monkeypatch.setenv("WEIR_PYTHON", sys.executable)
    add_script(tmp_path, "m", body)
    result = run_weir("check", tmp_path)
    assert (result.returncode, words in result.stdout + result.stderr) == (2, True), result


def test_a_script_that_cannot_start_again_is_not_ready_until_it_can(start, tmp_path):
    broken = tmp_path / "broken"
    server = start(
        f"def initialize(self, args): assert not os.path.exists({str(broken)!r})\n"
        + each_request(PID)
    )
    broken.touch()
    os.kill(int(ask(server, "m", 0)["y"][0]), signal.SIGKILL)
    wait_until(lambda: server.get("/v2/models/m/ready").status != 200)
    assert "can't be started again" in ask(server, "m", 0).error
    broken.unlink()
    assert wait_until(lambda: ask(server, "m", 0).status == 200)


def test_instances_are_processes_and_are_finalized(tmp_path):
    gate, root = tmp_path / "gate", tmp_path / "models"
    finalize = "def finalize(self): pb.Logger.log_warn('goodbye'); "
    finalize += "open(f'{pb.get_model_dir()}/{os.getpid()}', 'w')\n"
    mark = f"open(f'{tmp_path}/{{os.getpid()}}.pid', 'w')"
    file = add_script(
        root,
        "m",
        finalize + each_request(mark, blocked_until(gate)[1], PID),
        X_TO_Y + "instance_group { count: 2 }",
    )
    with Server(root, environment=ENVIRONMENT) as server, ThreadPoolExecutor() as clients:
        replies = clients.map(lambda x: ask(server, "m", x), [1, 2])
        wait_until(lambda: len(list(tmp_path.glob("*.pid"))) == 2)
        gate.touch()
        processes = {str(int(each["y"][0])) for each in replies}
    assert {each.name for each in file.parent.glob("[0-9]*")} == processes


@pytest.mark.parametrize("packed", [False, True])
def test_a_model_may_have_its_own_environment(serve, tmp_path, packed):
    path = "$$TRITON_MODEL_DIRECTORY/env" + ".tar.gz" * packed
    config = (
        X_TO_Y + f'parameters {{ key: "EXECUTION_ENV_PATH" value {{ string_value: "{path}" }} }}'
    )
    file = add_script(
        tmp_path,
        "m",
        "from .near import FACTOR\n"
        + each_request("import only_here, near", "return answer(y=self.FACTOR * x)"),
        config,
    )
    file.with_name("near.py").write_text("FACTOR = 3")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "m/env"], check=True)
    (packages,) = tmp_path.glob("m/env/lib/*/site-packages")
    (packages / "only_here.py").touch()
    (packages / "numpy.pth").write_text(os.path.dirname(np.__path__[0]))
    with tarfile.open(tmp_path / "m/env.tar.gz", "w:gz") as archive:
        archive.add(tmp_path / "m/env", ".")
    assert ask(serve(tmp_path, environment={"PATH": os.defpath}), "m", 2)["y"] == 6


@pytest.mark.heavy
def test_the_oldest_python_that_the_docs_name(serve, tmp_path):
    create = ["micromamba", "create", "--yes", "--override-channels", "--channel=conda-forge"]
    subprocess.run([*create, "--prefix", tmp_path / "old", "python=3.8", "numpy"], check=True)
    server = serve(
        make_repository(tmp_path / "models"),
        environment={"WEIR_PYTHON": tmp_path / "old/bin/python"},
    )
    assert ask(server, "gatherer", 1)["y"].tolist() == [2, 3, 4]
    assert ask(server, "collector", 1, 2)["y"].tolist() == [2, 1]
    assert server.infer("completed", {"x": floats([[1, 2]])})["y"].tolist() == [[1, 2]]


def test_a_script_gets_no_key_of_the_servers(serve, tmp_path):
    add_script(
        tmp_path,
        "m",
        each_request(
            "names = 'WEIR_ADMIN_KEY', 'HF_TOKEN'",
            "return answer(y=np.float32([name in os.environ for name in names]))",
        ),
    )
    server = serve(
        tmp_path, environment=ENVIRONMENT | {"WEIR_ADMIN_KEY": "secret", "HF_TOKEN": "needed"}
    )
    assert ask(server, "m", 0)["y"].tolist() == [0, 1]
    assert "is ignored" not in server.log


def test_what_a_script_prints_stays_out_of_a_report(tmp_path, monkeypatch):
    monkeypatch.setenv("WEIR_PYTHON", sys.executable)
    assert (
        check(add_script(tmp_path, "m", "print('hello')\n" + DOUBLE).parents[1])["batching"]
        == "python"
    )


def test_the_probe_records_without_running_it_again(start, tmp_path):
    body = "runs = 0\n" + each_request(
        "self.runs += 1", "return answer(y=np.float32([self.runs, np.nan]))"
    )
    server = start(body, X_TO_Y, "--data-dir", tmp_path / "data")
    server.request("PUT", "/weir/models/m/probe", json.dumps({"min_free_mb": 0}))
    ask(server, "m", 5, probe=True)
    (capture,) = wait_until(lambda: server.get("/weir/models/m/captures").json["captures"])
    assert (capture["first_nan"]["tensor"], capture["first_nan"]["index"]) == ("y", 1)
    assert ask(server, "m", 5)["y"][0] == 2


def stream_to(server):
    replies = queue.Queue()
    client = grpc.InferenceServerClient(f"127.0.0.1:{server.grpc_port}")
    client.start_stream(lambda result, error: replies.put(error or result))

    def send(model, *x, **options):
        client.async_stream_infer(
            model,
            [grpc.InferInput("x", [len(x)], "FP32").set_data_from_numpy(floats(x))],
            **options,
        )

    return client, send, lambda: replies.get(timeout=60)


def test_a_decoupled_model_answers_over_the_stream(server):
    client, send, receive = stream_to(server)
    send("repeat", 1, 2, 3, request_id="r", enable_empty_final_response=True)
    replies = [receive() for _ in range(4)]
    assert [each.as_numpy("y") for each in replies] == [1, 2, 3, None]
    marks = [
        (each.get_response().id, each.get_response().parameters["triton_final_response"].bool_param)
        for each in replies
    ]
    assert marks == [("r", False)] * 3 + [("r", True)]
    for _ in range(600):  # More than a stream may have unanswered.
        send("repeat")
    send("double", 4)
    assert receive().as_numpy("y") == 8
    client.close()
    assert ask(server, "repeat", 1).status == 501


def test_an_endless_reply_holds_up_no_other_and_learns_that_its_client_left(start, tmp_path):
    body = f"""
        async def execute(self, requests):
            sender, x = requests[0].get_response_sender(), get(requests[0])
            sender.send(answer(y=x), int(x[0] > 0))
            while x[0] == 0 and not sender.is_cancelled():
                await asyncio.sleep(0.005)
            open(f"{tmp_path}/{{x[0]:.0f}}", "w")
    """
    client, send, receive = stream_to(start(body, X_TO_Y + DECOUPLED, "--grpc-port", 0))
    for x in range(300):
        send("m", x)
        assert receive().as_numpy("y") == x
    client.stop_stream(cancel_requests=True)
    assert wait_until((tmp_path / "0").exists)


def test_a_changed_script_is_reloaded_and_its_cache_is_no_change(start, tmp_path):
    server = start(DOUBLE, X_TO_Y, "--watch", 0.1)
    add_script(tmp_path / "models", "m", each_request("return answer(y=30 * x)"), None)
    wait_until(lambda: ask(server, "m", 1)["y"] == 30)
    assert server.log.count("now serves") == 1


def test_in_process(tmp_path):
    body = each_request("return answer(y=x * json.loads(request.parameters())['by'])")
    with weir.load(add_script(tmp_path, "m", body).parents[1]) as model:
        assert model.infer({"x": [2]}, parameters={"by": 4})["y"] == 8


def test_scripts_surround_an_onnx_model(serve, tmp_path):
    four = tensor("input", "x", [4]) + tensor("output", "y", [4])
    add_script(tmp_path, "double", DOUBLE, "max_batch_size: 8\n" + four)
    repositories.add_scale(tmp_path, 3)
    steps = [
        ("double", -1, {"x": "x"}, {"y": "a"}),
        ("scale", -1, {"x": "a"}, {"y": "b"}),
        ("double", -1, {"x": "b"}, {"y": "y"}),
    ]
    add_model(tmp_path, "all", ensemble(four, *steps))
    x = noise(2, 4)
    np.testing.assert_allclose(
        serve(tmp_path, environment=ENVIRONMENT).infer("all", {"x": x})["y"], 12 * x, rtol=1e-6
    )
