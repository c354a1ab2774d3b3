"""The command line of each server."""

import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from benchmarks import models
from benchmarks.peers import infinity, triton_layout
from benchmarks.peers.settings import Settings, to_environment
from benchmarks.process import HOST, Command, Server, free_port
from benchmarks.workloads import GRPC, Texts, Workload

WEIR = "weir"
TRITON = "triton"
INFINITY = "infinity"


def weir(binary: Path, *flags: str) -> Server:
    """Weir on its defaults, which include the audit."""
    return Server(WEIR, partial(_weir, binary, flags=flags))


def weir_for_text(binary: Path) -> Server:
    """The same, given MiniLM by its name on the hub, so that it has the tokenizer too."""
    return Server(WEIR, lambda _file, port: _weir(binary, models.minilm_on_hub(), port))


def peer(name: str, settings: Settings) -> Server:
    return Server(name, partial(_PEER_COMMANDS[name], settings))


def peers_for(workload: Workload) -> tuple[str, ...]:
    if workload is GRPC:
        return (TRITON,)
    return (INFINITY,) if isinstance(workload, Texts) else TENSOR_PEERS


def _weir(binary: Path, model: Path | str, port: int, flags: Sequence[str] = ()) -> Command:
    grpc_port = free_port()
    ports = ["--http-port", str(port), "--grpc-port", str(grpc_port)]
    return Command([binary, "serve", model, *ports, *flags], grpc_port=grpc_port)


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
    grpc_port = free_port()
    options = [
        f"--model-repository={triton_layout.model_repository(model, settings)}",
        f"--backend-directory={triton_layout.backend_directory()}",
        f"--http-address={HOST}",
        f"--http-port={port}",
        "--http-thread-count=1",
        f"--grpc-address={HOST}",
        f"--grpc-port={grpc_port}",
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
        grpc_port=grpc_port,
    )


_PEER_COMMANDS = {
    "fastapi": _fastapi,
    "mosec": _mosec,
    TRITON: _triton,
    INFINITY: infinity.command,
}
PEERS = tuple(_PEER_COMMANDS)
TENSOR_PEERS = tuple(peer for peer in PEERS if peer != INFINITY)
