"""Calls a script's `execute`, and sends on what it returns."""

from __future__ import annotations

import inspect
import os
import threading
from typing import Any, BinaryIO, Iterator

from weir_runner import calls, channel
from weir_runner.channel import Payload
from weir_runner.errors import TritonError
from weir_runner.request import InferenceRequest, read_request
from weir_runner.response import open_requests, write_response

# The main thread may not yet have read the request that a notice cancels.
_opening = threading.Lock()
_cancelled_early: set[int] = set()


class Script:
    def __init__(self, model: Any, decoupled: bool) -> None:
        self._model, self._decoupled = model, decoupled
        self._loop: Any = _start_loop() if inspect.iscoroutinefunction(model.execute) else None

    def serve(self, work: BinaryIO) -> None:
        while frame := channel.receive(work):
            (_, described), payload = frame
            requests = [read_request(each, payload, self._decoupled) for each in described]
            _open([each[0] for each in described])
            self._execute(requests)
            # A sender that the script has dropped must be collected now.
            del requests, frame, payload

    def finalize(self) -> None:
        if hasattr(self._model, "finalize"):
            self._model.finalize()

    def _execute(self, requests: list[InferenceRequest]) -> None:
        payload = Payload()
        try:
            returned = self._model.execute(list(requests))
            if self._loop:
                returned = self._run_coroutine(returned, requests)
            responses = list(self._write(requests, returned, payload))
        except Exception as error:
            payload, responses = Payload(), _failures(requests, error)
        open_requests.difference_update([each[0] for each in responses])
        channel.send(["responses", True, responses], payload)

    def _run_coroutine(self, coroutine: Any, requests: list[InferenceRequest]) -> Any:
        import asyncio

        if not self._decoupled:
            return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

        # As in Triton, the next call of a decoupled model's need not wait for this one.
        async def watched() -> None:
            try:
                await coroutine
            except Exception as error:
                responses = _failures(requests, error)
                open_requests.difference_update([each[0] for each in responses])
                channel.send(["responses", False, responses])

        asyncio.run_coroutine_threadsafe(watched(), self._loop)
        return None

    def _write(
        self, requests: list[InferenceRequest], returned: Any, payload: Payload
    ) -> Iterator[list[Any]]:
        if returned is None:
            returned = [None] * len(requests)
        elif self._decoupled:
            raise TypeError("execute of a decoupled model must return None")
        elif not isinstance(returned, list) or len(returned) != len(requests):
            raise TypeError(
                f"execute must return a list of one response for each request, here {len(requests)}"
            )
        for request, response in zip(requests, returned):
            if response is not None and request._number:
                yield write_response(request._number, True, response, payload)
            elif request._number:
                # The script may still hold the request. If not, dropping its sender ends it.
                request.get_response_sender()


def _start_loop() -> Any:
    import asyncio

    loop = asyncio.new_event_loop()

    def run() -> None:
        try:
            loop.run_forever()
        except SystemExit as error:
            channel.log_traceback(error)
        os._exit(1)

    threading.Thread(target=run, name="weir-asyncio", daemon=True).start()
    return loop


def _failures(requests: list[InferenceRequest], error: Exception) -> list[list[Any]]:
    channel.log_traceback(error)
    failure = [TritonError.INTERNAL, f"{type(error).__name__}: {error}"]
    return [[request._number, True, failure, None, None] for request in requests]


def _open(numbers: list[int]) -> None:
    with _opening:
        open_requests.update(numbers)
        if _cancelled_early:
            open_requests.difference_update(_cancelled_early)
            _cancelled_early.clear()


def read_notices() -> None:
    notices = channel.reader_of(channel.NOTICES)
    while frame := channel.receive(notices):
        (kind, *fields), payload = frame
        if kind == "answer":
            calls.answer(fields, payload)
            continue
        with _opening:
            open_requests.discard(fields[0])
            _cancelled_early.add(fields[0])
