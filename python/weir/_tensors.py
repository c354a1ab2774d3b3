"""Arrays to and from the protocol's binary form, which the core takes and gives as well."""

import json
import math
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias, TypedDict

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from weir._dlpack import as_array
from weir._errors import InvalidError
from weir._ragged import Ragged
from weir._settings import check_keywords

Inputs: TypeAlias = Mapping[str, Any]  # Arrays, DLPack tensors, Raggeds or nested lists.
Outputs: TypeAlias = dict[str, Any]  # Arrays, and Raggeds where a ragged request leads to them.

_DTYPES: dict[str, np.dtype[Any]] = {
    "BOOL": np.dtype(bool),
    "BF16": np.dtype(ml_dtypes.bfloat16),
    **{f"FP{bits}": np.dtype(f"float{bits}") for bits in (16, 32, 64)},
    **{
        f"{u}INT{bits}": np.dtype(f"{u}int{bits}".lower())
        for u in ("", "U")
        for bits in (8, 16, 32, 64)
    },
}
_DATATYPES = {dtype: name for name, dtype in _DTYPES.items()}
_LENGTH_BYTES = 4
_LONGEST_TIMEOUT = 1e9


class SchedulingOptions(TypedDict, total=False):
    priority: int | None  # 1 is served first; a request with none comes last.
    timeout: float | None  # Seconds from being queued until the reply.


class InferOptions(SchedulingOptions, total=False):
    outputs: Sequence[str] | None  # The ones wanted; by default, all.
    parameters: Mapping[str, bool | int | float | str] | None  # Such as sequence_id.


class Packed(NamedTuple):
    name: str
    datatype: str
    shape: Sequence[int]
    data: NDArray[np.uint8]
    lod: Sequence[int]


def read_options(options: InferOptions) -> tuple[list[str], int | None, float | None]:
    check_keywords(options, InferOptions)
    outputs = options.get("outputs")
    names = [outputs] if isinstance(outputs, str) else list(outputs or ())
    return names, *take_scheduling({**options})


def parameters_text(options: InferOptions) -> str:
    """As JSON, or empty if there are none."""
    parameters = options.get("parameters")
    try:
        return (
            json.dumps(dict(parameters), allow_nan=False, ensure_ascii=False) if parameters else ""
        )
    except ValueError as error:
        raise InvalidError(f"parameters: {error}") from None


def take_scheduling(options: dict[str, Any]) -> tuple[int | None, float | None]:
    """Removes the priority and the timeout from `options`, and checks them."""
    priority, timeout = options.pop("priority", None), options.pop("timeout", None)
    if priority is not None and not 0 <= operator.index(priority) < 2**63:
        raise InvalidError(f"priority must be a whole number that is not negative, got {priority}")
    if timeout is not None and not timeout > 0:
        raise InvalidError(f"timeout must be more than 0 seconds, got {timeout}")
    return priority or None, timeout and min(timeout, _LONGEST_TIMEOUT)


def pack(inputs: Inputs, declared: Callable[[str], str | None]) -> list[Packed]:
    """`declared` gives the datatype of an input, and is asked only about plain Python numbers."""
    if not isinstance(inputs, Mapping):
        raise TypeError(f"inputs must map names to arrays, got {type(inputs).__name__}")
    packed = []
    for name, value in inputs.items():
        try:
            packed.append(_pack_one(name, value, declared))
        except (ValueError, TypeError, OverflowError, BufferError, RuntimeError) as error:
            raise InvalidError(f"input {name!r}: {error}") from error
    return packed


def unpack(tensors: Iterable[Packed]) -> Outputs:
    outputs: Outputs = {}
    for name, datatype, shape, data, lod in tensors:
        flat = (
            _split_strings(data, math.prod(shape))
            if datatype == "BYTES"
            else data.view(_DTYPES[datatype])
        )
        outputs[name] = Ragged(flat.reshape(shape), lod) if lod else flat.reshape(shape)
    return outputs


def _pack_one(name: str, value: Any, declared: Callable[[str], str | None]) -> Packed:
    lod: list[int] = []
    if isinstance(value, Ragged):
        value, lod = (
            value.values,
            np.array(list(map(operator.index, value.offsets)), np.int64).tolist(),
        )
    plain = isinstance(value, list | tuple | int | float | str | bytes)
    if plain and not isinstance(value, np.generic):
        array = _from_plain(value, declared(name))
    else:
        array = as_array(value)
    if array.dtype.kind in "OSUT":
        return Packed(name, "BYTES", array.shape, _join_strings(array), lod)
    dtype = array.dtype.newbyteorder("=")
    if dtype not in _DATATYPES:
        raise TypeError(f"the protocol has no datatype for {dtype}")
    flat = np.ascontiguousarray(array, dtype).reshape(-1)
    return Packed(name, _DATATYPES[dtype], array.shape, flat.view(np.uint8), lod)


def _from_plain(value: Any, datatype: str | None) -> NDArray[Any]:
    if datatype == "BYTES":
        return np.array(value, object)  # NumPy's own strings would lose their trailing NULs.
    natural = np.asarray(value)
    if datatype is None or natural.dtype.kind not in "biuf":
        return natural
    with np.errstate(all="ignore"):
        array: NDArray[Any] = np.array(value, _DTYPES[datatype])
    exact = array.dtype.kind in "biu"
    if np.any(array != natural if exact else np.isfinite(array) != np.isfinite(natural)):
        raise ValueError(f"it has numbers that {datatype} can't hold")
    return array


def _join_strings(array: NDArray[Any]) -> NDArray[np.uint8]:
    kinds = {type(item) for item in array.flat}
    if not all(issubclass(kind, str | bytes) for kind in kinds):
        names = ", ".join(sorted(kind.__name__ for kind in kinds))
        raise TypeError(f"it must hold 64-bit numbers or else strings, but holds {names}")
    raw = bytearray()
    for item in array.flat:
        string = item.encode() if isinstance(item, str) else item
        raw += len(string).to_bytes(_LENGTH_BYTES, "little") + string
    return np.frombuffer(raw, np.uint8)


def _split_strings(data: NDArray[np.uint8], count: int) -> NDArray[Any]:
    raw, strings, end = data.tobytes(), np.empty(count, object), 0
    for index in range(count):
        start = end + _LENGTH_BYTES
        end = start + int.from_bytes(raw[end:start], "little")
        strings[index] = raw[start:end]
    return strings
