"""Metrics, logs, the environment, and stopping."""

import http.client
import json
import re
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
import tritonclient.grpc as triton_grpc
from prometheus_client.parser import text_string_to_metric_families
from tritonclient.utils import InferenceServerException

from tests import graphs
from tests.graphs import floats, save
from tests.server import WEIR, body_of, wait_until

X = {"x": floats([[1, 2]])}
PATH = "/v2/models/m/infer"


@pytest.fixture
def model(tmp_path):
    return save(tmp_path, "m", graphs.SUM)


def metrics(server, **labels):
    families = text_string_to_metric_families(server.get("/metrics").body.decode())
    # The parser adds _total to each counter that lacks it, as Triton's do.
    return {
        sample.name.removesuffix("_total"): sample.value
        for family in families
        for sample in family.samples
        if sample.labels == labels
    }


def test_metrics_count_requests_and_padding(serve, tmp_path):
    name = 'say "a\\b"'
    server = serve(save(tmp_path, name, graphs.SUM, {"max_batch": 2, "max_delay_ms": 60_000}))
    sent = [server.send(name, {"x": floats([[1] * length])}) for length in (7, 8)]
    assert [each.reply()["y"].tolist() for each in sent] == [[7], [8]]
    assert server.infer(name, {"z": floats([[1]])}).status == 400

    served = metrics(server, model=name, version="1")
    expected = {
        "nv_inference_request_success": 2,
        "nv_inference_request_failure": 1,
        "nv_inference_count": 2,
        "nv_inference_exec_count": 1,
        "weir_batch_elements": 16,
        "weir_padding_elements": 1,
        "weir_queue_depth": 0,
        "weir_model_ready": 1,
        "weir_audit_mismatched": 0,
        "weir_request_duration_seconds_count": 2,
    }
    assert {key: served[key] for key in expected} == expected
    success = server.statistics(name)["inference_stats"]["success"]
    assert served["nv_inference_request_duration_us"] == success["ns"] // 1000
    assert metrics(server, model=name, version="1", mode="padded") == {"weir_batching_mode": 1}
    assert metrics(server)["weir_ready"] == 1


def test_metrics_count_what_tables_do(serve, tmp_path):
    server = serve("--data-dir", tmp_path)
    server.request("PUT", "/weir/tables/t", json.dumps({"kind": "sparse", "dim": 1, "rule": "sum"}))
    server.answer("/weir/tables/t/push", keys=[7], values=[[1]])
    server.answer("/weir/tables/t/pull", keys=[7, 8, 9])
    table = metrics(server, table="t")
    assert [table[f"weir_table_{name}"] for name in ("rows", "pulled_keys", "misses")] == [1, 3, 2]


def test_json_logs_name_each_request(serve, model):
    server = serve(model, "--log-format", "JSON", "--log-level", "request")
    server.infer("m", X, id="from-the-body")
    server.request("POST", PATH, "{", {"X-Request-Id": "from-a-header"})
    reply = server.request("GET", "/v2/models/a\nb", headers={"X-Request-Id": "x" * 200})
    made_up = reply.headers["X-Request-Id"]

    lines = [json.loads(line) for line in server.log.splitlines()]
    assert all(line.keys() >= {"time", "level", "message"} for line in lines)
    requests = [line for line in lines if line["message"] == "request"]
    assert [(line["request_id"], line["model"], line["status"]) for line in requests] == [
        ("from-the-body", "m", 200),
        ("from-a-header", "m", 400),
        (made_up, "a\nb", 404),
    ]
    assert len(made_up) < 20
    assert requests[-1]["error"] == reply.error


def test_requests_that_reach_no_route_are_logged_too(serve):
    server = serve("--log-level", "request", "--max-body", 10)
    assert server.get("/nowhere").status == 404
    assert server.request("POST", PATH, "x" * 11).status == 413
    assert "status=404" in server.log
    assert "status=413" in server.log


def test_by_default_only_requests_that_the_server_failed_are_logged(serve, tmp_path):
    graph = """(float[n] x) => (float[2] y) <int64[1] two = {2}> { y = Reshape (x, two) }"""
    server = serve(save(tmp_path, "m", graph))
    assert server.infer("m", {"x": floats([1, 2])}, id="answered").status == 200
    assert server.infer("m", {"z": floats([1, 2])}, id="mistaken").status == 400
    assert server.infer("m", {"x": floats([1, 2, 3])}, id="doomed").status == 500
    assert re.findall(r'request_id="(\w+)"', server.log) == ["doomed"]


def test_flags_come_from_the_environment_unless_given(serve, model):
    variables = {"WEIR_MODEL": model, "WEIR_MAX_BATCH": "5", "WEIR_MAX_QUEUE": "6"}
    variables |= {"WEIR_NO_GRPC": "true", "WEIR_WORKERS": "", "WEIR_APIKEY": "secret"}
    server = serve("--max-queue", 7, environment=variables)
    limits = server.status("m")["limits"]
    assert (limits["max_batch"], limits["max_queue"]) == (5, 7)
    assert server.grpc_port is None
    assert re.findall(r"variable (\w+) is ignored", server.log) == ["WEIR_APIKEY"]


@pytest.mark.parametrize(
    ("variable", "value", "complaint"),
    [
        ("WEIR_MAX_BATCH", "many", "WEIR_MAX_BATCH"),
        ("WEIR_LOG_FORMAT", "xml", "WEIR_LOG_FORMAT"),
        ("WEIR_API_KEY", "", "--api-key is empty"),
    ],
)
def test_a_wrong_variable_stops_the_start(variable, value, complaint):
    command = [WEIR, "serve", "--http-port", "0"]
    result = subprocess.run(command, env={variable: value}, capture_output=True, timeout=60)
    assert result.returncode == 2
    assert complaint in result.stderr.decode()


def test_a_drain_delay_serves_on_while_unready(serve, model):
    server = serve(model, "--drain-delay", 2)
    server.process.terminate()
    wait_until(lambda: server.get("/v2/health/ready").status == 503)
    assert server.infer("m", X)["y"].tolist() == [3]
    assert server.process.wait(60) == 0


def test_stopping_waits_for_a_request_that_is_half_sent(serve, model):
    server = serve(model)
    body = body_of(X)
    head = f"POST {PATH} HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: {len(body)}\r\n\r\n"
    with server.connect() as slow:
        slow.sendall(head.encode())
        assert b"100 Continue" in slow.recv(100)
        server.process.terminate()
        wait_until(lambda: server.infer("m", X).status == 503)
        slow.sendall(body)
        reply = slow.recv(1000, socket.MSG_WAITALL)
    assert reply.startswith(b"HTTP/1.1 200 OK")
    assert b"Connection: close" in reply
    assert server.process.wait(60) == 0


def count_over_http(server):
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=60)
    answered = 0
    try:
        while True:
            connection.request("POST", PATH, body_of(X))
            response = connection.getresponse()
            if json.loads(response.read()).get("error"):
                assert response.status == 503
                return answered
            answered += 1
    except ConnectionError:
        return answered
    finally:
        connection.close()


def count_over_grpc(server):
    x = triton_grpc.InferInput("x", [1, 2], "FP32").set_data_from_numpy(X["x"])
    answered = 0
    with triton_grpc.InferenceServerClient(f"127.0.0.1:{server.grpc_port}") as client:
        try:
            while client.infer("m", [x]):
                answered += 1
        except InferenceServerException:
            return answered


def test_sigterm_under_load_fails_no_request_that_was_accepted(serve, tmp_path):
    # The delay keeps every client's request in the queue for most of the time.
    model = save(tmp_path, "m", graphs.SUM, {"max_delay_ms": 50})
    server = serve(model, "--log-level", "request", "--log-format", "json")
    with ThreadPoolExecutor(16) as pool:
        counts = [pool.submit(count, server) for count in [count_over_http, count_over_grpc] * 8]
        wait_until(lambda: server.log.count('"request_id"') > 100)
        server.process.terminate()
        answered = sum(count.result() for count in counts)
    assert server.process.wait(60) == 0
    requests = [json.loads(line) for line in server.log.splitlines() if '"request_id"' in line]
    failed = [line["error"] for line in requests if "error" in line]
    assert answered == len(requests) - len(failed)
    assert all("the server is stopping" in error or "being unloaded" in error for error in failed)
