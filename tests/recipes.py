"""Writes recipes, runs `weir bench` on them, and reads what it leaves."""

import contextlib
import json
import os
import subprocess
from pathlib import Path

from tests.server import WEIR


def write(path, text, *, executable=False):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    if executable:
        path.chmod(0o755)
    return path


def write_recipe(root, script, **settings):
    write(root / "models/Net/pytorch/scripts/run.sh", script)
    write(root / "yaml/Net.yaml", json.dumps({"pytorch_config": settings}, indent=1))


@contextlib.contextmanager
def start_bench(root, *arguments, prefix=(), **variables):
    with subprocess.Popen(
        [*prefix, WEIR, "bench", *map(str, arguments)],
        cwd=root,
        env=os.environ | variables,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    ) as process:
        try:
            yield process
        finally:
            process.terminate()


def bench(root, *arguments, **options):
    with start_bench(root, *arguments, **options) as process:
        output = process.communicate(timeout=1800)
        return subprocess.CompletedProcess(process.args, process.returncode, *output)


class Run:
    """The folder of the run that a finished `weir bench` names."""

    def __init__(self, finished, status=0):
        assert finished.returncode == status, finished.stdout + finished.stderr
        self.folder = Path(finished.stdout.rpartition("Logs and result: ")[2].strip())
        self.json = json.loads((self.folder / "result.json").read_text())
        self.figures = {figure["name"]: figure["value"] for figure in self.json["figures"]}

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()


def alive(pid):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    return False
