"""`weir.torch` beside PyTorch's own modules. Each case returns the largest differences."""

import copy
import itertools
import os
import sys
from concurrent.futures import ThreadPoolExecutor

from tests.reference import ROOT, answer

sys.path.insert(0, os.environ.get("WEIR_TEST_BUILD", str(ROOT / "build")) + "/python")
# Unlike the wheel, the build tree has no libstdc++ of its own name, and must load it first.
import weir

# isort: split
import torch
import weir.torch
from torch import nn

ROWS, DIM, RATE = 40, 6, 0.3
KEYS = torch.arange(ROWS)


def gap(a, b):
    return float((torch.as_tensor(a) - torch.as_tensor(b)).detach().abs().max())


def table_like(tables, name, bag):
    table = tables.create(name, dim=DIM, rule="sgd", learning_rate=RATE)
    table.assign(KEYS, bag.weight.detach())
    return table


def make_head():
    return nn.Sequential(nn.Linear(DIM, 5), nn.Tanh(), nn.Linear(5, 1))


def draw_batch():
    sizes = torch.randint(0, 5, (8,))
    return torch.randint(ROWS, (int(sizes.sum()),)), sizes.cumsum(0) - sizes, torch.randn(8, 1)


def loss_of(bag, head, batch):
    keys, offsets, targets = batch
    return nn.functional.mse_loss(head(bag(keys, offsets)), targets)


def sync(tables):
    bag, head = nn.EmbeddingBag(ROWS, DIM), make_head()
    first = bag.weight.detach().clone()
    sparse = table_like(tables, "sparse", bag)
    size = sum(parameter.numel() for parameter in head.parameters())
    dense = tables.create("dense", kind="dense", dim=size, rule="sgd", learning_rate=RATE)
    weir.torch.DenseParameters(head.parameters(), dense, weir.AsyncTrainer()).assign()
    steps = [(draw_batch(), draw_batch()) for _ in range(50)]

    def train(rank, own_head):
        with weir.SyncTrainer(rank=rank, trainers=2) as trainer:
            own_bag = weir.torch.EmbeddingBag(sparse, trainer)
            parameters = weir.torch.DenseParameters(own_head.parameters(), dense, trainer)
            parameters.pull()
            for batches in steps:
                loss_of(own_bag, own_head, batches[rank]).backward()
                parameters.step()
        return nn.utils.parameters_to_vector(own_head.parameters())

    with ThreadPoolExecutor(2) as pool:
        heads = list(pool.map(train, range(2), [make_head(), make_head()]))
    optimizer = torch.optim.SGD([*bag.parameters(), *head.parameters()], RATE)
    for batches in steps:
        optimizer.zero_grad()
        (sum(loss_of(bag, head, batch) for batch in batches) / 2).backward()
        optimizer.step()
    wanted = nn.utils.parameters_to_vector(head.parameters())
    return {
        "moved": gap(first, bag.weight),
        "sparse": gap(sparse.pull(KEYS), bag.weight),
        "dense": max(gap(each, wanted) for each in [dense.pull(), *heads]),
    }


def forms(tables):
    keys = torch.tensor([3, 3, 7, 0, 39, 7])
    calls = {
        "offsets": ((keys, torch.tensor([0, 2, 2, 5])), {}),
        "int32": ((keys.int(), torch.tensor([0, 4]).int()), {}),
        "last": ((keys, torch.tensor([0, 2, 6])), {"include_last_offset": True}),
        "matrix": ((keys.view(2, 3),), {}),
        "padding": ((keys.view(2, 3),), {"padding_idx": 7}),
        "nothing": ((keys[:0], torch.tensor([0, 0])), {}),
        "weights": ((keys.view(3, 2), None, torch.randn(3, 2, requires_grad=True)), {}),
    }
    gaps = {}
    for (form, (arguments, options)), mode in itertools.product(calls.items(), ["sum", "mean"]):
        if (form, mode) == ("weights", "mean"):  # PyTorch has no such thing.
            continue
        bag = nn.EmbeddingBag(ROWS, DIM, mode=mode, **options)
        table = table_like(tables, f"{form}-{mode}", bag)
        with weir.AsyncTrainer() as trainer:
            outputs = [
                module(*arguments)
                for module in (bag, weir.torch.EmbeddingBag(table, trainer, mode=mode, **options))
            ]
            for output in outputs:
                output.sin().sum().backward()
        gaps[table.name] = max(
            gap(*outputs), gap(table.pull(KEYS), bag.weight - RATE * bag.weight.grad)
        )
    return gaps


def ctr(tables):
    """Returns what is pushed."""
    pushed = {}

    class Recorder(weir.AsyncTrainer):
        def push(self, table, keys, gradients):
            pushed.update(zip(keys.tolist(), gradients.tolist(), strict=True))
            super().push(table, keys, gradients)

    with Recorder() as trainer:
        table = tables.create("ctr", dim=1, rule="ctr")
        bag = copy.deepcopy(weir.torch.EmbeddingBag(table, trainer, mode="sum", padding_idx=-1))
        bag(torch.tensor([[1, 2, -1], [2, 3, -1]]), clicks=torch.tensor([1, 0])).sum().backward()
    return pushed


def main(case, url):
    torch.manual_seed(0)
    torch.set_num_threads(1)
    with weir.Tables(url) as tables:
        return globals()[case](tables)


if __name__ == "__main__":
    answer(main)
