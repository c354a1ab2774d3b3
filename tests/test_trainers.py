"""The Python client of tables, and its three modes of training."""

import http.client
import http.server
import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy

import numpy as np
import pytest

import weir
from tests.server import Server, wait_until

NEVER = 3600


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server("--data-dir", tmp_path_factory.mktemp("data")) as server:
        yield server


@pytest.fixture
def tables(server):
    with weir.Tables(f"127.0.0.1:{server.port}") as tables:
        yield tables
        for name in tables:
            tables.drop(name)


class Relay(http.server.BaseHTTPRequestHandler):
    """Passes requests on, but hangs up on a POST in place of the reply while `drops` lasts."""

    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        upstream = http.client.HTTPConnection("127.0.0.1", self.server.upstream)
        upstream.request(
            self.command, self.path, body, {"Content-Type": self.headers["Content-Type"]}
        )
        response = upstream.getresponse()
        reply = response.read()
        upstream.close()
        if self.command == "POST" and self.server.drops > 0:
            self.server.drops -= 1
            self.close_connection = True
        else:
            head = f"HTTP/1.1 {response.status} -\r\nContent-Length: {len(reply)}\r\n\r\n"
            self.wfile.write(head.encode() + reply)

    do_GET = do_PUT = do_POST


@pytest.fixture
def proxy(server):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Relay) as proxy:
        proxy.upstream, proxy.drops, proxy.url = server.port, 0, f"127.0.0.1:{proxy.server_port}"
        threading.Thread(target=proxy.serve_forever, args=[0.01]).start()
        yield proxy
        proxy.shutdown()


def test_the_client(tables):
    table = tables.create("t", dim=2)
    table.push([2**64 - 1, 3, -1], [[1, 2], [3, 4], [10, 10]])
    values, found = table.lookup(np.int32([[-1, 3], [0, 3]]))
    assert values.tolist() == [[[11, 12], [3, 4]], [[0, 0], [3, 4]]]
    assert found.tolist() == [[True, True], [False, True]]
    assert table.pull([]).shape == (0, 2)
    table.push([], [])
    table.assign(np.arange(4)[::3], np.float64([[5, 7], [6, 8]]).T)
    assert table.save("client")["rows"] == 3
    assert (table.erase([0, 1]), table.shrink(), table.info()["rows"]) == (1, 0, 2)
    assert tables.load("copy", "client").pull([0, 3]).tolist() == [[5, 6], [7, 8]]
    assert list(tables) == ["copy", "t"]

    dense = tables.create("d", kind="dense", dim=3, rule="sgd", learning_rate=0.5)
    dense.push(None, [2, 4, 6])
    assert dense.pull().tolist() == [-1, -2, -3]


def test_bad_input(tables):
    table = tables.create("t", dim=2)
    for keys, values, cause in [
        ([1.5], [[1, 2]], "64-bit integers"),
        ([2**64], [[1, 2]], "64-bit integers"),
        (None, [[1, 2]], "needs keys"),
        ([1, 2], [[1, 2, 3, 4]], r"shape \(2, 2\), got \(1, 4\)"),
        ([1, 2], [[1, 2], [3]], "rows of numbers"),
        ([1], [[1, 1e39]], "finite, got inf"),
    ]:
        with pytest.raises(weir.InvalidError, match=cause):
            table.push(keys, values)
    with pytest.raises(weir.NotFoundError):
        tables["absent"]
    with pytest.raises(weir.InvalidError):
        tables.create("a/b", dim=1)


def test_threads_that_share_a_table_lose_no_push(tables):
    table = tables.create("t", dim=1)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: table.push([1], [1]), range(200)))
    assert table.pull([1]) == 200


def test_a_forked_process_does_not_reuse_its_parents_ids(tables):
    table = tables.create("t", dim=1)
    table.push([1], [1])
    child = multiprocessing.get_context("fork").Process(target=table.push, args=([1], [2]))
    child.start()
    child.join()
    table.push([1], [4])
    assert table.pull([1]) == 7


def test_a_push_whose_reply_is_lost_applies_once(tables, proxy):
    with weir.Tables(proxy.url) as far:
        table = far.create("t", dim=1)
        for _ in range(2):
            proxy.drops = 3
            table.push([1], [1])
            assert proxy.drops == 0
        with weir.SyncTrainer(rank=0, trainers=1) as trainer:
            proxy.drops = 3
            trainer.push(table, [1], [1])
    assert tables["t"].pull([1]) == 3


def test_async_merges_until_a_count(tables):
    sparse, dense = tables.create("s", dim=1), tables.create("d", kind="dense", dim=2)
    with weir.AsyncTrainer(count=5, wait=NEVER) as trainer:
        gradient = np.float32([1, 2])
        for key in range(12):
            trainer.push(sparse, [key % 2, 7], gradient)
            trainer.push(dense, None, gradient)
        gradient[:] = 0
        wait_until(lambda: sparse.info()["pushes"] == 2)
        assert sparse.pull([7]) == 20
    assert sparse.pull([0, 1, 7]).ravel().tolist() == [6, 6, 24]
    assert (dense.pull().tolist(), dense.info()["pushes"]) == ([12, 24], 3)
    with pytest.raises(weir.InvalidError, match="closed"):
        trainer.push(dense, None, gradient)


def test_async_sends_after_a_wait(tables):
    table = tables.create("t", dim=1)
    with weir.AsyncTrainer(count=100, wait=0.01) as trainer:
        for total in (1, 2):
            trainer.push(table, [1], [1])
            assert wait_until(lambda total=total: table.pull([1]) == total)


def test_async_reports_a_refusal_and_sends_the_rest(tables):
    gone, kept = tables.create("gone", dim=1), tables.create("kept", dim=1)
    tables.drop("gone")
    trainer = weir.AsyncTrainer(wait=NEVER)
    trainer.push(gone, [1], [1])
    trainer.push(kept, [1], [1])
    with pytest.raises(weir.NotFoundError, match="gone"):
        trainer.close()
    assert kept.pull([1]) == 1
    trainer.close()


def test_async_refuses_bad_counts_at_once(tables):
    table = tables.create("t", dim=1, rule="ctr")
    with weir.AsyncTrainer(wait=NEVER) as trainer:
        trainer.push(table, [1], [1, 1, 1])
        for counts in ([0, 0], [1, 2], [1, -1]):
            with pytest.raises(weir.InvalidError, match="shows above 0"):
                trainer.push(table, [2], [*counts, 1])
    assert table.lookup([1, 2])[1].tolist() == [True, False]


@pytest.mark.parametrize("merged", [False, True])
def test_async_loses_only_the_push_that_overflows(tables, merged):
    table = tables.create("t", dim=1)
    with weir.AsyncTrainer(wait=NEVER) as trainer:
        trainer.push(table, [1], [3e38])
        if not merged:
            trainer.flush()
        trainer.push(table, [2], [1])
        trainer.push(table, [1, 2], [[3e38], [10]])
        trainer.push(table, [2], [100])
        with pytest.raises(weir.InvalidError, match="overflow the row of key 1"):
            trainer.flush()
        assert table.pull([1, 2]).tolist() == [[np.float32(3e38)], [101]]


def test_async_keeps_the_push_that_reports_an_earlier_refusal(tables):
    table = tables.create("t", dim=1)
    table.push([1], [3e38])
    pushes = 0
    with weir.AsyncTrainer(count=1) as trainer:
        trainer.push(table, [1], [3e38])
        with pytest.raises(weir.InvalidError, match="overflow the row of key 1"):
            while True:
                pushes += 1
                trainer.push(table, [2], [1])
    assert table.pull([2]) == pushes


def test_copies_share_the_table_and_the_trainer(tables):
    parts = [tables.create("t", dim=1), weir.AsyncTrainer()]
    assert deepcopy(parts) == parts


def test_async_keeps_what_it_could_not_send(tables, proxy):
    with weir.Tables(proxy.url, retry_for=0) as far, weir.AsyncTrainer(count=1) as trainer:
        table = far.create("t", dim=1)
        proxy.drops = 1000
        trainer.push(table, [1], [1])
        with pytest.raises(weir.UnavailableError):
            wait_until(trainer.step)
        with pytest.raises(weir.UnavailableError):
            trainer.flush()
        proxy.drops = 0
        trainer.push(table, [1], [2])
    assert tables["t"].pull([1]) == 3


def test_sync_applies_the_mean_even_if_a_trainer_has_no_gradient(tables):
    sparse, dense = tables.create("s", dim=1), tables.create("d", kind="dense", dim=1)

    def train(rank):
        seen = []
        with weir.SyncTrainer(rank=rank, trainers=2) as trainer:
            for table in [sparse, dense][:: 1 if rank else -1]:
                trainer.add(table)
            for _ in range(3):
                trainer.push(*[(sparse, [1, 1], [2, 4]), (dense, None, [8])][rank])
                trainer.step()
                seen.append((sparse.pull([1]).item(), dense.pull().item()))
        return seen

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(train, range(2))) == [[(3, 4), (6, 8), (9, 12)]] * 2


def test_a_dead_trainer_times_the_step_out(tables):
    table = tables.create("t", dim=1)
    trainer = weir.SyncTrainer(rank=0, trainers=2, timeout=0.2)
    trainer.push(table, [1], [4])
    with pytest.raises(weir.TimedOutError, match="missing: rank 1"):
        trainer.step()
    assert table.info()["rows"] == 0

    def repeat():
        try:
            trainer.step()
        except weir.TimedOutError:
            return False
        return True

    def replace():
        with weir.SyncTrainer(rank=1, trainers=2) as replacement:
            replacement.push(table, [1], [2])

    with ThreadPoolExecutor(1) as pool:
        replaced = pool.submit(replace)
        wait_until(repeat)
        replaced.result()
    assert table.pull([1]) == 3


@pytest.mark.parametrize(("kind", "keys"), [("sparse", [9, 0]), ("dense", None)])
def test_geo_follows_its_definition(tables, kind, keys):
    table = tables.create("t", kind=kind, dim=3)
    random = np.random.default_rng(0)
    on_server = random.normal(size=table.pull(keys).shape)
    table.assign(keys, on_server)
    trainers = [weir.GeoTrainer(trainers=2, learning_rate=0.1, every=3) for _ in range(2)]
    copies, snapshots = ([on_server.copy() for _ in trainers] for _ in range(2))
    for step in range(1, 10):
        for trainer, copy, snapshot in zip(trainers, copies, snapshots, strict=True):
            np.testing.assert_allclose(trainer.pull(table, keys), copy, atol=1e-5)
            gradient = random.normal(size=copy.shape)
            trainer.push(table, keys, gradient)
            trainer.step()
            copy -= 0.1 * gradient
            if step % 3 == 0:
                share = (copy - snapshot) / 2
                on_server += share
                copy += on_server - (snapshot + share)
                snapshot[:] = on_server
            np.testing.assert_allclose(trainer.pull(table, keys), copy, atol=1e-5)
            np.testing.assert_allclose(table.pull(keys), on_server, atol=1e-5)
    with pytest.raises(weir.InvalidError, match="needs the rule sum"):
        trainers[0].add(tables.create("other", dim=1, rule="sgd"))
