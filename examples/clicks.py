"""Made-up clicks: users have hidden tastes, and see adverts that carry a few tags."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

_world = np.random.default_rng(2026)
_USER_KEYS = _world.integers(-(2**63), 2**63, 500)
_TAG_KEYS = _world.integers(-(2**63), 2**63, 100)
_TASTES = _world.normal(0, 1.3, (len(_USER_KEYS), 4))
_TOPICS = _world.normal(0, 1.3, (len(_TAG_KEYS), 4))
_APPEALS = _world.normal(-0.2, 0.4, len(_TAG_KEYS))


@dataclass
class Impressions:
    users: NDArray[np.int64]
    tags: NDArray[np.int64]  # Those of impression i are tags[offsets[i]:offsets[i + 1]].
    offsets: NDArray[np.int64]
    clicks: NDArray[np.float32]

    @classmethod
    def draw(cls, random: np.random.Generator, count: int) -> Self:
        users = random.integers(len(_USER_KEYS), size=count)
        sizes = random.integers(1, 5, count)
        offsets = np.concatenate([[0], sizes.cumsum()])
        tags = random.integers(len(_TAG_KEYS), size=offsets[-1])
        topics = np.add.reduceat(_TOPICS[tags], offsets[:-1]) / sizes[:, None]
        logits = (_TASTES[users] * topics).sum(1) + np.add.reduceat(_APPEALS[tags], offsets[:-1])
        clicks = random.logistic(size=count) < logits
        return cls(_USER_KEYS[users], _TAG_KEYS[tags], offsets, clicks.astype(np.float32))


def area_under_curve(scores: NDArray[np.float32], clicks: NDArray[np.float32]) -> float:
    """How often a click is scored above an impression without one. A tie counts half."""
    others = np.sort(scores[clicks == 0])
    clicked = scores[clicks == 1]
    beaten = np.searchsorted(others, clicked, "left") + np.searchsorted(others, clicked, "right")
    return float(beaten.mean() / 2 / len(others))
