"""The gRPC server's life: calls that are given up, keys, TLS, limits and stopping."""

import socket

import grpc
import pytest
import tritonclient.grpc as triton
from tritonclient.grpc import service_pb2, service_pb2_grpc

from tests import graphs
from tests.graphs import floats, integers, save
from tests.grpc_clients import (
    address_of,
    channel_to,
    client_of,
    fields,
    grpc_inputs,
    open_stream,
    refused,
)
from tests.server import run_weir, wait_until
from tests.test_queueing import Busy


def row(value):
    return grpc_inputs(x=floats([[value]]), spins=integers(0))


@pytest.fixture
def model(tmp_path):
    return save(tmp_path, "m", graphs.SPINNING_SUM)


@pytest.fixture
def busy(serve, model):
    scene = Busy(serve(model, "--workers", 1))
    with client_of(scene.server) as scene.client:
        yield scene
        scene.release()


def test_calls_that_are_given_up_are_never_executed(busy):
    client = busy.client
    with refused("DEADLINE_EXCEEDED", "timeout of 50 ms expired in the queue"):
        client.infer("m", row(1), timeout=50_000)
    with refused("DEADLINE_EXCEEDED"):
        client.infer("m", row(1), client_timeout=0.2)
    busy.wait_for_queue(0)

    call = client.async_infer("m", row(1), lambda result, error: None)
    busy.wait_for_queue(1)
    call.cancel()
    busy.wait_for_queue(0)

    open_stream(client)
    for value in range(3):
        client.async_stream_infer("m", row(value))
    busy.wait_for_queue(3)
    client.stop_stream(cancel_requests=True)
    busy.wait_for_queue(0)

    busy.release()
    assert client.infer("m", row(2)).as_numpy("y").tolist() == [2]
    assert busy.server.batch_sizes("m") == {1: 1}


def test_a_stream_has_at_most_256_requests_in_flight(busy):
    receive = open_stream(busy.client)
    for value in range(300):
        busy.client.async_stream_infer("m", row(value))
    wait_until(lambda: busy.server.status("m")["queued"] >= 256)
    assert busy.client.is_server_live()  # By now the rest have arrived.
    assert busy.server.status("m")["queued"] == 256
    busy.release()
    assert [receive()[0].as_numpy("y").item() for _ in range(300)] == [*range(300)]


def test_stopping_answers_what_was_accepted_and_ends_streams(busy):
    server = busy.server
    with channel_to(server) as channel, client_of(server) as idle:
        health = channel.unary_stream("/grpc.health.v1.Health/Watch")(b"")
        assert fields(next(health), 1) == [1]
        receive, receive_idle = open_stream(busy.client), open_stream(idle)
        idle.async_stream_infer("absent", row(0))
        receive_idle()
        busy.client.async_stream_infer("m", row(1))
        answers = []
        idle.async_infer("m", row(2), lambda result, error: answers.append(error or result))
        busy.wait_for_queue(2)

        server.process.terminate()
        assert fields(next(health), 1) == [2]
        busy.release()
        assert receive()[0].as_numpy("y").tolist() == [1]
        assert wait_until(lambda: answers)[0].as_numpy("y").tolist() == [2]
        assert receive()[1].status() == receive_idle()[1].status() == "StatusCode.UNAVAILABLE"
        assert server.process.wait(60) == 0


def test_each_method_asks_for_its_key(serve, model):
    server = serve(model, "--api-key", "user", "--admin-key", "root")
    user, admin = {"authorization": "Bearer user"}, {"x-api-key": "root"}
    placed = triton.InferRequestedOutput("y")
    placed.set_shared_memory("r", 4)
    with client_of(server) as client, channel_to(server) as channel:
        assert client.is_server_live()
        assert client.is_server_ready()
        stub = service_pb2_grpc.GRPCInferenceServiceStub(channel)
        for method in service_pb2.DESCRIPTOR.services_by_name["GRPCInferenceService"].methods:
            if method.name.startswith(("Model", "ServerMetadata")):
                with refused("UNAUTHENTICATED", "the request has no key"):
                    channel.unary_unary(f"/{method.containing_service.full_name}/{method.name}")(
                        b""
                    )
            elif method.name.startswith(("Repository", "System")):
                request = getattr(service_pb2, method.input_type.name)()
                with refused("PERMISSION_DENIED", "admin key"):
                    getattr(stub, method.name)(request, metadata=user.items())
        with refused("UNAUTHENTICATED", "the key is wrong"):
            client.infer("m", row(1), headers={"x-api-key": "use"})
        with refused("PERMISSION_DENIED"):
            client.infer("m", row(1), headers=user, parameters={"probe": True})
        with refused("PERMISSION_DENIED"):
            client.infer("m", row(1), outputs=[placed], headers=user)

        assert client.infer("m", row(1), headers=user).as_numpy("y").tolist() == [1]
        assert client.get_model_repository_index(headers=admin).models[0].name == "m"


def test_tls_is_spoken_and_plain_text_is_not(serve, model, identity):
    certificate, key = identity
    server = serve(model, "--tls-cert", certificate, "--tls-key", key)
    with triton.InferenceServerClient(
        address_of(server), ssl=True, root_certificates=certificate
    ) as client:
        assert client.infer("m", row(1)).as_numpy("y").tolist() == [1]
    with client_of(server) as plain, refused("UNAVAILABLE"):
        plain.is_server_live()


def test_connections_past_the_limit_are_closed(serve, model):
    server = serve(model, "--max-connections", 2)
    apart = [("grpc.use_local_subchannel_pool", 1)]
    channels = [grpc.insecure_channel(address_of(server), apart) for _ in range(3)]
    first, second, third = (each.unary_unary("/grpc.health.v1.Health/Check") for each in channels)
    assert first(b"") == second(b"")
    with refused("UNAVAILABLE"):
        third(b"")
    channels[0].close()
    assert third(b"", wait_for_ready=True, timeout=300) == second(b"")


def test_a_port_that_is_taken_is_an_error(model):
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as taken:
        port = taken.getsockname()[1]
        result = run_weir("serve", model, "--http-port", 0, "--grpc-port", port)
    assert result.returncode == 2
    assert f"can't listen for gRPC on 127.0.0.1:{port}" in result.stderr
