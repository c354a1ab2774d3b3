"""The routes of OpenAI's embeddings API and of text-embeddings-inference."""

import base64
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests import text_models
from tests.server import Server, wait_until
from tests.text_models import embedding, ids, logits, states, unit

LABELS = ["calm", 'say "no"', "glad"]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    text_models.encoder(folder / "encoder")
    text_models.classifier(folder / "ranker", ["relevant"])
    text_models.classifier(folder / "moods", LABELS)
    with Server(folder, "--prompt", "query=query: ") as running:
        yield running


def close(actual, expected):
    assert_allclose(actual, expected, atol=1e-5)


def test_openai_gets_embeddings_in_order_with_usage(server):
    reply = server.answer("/v1/embeddings", input=["The cats sat", "Café 猫"], model="encoder")
    close(reply["data"][0].pop("embedding"), embedding("the cat ##s sat"))
    close(reply["data"][1].pop("embedding"), embedding("cafe 猫"))
    assert reply == {
        "object": "list",
        "data": [{"object": "embedding", "index": 0}, {"object": "embedding", "index": 1}],
        "model": "encoder",
        "usage": {"prompt_tokens": 10, "total_tokens": 10},
    }


@pytest.mark.parametrize(
    "text", ["the dog", ["the dog"], ids("[CLS] the dog [SEP]"), [ids("[CLS] the dog [SEP]")]]
)
def test_each_spelling_of_one_input_is_the_same(server, text):
    close(server.answer("/embed", inputs=text), [embedding("the dog")])
    (only,) = server.answer("/v1/embeddings", input=text, encoding_format="base64")["data"]
    close(np.frombuffer(base64.b64decode(only["embedding"]), "<f4"), embedding("the dog"))


def test_dimensions_are_cut_before_normalizing(server):
    (only,) = server.answer("/v1/embeddings", input="cat", dimensions=4)["data"]
    close(only["embedding"], unit(embedding("cat")[:4]))
    close(server.answer("/embed", inputs="cat", normalize=False), [states("cat").mean(0)])


def test_a_long_text_is_cut_at_either_end_or_refused(server):
    text = "cat " * 14 + "dog " * 100_000
    close(server.answer("/embed", inputs=text), [embedding("cat " * 14)])
    close(
        server.answer("/embed", inputs=text, truncation_direction="Left"), [embedding("dog " * 14)]
    )
    close(server.answer("/embed", inputs="cat " * 14, truncate=False), [embedding("cat " * 14)])
    refused = server.post("/embed", inputs=["cat", "cat " * 15], truncate=False)
    assert refused.status == 400
    assert "text 1: it has 17 tokens, and the maximum length is 16" in refused.error


def test_a_named_prompt_goes_in_front(server):
    close(server.answer("/embed", inputs="cat", prompt_name="query"), [embedding("query : cat")])


def test_rerank_sorts_the_scores_of_pairs(server):
    texts = ["the dog ran", "cat", "sat sat"]
    raw = np.array([logits("the cat", text)[0] for text in texts])
    ranks = server.answer("/rerank", query="the cat", texts=texts, return_text=True)
    assert [rank["index"] for rank in ranks] == np.argsort(-raw).tolist()
    assert [rank["text"] for rank in ranks] == [texts[rank["index"]] for rank in ranks]
    close([rank["score"] for rank in ranks], np.sort(1 / (1 + np.exp(-raw)))[::-1])
    (only,) = server.answer("/rerank", query="the cat", texts=["cat"], raw_scores=True)
    assert only == {"index": 0, "score": pytest.approx(raw[1], abs=1e-5)}


def test_predict_takes_a_text_a_pair_or_a_list_of_them(server):
    def expected(*texts):
        shares = np.exp(logits(*texts)) / np.exp(logits(*texts)).sum()
        return [
            {"score": pytest.approx(shares[i], abs=1e-5), "label": LABELS[i]}
            for i in np.argsort(-shares)
        ]

    def predict(inputs):
        return server.answer("/predict", inputs=inputs, model="moods")

    assert predict("cat") == predict(["cat"]) == expected("cat")
    assert predict(["cat", "dog"]) == expected("cat", "dog")
    assert predict([["cat"], ["cat", "dog"]]) == [expected("cat"), expected("cat", "dog")]


def test_tokenize_locates_each_token_and_cuts_nothing(server):
    (tokens,) = server.answer("/tokenize", inputs="Café cats", model="encoder")
    assert [list(token.values()) for token in tokens] == [
        [2, "[CLS]", True, None, None],
        [11, "Café", False, 0, 5],
        [5, "cat", False, 6, 9],
        [12, "s", False, 9, 10],
        [3, "[SEP]", True, None, None],
    ]
    assert list(tokens[0]) == ["id", "text", "special", "start", "stop"]
    body = {"inputs": ["cat " * 40, "dog"], "add_special_tokens": False, "model": "ranker"}
    assert [len(each) for each in server.answer("/tokenize", **body)] == [40, 1]


def test_info_tells_the_kinds_of_model_apart(server):
    assert server.get("/health").status == 200
    listed = [model["id"] for model in server.get("/v1/models").json["data"]]
    assert listed == ["encoder", "moods", "ranker"]
    encoder = server.get("/info?model=encoder").json
    assert encoder["model_type"] == {"embedding": {"pooling": "mean"}}
    assert (encoder["max_input_length"], encoder["model_dtype"]) == (16, "float32")
    assert list(server.get("/info?model=ranker").json["model_type"]) == ["reranker"]
    labels = server.get("/info?model=moods").json["model_type"]["classifier"]
    assert labels["label2id"] == {label: index for index, label in enumerate(LABELS)}
    assert "'encoder', 'moods', 'ranker'" in server.get("/info").error


def test_no_name_means_the_only_model_that_could_be(server):
    assert server.answer("/v1/embeddings", input="cat")["model"] == "encoder"
    assert "one of: 'moods', 'ranker'" in server.post("/predict", inputs="cat").error


def test_ids_that_may_be_openais_are_refused_on_its_route(server):
    reply = server.post("/v1/embeddings", input=[ids("the dog")])
    assert reply.status == 400
    assert "check_embedding_ctx_length" in reply.error["message"]
    close(server.answer("/embed", inputs=ids("the dog")), [unit(states("the dog")[1:3].mean(0))])


def test_the_words_after_a_huge_one_are_embedded(server):
    text = "x" * 80_000 + " the cat sat"
    close(server.answer("/embed", inputs=text), [embedding("[UNK] the cat sat")])


def test_scores_that_round_to_one_are_ranked_by_their_logits(serve, tmp_path):
    scores = {"cat": 23.9, "dog": 25.0, "sat": 24.6, "ran": 26.2}
    server = serve(text_models.summing_ranker(tmp_path / "ranker", scores))
    ranks = server.answer("/rerank", query="the", texts=list(scores))
    assert [(rank["index"], rank["score"]) for rank in ranks] == [(3, 1), (1, 1), (2, 1), (0, 1)]


def test_rerank_scores_an_empty_text_and_keeps_the_top_n(server):
    request = {"query": "the cat", "texts": ["dog", "", "sat sat"], "raw_scores": True}
    ranks = server.answer("/rerank", **request)
    scores = {rank["index"]: rank["score"] for rank in ranks}
    close([scores[0], scores[1]], [logits("the cat", "dog")[0], logits("the cat", " ")[0]])
    assert server.answer("/rerank", **request, top_n=2) == ranks[:2]
    assert server.answer("/rerank", **request, top_n=9) == ranks
    assert "at least 1" in server.post("/rerank", **request, top_n=0).error


@pytest.mark.parametrize(
    ("route", "body", "cause"),
    [
        ("/embed", {}, '"inputs" is missing'),
        ("/embed", {"inputs": []}, '"inputs" is empty'),
        ("/embed", {"inputs": ["cat", ""]}, "text 1: it is empty"),
        ("/embed", {"inputs": [[]]}, "text 0: it is empty"),
        ("/embed", {"inputs": ["cat", None]}, "strings or arrays of token ids, got null"),
        ("/embed", {"inputs": [2, 14]}, "14 is not one of the model's token ids"),
        ("/embed", {"inputs": [2, 1.5]}, "must hold 64-bit integers, got 1.5"),
        ("/embed", {"inputs": ["cat"] * 2049}, "the limit is 2048"),
        ("/embed", {"inputs": "\ud83d"}, "not valid UTF-8"),
        ("/embed", b'{"inputs": "caf\xe9"}', "not valid UTF-8"),
        ("/embed", {"inputs": "cat", "input_type": "query"}, '"input_type" is not supported'),
        ("/embed", {"inputs": "cat", "dimensions": 0}, "at least 1"),
        ("/embed", {"inputs": "cat", "dimensions": 7}, "have only 6"),
        ("/embed", {"inputs": "cat", "prompt_name": "x"}, "the prompts are: 'query'"),
        ("/embed", {"inputs": [2], "prompt_name": "query"}, "can't take a prompt"),
        ("/embed", {"inputs": "cat", "model": "ranker"}, "gives scores, not embeddings"),
        ("/rerank", {"query": "", "texts": ["cat"]}, "the query: it is empty"),
        ("/rerank", {"query": "a", "texts": ["b"], "model": "moods"}, "gives 3 scores"),
        ("/predict", {"inputs": ["a", "b", "c"], "model": "moods"}, "one text or a pair"),
        ("/tokenize", {"inputs": "a" * (2**20 + 1), "model": "moods"}, "the limit is 1048576"),
    ],
)
def test_bad_requests_are_told_the_cause(server, route, body, cause):
    reply = server.request("POST", route, body if isinstance(body, bytes) else json.dumps(body))
    assert (reply.status, reply.json["error_type"]) == (400, "Validation")
    assert cause in reply.error


def test_openai_gets_errors_in_its_own_form(server):
    reply = server.post("/v1/embeddings", input="cat", encoding_format="hex")
    assert (reply.status, reply.error["type"]) == (400, "invalid_request_error")
    assert '"float" or "base64"' in reply.error["message"]
    assert server.get("/v1/embeddings").status == 405


def test_texts_of_different_requests_share_batches(serve, tmp_path):
    folder = text_models.encoder(tmp_path / "encoder")
    (folder / "weir.yaml").write_text("{max_batch: 8, max_delay_ms: 600000}")
    server = serve(folder)
    texts = [f"{first} {second}" for first in ("cat", "dog") for second in text_models.WORDS[4:8]]
    with ThreadPoolExecutor(8) as threads:
        replies = list(threads.map(lambda text: server.answer("/embed", inputs=text), texts))
    close(replies, [[embedding(text)] for text in texts])
    assert server.batch_sizes("encoder") == {8: 1}


def test_a_request_of_many_texts_is_split_and_keeps_its_order(server):
    random = np.random.default_rng(0)
    words = text_models.WORDS[4:9]
    texts = [" ".join(random.choice(words, random.integers(1, 15))) for _ in range(2048)]
    close(server.answer("/embed", inputs=texts), [embedding(text) for text in texts])


def test_the_texts_of_a_client_that_left_never_run(serve, tmp_path):
    folder = text_models.encoder(tmp_path / "encoder")
    (folder / "weir.yaml").write_text("max_delay_ms: 600000")
    server = serve(folder)
    pending = server.begin("/embed", inputs="cat")
    wait_until(lambda: server.status("encoder")["queued"] == 1)
    pending.hang_up()
    wait_until(lambda: server.status("encoder")["queued"] == 0)
    assert server.status("encoder")["executions"] == 0
