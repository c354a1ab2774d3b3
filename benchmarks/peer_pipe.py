"""Calls the methods of an object in .env/reference, where the peers' libraries are."""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from benchmarks import CACHE
from benchmarks.cores import on_server_core
from benchmarks.errors import BenchmarkError

ROOT = Path(__file__).resolve().parents[1]
_NO_TELEMETRY = {"OPENVINO_TELEMETRY_OPTOUT": "1", "NNCF_CI": "1", "ORT_DISABLE_TELEMETRY": "1"}

Ask = Callable[..., Any]  # Takes the name of a method, and its keywords.


@contextmanager
def peer_in(module: str, argument: str) -> Iterator[Ask]:
    """Runs a module that calls answer_for(), on the server's core."""
    CACHE.mkdir(parents=True, exist_ok=True)
    log_path = CACHE / "peers.log"
    with log_path.open("w") as log, on_server_core():
        process = subprocess.Popen(
            [ROOT / ".env/reference/bin/python", "-m", module, argument],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
            cwd=ROOT,
            env=os.environ | _NO_TELEMETRY,
        )

    def ask(method: str, **arguments: object) -> Any:
        print(json.dumps([method, arguments]), file=process.stdin, flush=True)
        if not (reply := process.stdout and process.stdout.readline()):
            raise BenchmarkError(f"the peers failed in {method} (their log is {log_path})")
        return json.loads(reply)

    with process:
        try:
            yield ask
        finally:
            process.kill()


def answer_for(make: Callable[[str], object]) -> None:
    """The other end. Answers a line of JSON with another."""
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # The libraries print.
    peer = make(sys.argv[1])
    for line in sys.stdin:
        method, arguments = json.loads(line)
        print(json.dumps(getattr(peer, method)(**arguments)), file=replies, flush=True)
