"""Other libraries' tensors as NumPy arrays, without a copy where DLPack allows."""

from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from weir import _core


def as_array(value: Any) -> NDArray[Any]:
    if isinstance(value, np.ndarray) or not hasattr(value, "__dlpack__"):
        return np.asarray(value)
    if hasattr(value, "resolve_neg"):
        # PyTorch refuses to export a tensor that needs a gradient, and drops a pending negation.
        value = value.detach().resolve_neg()
    try:
        return np.from_dlpack(value)
    except (BufferError, RuntimeError):
        if (bits := _core.bfloat16_bits(value)) is None:
            raise
        array: NDArray[Any] = bits.view(ml_dtypes.bfloat16)
        return array
