"""Fails if a file includes a header from its own row of the architecture, or from one above."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# From the top down, as in docs/architecture.md.
ROWS = [
    ["cli", "python"],
    ["bench"],
    ["server"],
    ["repository"],
    ["tasks"],
    ["model"],
    ["probe"],
    ["batching"],
    ["tables", "backend"],
    ["tensor"],
    ["base", "proto"],
]
DEPTH = {layer: depth for depth, row in enumerate(ROWS) for layer in row}
# The encoder engine is always built with Weir, so it shares its readers of files.
ENCODER_USES = {"base", "tensor"}
INCLUDE = re.compile(r'^#\s*include\s*["<]weir/(\w+)/', re.MULTILINE)


def sources(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.suffix in {".c", ".cc", ".h"})


def violations(root: Path) -> Iterator[str]:
    for path in sources(root / "src/weir"):
        layer = path.relative_to(root / "src/weir").parts[0]
        if layer not in DEPTH:
            yield f"{path}: {layer} has no place among the layers"
            continue
        for used in INCLUDE.findall(path.read_text()):
            if used != layer and DEPTH.get(used, -1) <= DEPTH[layer]:
                yield f"{path}: {layer} may not use {used}"
    for path in sources(root / "backends") + sources(root / "include"):
        allowed = ENCODER_USES if path.is_relative_to(root / "backends/encoder") else set()
        for used in INCLUDE.findall(path.read_text()):
            if used not in allowed:
                yield f"{path}: a backend may use only weir/backend.h, not {used}"


if __name__ == "__main__":
    sys.exit("\n".join(violations(Path())) or None)
