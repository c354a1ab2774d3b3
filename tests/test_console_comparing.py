"""The console shows what `weir compare` finds, for every kind of dump."""

import re
import shutil

import numpy as np
import pytest
from playwright.sync_api import expect

from tests import graphs, lowered, reference
from tests.browser import Viewer, button, fact, link, pixels, visit
from tests.dumps import probe
from tests.lowered import CHANNEL, TOKENS, compare_models
from tests.test_compare import SAMPLES, chain, compare, execution_of, needs_samples

pytestmark = pytest.mark.heavy


def details(page):
    return page.get_by_label("Details")


@pytest.mark.parametrize("layer", range(6))
@pytest.mark.parametrize(("lower", "scale"), [(lowered.dynamic, 300), (lowered.half, 500_000)])
def test_a_fault_in_minilm_is_ranked_first_and_leads_to_its_channel(
    page, tmp_path, layer, lower, scale
):
    model = lowered.minilm_with_outlier(tmp_path, layer, scale)
    report = compare_models(model, lower(model, tmp_path / "copy.onnx"), TOKENS, "--out", tmp_path)
    node = report["largest_loss"]["node"]
    assert node.startswith(f"/encoder/layer.{layer}/attention/")
    with Viewer(tmp_path / "a", tmp_path / "b") as viewer:
        visit(page, viewer)
        expect(page.get_by_label("Largest losses").get_by_role("listitem").first).to_contain_text(
            node
        )
        expect(page.get_by_label("Nodes to leave out")).to_have_text("\n".join(report["leave_out"]))
        chart = page.get_by_label("Error along the model's depth")
        chart.get_by_role("button", name=f"1. {node} adds").click()
        expect(button(page, f"MatMul {node}")).to_have_attribute("aria-current", "true")
        link(page, f"Go to channel {CHANNEL}").click()
        page.mouse.move(0, 0)
        expect(page.get_by_label("Element")).to_contain_text(f", {CHANNEL}] = ")


def test_codes_are_subtracted_as_real_numbers_and_partners_are_named(page, tmp_path):
    model = lowered.perceptron(tmp_path)
    copy = lowered.operators(model, tmp_path / "copy.onnx", reduce_range=True)
    row = lowered.outputs_of(compare_models(model, copy, lowered.ROWS, "--out", tmp_path))["third"]
    with Viewer(tmp_path / "a", tmp_path / "b") as viewer:
        visit(page, viewer)
        button(page, "MatMul third").click()
        expect(details(page)).to_contain_text("Against third_quantized of third_quant, dequantized")
        link(page, "Difference").first.click()
        ends = [abs(float(fact(page, end).inner_text())) for end in ("Minimum", "Maximum")]
        assert max(ends) == pytest.approx(row["max_absolute_error"], rel=1e-5)


@pytest.mark.parametrize("order", [1, -1], ids=["onnx first", "pytorch first"])
def test_an_onnx_dump_against_a_pytorch_one(page, tmp_path, order):
    x = reference.call("probe_torch", case="export", out=tmp_path, dynamo=False)
    probe(tmp_path / "net.onnx", out=tmp_path / "graph", x=np.float32(x))
    dumps = [tmp_path / "graph", tmp_path / "changed"][::order]
    first = compare(*dumps)["first_divergence"]
    with Viewer(*dumps) as viewer:
        visit(page, viewer)
        button(page, "Go to the first divergence").click()
        ours, theirs = [first["other_node"], first["node"]][::order]
        expect(details(page).locator("header p")).to_have_text(ours)
        expect(details(page)).to_contain_text(f" of {theirs}")


def test_two_archives(page, tmp_path):
    np.savez(tmp_path / "a.npz", x=[1.0], y=[2.0, 3.0])
    np.savez(tmp_path / "b.npz", y=[2.0, 5.0], x=[1.0])
    with Viewer(tmp_path / "a.npz", tmp_path / "b.npz") as viewer:
        visit(page, viewer)
        button(page, "Go to the first divergence").click()
        link(page, "Difference").click()
        expect(fact(page, "Minimum")).to_have_text("-2")


def test_executions_pair_in_order_however_many_there_are(page, tmp_path):
    a, b = (execution_of(chain(tmp_path / name)) for name in "ab")
    for number in range(1, 210):
        shutil.copytree(a, a.with_name(str(number)), copy_function=shutil.copy).touch()
    shutil.copytree(execution_of(chain(tmp_path / "c", bias=0)), b.with_name("1"))
    shutil.copytree(b, b.with_name("2"))
    with Viewer(tmp_path / "a", tmp_path / "b") as viewer:
        visit(page, viewer)
        for label in "Capture", "Compare with":
            chosen = page.get_by_label(label, exact=True).locator("option:checked")
            expect(chosen).to_have_text(re.compile("/1$"))
        expect(page.get_by_label("Largest losses")).to_contain_text("1. shift")


@needs_samples
def test_msprobes_figures_give_way_to_the_tensors_own(page):
    with Viewer(SAMPLES / "basic") as viewer:
        visit(page, viewer)
        for name, mark in ("AllNan", "nan"), ("NegNan", "nan"), ("NegInf", "inf"):
            expect(button(page, f"{name} {name}").locator(f".face.{mark}")).to_have_count(1)
        for name, text in ("AllNan", "2 NaN"), ("NegInf", "float32 [2]"):
            button(page, f"{name} {name}").press("Enter")
            expect(details(page)).to_contain_text(text)
            expect(details(page)).not_to_contain_text("e+38")


def test_a_large_difference_is_worked_out_whole(page, tmp_path):
    a = graphs.noise(1500, 2000).round()
    np.save(tmp_path / "a.npy", a)
    a[1001, 1333] -= 100
    np.save(tmp_path / "b.npy", a)
    with Viewer(tmp_path / "a.npy", tmp_path / "b.npy") as viewer:
        visit(page, viewer)
        expect(fact(page, "Maximum")).to_have_text("100")
        button(page, "Go to argmax").click()
        page.mouse.move(0, 0)
        expect(page.get_by_label("Element")).to_have_text("[1001, 1333] = 100")


def test_subtracting_picks_the_tensor_of_the_same_name(page, tmp_path):
    bodies = {"old": "y = Neg (x)", "new": "twice = Add (x, x) y = Neg (twice)"}
    for name, body in bodies.items():
        (tmp_path / name / "m").mkdir(parents=True)
        graph = f"(float[2] x) => (float[2] y) {{ {body} }}"
        model = graphs.save(tmp_path / name, name, graph)
        probe(model, out=tmp_path / "dumps", x=graphs.floats([1, 4]))
    with Viewer(tmp_path / "dumps") as viewer:
        visit(page, viewer)
        page.get_by_role("link", name="old.onnx · #1").click()
        button(page, "Neg y").click()
        link(page, "View").first.click()
        choice = page.get_by_label("Subtract")
        choice.select_option(label=choice.get_by_text("new.onnx").inner_text())
        expect(page.get_by_text("minus y of y")).to_be_visible()
        expect(fact(page, "Maximum")).to_have_text("4")
        page.get_by_label("Find another tensor").fill("twice of twice")
        page.keyboard.press("ArrowDown")
        page.get_by_role("option", name="twice of twice").click()
        expect(fact(page, "Minimum")).to_have_text("-12")


def test_typing_an_index_and_a_range_far_from_zero(page, tmp_path):
    np.save(tmp_path / "t.npy", np.tile(np.float32([[-1001, -1000.5, -1000]]), (12, 2, 1)))
    with Viewer(tmp_path / "t.npy") as viewer:
        visit(page, viewer)
        index = page.get_by_label("Index on axis 0")
        index.fill("7")
        for key in "End", "Backspace", "3":
            index.press(key)
        expect(page.get_by_label("Element")).to_contain_text("[3, 0, 0]")
        expect(index).to_have_value("3")
        assert np.diff(pixels(page, [(1, 0), (1, 1), (1, 2)])[:, 1]).min() > 60
