"""How ranks find each other, for frameworks that need more than MASTER_ADDR and MASTER_PORT."""

import contextlib
import os
import socket
import time

PATIENCE_S = 600


def addresses(rank: int, ranks: int) -> list[str]:
    """A host and a free port for each rank, in order. Every rank gets the same list."""
    host, port = os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"])
    if rank == 0:
        return _collect(host, port, ranks)
    with connect(host, port) as link, link.makefile("rw") as stream:
        print(rank, f"{link.getsockname()[0]}:{_free_port()}", file=stream, flush=True)
        return stream.readline().split()


def _collect(host: str, port: int, ranks: int) -> list[str]:
    with socket.create_server((host, port)) as server, contextlib.ExitStack() as stack:
        server.settimeout(PATIENCE_S)
        links = [stack.enter_context(server.accept()[0]) for _ in range(1, ranks)]
        streams = [stack.enter_context(link.makefile("rw")) for link in links]
        found = dict(stream.readline().split() for stream in streams)
        everyone = [f"{host}:{_free_port()}", *(found[str(rank)] for rank in range(1, ranks))]
        for stream in streams:
            print(*everyone, file=stream, flush=True)
    return everyone


def connect(host: str, port: int) -> socket.socket:
    """Waits for rank 0 to listen."""
    deadline = time.monotonic() + PATIENCE_S
    while time.monotonic() < deadline:
        with contextlib.suppress(ConnectionRefusedError):
            return socket.create_connection((host, port), PATIENCE_S)
        time.sleep(0.1)
    raise SystemExit(f"rank 0 did not listen at {host}:{port} within {PATIENCE_S} s")


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("", 0))
        return int(probe.getsockname()[1])
