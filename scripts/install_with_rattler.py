"""install_with_rattler.py FOLDER PACKAGE...: for a machine that has no conda of any kind."""

import asyncio
import sys
from pathlib import Path

import rattler


async def install(folder: Path, packages: list[str]) -> None:
    # Bare strings would be parsed strictly, which refuses conda's NAME=VERSION=BUILD.
    specs = [rattler.MatchSpec(package, strict=False) for package in packages]
    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], specs, virtual_packages=machine)
    await rattler.install(records, target_prefix=folder, show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    asyncio.run(install(Path(sys.argv[1]), sys.argv[2:]))
