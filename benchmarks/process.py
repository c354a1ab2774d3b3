"""Starts a server on its core, waits until it is ready, and leaves nothing of it behind."""

import http.client
import os
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import CACHE
from benchmarks.cores import on_server_core
from benchmarks.errors import BenchmarkError

HOST = "127.0.0.1"
_START_SECONDS = 120
_POLL_SECONDS = 0.002  # The resolution of a start-up time.
_STOP_SECONDS = 3
_CHILDREN_SECONDS = 0.5


@dataclass(frozen=True)
class Command:
    arguments: Sequence[str | Path]
    environment: Mapping[str, str] = field(default_factory=dict)
    ready_path: str = "/v2/health/ready"
    folder: Path | None = None  # To run it in.
    grpc_port: int | None = None
    one_core: bool = True


@dataclass(frozen=True)
class Server:
    """How to serve any model: `command` takes the model's file and a port for HTTP."""

    name: str
    command: Callable[[Path, int], Command]


@dataclass(frozen=True)
class Endpoint:
    pid: int
    port: int
    model_name: str
    startup_ms: float  # From starting the process until it was ready.
    grpc_port: int | None

    @property
    def infer_url(self) -> str:
        return self.url(f"/v2/models/{self.model_name}/infer")

    def url(self, path: str) -> str:
        return f"http://{HOST}:{self.port}{path}"

    def processes(self) -> list[Path]:
        """The folders in /proc of the server and of its children."""
        found = [Path(f"/proc/{self.pid}")]
        for folder in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if (folder / "stat").read_text().rpartition(") ")[2].split()[1] == str(self.pid):
                    found.append(folder)
        return found

    def megabytes(self, field: str) -> float:
        """A figure of /proc's, summed over those processes."""
        texts = ((folder / "status").read_text() for folder in self.processes())
        return sum(int(text.partition(f"{field}:")[2].split()[0]) for text in texts) * 1024 / 1e6

    def get(self, path: str) -> bytes:
        return _get(self.port, path)


@contextmanager
def serving(server: Server, model: Path) -> Iterator[Endpoint]:
    port = free_port()
    command = server.command(model, port)
    log_path = CACHE / f"{server.name}.log"
    with log_path.open("w") as log, TemporaryDirectory() as scratch:
        environment = {**os.environ, **command.environment, "TMPDIR": scratch}
        with on_server_core() if command.one_core else nullcontext():
            start = time.perf_counter()
            process = subprocess.Popen(
                command.arguments,
                cwd=command.folder,
                env=environment,
                stdout=log,
                stderr=log,
                process_group=0,
            )
        try:
            _wait_until_ready(process, port, command.ready_path)
            startup_ms = (time.perf_counter() - start) * 1000
            yield Endpoint(process.pid, port, model.stem, startup_ms, command.grpc_port)
        except BenchmarkError as error:
            raise BenchmarkError(f"{server.name}: {error} (its log is {log_path})") from error
        finally:
            _stop(process)


def free_port() -> int:
    with socket.create_server((HOST, 0)) as listener:
        return int(listener.getsockname()[1])


def _get(port: int, path: str) -> bytes:
    try:
        with closing(http.client.HTTPConnection(HOST, port, timeout=10)) as connection:
            connection.request("GET", path)
            response = connection.getresponse()
            if response.status != 200:
                raise BenchmarkError(f"GET {path} gave {response.status}")
            return response.read()
    except (OSError, http.client.HTTPException) as error:
        raise BenchmarkError(f"GET {path} failed: {error!r}") from error


def _wait_until_ready(process: subprocess.Popen[bytes], port: int, path: str) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while time.monotonic() < deadline:
        if process.poll() is not None:
            raise BenchmarkError(f"exited with status {process.returncode} before it was ready")
        with suppress(BenchmarkError):
            _get(port, path)
            return
        time.sleep(_POLL_SECONDS)
    raise BenchmarkError(f"not ready after {_START_SECONDS} s")


def _stop(process: subprocess.Popen[bytes]) -> None:
    # Asked first, so that it can remove its shared memory.
    process.terminate()
    with suppress(subprocess.TimeoutExpired):
        process.wait(_STOP_SECONDS)
    process.kill()
    process.wait()
    # Then its children, among which Python's resource tracker still has semaphores to remove.
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGTERM)
        time.sleep(_CHILDREN_SECONDS)
        os.killpg(process.pid, signal.SIGKILL)
