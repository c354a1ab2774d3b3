"""The peers and the reference, in .env/reference."""

from collections.abc import Callable
from time import perf_counter
from typing import Any

import ctranslate2
import numpy as np
import onnxruntime
import openvino
import torch
from sentence_transformers import CrossEncoder, SentenceTransformer

from benchmarks.engine import exports
from benchmarks.engine.subjects import SUBJECTS, Subject
from benchmarks.peer_pipe import answer_for

Run = Callable[[dict[str, Any]], Any]  # From a padded batch to its hidden states.


def _onnx_runtime(subject: Subject, precision: str) -> Run:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(exports.onnx(subject, precision) / "model.onnx", options)
    return lambda batch: session.run(None, {name: batch[name] for name in exports.INPUTS})[0]


def _openvino(subject: Subject, precision: str, calibration: list[str]) -> Run:
    file = exports.openvino_ir(subject, precision, calibration) / "model.xml"
    options = {"INFERENCE_NUM_THREADS": 1, "ENABLE_CPU_PINNING": False}
    # Otherwise a CPU with BF16 would run the FP32 model in that.
    exact = {"INFERENCE_PRECISION_HINT": "f32"} if precision == "fp32" else {}
    request = openvino.Core().compile_model(file, "CPU", options | exact).create_infer_request()
    return lambda batch: request.infer(
        {name: batch[name] for name in exports.INPUTS}, share_inputs=True, share_outputs=True
    )[0]


def _ctranslate2(subject: Subject, precision: str) -> Run:
    kind = "float32" if precision == "fp32" else "int8"
    encoder = ctranslate2.Encoder(
        str(exports.ctranslate(subject)), compute_type=kind, intra_threads=1
    )
    return lambda batch: encoder.forward_batch(batch["unpadded"]).last_hidden_state


class Peers:
    def __init__(self, title: str) -> None:
        self._subject = SUBJECTS[title]
        self._tokenize = exports.tokenizer(self._subject)
        self._runs: dict[str, Run] = {}

    def load(self, precision: str, calibration: list[str]) -> str:
        """Returns the folder of the ONNX export."""
        self._runs |= {
            f"ONNX Runtime {precision}": _onnx_runtime(self._subject, precision),
            f"OpenVINO {precision}": _openvino(self._subject, precision, calibration),
            f"CTranslate2 {precision}": _ctranslate2(self._subject, precision),
        }
        return str(exports.onnx(self._subject, precision))

    def time(self, peer: str, texts: list[str], size: int) -> float:
        """Seconds for the model alone: tokenizing, sorting and pooling are off the clock."""
        ordered = [text for _, text in sorted(zip(self.lengths(texts), texts, strict=True))]
        batches = [self._batch(ordered[at : at + size]) for at in range(0, len(ordered), size)]
        start = perf_counter()
        for batch in batches:
            self._runs[peer](batch)
        return perf_counter() - start

    def embed(self, peer: str, texts: list[str]) -> Any:
        return [
            np.array(self._runs[peer](self._batch([text])))[0].mean(0).tolist() for text in texts
        ]

    def lengths(self, texts: list[str]) -> list[int]:
        return [len(ids) for ids in self._batch(texts)["unpadded"]]

    def reference_embeddings(self, texts: list[str]) -> Any:
        model = SentenceTransformer(exports.checkpoint(self._subject), device="cpu")
        return model.encode(texts, batch_size=8, normalize_embeddings=True).tolist()

    def reference_scores(self, pairs: list[list[str]]) -> Any:
        model = CrossEncoder(exports.checkpoint(self._subject), device="cpu")
        return model.predict(pairs, activation_fn=torch.nn.Identity()).tolist()

    def _batch(self, texts: list[str]) -> dict[str, Any]:
        cut = {"truncation": True, "max_length": 512}
        padded = self._tokenize(texts, padding=True, return_tensors="np", **cut)
        return {**padded, "unpadded": self._tokenize(texts, **cut)["input_ids"]}


if __name__ == "__main__":
    answer_for(Peers)
