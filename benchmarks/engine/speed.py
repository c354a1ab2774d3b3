"""Texts a second."""

import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from statistics import mean
from time import perf_counter

import numpy as np

from benchmarks import corpus, report
from benchmarks.cores import on_all_cores, on_server_core
from benchmarks.engine.rounds import Rounds
from benchmarks.engine.served import Served
from benchmarks.engine.subjects import PRECISIONS, RUNTIMES, Subject, has_vnni
from benchmarks.goals import Verdict
from benchmarks.peer_pipe import Ask

PEERS = [f"{runtime} {precision}" for precision in ("fp32", "int8") for runtime in RUNTIMES]
_ORT = PEERS[0]
_BATCH_SIZES = (1, 8, 16)
_SHARES = {"fp32": 0.85, "int8": 0.70}


def _shuffled(count: int) -> list[str]:
    sample = corpus.sample(count)
    return [sample[index] for index in np.random.default_rng(0).permutation(count)]


def _peer_rate(ask: Ask, peer: str, texts: list[str], size: int) -> float:
    return len(texts) / float(ask("time", peer=peer, texts=texts, size=size))


def _best_size(ask: Ask, peer: str, texts: list[str]) -> int:
    """The first try of each also warms its shapes up."""
    tries = [(_peer_rate(ask, peer, texts, size), size) for size in _BATCH_SIZES * 2]
    return max(tries)[1]


def _limit(weir: Path, arithmetic: str, work: float) -> float:
    """The texts a second of a core that did nothing but multiply."""
    with on_server_core():
        command = [str(weir.parent / "multiply_add"), *arithmetic.split(" on ")]
        return float(subprocess.check_output(command)) * 1e9 / work


def sentences(
    subject: Subject, weirs: Mapping[str, Served], ask: Ask, count: int
) -> Iterator[Verdict]:
    texts = _shuffled(subject.sentences)
    work = mean(map(subject.multiply_adds, ask("lengths", texts=texts)))
    sizes = {peer: _best_size(ask, peer, texts) for peer in PEERS}
    arithmetic = {name: weirs[name].status()["precision"]["arithmetic"] for name in PRECISIONS}
    contenders: dict[str, Callable[[], float]] = {}
    for name, weir in weirs.items():
        theirs = {
            p: partial(_peer_rate, ask, p, texts, sizes[p]) for p in PEERS if p.endswith(name)
        }
        # Weir's turn comes between those that it is compared with.
        contenders |= dict(list(theirs.items())[:1])
        contenders[f"Weir {name}"] = partial(weir.rate, texts)
        contenders[f"Limit {name}"] = partial(_limit, weir.load.weir, arithmetic[name], work)
        contenders |= theirs
    rounds = Rounds.run(subject, contenders, count)
    notes = {peer: f"batches of {size}" for peer, size in sizes.items()}
    for name, each in arithmetic.items():
        share = rounds.ratio(f"Weir {name}", f"Limit {name}")
        notes[f"Weir {name}"] = f"{each}, {share:.0%} of the limit"
    print(report.rates(f"{subject.title}, sentences", rounds.rates, notes), flush=True)

    yield rounds.judge("Weir fp32", [_ORT], 1.3)
    yield rounds.judge("Weir fp32", PEERS[1:3], 1)
    if has_vnni(arithmetic["half"]):
        yield rounds.judge("Weir half", [_ORT], 2)
    yield rounds.judge("Weir half", ["Weir fp32"], 1)
    yield rounds.judge("Weir int8", PEERS[3:], 1.3)
    for name, share in _SHARES.items():
        yield rounds.judge(f"Weir {name}", [f"Limit {name}"], share)


def long_texts(subject: Subject, weir: Served, ask: Ask, count: int) -> Verdict:
    whole = _shuffled(400)
    texts = [" ".join(whole[at : at + 40]) for at in range(0, subject.sentences * 2, 40)]
    assert set(ask("lengths", texts=texts)) == {512}
    _peer_rate(ask, _ORT, texts, 1)
    contenders: dict[str, Callable[[], float]] = {
        "Weir fp32, 512 tokens": partial(weir.rate, texts),
        _ORT: partial(_peer_rate, ask, _ORT, texts, 1),
    }
    return _duel(subject, "512 tokens", contenders, count, 1.3)


def one_client(subject: Subject, int8: Served, onnx: Served, count: int) -> Verdict:
    texts = _shuffled(subject.sentences // 2)
    contenders: dict[str, Callable[[], float]] = {
        "Weir int8, one client": partial(int8.rate, texts, 1),
        "Weir on the ONNX export": partial(onnx.rate, texts, 1),
    }
    return _duel(subject, "one client", contenders, count, 2.5)


def second_core(subject: Subject, weir: Path, precision: str, count: int) -> Verdict:
    """In this process, through the Python package that was built with `weir`."""
    sys.path.insert(0, str(weir.parent.parent / "python"))
    from weir import Model, load

    texts = _shuffled(subject.sentences)

    def rate(model: Model) -> float:
        start = perf_counter()
        model.embed(texts)
        return len(texts) / (perf_counter() - start)

    with (
        on_all_cores(),
        load(subject.on_hub, precision=precision, workers=1, threads=2, audit=False) as two,  # type: ignore[arg-type]
        load(subject.on_hub, precision=precision, workers=1, threads=1, audit=False) as one,  # type: ignore[arg-type]
    ):
        contenders: dict[str, Callable[[], float]] = {
            f"Weir {precision}, two threads": partial(rate, two),
            "one thread": partial(rate, one),
        }
        return _duel(subject, "in process", contenders, count, 1.8)


def _duel(
    subject: Subject,
    title: str,
    contenders: Mapping[str, Callable[[], float]],
    count: int,
    factor: float,
) -> Verdict:
    rounds = Rounds.run(subject, contenders, count)
    print(report.rates(f"{subject.title}, {title}", rounds.rates, {}), flush=True)
    ours, theirs = contenders
    return rounds.judge(ours, [theirs], factor)
