"""A small transformer, through each of PyTorch's exporters. One value channel is an outlier."""

import torch
from torch import nn

from tests.reference import answer


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.query, self.key, self.value, self.out = (nn.Linear(32, 32) for _ in range(4))
        self.up, self.down, self.norm = nn.Linear(32, 64), nn.Linear(64, 32), nn.LayerNorm(32)

    def forward(self, x):
        q, k, v = (
            f(x).unflatten(2, (4, 8)).transpose(1, 2) for f in (self.query, self.key, self.value)
        )
        mixed = (q @ k.transpose(2, 3) / 3).softmax(-1) @ v
        x = self.norm(x + self.out(mixed.transpose(1, 2).flatten(2)))
        return x + self.down(nn.functional.gelu(self.up(x)))


def main(out):
    torch.manual_seed(0)
    net, x = nn.Sequential(Block(), Block()).eval(), torch.randn(2, 4, 32)
    net[1].value.weight.data[7] *= 300
    net[1].out.weight.data[:, 7] /= 300
    names = {"input_names": ["x"], "output_names": ["y"]}
    torch.onnx.export(net, (x,), f"{out}/script.onnx", dynamo=False, opset_version=17, **names)
    torch.onnx.export(net, (x,), f"{out}/dynamo.onnx", dynamo=True, external_data=False, **names)
    return x.tolist()


answer(main)
