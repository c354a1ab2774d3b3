"""A Python model that does as little as a useful one can. Weir and Triton both run this file."""

from typing import Any

import numpy as np
import triton_python_backend_utils as backend


class TritonPythonModel:
    def execute(self, requests: list[Any]) -> list[Any]:
        responses = []
        for request in requests:
            given: Any = backend.get_input_tensor_by_name(request, "x")
            responses.append(
                backend.InferenceResponse([backend.Tensor("y", np.tanh(given.as_numpy()))])
            )
        return responses
