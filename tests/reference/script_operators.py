"""Saves a TorchScript module for each use of an operator, and finds by brute force what mixes."""
# ruff: noqa: E501

import json
from pathlib import Path

import torch
from torch.jit._script import script

from tests.reference import answer

# Of x, which is [batch, length, 4], with each of its axes in turn for D.
EXPRESSIONS = """
x.abs().sqrt().log().neg().exp().erf().tanh().sigmoid().sin().cos().sign().relu().ceil().floor()
torch.selu(torch.celu(x)).square().log1p().log2().expm1().reciprocal().rsqrt().nan_to_num().round()
x.clone().contiguous().detach().double().type_as(x).clamp(-1, 1).clamp_min(0).clamp_max(1).pow(2)
torch.where((x > 0) & ~(x >= 1) | (x == 2) | (x != x), x, 1 - x).masked_fill(x < -1, 3) / 2
torch.maximum(x, x * 2) + torch.minimum(x, x * 3)
x.flip(D)
torch.max(x, x * 2) - torch.remainder(x, x.size(D))
torch.celu(x, x.size(D))
torch.add(x, x, alpha=x.size(D))
x.clamp(max=x.size(D) - 2)
x / x.numel() * x.dim()
x * len(x)
x.sum(D, keepdim=True)
x.mean(D, keepdim=True)
x.amax(D, keepdim=True) + x.amin(D, keepdim=True)
(x < 1).any(D, keepdim=True)
(x != 0).all(D, keepdim=True)
x.prod(D, keepdim=True)
x.logsumexp(D, keepdim=True)
x.var([D], False, True) + x.std([D], False, True)
torch.linalg.vector_norm(x, 2, [D], True)
x.argmax(D, keepdim=True) + x.argmin(D, keepdim=True)
x.softmax(D) + x.log_softmax(D)
x.cumsum(D)
x.transpose(0, D).cumsum(0).transpose(0, D)
x.permute(2, 0, 1).cumsum(D).permute(1, 2, 0)
x.flatten(0, 1).cumsum(D % 2).view_as(x)
x.flatten(1).cumsum(D % 2).reshape(x.size())
x.unflatten(2, [2, 2]).softmax(D + 1).flatten(2)
x.transpose(0, 1).reshape(x.size(0), -1, 4)
x.unsqueeze(D).cumsum(1).squeeze(D)
x.select(D, 0).unsqueeze(D).expand_as(x)
x.select(D, -1).unsqueeze(D).expand(x.size(0), x.size(1), -1)
x[:, :1] + x[:, :, 1:2]
x[:1] + x
x.index_select(D, torch.arange(x.size(D)))
x.gather(D, torch.zeros_like(x, dtype=torch.long))
x[torch.arange(x.size(0)), torch.zeros(x.size(0), dtype=torch.long)].unsqueeze(1)
(x.transpose(D, 2) + torch.arange(x.size(D))).transpose(D, 2)
x + torch.arange(x.size(1)).unsqueeze(1) + x.new_ones(x.size(0), 1, 1)
x + torch.full([1], x.size(D))
x.repeat(1, 1, 2) + x.repeat(2, 1, 1).sum(D, keepdim=True).sum(0, keepdim=True).sum(2, keepdim=True)
torch.cat([x, x * 2], D)
torch.stack([x, x * 2], D + 1).cumsum(2).flatten(2)
x.transpose(D, 2).tril().transpose(D, 2) + x.triu(1)
torch.matmul(x.transpose(D, 2), x.transpose(D, 2).transpose(1, 2))
torch.einsum("blc,bmc->blm", [x, x]) + torch.einsum("blc,alc->bl", [x, x]).unsqueeze(2)
torch.einsum("blc,bld->bcd", [x, x])
torch._C._nn.linear(x, torch.ones(3, 4), torch.ones(3))
torch.addmm(torch.ones(4), x.flatten(0, 1), torch.ones(4, 4), beta=x.size(D)).view_as(x)
torch.embedding(torch.arange(4.0).view(2, 2), (x[:, :, 0] > 0).long())
torch.layer_norm(x.transpose(D, 2), [x.size(D)]).transpose(D, 2)
torch.group_norm(x.transpose(D, 1), 1).transpose(D, 1)
torch.instance_norm(x.transpose(1, 2), None, None, None, None, True, 0.1, 1e-5, False)
torch.batch_norm(x.transpose(1, 2), None, None, torch.ones(4), torch.ones(4), D == 0, 0.0, 1.0, False)
torch.ops.aten.scaled_dot_product_attention(x, x, x)
torch.ops.aten.scaled_dot_product_attention(x, x, x, is_causal=True)
torch.ops.aten.scaled_dot_product_attention(x, x, x, is_causal=True, scale=float(x.size(D)))
torch.ops.aten.scaled_dot_product_attention(x.transpose(0, D), x.transpose(0, D), x.transpose(0, D)).transpose(0, D)
torch.conv1d(x.transpose(1, 2), torch.ones(2, 4, 3), None, 1, 1)
torch.conv1d(x.transpose(1, 2) + 1, torch.ones(2, 4, 3), None, 1, 1)
torch.conv2d(x.unsqueeze(0).transpose(0, 1), torch.ones(1, 1, 3, 3), None, 1, 1).squeeze(1)
torch.conv_transpose1d(x.transpose(1, 2), torch.ones(4, 2, 3), None, 1, 1)
torch.max_pool1d(x.transpose(D, 2), 3, 1, 1).transpose(D, 2)
torch.avg_pool1d(x.transpose(D, 2), 3, 1, 1).transpose(D, 2)
torch.adaptive_avg_pool1d(x.transpose(D, 2), [1]).transpose(D, 2)
""".strip().splitlines()


def keeps(module, padded):
    """Whether each request's answer is the start of its rows in the batch's, where both run."""
    for lengths in [(2, 5, 3), (3, 2, 6), (4, 4, 7)] * 3:
        parts = [
            torch.randn(rows, length if padded else lengths[0], 4) + torch.randn(()) * 3
            for rows, length in zip((1, 2, 3), lengths, strict=True)
        ]
        longest = max(part.size(1) for part in parts)
        batch = [torch.nn.functional.pad(x, (0, 0, 0, longest - x.size(1))) for x in parts]
        whole = module(torch.cat(batch))
        if len(whole) != 6:
            return False
        for x, got in zip(parts, whole.split([1, 2, 3]), strict=True):
            alone = module(x)
            got = got[tuple(map(slice, alone.shape))]
            if got.shape != alone.shape or not got.double().allclose(
                alone.double(), 1e-3, 1e-3, True
            ):
                return False
    return True


def main(folder):
    torch.manual_seed(0)
    torch._C._set_graph_executor_optimize(False)
    truths = {}
    for expression in sorted({each.replace("D", axis) for each in EXPRESSIONS for axis in "012"}):
        module = script(type(f"Module{len(truths)}", (torch.nn.Module,), {})())
        module.define(f"def forward(self, x: Tensor):\n  return {expression}\n")
        for mode in ("same-shape", "padded"):
            name = str(len(truths))
            truths[name] = (expression, mode, keeps(module, mode == "padded"))
            module.save(f"{folder}/{name}.pt")
            x = {"datatype": "FP32", "shape": [-1, -1, 4], "batch_axis": 0}
            settings = {"batching": mode, "inputs": {"x": x}, "workers": 1, "threads": 1}
            Path(folder, f"{name}.weir.yaml").write_text(json.dumps(settings))
    return truths


if __name__ == "__main__":
    answer(main)
