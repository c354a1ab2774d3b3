"""ResNet-8 in MindSpore, data-parallel over MCCL on CPUs."""

import os
import socket
import subprocess
import sys

import mindspore
import numpy as np
import rendezvous
import task
from mindspore import Tensor, communication, nn, ops
from numpy.typing import NDArray


def convolution(inputs: int, outputs: int, size: int, stride: int) -> nn.Cell:
    return nn.SequentialCell(nn.Conv2d(inputs, outputs, size, stride), nn.BatchNorm2d(outputs))


class Block(nn.Cell):  # type: ignore[misc, unused-ignore]
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.branch = nn.SequentialCell(
            convolution(inputs, outputs, 3, stride), nn.ReLU(), convolution(outputs, outputs, 3, 1)
        )
        self.shortcut = nn.Identity() if stride == 1 else convolution(inputs, outputs, 1, stride)

    def construct(self, x: Tensor) -> Tensor:
        return ops.relu(self.branch(x) + self.shortcut(x))


def resnet() -> nn.Cell:
    widths = task.WIDTHS
    return nn.SequentialCell(
        convolution(3, widths[0], 3, 1),
        nn.ReLU(),
        *map(Block, (widths[0], *widths), widths),
        nn.AvgPool2d(task.SIDE * widths[0] // widths[-1]),
        nn.Flatten(),
        nn.Dense(widths[-1], task.CLASSES),
    )


def join_cluster(settings: task.Settings) -> None:
    """MindSpore's workers meet through a scheduler: this program again, which rank 0 starts."""
    os.environ["MS_WORKER_NUM"] = str(settings.ranks)
    os.environ["MS_SCHED_HOST"] = socket.gethostbyname(os.environ["MASTER_ADDR"])
    os.environ["MS_SCHED_PORT"] = os.environ["MASTER_PORT"]
    if settings.rank == 0:
        subprocess.Popen([sys.executable, "-B", __file__], env=os.environ | {"MS_ROLE": "MS_SCHED"})
    # A worker that comes before the scheduler loses minutes to MindSpore's own retries.
    rendezvous.connect(os.environ["MS_SCHED_HOST"], int(os.environ["MS_SCHED_PORT"])).close()
    os.environ |= {"MS_ROLE": "MS_WORKER", "MS_NODE_ID": str(settings.rank)}
    communication.init()
    mindspore.set_auto_parallel_context(parallel_mode="data_parallel", gradients_mean=True)


def main() -> None:
    settings = task.Settings.from_environment()
    mindspore.set_device("CPU")
    mindspore.set_context(mode=mindspore.GRAPH_MODE)
    if os.environ.get("MS_ROLE") == "MS_SCHED":
        communication.init()
        return
    if settings.ranks > 1:
        join_cluster(settings)
    mindspore.set_seed(settings.seed)
    task.report("mindspore_version", mindspore.__version__)

    model = resnet()
    loss = nn.SoftmaxCrossEntropyWithLogits(sparse=True, reduction="mean")
    optimizer = nn.Momentum(model.trainable_params(), settings.lr, task.MOMENTUM)
    trainer = nn.TrainOneStepCell(nn.WithLossCell(model, loss), optimizer).set_train()

    def step(images: task.Images, labels: task.Labels) -> float:
        return float(trainer(Tensor(images), Tensor(labels)).asnumpy())

    def predict(images: task.Images) -> NDArray[np.float32]:
        return np.asarray(model.set_train(False)(Tensor(images)).asnumpy())

    task.train(settings, step, predict)
    task.report_weights(weight.asnumpy() for weight in model.trainable_params())


if __name__ == "__main__":
    main()
