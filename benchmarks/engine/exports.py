"""Each peer's own files, made once from a checkpoint by its own tools. Runs in .env/reference."""

import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import ctranslate2
import nncf
import openvino
import torch
import transformers
from huggingface_hub import snapshot_download
from onnxruntime.quantization import quantize_dynamic

from benchmarks.engine.subjects import Subject

INPUTS = ("input_ids", "attention_mask", "token_type_ids")


class _States(torch.nn.Module):  # type: ignore[misc, unused-ignore]
    def __init__(self, encoder: Any) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(self, input_ids: Any, attention_mask: Any, token_type_ids: Any) -> Any:
        return self.encoder(input_ids, attention_mask, token_type_ids).last_hidden_state


def checkpoint(subject: Subject) -> str:
    wanted = ["*.json", "model.safetensors"]
    return str(
        snapshot_download(subject.repository, revision=subject.revision, allow_patterns=wanted)
    )


def onnx(subject: Subject, precision: str) -> Path:
    """A folder that Weir can serve too."""

    def export(folder: Path) -> None:
        source = checkpoint(subject)
        shutil.copytree(
            source,
            folder,
            ignore=shutil.ignore_patterns("*.safetensors", "onnx"),
            dirs_exist_ok=True,
        )
        encoder = transformers.AutoModel.from_pretrained(source, attn_implementation="eager")
        example = tokenizer(subject)(["Short.", "A longer one."], padding=True, return_tensors="pt")
        torch.onnx.export(
            _States(encoder).eval(),
            tuple(example[name] for name in INPUTS),
            folder / "model.onnx",
            input_names=list(INPUTS),
            output_names=["last_hidden_state"],
            dynamic_axes={
                name: {0: "batch", 1: "length"} for name in (*INPUTS, "last_hidden_state")
            },
            opset_version=17,
            dynamo=False,
        )

    def quantize(folder: Path) -> None:
        quantize_dynamic(onnx(subject, "fp32") / "model.onnx", folder / "model.onnx")

    return _once(subject.folder / f"onnx-{precision}", export if precision == "fp32" else quantize)


def openvino_ir(subject: Subject, precision: str, calibration: Sequence[str]) -> Path:
    def convert(folder: Path) -> None:
        model = openvino.convert_model(onnx(subject, "fp32") / "model.onnx")
        if precision == "int8":
            tokenize = tokenizer(subject)
            samples = [dict(tokenize(text, return_tensors="np")) for text in calibration]
            model = nncf.quantize(
                model, nncf.Dataset(samples), model_type=nncf.ModelType.TRANSFORMER
            )
        openvino.save_model(model, folder / "model.xml", compress_to_fp16=False)

    return _once(subject.folder / f"openvino-{precision}", convert)


def ctranslate(subject: Subject) -> Path:
    """It quantizes as it loads."""

    def convert(folder: Path) -> None:
        converter = ctranslate2.converters.TransformersConverter(checkpoint(subject))
        converter.convert(str(folder), force=True)

    return _once(subject.folder / "ctranslate2", convert)


def tokenizer(subject: Subject) -> Any:
    return transformers.AutoTokenizer.from_pretrained(checkpoint(subject))


def _once(folder: Path, fill: Callable[[Path], None]) -> Path:
    if not folder.exists():
        unfinished = folder.with_suffix(".unfinished")
        shutil.rmtree(unfinished, ignore_errors=True)
        unfinished.mkdir(parents=True)
        fill(unfinished)
        unfinished.rename(folder)
    return folder
