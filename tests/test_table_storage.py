"""The embedded store: restarts, kills, a full disk, and sharing a data folder."""

import contextlib
import http.client
import random
import resource
import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from tests.server import Server
from tests.table_site import Folder, ServedTable

CLIENTS, ROWS, DIM = 3, 50, 64


def push_ones(table, client, sequence):
    """Every client adds to key 0, and to rows of its own."""
    keys = [0, *range(1 + client * ROWS, 1 + (client + 1) * ROWS)]
    fields = {"keys": keys, "values": np.ones((len(keys), DIM), int)}
    return table.do("push", **fields, client=f"c{client}", sequence=sequence)


def push_until_killed(table, client, acknowledged):
    with contextlib.suppress(OSError, http.client.HTTPException):
        while True:
            push_ones(table, client, acknowledged + 1)
            acknowledged += 1
    return acknowledged


def whole_pushes(table):
    """How many of each client's pushes the table holds."""
    rows = table.pull(keys=range(1 + CLIENTS * ROWS))
    own = rows[1:].reshape(CLIENTS, -1)
    assert (own == own[:, :1]).all() and (rows[0] == own[:, 0].sum()).all()
    return own[:, 0].astype(int)


@pytest.mark.parametrize("kills", [3, pytest.param(50, marks=pytest.mark.heavy)])
def test_a_kill_loses_no_acknowledged_push(tmp_path, kills):
    moments = random.Random(0)
    acknowledged = np.zeros(CLIENTS, int)
    for life in range(kills + 1):
        server = Server("--data-dir", tmp_path, *["--no-table-sync"] * (life % 2))
        try:
            table = ServedTable(server, "t", dim=DIM)
            held = whole_pushes(table)
            assert set(held - acknowledged) <= {0, 1}
            acknowledged += 1
            for client, sequence in enumerate(acknowledged):
                retried = push_ones(table, client, sequence)
                assert retried["duplicate"] == (held[client] == sequence)
            assert (whole_pushes(table) == acknowledged).all()
            threading.Timer(moments.uniform(0, 0.3), server.process.kill).start()
            with ThreadPoolExecutor(CLIENTS) as pool:
                counts = pool.map(
                    push_until_killed, [table] * CLIENTS, range(CLIENTS), acknowledged
                )
                acknowledged = np.array(list(counts))
        finally:
            server.process.kill()
            server.process.wait()
    assert acknowledged.sum() > CLIENTS * (kills + 1)


@contextlib.contextmanager
def failing_syncs(server):
    if not shutil.which("strace"):
        pytest.skip("needs strace")
    calls = "fsync,fdatasync"
    command = ["strace", "-f", "-o", "/dev/null", "-e", f"inject={calls}:error=EIO"]
    command += ["-e", f"trace={calls}", "-p", str(server.process.pid)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as tracer:
        try:
            if "attached" not in tracer.stderr.readline():
                pytest.skip("may not trace a process")
            yield
        finally:
            tracer.terminate()


@pytest.mark.parametrize(
    ("flags", "status", "total"),
    [([], 500, 5), (["--table-sync"], 500, 5), (["--no-table-sync"], 200, 7)],
)
def test_a_push_is_acknowledged_only_once_it_is_synced(tmp_path, flags, status, total):
    with Server("--data-dir", tmp_path, *flags) as server:
        table = ServedTable(server, "t", dim=1)
        table.do("push", keys=[0], values=[[1]])
        with failing_syncs(server):
            assert table.post("push", keys=[0, 1], values=[[2], [2]]).status == status
            assert server.request("DELETE", table.path).status != 200
        table.do("push", keys=[0], values=[[4]])
        assert table.pull(keys=[0]) == total
    assert Folder(tmp_path).export("t") == {0: [total]} | ({1: [2]} if status == 200 else {})


def test_a_full_disk_refuses_the_push_and_recovers(tmp_path):
    big = {"keys": range(2000), "values": np.ones((2000, 16), int), "client": "a", "sequence": 1}
    with Server("--data-dir", tmp_path) as server:
        table = ServedTable(server, "t", dim=16)
        table.do("push", keys=range(1000), values=np.ones((1000, 16), int))
        limit = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
        for room in (100_000, 100_000, 20_000):  # With the last, not even reopening fits.
            resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (room, limit[1]))
            refused = table.post("push", **big)
            assert refused.status == 507 and "the disk is full" in refused.error
            assert table.pull(keys=[0, 1999])[:, 0].tolist() == [1, 0]
        assert table.post("save", snapshot="s").status == 507
        assert not list((tmp_path / "snapshots").iterdir())
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, limit)
        assert not table.do("push", **big)["duplicate"]
    with Server("--data-dir", tmp_path) as server:
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (20_000, limit[1]))
        table = ServedTable(server, "t")
        assert table.pull(keys=[0, 1999])[:, 0].tolist() == [2, 1]
        assert table.post("push", **big | {"sequence": 2}).status == 507
    rows = Folder(tmp_path).export("t")
    assert rows == {key: [2 if key < 1000 else 1] * 16 for key in range(2000)}


def test_a_table_is_dropped_on_a_full_disk(tmp_path):
    server = Server("--data-dir", tmp_path)
    try:
        for name in ("t", "other"):
            ServedTable(server, name, dim=1).do("push", keys=[1], values=[[1]])
        limit = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (0, limit[1]))
        assert server.request("DELETE", "/weir/tables/t").status == 200
        assert server.get("/weir/tables/t").status == 404
        assert server.request("PUT", "/weir/tables/t", '{"dim": 2}').status == 507
    finally:
        server.process.kill()
        server.process.wait()
    folder = Folder(tmp_path)
    assert [table["name"] for table in folder.do("list")["tables"]] == ["other"]
    assert folder.do("create", "t", '{"dim": 2}')["rows"] == 0
    assert (folder.export("t"), folder.export("other")) == ({}, {1: [1]})


@pytest.fixture
def small_disk(tmp_path):
    """A file system of 8 MB, in a mount namespace that lasts for the test."""
    if not shutil.which("unshare"):
        pytest.skip("needs unshare")
    script = 'mount -t tmpfs -o size=8m none "$0" && echo mounted && cat'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("may not make a user namespace")
        yield Path(f"/proc/{holder.pid}/root{tmp_path}")


@pytest.mark.parametrize("restart", [False, True])
def test_dropping_the_table_that_filled_the_disk_makes_room(small_disk, restart):
    rows = np.ones((100, 1000), int)
    with contextlib.ExitStack() as running:
        server = running.enter_context(Server("--data-dir", small_disk))
        ServedTable(server, "other", dim=1).do("push", keys=[1], values=[[1]])
        table, first = ServedTable(server, "t", dim=1000), 0
        while (
            reply := table.post("push", keys=range(first, first + 100), values=rows)
        ).status == 200:
            first += 100
        assert reply.status == 507 and first > 1000
        if restart:
            running.close()
            server = running.enter_context(Server("--data-dir", small_disk))
            assert server.get(table.path).json["rows"] == first
        assert server.request("DELETE", table.path).status == 200
        table = ServedTable(server, "t", dim=1000)
        for first in range(0, 1000, 100):
            table.do("push", keys=range(first, first + 100), values=rows)
    folder = Folder(small_disk)
    assert [table["rows"] for table in folder.do("list")["tables"]] == [1, 1000]


def test_the_memory_limit_refuses_only_new_rows(serve, tmp_path):
    table = ServedTable(serve("--data-dir", tmp_path, "--table-memory", "1000"), "t", dim=100)
    table.do("push", keys=[1, 2], values=np.ones((2, 100)))
    refused = table.post("push", keys=[1, 3], values=np.ones((2, 100)))
    assert refused.status == 507 and "the limit is 1000" in refused.error
    table.do("push", keys=[2], values=np.ones((1, 100)))
    assert table.pull(keys=[1, 2, 3])[:, 0].tolist() == [1, 2, 0]


def test_servers_share_a_folder_until_tables_are_used(serve, tmp_path):
    folder = tmp_path / "data"
    second = serve("--data-dir", folder)
    assert second.get("/weir/tables").json == {"tables": []}
    assert second.get("/weir/tables/t").status == 404
    assert not folder.exists()
    with Server("--data-dir", folder) as first:
        table = ServedTable(first, "t", dim=1)
        table.do("push", keys=[7], values=[[3]])
        table.do("save", snapshot="s")
        assert "another process" in second.get("/weir/tables/t").error
        assert "--url" in Folder(folder).refusal("list")
        assert serve("--data-dir", folder).get("/v2").status == 200
    assert ServedTable(second, "t").pull(keys=[7]) == 3
    for path in (".", "tables", "snapshots", "snapshots/s"):
        assert not (folder / path).stat().st_mode & 0o077
