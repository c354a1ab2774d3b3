"""Classifies JPEG files with Pillow and ONNX Runtime, in .env/reference."""

import io
import json
from pathlib import Path
from time import perf_counter

import numpy as np
import onnxruntime
import torch
import transformers
from huggingface_hub import snapshot_download
from numpy.typing import NDArray
from PIL import Image
from sklearn.datasets import load_sample_images

from benchmarks.engine.subjects import SUBJECTS
from benchmarks.peer_pipe import answer_for


class PillowRuntime:
    def __init__(self, title: str) -> None:
        subject = SUBJECTS[title]
        patterns = ["*.json", "*.safetensors"]
        source = Path(
            snapshot_download(
                subject.repository, revision=subject.revision, allow_patterns=patterns
            )
        )
        self._settings = json.loads((source / "preprocessor_config.json").read_text())
        self._labels = json.loads((source / "config.json").read_text())["id2label"]
        self._folder = subject.folder
        export = self._folder / "model.onnx"
        if not export.exists():
            _export(source, export, self._settings["size"])
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(export, options)

    def photographs(self) -> list[str]:
        """scikit-learn's two, of 640 x 427 pixels."""
        return [str(name) for name in load_sample_images().filenames]

    def classify(self, files: list[str], size: int) -> tuple[float, list[str]]:
        """The seconds that it took in batches of `size`, and each file's best label."""
        contents = [Path(file).read_bytes() for file in files]
        best = []
        start = perf_counter()
        for at in range(0, len(contents), size):
            batch = np.stack([self._prepare(each) for each in contents[at : at + size]])
            (logits,) = self._session.run(None, {"pixel_values": batch})
            best += [self._labels[str(index)] for index in logits.argmax(1)]
        return perf_counter() - start, best

    def _prepare(self, content: bytes) -> NDArray[np.float32]:
        side = self._settings["size"]
        image = (
            Image.open(io.BytesIO(content))
            .convert("RGB")
            .resize((side, side), Image.Resampling.BILINEAR)
        )
        mean, deviation = (
            np.array(self._settings[key], np.float32) for key in ("image_mean", "image_std")
        )
        values = (np.asarray(image, np.float32) / 255 - mean) / deviation
        return np.asarray(values, np.float32).transpose(2, 0, 1)


def _export(source: Path, file: Path, side: int) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    model = transformers.AutoModelForImageClassification.from_pretrained(source).eval()
    unfinished = file.with_suffix(".part")
    example = torch.zeros(2, 3, side, side)
    torch.onnx.export(
        model, (example,), unfinished, dynamic_shapes=[{0: "batch"}], external_data=False
    )
    unfinished.rename(file)


if __name__ == "__main__":
    answer_for(PillowRuntime)
