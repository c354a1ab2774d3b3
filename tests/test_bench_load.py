"""`weir bench load` and `weir bench sweep`, against Weir and against mocks."""

import codecs
import json
import signal
import socket
import subprocess
import threading
import time
from pathlib import Path

import numpy as np
import pytest
import yaml

from tests.graphs import ATTENTION, SUM, floats, noise, save
from tests.load_mocks import HttpMock, grpc_mock
from tests.server import WEIR, Server, body_of, run_weir, wait_until

BRIEF = ["--duration", 0.1, "--max-duration", 0.1]
JSON_MODEL = ["--model", "m", "--json-tensors", "--samples", 4]
STRINGS = "(string[n] x) => (string[n] y) { y = Identity (x) }"


class Result:
    def __init__(self, process, results):
        self.status, self.error = process.returncode, process.stderr
        assert self.status in (0, 1, 2), self.error
        if self.status != 2:
            self.folder = Path(self.error.rpartition("results are in ")[2].strip())
            assert self.folder.parent == results
            self.json = json.loads((self.folder / "result.json").read_text())
            self.figures = {figure["name"]: figure["value"] for figure in self.json["figures"]}
            self.notes = "\n".join(self.json["notes"])

    def passed(self):
        assert self.status == 0, self.error + getattr(self, "notes", "")
        return self


@pytest.fixture
def bench(tmp_path):
    def run(*arguments):
        results = tmp_path / "results"
        return Result(run_weir("bench", *arguments, "--warm-up", 0, "--results", results), results)

    return run


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    save(folder, "attention", ATTENTION, table=noise(100, 8))
    save(folder, "sum é", SUM)
    save(folder, "strings", STRINGS)
    with Server(folder) as running:
        running.urls = {
            "http": f"127.0.0.1:{running.port}",
            "grpc": f"grpc://127.0.0.1:{running.grpc_port}",
        }
        yield running


@pytest.fixture
def closed_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.mark.parametrize("model", ["attention", "strings"])
@pytest.mark.parametrize("way", ["http", "http --json-tensors", "grpc"])
def test_made_up_requests_get_the_answers_that_they_get_alone(bench, server, model, way):
    protocol, *flags = way.split()
    flags += ["--length", "lognormal:2,0.5", "--samples", 10, "--rows", 2]
    before = server.statistics(model)["inference_count"]
    load = ["--concurrency", 8, "--queries", 50]
    result = bench("load", server.urls[protocol], "--model", model, *flags, *load).passed()
    assert result.figures["queries"] == 50
    assert server.statistics(model)["inference_count"] - before == 2 * (10 + 50)
    assert "a p99 needs 459, and there were 50" in result.notes


@pytest.mark.parametrize(
    ("flags", "requests"),
    [
        ("--scenario SingleStream", 50),
        ("--scenario multi-stream", 400),
        ("--scenario offline --max-in-flight 7", 50),
        ("--rate 1000", 50),
    ],
)
def test_each_scenario_sends_its_queries(bench, server, flags, requests):
    before = server.statistics("sum é")["inference_count"]
    flags = [*flags.split(), "--queries", 50, "--no-check"]
    result = bench("load", server.urls["http"], "--model", "sum é", *flags).passed()
    assert server.statistics("sum é")["inference_count"] - before == requests
    assert 0 < result.figures["p50 latency"] <= result.figures["p99 latency"]
    assert ("too few queries" in result.notes) == ("SingleStream" not in flags)


def test_several_concurrencies_make_a_curve_that_can_be_compared(bench, server):
    flags = ["--model", "sum é", "--concurrency", "4,1", *BRIEF]
    result = bench("load", server.urls["http"], *flags).passed()
    labels = {point["label"] for point in result.json["series"][0]["points"]}
    assert labels == {"concurrency 1", "concurrency 4"}
    assert result.figures["throughput at concurrency 4"] > 0
    assert "<svg" in (result.folder / "report.html").read_text()
    assert run_weir("bench", "compare", result.folder, result.folder).returncode == 0


def test_a_stall_of_a_second_shows_in_the_p99(bench):
    """With one request in flight only one is slow to answer, but two hundred are overdue."""
    with HttpMock(lambda number, _: time.sleep(1) if number == 100 else None) as mock:
        load = ["--rate", 200, "--queries", 460, "--max-in-flight", 1, "--latency-bound", 500]
        result = bench("load", mock.url, *JSON_MODEL, *load)
    assert result.figures["p99 latency"] > 900
    assert result.status == 1
    assert "the p99 latency is over the bound of 500 ms" in result.notes


def test_the_search_stays_under_what_the_server_can_do(bench):
    with HttpMock(lambda *_: time.sleep(0.002)) as mock:
        load = [*JSON_MODEL, "--queries", 60, "--max-in-flight", 8]
        found = bench("load", mock.url, *load, "--latency-bound", 60_000).passed()
    with HttpMock() as mock:
        hopeless = bench("load", mock.url, *JSON_MODEL, *BRIEF, "--latency-bound", 0.001)
    assert found.figures["peak rate"] > 0
    assert found.figures["throughput"] <= 500
    assert len(found.json["series"][0]["points"]) > 1
    assert hopeless.status == 1
    assert "no rate met the bound" in hopeless.notes


def spoil(number, reply):
    reply["outputs"][0]["data"][1] += 0.01 * (number == 9)


@pytest.mark.parametrize(
    ("tamper", "note"),
    [
        (spoil, "1 of 20 requests got a wrong answer; the first was request 1: output 'y': elem"),
        (lambda n, reply: reply.clear() if n == 9 else None, 'the reply has no "outputs"'),
        (lambda n, reply: 503 if n == 9 else None, "1 of 20 requests failed; the first was req"),
        (lambda n, reply: 1 / (n - 9) and None, "the server closed the connection"),
    ],
)
def test_one_bad_reply_is_a_finding(bench, tamper, note):
    with HttpMock(tamper) as mock:
        result = bench("load", mock.url, *JSON_MODEL, "--queries", 20)
    assert (result.status, result.json["outcome"]) == (1, "failed")
    assert note in result.notes


def test_the_tolerance_can_be_widened(bench):
    with HttpMock(spoil) as mock:
        bench("load", mock.url, *JSON_MODEL, "--queries", 20, "--tolerance", 0.02).passed()


def test_a_server_that_goes_silent_is_a_finding(bench):
    over = threading.Event()
    with HttpMock(lambda *_: over.wait() and None) as mock:
        result = bench("load", mock.url, *JSON_MODEL, "--no-check", "--timeout", 0.5)
        over.set()
    assert result.status == 1
    assert "no reply for 0.5 s" in result.notes


@pytest.mark.parametrize("framing", ["chunks", "closing"])
def test_replies_need_not_give_their_length(bench, framing):
    with HttpMock(framing=framing) as mock:
        bench("load", mock.url, *JSON_MODEL, "--queries", 20, "--concurrency", 2).passed()


def test_replies_are_held_to_files(bench, server, tmp_path):
    x = floats([[1, 2], [3, 4]])
    np.save(tmp_path / "x.npy", x)
    np.savez(tmp_path / "in.npz", x=x.astype(">f4", order="F"))
    np.savez(tmp_path / "sums.npz", y=floats([3, 7]))
    np.savez(tmp_path / "negated.npz", y=-x)
    (tmp_path / "body.json").write_text(json.dumps(json.loads(body_of({"x": x})), indent=2))

    def load(url, model, expected, *source):
        expect = ["--expect", tmp_path / expected]
        return bench("load", url, "--model", model, *source, *expect, "--queries", 3)

    load(server.urls["grpc"], "sum é", "sums.npz", "--input", f"x={tmp_path}/x.npy").passed()
    load(server.urls["http"], "sum é", "sums.npz", "--bodies", tmp_path / "body.json").passed()
    wrong = load(server.urls["http"], "sum é", "negated.npz", "--input", tmp_path / "in.npz")
    assert "output 'y': it is FP32 [2], not FP32 [2, 2]" in wrong.notes
    with grpc_mock() as url:
        load(url, "m", "negated.npz", "--input", tmp_path / "in.npz").passed()


def test_bodies_go_as_they_are_to_any_path_and_replies_are_kept(bench, tmp_path):
    bodies = [b'{"input": "a"}', b'{"input": "\xc3\xa9"}', b'{"input": NaN}']
    file = tmp_path / "bodies.jsonl"
    file.write_bytes(codecs.BOM_UTF8 + b"\r\n".join(bodies) + b"\r\n\r\n")
    with HttpMock(lambda number, reply: reply.update(number=number)) as mock:
        flags = ["--bodies", file, "--queries", 3, "--keep-replies"]
        result = bench("load", mock.url + "/v1/embeddings?a=b", *flags).passed()
    assert mock.received == [("/v1/embeddings?a=b", body) for body in bodies]
    assert json.loads((result.folder / "replies/2").read_text())["number"] == 2


def test_keys_and_tls(bench, serve, identity, tmp_path):
    certificate, key = identity
    tls = ["--tls-cert", certificate, "--tls-key", key]
    server = serve(save(tmp_path, "m", SUM), "--api-key", "open-sesame", *tls)
    for url in f"https://127.0.0.1:{server.port}", f"grpcs://127.0.0.1:{server.grpc_port}":
        load = ["load", url, "--model", "m", "--samples", 2, "--queries", 9, "--concurrency", 3]
        result = bench(*load, "--ca-file", certificate, "--api-key", "open-sesame").passed()
        assert "sesame" not in json.dumps(result.json)
        assert "key" in bench(*load, "--ca-file", certificate).error
        assert "certificate" in bench(*load, "--api-key", "open-sesame").error.lower()


@pytest.mark.parametrize("protocol", ["http", "grpc"])
def test_what_is_missing_is_named_first(bench, server, closed_port, protocol, tmp_path):
    url = f"{protocol}://127.0.0.1:{closed_port}"
    for arguments, words in (
        ([url, "--model", "m"], [url, "refused"]),
        ([server.urls[protocol], "--model", "absent"], ["'absent'", "no model"]),
        ([server.urls[protocol], "--model", "attention", "--ids", 999], ["--ids"]),
    ):
        result = bench("load", *arguments)
        assert result.status == 2
        assert all(word in result.error for word in words), result.error
    assert not (tmp_path / "results").exists()


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("", "give --model, or --bodies"),
        ("--model m --scenario burst", "one of concurrency, single-stream"),
        ("--model m --scenario server", "needs --rate, or --latency-bound"),
        ("--model m --rate nan", "from 0.001 to"),
        ("--model m --rate 5 --concurrency 2", "--concurrency is for the scenario"),
        ("--model m --length uniform:9", "--length must be"),
        ("--model m --duration 5 --max-duration 1", "at least --duration"),
        ("--model m --input TMP/x.npy", "give it as NAME="),
        ("--model m --expect y=TMP/x.npy", "a reply for each request"),
        ("--bodies TMP/bad.jsonl", "line 2 is '{oops'"),
        ("--model m --ca-file TMP/absent.pem", "absent.pem"),
        ("--bodies TMP/absent.json", "absent.json"),
    ],
)
def test_bad_arguments_are_named(bench, closed_port, tmp_path, flags, words):
    np.save(tmp_path / "x.npy", floats([1]))
    (tmp_path / "bad.jsonl").write_text("{}\n{oops\n")
    flags = [flag.replace("TMP", str(tmp_path)) for flag in flags.split()]
    result = bench("load", f"127.0.0.1:{closed_port}", *flags)
    assert result.status == 2
    assert words in result.error


def test_a_sweep_leaves_the_users_file_alone_unless_asked(bench, tmp_path):
    """The file's delay holds back any batch that is not full, so max_batch 1 must win."""
    model = save(tmp_path, "m", SUM)
    settings = tmp_path / "weir.yaml"
    mine = "# Mine\nmax_batch: 16\nmax_delay_ms: 600\naudit: false\n"
    settings.write_text(mine)
    sweep = ["sweep", model, "--workers", 1, "--threads", 1, "--max-batch", "1", "--no-check"]
    sweep += ["--concurrency", 2, "--queries", 2]

    result = bench(*sweep).passed()
    best = (result.folder / "weir.yaml").read_text()
    assert best.startswith("# Mine\n")
    assert yaml.safe_load(best) == yaml.safe_load(mine) | dict(workers=1, threads=1, max_batch=1)
    assert len(result.figures) == 2
    assert settings.read_text() == mine

    result = bench(*sweep, "--apply").passed()
    assert settings.read_text() == best
    assert (result.folder / "weir.yaml.before").read_text() == mine
    assert not (result.folder / "server").exists()


def test_a_sweep_names_a_model_that_does_not_load(bench, tmp_path):
    (tmp_path / "m.onnx").write_text("not a model")
    result = bench("sweep", tmp_path / "m.onnx")
    assert result.status == 2
    assert "no model could be loaded" in result.error
    assert not list((tmp_path / "results").iterdir())


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_a_sweeps_server_ends_with_it(tmp_path, stop):
    command = [WEIR, "bench", "sweep", save(tmp_path, "m", SUM), "--results", tmp_path / "results"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as sweep:
        children = Path(f"/proc/{sweep.pid}/task/{sweep.pid}/children")
        status = Path(f"/proc/{wait_until(children.read_text).strip()}/status")
        sweep.send_signal(stop)
        output = sweep.communicate()[0]

    def has_ended():
        try:
            return "zombie" in status.read_text()
        except OSError:
            return True

    wait_until(has_ended)
    if stop == signal.SIGTERM:
        assert (sweep.returncode, "interrupted" in output) == (128 + stop, True)
