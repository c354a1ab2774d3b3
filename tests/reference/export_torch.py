"""Files that show each way in which PyTorch models are written and saved."""

from pathlib import Path
from typing import NamedTuple

import torch
import transformers
from huggingface_hub import snapshot_download
from torch import Tensor, nn
from torch.jit._script import script

from benchmarks.encoder import compile_package
from tests.reference import answer
from tests.reference.export_formats import declare


class Pair(NamedTuple):
    total: Tensor
    gap: Tensor


class Plain(nn.Module):
    def forward(self, a: Tensor, b: Tensor, scale: Tensor | None = None):
        return a + b, (a - b) * (1 if scale is None else 2)


class Named(nn.Module):
    def forward(self, features: dict[str, Tensor]):
        return Pair(features["a"] + features["b"], features["a"] - features["b"])


class Nested(nn.Module):
    def forward(self, a, b, *, scale):
        return {"sum": a + b, "parts": (a - b, (a - b) * scale)}


class Counting(nn.Module):
    def forward(self, x: Tensor, times: int):
        return x * times


class Overwrite(nn.Module):
    def forward(self, x: Tensor):
        return x.add_(1)


class Picky(nn.Module):
    def forward(self, x: Tensor):
        if bool(x.min() < 5):
            raise ValueError("too small")
        return x * 2


class Descend(nn.Module):
    """Goes below zero the third time round, for an input of 2.5."""

    def __init__(self):
        super().__init__()
        self.steps = nn.Sequential(nn.Identity(), nn.Softplus(threshold=-100))

    def forward(self, x: Tensor):
        x = self.steps(x)
        total = torch.zeros_like(x)
        for _ in range(x.size(1)):
            x = x - 1
            if x.size(0) > 0:
                total = total + torch.sqrt(x)
        return total


class Rare(nn.Module):
    """Mixes the batch on a value that no trial holds."""

    def forward(self, x: Tensor):
        return x + (x == 12345).max()


class ThroughView(nn.Module):
    """The same, by writing to a view of its result."""

    def forward(self, x: Tensor):
        y = x * 2
        y[:, 0].add_((x == 12345).sum())
        return y


class Sentences(nn.Module):
    def __init__(self, network):
        super().__init__()
        self.network = network

    def forward(self, input_ids, attention_mask, token_type_ids):
        states = self.network(input_ids, attention_mask, token_type_ids).last_hidden_state
        return {"last_hidden_state": states}


def save_real(model, revision, file):
    snapshot_download(model, revision=revision, allow_patterns="*.json", local_dir=file.parent)
    network = transformers.AutoModel.from_pretrained(model, revision=revision)
    tokenizer = transformers.AutoTokenizer.from_pretrained(model, revision=revision)
    tokens = tokenizer(["Short.", "A longer one."], padding=True, return_tensors="pt")
    example = {name: tokens[name] for name in ("input_ids", "attention_mask", "token_type_ids")}
    compile_package(Sentences(network).eval(), example, file)
    declare(example, file, network.config.vocab_size)


def main(folder, **real):
    if real:
        return save_real(**real, file=Path(folder, "model.pt2"))
    for module in (Plain, Named, Counting, Overwrite, Picky, Descend, Rare, ThroughView):
        script(module()).save(f"{folder}/{module.__name__.lower()}.pt")
    torch.save(nn.Linear(2, 2).state_dict(), f"{folder}/checkpoint.pt")
    batch = ({0: torch.export.Dim.DYNAMIC},)
    program = torch.export.export(nn.Linear(2, 2), (torch.ones(3, 2),), dynamic_shapes=batch)
    torch._inductor.aoti_compile_and_package(program, package_path=f"{folder}/linear.pt2")
    table = nn.Embedding.from_pretrained(torch.arange(10.0)[:, None] * 2)
    lookup = torch.export.export(table, (torch.tensor([1, 2, 3]),), dynamic_shapes=batch)
    torch._inductor.aoti_compile_and_package(lookup, package_path=f"{folder}/lookup.pt2")
    rows = [torch.ones(1, 2) for _ in range(3)]
    nested = torch.export.export(Nested(), tuple(rows[:2]), {"scale": rows[2]})
    torch._inductor.aoti_compile_and_package(nested, package_path=f"{folder}/nested.pt2")
    return torch.export.save(program, f"{folder}/uncompiled.pt2")


answer(main)
