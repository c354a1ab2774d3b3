"""The licence notices of what a package holds."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from dist_build.toolchain import NATIVE

_PREAMBLE = """\
Weir bundles, or was compiled with parts of, the software below. The folder of each name holds its
licence notices. ONNX Runtime is Microsoft's build, and the other shared libraries are
conda-forge's, whose recipes, which name the sources, are at https://github.com/conda-forge. All
have had their file names, symbol names and built-in paths changed.
"""


@dataclass(frozen=True)
class Notice:
    name: str
    version: str
    licence: str  # An SPDX expression.
    home: str
    texts: dict[str, bytes]  # By relative path.


def texts_in(folder: Path, files: Iterable[Path]) -> dict[str, bytes]:
    return {str(file.relative_to(folder)): file.read_bytes() for file in files if file.is_file()}


def standard_texts(*identifiers: str) -> dict[str, bytes]:
    """Those of the SPDX licences that are at hand: Rust's documentation has the usual ones."""
    folder = NATIVE / "share/doc/rust/licenses"
    return texts_in(folder, (folder / f"{identifier}.txt" for identifier in identifiers))


def write_notices(notices: Iterable[Notice], folder: Path) -> None:
    index = [_PREAMBLE]
    for notice in sorted(notices, key=lambda notice: (notice.name, notice.version)):
        title = f"{notice.name}-{notice.version}"
        if not notice.texts:
            raise SystemExit(f"{title} can't be shipped: no text was found for its licence")
        for name, text in notice.texts.items():
            (folder / title / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / title / name).write_bytes(text)
        index.append(f"{title}\n  {notice.licence}\n  {notice.home}\n")
    (folder / "NOTICES.txt").write_text("\n".join(index), encoding="utf-8")
