"""Paddle's own ResNet-18 as Paddle exports it, with images and its answers to them."""

import os
from pathlib import Path

import numpy as np

from tests.reference import answer


def main(folder, json_program):
    os.environ["FLAGS_enable_pir_api"] = str(int(json_program))  # noqa: SIM112 (Paddle's name)
    import paddle

    paddle.seed(0)
    network = paddle.vision.models.resnet18(num_classes=10)
    network.eval()
    random = np.random.default_rng(0)
    exchanges = {}
    for i in range(48):
        shape = (random.integers(1, 4), 3, *random.choice([32, 64], 2))
        exchanges[f"image{i}"] = random.standard_normal(shape, np.float32)
        exchanges[f"scores{i}"] = network(paddle.to_tensor(exchanges[f"image{i}"])).numpy()
    np.savez(Path(folder, "exchanges.npz"), **exchanges)
    image = paddle.static.InputSpec([None, 3, None, None], "float32", "image")
    paddle.jit.save(network, f"{folder}/inference", input_spec=[image])


answer(main)
