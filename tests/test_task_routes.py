"""The routes of Hugging Face's inference API, Cohere and Jina, and a base URL for each model."""

import base64

import numpy as np
import pytest

from tests import text_models
from tests.server import Server
from tests.task_models import softmax
from tests.text_models import embedding, ids, logits, states, write_json

TEXTS = ["the dog", "cat sat cat", "ran"]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("routes")
    text_models.encoder(folder / "plain")
    prompts = {"prompts": {"query": "query: ", "document": "", "passage": "the "}}
    write_json(
        text_models.encoder(folder / "prompted"), {"config_sentence_transformers.json": prompts}
    )
    text_models.summing_ranker(folder / "ranker", {"cat": 1, "ran": -1})
    text_models.classifier(folder / "sorter", ["a", "b", "c"])
    with Server(folder) as it:
        yield it


def close(expected):
    return pytest.approx(np.array(expected), abs=1e-6)


@pytest.mark.parametrize(
    "base", ["/models/plain", "/models/plain/", "/models/plain:1", "/models/owner/plain"]
)
def test_each_route_works_under_a_models_name(server, base):
    expected = close([embedding("the cat")])
    assert np.array(server.answer(base, inputs="the cat")) == expected
    assert np.array(server.answer(f"{base}/embed", inputs="the cat", model="prompted")) == expected
    assert (
        np.array(server.answer(f"{base}/pipeline/feature-extraction", inputs=["the cat"]))
        == expected
    )
    assert server.answer(f"{base}/v1/embeddings", input="cat", model="any")["model"] == "plain"
    assert server.get(f"{base}/info").json["served_model_name"] == "plain"
    assert len(server.get(f"{base}/v1/models").json["data"]) == 1
    assert server.get(f"{base}/health").status == 200


def test_what_is_not_under_a_models_name(server):
    assert [
        server.get(path).status
        for path in ("/models/absent/health", "/models/plain/v2/health/live", "/models/plain")
    ] == [404, 404, 405]
    assert server.post("/models/absent", inputs="cat").status == 404
    assert '"model" must be one of' in server.post("/", inputs="cat").error


def test_the_root_has_the_task_of_a_lone_model(serve, tmp_path):
    server = serve(text_models.encoder(tmp_path / "m"))
    assert np.array(server.answer("/", inputs=TEXTS)) == close([embedding(each) for each in TEXTS])
    inputs = {"source_sentence": "ran", "sentences": TEXTS}
    cosines = close([embedding("ran") @ embedding(each) for each in TEXTS])
    assert np.array(server.answer("/", inputs=inputs)) == cosines
    assert np.array(server.answer("/similarity", inputs=inputs)) == cosines


def test_a_classifier_as_hugging_face_has_it(server):
    def scores(lists):
        return np.array(
            [
                [each["score"] for each in sorted(row, key=lambda each: each["label"])]
                for row in lists
            ]
        )

    assert scores(server.answer("/models/sorter", inputs="cat")) == close([softmax(logits("cat"))])
    assert scores(server.answer("/models/sorter", inputs=["cat", "dog"])) == close(
        [softmax(logits(each)) for each in ("cat", "dog")]
    )
    pair = {
        "inputs": {"text": "cat", "text_pair": "dog"},
        "parameters": {"function_to_apply": "none"},
    }
    assert scores(server.answer("/models/sorter", **pair)) == close([logits("cat", "dog")])
    assert len(server.answer("/models/sorter", inputs="cat", parameters={"top_k": 2})[0]) == 2
    assert server.answer("/", query="the", texts=TEXTS)[0]["index"] == 1


def test_a_vector_for_each_token_and_the_text_of_ids(server):
    found = server.answer("/embed_all", model="plain", inputs=TEXTS)
    assert [np.array(each) for each in found] == [close(states(each)) for each in TEXTS]
    assert server.answer("/decode", model="plain", ids=ids("the cat")) == ["the cat"]
    assert (
        "99 is not one of the model's token ids"
        in server.post("/decode", model="plain", ids=[[99]]).error
    )


@pytest.mark.parametrize("path", ["/v1/rerank", "/v2/rerank", "/rerank"])
def test_cohere_and_jina_rerank(server, path):
    reply = server.answer(
        path, query="the", documents=[TEXTS[0], {"text": TEXTS[1]}, TEXTS[2]], top_n=2
    )
    assert [(each["index"], each["relevance_score"]) for each in reply["results"]] == [
        (1, pytest.approx(softmax([0, 2])[1])),
        (0, 0.5),
    ]
    assert reply["results"][0].get("document") == (None if "v2" in path else {"text": TEXTS[1]})
    assert (reply["model"], reply["usage"]["total_tokens"]) == ("ranker", 18)
    cut = server.answer(path, query="the", documents=[TEXTS[1]], max_tokens_per_doc=2)
    assert cut["results"][0]["relevance_score"] == pytest.approx(softmax([0, 1])[1])


@pytest.mark.parametrize(
    ("kind", "prefix"),
    [("search_query", "query : "), ("search_document", "the "), ("clustering", "")],
)
def test_coheres_input_type_picks_the_models_prompt(server, kind, prefix):
    reply = server.answer("/v2/embed", model="prompted", texts=["cat"], input_type=kind)
    assert np.array(reply["embeddings"]["float"]) == close([embedding(prefix + "cat")])


def test_coheres_kinds_of_embedding(server):
    inputs = [{"content": [{"type": "text", "text": each}]} for each in TEXTS]
    found = server.answer(
        "/v2/embed", model="plain", inputs=inputs, embedding_types=["base64", "binary", "ubinary"]
    )["embeddings"]
    expected = np.array([embedding(each) for each in TEXTS])
    assert np.array(
        [np.frombuffer(base64.b64decode(each), "<f4") for each in found["base64"]]
    ) == close(expected)
    assert found["ubinary"] == np.packbits(expected > 0, axis=1).tolist()
    assert (np.array(found["binary"]) + 128).tolist() == found["ubinary"]
    cut = server.answer(
        "/v1/embed",
        model="plain",
        texts=["the dog sat"],
        max_tokens=4,
        truncate="START",
        output_dimension=2,
    )
    assert np.array(cut["embeddings"]) == close([text_models.unit(embedding("dog sat")[:2])])


@pytest.mark.parametrize(
    ("path", "body", "words"),
    [
        (
            "/v2/embed",
            {"texts": ["cat"], "embedding_types": ["int8"]},
            "may hold float, base64, binary, ubinary",
        ),
        ("/v2/embed", {"texts": ["cat " * 20], "truncate": "NONE"}, "the maximum length is 16"),
        ("/v2/embed", {"texts": ["cat"], "input_type": "code"}, '"input_type" must be'),
        (
            "/v2/embed",
            {"inputs": [{"content": [{"text": "a"}, {"text": "b"}]}]},
            "one text or one image",
        ),
        ("/v2/embed", {}, '"texts" is missing'),
        (
            "/v1/rerank",
            {"query": "a", "documents": [{"title": "b"}], "rank_fields": ["title"]},
            '"rank_fields" is not supported',
        ),
        ("/v2/rerank", {"query": "a", "documents": []}, '"documents" is empty'),
    ],
)
def test_what_cohere_has_and_weir_lacks_is_refused_by_name(server, path, body, words):
    reply = server.post(path, model="plain" if "embed" in path else "ranker", **body)
    assert (reply.status, words in reply.json["message"]) == (400, True), reply.json
