"""Models that their authors publish inside wheels."""

import subprocess
import sys
import zipfile
from pathlib import Path

_CACHE = Path(__file__).parent.parent / ".cache/models"


def from_wheel(package: str, version: str, member: str) -> Path:
    path = _CACHE / f"{package}-{version}" / Path(member).name
    if not path.exists():
        pinned = f"{package}=={version}"
        download = ["download", "--quiet", "--no-deps", "--dest", str(path.parent), pinned]
        subprocess.run([sys.executable, "-m", "pip", *download], check=True)
        with zipfile.ZipFile(next(path.parent.glob("*.whl"))) as wheel:
            path.write_bytes(wheel.read(member))
    return path


def silero_vad(release: str) -> Path:
    return from_wheel("silero-vad", release, "silero_vad/data/silero_vad.onnx")
