"""Traces, as a real OpenTelemetry collector, Rotel, receives them."""

import re
import socket
import subprocess
import sysconfig
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests import graphs, text_models
from tests.graphs import floats, save
from tests.grpc_clients import client_of, grpc_inputs
from tests.repositories import make_repository
from tests.server import Server, body_of, run_weir, wait_until

COLLECTOR = Path(sysconfig.get_path("platlib"), "rotel/rotel-agent")
TRACE, CALLER = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"
SAMPLED = {"traceparent": f"00-{TRACE}-{CALLER}-01"}
ROW = {"x": floats([[1, 2]])}


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"127.0.0.1:{listener.getsockname()[1]}"


class Collector:
    def __init__(self, log):
        self.log, self.grpc, self.http = log, free_address(), free_address()

    def variables(self, protocol="http/protobuf", **more):
        address = self.grpc if protocol == "grpc" else self.http
        return {
            "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://{address}",
            "OTEL_EXPORTER_OTLP_PROTOCOL": protocol,
            **more,
        }

    def spans(self, count):
        def parse(text):
            fields = dict(re.findall(r"^\s*(\w[\w ]*?)\s*: (.*)$", text, re.MULTILINE))
            return SimpleNamespace(
                trace=fields["Trace ID"],
                parent=fields["Parent ID"],
                id=fields["ID"],
                name=fields["Name"],
                start=int(fields["Start time"]),
                end=int(fields["End time"]),
                text=text,
            )

        wait_until(lambda: self.log.read_text().count("End time") >= count)
        return [parse(text) for text in re.split(r"^Span #", self.log.read_text(), flags=re.M)[1:]]


@pytest.fixture
def collector(tmp_path_factory):
    made = Collector(tmp_path_factory.mktemp("collector") / "log")
    command = [COLLECTOR, "start", "--exporter", "blackhole", "--debug-log", "traces"]
    command += ["--debug-log-verbosity", "detailed", "--otlp-grpc-endpoint", made.grpc]
    with made.log.open("w") as log:
        process = subprocess.Popen([*command, "--otlp-http-endpoint", made.http], stdout=log)
    try:
        wait_until(lambda: "Starting" in made.log.read_text())
        yield made
    finally:
        process.kill()
        process.wait()


def tree(spans, parent=CALLER):
    """The names under a span, as nested lists in the order that they began."""
    children = sorted((span for span in spans if span.parent == parent), key=lambda it: it.start)
    return [[span.name, *tree(spans, span.id)] for span in children]


RUN = [["queue"], ["execute"]]


@pytest.mark.parametrize("protocol", ["http/protobuf", "grpc"])
def test_text_continues_the_callers_trace(collector, tmp_path, protocol):
    variables = collector.variables(protocol, OTEL_SERVICE_NAME="search")
    with Server(text_models.encoder(tmp_path / "text"), environment=variables) as server:
        assert server.request("POST", "/embed", '{"inputs": "the cat"}', SAMPLED).status == 200
        server.get("/metrics")
    spans = collector.spans(5)
    assert tree(spans) == [["POST /embed", ["model text", ["tokenize"], *RUN]]]
    assert {span.trace for span in spans} == {TRACE}
    assert all(span.start < span.end for span in spans)
    assert "service.name: Str(search)" in collector.log.read_text()


def test_each_step_of_an_ensemble_has_its_span(collector, tmp_path):
    server = Server(make_repository(tmp_path), environment=collector.variables())
    with server, client_of(server) as client:
        client.infer("nested", grpc_inputs(raw=graphs.noise(1, 4)), headers=SAMPLED)
    steps = [[f"model {name}", *RUN] for name in ("scale", "scale", "add", "classify")]
    nested = ["model nested", ["model scale", *RUN], ["model pipeline", *steps]]
    assert tree(collector.spans(18)) == [["inference.GRPCInferenceService/ModelInfer", nested]]


def test_the_caller_decides_what_is_sampled_and_a_bad_header_starts_a_trace(collector, tmp_path):
    with Server(save(tmp_path, "m", graphs.SUM), environment=collector.variables()) as server:
        for header in f"00-{TRACE}-{CALLER}-00", "nonsense":
            path = "/v2/models/m/infer"
            assert server.request("POST", path, body_of(ROW), {"traceparent": header}).status == 200
    spans = collector.spans(4)
    assert len(spans) == 4
    assert TRACE not in {span.trace for span in spans}


def test_a_collector_that_is_down_fails_no_request(tmp_path):
    variables = {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://{free_address()}"}
    variables["OTEL_BSP_SCHEDULE_DELAY"] = "10"
    with Server(save(tmp_path, "m", graphs.SUM), environment=variables) as server:
        wait_until(lambda: server.infer("m", ROW)["y"] == [3] and "warning traces" in server.log)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("OTEL_TRACES_EXPORTER", "zipkin"),
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "thrift"),
        ("OTEL_TRACES_SAMPLER", "jaeger_remote"),
    ],
)
def test_what_weir_cannot_do_is_refused_by_name(monkeypatch, tmp_path, name, value):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"http://{free_address()}")
    monkeypatch.setenv(name, value)
    result = run_weir("serve", save(tmp_path, "m", graphs.SUM), "--http-port", 0)
    assert result.returncode == 2
    assert name in result.stderr and value in result.stderr
