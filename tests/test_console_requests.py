"""The console follows one request, and keeps what was typed. Most of it runs behind a proxy."""

import contextlib
import json
import re

import numpy as np
import onnx
import pytest
from playwright.sync_api import expect

from tests import graphs, text_models
from tests.browser import Weir, button, fact, link, visit
from tests.dumps import Probed
from tests.proxy import proxy
from tests.server import Server
from tests.test_compare_requests import GATHER, MASKED
from tests.test_console import COLOUR, LOG

pytestmark = pytest.mark.heavy

IN_IF = """(float[n, 4] x) => (float[n, 4] y) <bool always = {1}> {
    y = If (always) <then_branch = yes () => (float[n, 4] inner) { inner = Log (x) },
                     else_branch = no () => (float[n, 4] other) { other = Neg (x) }>
}"""
IN_LOOP = """(float[n, 4] x) => (float[n, 4] y) <int64 turns = {4}, bool always = {1}> {
    y = Loop (turns, always, x) <body = turn (int64 i, bool more, float[n, 4] carried)
        => (bool again, float[n, 4] inner) { again = Identity (more) inner = Log (carried) }>
}"""


@pytest.fixture
def start(page, serve, identity, tmp_path):
    """Serves a model, and opens its form through the proxy."""
    with contextlib.ExitStack() as proxies:

        def open_form(model, *flags, name=None, **params):
            server = serve(model, "--data-dir", tmp_path / "data", *flags)
            front = proxies.enter_context(proxy(server.port, identity))
            visit(page, front, "request", model=name or model.stem, **params)
            return server

        yield open_form
        page.goto("about:blank")


def send(page, x):
    button(page, "Values").click()
    page.get_by_label("Shape").fill(", ".join(map(str, np.shape(x))))
    page.get_by_label("Elements").fill(" ".join(map(str, np.ravel(x))))
    button(page, "Send").click()


def assert_leads_to(page, operator, element, what="began"):
    button(page, f"Find where it {what}").click()
    expect(page.get_by_label("Details").locator("header")).to_contain_text(operator)
    link(page, "Go to the element").click()
    page.mouse.move(0, 0)
    expect(page.get_by_label("Element")).to_have_text(element)


@pytest.mark.parametrize("graph", [IN_IF, IN_LOOP, LOG], ids=["if", "loop", "unselected"])
def test_a_nan_is_found_whatever_the_probe_selects(page, start, tmp_path, graph):
    server = start(graphs.save(tmp_path, "m", graph, shift=graphs.floats(0)))
    Probed(server, "m").put(**{"op_name": "neg"} if graph == LOG else {})
    # In the loop, the third turn makes it.
    send(page, [[1e9] * 4, [1e9, 1e9, 2 if graph == IN_LOOP else -2, 1e9]])
    assert_leads_to(page, "Log", "[1, 2] = NaN")


def test_a_split_request_is_shown_whole_and_in_its_own_coordinates(page, start, tmp_path):
    start(graphs.save(tmp_path, "m", LOG, shift=graphs.floats(0)))
    x = np.arange(1.0, 201).reshape(50, 4)
    send(page, x)
    button(page, "Look inside").click()
    button(page, "Add shifted").click()
    link(page, "View").first.click()
    expect(fact(page, "Shape")).to_have_text("[50, 4]")
    expect(fact(page, "Argmax")).to_have_text("[49, 3]")

    page.go_back()
    link(page, "Send a request").click()
    x[3, 0], x[40, 2] = 0, -1
    send(page, x)
    assert_leads_to(page, "logged", "[40, 2] = NaN")
    expect(fact(page, "First infinity")).to_have_text("[3, 0]")


def test_a_masked_nan_is_passed_over(page, start, tmp_path):
    start(graphs.save(tmp_path, "m", MASKED))
    send(page, [[-1, 3]])
    assert_leads_to(page, "root", "[0, 1] = NaN")
    page.go_back()
    button(page, "Go to the first NaN").click()
    expect(page.get_by_label("Details")).to_contain_text("The one in the reply began elsewhere")


def test_a_request_that_fails_is_shown_up_to_its_failure(page, start, tmp_path):
    start(graphs.save(tmp_path, "m", GATHER, table=graphs.noise(4)))
    send(page, [3])
    button(page, "Find where it failed").click()
    expect(page.get_by_label("Details")).to_contain_text("This run failed at row")
    expect(button(page, "Add next")).to_be_visible()


def test_sentences_are_likened_and_can_be_looked_into(page, start, tmp_path):
    start(text_models.encoder(tmp_path / "encoder"))
    texts = ["the cat sat", "dog", "the cat ran"]
    page.get_by_label("Texts").fill("\n".join(texts))
    button(page, "Send").click()
    vectors = [text_models.embedding(text) for text in texts]
    cosines = [vectors[0] @ other for other in vectors]
    nearest = 1 + np.argmax(cosines[1:])
    cells = page.get_by_label("Likeness").get_by_role("row").nth(1).get_by_role("cell")
    most_like = f"{nearest + 1}. {texts[nearest]} ({cosines[nearest]:.2f})"
    expect(cells).to_have_text([*(f"{cosine:.2f}" for cosine in cosines), most_like])

    button(page, "Look inside").click()
    button(page, "Add last_hidden_state").click()
    link(page, "View").first.click()
    with page.expect_download() as download:
        button(page, "Download .npy").click()
    for row, text in zip(np.load(download.value.path()), texts, strict=True):
        states = text_models.states(text)
        np.testing.assert_allclose(row, np.pad(states, [(0, 5 - len(states)), (0, 0)]), rtol=1e-6)


def test_a_nan_in_a_text_is_followed_too(page, start, tmp_path):
    words = text_models.WORD_VECTORS.copy()
    words[text_models.ids("dog"), 4] = np.nan
    start(text_models.encoder(tmp_path / "encoder", words=words))
    page.get_by_label("Texts").fill("cat\nthe dog")
    button(page, "Send").click()
    assert_leads_to(page, "by_word", "[1, 2, 4] = NaN", "failed")


def test_text_goes_to_the_version_on_show(page, start, tmp_path):
    for version in 1, 2:
        folder = text_models.encoder(
            tmp_path / f"models/m/{version}", words=text_models.WORD_VECTORS * (3 - 2 * version)
        )
        (folder / "onnx/model.onnx").rename(folder / "model.onnx")
        (folder / "onnx").rmdir()
    config = 'backend: "onnxruntime" version_policy { all {} }'
    (tmp_path / "models/m/config.pbtxt").write_text(config)
    start(tmp_path / "models", name="m/1")
    page.get_by_label("Texts").fill("the cat")
    button(page, "Send").click()
    expect(fact(page, "Argmax")).to_have_text(f"[{np.argmax(text_models.embedding('the cat'))}]")


@pytest.mark.parametrize("source", ["labels.txt", "config.json"])
def test_a_picture_gets_names_from_beside_its_model(page, start, tmp_path, source):
    (folder := tmp_path / "colour").mkdir()
    graphs.save(folder, "model", COLOUR)
    names = ["red", "green", "blue"]
    listed, config = (
        " \r\n".join([*names, "", ""]),
        json.dumps({"id2label": dict(enumerate(names))}),
    )
    (folder / source).write_text(listed if source == "labels.txt" else config, "utf-8-sig")
    page.set_content("<body style='background: rgb(0 0 255 / 75%)'>")
    page.screenshot(path=tmp_path / "pale.png", omit_background=True)
    start(folder)
    button(page, "Image").click()
    page.get_by_label("File").set_input_files(tmp_path / "pale.png")
    pixel = "canvas => [...canvas.getContext('2d').getImageData(1, 1, 1, 1).data]"
    shown = page.get_by_label("The image as it is sent").evaluate(pixel)
    np.testing.assert_allclose(shown, [64, 64, 255, 255], atol=1)
    scores = page.get_by_label("Highest scores")
    for scaling, bars in ("unit", 3), ("signed", 0):
        page.get_by_label("Scale to").select_option(scaling)
        button(page, "Send").click()
        expect(scores.get_by_role("listitem").first).to_have_text("blue1")
        expect(scores.locator("i")).to_have_count(bars)


def test_the_browser_refuses_a_file_that_is_not_the_whole_of_what_serves(page, start, tmp_path):
    graph = "(float[n, 64] x) => (float[n, 64] y) { y = MatMul (x, w) }"
    model = graphs.save(tmp_path, "m", graph, w=graphs.noise(64, 64))
    onnx.save(onnx.load(model), model, save_as_external_data=True, location="m.onnx_data")
    start(model)
    button(page, "Send").click()
    button(page, "Run it in this browser").click()
    expect(page.get_by_role("alert")).to_contain_text("its weights are in a separate file")
    graphs.save(tmp_path, "m", graph, w=graphs.noise(64, 64, seed=1))
    button(page, "Run it in this browser").click()
    expect(page.get_by_role("alert")).to_contain_text("has changed since it was loaded")


def test_what_was_typed_survives_a_wrong_key_and_a_change_of_form(page, start, tmp_path):
    start(text_models.encoder(tmp_path / "encoder"), "--api-key", "right")

    def enter(key):
        page.get_by_role("button", name=re.compile("^(Change k|K)ey")).click()
        page.get_by_label("API key or admin key").fill(key)
        page.keyboard.press("Enter")

    enter("right")
    page.get_by_label("Texts").fill("the cat")
    button(page, "Tensors").click()
    page.get_by_label("Shape").first.fill("1, 3")
    enter("wrong")
    expect(page.get_by_role("alert")).to_contain_text("key")
    enter("right")
    expect(page.get_by_label("Shape").first).to_have_value("1, 3")
    button(page, "Text").click()
    expect(page.get_by_label("Texts")).to_have_value("the cat")
    expect(page.get_by_role("alert")).to_have_count(0)


def test_and_a_lost_server(page, identity, tmp_path):
    model = graphs.save(tmp_path, "m", graphs.SUM)
    with contextlib.ExitStack() as stack:
        with Server(model) as first:
            visit(page, stack.enter_context(proxy(first.port, identity)), "request", model="m")
            page.get_by_label("Shape").fill("2, 5")
        button(page, "Send").click()
        expect(page.get_by_role("alert")).to_have_count(2)
        with Weir("serve", "--http-port", first.port, model):
            expect(page.get_by_role("alert")).to_have_count(0)
            button(page, "Send").click()
            expect(fact(page, "Shape")).to_have_text("[2]")
        page.goto("about:blank")
