"""A CMake build tree, and what went into it."""

import os
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

from dist_build.toolchain import NATIVE, ROOT, output_of, run, set_up, tool

# The targets behind each component of cmake/install.cmake.
TARGETS = {"server": ["weir", "weir_onnxruntime"], "python": ["weir_python"]}


@dataclass(frozen=True)
class Tree:
    folder: Path = ROOT / "build"
    python: Path = NATIVE / "bin/python"

    @staticmethod
    def for_this_python() -> "Tree":
        """The tree of `make build` if its extension suits this interpreter, else one beside it."""
        set_up(ROOT / "environment.yml", NATIVE)
        abi = sysconfig.get_config_var("SOABI")
        ask = "import sysconfig; print(sysconfig.get_config_var('SOABI'))"
        if abi == output_of(Tree().python, "-c", ask).strip():
            return Tree()
        return Tree(ROOT / "build" / abi, _python_with_headers())

    def install(self, components: list[str], prefix: Path) -> None:
        cmake = tool("cmake")
        if not (self.folder / "build.ninja").exists():
            run(cmake, "--preset=release", "-B", self.folder, f"-DPython_EXECUTABLE={self.python}")
        run(cmake, "--build", self.folder, "--parallel", _jobs(), "--target", *_targets(components))
        for component in components:
            run(cmake, "--install", self.folder, "--component", component, "--prefix", prefix)

    def inputs(self, components: list[str]) -> set[Path]:
        """Every source, header and library that the compiler and the linker read."""
        ninja: list[str | Path] = [tool("ninja"), "-C", self.folder, "-t"]
        files = output_of(*ninja, "inputs", "-E", *_targets(components)).splitlines()
        report = output_of(*ninja, "deps", *(file for file in files if file.endswith(".o")))
        headers = {line.strip() for line in report.splitlines() if line.startswith(" ")}
        return {(self.folder / file).resolve() for file in {*files, *headers}}


def _targets(components: list[str]) -> list[str]:
    return [target for component in components for target in TARGETS[component]]


def _jobs() -> str:
    """As in the Makefile: a compiler takes up to 1 GB."""
    gigabytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 10**9
    return os.environ.get("JOBS") or str(max(1, min(gigabytes, len(os.sched_getaffinity(0)))))


def _python_with_headers() -> Path:
    """This interpreter or, where a distribution has left out its headers, conda-forge's twin."""
    if Path(sysconfig.get_path("include"), "Python.h").exists():
        return Path(sys.executable)
    version = sysconfig.get_python_version()
    folder = ROOT / f".env/python{version}"
    recipe = ROOT / f".env/python{version}.yml"
    if not recipe.exists():
        recipe.write_text(f"dependencies:\n  - python={version}\n")
    set_up(recipe, folder)
    return folder / "bin/python"
