"""gzip and deflate over HTTP."""

import gzip
import zlib

import pytest

from tests import graphs
from tests.graphs import floats, noise, save
from tests.server import Server, body_of, triton_inputs

LIMIT = 1 << 20
PATH = "/v2/models/m/infer"
BODY = body_of({"x": floats([[1, 2]])})


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    model = save(tmp_path_factory.mktemp("models"), "m", graphs.SUM)
    with Server(model, "--max-body", LIMIT, "--max-batch", 4096) as running:
        yield running


@pytest.mark.parametrize("coding", ["gzip", "deflate"])
@pytest.mark.parametrize("rows", [1, 50_000])
def test_tritons_client_compresses_both_ways(server, coding, rows):
    x = noise(rows, 2)
    codings = {"request_compression_algorithm": coding, "response_compression_algorithm": coding}
    reply = server.triton().infer("m", triton_inputs({"x": x}), **codings)
    assert reply.as_numpy("y").tolist() == x.sum(axis=1).tolist()


@pytest.mark.parametrize(
    ("coding", "packed"),
    [
        ("GZIP", gzip.compress(BODY)),
        ("gzip", gzip.compress(BODY[:9]) + gzip.compress(BODY[9:])),
        ("deflate", zlib.compress(BODY, wbits=-15)),
        ("gzip", gzip.compress(BODY.ljust(LIMIT))),
    ],
    ids=["capitals", "two members", "no wrapper", "at the limit"],
)
def test_bodies_as_clients_really_pack_them(server, coding, packed):
    assert server.request("POST", PATH, packed, {"Content-Encoding": coding})["y"].tolist() == [3]


@pytest.mark.parametrize(
    ("packed", "status", "complaint"),
    [
        (gzip.compress(BODY.ljust(LIMIT + 1)), 413, f"decompresses past the limit of {LIMIT}"),
        (gzip.compress(BODY)[:-5], 400, "cut short"),
        (gzip.compress(BODY)[:-8] + bytes(8), 400, "incorrect data check"),
        (BODY, 400, "can't be decompressed"),
    ],
    ids=["too large", "truncated", "wrong checksum", "plain"],
)
def test_broken_bodies_are_refused(server, packed, status, complaint):
    reply = server.request("POST", PATH, packed, {"Content-Encoding": "gzip"})
    assert reply.status == status
    assert complaint in reply.error


@pytest.mark.parametrize(("accepted", "used"), [("gzip", "gzip"), ("gzip, deflate", None)])
def test_a_reply_is_compressed_only_for_a_client_that_names_one_coding(server, accepted, used):
    reply = server.request("POST", PATH, BODY, {"Accept-Encoding": accepted})
    assert reply.headers["Content-Encoding"] == used
