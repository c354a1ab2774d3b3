"""What Triton's Python models import, as Weir provides it."""

from __future__ import annotations

from typing import Any

import numpy as np
from weir_runner import channel, process
from weir_runner.calls import ResponseIterator as ResponseIterator
from weir_runner.errors import TritonError as TritonError
from weir_runner.errors import TritonModelException as TritonModelException
from weir_runner.errors import as_text
from weir_runner.model_config import ModelConfig as ModelConfig
from weir_runner.request import InferenceRequest as InferenceRequest
from weir_runner.request import InferenceTrace as InferenceTrace
from weir_runner.request import PreferredMemory as PreferredMemory
from weir_runner.response import FINAL
from weir_runner.response import InferenceResponse as InferenceResponse
from weir_runner.response import InferenceResponseSender as InferenceResponseSender
from weir_runner.tensor import TYPES, datatype_of
from weir_runner.tensor import Tensor as Tensor
from weir_runner.tensor import deserialize_bytes_tensor as deserialize_bytes_tensor
from weir_runner.tensor import serialize_byte_tensor as serialize_byte_tensor

TRITONSERVER_REQUEST_FLAG_SEQUENCE_START = 1
TRITONSERVER_REQUEST_FLAG_SEQUENCE_END = 2
TRITONSERVER_RESPONSE_COMPLETE_FINAL = FINAL
TRITONSERVER_MEMORY_GPU, TRITONSERVER_MEMORY_CPU = range(2)
TRITON_STRING_TO_NUMPY = {
    f"TYPE_{name.replace('BYTES', 'STRING')}": kind for name, kind in TYPES.items()
}


class Logger:
    INFO, WARNING, ERROR, VERBOSE = "info", "warning", "error", "verbose"

    @staticmethod
    def log(message: object, level: str = INFO) -> None:
        if level in (Logger.INFO, Logger.WARNING, Logger.ERROR):
            channel.send([level, as_text(message)])

    @staticmethod
    def log_info(message: object) -> None:
        Logger.log(message, Logger.INFO)

    @staticmethod
    def log_warn(message: object) -> None:
        Logger.log(message, Logger.WARNING)

    @staticmethod
    def log_error(message: object) -> None:
        Logger.log(message, Logger.ERROR)

    @staticmethod
    def log_verbose(message: object) -> None:
        Logger.log(message, Logger.VERBOSE)


def get_input_tensor_by_name(inference_request: InferenceRequest, name: str) -> Tensor | None:
    return _named(inference_request._inputs, name)


def get_output_tensor_by_name(inference_response: InferenceResponse, name: str) -> Tensor | None:
    return _named(inference_response._tensors, name)


def get_input_config_by_name(model_config: dict[str, Any], name: str) -> Any:
    return next((each for each in model_config.get("input", []) if each["name"] == name), None)


def get_output_config_by_name(model_config: dict[str, Any], name: str) -> Any:
    return next((each for each in model_config.get("output", []) if each["name"] == name), None)


def using_decoupled_model_transaction_policy(model_config: dict[str, Any]) -> bool:
    return bool(model_config.get("model_transaction_policy", {}).get("decoupled"))


def triton_string_to_numpy(triton_type_string: str) -> Any:
    return TRITON_STRING_TO_NUMPY[triton_type_string]


def triton_to_numpy_type(data_type: int) -> Any:
    return dict(enumerate(TYPES.values(), 1)).get(data_type)


def numpy_to_triton_type(data_type: Any) -> int | None:
    name = datatype_of(np.dtype(data_type))
    return list(TYPES).index(name) + 1 if name else None


def get_model_dir() -> str:
    return process.folder_of_script


def _named(tensors: list[Tensor], name: str) -> Tensor | None:
    for tensor in tensors:
        if tensor._name == name:
            return tensor
    return None


def __getattr__(name: str) -> Any:
    raise AttributeError(f"Weir does not provide triton_python_backend_utils.{name}")
