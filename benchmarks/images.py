"""From JPEG bytes to labels: Weir over HTTP, beside Pillow and ONNX Runtime in one process."""

import base64
import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.engine.rounds import Rounds
from benchmarks.engine.served import Served, served
from benchmarks.engine.subjects import VIT, has_vnni
from benchmarks.errors import BenchmarkError
from benchmarks.goals import Verdict
from benchmarks.peer_pipe import peer_in

_IMAGES = 8  # In a timed run.
_CLIENTS = 4
_ROUNDS_A_REPEAT = 3
_PEERS = {f"Pillow and ONNX Runtime in batches of {size}": size for size in (1, 4)}


def measure(weir: Path, repeats: int) -> Iterator[Verdict]:
    with (
        peer_in("benchmarks.peers.pillow_runtime", VIT.title) as ask,
        served(weir, VIT.on_hub, "fp32", text=False) as exact,
        served(weir, VIT.on_hub, "int8", text=False) as narrow,
    ):
        files = (ask("photographs") * _IMAGES)[:_IMAGES]
        bodies = [_body(Path(file)) for file in files]
        _, labels = ask("classify", files=files, size=1)
        weirs = {"fp32": exact, "int8": narrow}
        for name, each in weirs.items():
            if (found := _best_labels(each, bodies)) != labels:
                raise BenchmarkError(f"{name} gave {found}, and the peer {labels}")

        def peer_rate(size: int) -> float:
            return _IMAGES / float(ask("classify", files=files, size=size)[0])

        contenders = {name: partial(_rate, each, bodies) for name, each in weirs.items()}
        contenders |= {name: partial(peer_rate, size) for name, size in _PEERS.items()}
        rounds = Rounds.run(VIT, contenders, repeats * _ROUNDS_A_REPEAT)
        arithmetic = narrow.status()["precision"]["arithmetic"]

    for name, rates in rounds.rates.items():
        print(f"{VIT.title}, {name}: {median(rates):.2f} images/s", flush=True)
    yield rounds.judge("fp32", list(_PEERS), 1.3)
    verdict = rounds.judge("int8", list(_PEERS), 3)
    if has_vnni(arithmetic):
        yield verdict
    else:
        print(f"{VIT.title}, {arithmetic}, which has no goal: {verdict.measured}", flush=True)


def _body(file: Path) -> bytes:
    return json.dumps({"inputs": base64.b64encode(file.read_bytes()).decode()}).encode()


def _best_labels(weir: Served, bodies: list[bytes]) -> list[str]:
    replies = weir.load.replies(weir.endpoint.url("/"), bodies, _CLIENTS)
    return [json.loads(reply)[0]["label"] for reply in replies]


def _rate(weir: Served, bodies: list[bytes]) -> float:
    return weir.load.run_through(weir.endpoint.url("/"), bodies, _CLIENTS).rate
