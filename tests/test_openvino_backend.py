"""Where OpenVINO would give a wrong answer, the request is refused."""

import numpy as np
import pytest

from tests import reference
from tests.backends import ENVIRONMENT
from tests.graphs import integers, noise, save
from tests.server import Server

pytestmark = pytest.mark.heavy

# What makes y of x; a request that is in range, and its answer; and one that is not.
CASES = {
    "gather": ("y = Gather (table, x)", [2, -3], [30, 10], [1, 3]),
    "far": ("y = Gather (table, x)", [0, 1], [10, 20], [1, 2_000_000_000]),
    "elements": ("y = GatherElements (table, x)", [2, 0], [30, 10], [1, -4]),
    "branch": (
        """top = ReduceMax <keepdims = 0> (x) some = Greater (top, zero)
        y = If (some) <then_branch = a () => (int64[2] z) { z = Gather (table, x) },
                       else_branch = b () => (int64[2] w) { w = Abs (x) }>""",
        [2, 0],
        [30, 10],
        [1, 3],
    ),
    "loop": (
        """turns = Gather (x, zero)
        y = Loop (turns, yes, x) <body = turn (int64 i, bool more, int64[2] old)
            => (bool again, int64[2] new) { again = Identity (more) new = Gather (table, old) }>""",
        [1, 2],
        [20, 30],
        [2, 1],
    ),
    "wide": ("y = Abs (x)", [-(2**31) + 1, 5], [2**31 - 1, 5], [2**32 + 5, 1]),
    "product": ("y = Mul (x, x)", [46_339, 3], [46_339**2, 9], [70_000, 1]),
    "remainder": (
        "n = Gather (table, zero) y = Mod (x, n)",
        [2**24 - 1, 3],
        [5, 3],
        [123456789, 1],
    ),
    "total": ("y = CumSum (x, zero)", [2**30 + 1, 2], [2**30 + 1, 2**30 + 3], [2**30, 2**30 + 9]),
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("openvino")
    for name, (nodes, *_) in CASES.items():
        constants = "<int64[3] table = {10, 20, 30}, int64 zero = {0}, bool yes = {1}>"
        save(folder, name, f"(int64[2] x) => (int64[2] y) {constants} {{ {nodes} }}")
    reference.call("convert_to_openvino", folder=folder)
    with Server(folder, environment=ENVIRONMENT) as running:
        yield running


@pytest.mark.parametrize("name", CASES)
def test_a_value_out_of_range_gets_400(server, name):
    _, good, expected, bad = CASES[name]
    assert server.infer(name, {"x": integers(bad)}).status == 400
    np.testing.assert_array_equal(server.infer(name, {"x": integers(good)})["y"], expected)


def test_a_loop_of_no_turns_is_not_refused(server):
    assert server.infer("loop", {"x": integers([2, 1])}).status == 400
    assert server.infer("loop", {"x": integers([0, 7])})["y"].tolist() == [0, 7]


@pytest.mark.parametrize("nodes", ["y = Add (a, b)", "sizes = Shape (b) y = Reshape (a, sizes)"])
def test_shapes_that_do_not_fit_never_get_an_earlier_answer(serve, tmp_path, nodes):
    graph = f"(float[?, ?] a, float[?, ?] b) => (float[?, ?] z) {{ {nodes} z = Neg (y) }}"
    save(tmp_path, "m", graph, {"batching": "solo", "workers": 1, "threads": 1})
    reference.call("convert_to_openvino", folder=tmp_path)
    server = serve(tmp_path / "m.xml", environment=ENVIRONMENT)
    for width, answered in [(3, True), (4, False), (4, False), (3, True)]:
        reply = server.infer("m", {"a": noise(2, 3), "b": noise(2, width)})
        assert (reply.status == 200) == answered, reply.json
