"""The command line of each server."""

import sys
from functools import partial
from pathlib import Path

from benchmarks.peers import triton_layout
from benchmarks.peers.settings import Settings, to_environment
from benchmarks.process import HOST, Command, Server

WEIR = "weir"


def weir(binary: Path) -> Server:
    """Weir on its defaults, which include the audit."""
    return Server(
        WEIR, lambda model, port: Command([binary, "serve", model, "--http-port", str(port)])
    )


def peer(name: str, settings: Settings) -> Server:
    return Server(name, partial(_PEER_COMMANDS[name], settings))


def _fastapi(settings: Settings, model: Path, port: int) -> Command:
    options = [
        f"--host={HOST}",
        f"--port={port}",
        "--loop=uvloop",
        "--http=httptools",
        "--no-access-log",
        "--no-proxy-headers",
        "--no-server-header",
        "--timeout-keep-alive=120",
    ]
    return Command(
        [sys.executable, "-m", "uvicorn", "benchmarks.peers.fastapi_server:app", *options],
        to_environment(model, settings),
    )


def _mosec(settings: Settings, model: Path, port: int) -> Command:
    options = [f"--address={HOST}", f"--port={port}", "--timeout=120000", "--log-level=warning"]
    return Command(
        [sys.executable, "-m", "benchmarks.peers.mosec_server", *options],
        to_environment(model, settings),
        ready_path="/",
    )


def _triton(settings: Settings, model: Path, port: int) -> Command:
    options = [
        f"--model-repository={triton_layout.model_repository(model, settings)}",
        f"--backend-directory={triton_layout.backend_directory()}",
        f"--http-address={HOST}",
        f"--http-port={port}",
        "--http-thread-count=1",
        "--allow-grpc=false",
        "--allow-metrics=false",
        "--disable-auto-complete-config",
    ]
    # The backend embeds Python, and has to be pointed at this one and at this package.
    interpreter = {
        "LD_LIBRARY_PATH": f"{sys.base_prefix}/lib",
        "PYTHONHOME": sys.base_prefix,
        "PYTHONPATH": str(Path(__file__).resolve().parents[1]),
    }
    return Command(
        [triton_layout.BINARY, *options],
        to_environment(model, settings) | interpreter,
    )


_PEER_COMMANDS = {"fastapi": _fastapi, "mosec": _mosec, "triton": _triton}
PEERS = tuple(_PEER_COMMANDS)
