"""Trains a click model from two processes while Weir serves it. Needs `torch` and `onnx`.

python -m examples.click_model
"""

import multiprocessing
import sys
import tempfile
from pathlib import Path

import weir  # First: in a build tree, its C++ library must load before the system's.

# isort: split
import numpy as np
import onnx
import onnx.parser
import torch
from weir.torch import EmbeddingBag

from examples.clicks import Impressions, area_under_curve

TRAINERS = 2
STEPS = 400
DIM = 8

# How well a user's taste fits an advert's tags, plus the tags' own appeal. It holds no weights.
GRAPH = f"""<ir_version: 10, opset_import: ["": 18]>
clicks (float[batch, {DIM}] taste, float[batch, {DIM}] topic, float[batch, 1] appeal)
    => (float[batch, 1] chance) <int64[1] last = {{1}}> {{
    likes = Mul (taste, topic)
    fit = ReduceSum (likes, last)
    logit = Add (fit, appeal)
    chance = Sigmoid (logit)
}}"""

# The `inputs` of a weir.yaml.
FEEDS = {
    "taste": {"table": "tastes", "keys": "user"},
    "topic": {"table": "topics", "keys": "tags", "pool": "mean"},
    "appeal": {"table": "appeals", "keys": "tags", "pool": "sum"},
}


def train(url: str, rank: int) -> None:
    torch.set_num_threads(1)
    random = np.random.default_rng(rank)
    with weir.Tables(url) as tables, weir.AsyncTrainer(count=4) as trainer:
        taste = EmbeddingBag(tables["tastes"], trainer, mode="sum")
        topic = EmbeddingBag(tables["topics"], trainer, mode="mean")
        appeal = EmbeddingBag(tables["appeals"], trainer, mode="sum")
        for _ in range(STEPS):
            batch = Impressions.draw(random, 256)
            users, tags, starts, clicks = map(
                torch.from_numpy, (batch.users, batch.tags, batch.offsets[:-1], batch.clicks)
            )
            fit = (taste(users[:, None]) * topic(tags, starts)).sum(1)
            logits = fit + appeal(tags, starts)[:, 0]
            torch.nn.functional.binary_cross_entropy_with_logits(logits, clicks).backward()
            trainer.step()


def watch(url: str) -> None:
    """Starts the trainers, and scores what the server answers until they end."""
    held_out = Impressions.draw(np.random.default_rng(TRAINERS), 4000)
    request = {
        "user": held_out.users,
        "tags": weir.Ragged(held_out.tags, held_out.offsets.tolist()),
    }
    spawn = multiprocessing.get_context("spawn")
    trainers = [spawn.Process(target=train, args=(url, rank)) for rank in range(TRAINERS)]
    with weir.Client(url) as client, weir.Tables(url) as tables:
        reported: set[int] = set()

        def report() -> None:
            if (pushes := tables["tastes"].info()["pushes"]) not in reported:
                reported.add(pushes)
                chances = np.asarray(client.infer("clicks", request)["chance"]).ravel()
                auc = area_under_curve(chances, held_out.clicks)
                print(f"{pushes:5} pushes: held-out AUC {auc:.3f}", flush=True)

        report()
        for trainer in trainers:
            trainer.start()
        for trainer in trainers:
            while trainer.is_alive():
                trainer.join(0.25)
                report()
        report()
    if any(trainer.exitcode for trainer in trainers):
        sys.exit("A trainer failed.")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "clicks.onnx")
        onnx.save(onnx.parser.parse_model(GRAPH), model)
        with weir.serve(model, http_port=0, data_dir=folder, inputs=FEEDS) as server:
            with weir.Tables(server.url) as tables:
                for name, dim in {"tastes": DIM, "topics": DIM, "appeals": 1}.items():
                    tables.create(name, dim=dim, rule="adagrad", learning_rate=0.2, init_range=0.05)
            watch(server.url)


if __name__ == "__main__":
    main()
