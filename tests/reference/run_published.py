"""transformers on a published checkpoint. It leaves the inputs and the output in `out`."""

import contextlib
import sys
from pathlib import Path

from tests.reference import ROOT, answer

sys.path.insert(0, str(ROOT / "build/python"))
# Unlike the wheel, the build tree has no libstdc++ of its own name, and must load it first.
import weir

# isort: split
import numpy as np
import torch
import transformers


@torch.inference_mode()
def main(model, revision, kind, texts, out, max_length=512, probed=False):
    tokenizer = transformers.AutoTokenizer.from_pretrained(model, revision=revision)
    network = getattr(transformers, kind).from_pretrained(model, revision=revision).float()
    inputs = tokenizer(
        texts, padding=True, truncation=True, max_length=max_length, return_tensors="pt"
    )
    with weir.probe(network, out=Path(out, "torch")) if probed else contextlib.nullcontext():
        output = network(**inputs)[0]
    np.savez(Path(out, "run.npz"), output=output, **inputs)


answer(main)
