"""Tokenizers that were saved without a tokenizer.json."""

import json

import pytest

from tests import encoder_models, graphs
from tests.text_models import WORDS, ids, write_json

PIECES = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", "a", "t", "c", "Ġ", "at", "cat", "Ġcat"]


def checkpoint(tmp_path, family, **files):
    folder = encoder_models.save(tmp_path / "model", encoder_models.config_of(family), **files)
    (folder / "tokenizer.json").unlink()
    return folder


@pytest.fixture
def bert(tmp_path):
    folder = checkpoint(tmp_path, "bert")
    (folder / "vocab.txt").write_text("".join(word + "\n" for word in WORDS))
    return folder


@pytest.fixture
def roberta(tmp_path):
    folder = checkpoint(tmp_path, "roberta", vocab={piece: i for i, piece in enumerate(PIECES)})
    (folder / "merges.txt").write_text("#version: 0.2\na t\nc at\nĠ cat\n")
    return folder


def ids_of(server, text):
    return [token["id"] for token in server.answer("/tokenize", inputs=text)[0]]


def test_a_vocabulary_embeds_as_the_whole_tokenizer_does(serve, bert, tmp_path):
    server = serve(bert, encoder_models.save(tmp_path / "whole", encoder_models.config_of("bert")))
    made, whole = (
        server.answer("/embed", inputs="The CAFÉ cats: 猫 xyz", model=name)
        for name in ("model", "whole")
    )
    assert made == whole


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, "[CLS] cat cafe [SEP] [UNK] [SEP]"),
        (
            {"tokenizer_config.json": {"do_lower_case": False}},
            "[CLS] [UNK] [UNK] [SEP] [UNK] [SEP]",
        ),
        ({"tokenizer_config.json": {"strip_accents": False}}, "[CLS] cat [UNK] [SEP] [UNK] [SEP]"),
        ({"special_tokens_map.json": {"cls_token": ":"}}, ": cat cafe [SEP] [UNK] [SEP]"),
    ],
)
def test_the_configs_say_how_word_pieces_are_split(serve, bert, files, expected):
    assert ids_of(serve(write_json(bert, files)), "Cat café[SEP]bird") == ids(expected)


def test_added_tokens_follow_the_vocabulary(serve, bert):
    write_json(bert, {"added_tokens.json": {"bird": len(WORDS) + 1, "fish": len(WORDS)}})
    assert ids_of(serve(bert), "Bird fish")[1:-1] == [len(WORDS) + 1, len(WORDS)]


def test_a_new_special_token_gets_an_id_only_if_the_model_has_a_vector_for_it(serve, bert):
    (bert / "vocab.txt").write_text("\n".join(WORDS[:-1]))
    write_json(bert, {"special_tokens_map.json": {"additional_special_tokens": ["bird"]}})
    assert ids_of(serve(bert), "[MASK] bird")[1:-1] == [len(WORDS) - 1, *ids("[UNK]")]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, "<s> cat Ġcat Ġ <mask> </s>"),
        ({"tokenizer_config.json": {"add_prefix_space": True}}, "<s> Ġcat Ġcat Ġ <mask> </s>"),
        (
            {"special_tokens_map.json": {"mask_token": {"content": "<mask>", "lstrip": True}}},
            "<s> cat Ġcat <mask> </s>",
        ),
    ],
)
def test_byte_pairs_are_merged(serve, roberta, files, expected):
    actual = ids_of(serve(write_json(roberta, files)), "cat cat <mask>")
    assert [PIECES[each] for each in actual] == expected.split()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows_read_alike(serve, roberta, encoding):
    for name in ("vocab.json", "merges.txt"):
        text = (roberta / name).read_text().replace("\n", "\r\n")
        (roberta / name).write_bytes(text.encode(encoding))
    assert ids_of(serve(roberta), "cat cat") == [0, 10, 11, 2]


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"tokenizer_class": "BertJapaneseTokenizer"}, "can't make a 'BertJapaneseTokenizer'"),
        ({"tokenizer_class": "RobertaTokenizerFast"}, "RobertaTokenizer needs vocab.json"),
        ({"unk_token": "<unk>"}, 'vocab.txt: it lacks the unk_token, "<unk>"'),
        ({"sep_token": "</s>"}, 'vocab.txt: it lacks the sep_token, "</s>"'),
    ],
)
def test_what_cannot_be_followed_is_named(serve, bert, config, cause):
    (bert / "tokenizer_config.json").write_text(json.dumps(config))
    server = serve(bert)
    assert cause in server.post("/embed", inputs="cat").error
    assert cause in server.log


def test_a_vocabulary_with_no_config_is_no_tokenizer(serve, tmp_path):
    (tmp_path / "vocab.txt").write_text("a\nb\n")
    server = serve(graphs.save(tmp_path, "sum", graphs.SUM), "--max-length", 8)
    assert "it has no tokenizer.json" in server.post("/embed", inputs="cat").error
