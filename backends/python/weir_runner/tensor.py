"""Tensors, and their form in a frame."""

from __future__ import annotations

import struct
from typing import Any, Sequence

import numpy as np

from weir_runner.channel import Payload
from weir_runner.errors import TritonModelException, as_text

# In the order of Triton's numbers for them, from 1.
TYPES: dict[str, Any] = {
    "BOOL": np.bool_,
    "UINT8": np.uint8,
    "UINT16": np.uint16,
    "UINT32": np.uint32,
    "UINT64": np.uint64,
    "INT8": np.int8,
    "INT16": np.int16,
    "INT32": np.int32,
    "INT64": np.int64,
    "FP16": np.float16,
    "FP32": np.float32,
    "FP64": np.float64,
    "BYTES": np.object_,
}
_DTYPES = {name: np.dtype(kind) for name, kind in TYPES.items()}
_NAMES = {dtype: name for name, dtype in _DTYPES.items()}
_DTYPES["BF16"] = np.dtype(np.uint16)  # NumPy lacks it, so it can only be passed on.
_LENGTH = struct.Struct("<I")
_CPU = (1, 0)


def datatype_of(dtype: np.dtype[Any]) -> str | None:
    return _NAMES.get(dtype) or ("BYTES" if dtype.kind in "SU" else None)


class Tensor:
    __slots__ = ("_array", "_datatype", "_name")

    def __init__(self, name: str, array: np.ndarray[Any, Any]) -> None:
        if not isinstance(array, (np.ndarray, np.generic)):
            raise TypeError(f"Tensor {name!r} needs a NumPy array, got {type(array).__name__}")
        datatype = _NAMES.get(array.dtype) or datatype_of(array.dtype)
        if not datatype:
            raise TritonModelException(f"Tensor {name!r} can't hold NumPy's type {array.dtype}")
        self._name = name if type(name) is str else as_text(name)
        self._array, self._datatype = array, datatype

    def name(self) -> str:
        return self._name

    def as_numpy(self) -> np.ndarray[Any, Any]:
        if self._datatype == "BF16":
            raise TritonModelException(f"{self._name!r} is BF16, which a script can only pass on")
        return self._array

    def shape(self) -> list[int]:
        return list(self._array.shape)

    def triton_dtype(self) -> int:
        return list(_DTYPES).index(self._datatype) + 1

    def is_cpu(self) -> bool:
        return True

    def to_dlpack(self) -> Any:
        if self._datatype == "BYTES":
            raise TritonModelException(f"{self._name!r} holds strings, which DLPack can't")
        return np.require(self.as_numpy(), requirements=("C", "W")).__dlpack__()

    def __dlpack__(self, **_options: object) -> Any:
        return self.to_dlpack()

    def __dlpack_device__(self) -> tuple[int, int]:
        return _CPU

    @staticmethod
    def from_dlpack(name: str, source: Any) -> Tensor:
        try:
            return Tensor(
                name, np.from_dlpack(source if hasattr(source, "__dlpack__") else _Capsule(source))
            )
        except (BufferError, RuntimeError) as error:
            raise TritonModelException(
                f"from_dlpack takes only a tensor on the CPU, of a type that NumPy has: {error}"
            ) from None


class _Capsule:
    def __init__(self, capsule: object) -> None:
        self._capsule = capsule

    def __dlpack__(self, **_options: object) -> Any:
        return self._capsule

    def __dlpack_device__(self) -> tuple[int, int]:
        return _CPU


def serialize_byte_tensor(array: np.ndarray[Any, Any]) -> bytes:
    parts: list[bytes] = []
    for item in array.ravel().tolist():
        data = item if isinstance(item, bytes) else str(item).encode()
        parts += _LENGTH.pack(len(data)), data
    return b"".join(parts)


def deserialize_bytes_tensor(encoded: bytes) -> np.ndarray[Any, Any]:
    items, at = [], 0
    while at < len(encoded):
        start = at + _LENGTH.size
        at = start + _LENGTH.unpack_from(encoded, at)[0]
        items.append(bytes(encoded[start:at]))
    return np.array(items, dtype=object)


def read_tensors(described: list[list[Any]], payload: bytearray) -> list[Tensor]:
    tensors = []
    for name, datatype, shape, start, size in described:
        tensor = Tensor.__new__(Tensor)
        tensor._name, tensor._datatype = name, datatype
        if datatype == "BYTES":
            strings = deserialize_bytes_tensor(bytes(memoryview(payload)[start : start + size]))
            tensor._array = strings.reshape(shape)
        else:
            tensor._array = np.ndarray(shape, _DTYPES[datatype], payload, start)
        tensors.append(tensor)
    return tensors


def write_tensors(tensors: Sequence[Tensor], payload: Payload) -> list[list[Any]]:
    described = []
    for tensor in tensors:
        if not isinstance(tensor, Tensor):
            raise TypeError(f"expected a list of Tensor, but it holds a {type(tensor).__name__}")
        array, datatype = tensor._array, tensor._datatype
        data = serialize_byte_tensor(array) if datatype == "BYTES" else array.tobytes()
        described.append([tensor._name, datatype, array.shape, payload.add(data), len(data)])
    return described
