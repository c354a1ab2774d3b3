"""Saves models as sentence-transformers does, and gives its answers for them."""

import torch
import transformers
from sentence_transformers import CrossEncoder, SentenceTransformer, SparseEncoder
from sentence_transformers.sentence_transformer.modules import Dense, Normalize
from transformers.image_utils import load_image

from tests.reference import answer

# Like the one that Qwen publishes, it has a role for the query and one for the document.
JUDGING = (
    "[CLS] judge{% for message in messages %} {{ message.role }} : {{ message.content }}"
    "{% endfor %} [SEP] answer :"
)
SIZES = {
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
}
GROUPED = SIZES | {
    "num_key_value_heads": 2,
    "head_dim": 16,
    "max_position_embeddings": 64,
    "initializer_range": 0.2,
}


def seeded(folder, tokenizer, kind, **config):
    torch.manual_seed(0)
    kind(kind.config_class(**config)).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def main(folder, masked_model, revision, query, texts, images):
    words = transformers.AutoTokenizer.from_pretrained(masked_model, revision=revision)
    grouped = GROUPED | {"vocab_size": len(words)}
    found = {}

    splade = SparseEncoder(masked_model, revision=revision, device="cpu", max_active_dims=300)
    splade.save(f"{folder}/splade")
    rows = splade.encode(texts, convert_to_sparse_tensor=False)
    found["splade"] = [[[int(i), float(row[i])] for i in row.nonzero()] for row in rows]

    raw = seeded(f"{folder}/.qwen", words, transformers.Qwen3ForCausalLM, **grouped)
    qwen = SentenceTransformer(raw, device="cpu", prompts={"query": "Instruct: find it\nQuery:"})
    qwen.append(Normalize()).save(f"{folder}/qwen")
    found["qwen"] = qwen.encode_query(texts).tolist()

    raw = seeded(
        f"{folder}/.gemma",
        words,
        transformers.Gemma3TextModel,
        **grouped,
        use_bidirectional_attention=True,
        sliding_window=8,
    )
    gemma = SentenceTransformer(raw, device="cpu", prompts={"query": "task: search | query: "})
    gemma.append(Dense(32, 20, bias=False, activation_function=torch.nn.Identity())).append(
        Normalize()
    )
    gemma.save(f"{folder}/gemma")
    found["gemma"] = gemma.encode_query(texts).tolist()

    towers = {
        "text_config": SIZES | {"vocab_size": len(words), "bos_token_id": 101, "eos_token_id": 102},
        "vision_config": SIZES,
        "projection_dim": 16,
    }
    words.model_max_length = 77
    words.model_input_names = ["input_ids", "attention_mask"]
    raw = seeded(f"{folder}/.clip", words, transformers.CLIPModel, **towers)
    transformers.CLIPProcessor(transformers.CLIPImageProcessor(), words).save_pretrained(raw)
    clip = SentenceTransformer(raw, device="cpu")
    clip.save(f"{folder}/clip")
    found["clip"] = clip.encode(texts).tolist()
    found["clip images"] = clip.encode([load_image(each) for each in images]).tolist()

    words = transformers.AutoTokenizer.from_pretrained(masked_model, revision=revision)
    words.chat_template = JUDGING
    judge = CrossEncoder(
        seeded(f"{folder}/.judge", words, transformers.Qwen3ForCausalLM, **grouped), device="cpu"
    )
    judge.save(f"{folder}/judge")
    found["judge"] = judge.predict([(query, text) for text in texts]).tolist()
    return found


answer(main)
