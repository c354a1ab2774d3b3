"""Requests: those that a script is given, and those that it makes."""

from __future__ import annotations

import json
import queue
from contextlib import suppress
from typing import Any, Mapping, Sequence

from weir_runner import calls
from weir_runner.channel import Payload
from weir_runner.errors import TritonModelException, as_text
from weir_runner.response import (
    InferenceResponse,
    InferenceResponseSender,
    checked_parameters,
    open_requests,
)
from weir_runner.tensor import Tensor, read_tensors, write_tensors

_LONGEST_ID = 128


class PreferredMemory:
    """Tensors are always on the CPU, as they may be in Triton whatever is preferred."""

    def __init__(self, preferred_memory_type: int, preferred_device_id: int = 0) -> None:
        pass


class InferenceTrace:
    def get_context(self) -> None:
        return None


class InferenceRequest:
    # Only a request that the server sent has these.
    _number: int | None = None
    _decoupled = False
    _sender: InferenceResponseSender | None = None

    def __init__(
        self,
        request_id: str = "",
        correlation_id: int | str = 0,
        inputs: Sequence[Tensor] | None = None,
        requested_output_names: Sequence[str] | None = None,
        model_name: str | None = None,
        model_version: int = -1,
        flags: int = 0,
        timeout: int = 0,
        preferred_memory: PreferredMemory | None = None,
        trace: InferenceTrace | None = None,
        parameters: Mapping[str, Any] | None = None,
    ) -> None:
        if inputs is None or requested_output_names is None or model_name is None:
            raise TypeError("InferenceRequest needs model_name, inputs and requested_output_names")
        if not isinstance(correlation_id, str):
            correlation_id = int(correlation_id)
        if not (
            len(correlation_id.encode()) <= _LONGEST_ID
            if isinstance(correlation_id, str)
            else 0 <= correlation_id < 2**64
        ):
            raise TritonModelException(f"{correlation_id!r} can't be a correlation_id")
        self._id, self._sequence, self._flags = as_text(request_id), correlation_id, int(flags)
        self._inputs = list(inputs)
        self._outputs = list(dict.fromkeys(map(as_text, requested_output_names)))
        self._model, self._version = as_text(model_name), int(model_version)
        self._timeout = int(timeout)
        self._parameters = json.dumps(checked_parameters(parameters)) if parameters else "{}"

    def inputs(self) -> list[Tensor]:
        return self._inputs

    def request_id(self) -> str:
        return self._id

    def correlation_id(self) -> int | str:
        return self._sequence

    def flags(self) -> int:
        return self._flags

    def set_flags(self, flags: int) -> None:
        self._flags = int(flags)

    def timeout(self) -> int:
        return self._timeout

    def parameters(self) -> str:
        return self._parameters

    def requested_output_names(self) -> set[str]:
        return set(self._outputs)

    def trace(self) -> InferenceTrace:
        return InferenceTrace()

    def is_cancelled(self) -> bool:
        if self._sender:
            return self._sender.is_cancelled()
        return bool(self._number) and self._number not in open_requests

    def get_response_sender(self) -> InferenceResponseSender:
        if self._number is None:
            raise TritonModelException(
                "only a request that execute was given has a response sender"
            )
        self._sender = self._sender or InferenceResponseSender(self._number, self._decoupled)
        return self._sender

    def exec(self, decoupled: bool = False) -> Any:
        answers: queue.SimpleQueue[tuple[InferenceResponse | None, bool]] = queue.SimpleQueue()
        number = self._start(decoupled, lambda *answer: answers.put(answer))
        return calls.ResponseIterator(number, answers.get) if decoupled else answers.get()[0]

    def async_exec(self, decoupled: bool = False) -> Any:
        import asyncio  # It is slow to import, and few scripts need it.

        loop = asyncio.get_running_loop()
        future = loop.create_future()
        if decoupled:
            future.set_result(self.exec(decoupled=True))
            return future

        def settle(response: InferenceResponse | None) -> None:
            if not future.done():
                future.set_result(response)

        def hand_to_loop(response: InferenceResponse | None, _last: bool) -> None:
            with suppress(RuntimeError):  # The loop has closed.
                loop.call_soon_threadsafe(settle, response)

        number = self._start(False, hand_to_loop)
        future.add_done_callback(lambda _: calls.cancel(number) if future.cancelled() else None)
        return future

    def _start(self, streams: bool, listener: calls.Listener) -> int:
        if self._number is not None:
            raise TritonModelException("only a request that the script made can be run")
        payload = Payload()
        fields = [
            bool(streams),
            self._model,
            self._version,
            self._id,
            self._sequence,
            self._flags,
            self._timeout,
        ]
        fields += json.loads(self._parameters), self._outputs, write_tensors(self._inputs, payload)
        return calls.start(fields, payload, listener)


def read_request(fields: list[Any], payload: bytearray, decoupled: bool) -> InferenceRequest:
    request = InferenceRequest.__new__(InferenceRequest)
    (
        request._number,
        request._id,
        request._sequence,
        request._flags,
        request._timeout,
        request._parameters,
        request._outputs,
        inputs,
    ) = fields
    request._inputs = read_tensors(inputs, payload)
    request._decoupled = decoupled
    return request
