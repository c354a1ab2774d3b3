"""How the time of `weir compare` grows with the number of operators."""

import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
import onnx.parser

from benchmarks.goals import Verdict

_SIZES = (500, 2000, 5000)
_ROUNDS = 3
_LINEAR_ENOUGH = 1.5


def measure(weir: Path) -> Iterator[Verdict]:
    with TemporaryDirectory() as scratch:
        seconds = [_time(weir, Path(scratch, str(size)), size) for size in _SIZES]
    growth = (seconds[-1] / _SIZES[-1]) / (seconds[0] / _SIZES[0])
    times = ", ".join(
        f"{each:.2f} s for {size}" for size, each in zip(_SIZES, seconds, strict=True)
    )
    goal = f"at most {_LINEAR_ENOUGH}x the time for each"
    yield Verdict(
        "Comparing more operators", goal, f"{growth:.2f}x: {times}", growth <= _LINEAR_ENOUGH
    )


def _time(weir: Path, folder: Path, size: int) -> float:
    """At its worst: no inner name is shared, the graphs differ, and so does every tensor."""
    dumps = [
        _dump(weir, folder / "a", size, 1.0, ""),
        _dump(weir, folder / "b", size, 1.1, "extra = Abs (x)"),
    ]

    def once() -> float:
        start = time.perf_counter()
        result = subprocess.run([weir, "compare", *dumps], stdout=subprocess.DEVNULL)
        if result.returncode != 1:
            raise subprocess.CalledProcessError(result.returncode, result.args)
        return time.perf_counter() - start

    return statistics.median(once() for _ in range(_ROUNDS))


def _dump(weir: Path, folder: Path, size: int, scale: float, extra: str) -> Path:
    folder.mkdir(parents=True)
    name = folder.name
    nodes = " ".join(f"{name}{i + 1} = Sin ({name}{i})" for i in range(size))
    header = '<ir_version: 10, opset_import: ["": 18]> chain (float[n] x) => (float[n] y)'
    text = f"{header} {{ {name}0 = Neg (x) {nodes} y = Neg ({name}{size}) {extra} }}"
    onnx.save(onnx.parser.parse_model(text), folder / "chain.onnx")
    np.save(folder / "x.npy", np.linspace(0, scale, 64, dtype=np.float32))
    inputs = ["--input", f"x={folder / 'x.npy'}", "--out", str(folder)]
    subprocess.check_output([weir, "probe", folder / "chain.onnx", *inputs])
    return folder
