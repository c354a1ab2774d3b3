"""Checks a server's answers against ONNX Runtime in process, before any are timed."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache

import numpy as np
import tritonclient.grpc as triton
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from benchmarks import embeddings
from benchmarks.errors import BenchmarkError
from benchmarks.load import Load
from benchmarks.protocol import Request, decode_reply, encode_request
from benchmarks.runtime import Runtime, Tensors
from benchmarks.workloads import Rows, Sentences, Texts

_REQUESTS = 128
_SEED = 1_000_000  # Timed runs count their seeds up from zero.
_TOLERANCE = 1e-4  # Absolute and relative.


def check(load: Load, url: str, workload: Rows | Sentences) -> None:
    """Asks from all the workload's clients at once, so that batched answers are what is checked."""
    cases = _cases(workload)
    bodies = [encode_request(request) for request, _ in cases]
    replies = load.replies(url, bodies, workload.clients)
    for (request, expected), reply in zip(cases, replies, strict=True):
        with _decoding(reply):
            actual = decode_reply(reply, request.binary_outputs)
        _compare(actual, expected)


def check_grpc(address: str, model: str, workload: Rows | Sentences) -> None:
    """The same over gRPC, where perf_analyzer reads no reply."""

    def check_one(case: tuple[Request, Tensors]) -> None:
        request, expected = case
        inputs = [
            triton.InferInput(name, x.shape, np_to_triton_dtype(x.dtype)).set_data_from_numpy(x)
            for name, x in request.inputs.items()
        ]
        try:
            reply = client.infer(model, inputs)
        except InferenceServerException as error:
            raise BenchmarkError(f"a call to {address} failed: {error}") from error
        names = [output.name for output in reply.get_response().outputs]
        _compare({name: reply.as_numpy(name) for name in names}, expected)

    with (
        triton.InferenceServerClient(address) as client,
        ThreadPoolExecutor(workload.clients) as pool,
    ):
        list(pool.map(check_one, _cases(workload)))


def check_embeddings(load: Load, url: str, workload: Texts) -> None:
    """The same, for a server that also tokenizes and pools."""
    texts = workload.requests(_REQUESTS, _SEED)
    bodies = [embeddings.encode_request(text) for text in texts]
    replies = load.replies(url, bodies, workload.clients)
    for text, reply in zip(texts, replies, strict=True):
        with _decoding(reply):
            actual = embeddings.decode_reply(reply)
        _compare({"embedding": actual}, {"embedding": embeddings.expected(text)})


@contextmanager
def _decoding(reply: bytes) -> Iterator[None]:
    try:
        yield
    except (KeyError, TypeError, ValueError) as error:
        raise BenchmarkError(f"cannot decode the reply {reply[:300]!r}: {error!r}") from error


@cache
def _cases(workload: Rows | Sentences) -> list[tuple[Request, Tensors]]:
    runtime = Runtime(workload.model())
    return [(each, runtime.run(each.inputs)) for each in workload.requests(_REQUESTS, _SEED)]


def _compare(actual: Tensors, expected: Tensors) -> None:
    if _layout(actual) != _layout(expected):
        raise BenchmarkError(f"the outputs are {_layout(actual)}, not {_layout(expected)}")
    for name, values in expected.items():
        if not np.allclose(actual[name], values, rtol=_TOLERANCE, atol=_TOLERANCE):
            difference = np.abs(actual[name] - values).max()
            raise BenchmarkError(f"output {name} differs from ONNX Runtime's by {difference:g}")


def _layout(tensors: Tensors) -> dict[str, str]:
    return {name: f"{tensor.dtype}{list(tensor.shape)}" for name, tensor in tensors.items()}
