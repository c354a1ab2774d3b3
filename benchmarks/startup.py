"""How soon Weir is ready with a cached model, beside ONNX Runtime loading and running it alone."""

from dataclasses import dataclass
from pathlib import Path
from statistics import median_low

from benchmarks import bare_runtime, corpus, models
from benchmarks.process import Server, serving

BARE_RUNS = 20
_STARTS_PER_REPEAT = 5  # A start is brief, so one hiccup moves it more than it moves a timed load.


@dataclass(frozen=True)
class Startup:
    weir_ms: list[float]
    bare_ms: list[float]
    length: int  # Of the sentence that bare ONNX Runtime runs, in tokens.


def measure(weir: Server, bare: Path, repeats: int) -> Startup:
    model = models.minilm()
    length = median_low(len(models.minilm_tokens(each)) for each in corpus.sentences())

    def start_each() -> tuple[float, float]:
        with serving(weir, model) as endpoint:
            weir_ms = endpoint.startup_ms
        return weir_ms, bare_runtime.run(bare, model, 1, length, BARE_RUNS).elapsed_ms

    start_each()  # Fills the hub's cache and the kernel's.
    weir_ms, bare_ms = zip(
        *(start_each() for _ in range(repeats * _STARTS_PER_REPEAT)), strict=True
    )
    return Startup(list(weir_ms), list(bare_ms), length)
