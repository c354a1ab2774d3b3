"""When Valkey fails, Weir gives errors and never wrong rows."""

import contextlib
import itertools
import random
import signal
import struct
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests import valkey_nodes
from tests.server import run_weir, wait_until
from tests.valkey_nodes import Node
from tests.valkey_tables import KEYS, Table, bucket_key, ones, replica


@pytest.fixture(scope="module")
def nodes(tmp_path_factory):
    with valkey_nodes.cluster(tmp_path_factory.mktemp("valkey")) as running:
        yield running


@pytest.fixture(scope="module")
def server(nodes, tmp_path_factory):
    with replica(nodes[0].url, "--data-dir", tmp_path_factory.mktemp("data")) as running:
        yield running


@pytest.fixture
def table(server, request):
    return Table(server, request.node.originalname).create()


def keys_on(node, nodes, table):
    slots = node.many([("CLUSTER", "KEYSLOT", bucket_key(nodes, table, key)) for key in KEYS])
    mine = valkey_nodes.slots_of(nodes.index(node))
    return [key for key, slot in zip(KEYS, slots, strict=True) if slot in mine]


def wait_for_service(table, keys=KEYS):
    wait_until(lambda: table.post("pull", keys=keys).status == 200)


def test_a_node_killed_during_a_push(table, nodes):
    catalog = nodes[0]("CLUSTER", "KEYSLOT", "weir:tables")
    [victim] = [node for i, node in enumerate(nodes) if catalog in valkey_nodes.slots_of(i)]
    lost = keys_on(victim, nodes, table)
    kept = [key for key in KEYS if key not in lost]
    table.push(KEYS, client="c", sequence=1)

    victim("CLIENT", "PAUSE", 300_000, "WRITE")
    with ThreadPoolExecutor(1) as pool:
        pending = pool.submit(table.try_push, KEYS, client="c", sequence=2)
        wait_until(lambda: victim.info("blocked_clients") == "1")
        victim.kill()
    partial = pending.result()
    assert partial.status == 503
    assert f"to {len(kept)} of {len(KEYS)} rows and perhaps {len(lost)} more" in partial.error

    for reply in (table.post("pull", keys=lost[:1]), table.try_push(KEYS)):
        assert (reply.status, victim.url in reply.error) == (503, True)
    assert table.post("save", snapshot="holed").status == 503
    assert Table(table.server, "unknown").post("pull", keys=[1]).status == 503
    assert table.rows(kept) == ones(kept, 2)

    victim.start()
    wait_for_service(table)
    assert table.rows(lost) == ones(lost)
    assert not table.push(KEYS, client="c", sequence=2)["duplicate"]
    assert table.rows(KEYS) == ones(KEYS, 2)


def test_a_full_node_is_named_and_a_retry_completes_the_push(table, nodes):
    starved = keys_on(nodes[2], nodes, table)
    table.push(starved[:1])
    with nodes[2].set("maxmemory", 1):
        assert table.answer("erase", keys=starved[:1]) == {"dropped": 1}
        partial = table.try_push(KEYS, client="c", sequence=1)
        assert partial.status == 507
        assert f"{nodes[2].url} is out of memory" in partial.error
        assert f"to {len(KEYS) - len(starved)} of {len(KEYS)} rows;" in partial.error
        assert table.rows(starved) == [None] * len(starved)
        assert Table(table.server, "more").put().status == 507
    table.push(KEYS, client="c", sequence=2)  # A later push must not make the first seem done.
    table.push(KEYS, client="c", sequence=1)
    assert table.rows(KEYS) == ones(KEYS, 2)


def test_rows_that_valkey_has_lost_do_not_pass_for_missing(table, nodes):
    table.push([7])
    valkey_nodes.ask(nodes, "DEL", bucket_key(nodes, table, 7))
    for reply in (table.post("pull", keys=[7]), table.try_push([7]), table.post("shrink")):
        assert (reply.status, "Valkey has lost" in reply.error) == (500, True)
    table.drop()
    assert table.create().rows([7]) == [None]


def test_a_damaged_row_is_an_error(table, nodes):
    for value, cause in [(b"\2" + bytes(8), "version 2"), (b"\1abcd", "4 bytes"), (b"", "empty")]:
        valkey_nodes.ask(nodes, "HSET", bucket_key(nodes, table, 7), struct.pack("<Q", 7), value)
        for reply in (table.post("pull", keys=[7]), table.try_push([7])):
            assert (reply.status, cause in reply.error) == (500, True)


def test_a_writer_that_died_holding_its_turn_only_delays_others(table, nodes):
    bucket = bucket_key(nodes, table, 7)
    expiry = int(nodes[0]("TIME")[0]) * 1000 + 1100
    valkey_nodes.ask(nodes, "HSET", bucket, "turn", "0", "expiry", expiry)
    table.push([7])
    assert table.rows([7]) == ones([7])
    assert valkey_nodes.ask(nodes, "HGET", bucket, "turn") is None


def test_a_write_whose_reply_is_lost_is_not_made_twice(tmp_path):
    with (
        Node(tmp_path) as node,
        contextlib.closing(valkey_nodes.Relay(node)) as relay,
        replica(relay.url, staleness=3600) as server,
    ):
        table = Table(server, "t").create()
        table.push([7])
        for total, status, identity in [(2, 500, {}), (3, 503, {"client": "c", "sequence": 1})]:
            relay.lose_next_reply = True
            reply = table.try_push([7], **identity)
            assert (reply.status, "perhaps 1 more" in reply.error) == (status, True)
            wait_for_service(table, [7])
            assert table.rows([7]) == ones([7], total)
        assert table.push([7], client="c", sequence=1)["duplicate"]


def test_cached_rows_do_not_outlive_the_bound_when_valkey_is_gone(tmp_path):
    with Node(tmp_path) as node, replica(node.url, staleness=0.1) as server:
        table = Table(server, "t").create()
        table.push([7])
        assert table.rows([7]) == ones([7])
        node.kill()
        time.sleep(0.1)
        assert table.post("pull", keys=[7]).status == 503


def test_a_push_is_acknowledged_only_once_a_replica_has_it(tmp_path):
    with (
        Node(tmp_path / "primary", "--repl-diskless-sync-delay", 0) as primary,
        Node(tmp_path / "standby", "--replicaof", "127.0.0.1", primary.port) as standby,
        replica(primary.url) as server,
        replica(primary.url, "--no-table-sync") as hasty,
    ):
        wait_until(lambda: "state=online" in (primary.info("slave0") or ""))
        table = Table(server, "t").create()
        standby.process.send_signal(signal.SIGSTOP)
        table.on(hasty).push([7], client="c", sequence=1)
        # The retry finds its rows in place, which is not enough.
        with ThreadPoolExecutor(3) as pool:
            pushes = [pool.submit(table.try_push, [7], client=c, sequence=1) for c in "cd"]
            pushes.append(pool.submit(table.put))
        for reply in (push.result() for push in pushes):
            assert (reply.status, "no replica of Valkey" in reply.error) == (503, True)
        standby.process.send_signal(signal.SIGCONT)
        assert table.push([7], client="d", sequence=1)["duplicate"]
        table.push([7])

        primary.kill()
        standby("REPLICAOF", "NO", "ONE")
        with replica(standby.url) as successor:
            assert table.on(successor).rows([7]) == ones([7], 3)


def test_a_retry_that_overflows_says_that_it_was_partly_applied(table, nodes):
    push = {"keys": KEYS, "values": [[3e38, 0]] * len(KEYS), "client": "c", "sequence": 1}
    with nodes[1].set("maxmemory", 1):
        assert table.post("push", **push).status == 507
    missed = keys_on(nodes[1], nodes, table)
    table.answer("push", keys=missed, values=[[3e38, 0]] * len(missed))
    refused = table.post("push", **push)
    assert refused.status == 400
    assert f"partly applied, to {len(KEYS) - len(missed)} of {len(KEYS)} rows" in refused.error


def test_a_password_is_used_and_never_shown(tmp_path):
    options = ["--requirepass", "open@sesame", "--maxmemory-policy", "allkeys-lru"]
    with Node(tmp_path, *options, "--appendonly", "no") as node:
        [nobody] = valkey_nodes.free_ports(1)
        with replica(f"redis://default:open%40sesame@127.0.0.1:{nobody},{node.url}") as server:
            Table(server, "t").create().push([7])
            assert "noeviction" in server.log and "appendonly" in server.log
            assert "sesame" not in server.log
        for url, cause in [
            (f"valkey://:shut-sesame@{node.url}", "refused the user or password"),
            (f"valkey://:open%40sesame@127.0.0.1:{nobody}", "Connection refused"),
            (f"rediss://:open%40sesame@{node.url}", "TLS"),
            (node.url, "NOAUTH"),
        ]:
            result = run_weir("serve", "--http-port", 0, "--grpc-port", 0, "--valkey", url)
            assert (result.returncode, cause in result.stderr) == (2, True), result.stderr
            assert "sesame" not in result.stderr


@pytest.mark.heavy
def test_a_frozen_node_times_out(table, nodes):
    table.push(KEYS)
    nodes[1].process.send_signal(signal.SIGSTOP)
    try:
        reply = table.post("pull", keys=KEYS)
    finally:
        nodes[1].process.send_signal(signal.SIGCONT)
    assert (reply.status, "silent for 5s" in reply.error) == (503, True)
    wait_for_service(table)
    assert table.rows(KEYS) == ones(KEYS)


@pytest.mark.heavy
def test_service_follows_a_failover(tmp_path):
    options = ["--cluster-node-timeout", 2000, "--repl-diskless-sync-delay", 0]
    with (
        valkey_nodes.cluster(tmp_path, *options, spares=1) as nodes,
        replica(nodes[0].url) as server,
    ):
        primary, standby = nodes[0], nodes[3]
        standby("CLUSTER", "REPLICATE", primary("CLUSTER", "MYID"))
        wait_until(lambda: "state=online" in (primary.info("slave0") or ""))
        table = Table(server, "t").create()
        table.push(KEYS, client="c", sequence=1)

        primary.kill()
        wait_for_service(table)
        assert table.push(KEYS, client="c", sequence=1)["duplicate"]
        table.push(KEYS, client="c", sequence=2)
        assert table.rows(KEYS) == ones(KEYS, 2)


@pytest.mark.heavy
def test_retried_pushes_add_up_exactly_while_nodes_are_killed(table, nodes):
    stop = threading.Event()

    def train(view, client):
        for sequence in itertools.count(1):
            while (reply := view.try_push(KEYS, client=client, sequence=sequence)).status != 200:
                assert reply.status == 503, reply.json
                time.sleep(0.01)
            if stop.is_set():
                return sequence

    with replica(nodes[1].url) as other, ThreadPoolExecutor(4) as pool:
        views = [table, table.on(other)] * 2
        trainers = [pool.submit(train, view, str(i)) for i, view in enumerate(views)]
        chance = random.Random(0)
        try:
            for victim in nodes * 3:
                time.sleep(0.5 + chance.random() / 2)
                victim.kill()
                victim.start()
                valkey_nodes.wait_until_whole(nodes)
        finally:
            stop.set()
        total = sum(trainer.result() for trainer in trainers)
    assert table.rows(KEYS) == ones(KEYS, total)
