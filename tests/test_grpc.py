"""The Open Inference Protocol over gRPC, as the stock Triton client speaks it."""

import asyncio

import grpc
import numpy as np
import pytest
import tritonclient.grpc as triton
import tritonclient.grpc.aio
import tritonclient.http.aio
from tritonclient.grpc import service_pb2, service_pb2_grpc
from tritonclient.utils import np_to_triton_dtype

from tests import graphs
from tests.graphs import floats, noise, save
from tests.grpc_clients import (
    address_of,
    channel_to,
    client_of,
    fields,
    grpc_inputs,
    open_stream,
    reflect,
    reflected_messages,
    refused,
    text_field,
)
from tests.server import Server, triton_inputs
from tests.test_protocol import TYPES

SERVICE = "inference.GRPCInferenceService"
MAX_BODY = 4 << 20
CONTENTS = {
    "bool": "bool_contents",
    "string": "bytes_contents",
    "float": "fp32_contents",
    "double": "fp64_contents",
    "int64": "int64_contents",
    "uint64": "uint64_contents",
} | {f"{sign}int{bits}": f"{sign}int_contents" for sign in ("", "u") for bits in (8, 16, 32)}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    for name in TYPES:
        save(folder, name, f"({name}[n] x) => ({name}[n] y) {{ y = Identity (x) }}")
    graph = "(float[n, 2] x) => (float[n, 2] a, float[n, 2] b) { a = Neg (x) b = Abs (x) }"
    save(folder, "pair", graph, {"max_batch": 4096})
    save(folder, "packed", graphs.PACKED_SUM)
    (folder / "sum/7").mkdir(parents=True)
    save(folder / "sum/7", "model", graphs.SUM)
    with Server(folder, "--max-body", MAX_BODY) as running:
        yield running


@pytest.fixture(scope="module")
def client(server):
    with client_of(server) as connected:
        yield connected


@pytest.fixture(scope="module")
def channel(server):
    with channel_to(server) as connected:
        yield connected


def infer(channel, model, inputs, **others):
    request = service_pb2.ModelInferRequest(model_name=model, inputs=inputs, **others)
    return triton.InferResult(
        service_pb2_grpc.GRPCInferenceServiceStub(channel).ModelInfer(request)
    )


def assert_same(got, sent):
    assert got.dtype == sent.dtype
    assert (
        got.tolist() == sent.tolist() if sent.dtype == object else got.tobytes() == sent.tobytes()
    )


@pytest.mark.parametrize("name", TYPES)
def test_every_datatype_round_trips(client, name):
    assert_same(client.infer(name, grpc_inputs(x=TYPES[name])).as_numpy("y"), TYPES[name])


@pytest.mark.parametrize("name", CONTENTS)
def test_typed_contents_are_answered_raw(channel, name):
    sent = TYPES[name]
    tensor = {"name": "x", "datatype": np_to_triton_dtype(sent.dtype), "shape": sent.shape}
    reply = infer(channel, name, [tensor | {"contents": {CONTENTS[name]: sent.tolist()}}])
    assert_same(reply.as_numpy("y"), sent)


def test_the_server_and_its_models_are_described_as_over_http(server, client):
    assert client.is_server_live()
    assert client.is_server_ready()
    assert client.get_server_metadata(as_json=True) == server.get("/v2").json
    assert client.is_model_ready("sum", "7")
    assert not client.is_model_ready("sum", "8")
    assert not client.is_model_ready("absent")
    metadata = client.get_model_metadata("sum")
    assert (metadata.name, metadata.versions) == ("sum", ["7"])
    assert [(x.name, x.datatype, x.shape) for x in metadata.inputs] == [("x", "FP32", [-1, -1])]
    config = client.get_model_config("sum").config
    assert config.max_batch_size == server.get("/v2/models/sum/config").json["max_batch_size"] > 0
    assert [(x.name, x.dims) for x in config.input] == [("x", [-1])]
    with refused("NOT_FOUND", "'absent'"):
        client.get_model_metadata("absent")


def test_statistics_are_those_of_http(server, client):
    client.infer("sum", grpc_inputs(x=noise(3, 2)))
    (ours,) = client.get_inference_statistics("sum").model_stats
    theirs = server.statistics("sum")
    assert (ours.version, ours.last_inference) == ("7", theirs["last_inference"])
    assert ours.inference_count == theirs["inference_count"] >= 3
    for name, tally in theirs["inference_stats"].items():
        assert getattr(ours.inference_stats, name) == service_pb2.StatisticDuration(**tally)
    assert {b.batch_size: b.compute_infer.count for b in ours.batch_stats} == server.batch_sizes(
        "sum"
    )
    assert {"sum", "pair"} <= {each.name for each in client.get_inference_statistics().model_stats}


def test_a_model_is_unloaded_and_loaded(client):
    def state():
        return next(m.state for m in client.get_model_repository_index().models if m.name == "sum")

    client.unload_model("sum")
    assert (state(), client.is_model_ready("sum")) == ("UNAVAILABLE", False)
    client.load_model("sum")
    assert (state(), client.is_model_ready("sum")) == ("READY", True)
    with refused("NOT_FOUND", "'absent'"):
        client.load_model("absent")
    with refused("UNIMPLEMENTED", "config"):
        client.load_model("sum", config="{}")


def test_the_reply_has_the_id_and_the_outputs_asked_for(client):
    wanted = [triton.InferRequestedOutput("b")]
    result = client.infer("pair", grpc_inputs(x=floats([[1, -2]])), "1", wanted, request_id="é 7")
    reply = result.get_response()
    assert (reply.model_name, reply.model_version, reply.id) == ("pair", "1", "é 7")
    assert (result.as_numpy("a"), result.as_numpy("b").tolist()) == (None, [[1, 2]])


def test_lod_travels_both_ways(channel):
    values = {"name": "values", "datatype": "INT32", "shape": [4]}
    values |= {"contents": {"int_contents": [1, 2, 3, 4]}}
    reply = infer(channel, "packed", [values | {"parameters": {"lod": {"string_param": "0,3,4"}}}])
    assert reply.as_numpy("sums").tolist() == [6, 4]
    assert reply.get_output("doubled").parameters["lod"].string_param == "0,3,4"


@pytest.mark.parametrize("compression", [None, "gzip", "deflate"])
def test_large_requests_may_be_compressed(client, compression):
    x = noise(100_000, 2).round()
    reply = client.infer("pair", grpc_inputs(x=x), compression_algorithm=compression)
    np.testing.assert_array_equal(reply.as_numpy("a"), -x)


@pytest.mark.parametrize("compression", [None, "gzip"])
def test_a_message_past_the_limit_is_refused(client, compression):
    inputs = grpc_inputs(x=np.zeros(MAX_BODY, np.uint8))
    with refused("RESOURCE_EXHAUSTED"):
        client.infer("uint8", inputs, compression_algorithm=compression)


def test_a_stream_answers_in_order_and_outlives_its_errors(server):
    count = 600  # More than a stream has in flight.
    with client_of(server) as client:
        receive = open_stream(client)
        for i in range(count):
            model = "absent" if i % 100 == 7 else ("sum", "pair")[i % 2]
            inputs = grpc_inputs(x=floats([[i, 1]]))
            client.async_stream_infer(
                model, inputs, request_id=str(i), enable_empty_final_response=True
            )
        for i in range(count):
            result, error = receive()
            if i % 100 == 7:
                assert "'absent'" in error.message()
                continue
            reply = result.get_response()
            assert (reply.id, reply.parameters["triton_final_response"].bool_param) == (
                str(i),
                True,
            )
            assert result.as_numpy("ya"[i % 2]).tolist() == ([i + 1], [[-i, -1]])[i % 2]


def test_the_asyncio_clients_work(server):
    rows = [floats([[i, 1]]) for i in range(20)]

    async def requests():
        for x in rows:
            yield {"model_name": "sum", "inputs": grpc_inputs(x=x)}

    async def ask():
        async with (
            triton.aio.InferenceServerClient(address_of(server)) as rpc,
            tritonclient.http.aio.InferenceServerClient(f"127.0.0.1:{server.port}") as web,
        ):
            calls = [rpc.infer("sum", grpc_inputs(x=x)) for x in rows]
            calls += [web.infer("sum", triton_inputs({"x": x})) for x in rows]
            streamed = [result async for result, _ in rpc.stream_infer(requests())]
            return await asyncio.gather(*calls) + streamed

    assert [result.as_numpy("y").item() for result in asyncio.run(ask())] == [*range(1, 21)] * 3


X = {"name": "x", "datatype": "INT8", "shape": [1]}
ONE = {"contents": {"int_contents": [1]}}
RAW = {"raw_input_contents": [b"1"]}
MISTAKES = {
    "no data": (X, {}, "INT8 of shape [1] needs 1 values in int_contents, got 0"),
    "too big": (X | {"contents": {"int_contents": [128]}}, {}, "128, which INT8 can't hold"),
    "typed halves": (X | {"datatype": "FP16"}, {}, "FP16 can only be sent in raw_input_contents"),
    "no such type": (X | {"datatype": "i8"}, RAW, "there is no datatype 'i8'"),
    "typed and raw": (X | ONE, RAW, "contents as well as raw_input_contents"),
    "spare raw": (X, {"raw_input_contents": [b"1", b"2"]}, "has 2 entries, for 1 inputs"),
    "short raw": (X | {"shape": [2]}, RAW, "needs 2 bytes, got 1"),
    "negative shape": (X | {"shape": [-1]}, RAW, "input 'x'"),
    "huge shape": (X | {"shape": [2**62, 2**62]}, {}, "input 'x'"),
    "numeric lod": (X | {"parameters": {"lod": {"int64_param": 1}}}, RAW, "a string, got 1"),
    "priority": (X | ONE, {"parameters": {"priority": {"int64_param": -1}}}, "negative, got -1"),
    "version": (X | ONE, {"model_version": "new"}, "a version must be a number, got 'new'"),
    "long name": (X | ONE | {"name": "é" * 100_000}, {}, "there is no input"),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_is_named(channel, mistake):
    tensor, others, words = MISTAKES[mistake]
    with refused("INVALID_ARGUMENT", words):
        infer(channel, "int8", [tensor], **others)


def test_what_is_not_served_is_refused(client, channel):
    with refused("UNIMPLEMENTED", "sequence_id"):
        client.infer("sum", grpc_inputs(x=noise(1, 2)), sequence_id=3)
    with refused("UNIMPLEMENTED", "'TraceSetting'"):
        client.get_trace_settings()
    with refused("INVALID_ARGUMENT", "not a valid inference.ModelInferRequest"):
        channel.unary_unary(f"/{SERVICE}/ModelInfer")(b"\xff\xff")
    with refused("INVALID_ARGUMENT", "no request"):
        channel.stream_unary(f"/{SERVICE}/ModelInfer")(iter([]))


def test_health_is_checked_by_service(channel):
    check = channel.unary_unary("/grpc.health.v1.Health/Check")
    assert fields(check(b""), 1) == fields(check(text_field(1, SERVICE)), 1) == [1]
    with refused("NOT_FOUND", "'other'"):
        check(text_field(1, "other"))
    watch = channel.unary_stream("/grpc.health.v1.Health/Watch")(text_field(1, "other"))
    assert fields(next(watch), 1) == [3]
    watch.cancel()


@pytest.mark.parametrize("version", ["v1", "v1alpha"])
def test_reflection_describes_every_service_that_it_lists(channel, version):
    (listed,) = fields(reflect(channel, text_field(7, "*"), version), 6)
    names = [fields(service, 1)[0].decode() for service in fields(listed, 1)]
    assert {SERVICE, "grpc.health.v1.Health"} < set(names)
    assert all(reflected_messages(channel, name) for name in names)
    (error,) = fields(reflect(channel, text_field(4, "other"), version), 7)
    assert fields(error, 1) == [grpc.StatusCode.NOT_FOUND.value[0]]


def test_every_field_is_as_in_tritons_own_definition(channel):
    def compare(ours, theirs):
        for field in ours.fields:
            twin = theirs.fields_by_name[field.name]
            for aspect in ("number", "type", "is_repeated"):
                assert getattr(field, aspect) == getattr(twin, aspect), field.full_name
        for nested in ours.nested_types:
            compare(nested, theirs.nested_types_by_name[nested.name])

    for name, message in reflected_messages(channel, SERVICE).items():
        compare(message.DESCRIPTOR, getattr(service_pb2, name).DESCRIPTOR)
