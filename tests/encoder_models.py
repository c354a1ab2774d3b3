"""Tiny seeded checkpoints of each family that the encoder engine runs, in transformers' layout."""

import json
import zlib
from pathlib import Path

import ml_dtypes
import numpy as np
from safetensors.numpy import save_file

from tests.text_models import TOKENIZER, WORDS

# What transformers makes of each case. `python -m tests.reference.run_checkpoints` writes it.
ANSWERS = Path(__file__).with_name("encoder_answers.json")

WIDTH, INNER, LAYERS, POSITIONS, LABELS = 12, 22, 3, 160, 3
_SIZES = {"vocab_size": len(WORDS), "max_position_embeddings": POSITIONS}
_BERT_SIZES = {
    "hidden_size": WIDTH,
    "intermediate_size": INNER,
    "num_hidden_layers": LAYERS,
    "num_attention_heads": 2,
}
CLASSES = {
    "bert": "Bert",
    "distilbert": "DistilBert",
    "roberta": "Roberta",
    "xlm-roberta": "XLMRoberta",
    "mpnet": "MPNet",
    "modernbert": "ModernBert",
}
_OWN_KEYS = {
    "distilbert": {"dim": WIDTH, "hidden_dim": INNER, "n_layers": LAYERS, "n_heads": 3},
    "modernbert": _BERT_SIZES
    | {"local_attention": 8, "global_attn_every_n_layers": 2}
    | dict.fromkeys(
        ["pad_token_id", "bos_token_id", "eos_token_id", "cls_token_id", "sep_token_id"], 0
    ),
}
_BASES = {"xlm-roberta": "roberta", "modernbert": "model"}

_ACTIVATIONS = """gelu_10 gelu_accurate gelu_fast gelu_new gelu_python gelu_python_tanh
    gelu_pytorch_tanh hardswish laplace leaky_relu linear mish prelu quick_gelu relu relu2 relu6
    sigmoid silu sqrtsoftplus swish tanh xielu"""
_SEQUENCE, _TOKEN = "ForSequenceClassification", "ForTokenClassification"
_ROPE = {"rope_type": "default", "rope_theta": 50.0}

# By name: the family, the end of its class's name, and what the config has besides.
CASES = {
    **{
        f"{family}{head}": (family, head, {})
        for family in CLASSES
        for head in ("Model", _SEQUENCE, _TOKEN)
    },
    **{name: ("bert", _SEQUENCE, {"hidden_act": name}) for name in _ACTIVATIONS.split()},
    "one head": ("bert", _SEQUENCE, {"num_attention_heads": 1, "layer_norm_eps": 0.1}),
    "narrow heads": ("bert", _SEQUENCE, {"num_attention_heads": WIDTH}),
    "another padding id": ("roberta", _TOKEN, {"pad_token_id": 5}),
    "modernbert with biases": (
        "modernbert",
        _SEQUENCE,
        dict.fromkeys(["attention_bias", "mlp_bias", "norm_bias", "classifier_bias"], True)
        | {
            "classifier_pooling": "mean",
            "classifier_activation": "silu",
            "hidden_activation": "relu",
        },
    ),
    "modernbert by old keys": (
        "modernbert",
        _TOKEN,
        {"global_rope_theta": 9.0, "local_rope_theta": 3.0},
    ),
    "modernbert by new keys": (
        "modernbert",
        _TOKEN,
        {
            "layer_types": ["sliding_attention", "sliding_attention", "full_attention"],
            "rope_parameters": {
                "full_attention": _ROPE,
                "sliding_attention": _ROPE | {"rope_theta": 7.0},
            },
        },
    ),
}


def config_of(family, head="Model", keys=None):
    labels = {} if head == "Model" else {"id2label": {str(i): f"L{i}" for i in range(LABELS)}}
    named = {"model_type": family, "architectures": [CLASSES[family] + head]}
    return named | _SIZES | _OWN_KEYS.get(family, _BERT_SIZES) | labels | (keys or {})


def _linear(name, outputs, inputs=WIDTH, bias=True):
    return {f"{name}.weight": (outputs, inputs)} | ({f"{name}.bias": (outputs,)} if bias else {})


def _norm(name, bias=True):
    return {f"{name}.weight": (WIDTH,)} | ({f"{name}.bias": (WIDTH,)} if bias else {})


def _post_norm_shapes(config):
    family = config["model_type"]
    squares, norms, up, down = {
        "distilbert": (
            [f"attention.{each}_lin" for each in ("q", "k", "v", "out")],
            ["sa_layer_norm", "output_layer_norm"],
            "ffn.lin1",
            "ffn.lin2",
        ),
        "mpnet": (
            [f"attention.attn.{each}" for each in "qkvo"],
            ["attention.LayerNorm", "output.LayerNorm"],
            "intermediate.dense",
            "output.dense",
        ),
    }.get(family) or (
        [f"attention.{each}" for each in ("self.query", "self.key", "self.value", "output.dense")],
        ["attention.output.LayerNorm", "output.LayerNorm"],
        "intermediate.dense",
        "output.dense",
    )
    learned = {
        "prelu": {"weight": (1,)},
        "xielu": {"alpha_p": (1,), "alpha_n": (1,), "beta": (), "eps": ()},
    }.get(config.get("hidden_act"), {})
    shapes = _norm("embeddings.LayerNorm") | {
        "embeddings.word_embeddings.weight": (len(WORDS), WIDTH),
        "embeddings.position_embeddings.weight": (POSITIONS, WIDTH),
    }
    if family == "mpnet":
        shapes["encoder.relative_attention_bias.weight"] = (32, 2)
    elif family != "distilbert":
        shapes["embeddings.token_type_embeddings.weight"] = (2, WIDTH)
    for layer in range(LAYERS):
        at = f"{'transformer' if family == 'distilbert' else 'encoder'}.layer.{layer}."
        shapes |= _linear(at + up, INNER) | _linear(at + down, WIDTH, INNER)
        shapes |= {
            f"{at}intermediate.intermediate_act_fn.{name}": shape for name, shape in learned.items()
        }
        for name in squares:
            shapes |= _linear(at + name, WIDTH)
        for name in norms:
            shapes |= _norm(at + name)
    return shapes | (_linear("pooler.dense", WIDTH) if family != "distilbert" else {})


def _modernbert_shapes(config):
    attention, mlp, norm = (config.get(f"{part}_bias") for part in ("attention", "mlp", "norm"))
    shapes = {"embeddings.tok_embeddings.weight": (len(WORDS), WIDTH)}
    shapes |= _norm("embeddings.norm", norm) | _norm("final_norm", norm)
    for layer in range(LAYERS):
        at = f"layers.{layer}."
        shapes |= _norm(at + "mlp_norm", norm) | (_norm(at + "attn_norm", norm) if layer else {})
        shapes |= _linear(at + "attn.Wqkv", 3 * WIDTH, bias=attention)
        shapes |= _linear(at + "attn.Wo", WIDTH, bias=attention)
        shapes |= _linear(at + "mlp.Wi", 2 * INNER, bias=mlp) | _linear(
            at + "mlp.Wo", WIDTH, INNER, mlp
        )
    return shapes


def _head_shapes(config):
    family, last = config["model_type"], _linear("classifier", len(config["id2label"]))
    if family == "modernbert":
        dense = _linear("head.dense", WIDTH, bias=config.get("classifier_bias"))
        return last | dense | _norm("head.norm", config.get("norm_bias"))
    if family == "bert" or config["architectures"][0].endswith(_TOKEN):
        return last
    if family == "distilbert":
        return last | _linear("pre_classifier", WIDTH)
    return _linear("classifier.dense", WIDTH) | _linear(
        "classifier.out_proj", len(config["id2label"])
    )


def weights_of(config):
    family = config["model_type"]
    shapes = (_modernbert_shapes if family == "modernbert" else _post_norm_shapes)(config)
    if "id2label" in config:
        base = _BASES.get(family, family)
        shapes = {f"{base}.{name}": shape for name, shape in shapes.items()} | _head_shapes(config)
    return seeded_weights(shapes)


def seeded_weights(shapes):
    """Each is a multiple of 1/64, which FP16 and BF16 hold exactly."""
    weights = {}
    for name, shape in shapes.items():
        values = np.random.RandomState(zlib.crc32(name.encode())).randint(-40, 41, shape) / 64
        is_scale = "norm" in name.lower() and name.endswith("weight")
        weights[name] = np.array(values + is_scale, np.float32)
    return weights


def save(folder, config, weights=None, dtype=np.float32, **files):
    """With a tokenizer, and each of `files` as JSON."""
    folder.mkdir(parents=True, exist_ok=True)
    weights = weights_of(config) if weights is None else weights
    save_file(
        {name: each.astype(dtype) for name, each in weights.items()}, folder / "model.safetensors"
    )
    for name, content in ({"config": config, "tokenizer": TOKENIZER} | files).items():
        (folder / f"{name}.json").write_text(json.dumps(content))
    return folder


def inputs_of(config):
    """A whole row; one padded on the right; one on the left, and with a hole."""
    random = np.random.RandomState(0)
    ids = random.randint(0, len(WORDS), (3, 150))
    mask = np.ones_like(ids)
    mask[1, 9:] = mask[2, :3] = mask[2, 20:24] = mask[2, 60:] = 0
    inputs = {"input_ids": ids, "attention_mask": mask}
    if config["model_type"] == "bert":
        inputs["token_type_ids"] = random.randint(0, 2, ids.shape)
    return inputs


def excerpt(output):
    """Enough of an output to show a fault anywhere in it. None of it is at a masked place."""
    return (output if output.ndim == 2 else output[[0, 0, 1, 2], [0, 149, 8, 24]]).ravel()


DTYPES = {"fp16": np.float16, "bf16": ml_dtypes.bfloat16}
