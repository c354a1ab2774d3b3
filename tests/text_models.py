"""Tiny text models in the hub's layout, whose answers NumPy can work out."""

import json

import numpy as np

from tests.graphs import noise, save

WORDS = [
    "[PAD]",
    "[UNK]",
    "[CLS]",
    "[SEP]",
    "the",
    "cat",
    "dog",
    "sat",
    "ran",
    "query",
    ":",
    "cafe",
]
WORDS += ["##s", "猫"]
WIDTH = 6
WORD_VECTORS = noise(len(WORDS), WIDTH, seed=1)
TYPE_VECTORS = noise(2, WIDTH, seed=2)
LABEL_WEIGHTS = noise(WIDTH, 3, seed=3) / 4

TOKENIZER = {
    # As published files have them. Weir must ignore both.
    "truncation": {"max_length": 4, "strategy": "LongestFirst", "stride": 0},
    "padding": {
        "strategy": {"Fixed": 12},
        "direction": "Right",
        "pad_id": 0,
        "pad_type_id": 0,
        "pad_token": "[PAD]",
    },
    "normalizer": {
        "type": "BertNormalizer",
        "clean_text": True,
        "handle_chinese_chars": True,
        "lowercase": True,
    },
    "pre_tokenizer": {"type": "BertPreTokenizer"},
    "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 2], "sep": ["[SEP]", 3]},
    "model": {
        "type": "WordPiece",
        "unk_token": "[UNK]",
        "continuing_subword_prefix": "##",
        "max_input_chars_per_word": 100,
        "vocab": {word: index for index, word in enumerate(WORDS)},
    },
}

_INPUTS = ", ".join(
    f"int64[batch, length] {name}" for name in ("input_ids", "attention_mask", "token_type_ids")
)
_STATES = """
    by_word = Gather (words, input_ids)
    by_type = Gather (types, token_type_ids)
    last_hidden_state = Add (by_word, by_type)"""
_SUMS = """
    mask = Cast <to = 1> (attention_mask)
    sums = Einsum <equation = "bl,blw->bw"> (mask, last_hidden_state)"""


def ids(words):
    return [WORDS.index(word) for word in words.split()]


def states(first, second=""):
    """The hidden states of the tokens of one text or a pair, special ones and all."""
    tokens = ids(f"[CLS] {first} [SEP]")
    more = ids(f"{second} [SEP]") if second else []
    return WORD_VECTORS[tokens + more] + TYPE_VECTORS[[0] * len(tokens) + [1] * len(more)]


def unit(vector):
    return vector / np.linalg.norm(vector)


def embedding(words):
    return unit(states(words).mean(0))


def logits(first, second=""):
    return states(first, second).sum(0) @ LABEL_WEIGHTS


def write_json(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(json.dumps(content, indent=2))
    return folder


def write_safetensors(file, dtype, arrays):
    """The values must be exact in `dtype`: F32, F16 or BF16."""
    index, data = {}, b""
    for name, array in arrays.items():
        stored = array.astype("<f2" if dtype == "F16" else "<f4")
        raw = (stored.view("<u2")[..., 1::2] if dtype == "BF16" else stored).tobytes()
        offsets = [len(data), len(data) + len(raw)]
        index[name] = {"dtype": dtype, "shape": array.shape, "data_offsets": offsets}
        data += raw
    header = json.dumps(index).encode()
    file.parent.mkdir(exist_ok=True)
    file.write_bytes(len(header).to_bytes(8, "little") + header + data)


def _model(folder, outputs, body, config, **weights):
    (folder / "onnx").mkdir(parents=True)
    weights = {"words": WORD_VECTORS, "types": TYPE_VECTORS, **weights}
    save(folder / "onnx", "model", f"({_INPUTS}) => ({outputs}) {{ {body} }}", **weights)
    config = {"max_position_embeddings": 16, **config}
    return write_json(folder, {"tokenizer.json": TOKENIZER, "config.json": config})


def encoder(folder, **weights):
    return _model(folder, "float[batch, length, 6] last_hidden_state", _STATES, {}, **weights)


def spinning_encoder(folder):
    """A mask above 1, which only tensors can give, keeps it busy for that many turns of a loop."""
    body = """
    most = ReduceMax <keepdims = 0> (attention_mask)
    nothing = Loop (most, always, zero) <body = spin (int64 turn, bool more, float carried)
        => (bool again, float kept) { again = Identity (more) kept = Identity (carried) }>
    by_word = Gather (words, input_ids)
    by_type = Gather (types, token_type_ids)
    last_hidden_state = Sum (by_word, by_type, nothing)"""
    outputs, config = "float[batch, length, 6] last_hidden_state", {"max_position_embeddings": 512}
    return _model(folder, outputs, body, config, always=np.array(True), zero=np.array(0, "f"))


def encoder_with_its_own_head(folder, name="sentence_embedding"):
    outputs = f"float[batch, length, 6] last_hidden_state, float[batch, 3] {name}"
    body = f"{_STATES} {_SUMS} {name} = MatMul (sums, head)"
    return _model(folder, outputs, body, {}, head=LABEL_WEIGHTS)


def classifier(folder, labels, **config):
    config["id2label"] = dict(enumerate(labels))
    head = LABEL_WEIGHTS[:, : len(labels)].copy()
    body = f"{_STATES} {_SUMS} logits = MatMul (sums, head)"
    return _model(folder, f"float[batch, {len(labels)}] logits", body, config, head=head)


def summing_ranker(folder, scores):
    """Its logit is the sum of what `scores` gives for each word."""
    words = np.zeros_like(WORD_VECTORS)
    words[ids(" ".join(scores)), 0] = list(scores.values())
    weights = {"words": words, "types": 0 * TYPE_VECTORS, "head": np.eye(WIDTH, 1, dtype="f")}
    body = f"{_STATES} {_SUMS} logits = MatMul (sums, head)"
    return _model(folder, "float[batch, 1] logits", body, {}, **weights)


def modules(*names):
    return [
        {"path": f"{index}_{name}", "type": f"sentence_transformers.models.{name}"}
        for index, name in enumerate(("Transformer", *names))
    ]
