"""Samples of different lengths, without padding."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from weir._dlpack import as_array


@dataclass(frozen=True, eq=False)
class Ragged:
    """Samples that lie end to end along axis 0: sample i is `values[offsets[i]:offsets[i + 1]]`."""

    values: Any
    offsets: Sequence[int]

    @classmethod
    def of(cls, samples: Iterable[ArrayLike], dtype: DTypeLike | None = None) -> Self:
        """Joins samples, such as `[[1, 2, 3], [4]]`. Plain numbers take the model's datatype."""
        given: list[Any] = list(samples)
        offsets = list(accumulate(map(len, given), initial=0))
        if dtype is None and all(isinstance(sample, list | tuple) for sample in given):
            return cls([row for sample in given for row in sample], offsets)
        # An empty list has no datatype, and would make the others floats.
        arrays = [as_array(sample) for sample in [each for each in given if len(each)] or given]
        return cls(np.concatenate(arrays, dtype=dtype, casting="unsafe"), offsets)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int) -> NDArray[Any]:
        index = range(len(self))[index]
        return np.asarray(self.values[self.offsets[index] : self.offsets[index + 1]])

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return (np.asarray(self.values[start:stop]) for start, stop in pairwise(self.offsets))
