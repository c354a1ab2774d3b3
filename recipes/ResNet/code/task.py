"""What the frameworks' recipes share: the settings, the images, and the timed loop."""

import contextlib
import os
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Images = NDArray[np.float32]  # Batch, channel, height, width.
Labels = NDArray[np.int32]
Number = TypeVar("Number", int, float)

CLASSES = 10
SIDE = 32
WIDTHS = (16, 32, 64)  # A residual block each: ResNet-8.
MOMENTUM = 0.9
WARM_UP_STEPS = 3
WINDOWS = 10


@dataclass(frozen=True)
class Settings:
    batch_size: int
    steps: int
    lr: float
    seed: int
    rank: int
    local_rank: int
    ranks: int
    threads: int

    @staticmethod
    def from_environment() -> "Settings":
        if "RANK" not in os.environ:
            raise SystemExit("this recipe needs `launch: per-rank` in its settings")
        share = len(os.sched_getaffinity(0)) // int(os.environ["LOCAL_WORLD_SIZE"])
        return Settings(
            batch_size=_setting("batch_size", 32),
            steps=_setting("max_train_steps", 120),
            lr=_setting("lr", 0.02),
            seed=_setting("seed", 1),
            rank=int(os.environ["RANK"]),
            local_rank=int(os.environ["LOCAL_RANK"]),
            ranks=int(os.environ["WORLD_SIZE"]),
            threads=_setting("threads", max(1, share)),
        )


def _setting(name: str, default: Number) -> Number:
    text = os.environ.get(name) or str(default)
    with contextlib.suppress(ValueError):
        if (value := type(default)(text)) > 0 or (value == 0 and name == "seed"):
            return value
    raise SystemExit(f"{name} must be a positive number like {default}, got {text!r}")


class Pictures:
    """Each class is a coarse pattern of colours, under noise twice as strong."""

    def __init__(self, seed: int, stream: int) -> None:
        coarse = np.random.default_rng(seed).standard_normal((CLASSES, 3, 4, 4), np.float32)
        self._patterns = coarse.repeat(SIDE // 4, axis=2).repeat(SIDE // 4, axis=3)
        self._random = np.random.default_rng([seed, 1, stream])

    def batch(self, size: int) -> tuple[Images, Labels]:
        labels = self._random.integers(CLASSES, size=size, dtype=np.int32)
        noise = self._random.standard_normal((size, 3, SIDE, SIDE), np.float32)
        return self._patterns[labels] + 2 * noise, labels


def report(name: str, value: object) -> None:
    print(f":::WEIR {name}: {value}", flush=True)


def train(
    settings: Settings,
    step: Callable[[Images, Labels], float],
    predict: Callable[[Images], NDArray[np.float32]],
) -> None:
    """Trains on this rank's own images. `step` returns the loss once it has changed the weights."""
    pictures = Pictures(settings.seed, stream=1 + settings.rank)
    report("step", 0)
    warm_up = [step(*pictures.batch(settings.batch_size)) for _ in range(WARM_UP_STEPS)]
    report("loss", warm_up[0])

    window = max(1, settings.steps // WINDOWS)
    for done in range(0, settings.steps, window):
        losses, seconds = [], 0.0
        for _ in range(min(window, settings.steps - done)):
            batch = pictures.batch(settings.batch_size)
            start = time.perf_counter()
            losses.append(step(*batch))
            seconds += time.perf_counter() - start
        report("step", done + len(losses))
        report("loss", np.mean(losses))
        report("throughput", len(losses) * settings.batch_size * settings.ranks / seconds)

    images, labels = Pictures(settings.seed, stream=0).batch(256)
    scores = predict(images)
    report("accuracy", np.mean(scores.argmax(axis=1) == labels))


def report_weights(weights: Iterable[NDArray[np.float32]]) -> None:
    """Ranks that train together end with the same weights, and so report the same norm."""
    report("weight_norm", np.linalg.norm(np.concatenate([w.ravel() for w in weights])))
