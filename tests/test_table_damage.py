"""The embedded store after a power cut or on a bad disk, and `weir table repair`."""

import json
import struct

import numpy as np
import pytest

from tests.server import Server
from tests.table_site import Folder, ServedTable

MANY = np.arange(20_000, dtype=np.float32).reshape(-1, 1) + 0.25


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "data")


def push_and_end(folder, pushes, signal="kill"):
    """Pushes each value to row 0 of its table, and returns the log."""
    server = Server("--data-dir", folder.path)
    tables = {name: ServedTable(server, name, dim=1) for name in "ab"}
    for name, value in pushes:
        tables[name].do("push", keys=[0], values=[[value]])
    getattr(server.process, signal)()
    server.process.wait()
    [log] = folder.path.glob("tables/*.log")
    return log


def garble(path, value):
    """Changes a bit of the one place where the file has this float, or these bytes."""
    content = bytearray(path.read_bytes())
    wanted = value if isinstance(value, bytes) else struct.pack("<f", value)
    assert content.count(wanted) == 1
    content[content.index(wanted)] ^= 1
    path.write_bytes(content)


def files_of(path):
    return {file.name: file.read_bytes() for file in path.iterdir() if file.is_file()}


def assert_only_refuses(server, damaged, sound):
    for action in ("pull", "push"):
        fields = {"values": [[1]]} if action == "push" else {}
        reply = ServedTable(server, damaged).post(action, keys=[0], **fields)
        assert reply.status == 500
        assert f"table '{damaged}'" in reply.error and "weir table repair" in reply.error
    listing = server.get("/weir/tables").json
    assert ([table["name"] for table in listing["tables"]], listing["damaged"]) == (
        [sound],
        [damaged],
    )
    ServedTable(server, sound).do("push", keys=[0], values=[[1]])


def test_a_torn_tail_loses_only_its_own_push(folder):
    log = push_and_end(folder, [("a", 1), ("a", 2), ("a", 4)])
    log.write_bytes(log.read_bytes()[:-8] + bytes(8))
    with Server("--data-dir", folder.path) as server:
        assert ServedTable(server, "a").pull(keys=[0]) == 3
        ServedTable(server, "a").do("push", keys=[0], values=[[8]])
        assert "a write that was cut off" in server.log
    assert folder.export("a") == {0: [11]}
    assert folder.do("repair") == {"repaired": [], "original": None}
    assert not list(folder.path.glob("tables.*"))


def test_after_a_clean_stop_the_last_push_is_no_torn_tail(folder):
    garble(push_and_end(folder, [("a", 1), ("b", 1.234)], "terminate"), 1.234)
    assert folder.do("list")["damaged"] == ["b"]


@pytest.mark.parametrize("kept", [0, 0.5, 0.8])
def test_after_a_clean_stop_a_log_that_is_cut_short_is_damage(folder, kept):
    log = push_and_end(folder, [("a", 1), ("b", 1)] * 20, "terminate")
    log.write_bytes(log.read_bytes()[: int(log.stat().st_size * kept)])
    for _ in range(2):
        assert folder.do("list")["damaged"] == ["a", "b"]
    assert [each["name"] for each in folder.do("repair")["repaired"]] == ["a", "b"]
    assert [each["name"] for each in folder.do("list")["tables"]] == ["a", "b"]


def test_damage_to_the_first_record_of_a_log_names_its_table(folder):
    push_and_end(folder, [("a", 1), ("b", 1)])
    garble(push_and_end(folder, [("b", 0.5), ("a", 1)]), 1.5)
    assert folder.do("list")["damaged"] == ["b"]


def test_damage_in_the_log_stops_one_table_until_it_is_repaired(folder):
    log = push_and_end(folder, [("a", 1), ("a", 0.234), ("b", 5)])
    garble(log, np.float32(1) + np.float32(0.234))
    damaged = log.read_bytes()
    for pushes in (1, 2):  # A restart doesn't forget it.
        with Server("--data-dir", folder.path) as server:
            assert_only_refuses(server, "a", sound="b")
            assert ServedTable(server, "b").pull(keys=[0]) == 5 + pushes
            assert "another process" in folder.refusal("repair")

    assert "no table 'c'" in folder.refusal("repair", "c")
    assert folder.do("repair", "b")["original"] is None
    before = files_of(folder.path / "tables")
    original = folder.path / "tables.damaged-1"
    assert folder.do("repair") == {
        "repaired": [{"name": "a", "rows": 1}],
        "original": str(original),
    }
    assert files_of(original) == before
    assert (original / "damaged-logs" / log.name).read_bytes() == damaged
    assert (folder.export("a"), folder.export("b")) == ({0: [1]}, {0: [7]})


@pytest.fixture
def sorted_file(folder):
    """Holds the table a, of many blocks, and b after it."""
    with Server("--data-dir", folder.path) as server:
        ServedTable(server, "a", dim=1).do("assign", keys=range(len(MANY)), values=MANY)
        ServedTable(server, "b", dim=1).do("assign", keys=[0], values=[[-5.678]])
    folder.do("list")  # Opening it empties the log.
    [path] = folder.path.glob("tables/*.sst")
    return path


def test_a_damaged_block_costs_only_its_rows(folder, sorted_file):
    garble(sorted_file, MANY[9876, 0])
    with Server("--data-dir", folder.path) as server:
        assert_only_refuses(server, "a", sound="b")
    [repaired] = folder.do("repair", "a")["repaired"]
    rows = folder.export("a")
    assert 9876 not in rows and len(rows) == repaired["rows"] > 0.8 * len(MANY)
    assert all(row == [key + 0.25] for key, row in rows.items())
    assert folder.export("b") == {0: [np.float32(-5.678) + 1]}


@pytest.mark.heavy
def test_a_damaged_table_can_be_dropped_and_made_again(folder, sorted_file):
    garble(sorted_file, -5.678)
    for i in range(36):  # Each leaves a file, until RocksDB tries to compact them.
        folder.do("create", f"t{i}", '{"dim": 1}')
    with Server("--data-dir", folder.path) as server:
        for i in range(36):
            assert server.request("DELETE", f"/weir/tables/t{i}").status == 200
        assert_only_refuses(server, "b", sound="a")
        assert server.request("DELETE", "/weir/tables/b").status == 200
        ServedTable(server, "b", dim=2).do("push", keys=[3], values=[[1, 2]])
    assert folder.export("b") == {3: [1, 2]}
    assert folder.export("a")[0] == [1.25]


@pytest.mark.parametrize("lost", ["CURRENT", "MANIFEST-*"])
def test_repair_rebuilds_the_list_of_files(folder, sorted_file, lost):
    [path] = folder.path.glob(f"tables/{lost}")
    if lost == "CURRENT":
        path.unlink()
    else:
        path.write_bytes(path.read_bytes()[:4] + b"\xff\x7f" + path.read_bytes()[6:])
    assert "weir table repair" in folder.refusal("list")
    assert [table["rows"] for table in folder.do("repair")["repaired"]] == [len(MANY), 1]
    assert folder.export("a") == dict(enumerate(MANY.tolist()))


@pytest.mark.parametrize("more", [0, 10])
def test_a_manifest_that_is_cut_short_costs_no_sorted_file(folder, sorted_file, more):
    """RocksDB would take it for an unfinished write, and delete the file that the rest names."""
    push_and_end(folder, [("b", 1)])
    push_and_end(folder, [("b", 1)])
    [path] = folder.path.glob("tables/MANIFEST-*")
    content, starts = path.read_bytes(), [0]
    while starts[-1] < len(content):
        starts.append(starts[-1] + 7 + struct.unpack_from("<H", content, starts[-1] + 4)[0])
    path.write_bytes(content[: starts[-3] + more])  # The last record but one names the new file.
    assert "manifest has been cut short" in folder.refusal("list")
    folder.do("repair")
    assert folder.export("a") == dict(enumerate(MANY.tolist()))
    assert folder.export("b") == {0: [np.float32(-5.678) + 1 + 1]}


def test_a_manifest_that_is_torn_loses_nothing(folder, sorted_file):
    [path] = folder.path.glob("tables/MANIFEST-*")
    path.write_bytes(path.read_bytes() + struct.pack("<IHB", 0, 100, 1) + b"cut off")
    assert folder.export("a") == dict(enumerate(MANY.tolist()))


def test_a_deleted_log_does_not_pass_for_an_empty_one(folder, sorted_file):
    push_and_end(folder, [("b", 1)]).unlink()
    assert ".log file" in folder.refusal("list")
    assert [table["rows"] for table in folder.do("repair")["repaired"]] == [len(MANY), 1]


def test_a_damaged_spec_stops_no_table(folder):
    for name, dim in {"a": 1, "b": 12345}.items():
        folder.do("create", name, json.dumps({"dim": dim}))
    folder.do("list")
    [path] = [file for file in folder.path.glob("tables/*.sst") if b"12345" in file.read_bytes()]
    garble(path, b"12345")
    with Server("--data-dir", folder.path) as server:
        ServedTable(server, "a").do("push", keys=[0], values=[[1]])
        ServedTable(server, "b").do("push", keys=[0], values=np.full((1, 12345), 2))
        assert "weir table repair" in server.request("PUT", "/weir/tables/c", '{"dim": 1}').error
    folder.do("repair")
    assert (folder.export("a"), folder.export("b")) == ({0: [1]}, {0: [2] * 12345})
    folder.do("create", "c", '{"dim": 1}')


def test_the_loss_of_the_file_with_the_specs_spares_later_rows(folder, sorted_file):
    push_and_end(folder, [("b", 1)])
    sorted_file.write_bytes(b"")
    assert "weir table repair" in folder.refusal("list")
    assert folder.do("repair")["repaired"] == [{"name": "a", "rows": 0}, {"name": "b", "rows": 1}]
    assert folder.export("b") == {0: [np.float32(-5.678) + 1]}
