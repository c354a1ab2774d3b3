"""Weir's answers, and the peers', against those of sentence-transformers."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from benchmarks import corpus, report
from benchmarks.engine.served import Served
from benchmarks.engine.speed import PEERS
from benchmarks.engine.subjects import RERANKER, Subject
from benchmarks.goals import Verdict
from benchmarks.peer_pipe import Ask


def _unit(vectors: Any) -> Any:
    vectors = np.array(vectors, np.float64)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def embeddings(subject: Subject, weirs: Mapping[str, Served], ask: Ask) -> Iterator[Verdict]:
    texts = corpus.sample(2 * subject.sentences + 1)
    expected = _unit(ask("reference_embeddings", texts=texts))
    found = {f"Weir {name}": _unit(weir.embed(texts)) for name, weir in weirs.items()}
    found |= {peer: _unit(ask("embed", peer=peer, texts=texts)) for peer in PEERS[3:]}
    cosines = {name: (each * expected).sum(axis=1) for name, each in found.items()}
    print(report.cosines(f"{subject.title}, {len(texts)} sentences", cosines), flush=True)

    error = np.abs(found["Weir fp32"] - expected).max()
    yield Verdict(subject.title, "fp32: unit vectors within 1e-5", f"{error:.1e}", error <= 1e-5)
    for goal, measured, least in (
        ("half: mean cosine", cosines["Weir half"].mean(), 0.9999),
        ("int8: mean cosine", cosines["Weir int8"].mean(), 0.999),
        ("int8: least cosine", cosines["Weir int8"].min(), 0.995),
    ):
        yield Verdict(subject.title, f"{goal} {least}", f"{measured:.6f}", measured >= least)


def _searches() -> list[tuple[str, list[str]]]:
    """The opening words of each story, to find among three of its sentences and five others."""
    stories = [story for story in corpus.stories() if len(story) >= 4]
    random = np.random.default_rng(0)
    return [
        (
            " ".join(lead.split()[:8]),
            list(dict.fromkeys([*rest[:3], *random.choice(corpus.sentences(), 5).tolist()])),
        )
        for lead, *rest in stories
    ]


def top_results(weir: Served, ask: Ask) -> Verdict:
    searches = _searches()
    pairs = [[query, text] for query, texts in searches for text in texts]
    scores = iter(ask("reference_scores", pairs=pairs))
    expected = [np.argmax([next(scores) for _ in texts]) for _, texts in searches]
    kept = sum(a == b for a, b in zip(weir.best(searches), expected, strict=True))
    goal = "int8: the same top result for 99% of queries"
    return Verdict(RERANKER.title, goal, f"{kept} of {len(searches)}", kept >= 0.99 * len(searches))
