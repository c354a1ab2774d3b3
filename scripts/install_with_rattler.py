"""Builds the environment of an environment.yml, on a machine that has no conda of any kind."""

import asyncio
import sys
from pathlib import Path

import rattler
import yaml


async def create(file: Path, folder: Path) -> None:
    manifest = yaml.safe_load(file.read_text())
    records = await rattler.solve(
        [channel for channel in manifest["channels"] if channel != "nodefaults"],
        # Bare strings would be parsed strictly, which refuses conda's NAME=VERSION=BUILD.
        [rattler.MatchSpec(spec, strict=False) for spec in manifest["dependencies"]],
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, target_prefix=folder, show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    asyncio.run(create(Path(sys.argv[1]), Path(sys.argv[2])))
