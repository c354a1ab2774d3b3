"""Tables in Valkey Cluster, shared by two replicas. test_valkey_faults.py has what goes wrong."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from tests import graphs, valkey_nodes
from tests.server import Server, run_weir
from tests.valkey_nodes import Node
from tests.valkey_tables import KEYS, Table, bucket_key, ones, replica

SAMPLE = Path(__file__).parent / "formats/valkey-v1.json"


@pytest.fixture(scope="module")
def nodes(tmp_path_factory):
    with valkey_nodes.cluster(tmp_path_factory.mktemp("valkey")) as running:
        yield running


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return tmp_path_factory.mktemp("data")


@pytest.fixture(scope="module")
def first(nodes, data):
    with replica(nodes[0].url, "--data-dir", data) as server:
        yield server


@pytest.fixture(scope="module")
def second(nodes):
    with replica(f"valkey://{nodes[1].url},{nodes[2].url}") as server:
        yield server


@pytest.fixture(scope="module")
def embedded(data):
    with Server("--data-dir", data) as server:
        yield server


@pytest.fixture
def table(first, request):
    return Table(first, request.node.originalname).create()


def test_replicas_pushing_the_same_keys_lose_no_update(table, second):
    keys, rounds, trainers = KEYS[:20], 20, 6

    def train(trainer):
        view = table.on(second) if trainer % 2 else table
        for sequence in range(rounds):
            identity = {"client": str(trainer), "sequence": sequence} if trainer < 4 else {}
            view.push(keys, **identity)

    with ThreadPoolExecutor(trainers) as pool:
        list(pool.map(train, range(trainers)))
    assert table.rows(keys) == table.on(second).rows(keys) == ones(keys, rounds * trainers)
    assert table.count() == len(keys)


@pytest.mark.parametrize(
    "spec",
    [
        {"rule": "sum", "min": -1, "max": 1},
        {"rule": "sgd", "init_range": 0.1, "seed": 3},
        {"rule": "adagrad"},
        {"rule": "adagrad", "accumulator": "row"},
        {"rule": "adam"},
        {"rule": "ctr", "delete_score": 4},
        {"rule": "adam", "kind": "dense"},
    ],
    ids=lambda spec: "-".join(map(str, spec.values())),
)
def test_each_rule_gives_the_embedded_stores_bits(first, second, embedded, spec, request):
    name = request.node.callspec.id
    shared, local = (Table(server, name).create(dim=5, **spec) for server in (first, embedded))
    dense = spec.get("kind") == "dense"
    random = np.random.default_rng(0)
    for sequence in range(6):
        values = random.standard_normal((40, 5), np.float32)
        if spec["rule"] == "ctr":
            values = np.hstack([np.full((40, 1), 4), random.integers(0, 3, (40, 1)), values])
        push = {"keys": [KEYS[i] for i in random.integers(0, 30, 40)], "values": values.tolist()}
        if dense:
            push = {"values": values[0].tolist()}
        for view in (shared.on(second) if sequence % 2 else shared, local):
            view.answer("push", **push, client="c", sequence=sequence)

    if not dense:
        assert shared.answer("shrink") == local.answer("shrink")
    pull = {} if dense else {"keys": KEYS[:32]}
    pulled = shared.answer("pull", **pull)
    assert np.any(pulled["values"])
    assert json.dumps(pulled) == json.dumps(local.answer("pull", **pull))
    assert shared.count() == local.count()


def test_a_retry_applies_once_through_any_replica(table, second):
    keys = KEYS[:20]
    assert not table.push(keys, client="a", sequence=7)["duplicate"]
    assert table.on(second).push(keys, client="a", sequence=7)["duplicate"]
    assert not table.push(keys, client="b", sequence=7)["duplicate"]
    assert not table.push(keys, client="a", sequence=70)["duplicate"]
    assert table.push(keys, client="a", sequence=7)["duplicate"]

    too_old = table.try_push(keys, client="a", sequence=6)
    assert (too_old.status, "too far to tell" in too_old.error) == (400, True)
    assert table.rows(keys) == ones(keys, 3)


def test_receipts_are_bounded_and_outlast_256_other_clients(table, nodes):
    others = iter(range(1000))
    for sequence in range(3):
        table.push([7], client="regular", sequence=sequence)
        for _ in range(256):
            table.push([7], client=str(next(others)), sequence=0)
        assert table.push([7], client="regular", sequence=sequence)["duplicate"]
    assert table.rows([7]) == ones([7], 3 * 257)
    fields = valkey_nodes.ask(nodes, "HKEYS", bucket_key(nodes, table, 7))
    assert sum(len(field) == 12 for field in fields) == 512


def test_a_push_with_one_bad_row_writes_none(table):
    keys = KEYS[:50]
    table.answer("push", keys=keys[-1:], values=[[3e38, 0]])
    reply = table.post("push", keys=keys, values=ones(keys, 3e38))
    assert (reply.status, "overflow" in reply.error) == (400, True)
    assert table.count() == 1


def test_sync_mode_is_refused(table):
    assert "needs the embedded store" in table.try_push([1], rank=0, trainers=1).error
    assert table.count() == 0


def test_the_cache_hides_only_others_pushes_and_only_for_a_while(table, nodes):
    with (
        replica(nodes[0].url, staleness=3600) as slow,
        replica(nodes[0].url, staleness=0.2) as quick,
    ):
        table.push([1])
        for server in (slow, quick):
            assert table.on(server).rows([1, 2]) == [[1, 1], None]
        table.push([1, 2])
        assert table.on(slow).rows([1, 2]) == [[1, 1], None]
        time.sleep(0.2)
        assert table.on(quick).rows([1, 2]) == [[2, 2], [1, 1]]

        table.on(slow).push([1, 2])
        assert table.on(slow).rows([1, 2]) == [[3, 3], [2, 2]]
        table.on(slow).answer("erase", keys=[1])
        assert table.on(slow).rows([1]) == [None]


def test_racing_creations_make_one_table(first, second, nodes):
    def keys_held():
        return sum(node("DBSIZE") for node in nodes)

    Table(first, "earlier").create()
    before = keys_held()
    with ThreadPoolExecutor(4) as pool:
        replies = list(
            pool.map(lambda dim: Table([first, second][dim % 2], "raced").put(dim=dim), range(1, 5))
        )
    assert sorted(reply.status for reply in replies) == [200, 400, 400, 400]
    [winner] = [reply.json["dim"] for reply in replies if reply.status == 200]
    assert [server.get("/weir/tables/raced").json["dim"] for server in (first, second)] == [
        winner
    ] * 2
    assert keys_held() == before + 1024
    Table(second, "raced").drop()
    assert keys_held() == before


def test_a_table_made_again_has_none_of_the_old_rows(table, nodes):
    with replica(nodes[0].url, staleness=3600) as unaware:
        table.on(unaware).push([1])
        table.drop()
        table.create(dim=3)
        refused = table.on(unaware).try_push([1])
        assert (refused.status, "dropped" in refused.error) == (404, True)
        assert table.on(unaware).answer("pull", keys=[1]) == {
            "values": [[0, 0, 0]],
            "found": [False],
        }


def test_snapshots_carry_rows_and_deletions_between_the_stores(table, embedded):
    keys = KEYS[:30]
    table.push(keys)
    assert table.answer("save", snapshot="whole", mode="base")["rows"] == 30
    table.answer("erase", keys=keys[:5])
    table.push(keys[25:])
    delta = table.answer("save", snapshot="since", mode="delta")
    assert (delta["rows"], delta["deletions"]) == (5, 5)
    expected = [None] * 5 + ones(keys[5:25]) + ones(keys[25:], 2)

    table.push([12345])
    for view in (table.on(embedded), table):
        for snapshot in ("whole", "since"):
            view.answer("load", snapshot=snapshot)
        assert (view.rows(keys), view.count()) == (expected, 25)


def test_the_command_line_imports_and_exports(first, nodes, tmp_path):
    values = graphs.noise(5000, 3)
    np.save(tmp_path / "in.npy", values)
    for arguments in (
        ["import", "imported", tmp_path / "in.npy"],
        ["export", "imported", tmp_path / "out.npy", "--keys", tmp_path / "keys.npy"],
    ):
        result = run_weir("table", "--valkey", nodes[0].url, *arguments)
        assert result.returncode == 0, result.stderr
    assert Table(first, "imported").count() == len(values)
    assert (
        np.load(tmp_path / "out.npy").tobytes() == values[np.load(tmp_path / "keys.npy")].tobytes()
    )


def test_slots_move_under_load(table, second, nodes):
    keys = KEYS[:40]
    slots = {nodes[0]("CLUSTER", "KEYSLOT", bucket_key(nodes, table, key)) for key in keys}
    slots = [slot for slot in slots if slot in valkey_nodes.slots_of(0)]
    stop = threading.Event()

    def train():
        pushes = 0
        while not stop.is_set():
            table.on(second).push(keys)
            pushes += 1
        return pushes

    with ThreadPoolExecutor(1) as pool:
        pushes = pool.submit(train)
        try:
            for source, target in [nodes[:2], nodes[1::-1]]:
                target("SCRIPT", "FLUSH")
                with valkey_nodes.moving(slots, source, target):
                    table.push(keys)
                table.push(keys)
        finally:
            stop.set()
    assert table.rows(keys) == ones(keys, pushes.result() + 4)
    assert nodes[0].info("errorstat_ASK") and nodes[0].info("errorstat_MOVED")


def test_a_model_is_fed_another_replicas_pushes(table, nodes, tmp_path):
    graph = """(float[batch, 2] x) => (float[batch] y) <int64[1] one = {1}> {
        y = ReduceSum <keepdims = 0> (x, one)
    }"""
    feed = {"table": table.name, "keys": "ids", "pool": "sum"}
    model = graphs.save(tmp_path, "fed", graph, {"version": 1, "inputs": {"x": feed}})
    with replica(nodes[0].url, model) as server:
        for pushes in range(3):
            reply = server.infer("fed", {"ids": graphs.integers([1, 2, 9, 2])}, {"ids": "0,3,4"})
            assert reply["y"].tolist() == [4 * pushes, 2 * pushes]
            table.push([1, 2])


def test_version_1_is_still_read(tmp_path):
    sample = json.loads(SAMPLE.read_text())
    with Node(tmp_path) as node:
        node("HSET", "weir:tables", "sample", sample["record"])
        prefix = f"weir:1:{sample['record'].split()[1]}"
        node.many([("HSET", f"{prefix}:{bucket}", "rows", 0) for bucket in range(1024)])
        for key, fields in sample["buckets"].items():
            node.many([("HSET", key, *map(bytes.fromhex, pair)) for pair in fields.items()])
        with replica(node.url) as server:
            table = Table(server, "sample")
            keys = [0, 7, 2**64 - 1]
            assert (table.rows([*keys, 1]), table.count()) == ([[1, 2], [3, 4], [5, 6], None], 3)
            assert table.push(keys, client="trainer", sequence=5)["duplicate"]
            assert not table.push(keys, client="trainer", sequence=4)["duplicate"]
