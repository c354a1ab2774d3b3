"""Servers of the Open Inference Protocol that are not Weir. Their model `m` negates its input."""

import contextlib
import itertools
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import grpc
import numpy as np
from tritonclient.grpc import service_pb2, service_pb2_grpc

INPUT = {"name": "x", "datatype": "FP32", "shape": [-1, 2]}


class HttpMock(ThreadingHTTPServer):
    """Answers one JSON request at a time. `tamper(number, reply)` may delay or change the reply,
    and may return a status."""

    request_queue_size = 512

    def __init__(self, tamper=lambda number, reply: None, framing="length"):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.tamper, self.framing = tamper, framing
        self.numbers, self.turn, self.received = itertools.count(), threading.Lock(), []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A client that hangs up is no news."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self._reply(200, {"name": "m", "inputs": [INPUT]})

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        inputs = json.loads(body).get("inputs", [])
        reply = {"outputs": [x | {"name": "y", "data": [-v for v in x["data"]]} for x in inputs]}
        with self.server.turn:
            self.server.received.append((self.path, body))
            status = self.server.tamper(next(self.server.numbers), reply)
        self._reply(status or 200, reply)

    def _reply(self, status, message):
        body = json.dumps(message).encode()
        self.send_response(status)
        if self.server.framing == "length":
            self.send_header("Content-Length", len(body))
        elif self.server.framing == "chunks":
            self.send_header("Transfer-Encoding", "chunked")
            body = b"".join(b"%x\r\n%s\r\n" % (len(p), p) for p in (body[:9], body[9:], b""))
        else:
            self.close_connection = True
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class _TypedContents(service_pb2_grpc.GRPCInferenceServiceServicer):
    def ModelMetadata(self, request, context):
        return service_pb2.ModelMetadataResponse(name="m", inputs=[INPUT])

    def ModelInfer(self, request, context):
        y = -np.frombuffer(request.raw_input_contents[0], np.float32)
        output = INPUT | {"name": "y", "shape": request.inputs[0].shape}
        return service_pb2.ModelInferResponse(outputs=[output | {"contents": {"fp32_contents": y}}])


@contextlib.contextmanager
def grpc_mock():
    """Yields the URL of a server that answers in typed fields, where Weir answers in raw bytes."""
    server = grpc.server(ThreadPoolExecutor(2))
    service_pb2_grpc.add_GRPCInferenceServiceServicer_to_server(_TypedContents(), server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        yield f"grpc://127.0.0.1:{port}"
    finally:
        server.stop(0).wait()
