"""Lays out the folders that the tritonserver binary in the nvidia-pytriton wheel runs from.

The wheel has only the Python backend. Loading a model straight into that backend saves the hop to
another process that PyTriton's own proxy model would add.
"""

import shutil
import sysconfig
from pathlib import Path
from typing import Any

from benchmarks import CACHE
from benchmarks.peers.settings import Settings
from benchmarks.runtime import Runtime

_HOME = Path(sysconfig.get_path("platlib")) / "pytriton" / "tritonserver"
_TYPES = {"tensor(float)": "TYPE_FP32", "tensor(int64)": "TYPE_INT64"}

BINARY = _HOME / "bin" / "tritonserver"


def backend_directory() -> Path:
    """The wheel's backend, joined by the one of its stubs that suits this Python."""
    folder = _empty(CACHE / "triton" / "backends") / "python"
    folder.mkdir()
    stubs = _HOME / "python_backend_stubs" / sysconfig.get_python_version()
    for file in (*(_HOME / "backends" / "python").glob("*.*"), *stubs.iterdir()):
        (folder / file.name).symlink_to(file)
    return folder.parent


def model_repository(model: Path, settings: Settings) -> Path:
    folder = _empty(CACHE / "triton" / "models") / model.stem
    (folder / "1").mkdir(parents=True)
    (folder / "1" / "model.py").symlink_to(Path(__file__).with_name("triton_model.py"))
    (folder / "config.pbtxt").write_text(_config(Runtime(model), settings))
    return folder.parent


def _empty(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def _config(runtime: Runtime, settings: Settings) -> str:
    lines = [
        'backend: "python"',
        f"max_batch_size: {settings.max_batch}",
        "instance_group { kind: KIND_CPU count: 1 }",
        # Without allow_ragged_batch, only neighbours of the same length would share a batch.
        *(f"input {{ {_fields(tensor)} allow_ragged_batch: true }}" for tensor in runtime.inputs),
        *(f"output {{ {_fields(tensor)} }}" for tensor in runtime.outputs),
    ]
    return "\n".join([*lines, batching(settings)])


def batching(settings: Settings) -> str:
    delay = f"max_queue_delay_microseconds: {settings.wait_ms * 1000}"
    return f"dynamic_batching {{ {delay} }}" if settings.max_batch > 1 else ""


def _fields(tensor: Any) -> str:
    dims = [size if isinstance(size, int) else -1 for size in tensor.shape[1:]]
    return f'name: "{tensor.name}" data_type: {_TYPES[tensor.type]} dims: {dims}'
