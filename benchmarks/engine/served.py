"""Weir, serving one model as text."""

import base64
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks import embeddings
from benchmarks.load import Load
from benchmarks.process import Command, Endpoint, Server, serving

CLIENTS = 32


@dataclass(frozen=True)
class Served:
    endpoint: Endpoint
    load: Load

    def status(self) -> Any:
        name = json.loads(self.endpoint.get("/v1/models"))["data"][0]["id"]
        return json.loads(self.endpoint.get(f"/weir/models/{name}"))

    def rate(self, texts: Sequence[str], clients: int = CLIENTS) -> float:
        url = self.endpoint.url(embeddings.PATH)
        return self.load.run_through(url, _bodies(texts), min(clients, len(texts))).rate

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        replies = self.load.replies(self.endpoint.url(embeddings.PATH), _bodies(texts), CLIENTS)
        encoded = (json.loads(reply)["data"][0]["embedding"] for reply in replies)
        return np.stack([np.frombuffer(base64.b64decode(each), np.float32) for each in encoded])

    def best(self, searches: Sequence[tuple[str, list[str]]]) -> list[int]:
        """For each query, which of its texts is ranked first."""
        bodies = [
            json.dumps({"query": query, "texts": texts}).encode() for query, texts in searches
        ]
        replies = self.load.replies(self.endpoint.url("/rerank"), bodies, 4)
        return [json.loads(reply)[0]["index"] for reply in replies]


@contextmanager
def served(weir: Path, model: str, precision: str, *, text: bool = True) -> Iterator[Served]:
    """On one core, and on its defaults but for the length of a text."""

    def command(_file: Path, port: int) -> Command:
        flags = [f"--http-port={port}", "--no-grpc", f"--precision={precision}"]
        flags += ["--max-length=512"] if text else []
        return Command([weir, "serve", model, *flags])

    with serving(Server(f"weir-{precision}", command), Path(model)) as endpoint:
        yield Served(endpoint, Load(weir))


def _bodies(texts: Sequence[str]) -> list[bytes]:
    return [json.dumps({"input": text, "encoding_format": "base64"}).encode() for text in texts]
