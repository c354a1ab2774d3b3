"""Small PyTorch modules under `weir.probe`. Each case leaves its dumps in `out`."""

import contextlib
import dataclasses
import sys

from tests.reference import ROOT, answer

sys.path.insert(0, str(ROOT / "build/python"))
# Unlike the wheel, the build tree has no libstdc++ of its own name, and must load it first.
import weir

# isort: split
import torch
from torch import nn


@dataclasses.dataclass
class Pair:
    left: torch.Tensor
    right: object


class Awkward(nn.Module):
    def __init__(self):
        super().__init__()
        self.relu = nn.ReLU(inplace=True)
        self.pool = nn.AvgPool1d(2)

    def forward(self, x, *, scale):
        y = self.relu(self.relu(x) - 1)
        if len(x) == 1:
            self.pool(y)  # It is too short.
        return {"pair": Pair(y.bfloat16(), (None, y[::2] * scale)), "none": y[:0], "sum": y.sum()}


class Log(nn.Module):
    def forward(self, x):
        return x.log()


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(2, 2, 3, padding=1)
        self.norm = nn.BatchNorm2d(2)
        self.relu = nn.ReLU(inplace=True)
        self.norm.running_mean.normal_()

    def forward(self, x):
        return self.relu(self.relu(self.norm(self.conv(x))) - x)


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.blocks = nn.Sequential(Block(), Block())
        self.fc_1 = nn.Linear(4, 4)

    def forward(self, x):
        return self.fc_1(self.fc_1(self.blocks(x)))


class Wrapper(nn.Module):
    def __init__(self, net):
        super().__init__()
        self.inner = net

    def forward(self, x):
        return self.inner(x) + 1


class Attend(nn.Module):
    """Its export has no batch-first tensor between the two layers."""

    def __init__(self):
        super().__init__()
        self.recur = nn.LSTM(4, 4, batch_first=True)
        self.attend = nn.MultiheadAttention(4, 2, batch_first=True)
        self.variant = "faithful"

    def forward(self, x):
        states = self.recur(x)[0]
        y = self.attend(states, states, states)[0]
        results = {"faithful": (y, y.exp()), "swapped": (y.exp(), y)}
        return results.get(self.variant, (y.reshape(-1), y.exp()))


def results(out, variant):
    torch.manual_seed(0)
    net, x = Attend().eval(), torch.randn(3, 3, 4)
    with weir.probe(net, f"{out}/torch"):
        net(x)
    net.variant = variant
    torch.onnx.export(net, (x,), f"{out}/net.onnx", input_names=["x"], dynamo=False)
    return x.tolist()


def lazy_tensors(path):
    negated = torch.tensor([[1 + 2j, 3 + 4j]]).conj().imag
    with weir.load(path) as model:
        tensors = negated, torch.ones(1, 2, requires_grad=True)
        return [model.infer({"x": x})["y"].tolist() for x in tensors]


def awkward(out):
    module = Awkward()
    with weir.probe(module, out) as seen:
        with contextlib.suppress(RuntimeError):
            module(torch.ones(1), scale=None)
        module(torch.tensor([-1.0, 2.0, 3.0]), scale=torch.tensor(2.0))
    module(torch.ones(3), scale=1)
    hooks = sum(len(m._forward_hooks) + len(m._forward_pre_hooks) for m in module.modules())
    return {"folders": list(map(str, seen.folders)), "hooks": hooks}


def non_finite(out):
    module = nn.Sequential(nn.Identity(), Log(), nn.Tanh())
    with weir.probe(module, out, task="statistics", exec_range="1,2") as seen:
        for x in [-1.0, -1.0], [1.0, 0.0], [1.0, -1.0]:
            module(torch.tensor(x))
    try:
        with weir.probe(module, out, task="everything"):
            refusal = None
    except weir.InvalidError as error:
        refusal = str(error)
    return {"nan": seen.first_nan, "inf": seen.first_inf, "refusal": refusal}


def export(out, dynamo):
    torch.manual_seed(0)
    net, x = Net().eval(), torch.randn(1, 2, 4, 4)
    torch.onnx.export(
        Wrapper(net).eval(), (x,), f"{out}/net.onnx", input_names=["x"], dynamo=dynamo
    )
    with weir.probe(net, f"{out}/same"):
        net(x)
    net.blocks[1].norm.bias.data[0] += 0.01
    with weir.probe(net, f"{out}/changed"):
        net(x)
    return x.tolist()


def minilm(out, model, revision, inputs, module):
    import transformers

    network = transformers.AutoModel.from_pretrained(model, revision=revision)
    inputs = {name: torch.tensor(values) for name, values in inputs.items()}
    for name in "same", "changed":
        with weir.probe(network, f"{out}/{name}"), torch.inference_mode():
            network(**inputs)
        network.get_submodule(module).weight.data[5, 7] += 0.01


answer(lambda case, **arguments: globals()[case](**arguments))
