"""A CMake build tree, and what went into it."""

import os
from dataclasses import dataclass
from pathlib import Path

from dist_build.toolchain import NATIVE, ROOT, output_of, run, set_up, tool

# The targets behind each component of cmake/install.cmake.
TARGETS = {
    "server": ["weir", "weir_encoder", "weir_onnxruntime", "weir_runner_program", "weir_console"],
    "python": ["weir_python", "weir_python_stable"],
}


@dataclass(frozen=True)
class Tree:
    folder: Path = ROOT / "build"

    def install(self, components: list[str], prefix: Path) -> None:
        set_up(ROOT / "environment.yml", NATIVE)
        if "python" in components:
            set_up(ROOT / "dist_build/stable-abi-environment.yml", ROOT / ".env/stable-abi")
        cmake = tool("cmake")
        run(cmake, "--preset=release", "--log-level=WARNING", "-B", self.folder)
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
