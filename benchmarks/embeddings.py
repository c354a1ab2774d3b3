"""OpenAI's embeddings route as its stock client uses it, and the answers that it should give."""

import base64
from functools import cache

import numpy as np
import orjson
from numpy.typing import NDArray

from benchmarks import models
from benchmarks.runtime import Runtime

PATH = "/v1/embeddings"

Embedding = NDArray[np.float32]


def encode_request(text: str) -> bytes:
    message = {"model": models.MINILM_NAME, "input": text, "encoding_format": "base64"}
    body: bytes = orjson.dumps(message)
    return body


def decode_reply(body: bytes) -> Embedding:
    (item,) = orjson.loads(body)["data"]
    return np.frombuffer(base64.b64decode(item["embedding"]), np.float32)


@cache
def expected(text: str) -> Embedding:
    """MiniLM on this text alone: the mean of its tokens' states, at unit length."""
    ids = np.array([models.minilm_tokens(text)], np.int64)
    inputs = {
        "input_ids": ids,
        "attention_mask": np.ones_like(ids),
        "token_type_ids": np.zeros_like(ids),
    }
    mean = _runtime().run(inputs)["last_hidden_state"][0].mean(axis=0)
    embedding: Embedding = mean / np.linalg.norm(mean)
    return embedding


@cache
def _runtime() -> Runtime:
    return Runtime(models.minilm())
