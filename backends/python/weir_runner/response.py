"""Responses, and the way by which a script sends one itself."""

from __future__ import annotations

import _thread
import json
import math
from typing import Any, Mapping, Sequence

from weir_runner import channel
from weir_runner.channel import Payload
from weir_runner.errors import TritonError, TritonModelException
from weir_runner.tensor import Tensor, write_tensors

FINAL = 1

# The requests that have had no last response, and whose callers have not left.
open_requests: set[int] = set()


def checked_parameters(parameters: Mapping[str, Any] | None) -> dict[str, Any] | None:
    if not parameters:
        return None
    if len(parameters) > 1024:
        raise TritonModelException("there may be 1024 parameters")
    for name, value in parameters.items():
        plain = isinstance(value, (bool, int, str)) or (
            isinstance(value, float) and math.isfinite(value)
        )
        if not isinstance(name, str) or not plain:
            raise TritonModelException(
                f"the parameter {name!r} must be a string, a number or a bool"
            )
    return dict(parameters)


class InferenceResponse:
    __slots__ = ("_error", "_parameters", "_tensors")

    def __init__(
        self,
        output_tensors: Sequence[Tensor] | None = None,
        error: TritonError | str | None = None,
        parameters: Mapping[str, Any] | None = None,
    ) -> None:
        self._tensors = [] if output_tensors is None else list(output_tensors)
        self._error = (
            error if error is None or isinstance(error, TritonError) else TritonError(error)
        )
        self._parameters = checked_parameters(parameters) if parameters else None

    def output_tensors(self) -> list[Tensor]:
        return self._tensors

    def has_error(self) -> bool:
        return self._error is not None

    def error(self) -> TritonError | None:
        return self._error

    def parameters(self) -> str:
        return json.dumps(self._parameters) if self._parameters else ""


def write_response(
    request: int, last: bool, response: InferenceResponse | None, payload: Payload
) -> list[Any]:
    if response is None:
        return [request, last, None, None, None]
    if not isinstance(response, InferenceResponse):
        raise TypeError(f"expected an InferenceResponse, got {type(response).__name__}")
    if error := response._error:
        return [request, last, [error.code(), error.message()], None, None]
    return [request, last, None, response._parameters, write_tensors(response._tensors, payload)]


class InferenceResponseSender:
    def __init__(self, request: int, decoupled: bool) -> None:
        self._request, self._decoupled = request, decoupled
        self._held: InferenceResponse | None = None
        self.closed = False

    def send(self, response: InferenceResponse | None = None, flags: int = 0) -> None:
        if self.closed:
            raise TritonModelException("this request has had its final response")
        if flags not in (0, FINAL) or (response is None and not flags):
            raise TritonModelException(
                "send needs a response, or TRITONSERVER_RESPONSE_COMPLETE_FINAL"
            )
        if not self._decoupled:
            if (response is None) == (self._held is None):
                raise TritonModelException("a model that is not decoupled must send one response")
            response = self._held = response or self._held
            if not flags:
                return
        payload = Payload()
        fields = write_response(self._request, flags == FINAL, response, payload)
        if flags:
            self.closed = True
            open_requests.discard(self._request)
        channel.send(["responses", False, [fields]], payload)

    def is_cancelled(self) -> bool:
        return not self.closed and self._request not in open_requests

    def __del__(self) -> None:
        """Its caller would otherwise wait for ever. This thread may be in the middle of a send."""
        if self.closed or self._request not in open_requests:
            return
        open_requests.discard(self._request)
        hint = "" if self._decoupled else "; execute must return a list of responses"
        error = [TritonError.INTERNAL, f"the script gave this request no final response{hint}"]
        _thread.start_new_thread(
            channel.send, (["responses", False, [[self._request, True, error, None, None]]],)
        )
