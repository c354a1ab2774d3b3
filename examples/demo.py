"""Serves a sentence encoder with Weir, and ranks a few sentences against a question."""

import json
import re
import shlex
import subprocess
import sys
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnx.parser
from tokenizers import Tokenizer

from examples import minilm

FOLDER = Path(".cache/demo")
QUESTION = "Why is my model server so slow?"
SENTENCES = [
    "Padding short requests to the longest one wastes most of the computation.",
    "A weir is a low dam that measures and steadies the flow of a river.",
    "Inference gets faster when requests of similar length run together.",
    "Bake the loaf for forty minutes.",
]


@contextmanager
def serving(weir: str, model: Path) -> Iterator[str]:
    """Runs `weir serve` on a free port, and gives the model's inference URL."""
    command = [weir, "serve", str(model), "--http-port", "0"]
    print(f"\n$ {shlex.join(command)}", flush=True)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            for line in server.stderr or ():
                print(line, end="", flush=True)
                if address := re.search(r"serving .* at (http://\S+)", line):
                    yield f"{address[1]}/v2/models/{model.stem}/infer"
                    return
            sys.exit("The server did not start.")
        finally:
            server.terminate()


def ragged(name: str, datatype: str, samples: list[list[int]]) -> dict[str, Any]:
    """An input of unpadded samples, end to end, with the offsets that divide them."""
    offsets = list(accumulate(map(len, samples), initial=0))
    return {
        "name": name,
        "datatype": datatype,
        "shape": [offsets[-1]],
        "parameters": {"lod": ",".join(map(str, offsets))},
        "data": [value for sample in samples for value in sample],
    }


def infer(url: str, *inputs: dict[str, Any]) -> Any:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(url, json.dumps({"inputs": inputs}).encode()) as response:
        return json.load(response)["outputs"][0]


def suggest(weir: str, model: Path, *inputs: dict[str, Any]) -> None:
    url = f"localhost:8000/v2/models/{model.stem}/infer"
    body = shlex.quote(json.dumps({"inputs": inputs}, separators=(",", ":")))
    print(f"\nTo try it yourself:\n  {weir} serve {model} &\n  curl {url} -d {body}")


def rank_sentences(weir: str, weights: Path, vocabulary: Path) -> None:
    model = FOLDER / "minilm.onnx"
    model.unlink(missing_ok=True)
    model.symlink_to(weights)
    definition = Tokenizer.from_file(str(vocabulary))
    definition.padding = None
    tokenizer = definition.compile()

    def inputs(*texts: str) -> list[dict[str, Any]]:
        encodings = [tokenizer.encode(text) for text in texts]
        return [
            ragged("input_ids", "INT64", [encoding.ids for encoding in encodings]),
            ragged("token_type_ids", "INT64", [encoding.type_ids for encoding in encodings]),
        ]

    with serving(weir, model) as url:
        output = infer(url, *inputs(QUESTION, *SENTENCES))
    offsets = [int(offset) for offset in output["parameters"]["lod"].split(",")]
    sums = np.add.reduceat(np.reshape(output["data"], output["shape"]), offsets[:-1])
    question, *sentences = sums / np.linalg.norm(sums, axis=1, keepdims=True)
    print(f"\nOne request carried {len(sums)} sentences, of {np.diff(offsets).tolist()} tokens.")
    print(f"By likeness to {QUESTION!r}:")
    for score, sentence in sorted(zip(sentences @ question, SENTENCES, strict=True), reverse=True):
        print(f"  {score:5.2f}  {sentence}")
    suggest(weir, model, *inputs("hello"))


def sum_rows(weir: str) -> None:
    model = FOLDER / "sum.onnx"
    graph = """<ir_version: 8, opset_import: ["": 12]>
        sum (float[batch, length] x) => (float[batch] y) {
            y = ReduceSum <axes = [1], keepdims = 0> (x)
        }"""
    onnx.save(onnx.parser.parse_model(graph), model)
    samples = [[1, 2, 3], [4]]
    with serving(weir, model) as url:
        sums = infer(url, ragged("x", "FP32", samples))["data"]
    print(f"\nThe sums of {samples} are {sums}.")
    suggest(weir, model, ragged("x", "FP32", samples))


def main(weir: str) -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    print(f"Fetching {minilm.REPOSITORY} (90 MB, once)", flush=True)
    try:
        files = minilm.fetch("onnx/model.onnx"), minilm.fetch("tokenizer.json")
    except Exception as error:  # The hub's client has a different type for each way to be offline.
        print(f"Offline: it can't be downloaded ({type(error).__name__}).")
        print("Serving a small generated model instead.")
        sum_rows(weir)
    else:
        rank_sentences(weir, *files)


if __name__ == "__main__":
    main(sys.argv[1])
