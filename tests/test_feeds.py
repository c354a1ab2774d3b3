"""Models whose inputs are fed from tables."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import weir
from tests.dumps import Probed, output, probe
from tests.graphs import floats, integers, noise, save
from tests.server import Server, run_weir, wait_until

# Passes its inputs through, so that a reply shows what was fed.
POOLED = """(float[batch, 2] total, float[batch, 2] mean, float[batch, 1] other)
    => (float[batch, 2] totals, float[batch, 2] means, float[batch, 1] others) {
    totals = Identity (total)
    means = Identity (mean)
    others = Identity (other)
}"""
POOLED_FEEDS = {
    "total": {"table": "pairs", "keys": "tags", "pool": "sum"},
    "mean": {"table": "pairs", "keys": "tags", "pool": "mean"},
    "other": {"table": "singles"},
}

ROWS = "(float[batch, length, 2] x) => (float[batch, length, 2] y) { y = Neg (x) }"

PACKED = """(float[total, 2] x, int64[bounds] offsets, int64[total] ids)
    => (float[total, 2] y, int64[total] same) { y = Neg (x) same = Identity (ids) }"""

SHARED = """(float[batch, 2] items, float[1, 2] user) => (float[batch, 2] y) {
    y = Add (items, user)
}"""

# Attention that masks rows of zeros. A sample of nothing else spreads over its padding too.
SELF_MASKED = """(float[batch, length, 2] x) => (float[batch, length, 1] y)
    <int64[1] last = {2}, float zero = {0}, float lowest = {-3e38}> {
    size = ReduceL1 (x, last)
    blank = Equal (size, zero)
    scores = Where (blank, lowest, size)
    y = Softmax <axis = 1> (scores)
}"""

PAIRS = {0: [1, 2], 5: [10, 20], -1: [100, 200]}
HELD = {"max_batch": 2, "max_delay_ms": 600_000}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("feeds")
    rows = {"x": {"table": "pairs", "keys": "ids"}}
    user = {"user": {"table": "pairs"}}
    live = {name: {**feed, "table": f"live-{feed['table']}"} for name, feed in POOLED_FEEDS.items()}
    models = [
        save(folder, "pooled", POOLED, {"inputs": POOLED_FEEDS, "max_batch": 4, "workers": 2}),
        save(folder, "rows", ROWS, {"inputs": rows}),
        save(folder, "nested", ROWS, {"inputs": {"x": {**rows["x"], "pool": "sum"}}}),
        save(folder, "held", ROWS, {"inputs": rows, **HELD}),
        save(folder, "masked", SELF_MASKED, {"inputs": rows, "batching": "padded", **HELD}),
        save(folder, "packed", PACKED, {"inputs": rows}),
        save(folder, "shared", SHARED, {"inputs": user, "max_delay_ms": 50}),
        save(folder, "late", ROWS, {"inputs": {"x": {"table": "late"}}}),
        save(folder, "live", POOLED, {"inputs": live, "max_batch": 8, "workers": 2}),
    ]
    with (
        Server(*models, "--data-dir", folder / "data") as server,
        weir.Tables(f"127.0.0.1:{server.port}") as server.tables,
    ):
        server.tables.create("pairs", dim=2).assign(list(PAIRS), list(PAIRS.values()))
        server.tables.create("singles", dim=1).assign([5], [7])
        server.folder = folder
        yield server


def lookups(server, model):
    return {each.pop("table"): each for each in server.status(model)["lookups"]}


def test_clients_are_told_of_keys(server):
    inputs = server.get("/v2/models/pooled").json["inputs"]
    assert [(each["name"], each["datatype"], each["shape"]) for each in inputs] == [
        ("tags", "INT64", [-1, -1]),
        ("other", "INT64", [-1]),
    ]


def test_ragged_bags_from_two_tables(server):
    inputs = {"tags": integers([0, 5, 5, 404, -1, 404]), "other": integers([5, 0, 5, 1])}
    reply = server.infer("pooled", inputs, lod={"tags": "0,3,3,5,6"})
    assert reply["totals"].tolist() == [[21, 42], [0, 0], [100, 200], [0, 0]]
    assert reply["means"].tolist() == [[7, 14], [0, 0], [50, 100], [0, 0]]
    assert reply["others"].tolist() == [[7], [0], [7], [0]]


@pytest.mark.parametrize(
    ("tags", "totals"),
    [
        (np.uint64([[2**64 - 1, 0], [5, 5]]), [[101, 202], [20, 40]]),
        (integers([5, 0]), [[10, 20], [1, 2]]),
        (integers([[404], [405]]), [[0, 0], [0, 0]]),
        (integers([[], []]), [[0, 0], [0, 0]]),
    ],
)
def test_dense_bags(server, tags, totals):
    reply = server.infer("pooled", {"tags": tags, "other": integers([[5], [5]])})
    assert reply["totals"].tolist() == totals


def test_pooling_is_never_skipped(server):
    assert server.infer("nested", {"ids": integers([[[0, 5]]])})["y"].tolist() == [[[-11, -22]]]
    for ids, lod in [([[0, 5]], None), ([0, 5], {"ids": "0,2"})]:
        reply = server.infer("nested", {"ids": integers(ids)}, lod)
        assert (reply.status, "needs keys of that rank" in reply.error) == (400, True)


def test_rows_keep_the_shape_or_offsets_of_their_keys(server):
    assert server.infer("rows", {"ids": integers([[5, 404]])})["y"].tolist() == [
        [[-10, -20], [0, 0]]
    ]
    for model, ids in [("rows", [[5], [0], [5]]), ("rows", [5, 0, 5]), ("packed", [5, 0, 5])]:
        reply = server.infer(model, {"ids": integers(ids)}, lod={"ids": "0,2,3"})
        assert (reply["y"].tolist(), reply.lod("y")) == (
            [[-10, -20], [-1, -2], [-10, -20]],
            "0,2,3",
        )
    assert reply["same"].tolist() == ids
    assert server.infer("rows", {"x": floats([[[1, 2]]])})["y"].tolist() == [[[-1, -2]]]


def test_a_batch_is_padded_and_asks_for_each_key_once(server):
    sent = [server.send("held", {"ids": integers([ids])}) for ids in ([5, 404, 5], [404, 0])]
    assert [each.reply()["y"][0, :, 0].tolist() for each in sent] == [[-10, 0, -10], [0, -1]]
    assert server.batch_sizes("held") == {2: 1}
    assert lookups(server, "held") == {"pairs": {"keys": 5, "distinct": 3, "misses": 2}}


def test_a_sample_whose_keys_all_miss_is_not_padded(server):
    sent = [server.send("masked", {"ids": integers([ids])}) for ids in ([404, 405], [5, 5, 5])]
    assert sent[0].reply()["y"].ravel().tolist() == [0.5, 0.5]
    assert sent[1].reply().status == 200


def test_a_split_request_is_filled_once(server):
    before = server.tables["singles"].info()["pulls"]
    keys = np.resize(integers([0, 5, 404]), 999)
    reply = server.infer("pooled", {"tags": keys, "other": keys})
    assert reply["totals"][:, 0].tolist() == [1, 10, 0] * 333
    assert server.tables["singles"].info()["pulls"] == before + 1


def test_requests_do_not_share_the_rows_of_a_shared_input(server):
    assert server.status("shared")["batching"] != "solo"
    items = noise(1, 2)
    sent = [server.send("shared", {"items": items, "user": integers([key])}) for key in PAIRS]
    for each, row in zip(sent, PAIRS.values(), strict=True):
        np.testing.assert_array_equal(each.reply()["y"], items + floats(row))


def test_the_table_may_come_and_go(server):
    def ask():
        return server.infer("late", {"x": integers([[1]])})

    assert (ask().status, "model 'late'" in ask().error, "table" in ask().error) == (
        404,
        True,
        True,
    )
    for spec, cause in [
        ({"dim": 3}, "has rows of 3 values, but the model takes rows of 2"),
        ({"dim": 2, "kind": "dense"}, "is dense"),
    ]:
        server.tables.create("late", **spec)
        assert cause in ask().error
        server.tables.drop("late")
    server.tables.create("late", dim=2).push([1], [3, 4])
    assert ask()["y"].tolist() == [[[-3, -4]]]


@pytest.mark.parametrize(
    ("tags", "lod", "cause"),
    [
        (None, None, "input 'tags': it is missing"),
        (np.int32([1]), None, "must be INT64 or UINT64, got INT32"),
        (integers([[[1]]]), None, "rank 2, got the shape [1, 1, 1]"),
        (integers([1]), "0,2", "must end at 1"),
        (integers([[1, 2]]), "0,1", "must have one axis"),
        (integers([1, 2]), None, "input 'tags' (the keys for 'total') has 2 samples"),
        (integers([1, 2]), None, "unless lod offsets group them"),
    ],
)
def test_bad_keys(server, tags, lod, cause):
    inputs = {"other": integers([1])} | ({} if tags is None else {"tags": tags})
    reply = server.infer("pooled", inputs, lod and {"tags": lod})
    assert (reply.status, cause in reply.error) == (400, True), reply.error


def test_rows_are_limited(serve, tmp_path):
    wide = "(float[batch, 4096] x) => (float[batch, 4096] y) { y = Neg (x) }"
    model = save(tmp_path, "m", wide, {"inputs": {"x": {"table": "t", "pool": "sum"}}})
    server = serve(model, "--data-dir", tmp_path / "data")
    for shape in [(1, 16385), (16385, 0)]:
        reply = server.infer("m", {"x": np.zeros(shape, np.int64)})
        assert (reply.status, "the limit is 268435456" in reply.error) == (413, True)


@pytest.mark.parametrize(
    ("graph", "feed", "cause"),
    [
        ("(double[n, 2] x) => (double[n, 2] y) { y = Neg (x) }", {}, "tables hold FP32"),
        ("(float[n, m] x) => (float[n, m] y) { y = Neg (x) }", {}, "as wide as a row"),
        (
            "(float[n, 2] x, float[n, 2] z) => (float[n, 2] y) { y = Add (x, z) }",
            {"keys": "z"},
            "FP32",
        ),
        (ROWS, {"pool": "max"}, "one of none, sum, mean"),
    ],
)
def test_a_feed_that_cannot_work_is_refused_at_load(tmp_path, graph, feed, cause):
    result = run_weir(
        "check", save(tmp_path, "m", graph, {"inputs": {"x": {"table": "t", **feed}}})
    )
    assert (result.returncode, cause in result.stderr) == (2, True), result.stderr


def test_replies_audits_and_probes_stay_right_while_rows_change(server):
    pairs = server.tables.create("live-pairs", dim=2)
    server.tables.create("live-singles", dim=1)
    probed = Probed(server, "live")
    probed.put(dump_enable=True, exec_range="0,30")
    done = threading.Event()
    acknowledged = 0

    def push():
        nonlocal acknowledged
        while not done.is_set():
            pairs.push(range(10), np.ones((10, 2)))
            acknowledged += 1

    def ask(seed):
        random = np.random.default_rng(seed)
        while not done.is_set():
            sizes = random.integers(1, 4, random.integers(1, 20))
            inputs = {"tags": random.integers(10, size=sizes.sum()), "other": sizes}
            at_least = acknowledged
            reply = server.infer("live", inputs, {"tags": ",".join(map(str, [0, *sizes.cumsum()]))})
            assert at_least <= reply["means"].min() <= reply["means"].max() <= acknowledged + 1
            assert (reply["totals"][:, 0] == reply["totals"][:, 1]).all()
            np.testing.assert_allclose(reply["totals"], reply["means"] * sizes[:, None], 1e-6)

    with ThreadPoolExecutor(7) as pool:
        loads = [pool.submit(push), *(pool.submit(ask, seed) for seed in range(6))]

        def enough():
            status = server.status("live")
            audited = status["audit"]["checked"] >= 6 and acknowledged > 50
            return audited or any(load.done() for load in loads)

        try:
            wait_until(enough)
        finally:
            done.set()
        for load in loads:
            load.result()
    assert server.status("live")["audit"]["mismatched"] == 0
    twins = [twin for capture in probed.settled()["captures"] for twin in capture["twins"]]
    assert twins
    assert all(twin["identical"] for twin in twins)


def test_a_capture_is_replayed_with_the_rows_that_it_saw(server):
    probed = Probed(server, "rows")
    probed.put(dump_enable=True)
    server.infer("rows", {"ids": integers([[5, 0]])}, id="mine")
    (capture,) = probed.settled()["captures"]
    probed.put(dump_enable=False)
    replayed = probe(
        server.folder / "rows.onnx", "--replay", capture["folder"], "--request", "mine"
    )
    assert output(replayed, "y").tolist() == [[[-10, -20], [-1, -2]]]
