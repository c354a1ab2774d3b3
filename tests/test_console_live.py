"""The console shows what the server holds now, under its own name."""

import json
import shutil
import threading
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

from tests import graphs
from tests.browser import Weir, button, fact, link, tab, visit
from tests.dumps import probe
from tests.server import Server
from tests.test_on_demand import ask, loaded, save_models
from tests.valkey_nodes import Node

pytestmark = pytest.mark.heavy


@pytest.fixture(params=["disk", "valkey"])
def tables(request, tmp_path):
    if request.param == "disk":
        with Server("--data-dir", tmp_path) as server:
            yield server
        return
    with Node(tmp_path / "valkey") as node, Server("--valkey", node.url) as server:
        yield server


def test_rows_are_looked_up_afresh_and_never_in_another_table(page, tables):
    for name, value in ("first", 1), ("second", 20):
        settings = json.dumps({"kind": "sparse", "dim": 2, "rule": "sum"})
        assert tables.request("PUT", f"/weir/tables/{name}", settings).status < 300
        tables.answer(f"/weir/tables/{name}/assign", keys=[5], values=[[0, value]])
    visit(page, tables, "tables", table="first", key=5)
    expect(fact(page, "Maximum")).to_have_text("1")
    tables.answer("/weir/tables/first/assign", keys=[5], values=[[0, 3]])
    button(page, "Look up").click()
    expect(fact(page, "Maximum")).to_have_text("3")

    link(page, "second").click()
    expect(page.get_by_label("Row key")).to_have_value("")
    page.get_by_label("Row key").fill("6")
    page.go_back()
    expect(page.get_by_label("Row key")).to_have_value("5")
    expect(fact(page, "Maximum")).to_have_text("3")
    assert tables.request("DELETE", "/weir/tables/first").status < 300
    expect(page.get_by_text("There is no table first")).to_be_visible()
    expect(page.get_by_label("Figures")).to_have_count(0)


def test_an_open_model_is_replaced_and_then_unloaded(page, serve, tmp_path):
    (tmp_path / "m/1").mkdir(parents=True)
    graphs.save(tmp_path / "m/1", "model", "(float[n, 3] old) => (float[n, 3] y) { y = Neg (old) }")
    server = serve(tmp_path)
    visit(page, server, "model", model="m/1")
    expect(page.get_by_role("rowheader", name="old")).to_be_visible()
    graphs.save(tmp_path / "m/1", "model", "(float[n, 5] new) => (float[n, 5] y) { y = Neg (new) }")
    assert server.post("/v2/repository/models/m/load").status == 200
    expect(page.get_by_role("rowheader", name="new")).to_be_visible()
    assert server.post("/v2/repository/models/m/unload").status == 200
    expect(page.get_by_role("alert")).to_contain_text("unloaded")
    expect(page.get_by_role("rowheader", name="new")).to_have_count(0)


def test_an_open_page_does_not_bring_an_evicted_model_back(page, serve, tmp_path):
    save_models(tmp_path, 8, 20)
    server = serve(tmp_path, "--on-demand", "--max-memory", "200MB")
    ask(server, 0)
    visit(page, server, "model", model="m0")
    expect(page.get_by_role("rowheader", name="ids")).to_be_visible()
    with page.expect_response("**/m0/ready"):
        for number in range(1, 8):
            ask(server, number)
    expect(page.get_by_role("rowheader", name="ids")).to_be_visible()
    assert "m0" not in loaded(server)


def test_two_benchmark_runs_share_a_plot(page, tmp_path):
    result = json.loads((Path(__file__).parent / "formats/result-v1.json").read_text())
    result["figures"] += [result["figures"][1] | {"name": f"figure {i}"} for i in range(18)]
    for name, rate in ("before", 1000), ("after", 1250):
        result["figures"][0]["value"], result["settings"]["threads"] = rate, name
        (tmp_path / "weir-results" / name).mkdir(parents=True)
        (tmp_path / "weir-results" / name / "result.json").write_text(json.dumps(result))
    with Weir("serve", "--http-port", 0, cwd=tmp_path) as server:
        visit(page, server, "benchmarks", run="absent")
        expect(page.get_by_text("There is no run absent")).to_be_visible()
        expect(page.locator(".plot")).to_have_count(0)
        page.locator("a[href$=after]").click()
        page.get_by_label("Compare with").select_option(label="before")
        expect(page.locator(".plot polyline")).to_have_count(2)
        expect(page.get_by_role("row", name="throughput")).to_contain_text("+25%")
        expect(page.get_by_role("row", name="threads")).to_contain_text("afterbefore")
        figures = page.locator(".card .table").first
        assert figures.evaluate("table => table.scrollHeight == table.clientHeight")


def test_a_batch_of_many_parts_and_a_busy_timeline(page, serve, tmp_path):
    server = serve(graphs.save(tmp_path, "sum", graphs.SUM, {"max_batch": 256}))
    ends = np.cumsum([0] + [20, 21] * 100)
    server.infer("sum", {"x": np.ones(ends[-1], np.float32)}, {"x": ",".join(map(str, ends))})
    visit(page, server, "model", model="sum")
    batch = page.get_by_role("button", name="Batch 0: 200 samples")
    expect(batch.locator("i:not(.split)")).to_have_count(200)
    batch.click()
    expect(page.get_by_role("cell", name="200 of 200")).to_have_text("200 of 200")
    button(page, "Resume").click()

    stop = threading.Event()

    def keep_busy():
        while not stop.wait(0.005):
            server.infer("sum", {"x": np.ones((1, 3), np.float32)})

    (traffic := threading.Thread(target=keep_busy)).start()
    try:
        expect(batch).to_have_count(0)
        columns = page.locator(".timeline button")
        for hold in columns.last.focus, button(page, "Pause").click:
            hold()
            label = columns.last.get_attribute("aria-label")
            for _ in range(2):
                page.wait_for_event("response", lambda response: "timeline" in response.url)
            expect(columns.last).to_have_attribute("aria-label", label)
    finally:
        stop.set()
        traffic.join()


def save_chain(folder):
    chain = " ".join(f"t{i + 1} = Sin (t{i})" for i in range(248))
    return graphs.save(folder, "chain", f"(float[n] t0) => (float[n] t248) {{ {chain} }}")


def test_every_match_can_be_reached_and_an_operator_deselected(page, serve, tmp_path):
    visit(page, serve(save_chain(tmp_path)), "graph", model="chain")
    page.get_by_label("Find an operator").fill("sin")
    options = page.get_by_role("listbox").get_by_role("option")
    for drawn in 100, 200, 248:
        expect(options).to_have_count(drawn)
        options.last.scroll_into_view_if_needed()
    options.last.click()
    operator = button(page, "Sin t248")
    for deselect in (
        button(page, "Deselect").click,
        lambda: operator.press("Escape"),
        operator.click,
    ):
        expect(operator).to_have_attribute("aria-current", "true")
        deselect()
        expect(page.get_by_label("Details")).to_contain_text("248 operators")
        operator.click()


def test_every_page_fits_a_phone_over_weirs_own_tls(browser, identity, tmp_path):
    model = save_chain(tmp_path)
    for x in 1, 2:
        probe(model, out=tmp_path, t0=graphs.floats([x, 2, 3]))
    (tmp_path / "weir-results/run").mkdir(parents=True)
    sample = Path(__file__).parent / "formats/result-v1.json"
    shutil.copy(sample, tmp_path / "weir-results/run/result.json")
    flags = ["--tls-cert", identity[0], "--tls-key", identity[1], "--data-dir", tmp_path]
    with (
        Weir("serve", "--http-port", 0, model, *flags, cwd=tmp_path) as server,
        tab(browser) as page,
    ):
        server.url = f"https://127.0.0.1:{server.port}/"
        page.set_viewport_size({"width": 360, "height": 740})
        a, b = (f"0/data/{each.parent.name}/0" for each in tmp_path.glob("atb*/data/*/0"))
        tensor = {"dump": a, "operator": 3, "tensor": "output0", "b_dump": b}
        for name, params, shown in [
            ("models", {}, "tbody"),
            ("model", {"model": "chain"}, ".facts"),
            ("request", {"model": "chain"}, "form"),
            ("graph", {"model": "chain", "dump": a, "against": b}, ".notice.warn"),
            ("tensor", tensor, ".histogram"),
            ("captures", {}, "tbody"),
            ("benchmarks", {}, ".plot"),
        ]:
            visit(page, server, name, **params)
            expect(page.locator(shown).first).to_be_visible()
            widths = "() => ['html', 'main'].map(tag => document.querySelector(tag).scrollWidth)"
            assert max(page.evaluate(widths)) <= 360, name
