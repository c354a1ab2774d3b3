"""Ways to call a server over gRPC."""

import contextlib
import queue

import grpc
import pytest
import tritonclient.grpc as triton
from google.protobuf import descriptor_pb2, descriptor_pool, empty_pb2, message_factory
from google.protobuf.unknown_fields import UnknownFieldSet
from tritonclient.utils import InferenceServerException, np_to_triton_dtype


def address_of(server):
    return f"127.0.0.1:{server.grpc_port}"


def client_of(server):
    return triton.InferenceServerClient(address_of(server))


def channel_to(server):
    return grpc.insecure_channel(address_of(server))


def grpc_inputs(**arrays):
    return [
        triton.InferInput(name, x.shape, np_to_triton_dtype(x.dtype)).set_data_from_numpy(x)
        for name, x in arrays.items()
    ]


@contextlib.contextmanager
def refused(code, words=""):
    """Expects a status, from tritonclient or from a plain channel."""
    with pytest.raises((InferenceServerException, grpc.RpcError)) as raised:
        yield
    error = raised.value
    plain = isinstance(error, grpc.RpcError)
    status, message = (error.code(), error.details()) if plain else (error.status(), str(error))
    assert str(status) == f"StatusCode.{code}", message
    assert words in message


def open_stream(client, **options):
    """Gives a function that waits for the stream's next result and error."""
    arrived = queue.Queue()
    client.start_stream(lambda result, error: arrived.put((result, error)), **options)
    return lambda: arrived.get(timeout=300)


def fields(message, number):
    """Reads a message by its field numbers alone, so as not to trust Weir's definitions."""
    unknown = UnknownFieldSet(empty_pb2.Empty.FromString(message))
    return [field.data for field in unknown if field.field_number == number]


def text_field(number, text):
    return bytes([number << 3 | 2, len(text)]) + text.encode()


def reflect(channel, request, version="v1"):
    method = f"/grpc.reflection.{version}.ServerReflection/ServerReflectionInfo"
    (reply,) = channel.stream_stream(method)(iter([request]))
    return reply


def reflected_messages(channel, service):
    """The classes of the messages that are defined beside `service`, by their short names."""
    (found,) = fields(reflect(channel, text_field(4, service)), 4)
    pool = descriptor_pool.DescriptorPool()
    for file in reversed(fields(found, 1)):
        pool.Add(descriptor_pb2.FileDescriptorProto.FromString(file))
    messages = pool.FindServiceByName(service).file.message_types_by_name
    return {name: message_factory.GetMessageClass(each) for name, each in messages.items()}
