"""Saves three small modules in one format, with requests and PyTorch's own answers to them."""

import json
import tempfile
from pathlib import Path

import numpy as np
import torch
from torch.jit._trace import trace  # Public until PyTorch retired TorchScript.

from benchmarks.encoder import Encoder, compile_package
from tests.reference import answer

WORDS = 50


class Hidden(Encoder):
    def forward(self, input_ids, attention_mask):
        states = self.states(input_ids, attention_mask)
        return {"states": states, "first": states[:, 0]}


class Centre(torch.nn.Module):
    """Mixes the batch."""

    def forward(self, x):
        return {"y": x - x.mean(0)}


class Root(torch.nn.Module):
    """Makes a NaN in its middle, of any value below -1."""

    def forward(self, x):
        return {"y": torch.sqrt(x + 1) * 2}


def sentences(random):
    rows, length = random.integers(1, 4), int(np.clip(random.lognormal(2.5, 0.9), 1, 100))
    mask = np.arange(length) < random.integers(1, length + 1, (rows, 1))
    return {"input_ids": random.integers(0, WORDS, (rows, length)), "attention_mask": mask * 1}


def save(module, example, file):
    """A format that holds no signature gets one in weir.yaml."""
    if file.suffix == ".pt2":
        compile_package(module, example, file)
    elif file.suffix == ".pt":
        trace(module, tuple(example.values()), strict=False).save(file)
    elif file.suffix == ".onnx":
        shapes = {name: {0: "batch", 1: "length"} for name in example}
        names = list(module(**example))
        options = {"output_names": names, "dynamic_shapes": shapes, "external_data": False}
        torch.onnx.export(module, f=file, kwargs=example, **options)
    else:
        import openvino

        with tempfile.TemporaryDirectory() as scratch:
            save(module, example, Path(scratch, "model.onnx"))
            graph = openvino.Core().read_model(f"{scratch}/model.onnx")
            openvino.save_model(graph, file, compress_to_fp16=False)


def declare(example, file, words):
    """Backwards, since it is the names that must find the arguments."""
    inputs = {
        name: {"datatype": "FP32" if tensor.is_floating_point() else "INT64", "shape": [-1, -1]}
        for name, tensor in reversed(example.items())
    }
    if "input_ids" in inputs:
        inputs["input_ids"]["vocabulary"] = words
    word = {"max_batch": 32} if file.suffix == ".pt2" else {}  # It has no graph to show.
    file.with_suffix(".weir.yaml").write_text(json.dumps({"inputs": inputs, **word}))


def main(folder, extension, device):
    device = device if extension in (".pt", ".pt2") else "cpu"
    ids = torch.ones(3, 9, dtype=torch.long, device=device)
    encoder, values = Hidden(WORDS, 32, 4, 2), {"x": torch.ones(3, 9, device=device)}
    random = np.random.default_rng(0)
    requests = [sentences(random) for _ in range(192)]
    answers = [encoder(**{k: torch.tensor(v) for k, v in each.items()}) for each in requests]
    for name, module, example in [
        ("encoder", encoder, {"input_ids": ids, "attention_mask": ids.clone()}),
        ("centre", Centre().eval(), values),
        ("root", Root().eval(), values),
    ]:
        save(module.to(device), example, Path(folder, name + extension))
        declare(example, Path(folder, name + extension), WORDS)
    return [
        [{name: array.tolist() for name, array in side.items()} for side in exchange]
        for exchange in zip(requests, answers, strict=True)
    ]


if __name__ == "__main__":
    answer(main)
