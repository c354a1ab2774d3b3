"""The real model of the demo, the tests and the benchmarks: a small sentence encoder."""

from pathlib import Path

from huggingface_hub import hf_hub_download

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"


def fetch(file: str) -> Path:
    """One of its files, from the Hugging Face cache, downloaded first if need be."""
    return Path(hf_hub_download(REPOSITORY, file, revision=_REVISION))
