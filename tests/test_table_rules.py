"""Each rule against NumPy, in double precision, and snapshots of each."""

import numpy as np
import pytest

from tests.server import Server
from tests.table_site import ServedTable

DIM = 19  # Whole vectors and a remainder.
KEYS = np.array([0, 1, 5, 2**63, 2**64 - 1], np.uint64)


def step_sum(w, g, _state):
    return w + g


def step_sgd(w, g, _state):
    return w - 0.05 * g


def step_adagrad(w, g, state):
    state["G"] = state.get("G", 0) + g**2
    return w - 0.05 * g / (np.sqrt(state["G"]) + 1e-8)


def step_adagrad_by_row(w, g, state):
    state["G"] = state.get("G", 0) + np.mean(g**2)
    return w - 0.05 * g / (np.sqrt(state["G"]) + 1e-8)


def step_adam(w, g, state):
    t = state["t"] = state.get("t", 0) + 1
    m = state["m"] = 0.9 * state.get("m", 0) + 0.1 * g
    v = state["v"] = 0.999 * state.get("v", 0) + 0.001 * g**2
    return w - 0.05 * (m / (1 - 0.9**t)) / (np.sqrt(v / (1 - 0.999**t)) + 1e-8)


RULES = {
    "sum": ({"rule": "sum"}, step_sum),
    "sgd": ({"rule": "sgd"}, step_sgd),
    "adagrad": ({"rule": "adagrad"}, step_adagrad),
    "adagrad-row": ({"rule": "adagrad", "accumulator": "row"}, step_adagrad_by_row),
    "adam": ({"rule": "adam"}, step_adam),
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server("--data-dir", tmp_path_factory.mktemp("data")) as running:
        yield running


@pytest.mark.parametrize("bounds", [{}, {"min": -0.1, "max": 0.15}], ids=["free", "clamped"])
@pytest.mark.parametrize("kind", ["sparse", "dense"])
@pytest.mark.parametrize("rule", RULES)
def test_a_rule_matches_numpy(server, rule, kind, bounds):
    spec, step = RULES[rule]
    name = f"{rule}-{kind}-{len(bounds)}"
    table = ServedTable(server, name, kind=kind, dim=DIM, init_range=0.1, **spec, **bounds)
    everything = {"keys": KEYS} if kind == "sparse" else {}
    weights = table.pull(**everything, create=True).astype(float).reshape(-1, DIM)
    states = [{} for _ in weights]
    random = np.random.default_rng(0)
    for _ in range(25):
        rows = random.integers(len(weights), size=4 if everything else 1)
        gradients = random.normal(size=(len(rows), DIM)).astype(np.float32)
        if everything:
            table.do("push", keys=KEYS[rows], values=gradients)
        else:
            table.do("push", values=gradients[0])
        for row in set(rows):
            moved = step(weights[row], gradients[rows == row].sum(0, dtype=float), states[row])
            weights[row] = moved.clip(bounds.get("min", -np.inf), bounds.get("max", np.inf))
    np.testing.assert_allclose(table.pull(**everything).reshape(-1, DIM), weights, atol=1e-5)


class CtrRow:
    def __init__(self):
        self.show = self.click = self.unseen = 0
        self.weights, self.squares, self.has_vector = np.zeros(DIM), [0, 0], False

    @property
    def score(self):
        return 0.1 * (self.show - self.click) + self.click

    def push(self, show, click, gradient):
        self.show, self.click, self.unseen = self.show + show, self.click + click, 0
        for part, columns in enumerate([slice(1), slice(1, None)][: 1 + self.has_vector]):
            g = gradient[columns] / show
            self.weights[columns] -= 0.05 * g * np.sqrt(3 / (3 + self.squares[part]))
            self.squares[part] += np.mean(g**2)
        self.has_vector |= self.score >= 10

    def survives_a_day(self):
        self.show, self.click, self.unseen = 0.98 * self.show, 0.98 * self.click, self.unseen + 1
        return self.score >= 0.8 and self.unseen <= 30


def test_ctr_matches_numpy(server):
    table = ServedTable(server, "ctr", dim=DIM, rule="ctr")
    random = np.random.default_rng(0)
    rows, dropped = {}, 0
    for _ in range(60):
        keys = np.minimum(random.zipf(1.3, size=6), 99)
        # With a click, a new key is sure to be admitted.
        counts = np.stack([random.integers(1, 5, size=6), np.ones(6)], 1)
        values = np.hstack([counts, random.normal(size=(6, DIM))]).astype(np.float32)
        table.do("push", keys=keys, values=values)
        for key in set(keys):
            show, click, *gradient = values[keys == key].sum(0, dtype=float)
            rows.setdefault(key, CtrRow()).push(show, click, np.array(gradient))
        kept = {key: row for key, row in rows.items() if row.survives_a_day()}
        assert table.do("shrink")["dropped"] == len(rows) - len(kept)
        dropped, rows = dropped + len(rows) - len(kept), kept
    assert dropped and {row.has_vector for row in rows.values()} == {False, True}
    expected = [rows.get(key, CtrRow()).weights for key in range(100)]
    np.testing.assert_allclose(table.pull(keys=range(100)), expected, atol=1e-5)
    assert "clicks from 0" in table.post("push", keys=[1], values=[[1, 2] + [0] * DIM]).error


@pytest.mark.parametrize("rule", [*RULES, "ctr"])
def test_a_restored_table_trains_on_to_the_bit(server, rule):
    spec = RULES[rule][0] if rule in RULES else {"rule": "ctr"}
    table = ServedTable(server, f"saved-{rule}", dim=DIM, **spec)
    copy = ServedTable(server, f"copy-{rule}")
    random = np.random.default_rng(1)

    def push(tables, keys):
        values = random.normal(size=(len(keys), DIM)).astype(np.float32)
        if rule == "ctr":
            values = np.hstack([np.full((len(keys), 2), 6), values])
        for each in tables:
            each.do("push", keys=keys, values=values)

    push([table], KEYS[:4])
    table.do("save", snapshot=f"{rule}.0", mode="base")
    push([table], KEYS[3:])
    table.do("erase", keys=[0])
    delta = table.do("save", snapshot=f"{rule}.1", mode="delta")
    assert (delta["rows"], delta["deletions"]) == (2, 1)
    copy.do("load", snapshot=f"{rule}.0")
    copy.do("load", snapshot=f"{rule}.1")
    assert copy.do("pull", keys=KEYS)["found"] == [False, True, True, True, True]
    push([table, copy], KEYS)
    assert copy.pull(keys=KEYS).tobytes() == table.pull(keys=KEYS).tobytes()
