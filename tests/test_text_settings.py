"""A model's files mean to Weir what they mean to sentence-transformers and to transformers."""

import numpy as np
import pytest

from tests import reference, text_models
from tests.varied_texts import varied_texts

pytestmark = pytest.mark.heavy

TEXTS = [*varied_texts(30), "a" * 80_000 + " the river's flow"]
QUERIES = ["What Steadies a river?", TEXTS[9]]
DOCUMENTS = ["", *TEXTS[:10], TEXTS[19], TEXTS[29]]
BOTH_FORMS = {
    "FacebookAI/roberta-base": "e2da8e2f811d1448a5b465c236feacd80ffbac7b",
    "google-bert/bert-base-cased": "cd5ef92a9fb2f889e972770a36d4ed042daf221e",
    "sentence-transformers/all-mpnet-base-v2": "e8c3b32edf5434bc2275fc9bab85f82640a19130",
}
VOCABULARIES = BOTH_FORMS | {
    "distilbert/distilbert-base-uncased-finetuned-sst-2-english": (
        "714eb0fa89d2f80546fda750413ed43d93601a13"
    ),
    "dslim/bert-base-NER": "d1a3e8f13f8c3566299d95fcfc9a8d2382a9affc",
}
TOKENIZERS = BOTH_FORMS | {
    "FacebookAI/xlm-roberta-base": "e73636d4f797dec63c3081bb6ed5c7b0bb3f2089",
    "answerdotai/ModernBERT-base": "8949b909ec900327062f0ebf497f51aef5e6f0c8",
    "google/flan-t5-small": "0fc9ddf78a1e988dac52e2dac162b0ede4fd74ab",
    "HuggingFaceTB/SmolLM2-135M-Instruct": "12fd25f77366fa6b3b4b768ec3050bf629380bac",
}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    pairs = [[query, text] for query in QUERIES for text in DOCUMENTS]
    return folder, reference.call(
        "vary_settings", folder=folder, texts=TEXTS, pairs=pairs, count=135
    )


@pytest.mark.parametrize(
    ("runtime", "platform", "count"),
    [("engine", "weir_encoder", 120), ("onnx-runtime", "onnxruntime_onnx", 90)],
)
def test_models_saved_with_seeded_settings_answer_alike(serve, saved, runtime, platform, count):
    folder, answers = saved
    names = sorted(each.name for each in (folder / runtime).iterdir())
    server = serve(folder / runtime)

    def scores(query, **options):
        ranks = server.answer("/rerank", query=query, texts=DOCUMENTS, raw_scores=True, **options)
        return [rank["score"] for rank in sorted(ranks, key=lambda rank: rank["index"])]

    wrong = []
    for name in names:
        assert server.get(f"/v2/models/{name}").json["platform"] == platform
        answer = answers[name]
        options = {"model": name, "prompt_name": answer["prompt_name"]}
        expected = np.array(answer["values"])
        if "rank" in name:
            actual = [score for query in QUERIES for score in scores(query, **options)]
        else:
            # With no file to say, Weir normalizes and sentence-transformers does not.
            normalize = False if name.startswith("bare") else "model"
            actual = server.answer("/embed", inputs=TEXTS, normalize=normalize, **options)
        if np.shape(actual) != expected.shape or not np.allclose(actual, expected, 1e-3, 1e-4):
            wrong.append(name)
    assert (len(names), wrong) == (count, [])


@pytest.mark.parametrize("whole", [True, False], ids=["tokenizer.json", "vocabulary"])
def test_published_tokenizers_split_alike(serve, tmp_path, whole):
    models = TOKENIZERS if whole else VOCABULARIES
    for model in models:
        folder = text_models.encoder(tmp_path / model.split("/")[1])
        (folder / "tokenizer.json").unlink()
    texts = varied_texts(60)
    expected = reference.call("token_ids", models=models, folder=tmp_path, texts=texts, whole=whole)
    server = serve(tmp_path)

    def ids(name):
        tokens = server.answer("/tokenize", inputs=texts, model=name)
        return [[token["id"] for token in text] for text in tokens]

    assert [name for name in expected if ids(name) != expected[name]] == []
