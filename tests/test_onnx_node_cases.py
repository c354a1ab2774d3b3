"""ONNX's own operator cases give through the server what ONNX Runtime gives directly, and the
probe's twins give that too."""

import ctypes
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, numpy_helper

from tests.dumps import Probed
from tests.graphs import open_session
from tests.server import Server, triton_inputs

pytestmark = pytest.mark.heavy

CASES = sorted((Path(onnx.__file__).parent / "backend/test/data/node").iterdir())
CARRIED = {*range(TensorProto.FLOAT, TensorProto.UINT64 + 1), TensorProto.BFLOAT16}
MODELS_A_SERVER = 200


def read_inputs(case, graph):
    return {
        value.name: numpy_helper.to_array(onnx.load_tensor(case / f"test_data_set_0/input_{i}.pb"))
        for i, value in enumerate(graph.input)
    }


def run_directly(case, graph, inputs):
    session = open_session(case / "model.onnx")
    types = [value.type.tensor_type.elem_type for value in (*graph.input, *graph.output)]
    if TensorProto.BFLOAT16 not in types:
        return session.run(None, inputs)
    # NumPy has no BF16 of its own, so these go in and out as bare memory.
    wrap = onnxruntime.OrtValue.ortvalue_from_numpy_with_onnx_type
    feeds = {
        name: wrap(array, dtype)
        for (name, array), dtype in zip(inputs.items(), types, strict=False)
    }
    return [to_array(value) for value in session.run_with_ort_values(None, feeds)]


def to_array(value):
    memory = ctypes.string_at(value.data_ptr(), value.tensor_size_in_bytes())
    dtype = onnx.helper.tensor_dtype_to_np_dtype(value.element_type())
    return np.frombuffer(memory, dtype).reshape(value.shape())


def difference(got, expected):
    if expected.dtype == object:
        expected = (
            np.char.encode(expected.astype(str)).astype(object) if expected.size else expected
        )
    if (got.dtype, got.shape) != (expected.dtype, expected.shape):
        return f"{got.dtype}{got.shape} for {expected.dtype}{expected.shape}"
    if expected.dtype.kind in "fV":
        # The server and this test link two builds of the runtime, which may round differently.
        close = np.allclose(got.astype(float), expected.astype(float), 1e-5, 1e-6, equal_nan=True)
        return None if close else "values differ"
    return None if np.array_equal(got, expected) else "values differ"


def outcome(server, case):
    graph = onnx.load(case / "model.onnx").graph
    if any(
        value.type.tensor_type.elem_type not in CARRIED for value in (*graph.input, *graph.output)
    ):
        return "not carried by the protocol"
    inputs = read_inputs(case, graph)
    try:
        expected = run_directly(case, graph, inputs)
    except Exception:  # The runtime's exceptions share no narrower base.
        return "not run by ONNX Runtime"
    live = Probed(server, case.name)
    live.put(dump_enable=True, view="both", save_child=True)
    result = server.triton().infer(case.name, triton_inputs(inputs))
    for output, array in zip(graph.output, expected, strict=True):
        if fault := difference(result.as_numpy(output.name), array):
            return f"WRONG: {case.name}: {output.name}: {fault}"
    report = live.settled()
    if report["captured"] == 0:
        return f"WRONG: {case.name}: not probed: {report['stopped']}"
    twins = [twin for capture in report["captures"] for twin in capture["twins"]]
    if odd := [twin for twin in twins if not twin["agrees"]]:
        return f"WRONG: {case.name}: {odd}"
    return "matched"


def test_node_cases(capsys, tmp_path):
    counts = Counter()
    for first in range(0, len(CASES), MODELS_A_SERVER):
        cases = CASES[first : first + MODELS_A_SERVER]
        with Server(*cases, "--data-dir", tmp_path / str(first)) as server:
            counts.update(outcome(server, case) for case in cases)
    with capsys.disabled():
        print(f"\nONNX node cases: {len(CASES)}: {dict(counts)}")
    assert not [fault for fault in counts if fault.startswith("WRONG")]
    assert counts["matched"] > len(CASES) / 2
