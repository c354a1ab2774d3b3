"""Python models beside Triton's own Python backend, and streams of Silero VAD."""

import json
import shutil
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import models, servers, wheels
from benchmarks.errors import BenchmarkError
from benchmarks.goals import Verdict
from benchmarks.load import Figures, Load
from benchmarks.peers import triton_layout
from benchmarks.peers.settings import Settings
from benchmarks.process import Command, Server, serving
from benchmarks.protocol import decode_reply, encode_request
from benchmarks.runtime import Runtime
from benchmarks.workloads import PERCEPTRON

_CLIENTS = 64
_TITLES = {"before": "A small script", "all": "Script, model, script"}
# Triton counts at the best of these. Weir gets the first.
_SETTINGS = [Settings(64, wait_ms=0, merge=True), Settings(32, wait_ms=2, merge=True), Settings(1)]


def measure(weir: Path, repeats: int, seconds: int) -> Iterator[Verdict]:
    yield from _beside_triton(weir, repeats, seconds)
    yield _streams(weir, repeats, seconds)


def _lay_out(settings: Settings, native: bool) -> Path:
    """Triton has only its Python backend, so there a script runs the perceptron."""
    root = triton_layout.model_repository(models.perceptron(), settings)
    if native:
        (root / "perceptron/config.pbtxt").unlink()
        (root / "perceptron/1/model.py").unlink()
        shutil.copy(models.perceptron(), root / "perceptron/1/model.onnx")
    widths = {"before": models.PERCEPTRON_WIDTHS[0], "after": models.PERCEPTRON_WIDTHS[-1]}
    for name, width in widths.items():
        (root / name / "1").mkdir(parents=True)
        shutil.copy(Path(__file__).parent / "peers/small_script.py", root / name / "1/model.py")
        config = f'backend: "python" {_tensors(settings, width, width)} '
        config += triton_layout.batching(settings)
        (root / name / "config.pbtxt").write_text(config)
    steps = "".join(
        f'step {{ model_name: "{name}" model_version: -1 '
        f'input_map {{ key: "x" value: "{x}" }} output_map {{ key: "y" value: "{y}" }} }}'
        for name, x, y in (("before", "x", "a"), ("perceptron", "a", "b"), ("after", "b", "y"))
    )
    (root / "all/1").mkdir(parents=True)
    config = f'platform: "ensemble" {_tensors(settings, *widths.values())} '
    config += f"ensemble_scheduling {{ {steps} }}"
    (root / "all/config.pbtxt").write_text(config)
    return root


def _tensors(settings: Settings, before: int, after: int) -> str:
    return (
        f"max_batch_size: {settings.max_batch} "
        f'input {{ name: "x" data_type: TYPE_FP32 dims: {before} }} '
        f'output {{ name: "y" data_type: TYPE_FP32 dims: {after} }}'
    )


def _triton(settings: Settings, model: Path, port: int) -> Command:
    command = servers.peer(servers.TRITON, settings).command(model, port)
    _lay_out(settings, native=False)  # In the place where the command has put the perceptron alone.
    return command


def _weir(binary: Path, native: bool, model: Path, port: int) -> Command:
    given = servers.peer(servers.TRITON, _SETTINGS[0]).command(model, port).environment
    command = servers.weir(binary).command(_lay_out(_SETTINGS[0], native), port)
    return replace(command, environment={**given, "WEIR_PYTHON": sys.executable})


def _run(load: Load, server: Server, seconds: int) -> dict[tuple[str, int], Figures]:
    requests = list(PERCEPTRON.requests(256, seed=0))
    bodies = [encode_request(each) for each in requests]
    expected = {"before": np.tanh(requests[0].inputs["x"])}
    expected["all"] = np.tanh(Runtime(models.perceptron()).run({"x": expected["before"]})["y"])
    figures = {}
    with serving(server, models.perceptron()) as endpoint:
        for model in _TITLES:
            url = endpoint.url(f"/v2/models/{model}/infer")
            (reply,) = load.replies(url, bodies[:1], 1)
            if not np.allclose(
                decode_reply(reply, requests[0].binary_outputs)["y"], expected[model], atol=1e-5
            ):
                raise BenchmarkError(f"{model} gave a wrong answer")
            for clients in (_CLIENTS, 1):
                figures[model, clients] = load.cycle(url, bodies, clients, seconds)
    return figures


def _beside_triton(weir: Path, repeats: int, seconds: int) -> Iterator[Verdict]:
    ours = {
        "Weir": Server("weir", partial(_weir, weir, True)),
        "Weir, with Triton's stand-in for the model": Server("weir", partial(_weir, weir, False)),
    }
    theirs = {f"Triton ({each})": Server("triton", partial(_triton, each)) for each in _SETTINGS}
    rounds = [
        {name: _run(Load(weir), each, seconds) for name, each in (ours | theirs).items()}
        for _ in range(repeats)
    ]
    for model, title in _TITLES.items():
        rates = {
            name: median(each[name][model, _CLIENTS].rate for each in rounds) for name in rounds[0]
        }
        times = {
            name: median(each[name][model, 1].latency_ms for each in rounds) * 1000
            for name in rounds[0]
        }
        for name in rates:
            print(
                f"{title}, {name}: {rates[name]:,.0f}/s; {times[name]:.0f} µs for one client",
                flush=True,
            )
        for name in ours if model == "all" else ["Weir"]:
            rate = rates[name] / max(rates[each] for each in theirs)
            time = times[name] / min(times[each] for each in theirs)
            yield Verdict(title, f"{name}: 1.5x Triton's rate", f"{rate:.2f}x", rate >= 1.5)
            yield Verdict(title, f"{name}: less than Triton's latency", f"{time:.2f}x", time < 1)


def _step(stream: int, start: bool) -> bytes:
    chunk = np.random.default_rng(stream).normal(0, 0.1, 576).round(5).tolist()
    inputs = [
        {"name": "input", "datatype": "FP32", "shape": [1, len(chunk)], "data": chunk},
        {"name": "sr", "datatype": "INT64", "shape": [], "data": [16000]},
    ]
    return json.dumps(
        {"inputs": inputs, "parameters": {"sequence_id": stream, "sequence_start": start}}
    ).encode()


def _streams(weir: Path, repeats: int, seconds: int) -> Verdict:
    load, streams = Load(weir), range(1, _CLIENTS + 1)
    steps = [_step(each, False) for each in streams]
    with TemporaryDirectory() as folder:
        model = Path(shutil.copy(wheels.silero_vad("6.3"), folder))
        Path(folder, "weir.yaml").write_text("state: {state: stateN}")
        with serving(servers.weir(weir), model) as endpoint:
            load.run_through(endpoint.infer_url, [_step(each, True) for each in streams], 1)
            rates = [
                [
                    load.cycle(endpoint.infer_url, steps[:count], count, seconds).rate
                    for count in (_CLIENTS, 1)
                ]
                for _ in range(repeats)
            ]
    ratio = median(many / one for many, one in rates)
    many, one = map(median, zip(*rates, strict=True))
    measured = f"{ratio:.2f}x ({many:,.0f} and {one:,.0f} steps a second)"
    return Verdict("Silero VAD", f"{_CLIENTS} streams: 3x one at a time", measured, ratio >= 3)
