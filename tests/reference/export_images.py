"""Fills a folder with an image model's published settings and its graph as PyTorch exports it."""

import timm
import torch
import transformers
from huggingface_hub import snapshot_download

from tests.reference import answer


def main(model, revision, folder):
    snapshot_download(model, revision=revision, allow_patterns="*.json", local_dir=folder)
    example = torch.zeros(2, 3, 224, 224)
    if model.startswith("timm/"):
        network, names = timm.create_model(f"hf-hub:{model}@{revision}", pretrained=True), None
    else:
        (architecture,) = transformers.AutoConfig.from_pretrained(folder).architectures
        network = getattr(transformers, architecture).from_pretrained(model, revision=revision)
        names = list(network(example))
    torch.onnx.export(
        network.eval(),
        (example,),
        f"{folder}/model.onnx",
        output_names=names,
        dynamic_shapes=[{0: "batch"}],
        external_data=False,
    )


answer(main)
