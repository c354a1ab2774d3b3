"""Text in, against sentence-transformers and transformers on PyTorch."""

import json
import tempfile
from pathlib import Path

import numpy as np
import pytest

from examples import minilm
from tests import reference
from tests.real_models import CACHE
from tests.varied_texts import varied_texts

pytestmark = pytest.mark.heavy

MINILM = {
    "model": "sentence-transformers/all-MiniLM-L6-v2",
    "revision": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
}
MULTILINGUAL = {
    "model": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "revision": "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
}
RERANKER = {
    "model": "cross-encoder/ms-marco-MiniLM-L6-v2",
    "revision": "233902d25c440f23af6f7d6e94d2946bac0bee0a",
}
SENTIMENT = {
    "model": "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
    "revision": "714eb0fa89d2f80546fda750413ed43d93601a13",
}

TEXTS = varied_texts(200)
FEW_TEXTS = TEXTS[:40]


def exported(source):
    folder = CACHE / source["revision"] / Path(source["model"]).name
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            unfinished = Path(scratch, "export")
            reference.call("export", **source, folder=unfinished)
            unfinished.rename(folder)
    return folder


def published(source):
    return f"hf:{source['model']}@{source['revision']}"


ON_BOTH = pytest.mark.parametrize("source_of", [exported, published])


def post(server, path, **body):
    reply = server.request("POST", path, json.dumps(body), {"Content-Type": "application/json"})
    assert reply.status == 200, reply.json
    return reply.json


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-4, strict=True)


@pytest.mark.parametrize("max_length", [256, None], ids=["given", "from the config"])
def test_the_openai_client(serve, max_length):
    snapshot = minilm.fetch("tokenizer.json").parent.name
    flags = ["--max-length", max_length] if max_length else []
    server = serve(f"hf:{minilm.REPOSITORY}@{snapshot}", *flags)
    expected = np.array(
        reference.call("embed", **MINILM, texts=TEXTS, max_length=max_length or 512)
    )

    for encoding in [{}, {"encoding_format": "float"}]:  # Unless told, the client asks for base64.
        request = {"model": "all-MiniLM-L6-v2", "input": TEXTS, **encoding}
        actual = np.array(reference.call("ask_openai", port=server.port, **request))
        assert_close(actual, expected)
        # Both are of unit length.
        assert (actual * expected).sum(axis=1).min() >= 0.9999


def test_a_sentencepiece_model_with_its_own_length_and_no_normalising(serve):
    actual = post(serve(exported(MULTILINGUAL)), "/embed", inputs=TEXTS, normalize="model")
    assert_close(actual, reference.call("embed", **MULTILINGUAL, texts=TEXTS))


def test_every_pooling_mode_with_the_prompt_left_out(serve, tmp_path):
    prompting = {
        "prompts": {"query": "Find what answers this question: ", "passage": "passage:"},
        "default_prompt_name": "passage",
    }
    reference.call("repool", **MINILM, folder=tmp_path, max_length=48, **prompting)
    (tmp_path / "model.onnx").symlink_to(minilm.fetch("onnx/model.onnx"))
    server = serve(tmp_path)

    for prompt in [{}, {"prompt_name": "query"}]:
        expected = reference.call("embed", model=tmp_path, texts=FEW_TEXTS, **prompt)
        actual = post(server, "/embed", inputs=FEW_TEXTS, normalize="model", **prompt)
        assert_close(actual, expected)


@pytest.mark.parametrize(
    ("query", "texts"),
    [
        ("What steadies the flow of a river?", FEW_TEXTS),
        # Then it is the query that is cut, or both.
        ("What steadies the flow of a river? " * 70, TEXTS[:10]),
    ],
    ids=["short query", "long query"],
)
@ON_BOTH
def test_rerank(serve, source_of, query, texts):
    server = serve(source_of(RERANKER))
    pairs = [[query, text] for text in texts]
    logits = np.ravel(reference.call("classify", **RERANKER, inputs=pairs))

    def scores(**options):
        ranks = post(server, "/rerank", query=query, texts=texts, **options)
        assert ranks == sorted(ranks, key=lambda rank: -rank["score"])
        return [rank["score"] for rank in sorted(ranks, key=lambda rank: rank["index"])]

    assert_close(scores(raw_scores=True), logits)
    # Most are so near zero that only a relative tolerance tests anything.
    np.testing.assert_allclose(scores(), 1 / (1 + np.exp(-logits)), rtol=1e-3)


@ON_BOTH
def test_predict(serve, source_of):
    server = serve(source_of(SENTIMENT))  # As published, it has vocab.txt and no tokenizer.json.
    logits = np.array(reference.call("classify", **SENTIMENT, inputs=FEW_TEXTS))

    def scores(**options):
        replies = post(server, "/predict", inputs=[[text] for text in FEW_TEXTS], **options)
        by_label = [{each["label"]: each["score"] for each in reply} for reply in replies]
        return [[each["NEGATIVE"], each["POSITIVE"]] for each in by_label]

    assert_close(scores(raw_scores=True), logits)
    assert_close(scores(), np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True))
