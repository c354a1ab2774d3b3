"""As much of the Open Inference Protocol as the workloads use, for both ends of the wire.

Inputs travel as JSON. Outputs come back as JSON, or as binary tensors if the request asks.
"""

import json
from typing import Any, NamedTuple

import numpy as np
import orjson
from numpy.typing import NDArray

from benchmarks.runtime import Tensors

JSON_LENGTH_HEADER = "Inference-Header-Content-Length"

_DTYPES: dict[str, np.dtype[Any]] = {"FP32": np.dtype(np.float32), "INT64": np.dtype(np.int64)}
_DATATYPES = {dtype: datatype for datatype, dtype in _DTYPES.items()}


class Request(NamedTuple):
    inputs: Tensors
    binary_outputs: bool


def encode_request(request: Request) -> bytes:
    message: dict[str, Any] = {"inputs": [_to_json(*item) for item in request.inputs.items()]}
    if request.binary_outputs:
        message["parameters"] = {"binary_data_output": True}
    return _dump(message)


def decode_request(body: bytes) -> Request:
    message = orjson.loads(body)
    inputs = {tensor["name"]: _from_json(tensor) for tensor in message["inputs"]}
    return Request(inputs, message.get("parameters", {}).get("binary_data_output", False))


def encode_reply(model_name: str, outputs: Tensors, binary: bool) -> tuple[bytes, bytes]:
    """Returns the reply's JSON and the binary tensors, if any, that follow it."""
    describe = _to_binary_header if binary else _to_json
    message = {"model_name": model_name, "outputs": [describe(*item) for item in outputs.items()]}
    tensors = b"".join(output.tobytes() for output in outputs.values()) if binary else b""
    return _dump(message), tensors


def decode_reply(body: bytes, binary: bool) -> Tensors:
    # mosec cannot set headers, so the end of the JSON is found by parsing it.
    message, offset = json.JSONDecoder().raw_decode(body.decode("latin-1"))
    if not binary:
        return {tensor["name"]: _from_json(tensor) for tensor in message["outputs"]}
    outputs = {}
    for tensor in message["outputs"]:
        end = offset + tensor["parameters"]["binary_data_size"]
        values = np.frombuffer(body[offset:end], _DTYPES[tensor["datatype"]])
        outputs[tensor["name"]] = values.reshape(tensor["shape"])
        offset = end
    return outputs


def _dump(message: dict[str, Any]) -> bytes:
    text: bytes = orjson.dumps(message, option=orjson.OPT_SERIALIZE_NUMPY)
    return text


def _describe(name: str, array: NDArray[Any]) -> dict[str, Any]:
    return {"name": name, "shape": array.shape, "datatype": _DATATYPES[array.dtype]}


def _to_json(name: str, array: NDArray[Any]) -> dict[str, Any]:
    return _describe(name, array) | {"data": array.ravel()}


def _to_binary_header(name: str, array: NDArray[Any]) -> dict[str, Any]:
    return _describe(name, array) | {"parameters": {"binary_data_size": array.nbytes}}


def _from_json(tensor: dict[str, Any]) -> NDArray[Any]:
    return np.array(tensor["data"], _DTYPES[tensor["datatype"]]).reshape(tensor["shape"])
