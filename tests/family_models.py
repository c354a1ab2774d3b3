"""Tiny seeded checkpoints whose layout is recorded from what transformers saves."""

import json
from pathlib import Path

import numpy as np

from tests import encoder_models
from tests.text_models import WORDS, modules, write_json

# For each case, the shapes of its weights and what transformers makes of it.
# `python -m tests.reference.run_families` writes it.
RECORD = Path(__file__).with_name("family_answers.json")

LAYERS = 2
_SIZES = {
    "hidden_size": 12,
    "intermediate_size": 22,
    "num_hidden_layers": LAYERS,
    "num_attention_heads": 2,
}
_TEXT = _SIZES | {"vocab_size": len(WORDS), "max_position_embeddings": 160, "pad_token_id": 0}
_GROUPED = _TEXT | {"num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 10}
_IMAGE = _SIZES | {"image_size": 24, "patch_size": 4}
_LABELS = {"id2label": {"0": "O", "1": "B-PET", "2": "I-PET"}}
_RELATIVE = _TEXT | {"relative_attention": True, "pos_att_type": "p2c|c2p"}
_V3 = _RELATIVE | {
    "position_buckets": 16,
    "norm_rel_ebd": "layer_norm",
    "share_att_key": True,
    "position_biased_input": False,
}
_GEMMA = _GROUPED | {"query_pre_attn_scalar": 7, "sliding_window": 16, "sliding_window_pattern": 2}
_BOTH_WAYS = _GEMMA | {
    "use_bidirectional_attention": True,
    "rope_local_base_freq": 30.0,
    "rope_theta": 90.0,
}
_CLIP = {
    "projection_dim": 10,
    "text_config": _TEXT | {"bos_token_id": 2, "eos_token_id": 3},
    "vision_config": _IMAGE,
}
_MODERN = _TEXT | dict.fromkeys(["bos_token_id", "eos_token_id", "cls_token_id", "sep_token_id"], 0)
_DISTIL = {"dim": 12, "hidden_dim": 22, "n_layers": LAYERS, "n_heads": 2, "vocab_size": len(WORDS)}
_LINEAR_ROPE = {"rope_parameters": {"rope_type": "linear", "rope_theta": 40.0, "factor": 1.5}}

SCORED_WORDS = [5, 6]

# By name: the model type, the class, the rest of the config, and the output.
CASES = {
    "qwen3": ("qwen3", "Qwen3Model", _GROUPED | {"rope_theta": 50.0}, "last_hidden_state"),
    "qwen3 with windows": (
        "qwen3",
        "Qwen3Model",
        _GROUPED
        | {
            "use_sliding_window": True,
            "sliding_window": 5,
            "max_window_layers": 1,
            "attention_bias": True,
        },
        "last_hidden_state",
    ),
    "qwen3 classifier": ("qwen3", "Qwen3ForSequenceClassification", _GROUPED | _LABELS, "logits"),
    "qwen3 reranker": (
        "qwen3",
        "Qwen3ForCausalLM",
        _GROUPED | {"tie_word_embeddings": True},
        "word_logits",
    ),
    "qwen3 untied reranker": ("qwen3", "Qwen3ForCausalLM", _GROUPED, "word_logits"),
    "embeddinggemma": ("gemma3_text", "Gemma3TextModel", _BOTH_WAYS, "last_hidden_state"),
    "causal gemma": ("gemma3_text", "Gemma3TextModel", _GEMMA, "last_hidden_state"),
    "gemma classifier": (
        "gemma3_text",
        "Gemma3TextForSequenceClassification",
        _GEMMA | _LABELS,
        "logits",
    ),
    "nomic": ("nomic_bert", "NomicBertModel", _TEXT, "last_hidden_state"),
    "nomic classifier": (
        "nomic_bert",
        "NomicBertForSequenceClassification",
        _TEXT | _LABELS,
        "logits",
    ),
    "gte": ("gte", "GteModel", _TEXT | _LINEAR_ROPE | {"type_vocab_size": 0}, "last_hidden_state"),
    "gte reranker": ("gte", "GteForSequenceClassification", _TEXT | _LABELS, "logits"),
    "deberta v3": ("deberta-v2", "DebertaV2Model", _V3, "last_hidden_state"),
    "deberta v3 classifier": (
        "deberta-v2",
        "DebertaV2ForSequenceClassification",
        _V3 | _LABELS,
        "logits",
    ),
    "deberta v3 tagger": ("deberta-v2", "DebertaV2ForTokenClassification", _V3 | _LABELS, "logits"),
    "deberta v2": (
        "deberta-v2",
        "DebertaV2Model",
        _V3 | {"conv_kernel_size": 3, "conv_act": "gelu"},
        "last_hidden_state",
    ),
    "deberta unshared": (
        "deberta-v2",
        "DebertaV2Model",
        _RELATIVE | {"max_relative_positions": 20, "type_vocab_size": 2},
        "last_hidden_state",
    ),
    "deberta one way": (
        "deberta-v2",
        "DebertaV2Model",
        _V3 | {"pos_att_type": ["c2p"]},
        "last_hidden_state",
    ),
    **{
        f"{family} {name}": (family, f"{prefix}For{head}", keys, output)
        for family, prefix, keys in [
            ("bert", "Bert", _TEXT),
            ("distilbert", "DistilBert", _DISTIL),
            ("roberta", "Roberta", _TEXT),
            ("mpnet", "MPNet", _TEXT),
            ("modernbert", "ModernBert", _MODERN),
            ("gte", "Gte", _TEXT),
            ("deberta-v2", "DebertaV2", _V3),
        ]
        for name, head, output in [
            ("splade", "MaskedLM", "highest_logits"),
            ("answers", "QuestionAnswering", "logits"),
        ]
        if (family, name) != ("gte", "answers")
    },
    "vit": ("vit", "ViTModel", _IMAGE | {"qkv_bias": False}, "last_hidden_state"),
    "vit classifier": ("vit", "ViTForImageClassification", _IMAGE | _LABELS, "logits"),
    "dinov2": ("dinov2", "Dinov2Model", _IMAGE | {"image_size": 40}, "last_hidden_state"),
    "dinov2 classifier": (
        "dinov2",
        "Dinov2ForImageClassification",
        _IMAGE | _LABELS | {"image_size": 16, "use_swiglu_ffn": True},
        "logits",
    ),
    "clip": ("clip", "CLIPModel", _CLIP, "text_embeds"),
    "clip images": ("clip", "CLIPModel", _CLIP, "image_embeds"),
    "clip text tower": (
        "clip_text_model",
        "CLIPTextModelWithProjection",
        _TEXT | {"projection_dim": 10, "eos_token_id": 2},
        "text_embeds",
    ),
    "clip vision tower": (
        "clip_vision_model",
        "CLIPVisionModelWithProjection",
        _IMAGE | {"projection_dim": 10},
        "image_embeds",
    ),
}

PREPROCESSOR = {"image_processor_type": "ViTImageProcessor", "size": 24}


def config_of(case):
    family, kind, keys, _ = CASES[case]
    return {"model_type": family, "architectures": [kind], **keys}


def output_of(case):
    return CASES[case][3]


def takes_images(case):
    return "patch_size" in CASES[case][2] or output_of(case) == "image_embeds"


def recorded():
    return json.loads(RECORD.read_text())


def save(folder, case, shapes=None, **keys):
    """With sentence-transformers' files that ask for its output. `keys` change its config."""
    shapes = shapes or recorded()[case]["shapes"]
    weights = encoder_models.seeded_weights(
        {
            name.replace("#", str(layer)): shape
            for name, shape in shapes.items()
            for layer in range(LAYERS)
        }
    )
    encoder_models.save(folder, config_of(case) | keys, weights)
    if takes_images(case) or case == "clip":
        write_json(folder, {"preprocessor_config.json": PREPROCESSOR})
    if "patch_size" in CASES[case][2]:
        (folder / "tokenizer.json").unlink()
    scores = dict(zip(["true_token_id", "false_token_id"], SCORED_WORDS, strict=True))
    module, config = {
        "word_logits": ("LogitScore", scores),
        "highest_logits": ("SpladePooling", {}),
    }.get(output_of(case), (None, None))
    if module:
        write_json(folder, {"modules.json": modules(module), f"1_{module}/config.json": config})
    return folder


def inputs_of(case):
    if takes_images(case):
        return {"pixel_values": np.random.RandomState(0).randn(3, 3, 24, 24).astype(np.float32)}
    family, _, keys, _ = CASES[case]
    typed = keys.get("type_vocab_size", 2 if family in ("bert", "nomic_bert") else 0) > 1
    inputs = encoder_models.inputs_of({"model_type": "bert" if typed else family})
    if output_of(case) != "last_hidden_state":
        # A head may pick a token by its id, and that must be one that is attended to.
        inputs["input_ids"] *= inputs["attention_mask"]
        inputs["attention_mask"][2, 0] = 1
    return inputs


def excerpt(case, output):
    return (
        output[:, [0, 17, -1]].ravel()
        if takes_images(case) and output.ndim == 3
        else encoder_models.excerpt(output)
    )
