"""The console has a form for each task."""

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from tests import task_models, text_models
from tests.browser import button, visit
from tests.image_files import encoded

pytestmark = pytest.mark.heavy


@pytest.fixture
def open_form(page, serve, tmp_path):
    def open_form(folder, *flags):
        visit(
            page,
            serve(folder, "--data-dir", tmp_path / "data", *flags),
            "request",
            model=folder.name,
        )

    yield open_form
    page.goto("about:blank")


def ranking(page):
    return page.get_by_label("Highest scores").get_by_role("listitem")


def test_entities_are_marked_by_character_and_stay_text(page, open_form, tmp_path):
    open_form(task_models.tagger(tmp_path / "tagger"))
    page.get_by_label("Texts").fill("😀 <b> the cats sat")
    button(page, "Send").click()
    expect(page.get_by_label("Entities").locator("mark").last).to_have_text("cats")
    expect(page.get_by_label("Entities").locator("p")).to_have_text("😀 <b> the cats sat")


def test_an_answer_is_marked_in_its_context(page, open_form, tmp_path):
    open_form(task_models.reader(tmp_path / "reader"))
    page.get_by_label("Question").fill("the")
    page.get_by_label("Context").fill("the cat sat the")
    button(page, "Send").click()
    expect(page.get_by_label("Answer").locator("mark")).to_have_text("cat sat")


def test_a_sparse_vector_is_shown_as_words(page, open_form, tmp_path):
    open_form(task_models.masked_model(tmp_path / "splade"), "--pooling", "splade")
    page.get_by_label("Texts").fill("cat")
    button(page, "Send").click()
    heaviest = task_models.WORD_LOGITS[text_models.ids("[CLS] cat [SEP]")].max(0).argmax()
    expect(ranking(page).first).to_contain_text(text_models.WORDS[heaviest])


def test_an_image_is_classified_and_can_be_looked_into(page, open_form, tmp_path):
    open_form(task_models.colour_classifier(tmp_path / "colours"))
    file = tmp_path / "sky.png"
    file.write_bytes(encoded(Image.fromarray(np.full((20, 30, 3), [0, 90, 255], np.uint8))))
    page.get_by_label("Images").set_input_files(file)
    expect(page.get_by_alt_text("sky.png")).to_have_js_property("naturalWidth", 30)
    button(page, "Send").click()
    expect(ranking(page)).to_contain_text(["blue", "green", "red"])
    button(page, "Look inside").click()
    expect(button(page, "GlobalAveragePool means")).to_be_visible()
