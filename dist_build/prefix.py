"""The self-contained prefix that is both the tarball and the wheel's `weir/` folder."""

from pathlib import Path

from dist_build import crates, elf
from dist_build.bundle import bundle
from dist_build.conda_notices import conda_notices, onnxruntime_notice
from dist_build.notice import write_notices
from dist_build.scrub import scrub
from dist_build.toolchain import NATIVE
from dist_build.tree import Tree


def assemble(tree: Tree, components: list[str], prefix: Path) -> None:
    tree.install(components, prefix)
    bundled = bundle(prefix)
    rust = crates.dependencies()

    local = {NATIVE, tree.folder, *(crates.folder_of(crate).parent for crate in rust)}
    for binary in elf.binaries_in(prefix):
        binary.write_bytes(scrub(binary.read_bytes(), local))

    notices = [
        *conda_notices(bundled | tree.inputs(components)),
        onnxruntime_notice(),
        *map(crates.crate_notice, rust),
        crates.standard_library_notice(),
    ]
    write_notices(notices, prefix / "share/licenses/weir")
