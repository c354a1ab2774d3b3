"""The routes that the console stands on."""

import gzip
import http.client
import io
import json
import shutil

import numpy as np
import pytest

from tests import browser, graphs
from tests.browser import Viewer
from tests.dumps import probe
from tests.server import Server, run_weir

LOG = "(float[n, 3] x) => (float[n, 3] y) { shifted = Neg (x) y = Log (shifted) }"
X = graphs.floats([[-1, -2, -4], [-8, 5, -3]])
ADMIN = {"Authorization": "Bearer admin"}


def fetch(server, path, body=None, headers=None):
    """The response and its bytes. `path` is sent as it is."""
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=300)
    connection.request("GET" if body is None else "POST", path, body, headers or {})
    response = connection.getresponse()
    content = response.read()
    connection.close()
    return response, content


def answer(server, path, body=None, headers=None):
    response, content = fetch(server, path, body, headers)
    assert response.status == 200, content
    return np.load(io.BytesIO(content)) if content.startswith(b"\x93") else json.loads(content)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("console")
    model = graphs.save(folder, "log", LOG)
    probe(model, out=folder / "a", x=X)
    probe(model, out=folder / "b", x=X * 2)
    graphs.save(folder, "sum", graphs.SUM, {"max_batch": 4})
    return folder


@pytest.fixture(scope="module")
def server(folder):
    keys = ["--api-key", "user", "--admin-key", "admin"]
    with Server(folder / "log.onnx", folder / "sum.onnx", "--data-dir", folder / "a", *keys) as it:
        yield it


@pytest.fixture(scope="module")
def viewer(folder):
    with Viewer(folder / "a", folder / "b") as it:
        yield it


def names(viewer):
    return sorted(dump["name"] for dump in answer(viewer, "/weir/dumps")["dumps"])


def test_the_page_needs_no_key_and_comes_in_any_coding(server):
    response, plain = fetch(server, "/")
    assert response.headers["Content-Type"] == "text/html; charset=utf-8"
    assert "default-src 'none'" in response.headers["Content-Security-Policy"]
    assert b"<title>Weir</title>" in plain
    for accepted in ("gzip", "gzip, deflate, br"):
        response, packed = fetch(server, "/", headers={"Accept-Encoding": accepted})
        assert response.headers["Content-Encoding"] == "gzip"
        assert gzip.decompress(packed) == plain
    assert b"preact" in fetch(server, "/console/notices.txt")[1]


@pytest.mark.parametrize("name", ["..%2Fconsole%2Findex.html", "index.html%00.js", "no.js", ".."])
def test_only_the_consoles_own_files_are_served(server, name):
    assert fetch(server, f"/console/{name}")[0].status == 404


def test_a_server_without_the_console_says_so(tmp_path, folder, monkeypatch):
    (tmp_path / "bin").mkdir()
    monkeypatch.setattr(browser, "WEIR", shutil.copy(browser.WEIR, tmp_path / "bin"))
    with Viewer(folder / "a") as bare:
        assert b"console is not installed" in fetch(bare, "/")[1]


def test_what_reveals_weights_or_requests_takes_the_admin_key(server):
    user = {"Authorization": "Bearer user"}
    private = [f"/weir/models/log/{part}" for part in ("timeline", "graph", "file")]
    private += [f"/weir/dumps/{part}" for part in ("", "operators", "difference", "figures")]
    for path in [*private, "/weir/dumps/tensor", "/weir/results"]:
        assert [fetch(server, path, None, key)[0].status for key in ({}, user)] == [401, 403], path
    assert fetch(server, "/weir/dumps/slice", "{}", user)[0].status == 403
    assert fetch(server, "/weir/models")[0].status == 401
    listed = answer(server, "/weir/models", None, user)["models"]
    assert [(each["name"], each["state"]) for each in listed] == [
        ("log", "READY"),
        ("sum", "READY"),
    ]


def test_a_models_graph_and_file(server, folder):
    operators = answer(server, "/weir/models/log/graph", None, ADMIN)["operators"]
    assert [(each["type"], each["inputs"][0]["name"]) for each in operators] == [
        ("Neg", "x"),
        ("Log", "shifted"),
    ]
    file = fetch(server, "/weir/models/log/file", None, ADMIN)[1]
    assert file == (folder / "log.onnx").read_bytes()


def test_the_timeline_shows_splits_and_keeps_only_the_latest(server):
    def send(rows):
        x = {"name": "x", "datatype": "FP32", "shape": [rows, 3], "data": [1] * 3 * rows}
        answer(server, "/v2/models/sum/infer", json.dumps({"id": "long", "inputs": [x]}), ADMIN)
        return answer(server, "/weir/models/sum/timeline", None, ADMIN)["batches"]

    parts = [part for batch in send(6) for part in batch["parts"]]
    fields = ("id", "begin", "end", "request_samples", "lengths")
    assert sorted([part[key] for key in fields] for part in parts) == [
        ["long", 0, 4, 6, [3]],
        ["long", 4, 6, 6, [3]],
    ]
    assert [batch["number"] for batch in send(400)] == list(range(38, 102))


def test_a_dumped_tensor_whole_by_slice_and_in_figures(viewer):
    which = f"?dump={names(viewer)[0]}&operator=1&tensor="
    np.testing.assert_array_equal(answer(viewer, f"/weir/dumps/tensor{which}input0"), -X)
    transposed = json.dumps({"rows": [0, 1, 2], "columns": [0, 3, 6]})
    np.testing.assert_array_equal(
        answer(viewer, f"/weir/dumps/slice{which}input0", transposed), np.c_[-X.T, np.zeros(3)]
    )
    figures = answer(viewer, f"/weir/dumps/figures{which}output0")
    assert (figures["first_nan"], figures["finite"]["argmax"]) == (4, 3)
    assert sum(figures["finite"]["histogram"]) == 5


def test_argmax_passes_over_nan_among_millions(viewer):
    values = graphs.noise(2_000_000)
    values[[0, 7]] = np.nan, np.inf
    file = io.BytesIO()
    np.save(file, values)
    finite = answer(viewer, "/weir/figures", file.getvalue())["finite"]
    assert finite["argmax"] == 8 + np.argmax(values[8:])


def test_the_difference_is_that_of_weir_compare(viewer, folder):
    a, b = names(viewer)
    expected = json.loads(run_weir("compare", folder / "a", folder / "b", "--json").stdout)
    assert answer(viewer, f"/weir/dumps/difference?a={a}&b={b}") == expected
    assert expected["first_divergence"]["node"] == "shifted"


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ("", 400, "not valid JSON"),
        ("[]", 400, "'rows'"),
        ('{"rows": [-1], "columns": [0]}', 400, "whole numbers"),
        ('{"rows": [0], "columns": [1e3]}', 400, "whole numbers"),
        (json.dumps({"rows": [0] * 2049, "columns": [0] * 2048}), 413, "2049 by 2048"),
    ],
    ids=range(5),
)
def test_a_bad_slice_is_refused(viewer, body, status, cause):
    path = f"/weir/dumps/slice?dump={names(viewer)[0]}&operator=1&tensor=output0"
    response, content = fetch(viewer, path, body)
    assert response.status == status
    assert cause in json.loads(content)["error"]


def test_no_name_leaves_the_root(folder, tmp_path):
    root = shutil.copytree(folder / "a", tmp_path / "a")
    outside = next(shutil.copytree(folder / "b", tmp_path / "b").glob("*/data/*/0"))
    (root / "link").symlink_to(outside)
    stray = next(root.glob("*/data/*/0/1_y/after/outtensor0.bin"))
    stray.unlink()
    stray.symlink_to(outside / "1_y/after/outtensor0.bin")
    with Viewer(root) as viewer:
        for name in ("0/link", f"0/../{outside.relative_to(tmp_path)}", f"0/{outside}", "1", ""):
            assert fetch(viewer, f"/weir/dumps/operators?dump={name}")[0].status == 404, name
        (name,) = names(viewer)
        assert "outside" in answer(viewer, f"/weir/dumps/operators?dump={name}")["problems"][0]
        tensor = f"/weir/dumps/tensor?dump={name}&operator=1&tensor=output0"
        assert fetch(viewer, tensor)[0].status == 404
        assert fetch(viewer, f"/weir/dumps/difference?a={name}&b={name}")[0].status == 400


def test_view_refuses_what_is_no_dump(tmp_path):
    (tmp_path / "notes.txt").write_text("hello")
    for path, cause in [("absent", "no file or folder"), ("", "no finished"), ("notes.txt", "not")]:
        result = run_weir("view", tmp_path / path)
        assert result.returncode == 2
        assert cause in result.stderr
