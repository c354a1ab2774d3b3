"""Entities, answers and sparse vectors, on models whose logits are a table."""

import numpy as np
import pytest

import weir
from tests import task_models, text_models
from tests.server import Server
from tests.task_models import WORD_LOGITS, softmax
from tests.text_models import ids, modules, write_json

CAT, DOG, MORE = softmax([0, 2, 0])[1], softmax([0, 3, 0])[1], softmax([0, 0, 2.5])[2]


def splade(folder, **config):
    files = {"modules.json": modules("SpladePooling"), "1_SpladePooling/config.json": config}
    return write_json(task_models.masked_model(folder), files)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tasks")
    task_models.tagger(folder / "tagger")
    task_models.reader(folder / "reader")
    task_models.masked_model(folder / "masked")
    text_models.encoder(folder / "encoder")
    splade(folder / "splade")
    splade(folder / "summed", pooling_strategy="sum", activation_function="log1p_relu")
    scores = {
        "modules.json": modules("LogitScore"),
        "1_LogitScore/config.json": {"true_token_id": 5, "false_token_id": 6},
    }
    write_json(task_models.masked_model(folder / "judge"), scores)
    return folder


@pytest.fixture(scope="module")
def server(folder):
    with Server(folder) as it:
        yield it


def tag(server, text, **parameters):
    found = server.answer("/models/tagger", inputs=text, parameters=parameters)
    return [
        (
            each.get("entity_group") or each["entity"],
            each["word"],
            each["start"],
            each["end"],
            pytest.approx(each["score"]),
        )
        for each in found
    ]


@pytest.mark.parametrize(
    ("strategy", "expected"),
    [
        (
            "none",
            [
                ("B-PET", "cat", 5, 8, CAT),
                ("I-PET", "##s", 8, 9, MORE),
                ("B-PET", "dog", 10, 13, DOG),
            ],
        ),
        ("simple", [("PET", "cats", 5, 9, (CAT + MORE) / 2), ("PET", "dog", 10, 13, DOG)]),
        ("first", [("PET", "cats", 5, 9, CAT), ("PET", "dog", 10, 13, DOG)]),
        ("max", [("PET", "cats", 5, 9, MORE), ("PET", "dog", 10, 13, DOG)]),
        (
            "average",
            [
                ("PET", "cats", 5, 9, (softmax([0, 2, 0])[2] + MORE) / 2),
                ("PET", "dog", 10, 13, DOG),
            ],
        ),
    ],
)
def test_each_aggregation_with_offsets_in_characters(server, strategy, expected):
    assert tag(server, "Café Cats dog", aggregation_strategy=strategy) == expected


def test_an_unknown_word_keeps_its_own_spelling(server):
    assert [each[1:4] for each in tag(server, "the 😀 sat 猫")] == [("😀", 4, 5), ("猫", 10, 11)]
    assert [each[0] for each in tag(server, "the cat", ignore_labels=["PET"])] == ["O"]
    assert tag(server, " ") == []


def test_no_entity_of_a_long_text_is_lost_or_found_twice(server):
    text = "the cats sat ran " * 20
    expected = [("cats", start, start + 4) for start in range(4, len(text), 17)]
    for parameters in ({}, {"stride": 2}, {"stride": 5}):
        assert [each[1:4] for each in tag(server, text, **parameters)] == expected
    assert [each[1:4] for each in tag(server, text, truncate=True)] == expected[:1]


def ask(server, context, **parameters):
    return server.answer(
        "/models/reader", inputs={"question": "the", "context": context}, parameters=parameters
    )


def test_an_answer_is_a_span_of_the_context(server):
    # The class token counts towards the softmax, and the question does not.
    score = softmax([1, 0, 6, 0])[2] * softmax([1, 0, 0, 6])[3]
    assert ask(server, "😀 Cat  sat") == {
        "answer": "Cat  sat",
        "start": 2,
        "end": 10,
        "score": pytest.approx(score),
    }
    assert [each["answer"] for each in ask(server, "dog cat sat", top_k=2)] == [
        "cat sat",
        "dog cat sat",
    ]
    assert ask(server, "cat ran sat", max_answer_len=2)["answer"] != "cat ran sat"
    assert ask(server, "the ran", handle_impossible_answer=True)["answer"] == ""
    assert ask(server, "cats", max_answer_len=1, align_to_words=False)["answer"] == "cat"
    assert ask(server, "cats", max_answer_len=1)["answer"] == "cats"


def test_an_answer_is_found_far_into_a_long_context(server):
    context = "ran " * 9 + "cat sat" + " the" * 3
    found = ask(server, context, doc_stride=1)
    assert (found["answer"], found["start"]) == ("cat sat", 36)


@pytest.mark.parametrize(
    ("path", "body", "words"),
    [
        (
            "tagger",
            {"inputs": "cat", "parameters": {"aggregation_strategy": "best"}},
            '"average" or "max"',
        ),
        ("tagger", {"inputs": "cat " * 9, "parameters": {"stride": 6}}, "less than the 6 tokens"),
        ("tagger", {"inputs": "cat " * 9000, "parameters": {"stride": 5}}, "4096 windows"),
        ("tagger", {"inputs": "a" * (2**20 + 1)}, "the limit is 1048576"),
        ("tagger", {"inputs": "cat", "parameters": {"top_k": 1}}, "'top_k' is not one that"),
        (
            "tagger/predict",
            {"inputs": "cat"},
            "it gives entities, not scores; send its texts to /models/NAME",
        ),
        ("reader", {"inputs": "cat"}, 'must hold a "question"'),
        ("reader", {"inputs": {"question": "the", "context": ""}}, "its context is empty"),
        ("reader", {"inputs": {"question": "the " * 9, "context": "cat"}}, "leaves no room"),
        (
            "reader",
            {"inputs": {"question": "the", "context": "cat"}, "parameters": {"top_k": 1001}},
            "1 to 1000",
        ),
        (
            "encoder",
            {"inputs": {"question": "the", "context": "cat"}},
            "it gives embeddings, not answers",
        ),
        ("encoder/embed_sparse", {"inputs": "cat"}, "--pooling splade"),
        ("splade/embed_all", {"inputs": "cat"}, "no output with a vector for each token"),
        ("masked", {"inputs": "cat"}, "it can only tokenize"),
    ],
    ids=range(14),
)
def test_bad_requests(server, path, body, words):
    reply = server.post(f"/models/{path}", **body)
    assert (reply.status, words in reply.error) == (400, True), reply.error


def weights(values):
    return {index: pytest.approx(value) for index, value in enumerate(values) if value > 0}


def sparse(rows):
    return [{each["index"]: each["value"] for each in row} for row in rows]


def test_splade(serve, server, folder):
    once = np.log1p(np.maximum(WORD_LOGITS[ids("[CLS] the cat [SEP]")], 0))
    assert 0 < len(weights(once.max(0))) < len(WORD_LOGITS)
    assert sparse(server.answer("/models/splade", inputs="the cat")) == [weights(once.max(0))]
    assert sparse(server.answer("/embed_sparse", model="summed", inputs=["the cat"])) == [
        weights(np.log1p(once).sum(0))
    ]
    assert sparse(
        serve(folder / "masked", "--pooling", "splade").answer("/embed_sparse", inputs="the cat")
    ) == [weights(once.max(0))]
    assert server.answer("/models/splade/embed", inputs="the cat", normalize=False) == [
        pytest.approx(once.max(0))
    ]


def test_a_language_model_ranks_by_two_words_after_the_last_token(server):
    (rank,) = server.answer("/models/judge/rerank", query="cat", texts=["dog"], raw_scores=True)
    assert rank["score"] == pytest.approx(WORD_LOGITS[3, 5] - WORD_LOGITS[3, 6])


@pytest.mark.parametrize(
    ("name", "method", "arguments", "options", "expected"),
    [
        (
            "tagger",
            "tag",
            [["the dog"]],
            {"aggregation_strategy": "none"},
            [[weir.Entity("B-PET", pytest.approx(DOG), "dog", 4, 7)]],
        ),
        (
            "reader",
            "answer",
            ["the", "cat sat"],
            {"top_k": 1},
            [weir.Answer("cat sat", pytest.approx(0.98, abs=0.01), 0, 7)],
        ),
        (
            "splade",
            "embed_sparse",
            ["dog"],
            {},
            [weights(np.log1p(np.maximum(WORD_LOGITS[[2, 6, 3]], 0)).max(0))],
        ),
        ("encoder", "embed_tokens", [["dog"]], {}, [pytest.approx(text_models.states("dog"))]),
        (
            "encoder",
            "similarity",
            ["dog", ["dog", "cat"]],
            {},
            pytest.approx([1, text_models.embedding("dog") @ text_models.embedding("cat")]),
        ),
        (
            "tagger",
            "decode",
            [[ids("[CLS] the cat ##s")]],
            {"skip_special_tokens": False},
            ["[CLS] the cats"],
        ),
    ],
)
def test_python_in_process_and_over_http(
    server, folder, name, method, arguments, options, expected
):
    with (
        weir.load(folder / name) as model,
        weir.Client(f"http://127.0.0.1:{server.port}") as client,
    ):
        assert getattr(model, method)(*arguments, **options) == expected
        assert getattr(client, method)(*arguments, model=name, **options) == expected
