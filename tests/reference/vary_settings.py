"""Has sentence-transformers save small models with seeded settings, load them again, and answer.

Those that the encoder engine runs are left in engine/, and those with an export in onnx-runtime/.
"""

import json
import random
import shutil
from pathlib import Path

import tokenizers
import torch
import transformers
from sentence_transformers import CrossEncoder, SentenceTransformer
from sentence_transformers.base.modules import Dense, Normalize, Transformer
from sentence_transformers.sentence_transformer.modules import Dropout, LayerNorm, Pooling

from tests.reference import answer

WIDTH = 16
SIZES = {
    "vocab_size": 700,
    "hidden_size": WIDTH,
    "intermediate_size": 24,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "max_position_embeddings": 72,
    "initializer_range": 0.4,
}
EXPORTED = ["bert", "roberta", "xlm", "llama", "ranker"]
WITH_VOCABULARY = ["bert", "roberta", "distilbert", "mpnet", "ranker"]
ACTIVATIONS = "Identity Tanh Sigmoid ReLU LeakyReLU ELU GELU SiLU Softplus Mish"
PROMPTS = {"query": "Find What Answers this: ", "passage": "passage:", "closed": "river </s>"}
TEMPLATES = [
    "{{ bos_token }}{% for message in messages %}\n  {% if message.role == 'system' %}\n"
    "[{{ message['content'].strip().upper() }}]\n  {% else %}\n"
    "{{ message.role | capitalize }}: {{ message.content | trim }}</s>\n  {% endif %}\n"
    "{% endfor %}\n{% if add_generation_prompt %}Answer{{ mark | default(':') }}{% endif %}\n",
    "{%- set seen = namespace(count=0) %}{%- for message in messages %}"
    "{%- for part in message['content'] if part['type'] == 'text' %}"
    "{%- set seen.count = seen.count + 1 %}<s>{{ message['role'] + '\\n' + part.text }}"
    "{%- endfor %}{%- endfor %} of {{ seen.count }}{{ eos_token }}",
]


def trained(kind, texts, **options):
    tokenizer = kind(**options)
    special = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    if kind is tokenizers.BertWordPieceTokenizer:
        special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    tokenizer.train_from_iterator(texts, 600, special_tokens=special, show_progress=False)
    return json.loads(tokenizer.to_str())


def families(texts):
    """By name, a network and its tokenizer."""
    pieces = trained(tokenizers.BertWordPieceTokenizer, texts, lowercase=False)["model"]["vocab"]
    bytewise = trained(tokenizers.ByteLevelBPETokenizer, texts)
    unigram = trained(tokenizers.SentencePieceUnigramTokenizer, texts)["model"]["vocab"]
    merges = list(map(tuple, bytewise["model"]["merges"]))
    words = transformers.BertTokenizer(pieces)
    bert = transformers.BertModel(transformers.BertConfig(**SIZES))

    ends = ["<s>", "<pad>", "</s>", "<mask>"]
    mpnet_pieces = {piece: index for index, piece in enumerate([*ends, *pieces])}
    modern = {f"{name}_token_id": 0 for name in ["pad", "bos", "eos", "cls", "sep"]}
    distilled = {"dim": WIDTH, "hidden_dim": 24, "n_layers": 1, "n_heads": 2}

    def plain(definition, **tokens):
        made = tokenizers.Tokenizer.from_str(definition)
        return transformers.TokenizersBackend(tokenizer_object=made, **tokens)

    return {
        "bert": (bert, words),
        "plain": (bert, plain(words.backend_tokenizer.to_str(), pad_token="[PAD]")),
        "roberta": (
            transformers.RobertaModel(transformers.RobertaConfig(**SIZES)),
            transformers.RobertaTokenizer(bytewise["model"]["vocab"], merges, model_max_length=70),
        ),
        "xlm": (
            transformers.XLMRobertaModel(transformers.XLMRobertaConfig(**SIZES)),
            transformers.XLMRobertaTokenizer(list(map(tuple, unigram)), model_max_length=70),
        ),
        "distilbert": (
            transformers.DistilBertModel(transformers.DistilBertConfig(**SIZES, **distilled)),
            transformers.DistilBertTokenizer(pieces),
        ),
        "mpnet": (
            transformers.MPNetModel(transformers.MPNetConfig(**SIZES)),
            transformers.MPNetTokenizer(mpnet_pieces, model_max_length=70),
        ),
        "modernbert": (
            transformers.ModernBertModel(transformers.ModernBertConfig(**SIZES, **modern)),
            plain(json.dumps(bytewise), pad_token="<pad>", bos_token="<s>", eos_token="</s>"),
        ),
        "llama": (
            transformers.LlamaForCausalLM(transformers.LlamaConfig(**SIZES, use_cache=False)),
            plain(json.dumps(bytewise), pad_token="<pad>", bos_token="<s>", eos_token="</s>"),
        ),
    }


def export(network, file, output):
    names = ["input_ids", "attention_mask"]
    names += ["token_type_ids"] * (network.config.model_type == "bert")
    example = {name: torch.ones(2, 5, dtype=torch.long) for name in names}
    example["attention_mask"][0, 3:] = 0
    torch.onnx.export(
        network.eval(),
        f=file,
        kwargs=example,
        output_names=[output],
        dynamic_shapes={name: {0: "batch", 1: "length"} for name in example},
        external_data=False,
    )


def edit(file, change):
    content = json.loads(file.read_text())
    content.update(change)
    file.write_text(json.dumps(content))


def some(chance, **choices):
    return {key: chance.choice(values) for key, values in choices.items() if chance.random() < 0.4}


def later_modules(chance):
    modes = chance.sample(Pooling.POOLING_MODES, chance.choice([1, 1, 2, 3]))
    modules = [Pooling(WIDTH, modes, include_prompt=chance.random() < 0.5)]
    width = WIDTH * len(modes)
    for kind in chance.choices(
        [Dense, Dense, LayerNorm, Normalize, Dropout], k=chance.randint(0, 4)
    ):
        if kind is Dense:
            activation = getattr(torch.nn, chance.choice(ACTIVATIONS.split()))()
            options = some(chance, bias=[False], use_residual=[True])
            inputs, width = width, chance.choice([width, 12, 21])
            modules.append(Dense(inputs, width, activation_function=activation, **options))
        elif kind is LayerNorm:
            modules.append(LayerNorm(width))
            for weights in modules[-1].parameters():
                torch.nn.init.normal_(weights)
        else:
            modules.append(kind())
    return modules, width


def save(chance, base, folder, task):
    """`task` is embed, bare (with none of sentence-transformers' files), rank or pool-rank."""
    tokenizer = some(chance, truncation_side=["left"], model_max_length=[28, 41])
    calls = some(chance, text=[{"max_length": 33}, {"truncation": True}])
    if chance.random() < 0.35:
        tokenizer["chat_template"] = chance.choice(TEMPLATES)
        calls["chat_template"] = some(
            chance, add_generation_prompt=[True], restore_suffix=[False], mark=["!"]
        )
    first = Transformer(
        str(base),
        transformer_task="sequence-classification" if task == "rank" else "feature-extraction",
        processor_kwargs=tokenizer,
        processing_kwargs=calls,
    )
    if task == "bare":
        shutil.copytree(base, folder)
        first.processor.save_pretrained(folder)
        return
    later, width = ([], 0) if task == "rank" else later_modules(chance)
    options = {"prompts": PROMPTS, **some(chance, default_prompt_name=["passage"])}
    if task == "embed":
        options |= some(chance, truncate_dim=[5, 11, 500])
        SentenceTransformer(modules=[first, *later], **options).save(
            str(folder), create_model_card=False
        )
    else:
        later += [Dense(width, 1, activation_function=None, module_output_name="scores")] * bool(
            width
        )
        CrossEncoder(modules=[first, *later], **options).save(str(folder), create_model_card=False)
    # As its older releases wrote them.
    older = some(chance, max_seq_length=[27, 50], do_lower_case=[True])
    edit(folder / "sentence_bert_config.json", older)


def leave_only_the_vocabulary(chance, folder):
    """As transformers saved a tokenizer before it had tokenizer.json."""
    whole = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    whole.model.save(str(folder))
    (folder / "tokenizer.json").unlink()
    config = json.loads((folder / "tokenizer_config.json").read_text())
    size = whole.get_vocab_size()
    mask = {"content": config["mask_token"], "lstrip": True, "normalized": chance.random() < 0.5}
    files = some(
        chance,
        added_tokens=[{"river's": size + 1, "Barges": size}],
        special_tokens_map=[{"mask_token": mask}, {"additional_special_tokens": ["the"]}],
    )
    if chance.random() < 0.5:  # Then the model's family and the class's defaults decide.
        kept = [key for key in config if not key.endswith(("_token", "tokenizer_class"))]
        files["tokenizer_config"] = {key: config[key] for key in kept}
    for name, content in files.items():
        (folder / f"{name}.json").write_text(json.dumps(content))


def main(folder, texts, pairs, count):
    torch.manual_seed(0)
    torch.set_num_threads(1)
    root = Path(folder)
    bases = families(texts)
    config = transformers.BertConfig(**SIZES, num_labels=1)
    bases["ranker"] = (transformers.BertForSequenceClassification(config), bases["bert"][1])
    for name, (network, tokenizer) in bases.items():
        network.save_pretrained(root / name)
        tokenizer.save_pretrained(root / name)
        if name == "plain":
            shutil.copy(root / "bert.onnx", root / "plain.onnx")
        elif name == "ranker":
            export(network, root / "ranker.onnx", "logits")
        elif name in EXPORTED:
            export(network.base_model, root / f"{name}.onnx", "last_hidden_state")

    answers = {}
    for seed in range(count):
        chance = random.Random(seed)
        base = list(bases)[seed % len(bases)]
        tasks = ["embed", "bare", "embed", "pool-rank", "embed"]
        task = "rank" if base == "ranker" else tasks[seed // len(bases) % len(tasks)]
        saved = root / f"engine/{task}-{base}-{seed}"
        save(chance, root / base, saved, task)
        flags = ["do_lower_case", "strip_accents", "tokenize_chinese_chars", "add_prefix_space"]
        choices = {flag: [True, False] for flag in [*flags, "split_special_tokens"]}
        edit(saved / "tokenizer_config.json", some(chance, **choices))
        if base in WITH_VOCABULARY and chance.random() < 0.5:
            leave_only_the_vocabulary(chance, saved)

        prompt = None if task == "bare" else chance.choice([None, *PROMPTS])
        options = {"prompt_name": prompt, "batch_size": 1}
        if task.endswith("rank"):
            model = CrossEncoder(str(saved), activation_fn=torch.nn.Identity())
            values = model.predict(pairs, **options)
        else:
            values = SentenceTransformer(str(saved)).encode(texts, **options)
        answers[saved.name] = {"prompt_name": prompt, "values": values.tolist()}
        if (root / f"{base}.onnx").exists():
            exported = shutil.copytree(saved, root / "onnx-runtime" / saved.name)
            shutil.copy(root / f"{base}.onnx", exported / "model.onnx")
        if base == "llama":
            shutil.rmtree(saved)
    return answers


answer(main)
