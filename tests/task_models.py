"""Tiny ONNX models for the tasks that are not an embedding of text, whose answers are plain."""

import numpy as np
import yaml

from tests import graphs
from tests.text_models import TOKENIZER, WORDS, ids, write_json

TAGS = ["O", "B-PET", "I-PET"]
COLOURS = ["red", "green", "blue"]


def _by_word(folder, outputs, body, config, table):
    folder.mkdir(parents=True)
    inputs = "int64[batch, length] input_ids"
    graph = f"({inputs}) => ({outputs}) {{ rows = Gather (table, input_ids) {body} }}"
    graphs.save(
        folder, "model", graph, table=np.float32(table), first=np.array(0), second=np.array(1)
    )
    config = {"max_position_embeddings": 8, "model_type": "bert", **config}
    return write_json(
        folder, {"tokenizer.json": TOKENIZER, "config.json": config, "tokenizer_config.json": {}}
    )


def _table(rows, otherwise):
    table = np.tile(np.float32(otherwise), (len(WORDS), 1))
    table[ids(" ".join(rows))] = list(rows.values())
    return table


def tagger(folder):
    """A word's logits depend on it alone: "cat", "dog" and "猫" begin a pet, and "##s" goes on."""
    rows = {
        "cat": [0, 2, 0],
        "dog": [0, 3, 0],
        "猫": [0, 4, 0],
        "##s": [0, 0, 2.5],
        "[UNK]": [0, 0, 1],
    }
    config = {"architectures": ["BertForTokenClassification"], "id2label": dict(enumerate(TAGS))}
    outputs = "float[batch, length, 3] logits"
    return _by_word(folder, outputs, "logits = Identity (rows)", config, _table(rows, [5, 0, 0]))


def reader(folder):
    """An answer starts at "cat" or less likely "dog", and ends at "sat"."""
    rows = {"cat": [6, 0], "dog": [4, 0], "sat": [0, 6], "[CLS]": [1, 1]}
    body = "start_logits = Gather <axis = 2> (rows, first) "
    body += "end_logits = Gather <axis = 2> (rows, second)"
    outputs = "float[batch, length] start_logits, float[batch, length] end_logits"
    return _by_word(
        folder, outputs, body, {"architectures": ["BertForQuestionAnswering"]}, _table(rows, [0, 0])
    )


WORD_LOGITS = graphs.noise(len(WORDS), len(WORDS), seed=4) - 1


def masked_model(folder):
    outputs = f"float[batch, length, {len(WORDS)}] logits"
    return _by_word(
        folder,
        outputs,
        "logits = Identity (rows)",
        {"architectures": ["BertForMaskedLM"]},
        WORD_LOGITS,
    )


def _of_images(folder, graph, image, files):
    folder.mkdir(parents=True)
    graphs.save(folder, "model", graph)
    if image is not None:
        (folder / "weir.yaml").write_text(yaml.safe_dump({"image": image}))
    return write_json(folder, files or {})


def mirror(folder, image=None, files=None, shape="batch, 3, height, width", dtype="float"):
    """Its embedding is its input."""
    body = "values = Cast <to = 1> (pixels) embedding = Flatten (values)"
    return _of_images(
        folder,
        f"({dtype}[{shape}] pixels) => (float[batch, size] embedding) {{ {body} }}",
        image,
        files,
    )


def colour_classifier(folder, last="Identity", batch="batch"):
    """Its logits are the mean of each channel."""
    body = f"means = GlobalAveragePool (pixels) flat = Flatten (means) output = {last} (flat)"
    graph = f"(float[{batch}, 3, 8, 8] pixels) => (float[{batch}, 3] output) {{ {body} }}"
    _of_images(folder, graph, {}, None).joinpath("labels.txt").write_text("\n".join(COLOURS))
    return folder


def softmax(logits):
    return np.exp(logits) / np.exp(logits).sum()
