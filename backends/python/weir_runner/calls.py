"""Calls from a script to other models."""

from __future__ import annotations

import itertools
import json
import threading
from typing import Any, Callable, Iterator

from weir_runner import channel
from weir_runner.errors import TritonError, TritonModelException
from weir_runner.response import InferenceResponse
from weir_runner.tensor import read_tensors

Listener = Callable[
    ["InferenceResponse | None", bool], object
]  # A response, and whether it is the last.

allowed = threading.Event()
_numbers = itertools.count(1)
_listeners: dict[int, Listener] = {}


def start(fields: list[Any], payload: channel.Payload, listener: Listener) -> int:
    if not allowed.is_set():
        raise TritonModelException(
            "a script can call other models only once it has been initialized"
        )
    number = next(_numbers)
    _listeners[number] = listener
    channel.send(["call", number, *fields], payload)
    return number


def cancel(number: int) -> None:
    channel.send(["cancel", number])


def answer(fields: list[Any], payload: bytearray) -> None:
    number, last, error, parameters, outputs = fields
    response = None
    if error:
        response = InferenceResponse(error=TritonError(error[1], error[0]))
    elif outputs is not None:
        given = None if parameters == "{}" else json.loads(parameters)
        response = InferenceResponse(read_tensors(outputs, payload), parameters=given)
    (_listeners.pop(number) if last else _listeners[number])(response, last)


class ResponseIterator:
    """As in Triton, the end of a decoupled model's responses may be one with no tensors."""

    def __init__(
        self, number: int, take: Callable[[], tuple[InferenceResponse | None, bool]]
    ) -> None:
        self._number, self._take, self._ended = number, take, False

    def __iter__(self) -> Iterator[InferenceResponse]:
        return self

    def __next__(self) -> InferenceResponse:
        if self._ended:
            raise StopIteration
        response, self._ended = self._take()
        return response or InferenceResponse()

    def cancel(self) -> None:
        cancel(self._number)
