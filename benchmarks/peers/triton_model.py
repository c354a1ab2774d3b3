"""The model that Triton's Python backend loads."""

from typing import Any

import numpy as np
import triton_python_backend_utils as backend

from benchmarks.peers.settings import from_environment
from benchmarks.runtime import Runtime, Tensors


class TritonPythonModel:
    def initialize(self, _arguments: dict[str, str]) -> None:
        model, settings = from_environment()
        runtime = Runtime(model)
        self._run = runtime.run_merged if settings.merge else runtime.run_each

    def execute(self, requests: list[Any]) -> list[Any]:
        answers = self._run([_inputs(request) for request in requests])
        return [_response(outputs) for outputs in answers]


def _inputs(request: Any) -> Tensors:
    return {tensor.name(): tensor.as_numpy() for tensor in request.inputs()}


def _response(outputs: Tensors) -> Any:
    return backend.InferenceResponse(
        [backend.Tensor(name, np.ascontiguousarray(output)) for name, output in outputs.items()]
    )
