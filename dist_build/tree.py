"""A CMake build tree, and what went into it."""

import os
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

from dist_build.toolchain import NATIVE, ROOT, output_of, run, set_up, tool

# The targets behind each component of cmake/install.cmake.
TARGETS = {
    "server": ["weir", "weir_encoder", "weir_onnxruntime", "weir_runner_program", "weir_console"],
    "python": ["weir_python"],
}
ABI: str = sysconfig.get_config_var("SOABI")


@dataclass(frozen=True)
class Tree:
    folder: Path = ROOT / "build"
    python: Path = NATIVE / "bin/python"

    @staticmethod
    def for_this_python() -> "Tree":
        """The tree of `make build` if its extension suits this interpreter, else one beside it."""
        set_up(ROOT / "environment.yml", NATIVE)
        if _abi_of(Tree().python) == ABI:
            return Tree()
        return Tree(ROOT / "build" / ABI, _twin_of_this_python())

    def install(self, components: list[str], prefix: Path) -> None:
        cmake = tool("cmake")
        options = ["--preset=release", "--log-level=WARNING", f"-DPython_EXECUTABLE={self.python}"]
        run(cmake, *options, "-B", self.folder)
        run(cmake, "--build", self.folder, "--parallel", _jobs(), "--target", *_targets(components))
        for component in components:
            output_of(cmake, "--install", self.folder, "--component", component, "--prefix", prefix)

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


def _abi_of(python: Path) -> str:
    ask = "import sysconfig; print(sysconfig.get_config_var('SOABI'))"
    return output_of(python, "-c", ask).strip()


def _twin_of_this_python() -> Path:
    """conda-forge's Python of the same ABI, for its headers.

    A distribution's are a package of their own, and Debian's include others from /usr/include,
    where our compiler does not look.
    """
    version = sysconfig.get_python_version()
    build = f"cp{version.replace('.', '')}{sys.abiflags}"
    folder, recipe = ROOT / f".env/{build}", ROOT / f".env/{build}.yml"
    if not recipe.exists():
        recipe.write_text(
            f"dependencies:\n - python={version}\n - python_abi={version}=*_{build}\n"
        )
    set_up(recipe, folder)
    if _abi_of(folder / "bin/python") != ABI:
        raise SystemExit(f"Weir can't build for {ABI}: conda-forge has no Python like it.")
    return folder / "bin/python"
