"""The console's pages, used in Chromium as a person would."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from playwright.sync_api import expect

from tests import graphs, text_models
from tests.browser import Viewer, Weir, button, fact, launch, link, pixels, tab, visit
from tests.dumps import probe
from tests.server import Server

pytestmark = pytest.mark.heavy

MARKUP = "<img src=x onerror=alert(1)>"
LOG = """(float[n, 4] x) => (float[n, 4] y) {
    shifted = Add (x, shift)
    logged = Log (shifted)
    y = Neg (logged)
}"""
CLASSIFIER = """(float[n, 3, 8, 8] image) => (float[n, 10] scores) {
    features = Conv (image, kernel)
    active = Relu (features)
    flat = Flatten (active)
    scores = MatMul (flat, head)
}"""
COLOUR = """(float[n, 3, 4, 4] image) => (float[n, 3] colour) <int64[2] axes = {2, 3}> {
    colour = ReduceMean <keepdims = 0> (image, axes)
}"""
ENSEMBLE = """platform: "ensemble" max_batch_size: 4
input { name: "x" data_type: TYPE_FP32 dims: [4] }
output { name: "y" data_type: TYPE_FP32 dims: [4] }
ensemble_scheduling { step {
    model_name: "log" model_version: -1
    input_map { key: "x" value: "x" } output_map { key: "y" value: "y" }
} }"""


def save_log(folder, shift=1):
    names = {"shifted": "/block/inner/Add", "logged": "/block/inner/Log", "y": MARKUP}
    path = graphs.save(folder, "log", LOG, shift=graphs.floats(shift))
    model = onnx.load(path)
    for node in model.graph.node:
        node.name = names[node.name]
    onnx.save(model, path)
    return path


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    save_log(folder)
    graphs.save(folder, "sum", graphs.SUM, {"max_batch": 4})
    weights = {"kernel": graphs.noise(4, 3, 3, 3) / 4, "head": graphs.noise(144, 10) / 8}
    graphs.save(folder, "classifier", CLASSIFIER, **weights)
    version = folder / "colour/1"
    version.mkdir(parents=True)
    graphs.save(version, "model", COLOUR)
    (folder / "colour/labels.txt").write_text("red\ngreen\nblue\n")
    (folder / "colour/config.pbtxt").write_text(
        'backend: "onnxruntime" max_batch_size: 4\n'
        'output { name: "colour" data_type: TYPE_FP32 dims: [3] label_filename: "labels.txt" }'
    )
    (folder / "broken.onnx").write_text("not a model")
    return folder


@pytest.fixture(scope="module")
def server(models, tmp_path_factory):
    with Server(models, "--data-dir", tmp_path_factory.mktemp("data")) as it:
        yield it


def test_from_a_nan_in_a_reply_to_its_operator_and_its_element(page, server):
    visit(page, server)
    link(page, "log").click()
    page.get_by_label("This model").get_by_text("Send a request").click()
    button(page, "Values").click()
    page.get_by_label("Shape").fill("2, 4")
    page.get_by_label("Elements").fill("1 2 3 4\n5 6 -7 8")
    button(page, "Send").click()
    expect(page.get_by_text("Output 'y' holds a NaN.")).to_be_visible()
    button(page, "Find where it began").click()
    expect(page.get_by_label("Details")).to_contain_text("This operator made the first NaN")
    expect(button(page, "Log /block/inner/Log")).to_have_attribute("aria-current", "true")
    link(page, "Go to the element").click()
    page.mouse.move(0, 0)
    expect(page.get_by_label("Element")).to_have_text("[1, 2] = NaN")
    assert pixels(page, [(1, 2)]).tolist() == [[255, 0, 200, 255]]


def test_one_click_turns_the_probe_on_and_one_more_finds_the_nan(page, serve, tmp_path):
    server = serve(save_log(tmp_path), "--data-dir", tmp_path / "data")
    visit(page, server, "graph", model="log")
    button(page, "Turn the probe on").click()
    expect(button(page, "Turn the probe off")).to_be_visible()
    server.infer("log", {"x": graphs.floats([[1, 2, 3, 4]])})
    expect(page.get_by_text("No operator made a NaN")).to_be_visible()
    server.infer("log", {"x": graphs.floats([[1, -2, 3, 4]])})
    link(page, "Go to the latest NaN").click()
    expect(page.get_by_label("Details")).to_contain_text("/block/inner/Log")


def test_scopes_search_keys_and_links(page, server):
    visit(page, server, "graph", model="log")
    expect(button(page, f"Neg {MARKUP}")).to_be_visible()
    assert page.locator("main img").count() == 0
    button(page, "block/inner").press("Enter")
    page.reload()
    expect(button(page, "block/inner")).to_have_attribute("aria-expanded", "false")
    expect(button(page, "Log /block/inner/Log")).to_have_count(0)
    page.keyboard.press("/")
    page.keyboard.type("INNER log")
    page.keyboard.press("Enter")
    expect(button(page, "Log /block/inner/Log")).to_have_attribute("aria-current", "true")


def test_view_goes_to_the_first_divergence_and_its_difference(page, tmp_path):
    for name, shift in [("a", 1), ("b", 1.5)]:
        probe(save_log(tmp_path, shift), out=tmp_path / name, x=graphs.floats([[1, 2, 3, 4]]))
    with Viewer(tmp_path / "a", tmp_path / "b") as viewer:
        visit(page, viewer)
        button(page, "Go to the first divergence").click()
        expect(page.get_by_label("Details")).to_contain_text("/block/inner/Add")
        link(page, "Difference").first.click()
        expect(fact(page, "Minimum")).to_have_text("-0.5")


def test_a_comparison_shows_a_nan_that_only_the_second_run_has(page, tmp_path):
    for name, x in [("ok", [1, 2, 3, 4]), ("nan", [2, -2, -1, 4])]:
        probe(save_log(tmp_path), out=tmp_path / name, x=graphs.floats([x]))
    with Viewer(tmp_path / "ok", tmp_path / "nan") as viewer:
        visit(page, viewer)
        details = page.get_by_label("Details")
        expect(details).to_contain_text("In this capture, no operator made a NaN")
        expect(details).to_contain_text(
            "In the other capture, the first NaN is at /block/inner/Log"
        )
        others = page.get_by_label("Compare with").get_by_role("option")
        expect(others).to_have_text(["Nothing", re.compile("^nan · log · ")])
        log = button(page, "Log /block/inner/Log")
        expect(log.locator(".face.nan.unlike")).to_have_attribute("style", re.compile("55%"))
        log.click()
        expect(details).to_contain_text("differ here in their NaNs or infinities")
        expect(details).to_contain_text("1 NaN in the other")
        expect(details).to_contain_text("at flat index 0, is 2 here and 3 in the other capture")


def test_an_ensemble_offers_its_steps_and_nothing_that_it_lacks(page, serve, tmp_path):
    for name in ["log", "whole"]:
        (tmp_path / name / "1").mkdir(parents=True)
    save_log(tmp_path / "log/1").rename(tmp_path / "log/1/model.onnx")
    (tmp_path / "log/config.pbtxt").write_text('backend: "onnxruntime" max_batch_size: 4')
    (tmp_path / "whole/config.pbtxt").write_text(ENSEMBLE)
    visit(page, serve(tmp_path), "request", model="whole")
    button(page, "Values").click()
    page.get_by_label("Elements").fill("1 2 -7 4")
    button(page, "Send").click()
    expect(page.get_by_text("probe the models of the ensemble's steps")).to_be_visible()
    expect(button(page, "Find where it began")).to_have_count(0)
    expect(button(page, "Run it in this browser")).to_have_count(0)
    expect(link(page, "Graph")).to_have_count(0)
    link(page.get_by_label("Steps"), "log").click()
    link(page, "Graph").click()
    expect(button(page, "Log /block/inner/Log")).to_be_visible()


def test_view_opens_a_dump_with_only_atbs_files(page, tmp_path):
    dump = shutil.copytree(Path(__file__).parent / "formats/dump-v1", tmp_path / "dump")
    for own in [*dump.rglob("operators.jsonl"), *dump.rglob("capture.json")]:
        own.unlink()
    with Viewer(dump) as viewer:
        visit(page, viewer)
        page.locator(".face").last.click()
        link(page, "View").first.click()
        expect(fact(page, "Minimum")).to_have_text("-2")


def test_a_graph_of_two_thousand_operators(page, serve, tmp_path):
    chain = " ".join(f"t{i + 1} = Sin (t{i})" for i in range(2000))
    model = graphs.save(tmp_path, "chain", f"(float[n] t0) => (float[n] t2000) {{ {chain} }}")
    visit(page, serve(model), "graph", model="chain")
    page.get_by_label("Find an operator").fill("t1777")
    page.get_by_role("option", name="Sin t1777").click()
    expect(button(page, "Sin t1777")).to_be_in_viewport()


def largest_difference(page, server, provider):
    visit(page, server, "request", model="classifier")
    button(page, "Send").click()
    button(page, "Run it in this browser").click()
    expect(page.get_by_text("It ran on").or_(page.get_by_role("alert"))).to_contain_text(provider)
    figures = page.get_by_label("Figures")
    expect(figures).to_have_count(2)
    with page.expect_download() as download:
        button(figures.last, "Download .npy").click()
    difference = np.load(download.value.path())
    assert difference.shape == (1, 10)
    shown = page.get_by_role("row", name="scores").get_by_role("cell").first.inner_text()
    assert float(shown) == pytest.approx(np.abs(difference).max(), rel=1e-3)
    return float(shown)


def test_the_browsers_run_matches_the_servers(page, server):
    assert largest_difference(page, server, "WebAssembly") < 1e-4


def test_so_does_its_run_on_webgpu(browser, server):
    with launch(browser.browser_type, "--enable-unsafe-webgpu") as other, tab(other) as page:
        assert largest_difference(page, server, "It ran on WebGPU") < 1e-4


def test_an_image_gets_its_labels_and_the_curl_line_works(page, server, tmp_path):
    page.set_content("<body style='background: rgb(51, 255, 0)'>")
    page.screenshot(path=tmp_path / "green.png")
    visit(page, server, "request", model="colour")
    button(page, "Image").click()
    page.get_by_label("File").set_input_files(tmp_path / "green.png")
    page.get_by_label("Scale to").select_option("unit")
    button(page, "Send").click()
    ranks = page.get_by_label("Highest scores").get_by_role("listitem")
    expect(ranks).to_have_text(["green1", "red0.2", "blue0"])
    printed = subprocess.check_output(page.get_by_label("curl").inner_text(), shell=True)
    assert json.loads(printed)["outputs"][0]["data"] == pytest.approx([0.2, 1, 0])


def test_npy_files_as_numpy_saves_them(page, server, tmp_path):
    visit(page, server, "request", model="sum")
    button(page, ".npy").click()
    x = np.arange(6).reshape(2, 3)
    for i, array in enumerate([x.astype("<f4"), (2 * x).astype(">f8"), np.asfortranarray(3 * x)]):
        np.save(tmp_path / f"{i}.npy", array)
        page.get_by_label("File").set_input_files(tmp_path / f"{i}.npy")
        button(page, "Send").click()
        expect(fact(page, "Maximum")).to_have_text(str(12 * (i + 1)))
    (tmp_path / "cut.npy").write_bytes((tmp_path / "0.npy").read_bytes()[:-1])
    page.get_by_label("File").set_input_files(tmp_path / "cut.npy")
    button(page, "Send").click()
    expect(page.get_by_role("alert")).to_contain_text("needs 24 bytes, and it has 23")


def test_text_is_sent_as_text(page, serve, tmp_path):
    server = serve(text_models.encoder(tmp_path / "encoder"))
    visit(page, server, "request", model="encoder")
    page.get_by_label("Texts").fill("a b")
    button(page, "Send").click()
    (vector,) = server.answer("/embed", inputs=["a b"])
    expect(fact(page, "Argmax")).to_have_text(f"[{np.argmax(vector)}]")


def test_a_models_page_shows_splits_and_padding(page, server):
    visit(page, server)
    expect(page.get_by_role("row", name="broken")).to_contain_text("Unavailable")
    link(page, "sum").click()
    expect(page.get_by_text(server.status("sum")["reason"])).to_be_visible()
    server.infer("sum", {"x": np.ones(75, np.float32)}, {"x": "0,10,21,33,46,60,75"}, id=MARKUP)
    batches = server.get("/weir/models/sum/timeline").json["batches"]
    padded = next(each for each in batches if each["real_elements"] < each["elements"])
    page.get_by_role("button", name=f"Batch {padded['number']}:").click()
    expect(page.get_by_role("row", name=MARKUP).first).to_contain_text("of 6 split")
    share = 1 - padded["real_elements"] / padded["elements"]
    expect(page.get_by_text(f"{share:.0%} of it was padding")).to_be_visible()


def test_a_table_and_a_row_by_its_key(page, server):
    key = 2**63 + 1
    server.request("PUT", "/weir/tables/t", json.dumps({"kind": "sparse", "dim": 3, "rule": "sum"}))
    server.answer("/weir/tables/t/assign", keys=[key], values=[[1, 9.5, 3]])
    visit(page, server, "tables", table="t", key=key)
    expect(fact(page, "Maximum")).to_have_text("9.5")
    page.get_by_label("Row key").fill(str(key + 1))
    page.keyboard.press("Enter")
    expect(page.get_by_text("No row has the key")).to_be_visible()


def test_benchmark_results(page, models, tmp_path):
    sample = Path(__file__).parent / "formats/result-v1.json"
    with Weir("serve", "--http-port", 0, models / "sum.onnx", cwd=tmp_path) as server:
        visit(page, server, "benchmarks")
        expect(page.get_by_text("There are no results")).to_be_visible()
        (tmp_path / "weir-results/run").mkdir(parents=True)
        shutil.copy(sample, tmp_path / "weir-results/run/result.json")
        page.reload()
        for figure in json.loads(sample.read_text())["figures"]:
            expect(page.get_by_role("rowheader", name=figure["name"], exact=True)).to_be_visible()


def test_keys_open_the_pages_and_then_the_model_file(page, serve, models):
    server = serve(models / "sum.onnx", "--api-key", "user", "--admin-key", "admin")

    def enter(key):
        button(page, "Enter a key").click()
        page.get_by_label("API key or admin key").fill(key)
        page.keyboard.press("Enter")

    visit(page, server, "request", model="sum")
    enter("user")
    button(page, "Send").click()
    expect(page.get_by_label("curl")).to_contain_text("Bearer $WEIR_API_KEY")
    button(page, "Run it in this browser").click()
    expect(page.get_by_role("alert")).to_contain_text("takes the admin key")
    enter("admin")
    button(page, "Run it in this browser").click()
    expect(page.get_by_text("It ran on")).to_be_visible()


def test_a_lost_server_is_reported_until_it_is_back(page, models):
    with Server(models / "sum.onnx") as first:
        visit(page, first)
        expect(link(page, "sum")).to_be_visible()
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    expect(page.get_by_role("row", name="sum")).to_contain_text("Unknown")
    with Weir("serve", "--http-port", first.port, models / "log.onnx"):
        expect(link(page, "log")).to_be_visible()
        expect(page.get_by_role("alert")).to_have_count(0)


def test_the_first_page_is_light(page, server):
    sizes = []
    page.on("response", lambda response: sizes.append(int(response.headers["content-length"])))
    visit(page, server)
    expect(link(page, "sum")).to_be_visible()
    assert 10_000 < sum(sizes) < 500_000


def test_the_extremes_of_integers_are_whole(page, tmp_path):
    np.save(tmp_path / "ids.npy", np.array([-987654321012, 123456789]))
    with Viewer(tmp_path / "ids.npy") as viewer:
        visit(page, viewer)
        expect(fact(page, "Minimum")).to_have_text("-987654321012")
        expect(fact(page, "Maximum")).to_have_text("123456789")
