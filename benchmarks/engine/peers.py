"""This end of peer_process."""

import json
import os
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from benchmarks import CACHE
from benchmarks.cores import on_server_core
from benchmarks.engine.subjects import Subject
from benchmarks.errors import BenchmarkError

ROOT = Path(__file__).resolve().parents[2]
_NO_TELEMETRY = {"OPENVINO_TELEMETRY_OPTOUT": "1", "NNCF_CI": "1", "ORT_DISABLE_TELEMETRY": "1"}

Ask = Callable[..., Any]  # Takes the name of a method of peer_process.Peers, and its keywords.


@contextmanager
def peers_of(subject: Subject) -> Iterator[Ask]:
    """On the server's core."""
    command = [str(ROOT / ".env/reference/bin/python"), "-m", f"{__package__}.peer_process"]
    CACHE.mkdir(parents=True, exist_ok=True)
    log_path = CACHE / "engine-peers.log"
    with log_path.open("w") as log, on_server_core():
        process = subprocess.Popen(
            [*command, subject.title],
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
