"""Every figure of the engine's, a model at a time."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from benchmarks import corpus
from benchmarks.engine import accuracy, speed
from benchmarks.engine.served import Served, served
from benchmarks.engine.subjects import BERT, MINILM, PRECISIONS, RERANKER, Subject
from benchmarks.goals import Verdict
from benchmarks.memory import resident_mb
from benchmarks.peer_pipe import peer_in

_PEERS = "benchmarks.engine.peer_process"
_ROUNDS_A_REPEAT = 3
_CALIBRATION_TEXTS = 64


def measure(weir: Path, repeats: int) -> Iterator[Verdict]:
    for subject in (MINILM, BERT):
        yield from _embedder(subject, weir, repeats * _ROUNDS_A_REPEAT)
    with peer_in(_PEERS, RERANKER.title) as ask, served(weir, RERANKER.on_hub, "int8") as int8:
        yield accuracy.top_results(int8, ask)
    for precision in PRECISIONS:
        yield _start_up(weir, precision)


def _embedder(subject: Subject, weir: Path, rounds: int) -> Iterator[Verdict]:
    with ExitStack() as running:
        ask = running.enter_context(peer_in(_PEERS, subject.title))
        export = ask("load", precision="fp32", calibration=[])
        ask("load", precision="int8", calibration=corpus.sample(_CALIBRATION_TEXTS))
        weirs = {
            each: running.enter_context(served(weir, subject.on_hub, each)) for each in PRECISIONS
        }
        yield from accuracy.embeddings(subject, weirs, ask)
        yield from speed.sentences(subject, weirs, ask, rounds)
        yield speed.long_texts(subject, weirs["fp32"], ask, rounds)
        with served(weir, export, "fp32") as onnx:
            yield speed.one_client(subject, weirs["int8"], onnx, rounds)
        yield from (_memory(subject, each) for each in weirs.values())
    for precision in ("fp32", "int8"):
        yield speed.second_core(subject, weir, precision, rounds)


def _memory(subject: Subject, weir: Served) -> Verdict:
    """After all of its load."""
    precision = weir.status()["precision"]
    weights = precision["weight_bytes"] / 1e6
    resident = resident_mb(Path(f"/proc/{weir.endpoint.pid}/status").read_text())
    goal = f"{precision['name']}: resident within its weights plus 100 MB"
    measured = f"{resident:.0f} MB, of which weights {weights:.0f}"
    return Verdict(subject.title, goal, measured, resident <= weights + 100)


def _start_up(weir: Path, precision: str) -> Verdict:
    def once() -> float:
        with served(weir, MINILM.on_hub, precision) as started:
            return started.endpoint.startup_ms

    took = median(once() for _ in range(5))
    return Verdict(MINILM.title, f"{precision}: ready in 1 s", f"{took:.0f} ms", took <= 1000)
