"""Weir and Valkey as stores of rows, and one client for both that only moves bytes."""

import json
import re
import select
import socket
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import NDArray

from benchmarks.cores import on_server_core
from benchmarks.errors import BenchmarkError
from benchmarks.process import HOST, free_port

Keys = NDArray[np.uint64]
Rows = NDArray[np.float32]

_VALKEY = Path(__file__).parent.parent / ".env/native/bin/valkey-server"
_CONNECTIONS = 4
_HTTP_HEAD = re.compile(rb"HTTP/1.1 200 .*?\ncontent-length: (\d+).*?\r\n\r\n", re.I | re.S)


@dataclass(frozen=True)
class Message:
    request: bytes
    reply_size: int | None = None  # Or else the reply is HTTP, and says.


@dataclass(frozen=True)
class Store:
    pid: int
    port: int

    def ask(self, message: Message) -> bytes:
        with socket.create_connection((HOST, self.port)) as connection:
            exchange = _Exchange(connection)
            exchange.send(message)
            while not exchange.receive():
                pass
            return bytes(exchange.buffer[: exchange.received])

    def rate(self, messages: Sequence[Message], seconds: float) -> float:
        """Replies a second, with one request always under way on each connection."""
        with ExitStack() as stack:
            upcoming, exchanges = cycle(messages), {}
            for _ in range(_CONNECTIONS):
                connection = stack.enter_context(socket.create_connection((HOST, self.port)))
                exchanges[connection] = _Exchange(connection)
                exchanges[connection].send(next(upcoming))
            start, replies = time.perf_counter(), 0
            while exchanges:
                for connection in select.select(exchanges, [], [])[0]:
                    if not exchanges[connection].receive():
                        continue
                    replies += 1
                    if time.perf_counter() - start < seconds:
                        exchanges[connection].send(next(upcoming))
                    else:
                        del exchanges[connection]
            return replies / (time.perf_counter() - start)


class _Exchange:
    def __init__(self, connection: socket.socket) -> None:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.settimeout(120)
        self.connection, self.buffer, self.received = connection, memoryview(bytearray(1 << 18)), 0
        self.size: int | None = None

    def send(self, message: Message) -> None:
        self.received, self.size = 0, message.reply_size
        self.connection.sendall(message.request)

    def receive(self) -> bool:
        """Whether the reply is now whole."""
        count = self.connection.recv_into(self.buffer[self.received :])
        self.received += count
        if self.size is None and (head := _HTTP_HEAD.match(self.buffer[: self.received])):
            self.size = head.end() + int(head[1])
        if count == 0 or self.size is None or self.received > self.size:
            raise BenchmarkError(f"a request failed: {bytes(self.buffer[:400])!r}")
        return self.received == self.size


class Weir(Store):
    def create(self, dim: int) -> None:
        self.ask(_http("PUT", "", json.dumps({"dim": dim}).encode(), "json"))

    def pull(self, keys: Keys, _dim: int) -> Message:
        return _http("POST", "/pull", keys.tobytes())

    def push(self, keys: Keys, rows: Rows) -> Message:
        return _http("POST", f"/push?keys={len(keys)}", keys.tobytes() + rows.tobytes())

    load = push

    def answer(self, rows: Rows) -> bytes:
        """How the reply to a pull of these rows ends."""
        return rows.tobytes() + b"\1" * len(rows)


class Valkey(Store):
    def pull(self, keys: Keys, dim: int) -> Message:
        request = b"*%d\r\n$4\r\nMGET\r\n" % (len(keys) + 1) + _strings(b"", keys)
        return Message(request, len(self.answer(np.empty((len(keys), dim), np.float32))))

    def push(self, keys: Keys, rows: Rows) -> Message:
        return Message(_strings(b"*3\r\n$3\r\nSET\r\n", keys, rows), len(b"+OK\r\n") * len(keys))

    def load(self, keys: Keys, rows: Rows) -> Message:
        request = b"*%d\r\n$4\r\nMSET\r\n" % (2 * len(keys) + 1) + _strings(b"", keys, rows)
        return Message(request, len(b"+OK\r\n"))

    def answer(self, rows: Rows) -> bytes:
        return b"*%d\r\n" % len(rows) + _strings(b"", rows)


def _http(method: str, path: str, body: bytes, kind: str = "octet-stream") -> Message:
    head = f"{method} /weir/tables/t{path} HTTP/1.1\r\nHost: {HOST}\r\n"
    head += f"Content-Type: application/{kind}\r\nContent-Length: {len(body)}\r\n\r\n"
    return Message(head.encode() + body)


def _strings(lead: bytes, *arrays: Keys | Rows) -> bytes:
    """For each row: `lead`, and then its bytes in each array as a RESP bulk string."""
    count = len(arrays[0])

    def repeated(text: bytes) -> NDArray[np.uint8]:
        return np.broadcast_to(np.frombuffer(text, np.uint8), (count, len(text)))

    columns = [repeated(lead)]
    for array in arrays:
        raw = array.reshape(count, -1).view(np.uint8)
        columns += [repeated(b"$%d\r\n" % raw.shape[1]), raw, repeated(b"\r\n")]
    return np.hstack(columns).tobytes()


@contextmanager
def weir(program: Path) -> Iterator[Weir]:
    port = free_port()
    with _running([program, "serve", "--http-port", str(port), "--grpc-port", "0"], port) as pid:
        yield Weir(pid, port)


@contextmanager
def valkey() -> Iterator[Valkey]:
    """It syncs before it replies, as Weir does. Its file is never rewritten, to its benefit."""
    port = free_port()
    options = ["--bind", HOST, "--port", str(port), "--save", "", "--appendonly", "yes"]
    options += ["--appendfsync", "always", "--auto-aof-rewrite-percentage", "0"]
    with _running([_VALKEY, *options], port) as pid:
        yield Valkey(pid, port)


@contextmanager
def _running(command: Sequence[str | Path], port: int) -> Iterator[int]:
    with TemporaryDirectory() as folder:
        with on_server_core():
            quiet = subprocess.DEVNULL
            process = subprocess.Popen(command, cwd=folder, stdout=quiet, stderr=quiet)
        try:
            while not _listening(port):
                if process.poll() is not None:
                    raise BenchmarkError(f"{command[0]} exited with status {process.returncode}")
                time.sleep(0.05)
            yield process.pid
        finally:
            process.kill()
            process.wait()


def _listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0
