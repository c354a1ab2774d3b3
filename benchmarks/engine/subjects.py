"""The models that are measured, and where what is made from each is kept."""

from dataclasses import dataclass
from pathlib import Path

from benchmarks import CACHE


@dataclass(frozen=True)
class Subject:
    title: str
    repository: str
    revision: str
    width: int
    layers: int
    sentences: int  # In a timed run.

    @property
    def on_hub(self) -> str:
        return f"hf:{self.repository}@{self.revision}"

    @property
    def folder(self) -> Path:
        return CACHE / "engine" / self.revision

    def multiply_adds(self, tokens: int) -> int:
        """For one text: the products with weights, and the two of attention."""
        return self.layers * tokens * (12 * self.width**2 + 2 * tokens * self.width)


MINILM = Subject(
    "MiniLM-L6",
    "sentence-transformers/all-MiniLM-L6-v2",
    "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    width=384,
    layers=6,
    sentences=128,
)
BERT = Subject(
    "BERT-base",
    "google-bert/bert-base-uncased",
    "86b5e0934494bd15c9632b12f734a8a67f723594",
    width=768,
    layers=12,
    sentences=32,
)
RERANKER = Subject(
    "ms-marco-MiniLM-L6",
    "cross-encoder/ms-marco-MiniLM-L6-v2",
    "233902d25c440f23af6f7d6e94d2946bac0bee0a",
    width=384,
    layers=6,
    sentences=0,
)
VIT = Subject(
    "ViT-base",
    "google/vit-base-patch16-224",
    "3f49326eb077187dfe1c2a2bb15fbd74e6ab91e3",
    width=768,
    layers=12,
    sentences=0,
)
SUBJECTS = {subject.title: subject for subject in (MINILM, BERT, RERANKER, VIT)}

PRECISIONS = ("fp32", "half", "int8")
RUNTIMES = ("ONNX Runtime", "OpenVINO", "CTranslate2")


def has_vnni(arithmetic: str) -> bool:
    """Of a model's arithmetic as its status reports it."""
    return arithmetic.endswith(("vnni", "bf16", "amx"))
