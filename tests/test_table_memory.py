"""Work on a whole table takes little memory, is all or nothing, and holds up nobody else."""

import contextlib
import http.client
import resource
import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.processes import MB, Peak, megabytes, metric, resident
from tests.server import WEIR, Server, wait_until
from tests.table_site import Folder, ServedTable

ROWS, DIM = 200_000, 128  # 100 MB.
KEYS = np.random.default_rng(0).permutation(ROWS).astype(np.int64) * 7919
WATCHED = [KEYS.min(), KEYS[ROWS // 2], KEYS.max()]
BINARY = {"Content-Type": "application/octet-stream"}


def import_full(folder, value, keys=KEYS):
    folder.path.mkdir(exist_ok=True)
    np.save(folder.path / "keys.npy", keys)
    np.save(folder.path / "values.npy", np.full((len(keys), DIM), value, np.float32))
    folder.do("import", "t", folder.path / "values.npy", "--keys", folder.path / "keys.npy")


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """A table of twos, and snapshots of it as ones and as twos."""
    folder = Folder(tmp_path_factory.mktemp("tables"))
    for value, name in (1, "ones"), (2, "twos"):
        import_full(folder, value)
        folder.do("save", "t", name)
    (folder.path / "values.npy").unlink()
    yield folder.path
    shutil.rmtree(folder.path)


@pytest.fixture
def data(stored, tmp_path):
    yield shutil.copytree(stored, tmp_path / "data")
    shutil.rmtree(tmp_path / "data", ignore_errors=True)  # Its server may still be compacting.


def watched(table):
    """The one value that rows from all over the table have."""
    (value,) = set(table.pull(keys=WATCHED).flat)
    return value


@contextlib.contextmanager
def pulling(read):
    """Gives what each pull saw while the block ran."""
    seen, done = [], threading.Event()

    def pull():
        while not done.is_set():
            seen.append(read())

    with ThreadPoolExecutor(1) as thread:
        puller = thread.submit(pull)
        try:
            yield seen
        finally:
            done.set()
        puller.result()


def test_ready_means_that_tables_have_been_read(serve, data):
    server = serve("--data-dir", data)
    assert metric(server, "weir_table_rows", table="t") == ROWS
    assert metric(server, "weir_memory_bytes", use="tables") > ROWS * DIM * 4


def test_a_load_streams_and_pulls_see_all_of_it_or_none(data):
    with Server("--data-dir", data) as server:
        table = ServedTable(server, "t")
        with Peak(server) as peak, pulling(lambda: watched(table)) as seen:
            table.do("load", snapshot="ones")
        assert seen == sorted(seen, reverse=True)
        assert set(seen) == {2, 1}
        assert peak.growth < 80
        wait_until(lambda: resident(server) < peak.start + 40)
    assert set(np.ravel(list(Folder(data).export("t").values())[::997])) == {1}


def test_an_import_streams(tmp_path):
    folder = Folder(tmp_path)
    import_full(folder, 1, np.sort(KEYS))
    line = [WEIR, "table", "import", "other", tmp_path / "values.npy"]
    process = subprocess.Popen([*line, "--data-dir", tmp_path / "empty"], stdout=subprocess.DEVNULL)
    most = 0
    while process.poll() is None:
        most = max(most, megabytes(process.pid, "VmHWM"))
    assert process.returncode == 0
    assert 100 < most < 100 + 120
    shutil.rmtree(tmp_path)


def test_a_shrink_streams_and_gives_memory_back(serve, tmp_path):
    server = serve("--data-dir", tmp_path)
    table = ServedTable(server, "t", dim=DIM, rule="ctr", vector_score=0, delete_score=5)
    for keys in np.array_split(KEYS, 20):
        values = np.zeros((len(keys), DIM + 2), np.float32)
        values[:, 0] = values[:, 1] = np.where(keys % 2 == 0, 100, 1)
        body = keys.tobytes() + values.tobytes()
        assert (
            server.request("POST", f"/weir/tables/t/push?keys={len(keys)}", body, BINARY).status
            == 200
        )
    odd = KEYS[KEYS % 2 == 1]
    ends = [int(odd.min()), int(odd.max())]
    with Peak(server) as peak, pulling(lambda: table.do("pull", keys=ends)["found"]) as seen:
        assert table.do("shrink")["dropped"] == ROWS // 2
    assert set(map(tuple, seen)) == {(True, True), (False, False)}
    assert peak.growth < 60
    wait_until(lambda: resident(server) < peak.start - 30)
    shutil.rmtree(tmp_path / "tables")


@pytest.mark.parametrize("flags", [["--table-memory", "16MiB"], ["--max-memory", "100MB"]])
def test_rows_that_cannot_fit_are_refused_before_the_memory_is_taken(
    serve, stored, tmp_path, flags
):
    (tmp_path / "snapshots").symlink_to(stored / "snapshots")
    server = serve("--data-dir", tmp_path, *flags)
    wide = ServedTable(server, "wide", dim=1024)
    with Peak(server) as peak:
        assert wide.post("pull", keys=range(65_000), create=True).status == 507
        assert ServedTable(server, "t").post("load", snapshot="ones").status == 507
    assert peak.growth < 30
    assert [each["name"] for each in server.get("/weir/tables").json["tables"]] == ["wide"]
    assert not list((tmp_path / "tables").glob("*pending*"))


def test_a_kill_during_a_load_leaves_all_of_it(data):
    server = Server("--data-dir", data, "--no-table-sync")
    loading = server.begin("/weir/tables/t/load", snapshot="ones")
    wait_until((data / "tables/pending-t").exists)
    server.process.kill()
    server.process.wait()
    with pytest.raises((OSError, http.client.HTTPException)):
        loading.reply()
    with Server("--data-dir", data) as again:
        table = ServedTable(again, "t")
        assert watched(table) == 1
        table.do("assign", keys=WATCHED, values=np.full((3, DIM), 5))
    rows = Folder(data).export("t")
    assert [rows.pop(int(key))[0] for key in WATCHED] == [5, 5, 5]
    assert {row[-1] for row in rows.values()} == {1}


def test_a_load_on_a_full_disk_changes_nothing(serve, data):
    server = serve("--data-dir", data)
    table, before = ServedTable(server, "t"), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (50 * MB, before[1]))
    assert table.post("load", snapshot="ones").status == 507
    assert watched(table) == 2
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, before)
    table.do("load", snapshot="ones")
    assert watched(table) == 1


@pytest.mark.parametrize(
    ("work", "snapshot", "pushes"), [("load", "ones", 100), ("save", "new", 4)]
)
def test_pushes_that_wait_on_one_table_hold_up_no_other(serve, data, work, snapshot, pushes):
    server = serve("--data-dir", data)
    other = ServedTable(server, "other", dim=1)
    push = {"keys": [1], "values": [[1] * DIM]}
    working = server.begin(f"/weir/tables/t/{work}", snapshot=snapshot)
    wait_until(lambda: list(data.rglob(".weir-unfinished-*")))
    waiting = [server.begin("/weir/tables/t/push", **push) for _ in range(pushes)]
    other.do("push", keys=[1], values=[[1]])
    assert metric(server, "weir_table_pushes_total", table="t") == 0
    assert {each.reply().status for each in [working, *waiting]} == {200}
