"""Sends load through `weir bench load`: each client asks again as soon as it is answered."""

import json
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.errors import BenchmarkError


@dataclass(frozen=True)
class Figures:
    """What a timed run yields."""

    rate: float  # Requests a second.
    latency_ms: float  # The median. In process nothing queues, so it is the time of one call.

    def __str__(self) -> str:
        return f"{self.rate:,.1f}/s, {self.latency_ms:,.3f} ms"


@dataclass(frozen=True)
class Load:
    """Bodies are JSON with no newline, and any status but 200 is an error."""

    weir: Path

    def cycle(self, url: str, bodies: Sequence[bytes], clients: int, seconds: int) -> Figures:
        """Posts `bodies` over and over for `seconds`, after one second that is not measured."""
        with self._posting(url, bodies, clients, *lasting(seconds)) as result:
            return _figures(result)

    def run_through(self, url: str, bodies: Sequence[bytes], clients: int) -> Figures:
        """Posts each body once, in order, and waits for every answer.

        A run that stopped on a timer would reward a server for answering the short requests first.
        """
        with self._posting(url, bodies, clients, *_once(bodies)) as result:
            return _figures(result)

    def replies(self, url: str, bodies: Sequence[bytes], clients: int) -> list[bytes]:
        """The same, for the replies in the order of `bodies`."""
        with self._posting(url, bodies, clients, *_once(bodies), "--keep-replies") as result:
            return [(result / f"replies/{index}").read_bytes() for index in range(len(bodies))]

    def measure(self, url: str, *flags: str) -> Figures:
        with self._running(url, flags) as result:
            return _figures(result)

    @contextmanager
    def _posting(
        self, url: str, bodies: Sequence[bytes], clients: int, *flags: str
    ) -> Iterator[Path]:
        with TemporaryDirectory() as scratch:
            file = Path(scratch, "bodies.jsonl")
            file.write_bytes(b"\n".join(bodies))
            given = [f"--bodies={file}", f"--concurrency={clients}", *flags]
            with self._running(url, given) as result:
                yield result

    @contextmanager
    def _running(self, url: str, flags: Sequence[str]) -> Iterator[Path]:
        with TemporaryDirectory() as results:
            command = [str(self.weir), "bench", "load", url, "--timeout=120", *flags]
            run = subprocess.run([*command, "--results", results], capture_output=True, text=True)
            if run.returncode != 0:
                raise BenchmarkError(f"the load on {url} failed: {run.stdout or run.stderr}")
            (result,) = Path(results).iterdir()
            yield result


def lasting(seconds: int) -> list[str]:
    """Flags for exactly this long, stable or not, so that all contenders get the same."""
    return ["--warm-up=1", f"--duration={seconds}", f"--max-duration={seconds}"]


def _once(bodies: Sequence[bytes]) -> list[str]:
    return ["--warm-up=0", f"--queries={len(bodies)}"]


def _figures(result: Path) -> Figures:
    figures = json.loads((result / "result.json").read_text())["figures"]
    values = {figure["name"]: figure["value"] for figure in figures}
    return Figures(values["throughput"], values["p50 latency"])
