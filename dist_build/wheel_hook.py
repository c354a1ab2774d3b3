"""Adds the native code to the wheel that Hatchling makes from pyproject.toml."""

import shutil
import sys
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# Hatchling loads this file by its path, and not as part of a package.
sys.path.insert(0, str(Path(__file__).parent.parent))

from dist_build import manylinux
from dist_build.prefix import assemble
from dist_build.tree import Tree


class WheelHook(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            raise SystemExit("To work on Weir, run `make build` and set PYTHONPATH=build/python.")
        if sys.platform != "linux":
            raise SystemExit("Weir builds only on Linux.")
        if "t" in sys.abiflags:
            raise SystemExit("Weir does not run on a free-threaded Python.")

        tree = Tree()
        prefix = tree.folder / "wheel"
        shutil.rmtree(prefix, ignore_errors=True)
        assemble(tree, ["server", "python"], prefix)

        # 3.11 imports the extension that is made for it, and every later Python the stable one.
        build_data["tag"] = f"cp311-abi3-{manylinux.TAG}"
        build_data["pure_python"] = False
        build_data["force_include"][str(prefix)] = "weir"
