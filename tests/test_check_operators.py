"""The check's rule for each ONNX operator, against brute force.

Each of ONNX's operator cases is made into models in which one axis varies. What the graph reader
then says of that axis is compared with ONNX Runtime, run on parts of the inputs and on the whole.
Setting `batching` leaves out Weir's trials, so that they can't hide a wrong rule.
"""

import re
from collections import defaultdict

import numpy as np
import onnx
import pytest
import yaml
from onnx import TensorProto, helper, numpy_helper

from tests import operator_cases, reference
from tests.backends import with_backends  # noqa: F401
from tests.graphs import open_session
from tests.test_check_programs import passed_by_the_graph
from tests.test_onnx_node_cases import CASES, read_inputs

pytestmark = pytest.mark.heavy

TYPES = {TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.STRING, TensorProto.BOOL}
TYPES |= {TensorProto.INT8, TensorProto.UINT8, TensorProto.INT32, TensorProto.INT64}

# No rule vouches for these: they mix by nature, take no tensors of samples, or are left unknown.
NEVER_BATCHED = set(
    """AffineGrid CausalConvWithState CenterCropPad Col2Im ConstantOfShape DynamicQuantizeLinear
    DynamicQuantizeLSTM DynamicQuantizeMatMul EyeLike LinearAttention MaxUnpool
    NegativeLogLikelihoodLoss NonMaxSuppression NonZero OptionalGetElement ScatterND Shape Size
    SoftmaxCrossEntropyLoss StringSplit TensorScatter Unique""".split()  # noqa: SIM905
)

# These take no tensor of samples, or are the translations' own. Whole graphs test them.
WITHOUT_A_CASE = {"Range", "ZipMap", "Elementwise", "Invert", "Raise", "Resample"}
WITHOUT_A_CASE |= {"ResplicedShape", "SqueezeIfOne", "SwapAxes"}


def operators_with_rules():
    sources = (reference.ROOT / "src/weir/batching/check").glob("rules_*.cc")
    tables = "".join(source.read_text().partition("kRules")[2] for source in sources)
    return set(" ".join(re.findall('"(.*?)"', tables)).split())


def chosen_cases(most):
    """A spread of each operator's cases, and of those that spell it out in simpler operators."""
    by_operator = defaultdict(list)
    for case in CASES:
        model = onnx.load(case / "model.onnx")
        values = (*model.graph.input, *model.graph.output)
        if all(value.type.tensor_type.elem_type in TYPES for value in values):
            nodes = model.graph.node
            by_operator[nodes[0].op_type if len(nodes) == 1 else ""].append((case, model))
    for operator, cases in by_operator.items():
        limit = most * (1 if operator else 8)
        for case, model in cases[:: -(-len(cases) // limit)]:
            yield operator, case.name, model, read_inputs(case, model.graph)
    for i, (operator, model, inputs) in enumerate(operator_cases.all_cases()):
        yield operator, f"{operator}{i}", model, inputs


def choices_of_axes(inputs):
    """Each axis of the first input: alone, and with the other inputs' axes that may match it."""
    (lead, first), *others = inputs.items()
    found = []
    for axis, size in enumerate(first.shape):
        for place in (None, axis, axis - first.ndim, 0):
            axes = {lead: axis}
            for name, array in others if place is not None else ():
                if -array.ndim <= place < array.ndim and array.shape[place] == size:
                    axes[name] = place % array.ndim
            if size > 0 and axes not in found:
                found.append(axes)
    return found


def with_free_axes(model, inputs, axes, padded):
    """The other inputs become constants. A padded model also gets a batch axis, of size 1."""
    made = onnx.ModelProto()
    made.CopyFrom(model)
    graph = made.graph
    del graph.input[:], graph.value_info[:]
    for name, array in inputs.items():
        if name not in axes:
            graph.initializer.append(numpy_helper.from_array(array, name))
            continue
        shape = ["n" if i == axes[name] else size for i, size in enumerate(array.shape)]
        dtype = helper.np_dtype_to_tensor_dtype(array.dtype)
        if padded:
            graph.node.insert(0, helper.make_node("Gather", [f"{name}+", "first+"], [name]))
            name, shape = f"{name}+", [1, *shape]
        graph.input.append(helper.make_tensor_value_info(name, dtype, shape))
    for output in graph.output:
        output.type.tensor_type.ClearField("shape")
        if padded:
            ones = [[output.name, "front+"], [f"{output.name}+"]]
            graph.node.append(helper.make_node("Unsqueeze", *ones))
            output.name += "+"
    if padded:
        constants = {"first+": np.array(0), "front+": np.array([0])}
        graph.initializer.extend(numpy_helper.from_array(v, k) for k, v in constants.items())
    return made


def varied(array, axis, count, random):
    """Rows of the case's own input, with floats rescaled so that no two are alike."""
    rows = np.take(array, random.integers(0, array.shape[axis], count), axis)
    if array.dtype.kind != "f":
        return rows
    return (rows * random.uniform(0.5, 1, rows.shape)).astype(array.dtype)


def same(a, b):
    if a.shape != b.shape:
        return False
    return np.allclose(a, b, 1e-3, 1e-4, equal_nan=True) if a.dtype.kind == "f" else (a == b).all()


def run(session, feeds):
    try:
        return session.run(None, feeds)
    except Exception:  # The runtime's exceptions share no narrower base.
        return None


def rows_stay_apart(session, inputs, axes, found):
    """None if the model never ran."""
    random, agreed = np.random.default_rng(0), None
    for counts in [(1, 1), (2, 1, 3), (1, 4), (3, 2)]:
        parts = [{k: varied(inputs[k], at, n, random) for k, at in axes.items()} for n in counts]
        alone = [run(session, part) for part in parts]
        together = run(session, {k: np.concatenate([p[k] for p in parts], axes[k]) for k in axes})
        if together is None or None in alone:
            continue
        for output, whole, *pieces in zip(found["outputs"], together, *alone, strict=True):
            if output["kind"] != "shared":
                pieces = [np.concatenate(pieces, output.get("batch_axis") or 0)]
            if not all(same(whole, piece) for piece in pieces):
                return False
        agreed = True
    return agreed


def padding_changes_nothing(session, inputs, axes, found):
    random, agreed = np.random.default_rng(0), None
    for length, extra in [(1, 3), (3, 1), (4, 5), (7, 2), (8, 8)]:
        short = {f"{k}+": varied(inputs[k], at, length, random)[None] for k, at in axes.items()}
        long = {}
        for (name, array), at in zip(short.items(), axes.values(), strict=True):
            widths = [(0, extra * (i == at + 1)) for i in range(array.ndim)]
            long[name] = np.pad(array, widths, constant_values="" if array.dtype == object else 0)
        alone, padded = run(session, short), run(session, long)
        if alone is None or padded is None:
            continue
        for output, expected, got in zip(found["outputs"], alone, padded, strict=True):
            for axis in output["trimmed_axes"]:
                got = np.take(got, range(length), axis)
            if not same(got, expected):
                return False
        agreed = True
    return agreed


@pytest.mark.parametrize("mode", ["same-shape", "padded"])
@pytest.mark.parametrize(("form", "most"), [("onnx", 12), ("openvino", 1)])
def test_no_rule_vouches_for_an_operator_that_mixes(tmp_path, capsys, mode, form, most):
    padded, models = mode == "padded", {}
    for operator, case, model, inputs in chosen_cases(most):
        # A padded list of sizes would ask for more memory than there is.
        unfit = operator == "ConstantOfShape" or model.opset_import[0].version < 13
        # OpenVINO leaves this one's input unquantized, so its rows do stay apart.
        unlike = (form, operator) == ("openvino", "DynamicQuantizeMatMul")
        if not inputs or unlike or (padded and unfit):
            continue
        for i, axes in enumerate(choices_of_axes(inputs)):
            path = tmp_path / f"{case}-{i}.onnx"
            onnx.save(with_free_axes(model, inputs, axes, padded), path)
            try:
                session = open_session(path)
            except Exception:
                path.unlink()
                continue
            roles = {
                name + "+" * padded: {"batch_axis": 0 if padded else axis, "meaning": "values"}
                for name, axis in axes.items()
            }
            settings = {"batching": mode, "inputs": roles, "workers": 1, "threads": 1}
            path.with_suffix(".weir.yaml").write_text(yaml.safe_dump(settings))
            models[path.stem] = (operator, session, inputs, axes)

    if form == "openvino":
        reference.call("convert_to_openvino", folder=tmp_path)
    brute_force = padding_changes_nothing if padded else rows_stay_apart
    wrong, confirmed = [], defaultdict(int)
    for found in passed_by_the_graph(tmp_path):
        operator, session, inputs, axes = models[found["name"]]
        agreed = brute_force(session, inputs, axes, found)
        confirmed[operator] += agreed is True
        wrong += [(found["name"], axes)] * (agreed is False)
    operators = {operator for operator, *_ in models.values()}
    with capsys.disabled():
        print(f"\n{len(models)} models of {len(operators)} operators:", end=" ")
        print(f"{sum(confirmed.values())} found safe, and confirmed")
    assert not wrong
    # The first case of each of the last three sums along every axis, so none can be the batch.
    expected = ["Add", "Conv", *["CumSum", "MatMul", "ReduceSum"] * (padded or most > 1)]
    assert not [name for name in expected if not confirmed[name]]
    if (mode, form) == ("same-shape", "onnx"):
        assert not {name for name in operators if not confirmed[name]} ^ NEVER_BATCHED
        assert operators_with_rules() - operators == WITHOUT_A_CASE


def test_no_translation_of_torchscript_hides_mixing(tmp_path, capsys):
    truths = reference.call("script_operators", folder=tmp_path)
    passed = [truths[each["name"]] for each in passed_by_the_graph(tmp_path)]
    safe = sum(keeps for *_, keeps in truths.values())
    with capsys.disabled():
        print(f"\n{len(truths)} scripts: {safe} are safe, and {len(passed)} found to be")
    assert not [(expression, mode) for expression, mode, keeps in passed if not keeps]
    assert len(passed) > safe * 0.8
