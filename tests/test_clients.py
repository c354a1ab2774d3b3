"""One server of several published models, through other people's clients."""

import numpy as np
import pytest

from tests import reference
from tests.image_files import photograph
from tests.server import Server
from tests.test_encoder_published import TAGGER, name_of, on_hub
from tests.test_reference import MINILM, RERANKER, SENTIMENT
from tests.test_tasks_published import DINO, READER, VIT
from tests.text_models import unit

pytestmark = pytest.mark.heavy

ROLES = {
    "embedder": MINILM,
    "reranker": RERANKER,
    "sentiment": SENTIMENT,
    "tagger": TAGGER,
    "reader": READER,
    "classifier": VIT,
    "image embedder": DINO,
}
NAMES = {role: name_of(source) for role, source in ROLES.items()}
QUERY = "What is a weir?"
TEXTS = ["This bread is wonderful.", "The Thames passes Oxford.", "A weir is a low dam."]
IMAGE = photograph("flower")


@pytest.fixture(scope="module")
def got():
    with Server(*map(on_hub, ROLES.values())) as server:
        url = f"http://127.0.0.1:{server.port}"
        return reference.call(
            "ask_clients", "clients", url=url, names=NAMES, query=QUERY, texts=TEXTS, image=IMAGE
        )


@pytest.fixture(scope="module")
def vectors():
    return np.array(reference.call("embed", **MINILM, texts=TEXTS))


@pytest.fixture(scope="module")
def scores():
    logits = reference.call("classify", **RERANKER, inputs=[(QUERY, text) for text in TEXTS])
    return 1 / (1 + np.exp(-np.ravel(logits)))


def pipeline(task, source, inputs, overlay=None, **keywords):
    return reference.call(
        "run_pipeline", overlay=overlay, task=task, **source, calls=[(inputs, keywords)]
    )[0]


def labelled(found):
    return [[each["label"], pytest.approx(each["score"], abs=3e-3)] for each in found]


@pytest.mark.parametrize("client", ["openai", "cohere", "hub", "langchain", "llama index"])
def test_embeddings_are_those_of_sentence_transformers(got, vectors, client):
    np.testing.assert_allclose(got[client]["vectors"], vectors, atol=1e-5)


def test_openai(got, vectors):
    assert got["openai"]["models"] == sorted(NAMES.values())
    np.testing.assert_allclose(got["openai"]["by path"], vectors[0], atol=1e-5)


def test_cohere(got, scores):
    found = got["cohere"]
    assert found["ranks"] == [
        [index, pytest.approx(scores[index], rel=1e-3)] for index in np.argsort(-scores)
    ]
    assert (found["best"], found["first vectors"]) == (TEXTS[2:], found["vectors"])
    assert found["bits"] == np.packbits(np.array(found["vectors"]) > 0, axis=1).tolist()
    assert "'absent'" in found["refusal"]
    assert (
        unit(np.array(pipeline("image-feature-extraction", DINO, IMAGE, pool=True)[0]))
        @ found["image"]
        > 0.9999
    )


def test_hugging_faces_inference_client(got, vectors):
    found = got["hub"]
    assert (found["healthy"], found["name"], found["two labels"]) == (True, NAMES["tagger"], 2)
    np.testing.assert_allclose(found["cosines"], vectors @ vectors[0], atol=1e-5)
    entities = pipeline("ner", TAGGER, TEXTS[1], aggregation_strategy="simple")
    assert found["entities"] == [[each["entity_group"], each["word"]] for each in entities] != []
    answer = pipeline(
        "question-answering",
        READER,
        {"question": QUERY, "context": " ".join(TEXTS)},
        "transformers4",
    )
    assert found["answer"] == [answer["answer"], pytest.approx(answer["score"], abs=1e-4)]
    assert found["sentiment"] == labelled(
        pipeline("text-classification", SENTIMENT, TEXTS[0], top_k=None)
    )
    assert found["labels"] == labelled(pipeline("image-classification", VIT, IMAGE))


def test_langchain_and_llama_index_retrieve(got, vectors, scores):
    assert got["langchain"]["best"] == TEXTS[2]
    assert got["llama index"]["best"] == [TEXTS[2], pytest.approx(scores[2], rel=1e-4)]
    np.testing.assert_allclose(got["llama index"]["other vectors"], vectors, atol=1e-5)
