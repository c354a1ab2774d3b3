"""A model for Triton's Python backend, which runs the model.onnx beside it."""

from pathlib import Path

import onnxruntime
import triton_python_backend_utils as backend


class TritonPythonModel:
    def initialize(self, arguments):
        folder = Path(arguments["model_repository"]) / arguments["model_version"]
        self._session = onnxruntime.InferenceSession(folder / "model.onnx")

    def execute(self, requests):
        return [self._answer(request) for request in requests]

    def _answer(self, request):
        names = list(request.requested_output_names())
        inputs = {tensor.name(): tensor.as_numpy() for tensor in request.inputs()}
        outputs = zip(names, self._session.run(names, inputs), strict=True)
        return backend.InferenceResponse([backend.Tensor(*output) for output in outputs])
