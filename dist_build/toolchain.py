"""The checkout's native environment, and running its programs."""

import os
import platform
import shlex
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
NATIVE = ROOT / ".env/native"

# pip isolates a build through variables that would mislead every other Python and pip started from
# it, and an activated conda environment has flags for another compiler.
_FOREIGN = {
    *("PYTHONPATH", "PYTHONHOME", "PIP_BUILD_TRACKER", "PIP_PREFIX", "PIP_TARGET", "PIP_USER"),
    *("CFLAGS", "CPPFLAGS", "CXXFLAGS", "LDFLAGS", "CMAKE_PREFIX_PATH"),
}


def _variables() -> dict[str, str]:
    kept = {name: value for name, value in os.environ.items() if name not in _FOREIGN}
    # This interpreter comes first, as the `python3` that create-environment may need.
    folders = [Path(sys.executable).parent, NATIVE / "bin", os.environ.get("PATH", os.defpath)]
    return kept | {"PATH": os.pathsep.join(map(str, folders))}


def tool(name: str) -> Path:
    """The environment's program of that name. Binutils carry their target as a prefix."""
    prefixed = NATIVE / f"bin/{platform.machine()}-conda-linux-gnu-{name}"
    return prefixed if prefixed.exists() else NATIVE / "bin" / name


def run(*command: str | Path, cwd: Path = ROOT) -> None:
    """A failure ends the build with no traceback, which would bury the program's own message."""
    if subprocess.call(command, cwd=cwd, env=_variables()) != 0:
        raise SystemExit(f"This failed: {shlex.join(map(str, command))}")


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, cwd=ROOT, env=_variables(), text=True)


def set_up(recipe: Path, folder: Path) -> None:
    """Creates an environment unless it is current, by the Makefile's rule. pip has no `make`."""
    ready = folder / "ready"
    if not ready.exists() or ready.stat().st_mtime < recipe.stat().st_mtime:
        run(ROOT / "scripts/create-environment", recipe, folder)
        ready.touch()
