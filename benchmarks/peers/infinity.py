"""infinity-emb, from an environment of its own, since it holds its dependencies back."""

import shutil
from functools import cache
from pathlib import Path

from huggingface_hub import hf_hub_download

from benchmarks import CACHE, models
from benchmarks.peers.settings import Settings
from benchmarks.process import HOST, Command
from examples.minilm import fetch

BINARY = Path(__file__).resolve().parents[2] / ".env/infinity/bin/infinity_emb"
ENGINES = {
    "optimum": ["--engine=optimum"],
    "optimum on the plain graph": ["--engine=optimum", "--onnx-disable-optimize"],
    "torch": ["--engine=torch"],
}

_FOLDER = CACHE / "infinity"
_ENVIRONMENT = {
    # Nothing leaves the machine.
    "DO_NOT_TRACK": "1",
    "INFINITY_ANONYMOUS_USAGE_STATS": "0",
    "ORT_DISABLE_TELEMETRY": "1",
    "HF_HUB_OFFLINE": "1",
    # Left to itself, ONNX Runtime pins a thread to every core, whatever the process's affinity.
    "ORT_INTRA_OP_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "TOKENIZERS_PARALLELISM": "false",
    # Where it keeps the graph that it has optimized.
    "HUGGINGFACE_HUB_CACHE": str(_FOLDER.with_name("infinity-cache")),
}


def command(settings: Settings, model: Path, port: int) -> Command:
    assert settings.engine
    options = [
        *ENGINES[settings.engine],
        "--model-id=.",  # With any other folder, its optimum engine fails to find the file.
        f"--served-model-name={models.MINILM_NAME}",
        f"--batch-size={settings.max_batch}",
        "--device=cpu",
        "--dtype=float32",
        "--pooling-method=mean",
        "--no-model-warmup",  # Batches of 512 tokens, for a line in its log. The check warms it up.
        f"--host={HOST}",
        f"--port={port}",
        "--url-prefix=/v1",
        "--log-level=warning",
    ]
    return Command(
        [BINARY, "v2", *options], _ENVIRONMENT, ready_path="/health", folder=_folder(model)
    )


@cache
def _folder(model: Path) -> Path:
    """MiniLM for either engine: no quantized file to prefer, and Weir's limit of 512 tokens."""
    files = {
        name: fetch(name) for name in ("config.json", "tokenizer.json", "tokenizer_config.json")
    }
    files |= {"model.onnx": model, "model.safetensors": _torch_weights()}
    shutil.rmtree(_FOLDER, ignore_errors=True)
    _FOLDER.mkdir()
    for name, target in files.items():
        (_FOLDER / name).symlink_to(target)
    return _FOLDER


def _torch_weights() -> Path:
    """Those that the ONNX file was exported from."""
    revision = "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
    repository = "sentence-transformers/all-MiniLM-L6-v2"
    return Path(hf_hub_download(repository, "model.safetensors", revision=revision))
