"""The Grafana dashboard asks only for what /metrics has, and the metrics tell what happened."""

import collections
import json
import re
from pathlib import Path

import promql_parser

from tests import graphs
from tests.graphs import floats, save
from tests.grpc_clients import client_of, grpc_inputs
from tests.processes import metric, samples_of
from tests.table_site import ServedTable

DASHBOARD = json.loads((Path(__file__).parent.parent / "deploy/grafana.json").read_text())


def labels_of(expression, exposed):
    """The labels of what a query gives. Each one that it names must be there to name."""
    if isinstance(expression, promql_parser.MatrixSelector):
        return labels_of(expression.vector_selector, exposed)
    if isinstance(expression, promql_parser.VectorSelector):
        assert expression.name in exposed
        assert {each.name for each in expression.matchers.matchers} <= exposed[expression.name]
        return exposed[expression.name]
    if isinstance(expression, promql_parser.AggregateExpr):
        kept = set(expression.modifier.labels if expression.modifier else [])
        assert kept <= labels_of(expression.expr, exposed)
        return kept
    if isinstance(expression, promql_parser.BinaryExpr):
        assert labels_of(expression.lhs, exposed) == labels_of(expression.rhs, exposed)
        return labels_of(expression.lhs, exposed)
    return labels_of(expression.args[-1], exposed)


def test_every_query_finds_its_metrics_and_labels(serve, tmp_path):
    server = serve(save(tmp_path, "m", graphs.SUM), "--data-dir", tmp_path / "data")
    ServedTable(server, "t", dim=1)
    exposed = collections.defaultdict(lambda: {"instance"})  # Prometheus adds that one.
    for sample in samples_of(server):
        exposed[sample.name].update(sample.labels)
    # The parser takes Triton's counters to end in _total, as Prometheus itself does not.
    text = server.get("/metrics").body.decode()
    names = set(re.findall(r"^\w+", text, re.MULTILINE))
    exposed = {name: exposed.get(name) or exposed[f"{name}_total"] for name in names}

    targets = [target for panel in DASHBOARD["panels"] for target in panel["targets"]]
    assert len(targets) > 10
    for target in targets:
        query = promql_parser.parse(target["expr"].replace("$__rate_interval", "1m"))
        assert set(re.findall(r"{{(\w+)}}", target["legendFormat"])) <= labels_of(query, exposed)
    for variable in DASHBOARD["templating"]["list"][1:]:
        name, label = re.fullmatch(r"label_values\((\w+), (\w+)\)", variable["query"]).groups()
        assert label in exposed[name]


def test_statuses_are_counted_by_route_and_failed_reloads_by_model(serve, tmp_path):
    model = save(tmp_path, "m", graphs.SUM)
    server = serve(model)
    for name, inputs in ("m", "x"), ("m", "x"), ("m", "z"), ("absent", "x"):
        server.infer(name, {inputs: floats([[1]])})
    server.get("/no/such/route")
    with client_of(server) as client:
        client.infer("m", grpc_inputs(x=floats([[1]])))
    model.write_bytes(b"half a model")
    assert server.post("/v2/repository/models/m/load").status == 400

    counts = {
        (each.labels["transport"], each.labels["route"], each.labels["status"]): each.value
        for each in samples_of(server)
        if each.name == "weir_responses_total"
    }
    assert counts == {
        ("http", "/v2/models/{model}/infer", "200"): 2,
        ("http", "/v2/models/{model}/infer", "400"): 1,
        ("http", "/v2/models/{model}/infer", "404"): 1,
        ("http", "/v2/repository/models/{name}/load", "400"): 1,
        ("http", "", "404"): 1,
        ("grpc", "/inference.GRPCInferenceService/ModelInfer", "0"): 1,
    }
    assert metric(server, "weir_model_failed_reloads_total", model="m") == 1
    assert metric(server, "weir_model_loads_total", model="m") == 1
