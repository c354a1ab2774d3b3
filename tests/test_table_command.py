"""`weir table`, and the stored formats."""

import fcntl
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from tests.server import Server, run_weir
from tests.table_site import Folder, ServedTable

FORMATS = Path(__file__).parent / "formats"


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "data")


def test_create_list_and_drop(folder, tmp_path):
    assert folder.run("list").stdout == "There are no tables.\n"
    np.save(tmp_path / "rows.npy", np.ones((3, 2)))
    for name in ("a", "a.b"):
        folder.do("create", name, '{"dim": 2, "rule": "adam"}')
        folder.do("import", name, tmp_path / "rows.npy")
    assert "already exists" in folder.refusal("create", "a", '{"dim": 3}')
    assert "table's name" in folder.refusal("create", "../a", '{"dim": 3}')
    folder.do("drop", "a")
    assert "no table 'a'" in folder.refusal("shrink", "a")
    folder.do("create", "a", '{"dim": 5}')
    listed = [line.split()[:5] for line in folder.run("list").stdout.splitlines()[1:]]
    assert listed == [["a", "sparse", "sum", "5", "0"], ["a.b", "sparse", "adam", "2", "3"]]


def test_safetensors_go_in_and_out_to_the_bit(folder, tmp_path):
    keys = np.array([0, 7, 2**64 - 1], np.uint64)
    values = np.array([[-0.0, 1e-45], [0.1, 3.4e38], [1 / 3, -1]], np.float32)
    save_file({"keys": keys[::-1].copy(), "values": values[::-1].copy()}, tmp_path / "in")
    assert folder.do("import", "t", tmp_path / "in") == {"rows": 3}
    folder.do("export", "t", tmp_path / "out.SafeTensors")
    out = load_file(tmp_path / "out.SafeTensors")
    assert out["keys"].tolist() == keys.tolist() and out["values"].tobytes() == values.tobytes()


def test_arrays_as_people_save_them(folder, tmp_path):
    matrix = np.arange(6).reshape(3, 2)
    np.save(tmp_path / "fortran.npy", np.asfortranarray(matrix, ">f8"))
    np.save(tmp_path / "keys.npy", np.array([5, -1, 6], np.int32))
    folder.do("import", "a", tmp_path / "fortran.npy", "--keys", tmp_path / "keys.npy")
    assert folder.export("a") == {5: [0, 1], 6: [4, 5], 2**64 - 1: [2, 3]}

    model = tmp_path / "model.safetensors"
    save_file({"weight": matrix.astype(np.float16), "bias": np.ones(4, np.float32)}, model)
    assert "'bias', 'weight'" in folder.refusal("import", "b", model)
    folder.do("import", "b", model, "--tensor", "weight")
    assert folder.export("b") == dict(enumerate(matrix.tolist()))
    folder.do("import", "dense", model, "--tensor", "bias")
    folder.do("export", "dense", tmp_path / "dense.npy")
    assert np.load(tmp_path / "dense.npy").tolist() == [1] * 4


def test_a_bad_import_changes_nothing(folder, tmp_path):
    file = tmp_path / "rows.npz"
    np.savez(file, values=[[1, 2]])
    folder.do("import", "t", file)
    for arrays, cause in [
        ({"values": [[5, 5], [np.inf, 5]]}, "key 1 is inf"),
        ({"values": [[5, 5, 5]]}, "with dim 3"),
        ({"values": [[5, 5]], "keys": [1, 2]}, "keys of shape [1]"),
        ({"values": [[5, 5]], "keys": [0.5]}, "keys must be integers"),
        ({"values": np.ones((1, 1, 2))}, "a matrix or a vector"),
    ]:
        np.savez(file, **arrays)
        assert cause in folder.refusal("import", "t", file)
    np.savez(file, values=[[np.nan]])
    assert "finite" in folder.refusal("import", "new", file)
    assert [table["name"] for table in folder.do("list")["tables"]] == ["t"]
    assert folder.export("t") == {0: [1, 2]}
    assert "--keys" in folder.refusal("export", "t", tmp_path / "out.npy")


def test_a_named_folder_beats_the_variable(folder, monkeypatch):
    folder.do("create", "t", '{"dim": 1}')
    monkeypatch.setenv("WEIR_VALKEY", "wrong://")
    assert "Valkey URL" in run_weir("table", "list").stderr
    dropped = run_weir("table", "drop", "t", "--data-dir", folder.path)
    assert dropped.stdout == f"Dropped table 't' from the folder {folder.path}.\n"


def test_an_export_replaces_files_only_by_force(folder, tmp_path):
    folder.do("create", "t", '{"dim": 1}')
    old, new = tmp_path / "old.npy", tmp_path / "new.npy"
    old.write_text("precious")
    for values, keys in [(old, new), (new, old)]:
        assert "--force" in folder.refusal("export", "t", values, "--keys", keys)
    same = f"{tmp_path}/./old.npy"
    assert "a file each" in folder.refusal("export", "t", old, "--keys", same, "--force")
    assert (old.read_text(), new.exists()) == ("precious", False)
    folder.do("export", "t", old, "--keys", new, "--force")
    assert np.load(old).shape == (0, 1)


@pytest.mark.parametrize("settings", [{}, {"show_weight": 0}, {"delete_score": 70, "decay": 0.3}])
def test_rows_imported_into_ctr_are_saved_and_kept(folder, tmp_path, settings):
    folder.do("create", "t", json.dumps({"dim": 2, "rule": "ctr", **settings}))
    for value, mode in enumerate(["base", "delta"]):
        np.save(tmp_path / "rows.npy", np.full((3, 2), value))
        folder.do("import", "t", tmp_path / "rows.npy")
        assert folder.do("save", "t", mode, "--mode", mode)["rows"] == 3
    assert folder.do("shrink", "t") == {"dropped": 0}


def test_a_save_removes_only_abandoned_files(folder, tmp_path):
    folder.do("create", "t", '{"dim": 1}')
    files = [tmp_path / f".weir-unfinished-{name}" for name in ("killed", "locked", "recent")]
    for file in files:
        file.touch()
    for file in files[:2]:
        os.utime(file, (0, 0))
    with files[1].open() as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        folder.do("save", "t", tmp_path / "snapshot")
    assert [file.exists() for file in files] == [False, True, True]


def test_a_running_server(folder):
    with Server("--data-dir", folder.path, "--admin-key", "secret") as server:

        def remote(*arguments, key="secret"):
            url = f"http://127.0.0.1:{server.port}/"
            return run_weir("table", *arguments, "--url", url, "--admin-key", key)

        assert remote("list", key="wrong").returncode == 2
        assert remote("create", "t", '{"dim": 1, "rule": "ctr"}').returncode == 0
        body = json.dumps({"keys": [1], "values": [[2, 2, 1]]})
        server.request("POST", "/weir/tables/t/push", body, {"Authorization": "Bearer secret"})
        place = f"the server at http://127.0.0.1:{server.port}"
        assert (
            remote("save", "t", "first", "--mode", "base").stdout == f"Saved 1 rows from {place}.\n"
        )
        assert "follows 'first'" in remote("save", "t", "second", "--mode", "delta").stdout
        assert remote("shrink", "t").stdout == f"Dropped 0 rows from {place}.\n"
        assert remote("load", "u", "first").stdout == f"Loaded 1 rows into {place}.\n"
        assert remote("drop", "t").returncode == 0
        assert remote("list").stdout.splitlines()[1].split()[:5] == ["u", "sparse", "ctr", "1", "1"]
        assert "there is no table 't'" in remote("shrink", "t").stderr


# The samples hold an adagrad table with a learning rate of 0.5. Keys 0, 7 and 2^64 - 1 were pushed
# [3, -3] before the base; then client "a" pushed [4, -4] to 7 as its sequence 1, and 0 was erased.
SAMPLE_ROWS = {7: pytest.approx([-0.9, 0.9]), 2**64 - 1: [-0.5, 0.5]}


def test_snapshots_of_version_1(folder, tmp_path):
    base, delta = FORMATS / "snapshot-v1-base", FORMATS / "snapshot-v1-delta"
    assert "out of order" in folder.refusal("load", "t", delta)
    folder.do("load", "t", base)
    assert folder.do("load", "t", delta)["deletions"] == 1
    (tmp_path / "cut").write_bytes(base.read_bytes()[:-1])
    assert "checksum is wrong" in folder.refusal("load", "t", tmp_path / "cut")
    assert folder.export("t") == SAMPLE_ROWS
    folder.do("save", "t", tmp_path / "again")
    assert folder.do("save", "t", tmp_path / "none", "--mode", "delta")["rows"] == 0


def test_a_data_folder_with_a_change_pending(folder):
    shutil.copytree(FORMATS / "tables-v1", folder.path / "tables")
    shutil.copy(FORMATS / "snapshot-v1-base", folder.path / "tables/pending-t")
    assert folder.export("t") == {key: [-0.5, 0.5] for key in (0, 7, 2**64 - 1)}
    assert not (folder.path / "tables/pending-t").exists()


def test_a_data_folder_of_version_1(folder, serve):
    shutil.copytree(FORMATS / "tables-v1", folder.path / "tables")
    assert folder.export("t") == SAMPLE_ROWS
    table = ServedTable(serve("--data-dir", folder.path), "t")
    assert table.do("push", keys=[7], values=[[4, -4]], client="a", sequence=1)["duplicate"]
