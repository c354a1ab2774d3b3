"""Each stated limit, just within and far over, with 2 GiB for each process's data to grow by.

Only the far side is tried where the near one takes gigabytes or minutes: 8 GiB in a `.npz`,
2^40 elements, and 1,024 workers or threads.

Not tried here: 3 billion rows, the queues of tables, texts, probes and repository changes, the
window of retries, gRPC's calls, streams and bytes in flight, a hub's listing, `weir bench load`,
a cluster's ranks and hosts, Valkey, GPUs, the console's limits other than a slice's, and limits
that are times to wait out.
"""

import contextlib
import functools
import gzip
import http.client
import io
import json
import os
import resource
import select
import shutil
import struct
import subprocess
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pytest
from tritonclient.utils import InferenceServerException

from tests import graphs, text_models
from tests.dumps import probe
from tests.graphs import floats, integers, save
from tests.grpc_clients import client_of, grpc_inputs
from tests.processes import family_of, megabytes
from tests.recipes import write, write_recipe
from tests.repositories import SCALE_CONFIG, add_model, add_scale, ensemble, tensor
from tests.server import WEIR, Reply, Server, wait_until

pytestmark = pytest.mark.heavy

KB, MB, GB = 2**10, 2**20, 2**30
CAP = 2 * GB
INFER = "/v2/models/sum/infer"
FED = "(float[batch, 65536] x) => (float[batch, 1] y) { y = ReduceMax <axes = [1]> (x) }"


def capped(server):
    for process in family_of(server):
        # The cap is on address space, which earlier tests leave mapped though it holds nothing.
        cap = int(megabytes(process, "VmData") * MB) + CAP
        resource.prlimit(process, resource.RLIMIT_DATA, (cap, resource.RLIM_INFINITY))
    return server


def error_of(reply):
    return None if reply.status == 200 else f"{reply.status} {reply.body.decode()}"


def try_both(attempt, within, over, words):
    """An attempt gives None if it is accepted, and otherwise the error."""
    if within is not None:
        assert attempt(within) is None
    assert words in (attempt(over) or "accepted")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    root, data = tmp_path_factory.mktemp("models"), tmp_path_factory.mktemp("data")
    save(root, "sum", graphs.SUM, {"max_batch": 2})
    save(root, "fed", FED, {"inputs": {"x": {"table": "wide", "pool": "sum"}}}, opset=13)
    save(root, "deep", "(float[{0}] x) => (float[{0}] y) {{ y = Neg (x) }}".format("1," * 31 + "1"))
    text_models.encoder(root / "text")
    probe(save(tmp_path_factory.mktemp("dumped"), "m", graphs.SUM), out=data, x=floats([[1]]))
    with Server(root, "--data-dir", data, "--client-timeout", 300) as running:
        assert running.request("PUT", "/weir/tables/wide", '{"dim": 65536}').status == 200
        yield capped(running)
    shutil.rmtree(data)


def request_for(shape, values, **more):
    x = json.dumps({"name": "x", "datatype": "FP32", "shape": shape, **more})[:-1]
    return f'{{"inputs": [{x}, "data": [{("1," * values)[:-1]}]}}]}}'.encode()


def nested(levels):
    return "[" * levels + "]" * levels


def send(server, path, body, method="POST", **headers):
    return error_of(server.request(method, path, body, headers))


def post(server, path, **fields):
    return error_of(server.post(path, **fields))


def body(server, size):
    """Full of values, the costliest kind to parse. Past the limit, the size is only claimed."""
    values = (min(size, 64 * MB) - 100) // 2
    full = request_for([1, values], values).ljust(size) if size <= 64 * MB else None
    return send(server, INFER, full, **{"Content-Length": str(size)})


def inflated(server, size):
    packed = io.BytesIO()
    with gzip.open(packed, "wb", 1) as file:
        file.write(request_for([1, 1], 1).ljust(MB))
        for _ in range(size // MB - 1):
            file.write(b" " * MB)
    return send(server, INFER, packed.getvalue(), **{"Content-Encoding": "gzip"})


def answered(connection):
    poll = select.poll()
    poll.register(connection, select.POLLIN)
    return bool(poll.poll(0))


def in_flight(server, count):
    """Holds back the last byte of each of `count` bodies of 64 MB until all the rest is sent."""
    x = {"name": "x", "datatype": "FP32", "shape": [1, 16 * MB - 64]}
    fields = json.dumps({"inputs": [x | {"parameters": {"binary_data_size": 64 * MB - 256}}]})
    lengths = f"Content-Length: {64 * MB}\r\nInference-Header-Content-Length: 256"
    head = f"POST {INFER} HTTP/1.1\r\n{lengths}\r\n\r\n{fields:256}".encode()
    request, errors = head + bytes(64 * MB - 257), []
    with contextlib.ExitStack() as stack:
        connections = [stack.enter_context(server.connect()) for _ in range(count)]
        for connection in connections:
            for start in range(0, len(request), MB):
                if not answered(connection):
                    connection.sendall(request[start : start + MB])
        for connection in connections:
            connection.sendall(b"\0")
            response = http.client.HTTPResponse(connection)
            response.begin()
            errors.append(error_of(Reply(response)))
    assert errors[0] is None
    return next(filter(None, errors), None)


def message(server, size, **options):
    try:
        with client_of(server) as client:
            x = np.zeros((1, size // 4), np.float32)
            assert client.infer("sum", grpc_inputs(x=x), **options).as_numpy("y") == [0]
    except InferenceServerException as error:
        return str(error)


def ragged(server, count):
    lod = ",".join(map(str, range(count + 1)))
    return send(server, INFER, request_for([count], count, parameters={"lod": lod}))


def table(server, name="t", **spec):
    error = send(server, f"/weir/tables/{name}", json.dumps({"dim": 1, **spec}), "PUT")
    return error or send(server, f"/weir/tables/{name}", None, "DELETE")


def pull(server, keys):
    binary = {"Content-Type": "application/octet-stream"}
    return send(server, "/weir/tables/wide/pull", np.arange(keys).tobytes(), **binary)


def step(server, **fields):
    """The first push of a sync step. To time out waiting for the others is to be accepted."""
    fields = {"keys": [], "values": [], "rank": 0, "trainers": 1, "timeout_ms": 1, **fields}
    reply = server.post("/weir/tables/wide/push", **fields)
    return None if reply.status == 503 else error_of(reply)


def regions(server, names):
    with tempfile.NamedTemporaryFile(dir="/dev/shm") as file:
        file.truncate(4)
        region = {"key": Path(file.name).name, "offset": 0, "byte_size": 4}
        paths = (f"/v2/systemsharedmemory/region/{name}/register" for name in names)
        errors = [post(server, path, **region) for path in paths]
    server.answer("/v2/systemsharedmemory/unregister")
    return next(filter(None, errors), None)


def cut(server, rows):
    dump = server.get("/weir/dumps").json["dumps"][0]["name"]
    path = f"/weir/dumps/slice?dump={dump}&operator=0&tensor=output0"
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", server.port)) as connection:
        connection.request("POST", path, json.dumps({"rows": [0] * rows, "columns": [0] * 4}))
        return error_of(Reply(connection.getresponse()))


# fmt: off
REQUESTS = {
    "body": (body, 64 * MB, 1024 * GB, "limit of 67108864 bytes"),
    "body, inflated": (inflated, 64 * MB, 640 * MB, "67108864"),
    "bytes in flight": (in_flight, 15, 160, "limit for requests in flight"),
    "headers": (lambda s, n: send(s, "/v2", None, "GET", Cookie="x" * n), 16_200, MB, "16384"),
    "JSON depth": (lambda s, n: send(s, INFER, f'{{"parameters": {{"a": {nested(n - 2)}}}, '
                   + request_for([1, 1], 1).decode()[1:]), 40, MB, "limit is 40 levels"),
    "axes": (lambda s, n: send(s, "/v2/models/deep/infer", request_for([1] * n, 1)),
             32, MB, "limit is 32"),
    "empty tensor": (lambda s, n: send(s, INFER, request_for([0, n], 0)), 2**24, 2**40, "16777216"),
    "samples": (lambda s, n: send(s, INFER, request_for([n, 1], n)),
                2 * 65_536, 4 * MB, "65536 batches of 2"),
    "ragged samples": (ragged, 65_536, MB, "1 to 65536 samples"),
    "gRPC": (message, 64 * MB - KB, 640 * MB, "67108864"),
    "gRPC, inflated": (functools.partial(message, compression_algorithm="gzip"),
                       64 * MB - KB, 640 * MB, "RESOURCE_EXHAUSTED"),
    "texts": (lambda s, n: post(s, "/embed", inputs=["cat"] * n), 2048, MB, "limit is 2048"),
    "bytes of a text": (lambda s, n: post(s, "/embed", inputs="cat".ljust(n), truncate=False),
                        MB, 60 * MB, "1048576 that Weir reads"),
    "tokenize": (lambda s, n: post(s, "/tokenize", inputs="cat " * (n // 4)),
                 MB, 60 * MB, "limit is 1048576"),
    "probe settings": (lambda s, n: send(s, "/weir/models/sum/probe", "{}".ljust(n), "PUT"),
                       64 * KB, 60 * MB, "65536"),
    "slice": (cut, MB, 20 * MB, "4194304 elements"),
    "regions": (lambda s, n: regions(s, range(n)), 512, 5120, "limit of 512"),
    "region name": (lambda s, n: regions(s, ["r" * n]), 255, 10_000, "255"),
    "table name": (lambda s, n: table(s, "t" * n), 128, 10_000, "128"),
    "sparse dim": (lambda s, n: table(s, dim=n), 65_536, 2**40, "65536"),
    "dense dim": (lambda s, n: table(s, kind="dense", dim=n), 2**24, 2**40, "16777216"),
    "pull": (pull, 1024, MB, "1024 keys"),
    "fed rows": (lambda s, n: error_of(s.infer("fed", {"x": integers([range(n)])})),
                 1024, MB, "limit is 268435456"),
    "trainers": (lambda s, n: step(s, trainers=n), 1024, 2**30, "1024"),
    "sync wait": (lambda s, n: step(s, timeout_ms=n), 3_600_000, 2**40, "3600000"),
}
# fmt: on


@pytest.mark.parametrize("limit", REQUESTS)
def test_a_limit_of_requests(server, limit):
    attempt, *rest = REQUESTS[limit]
    try:
        try_both(functools.partial(attempt, capped(server)), *rest)
    finally:
        assert server.infer("sum", {"x": floats([[1, 2]])})["y"].tolist() == [3]


def test_the_number_of_tables(serve, tmp_path):
    server = capped(serve("--data-dir", tmp_path))
    errors = [send(server, f"/weir/tables/t{n}", '{"dim": 1}', "PUT") for n in range(4200)]
    assert errors[:4096] == [None] * 4096
    assert all("4096 tables" in str(error) for error in errors[4096:])
    assert len(server.get("/weir/tables").json["tables"]) == 4096


def test_the_queue(serve, tmp_path):
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    server = capped(serve(save(tmp_path, "m", graphs.SPINNING_SUM), "--workers", 1))
    blocker = server.send("m", {"x": floats([[0]]), "spins": integers(2**62)})
    wait_until(lambda: server.status("m")["running"] == 1)
    waiting = [server.send("m", {"x": floats([[n]]), "spins": integers(0)}) for n in range(1024)]
    wait_until(lambda: server.status("m")["queued"] == 1024)
    extra = {"x": floats([[0]]), "spins": integers(0)}
    (error,) = {error_of(server.infer("m", extra)) for _ in range(10_240)}
    blocker.hang_up()
    assert error.startswith("503") and "1024" in error
    assert [each.reply()["y"][0] for each in waiting] == list(range(1024))


def test_the_connections(serve, tmp_path):
    server = capped(serve(save(tmp_path, "m", graphs.SUM), "--max-connections", 50))
    with contextlib.ExitStack() as stack:
        errors = []
        for _ in range(500):
            connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=300)
            stack.callback(connection.close)
            connection.request("GET", "/v2")
            errors.append(error_of(Reply(connection.getresponse())))
    assert errors[:50] == [None] * 50
    assert all(error.startswith("503") and "50 conn" in error for error in errors[50:]), errors[50]
    wait_until(lambda: server.get("/v2/models/m/ready").status == 200)


def command(folder, *arguments):
    """Runs `weir` under the cap. A server is stopped as soon as it serves."""
    line = ["prlimit", f"--data={CAP}", WEIR, *map(str, arguments)]
    with open(folder / "output", "w") as log:
        process = subprocess.Popen(line, cwd=folder, stdout=log, stderr=log)
    output = functools.partial((folder / "output").read_text, errors="replace")
    try:
        wait_until(lambda: process.poll() is not None or " at http" in output())
    finally:
        process.terminate()
    assert process.wait(60) in (0, 2), output()[-2000:]
    return output() if process.returncode else None


def grow(path, size):
    """Pads with blank lines, or past 256 MB with a hole, which takes no disk."""
    if size > 256 * MB:
        return os.truncate(path, size)
    with open(path, "ab") as file:
        file.write(b"\n" * (size - file.tell()))


def flag(name, unit=""):
    def attempt(folder, value):
        model = save(folder, "m", graphs.SUM)
        return command(folder, "serve", model, "--http-port", 0, name, f"{value}{unit}")

    return attempt


def settings(folder, size=0, **keys):
    model = save(folder, "m", graphs.SUM, keys)
    grow(folder / "m.weir.yaml", size)
    return command(folder, "check", model)


def sample(folder, size):
    np.lib.format.open_memmap(folder / "x.npy", "w+", np.float32, (1, (size - 128) // 4))
    return settings(folder, inputs={"x": {"sample": "x.npy"}})


def config(folder, text="", file="config.pbtxt", size=0):
    add_scale(folder, 1, SCALE_CONFIG.replace('"y"', '"y" label_filename: "labels"') + text)
    write(folder / "scale/labels", "a\nb\nc\nd\n")
    grow(folder / "scale" / file, size)
    return command(folder, "check", "scale")


def warmup(folder, count=1, size=4):
    zeros = f"data_type: TYPE_FP32 dims: [1, {size // 4}] zero_data: true"
    text = f'model_warmup {{ count: {count} inputs {{ key: "x" value {{ {zeros} }} }} }}'
    add_model(folder, "m", text, graphs.SUM)
    return command(folder, "check", "m")


def outputs(folder, count):
    names = [f"y{n}" for n in range(count)]
    signature = ", ".join(f"float[4] {name}" for name in names)
    nodes = " ".join(f"{name} = Neg (x)" for name in names)
    text = "".join(tensor("output", name, [4]) for name in names)
    add_model(folder, "m", text, f"(float[4] x) => ({signature}) {{ {nodes} }}")
    return command(folder, "check", "m")


def steps(folder, count):
    ends = tensor("input", "t0", [4]) + tensor("output", f"t{count}", [4])
    chain = [("scale", 1, {"x": f"t{n}"}, {"y": f"t{n + 1}"}) for n in range(count)]
    add_scale(folder, 1)
    add_model(folder, "chain", ensemble(ends, *chain))
    return command(folder, "check", folder)


def text_file(folder, name, size=0, levels=1):
    """A model whose text files are refused still serves tensors, with a warning."""
    model = text_models.encoder(folder / "text")
    text = (model / name).read_text()
    write(model / name, f'{text[:-1]}, "more": {nested(levels)}}}' if levels > 1 else text)
    grow(model / name, size)
    output = command(folder, "serve", model, "--http-port", 0) or (folder / "output").read_text()
    return output if name in output else None


def inspect(folder, name, content, hole=0):
    (folder / name).write_bytes(content)
    os.truncate(folder / name, len(content) + hole)
    return command(folder, "inspect", name)


def npy(shape):
    head = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        head, {"descr": "|u1", "fortran_order": False, "shape": shape}
    )
    return head.getvalue() + b"\1"


def npz(folder, size):
    with zipfile.ZipFile(folder / "x.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("x.npy", npy((size - 128,)))
        archive.getinfo("x.npy").file_size = size
    return command(folder, "inspect", "x.npz")


def atb(folder, size):
    head = b"$Version=1.0\n$Object.Count=1\n$Object.Length=4\nformat=2\ndtype=0\ndims=1\n"
    tail = b"\n$Object.data=0,4\n$End=1\n"
    return inspect(folder, "x.bin", (head + b"note=").ljust(size - len(tail), b"x") + tail, 4)


def safetensors(folder, size):
    index = b'{"x": {"dtype": "U8", "shape": [1], "data_offsets": [0, 1]}}'.ljust(min(size, 10**8))
    return inspect(folder, "x.safetensors", struct.pack("<Q", size) + index, size - len(index) + 1)


def recipe(folder, size=0, **keys):
    write_recipe(folder, "echo 'WEIR throughput: 1'", **keys)
    grow(folder / "yaml/Net.yaml", size)
    return command(folder, "bench", "-e", "Net", "-f", "pytorch", "--results", folder)


def result(folder, size):
    grow(
        shutil.copy(Path(__file__).parent / "formats/result-v1.json", folder / "result.json"), size
    )
    return command(folder, "bench", "report", folder, "--out", "report.html")


# fmt: off
COMMANDS = {
    "--max-batch": (flag("--max-batch"), 65_536, 2**40, "65536"),
    "--max-queue": (flag("--max-queue"), 10**6, 2**40, "1000000"),
    "--max-body": (flag("--max-body", "GB"), 2, 2000, "- 2147483648]"),
    "--workers": (flag("--workers"), None, 10**6, "1024"),
    "--threads": (flag("--threads"), None, 10**6, "1024"),
    "weir.yaml": (settings, MB, 10 * GB, "limit is 1048576"),
    "max_batch": (lambda f, n: settings(f, max_batch=n), 65_536, 2**40, "65536"),
    "times": (lambda f, n: settings(f, check_timeout_s=n), 86_400, 10**12, "86400"),
    "sample": (sample, 64 * MB, 10 * GB, "limit is 67108864"),
    "config.pbtxt": (lambda f, n: config(f, size=n), 4 * MB, 10 * GB, "limit is 4194304"),
    "labels": (lambda f, n: config(f, file="labels", size=n), 16 * MB, 10 * GB, "is 16777216"),
    "outputs": (outputs, 4096, 40_960, "limit of 4096"),
    "steps": (steps, 256, 25_600, "1 to 256 steps"),
    "warm-up count": (warmup, 10_000, 2**31, "at most 10000"),
    "warm-up input": (lambda f, n: warmup(f, size=n), 256 * MB, 1024 * GB, "268435456"),
    "tokenizer.json": (lambda f, n: text_file(f, "tokenizer.json", n),
                       256 * MB, 10 * GB, "limit is 268435456"),
    "config.json": (lambda f, n: text_file(f, "config.json", n), 16 * MB, 10 * GB, "is 16777216"),
    "config depth": (lambda f, n: text_file(f, "config.json", levels=n), 63, MB, "64 levels"),
    "axes of a file": (lambda f, n: inspect(f, "x.npy", npy((1,) * n)), 32, 3200, "32"),
    "elements": (lambda f, n: inspect(f, "x.npy", npy((n,))), None, 2**50, "1099511627776"),
    ".bin header": (atb, 64 * KB, 10 * MB, "65536"),
    ".npz": (npz, None, 100 * GB, "more than 8 GiB"),
    "safetensors header": (safetensors, 10**8, 10 * GB, "limit is 100000000"),
    "recipe's file": (recipe, MB, 10 * GB, "limit is 1048576"),
    "recipe's keys": (lambda f, n: recipe(f, **{f"k{i}": 1 for i in range(n)}),
                      1000, 50_000, "1000 keys"),
    "recipe's value": (lambda f, n: recipe(f, key="x" * n), 64 * KB, 1000 * KB, "65536"),
    "result.json": (result, 16 * MB, 10 * GB, "limit is 16777216"),
}
# fmt: on


def in_fresh_folder(attempt, value):
    """Some of the files are large, so none is left behind."""
    with tempfile.TemporaryDirectory() as folder:
        return attempt(Path(folder), value)


@pytest.mark.parametrize("limit", COMMANDS)
def test_a_limit_of_files_or_flags(limit):
    attempt, *rest = COMMANDS[limit]
    try_both(functools.partial(in_fresh_folder, attempt), *rest)


@pytest.mark.parametrize("file", ["cert.pem", "key.pem"])
def test_the_size_of_a_pem_file(identity, file):
    def attempt(folder, size):
        certificate, key = (shutil.copy(each, folder) for each in identity)
        grow(folder / file, size)
        tls = ["--tls-cert", certificate, "--tls-key", key]
        return command(folder, "serve", save(folder, "m", graphs.SUM), "--http-port", 0, *tls)

    try_both(functools.partial(in_fresh_folder, attempt), MB, 10 * GB, "limit is 1048576")
