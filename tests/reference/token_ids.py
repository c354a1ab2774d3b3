"""Downloads models' tokenizer files, and gives the ids that transformers makes of texts."""

from pathlib import Path

import transformers
from huggingface_hub import snapshot_download

from tests.reference import answer

FILES = ["config.json", "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json"]
VOCABULARY = ["vocab.txt", "vocab.json", "merges.txt"]


def main(models, folder, texts, whole):
    files = FILES + (["tokenizer.json"] if whole else VOCABULARY)
    ids = {}
    for model, revision in models.items():
        saved = Path(folder, Path(model).name)
        snapshot_download(model, revision=revision, allow_patterns=files, local_dir=saved)
        ids[saved.name] = transformers.AutoTokenizer.from_pretrained(saved)(texts)["input_ids"]
    return ids


answer(main)
