"""Fills a folder with a model's published settings and its graph as PyTorch exports it."""

from pathlib import Path

import torch
import transformers
from huggingface_hub import snapshot_download

from tests.reference import answer


def main(model, revision, folder):
    snapshot_download(model, revision=revision, allow_patterns="*.json", local_dir=folder)
    tokenizer = transformers.AutoTokenizer.from_pretrained(model, revision=revision)
    if not Path(folder, "tokenizer.json").exists():
        tokenizer.backend_tokenizer.save(f"{folder}/tokenizer.json")

    (architecture,) = transformers.AutoConfig.from_pretrained(folder).architectures
    network = getattr(transformers, architecture).from_pretrained(model, revision=revision)
    example = dict(tokenizer(["Short.", "A longer one."], padding=True, return_tensors="pt"))
    torch.onnx.export(
        network,
        f=f"{folder}/model.onnx",
        kwargs=example,
        output_names=list(network(**example)),
        dynamic_shapes={name: {0: "batch", 1: "length"} for name in example},
        external_data=False,
    )


answer(main)
