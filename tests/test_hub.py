"""Downloading hf: models, against a mock of the hub."""

import fcntl
import json
import os
import re
import shutil
import socket
import ssl
import subprocess
import sys
from itertools import repeat
from pathlib import Path

import onnx
import pytest

from tests import graphs
from tests.mock_hub import MockHub, alter, answer, blob_name, cut, redirect, stall
from tests.server import WEIR, wait_until

REPOSITORY = "acme/tiny"
MODEL = "onnx/model.onnx"
POOLING = "1_Pooling/config.json"
TOKEN = "hf_sesame"
OPENSSL = Path(__file__).parent.parent / ".env/native/bin/openssl"


class User:
    """Someone with a cache of their own, and an environment that holds nothing else."""

    def __init__(self, home, hub):
        self.home = home
        self.cache = home / "hub"
        self.folder = self.cache / "models--acme--tiny"
        self.environment = {"HF_HOME": str(home), "HF_ENDPOINT": hub.url}

    def start(self, *flags, verb="check", model=REPOSITORY, **variables):
        return subprocess.Popen(
            [WEIR, verb, f"hf:{model}", *flags],
            env=self.environment | variables,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
        )

    def succeeds(self, *flags, **options):
        return finish(self.start(*flags, **options), 0)

    def fails(self, *flags, **options):
        return finish(self.start(*flags, **options), 2)

    def huggingface_hub(self, expression, **variables):
        command = [sys.executable, "-c", f"from huggingface_hub import *; print({expression})"]
        environment = self.environment | {"HF_HUB_DISABLE_TELEMETRY": "1"} | variables
        return subprocess.check_output(command, env=environment, text=True, timeout=300).strip()

    def snapshot(self, revision="main"):
        return self.folder / "snapshots" / (self.folder / "refs" / revision).read_text()

    def files(self, revision="main"):
        top = self.snapshot(revision)
        return {str(p.relative_to(top)): p.read_bytes() for p in top.rglob("*") if p.is_file()}

    def partials(self):
        return [path.read_bytes() for path in self.cache.rglob("*.incomplete")]

    def partial(self, content):
        """Where a download of the model in `content` gathers."""
        (self.folder / "blobs").mkdir(parents=True, exist_ok=True)
        return self.folder / f"blobs/{blob_name(MODEL, content)}.incomplete"


def finish(process, status):
    log = process.communicate(timeout=300)[1]
    assert process.returncode == status, log
    assert TOKEN not in log
    return log


@pytest.fixture
def files(tmp_path):
    """All that Weir should fetch."""
    model = graphs.save(tmp_path, "model", graphs.SUM, unused=graphs.noise(2000))
    pooling = b'{"pooling_mode_mean_tokens": true}'
    return {"config.json": b"{}", POOLING: pooling, MODEL: model.read_bytes()}


@pytest.fixture
def hub(files):
    with MockHub() as hub:
        others = {"README.md": b"Tiny", "pytorch_model.bin": b"0", "onnx/half.onnx": b"1"}
        hub.publish(REPOSITORY, others | files)
        yield hub


@pytest.fixture
def user(tmp_path, hub):
    return User(tmp_path / "home", hub)


@pytest.fixture
def nowhere():
    """The address of a port that refuses connections."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"


# What is fetched


def test_fetches_only_what_serving_takes(hub, user, files):
    hub.page_size = 2
    user.succeeds()
    assert user.files() == files
    assert sorted(hub.downloads()) == sorted((path, None) for path in files)
    link = os.readlink(user.snapshot() / MODEL)
    assert link == f"../../../blobs/{blob_name(MODEL, files[MODEL])}"
    assert user.partials() == []


def test_the_flag_chooses_among_several_files(hub, user, files):
    hub.publish(REPOSITORY, {"onnx/a.onnx": b"no model", "onnx/b #1.onnx": files[MODEL]})
    assert "--model-file: 'onnx/a.onnx', 'onnx/b #1.onnx'" in user.fails()
    user.succeeds("--model-file", "b #1.onnx")
    assert list(user.files()) == ["onnx/b #1.onnx"]


def test_a_revision_is_a_name_or_a_commit(hub, user, files):
    commit = hub.publish(REPOSITORY, {"model.onnx": files[MODEL]}, "refs/pr/1")
    user.succeeds(model=f"{REPOSITORY}@{commit}")
    assert not (user.folder / "refs").exists()
    user.succeeds(model=f"{REPOSITORY}@refs/pr/1")
    assert user.snapshot("refs/pr/1").name == commit
    assert len(hub.downloads()) == 1


def test_external_weights_load_through_links_and_from_the_shared_store(hub, user, tmp_path):
    path = graphs.save(tmp_path, "model", graphs.ATTENTION, table=graphs.noise(500, 8))
    onnx.save(onnx.load(path), path, save_as_external_data=True, location="model.onnx_data")
    files = {f"onnx/{file.name}": file.read_bytes() for file in tmp_path.glob("model.onnx*")}
    hub.publish(REPOSITORY, files)
    user.succeeds()
    assert user.files() == files

    # As huggingface_hub keeps what it downloads through Xet.
    for blob in list((user.folder / "blobs").iterdir()):
        shared = user.cache / "blobs" / blob.name[:2] / blob.name
        os.renames(blob, shared)
        blob.parent.mkdir(exist_ok=True)
        blob.symlink_to(os.path.relpath(shared, blob.parent))
    user.succeeds(HF_HUB_OFFLINE="1")
    assert user.files() == files
    assert [blob.stat().st_nlink for blob in user.cache.glob("blobs/*/*")] == [2, 2]


def test_external_weights_are_those_that_the_model_names(hub, user, tmp_path):
    path = graphs.save(tmp_path, "model", graphs.ATTENTION, table=graphs.noise(500, 8))
    model = onnx.load(path)
    [table] = [weight for weight in model.graph.initializer if weight.name == "table"]
    model.graph.node.insert(0, onnx.helper.make_node("Constant", [], ["table"], value=table))
    model.graph.initializer.remove(table)
    name = "Constant_7_attr__value"
    onnx.save(model, path, save_as_external_data=True, location=name, convert_attribute=True)
    files = {MODEL: path.read_bytes(), f"onnx/{name}": (tmp_path / name).read_bytes()}

    hub.publish(REPOSITORY, {MODEL: files[MODEL]})
    assert f"keeps weights in 'onnx/{name}', which is not among" in user.fails()
    hub.publish(REPOSITORY, files | {"onnx/model.onnx_data": b"unused"})
    user.succeeds()
    assert user.files() == files
    (user.snapshot() / "onnx" / name).unlink()
    shutil.rmtree(user.folder / "trees")
    assert "not wholly in the cache" in user.fails(HF_HUB_OFFLINE="1")


# The cache


def test_a_whole_cache_takes_no_network_and_no_writing(hub, user, files):
    user.succeeds()
    hub.publish(REPOSITORY, files | {"config.json": b"{ }"})
    hub.requests.clear()
    shutil.rmtree(user.cache / ".locks")
    # Permissions would not stop root, so look for changes.
    before = {path: path.lstat().st_mtime_ns for path in user.home.rglob("*")}
    assert "warning" not in user.succeeds()
    assert hub.requests == []
    assert {path: path.lstat().st_mtime_ns for path in user.home.rglob("*")} == before


def test_refresh_moves_the_revision_only_to_a_whole_snapshot(hub, user, files):
    user.succeeds()
    newer = files | {"config.json": b"{ }"}
    hub.publish(REPOSITORY, newer)
    hub.misbehave("/config.json", repeat(answer(503)))
    assert "using the cached files" in user.succeeds("--refresh")
    assert user.files() == files
    hub.faults.clear()
    user.succeeds("--refresh")
    assert user.files() == newer
    assert hub.downloads().count((MODEL, None)) == 1


def test_a_file_that_the_cached_commit_lacks_points_to_refresh(hub, user, files):
    user.succeeds()
    hub.publish(REPOSITORY, files | {"new.onnx": files[MODEL]})
    assert "--refresh looks for a newer one" in user.fails("--model-file", "new.onnx")


def test_a_damaged_cache_is_mended(user, files):
    user.succeeds()
    (user.snapshot() / MODEL).write_bytes(b"short")
    (user.snapshot() / POOLING).resolve().unlink()
    next(user.folder.glob("trees/*")).write_text("{")
    (user.folder / "refs/main").write_text("../..")
    user.succeeds()
    assert user.files() == files


def test_huggingface_hub_reads_what_weir_wrote(user, files):
    user.succeeds()
    snapshot = f"snapshot_download({REPOSITORY!r}, allow_patterns={list(files)})"
    found = user.huggingface_hub(f"{snapshot}, scan_cache_dir().warnings", HF_HUB_OFFLINE="1")
    assert found == f"{user.snapshot()} []"


def test_weir_reads_what_huggingface_hub_wrote(hub, user):
    user.huggingface_hub(f"snapshot_download({REPOSITORY!r})")
    hub.requests.clear()
    user.succeeds()
    assert hub.requests == []


def test_a_snapshot_with_no_listing_is_completed_if_it_can_be(hub, user, files, nowhere):
    user.huggingface_hub(f"hf_hub_download({REPOSITORY!r}, {MODEL!r})")
    hub.requests.clear()
    assert "may be out of date or incomplete" in user.succeeds(HF_HUB_OFFLINE="1")
    assert "may be out of date or incomplete" in user.succeeds(HF_ENDPOINT=nowhere)
    assert hub.requests == []
    user.succeeds()
    assert user.files() == files
    assert (MODEL, None) not in hub.downloads()


def test_a_snapshot_known_to_be_partial_is_not_served(user):
    user.huggingface_hub(f"snapshot_download({REPOSITORY!r}, ignore_patterns=[{POOLING!r}])")
    assert f"'{POOLING}': HF_HUB_OFFLINE is set" in user.fails(HF_HUB_OFFLINE="1")


# Downloads that go wrong


def test_retries_for_as_long_as_it_gets_further(hub, user, files):
    hub.misbehave("/revision/", [answer(503)])
    hub.misbehave(MODEL, [cut(1000)] * 4)
    user.succeeds()
    assert user.files() == files
    ranges = [wanted for path, wanted in hub.downloads() if path == MODEL]
    assert ranges == [None, "bytes=1000-", "bytes=2000-", "bytes=3000-", "bytes=4000-"]


def test_a_later_run_resumes(hub, user, files):
    hub.misbehave(MODEL, [cut(1000), cut(0), cut(0)])
    assert f"can't download '{MODEL}'" in user.fails()
    assert user.partials() == [files[MODEL][:1000]]
    assert not list(user.folder.glob("refs/*")) + list(user.folder.rglob("*.onnx"))
    user.succeeds()
    assert hub.downloads()[-1] == (MODEL, "bytes=1000-")
    assert user.files() == files


@pytest.mark.parametrize("status", [200, 416])
def test_copes_with_a_server_that_does_no_ranges(hub, user, files, status):
    user.partial(files[MODEL]).write_bytes(files[MODEL][:1000])
    hub.misbehave(MODEL, [answer(status, body=files[MODEL])])
    user.succeeds()
    assert user.files() == files


@pytest.mark.parametrize("excess", [-1000, 0, 1000])
def test_starts_over_after_a_stale_partial_file(user, files, excess):
    user.partial(files[MODEL]).write_bytes(b"x" * (len(files[MODEL]) + excess))
    user.succeeds()
    assert user.files() == files
    assert user.partials() == []


@pytest.mark.parametrize(
    ("path", "change", "message"),
    [
        (MODEL, lambda body: body[::-1], "does not match its hash"),
        (POOLING, lambda body: body[::-1], "does not match its hash"),
        (MODEL, lambda body: body + b"x", "sent more than"),
        (MODEL, lambda body: b"", "sent 0 of"),
    ],
)
def test_keeps_nothing_of_a_wrong_file(hub, user, path, change, message):
    hub.misbehave(path, repeat(alter(change)))
    assert re.search(f"can't download '{path}': .*{message}", user.fails())
    assert user.partials() == []
    assert not list(user.folder.glob(f"snapshots/*/{path}"))


def test_gives_up_on_a_stall(hub, user):
    hub.misbehave(MODEL, repeat(stall(0)))
    assert "Timeout was reached" in user.fails(HF_HUB_DOWNLOAD_TIMEOUT="1")


def test_says_that_the_disk_is_full(user, files):
    user.partial(files[MODEL]).symlink_to("/dev/full")
    assert "No space left on device. Set HF_HUB_CACHE" in user.fails()


def test_two_processes_share_one_download(hub, user, files):
    hub.misbehave(MODEL, [stall(1000)])
    first = user.start(HF_HUB_DOWNLOAD_TIMEOUT="300")
    wait_until(lambda: (MODEL, None) in hub.downloads())
    second = user.start()
    assert any("waiting for another download" in line for line in second.stderr)
    hub.released.set()
    finish(first, 0)
    finish(second, 0)
    assert len(hub.downloads()) == len(files)


def test_a_signal_ends_a_download_and_keeps_its_bytes(hub, user, files):
    hub.misbehave(MODEL, [stall(1000)])
    server = user.start("--http-port", "0", verb="serve", HF_HUB_DOWNLOAD_TIMEOUT="3600")
    partial = user.partial(files[MODEL])
    wait_until(lambda: partial.exists() and partial.stat().st_size == 1000)
    server.terminate()
    server.communicate(timeout=300)
    assert user.partials() == [files[MODEL][:1000]]


def test_waits_for_the_lock_that_huggingface_hub_takes(user, files):
    lock = user.cache / f".locks/{user.folder.name}/{blob_name(MODEL, files[MODEL])}.lock"
    lock.parent.mkdir(parents=True)
    with lock.open("w") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        process = user.start()
        assert any(str(lock) in line for line in process.stderr)
    finish(process, 0)


# Refusals


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("tiny", "not of the form hf:OWNER/NAME[@REVISION]"),
        ("acme/tiny@../../x", "not of the form hf:OWNER/NAME[@REVISION]"),
        ("acme/absent", "hf:acme/absent: the hub has no such model (HTTP 401)"),
        ("acme/tiny@v9", "hf:acme/tiny@v9: the model has no such revision"),
        ("acme/torch", "`optimum-cli export onnx --model acme/torch FOLDER`"),
    ],
)
def test_a_model_that_is_not_to_be_had_leaves_nothing_behind(hub, user, model, message):
    hub.publish("acme/torch", {"config.json": b"{}", "pytorch_model.bin": b"0"})
    assert message in user.fails(model=model)
    assert not user.home.exists()


@pytest.mark.parametrize(
    ("pattern", "fault", "message"),
    [
        ("/revision/", answer(403), "no such model or revision (HTTP 403)"),
        ("/revision/", answer(500), "the hub answered HTTP 500"),
        ("/revision/", answer(200, body=b"<html>Sign in"), "check HF_ENDPOINT"),
        ("/revision/", answer(200, body=b'{"sha": "../../x"}'), "not a commit"),
        ("/revision/", alter(lambda body: body.ljust(65 << 20)), "runs past 64 MB"),
        ("/tree/", answer(200, {"Link": '<?again>; rel="next"'}, b"[]"), "runs past 1000 pages"),
        ("/tree/", alter(lambda body: body.replace(b"1_Pooling", b"../..")), "unsafe path"),
        ("/tree/", alter(lambda body: body.replace(b'"oid": "', b'"oid": "../')), "valid size"),
    ],
)
def test_a_bad_reply_leaves_nothing_behind(hub, user, pattern, fault, message):
    hub.misbehave(pattern, repeat(fault))
    assert message in user.fails()
    assert not user.home.exists()


@pytest.mark.parametrize(
    ("pattern", "fault"),
    [
        ("/resolve/", answer(401, {"X-Error-Code": "GatedRepo"})),
        ("/tree/", alter(lambda body: re.sub(b"[0-9a-f]{64}", b"*" * 64, body))),
    ],
)
def test_a_gated_model_says_how_to_get_in(hub, user, pattern, fault):
    hub.misbehave(pattern, repeat(fault))
    assert "accept its terms at https://huggingface.co/acme/tiny, and set HF_TOKEN" in user.fails()
    assert user.partials() == []


def test_no_hub_and_no_cache(hub, user, nowhere):
    log = user.fails(HF_ENDPOINT=nowhere.replace("//", f"//me:{TOKEN}@"))
    assert f"cache: the connection to {nowhere.removeprefix('http://')} failed" in log
    assert "cache: HF_HUB_OFFLINE is set" in user.fails(HF_HUB_OFFLINE="1")
    assert hub.requests == []
    assert not user.home.exists()


# Reaching the hub


def test_the_token_is_the_variable_or_else_the_stored_one(hub, user):
    hub.token = TOKEN
    assert "if the model is private or gated, set HF_TOKEN" in user.fails()
    user.home.mkdir()
    (user.home / "token").write_text(f"{TOKEN}\r\n")
    assert "check that HF_TOKEN" in user.fails(HF_TOKEN=f"{TOKEN}_expired")
    assert "a character that no token has" in user.fails(HF_TOKEN=f"{TOKEN}\nsecond line")
    user.succeeds(HF_TOKEN="")


def test_no_token_is_sent_if_the_user_forbids_it(hub, user):
    user.home.mkdir()
    (user.home / "token").write_text(TOKEN)
    user.succeeds(HF_HUB_DISABLE_IMPLICIT_TOKEN="1")
    hub.token = TOKEN
    log = user.fails("--refresh", HF_HUB_DISABLE_IMPLICIT_TOKEN="true", HF_TOKEN=TOKEN)
    assert "unset HF_HUB_DISABLE_IMPLICIT_TOKEN" in log
    assert {request.headers["Authorization"] for request in hub.requests} == {None}


@pytest.mark.parametrize(
    ("pattern", "header"),
    [("/revision/", {"RateLimit": '"api";r=0;t=1'}), ("/resolve/", {"Retry-After": "1"})],
)
def test_waits_as_long_as_the_hub_asks(hub, user, files, pattern, header):
    hub.misbehave(pattern, [answer(429, header)])
    assert "HTTP 429; waiting 1s" in user.succeeds()
    assert user.files() == files


def test_does_not_wait_for_hours(hub, user):
    hub.misbehave("/revision/", [answer(429, {"Retry-After": "7200"})])
    assert "asks for a wait of 7200s" in user.fails()


def test_a_redirect_carries_the_range_but_not_the_token(hub, user, files):
    hub.token = TOKEN
    user.partial(files[MODEL]).write_bytes(files[MODEL][:1000])
    with MockHub() as cdn:
        cdn.commits, cdn.trees = hub.commits, hub.trees
        hub.misbehave(MODEL, [redirect(cdn.url)])
        hub.misbehave(POOLING, [redirect("")])
        user.succeeds(HF_TOKEN=f" {TOKEN}\n")
    assert cdn.downloads() == [(MODEL, "bytes=1000-")]
    assert cdn.requests[0].headers["Authorization"] is None


def test_a_redirect_stays_with_http(hub, user, files, tmp_path):
    hub.misbehave(MODEL, repeat(answer(302, {"Location": (tmp_path / "model.onnx").as_uri()})))
    assert "Unsupported protocol" in user.fails()


def test_an_endpoint_with_a_path_behind_a_proxy(hub, user, files, nowhere):
    hub.prefix = "/mirror"
    user.succeeds(HF_ENDPOINT=f"{nowhere}/mirror/", http_proxy=hub.url)
    assert user.files() == files


def test_trusts_only_the_certificates_it_is_given(user, files, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "req -x509 -newkey ed25519 -noenc -subj /CN=hub -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([OPENSSL, *request.split(), "-keyout", key, "-out", certificate], check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with MockHub(tls) as secure:
        secure.publish(REPOSITORY, files)
        assert "set SSL_CERT_FILE" in user.fails(HF_ENDPOINT=secure.url)
        user.succeeds(HF_ENDPOINT=secure.url, SSL_CERT_FILE=str(certificate))


@pytest.mark.heavy
def test_the_real_minilm(user):
    user.environment = os.environ | {"HF_HUB_CACHE": str(user.cache)}
    user.succeeds(model="Xenova/all-MiniLM-L6-v2")
    user.succeeds(model="Xenova/all-MiniLM-L6-v2", HF_HUB_OFFLINE="1")
    config = "hf_hub_download('Xenova/all-MiniLM-L6-v2', 'config.json')"
    path = Path(user.huggingface_hub(config, HF_HUB_OFFLINE="1"))
    assert json.loads(path.read_text())["hidden_size"] == 384
