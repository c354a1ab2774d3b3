"""ResNet-8 in PyTorch, data-parallel over Gloo on CPUs and NCCL on GPUs."""

import numpy as np
import task
import torch
from numpy.typing import NDArray
from torch import distributed, nn


def convolution(inputs: int, outputs: int, size: int, stride: int) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False), nn.BatchNorm2d(outputs)
    )


class Block(nn.Module):  # type: ignore[misc, unused-ignore]
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.branch = nn.Sequential(
            convolution(inputs, outputs, 3, stride), nn.ReLU(), convolution(outputs, outputs, 3, 1)
        )
        self.shortcut = nn.Identity() if stride == 1 else convolution(inputs, outputs, 1, stride)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.relu(self.branch(x) + self.shortcut(x))


def resnet() -> nn.Module:
    widths = task.WIDTHS
    return nn.Sequential(
        convolution(3, widths[0], 3, 1),
        nn.ReLU(),
        *map(Block, (widths[0], *widths), widths),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(widths[-1], task.CLASSES),
    )


def main() -> None:
    settings = task.Settings.from_environment()
    torch.set_num_threads(settings.threads)
    torch.manual_seed(settings.seed)
    on_gpu = torch.cuda.is_available()
    device = torch.device(f"cuda:{settings.local_rank}" if on_gpu else "cpu")
    if on_gpu:
        torch.cuda.set_device(device)
    task.report("torch_version", torch.__version__)
    task.report("device_info", torch.cuda.get_device_name() if on_gpu else "cpu")

    distributed.init_process_group("nccl" if on_gpu else "gloo")
    model = resnet().to(device)
    replica = nn.parallel.DistributedDataParallel(model)
    optimizer = torch.optim.SGD(replica.parameters(), settings.lr, task.MOMENTUM)

    def step(images: task.Images, labels: task.Labels) -> float:
        scores = replica(torch.from_numpy(images).to(device))
        loss = nn.functional.cross_entropy(scores, torch.from_numpy(labels).long().to(device))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return float(loss.detach())

    def predict(images: task.Images) -> NDArray[np.float32]:
        return np.asarray(model.eval()(torch.from_numpy(images).to(device)).detach().cpu())

    task.train(settings, step, predict)
    task.report_weights(weight.detach().cpu().numpy() for weight in model.parameters())
    distributed.barrier()
    distributed.destroy_process_group()


if __name__ == "__main__":
    main()
