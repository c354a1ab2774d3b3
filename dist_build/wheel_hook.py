"""Adds the native code to the wheel that Hatchling makes from pyproject.toml."""

import shutil
import sys
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from packaging.tags import sys_tags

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

        tree = Tree.for_this_python()
        prefix = tree.folder / "wheel"
        shutil.rmtree(prefix, ignore_errors=True)
        assemble(tree, ["server", "python"], prefix)

        python = next(iter(sys_tags()))
        build_data["tag"] = f"{python.interpreter}-{python.abi}-{manylinux.TAG}"
        build_data["pure_python"] = False
        build_data["force_include"][str(prefix)] = "weir"
