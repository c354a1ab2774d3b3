"""ONNX Runtime on one thread, as the peers and the in-process baselines all call it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

Tensors = dict[str, NDArray[Any]]


class Runtime:
    """A loaded model. Requests hold one row each, and only axis 1 may vary between them."""

    def __init__(self, model: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.inter_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        self.inputs = self._session.get_inputs()
        self.outputs = self._session.get_outputs()
        self._output_names = [output.name for output in self.outputs]
        self._ragged = isinstance(self.inputs[0].shape[1], str)

    def run(self, request: Tensors) -> Tensors:
        outputs = self._session.run(self._output_names, request)
        return dict(zip(self._output_names, outputs, strict=True))

    def run_each(self, requests: Sequence[Tensors]) -> list[Tensors]:
        return [self.run(request) for request in requests]

    def run_merged(self, requests: Sequence[Tensors]) -> list[Tensors]:
        """Runs one batch, padded to its longest request, and trims the answers back."""
        merge = _pad if self._ragged else np.concatenate
        batch = {name: merge([request[name] for request in requests]) for name in requests[0]}
        outputs = self.run(batch).items()
        first = self.inputs[0].name
        lengths = [request[first].shape[1] if self._ragged else None for request in requests]
        return [
            {name: output[row : row + 1, :length] for name, output in outputs}
            for row, length in enumerate(lengths)
        ]


def _pad(rows: Sequence[NDArray[Any]]) -> NDArray[Any]:
    batch = np.zeros((len(rows), max(row.shape[1] for row in rows)), rows[0].dtype)
    for padded, row in zip(batch, rows, strict=True):
        padded[: row.shape[1]] = row[0]
    return batch
