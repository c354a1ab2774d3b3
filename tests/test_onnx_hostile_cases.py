"""Each of ONNX's operator cases, given empty, huge and out-of-range inputs, leaves the server up.

The cases declare fixed shapes, which Weir would enforce, so here every axis is made to vary.
"""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from tritonclient.utils import InferenceServerException

from tests import graphs
from tests.graphs import floats, save
from tests.server import Server, triton_inputs
from tests.test_onnx_node_cases import CARRIED, CASES, MODELS_A_SERVER, read_inputs

pytestmark = pytest.mark.heavy

BUDGET_MB = 1024
LONG = 1 << 16


def loosened(case, folder):
    """Its inputs, once it is saved with no size fixed. None if the protocol can't carry it."""
    model = onnx.load(case / "model.onnx")
    graph = model.graph
    if any(
        each.type.tensor_type.elem_type not in CARRIED for each in (*graph.input, *graph.output)
    ):
        return None
    inputs = read_inputs(case, graph)
    for value in graph.input:
        for axis in value.type.tensor_type.shape.dim:
            axis.Clear()
    for value in graph.output:
        value.type.tensor_type.ClearField("shape")
    del graph.value_info[:]
    onnx.save(model, folder / f"{case.name}.onnx")
    return inputs


def with_size(array, axis, size):
    shape = list(array.shape)
    shape[axis] = size
    return np.resize(array, shape) if array.size else array


def extremes(array):
    if array.dtype.kind in "iu":
        limits = np.iinfo(array.dtype)
        return {limits.min, limits.max, min(limits.max, 2**31 - 1), max(limits.min, -1), 0}
    return [np.nan, np.inf, -1e30, 0] if array.dtype.kind == "f" else []


def hostile(inputs):
    for name, array in inputs.items():
        for axis in range(array.ndim):
            yield inputs | {name: with_size(array, axis, 0)}
        if array.ndim and array.size < 1000:
            yield inputs | {name: with_size(array, -1, LONG)}
        for value in extremes(array):
            with np.errstate(over="ignore"):
                yield inputs | {name: np.full_like(array, value)}
    for size in 0, LONG:
        ranked = {name: array for name, array in inputs.items() if array.ndim and array.size < 1000}
        yield inputs | {name: with_size(array, 0, size) for name, array in ranked.items()}


def ends_of(server, name, inputs):
    ends, client = Counter(), server.triton()
    if not client.is_model_ready(name):
        return Counter(["models that don't load"])
    for request in hostile(inputs):
        try:
            client.infer(name, triton_inputs(request), timeout=2_000_000)
            ends["answered"] += 1
        except InferenceServerException as error:
            causes = {
                "crashed the model": "crashed",
                "out of memory": "no memory",
                "timeout": "late",
            }
            ends[
                next((end for words, end in causes.items() if words in str(error)), "refused")
            ] += 1
    return ends


def test_hostile_inputs_never_end_the_server(capsys, tmp_path):
    ends = Counter()
    for first in range(0, len(CASES), MODELS_A_SERVER):
        folder = tmp_path / str(first)
        folder.mkdir()
        cases = {each.name: loosened(each, folder) for each in CASES[first:][:MODELS_A_SERVER]}
        save(folder, "bystander", graphs.SUM)
        (folder / "weir.yaml").write_text("batching: solo")
        with (
            Server(folder, "--max-memory", f"{BUDGET_MB}MB") as server,
            ThreadPoolExecutor(4) as pool,
        ):
            sweeps = [pool.submit(ends_of, server, *case) for case in cases.items() if case[1]]
            for sweep in sweeps:
                ends += sweep.result()
                assert server.infer("bystander", {"x": floats([[1, 2]])})["y"] == [3]
    with capsys.disabled():
        print(f"\nHostile inputs to ONNX's cases: {dict(ends)}")
    assert ends["crashed"] > 0 and ends["no memory"] > 0, "the sweep has lost its teeth"
