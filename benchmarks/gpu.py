"""Weir on a GPU against PyTorch eager on the same one. It needs PyTorch, nvcc and the build."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from torch import Tensor

from benchmarks import CACHE
from benchmarks.encoder import Encoder, compile_package
from benchmarks.errors import BenchmarkError
from benchmarks.load import Load, lasting
from benchmarks.process import HOST, Command, Server, serving

ROOT = Path(__file__).parents[1]
MU, SIGMA, LONGEST = 3.4, 0.9, 256
IN_FLIGHT, EAGER_BATCH = 1024, 256

Goal = tuple[str, str, bool]  # What is asked, what was measured, and whether that meets it.


def eager_seconds(model: Encoder, batches: Sequence[Sequence[Tensor]]) -> float:
    """The better of two passes, from ids on the host to answers on the host."""
    device = model.words.weight.device
    passes = []
    for _ in range(2):
        start = time.perf_counter()
        for batch in batches:
            ids = torch.nn.utils.rnn.pad_sequence(list(batch), batch_first=True).to(device)
            with torch.inference_mode():
                model(ids, (ids != 0).long()).cpu()
        passes.append(time.perf_counter() - start)
    return min(passes)


def measure_eager(model: Encoder, requests: int) -> tuple[float, float, float]:
    """Requests a second first come and with no padding, and the milliseconds of one alone."""
    lengths = np.random.default_rng(0).lognormal(MU, SIGMA, requests).clip(1, LONGEST).round()
    texts = [torch.randint(1, model.words.num_embeddings, (int(n),)) for n in lengths]
    first_come = [texts[at : at + EAGER_BATCH] for at in range(0, requests, EAGER_BATCH)]
    even = [torch.ones(round(lengths.mean()), dtype=torch.long)] * IN_FLIGHT
    alone = [eager_seconds(model, [[text]]) for text in texts[:128]]
    return (
        requests / eager_seconds(model, first_come),
        IN_FLIGHT / eager_seconds(model, [even]),
        float(np.median(alone)) * 1000,
    )


def export(model: Encoder, folder: Path) -> Path:
    ids = torch.ones(8, 32, dtype=torch.long, device=model.words.weight.device)
    compile_package(
        model, {"input_ids": ids, "attention_mask": ids.clone()}, folder / "encoder.pt2"
    )
    tokens = {"datatype": "INT64", "shape": [-1, -1]}
    words = tokens | {"vocabulary": model.words.num_embeddings}
    settings = {"max_batch": EAGER_BATCH, "max_queue": 2 * IN_FLIGHT}
    inputs = {"input_ids": words, "attention_mask": tokens}
    (folder / "weir.yaml").write_text(json.dumps({**settings, "inputs": inputs}))
    return folder / "encoder.pt2"


def serving_goals(model: Encoder, weir: Path, device: str, seconds: int) -> Iterator[Goal]:
    first_come, bound, eager_ms = measure_eager(model, 4 * IN_FLIGHT)

    def command(file: Path, port: int) -> Command:
        flags = [f"--device={device}", f"--http-port={port}", "--no-grpc"]
        return Command([weir, "serve", file, *flags], one_core=False)

    flags = ["--model=encoder", f"--length=lognormal:{MU},{SIGMA},{LONGEST}", *lasting(seconds)]
    flags += [f"--ids={model.words.num_embeddings}", f"--samples={4 * IN_FLIGHT}"]
    with (
        TemporaryDirectory() as scratch,
        serving(Server("weir", command), export(model, Path(scratch))) as endpoint,
    ):
        url = f"{HOST}:{endpoint.port}"
        rate = Load(weir).measure(url, *flags, f"--concurrency={IN_FLIGHT}").rate
        ms = Load(weir).measure(url, *flags, "--concurrency=1").latency_ms
        print(f"Batching: {json.loads(endpoint.get('/weir/models/encoder'))['reason']}\n")
    served = f"{rate:,.0f}/s"
    yield (
        "3x eager's first-come batches",
        f"{served}, {rate / first_come:.2f}x",
        rate >= 3 * first_come,
    )
    yield "Half the no-padding bound", f"{served}, {rate / bound:.2f}x", rate >= bound / 2
    yield "A third of eager's latency", f"{ms:.2f} ms, {ms / eager_ms:.2f}x", ms < eager_ms / 3


def build_statistics(program: Path, architecture: str = "native") -> None:
    home = os.environ.get("CUDA_HOME")
    nvcc = f"{home}/bin/nvcc" if home else shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc"
    sources = [ROOT / "benchmarks/gpu_statistics.cu", ROOT / "backends/torch/statistics.cu"]
    flags = ["-std=c++20", "-O3", f"-arch={architecture}", f"-ccbin={os.environ.get('CXX', 'g++')}"]
    subprocess.run([nvcc, *flags, f"-I{ROOT}/include", *sources, "-o", program], check=True)


def statistics_goals() -> Iterator[Goal]:
    build_statistics(CACHE / "gpu_statistics")
    for line in subprocess.check_output([CACHE / "gpu_statistics"], text=True).splitlines():
        dtype, ours, plain = line.split()
        ratio = float(ours) / float(plain)
        yield (
            f"Statistics of {dtype}: 0.8x a plain read",
            f"{ours} GB/s, {ratio:.2f}x",
            ratio >= 0.8,
        )


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("--weir", type=Path, default=ROOT / "build/bin/weir")
    parser.add_argument("--duration", type=int, default=10, help="seconds of each load")
    parser.add_argument("--rehearse", action="store_true", help="a toy on the CPU, to test this")
    options = parser.parse_args()
    if not options.rehearse and not torch.cuda.is_available():
        print("error: PyTorch sees no GPU, so nothing was measured", file=sys.stderr)
        return 2
    CACHE.mkdir(parents=True, exist_ok=True)
    try:
        if options.rehearse:
            print("A rehearsal on the CPU, whose figures mean nothing")
            build_statistics(CACHE / "gpu_statistics", "sm_90")
            goals = [*serving_goals(Encoder(100, 16, 2, 1), options.weir, "cpu", options.duration)]
        else:
            print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, FP16")
            model = Encoder().half().cuda()
            goals = [*serving_goals(model, options.weir, "cuda", options.duration)]
            goals += statistics_goals()
    except BenchmarkError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    print("| Goal | Measured | |\n|---|---|---|")
    for goal, measured, met in goals:
        print(f"| {goal} | {measured} | {'met' if met else '**missed**'} |")
    return 0 if all(met for _, _, met in goals) else 1


if __name__ == "__main__":
    sys.exit(main())
