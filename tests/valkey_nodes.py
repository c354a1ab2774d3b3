"""Runs Valkey on loopback, alone or as a cluster, and talks to it directly."""

import contextlib
import select
import socket
import subprocess
import threading
from pathlib import Path

from tests.server import wait_until

VALKEY = Path(__file__).parent.parent / ".env/native/bin/valkey-server"
SLOTS = 16384


class RefusedError(Exception):
    pass


def free_ports(count):
    with contextlib.ExitStack() as held:
        listeners = [
            held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [listener.getsockname()[1] for listener in listeners]


def encode(words):
    words = [word if isinstance(word, bytes) else str(word).encode() for word in words]
    return b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%s\r\n" % (len(w), w) for w in words)


def read_reply(stream):
    line = stream.readline()
    kind, rest = line[:1], line[1:-2]
    match kind:
        case b"+":
            return rest
        case b":":
            return int(rest)
        case b"$":
            return None if int(rest) < 0 else stream.read(int(rest) + 2)[:-2]
        case b"*":
            return [read_reply(stream) for _ in range(int(rest))]
    raise RefusedError(rest.decode())


class Node:
    """One server, which keeps its port and its folder across restarts."""

    def __init__(self, folder, *options, clustered=False):
        self.folder = folder
        self.port, self.bus_port = free_ports(2)
        self.url = f"127.0.0.1:{self.port}"
        self._options = ["--bind", "127.0.0.1", "--port", self.port, "--dir", folder, "--save", ""]
        self._options += ["--logfile", "log", "--appendonly", "yes", "--appendfsync", "no"]
        if clustered:
            self._options += ["--cluster-enabled", "yes", "--cluster-port", self.bus_port]
        self._options += options
        folder.mkdir(exist_ok=True)
        self.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def __call__(self, *words):
        return self.many([words])[0]

    def many(self, commands):
        with socket.create_connection(("127.0.0.1", self.port), timeout=300) as connection:
            connection.sendall(b"".join(map(encode, commands)))
            with connection.makefile("rb") as stream:
                return [read_reply(stream) for _ in commands]

    def start(self):
        self.process = subprocess.Popen([VALKEY, *map(str, self._options)])
        wait_until(self._answers)

    def _answers(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        try:
            return self("PING")
        except RefusedError as refusal:
            return str(refusal).startswith("NOAUTH")
        except ConnectionError:
            return False

    def kill(self):
        self.process.kill()
        self.process.wait()

    def info(self, field):
        lines = self("INFO", "everything").decode().splitlines()
        return next((line.split(":", 1)[1] for line in lines if line.startswith(f"{field}:")), None)

    @contextlib.contextmanager
    def set(self, option, value):
        before = self("CONFIG", "GET", option)[1]
        self("CONFIG", "SET", option, value)
        try:
            yield
        finally:
            self("CONFIG", "SET", option, before)


def slots_of(primary):
    return range(SLOTS * primary // 3, SLOTS * (primary + 1) // 3)


@contextlib.contextmanager
def cluster(folder, *options, spares=0):
    """Three primaries, and then any spare nodes, which have no slots."""
    with contextlib.ExitStack() as running:
        nodes = [
            running.enter_context(Node(folder / str(i), *options, clustered=True))
            for i in range(3 + spares)
        ]
        for i, node in enumerate(nodes):
            node("CLUSTER", "SET-CONFIG-EPOCH", i + 1)
            if i < 3:
                node("CLUSTER", "ADDSLOTSRANGE", slots_of(i)[0], slots_of(i)[-1])
            for other in nodes[:i]:
                node("CLUSTER", "MEET", "127.0.0.1", other.port, other.bus_port)
        wait_until_whole(nodes)
        yield nodes


def ask(nodes, *words):
    """Runs a command on whichever node has its key."""
    try:
        return nodes[0](*words)
    except RefusedError as refusal:
        [owner] = [node for node in nodes if str(refusal).endswith(node.url)]
        return owner(*words)


def wait_until_whole(nodes):
    wait_until(lambda: all(b"cluster_state:ok" in node("CLUSTER", "INFO") for node in nodes))


@contextlib.contextmanager
def moving(slots, source, target):
    """Within this the slots' keys have moved, so clients get ASK. After it they get MOVED."""
    source_id, target_id = source("CLUSTER", "MYID"), target("CLUSTER", "MYID")
    target.many([("CLUSTER", "SETSLOT", slot, "IMPORTING", source_id) for slot in slots])
    source.many([("CLUSTER", "SETSLOT", slot, "MIGRATING", target_id) for slot in slots])
    for keys in source.many([("CLUSTER", "GETKEYSINSLOT", slot, 1000) for slot in slots]):
        source("MIGRATE", "127.0.0.1", target.port, "", 0, 60_000, "KEYS", *keys)
    yield
    for node in (target, source):
        node.many([("CLUSTER", "SETSLOT", slot, "NODE", target_id) for slot in slots])


class Relay:
    """Stands before a node, and can hang up in place of passing on the reply to a script."""

    def __init__(self, node):
        self.lose_next_reply = False
        self._node = node
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._pass_on, args=[client], daemon=True).start()

    def _pass_on(self, client):
        server = socket.create_connection(("127.0.0.1", self._node.port))
        losing = False
        with client, server, contextlib.suppress(OSError):
            while True:
                source = select.select([client, server], [], [])[0][0]
                data = source.recv(1 << 16)
                if not data or (source is server and losing):
                    return
                if source is client and self.lose_next_reply and b"EVAL" in data:
                    losing, self.lose_next_reply = True, False
                (server if source is client else client).sendall(data)
