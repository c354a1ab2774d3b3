"""Keys and values as tables take them."""

import operator
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from weir._errors import InvalidError

Keys = NDArray[np.uint64]
Floats = NDArray[np.float32]


def as_keys(table: str, keys: ArrayLike | None, *, dense: bool) -> Keys:
    """In the shape given. A negative key is its two's complement."""
    if dense != (keys is None):
        rule = "is dense, and takes None for keys" if dense else "is sparse, and needs keys"
        raise InvalidError(f"table {table!r} {rule}")
    try:
        array = np.asarray(() if keys is None else keys)
        if array.dtype.kind in "iu" or array.size == 0:
            return array.astype("<u8", order="C", copy=False)
        # NumPy makes floats of a list that mixes large keys with small or negative ones.
        exact = np.asarray(keys, object)
        return np.array([_bits_of(key) for key in exact.flat], "<u8").reshape(exact.shape)
    except (TypeError, ValueError) as error:
        raise InvalidError(f"table {table!r}: keys must be 64-bit integers: {error}") from None


def _bits_of(key: int) -> int:
    if not -(2**63) <= operator.index(key) < 2**64:
        raise ValueError(f"got {key}")
    return operator.index(key) % 2**64


def as_rows(table: str, values: ArrayLike, count: int, width: int) -> Floats:
    """Checked here too, so that one bad push can't spoil those that are merged with it."""
    try:
        with np.errstate(over="ignore"):
            rows = np.asarray(values, "<f4", order="C")
    except (TypeError, ValueError) as error:
        raise InvalidError(f"table {table!r}: values must be rows of numbers: {error}") from None
    if rows.size != count * width or (rows.ndim > 1 and rows.shape[-1] != width):
        raise InvalidError(
            f"table {table!r}: values must have the shape {(count, width)}, got {rows.shape}"
        )
    rows = rows.reshape(count, width)
    if not np.isfinite(rows).all():
        row, column = np.argwhere(~np.isfinite(rows))[0]
        raise InvalidError(
            f"table {table!r}: values must be finite, got {rows[row, column]} in row {row}"
        )
    return rows


def check_counts(table: str, rows: Floats) -> None:
    """The rule ctr's demand of a push."""
    shows, clicks = rows[:, 0], rows[:, 1]
    if (bad := np.flatnonzero((shows <= 0) | (clicks < 0) | (clicks > shows))).size:
        raise InvalidError(
            f"table {table!r}: a push starts with shows above 0, and clicks from 0 to that; "
            f"got {shows[bad[0]]:g} and {clicks[bad[0]]:g} in row {bad[0]}"
        )


@np.errstate(over="ignore", invalid="ignore")  # The server refuses a sum that is not finite.
def merge(pushes: Sequence[tuple[Keys, Floats]], *, dense: bool) -> tuple[Keys, Floats]:
    """One push with each key once, and the sum of its rows."""
    keys, rows = (np.concatenate(parts) for parts in zip(*pushes, strict=True))
    if dense:
        return keys, rows.sum(axis=0, keepdims=True)
    order = np.argsort(keys, kind="stable")
    distinct, starts = np.unique(keys[order], return_index=True)
    return distinct, np.add.reduceat(rows[order], starts)
