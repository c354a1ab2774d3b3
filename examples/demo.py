"""Serves a sentence encoder with Weir, and ranks a few sentences against a question."""

import json
import re
import shlex
import subprocess
import sys
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from examples import sum_model

MODEL = "hf:sentence-transformers/all-MiniLM-L6-v2"
QUESTION = "Why is my model server so slow?"
SENTENCES = [
    "Padding short requests to the longest one wastes most of the computation.",
    "A weir is a low dam that measures and steadies the flow of a river.",
    "Inference gets faster when requests of similar length run together.",
    "Bake the loaf for forty minutes.",
]


@contextmanager
def serving(weir: str, model: str) -> Iterator[str]:
    """Runs `weir serve` on a free port, and gives its URL."""
    command = [weir, "serve", model, "--http-port", "0"]
    print(f"\n$ {shlex.join(command)}", flush=True)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            for line in server.stderr or ():
                print(line, end="", flush=True)
                if address := re.search(r"serving .* at (http://\S+)", line):
                    yield address[1]
                    return
            sys.exit("The server did not start.")
        finally:
            server.terminate()


def post(url: str, body: object) -> Any:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(url, json.dumps(body).encode()) as response:
        return json.load(response)


def suggest(weir: str, model: str, route: str, body: object) -> None:
    print(f"\nTo try it yourself:\n  {weir} serve {model} &")
    print(f"  curl localhost:8000{route} -d {shlex.quote(json.dumps(body))}")


def rank_sentences(weir: str) -> None:
    route = "/v1/embeddings"
    with serving(weir, MODEL) as url:
        reply = post(url + route, {"input": [QUESTION, *SENTENCES]})
    question, *others = (each["embedding"] for each in reply["data"])
    # They have a length of 1, so a dot product is a cosine.
    scores = [sum(a * b for a, b in zip(question, other, strict=True)) for other in others]
    print(f"\nBy likeness to {QUESTION!r}:")
    for score, sentence in sorted(zip(scores, SENTENCES, strict=True), reverse=True):
        print(f"  {score:5.2f}  {sentence}")
    suggest(weir, MODEL, route, {"input": "A sentence of your own."})


def sum_rows(weir: str) -> None:
    model = str(sum_model.write(Path(".cache/demo/sum.onnx")))
    route = "/v2/models/sum/infer"
    rows = {"shape": [4], "data": [1, 2, 3, 4], "parameters": {"lod": "0,3,4"}}
    body = {"inputs": [{"name": "x", "datatype": "FP32", **rows}]}
    with serving(weir, model) as url:
        sums = post(url + route, body)["outputs"][0]["data"]
    print(f"\nThe sums of [[1, 2, 3], [4]] are {sums}.")
    suggest(weir, model, route, body)


def main(weir: str) -> None:
    # On the terminal, where the download can draw its progress bar.
    print(f"$ {weir} check {MODEL}", flush=True)
    if subprocess.run([weir, "check", MODEL]).returncode == 0:
        rank_sentences(weir)
    else:
        print("Offline: serving a small generated model instead.")
        sum_rows(weir)


if __name__ == "__main__":
    main(sys.argv[1])
