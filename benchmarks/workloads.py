"""What is asked of the servers: which model, with what requests, from how many clients."""

import math
from dataclasses import dataclass
from pathlib import Path
from statistics import NormalDist

import numpy as np

from benchmarks import corpus, models
from benchmarks.protocol import Request


@dataclass(frozen=True)
class Rows:
    """One row a request for the perceptron, answered over HTTP in JSON."""

    name: str
    title: str
    clients: int

    def model(self) -> Path:
        return models.perceptron()

    def requests(self, count: int, seed: int) -> list[Request]:
        shape = (count, 1, models.PERCEPTRON_WIDTHS[0])
        rows = np.random.default_rng(seed).standard_normal(shape, np.float32)
        return [Request({"x": row}, binary_outputs=False) for row in rows]


@dataclass(frozen=True)
class Sentences:
    """One sentence a request for MiniLM, answered with binary tensors."""

    name: str
    title: str
    clients: int
    log_length: NormalDist
    nominal_rate: int  # Requests a second, roughly. It only sizes a run.

    def model(self) -> Path:
        return models.minilm()

    def requests(self, count: int, seed: int) -> list[Request]:
        """Lengths are evenly spaced quantiles, so a seed changes their order but not the work."""
        random = np.random.default_rng(seed)
        quantiles = [self.log_length.inv_cdf((rank + 0.5) / count) for rank in range(count)]
        lengths = np.exp(quantiles).round().clip(3, 256).astype(int)
        return [_sentence(length, random) for length in random.permutation(lengths)]

    def run_of(self, seconds: int, seed: int) -> list[Request]:
        return self.requests(_run_size(self, seconds), seed)


@dataclass(frozen=True)
class Texts:
    """One sentence of the corpus a request for MiniLM, as text, answered with its embedding."""

    name: str
    title: str
    clients: int
    nominal_rate: int

    def model(self) -> Path:
        return models.minilm()

    def requests(self, count: int, seed: int) -> list[str]:
        """A seed changes their order but not the work."""
        sample = corpus.sample(count)
        return [sample[index] for index in np.random.default_rng(seed).permutation(count)]

    def run_of(self, seconds: int, seed: int) -> list[str]:
        return self.requests(_run_size(self, seconds), seed)


def _run_size(workload: Sentences | Texts, seconds: int) -> int:
    """About `seconds` of work, and the same number of requests for every client."""
    return math.ceil(seconds * workload.nominal_rate / workload.clients) * workload.clients


def _sentence(length: int, random: np.random.Generator) -> Request:
    ids = random.integers(1000, 30000, (1, length), np.int64)
    ids[0, 0], ids[0, -1] = 101, 102  # [CLS] and [SEP]
    inputs = {
        "input_ids": ids,
        "attention_mask": np.ones_like(ids),
        "token_type_ids": np.zeros_like(ids),
    }
    return Request(inputs, binary_outputs=True)


Workload = Rows | Sentences | Texts

PERCEPTRON = Rows("perceptron", "Small perceptron, JSON, 64 connections", 64)
LATENCY = Rows("latency", "Small perceptron, JSON, one client", 1)
GRPC = Rows("grpc", "Small perceptron, gRPC under perf_analyzer, 64 calls at a time", 64)
SHORT = Sentences("short", "MiniLM, short lengths, 64 clients", 64, NormalDist(2.3, 0.45), 150)
MIXED = Sentences("mixed", "MiniLM, mixed lengths, 64 clients", 64, NormalDist(3.4, 0.9), 50)
TEXT = Texts("text", "MiniLM, English sentences as text, 64 clients", 64, 150)
WORKLOADS: tuple[Workload, ...] = (PERCEPTRON, LATENCY, GRPC, SHORT, MIXED, TEXT)
