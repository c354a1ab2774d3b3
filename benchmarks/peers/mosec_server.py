"""mosec in front of ONNX Runtime. It has one stage: on one core, more would only add copies."""

# mypy: allow-subclassing-any, allow-untyped-calls

import signal
from typing import Any

from mosec import Server, Worker

from benchmarks import protocol
from benchmarks.peers.settings import from_environment
from benchmarks.runtime import Runtime

model, settings = from_environment()


class Inference(Worker):
    def __init__(self) -> None:
        # mosec would keep this process waiting, at shutdown, for requests that were abandoned.
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        runtime = Runtime(model)
        self._run = runtime.run_merged if settings.merge else runtime.run_each

    def deserialize(self, data: bytes) -> protocol.Request:
        return protocol.decode_request(data)

    def forward(self, data: Any) -> bytes | list[bytes]:
        # mosec passes and expects a list only when batching is on.
        return self._answer(data) if settings.max_batch > 1 else self._answer([data])[0]

    def serialize(self, data: bytes) -> bytes:
        return data

    def _answer(self, requests: list[protocol.Request]) -> list[bytes]:
        answers = self._run([request.inputs for request in requests])
        return [
            b"".join(protocol.encode_reply(model.stem, outputs, request.binary_outputs))
            for request, outputs in zip(requests, answers, strict=True)
        ]


if __name__ == "__main__":
    server = Server()
    server.append_worker(
        Inference,
        max_batch_size=settings.max_batch,
        max_wait_time=settings.wait_ms,
        route=f"/v2/models/{model.stem}/infer",
    )
    server.run()
