"""What a program or a shared library asks of the dynamic linker, and offers to it."""

import re
from dataclasses import dataclass
from pathlib import Path

from dist_build.toolchain import output_of, tool


@dataclass(frozen=True)
class Symbol:
    name: str
    version: str  # Such as GLIBC_2.17, or empty.
    defined: bool


def binaries_in(folder: Path) -> list[Path]:
    return [path for path in sorted(folder.rglob("*")) if path.is_file() and _is_elf(path)]


def needed_by(binary: Path) -> list[str]:
    return output_of(tool("patchelf"), "--print-needed", binary).split()


def symbols_of(binary: Path) -> list[Symbol]:
    listing = output_of(tool("nm"), "--dynamic", "--portability", binary)
    return [
        Symbol(name, version, defined=kind not in "Uvw")
        for name, version, kind in re.findall(r"^([^@\s]+)@*(\S*) (\w)", listing, re.MULTILINE)
        if kind != "A"  # These stand for the versions themselves.
    ]


def _is_elf(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


def with_version(content: bytes, old: bytes, new: bytes) -> bytes:
    """Makes a binary ask for the version `new` in place of `old`, which must not be shorter."""
    name = (old + b"\0", new.ljust(len(old) + 1, b"\0"))
    if content.count(_hash(old)) != 1:
        raise SystemExit(f"can't tell where the version {old.decode()} is asked for")
    return content.replace(*name).replace(_hash(old), _hash(new))


def _hash(name: bytes) -> bytes:
    """The System V ABI's, which the linker compares before it does a version's name."""
    value = 0
    for byte in name:
        value = (value << 4) + byte
        value = (value ^ (value >> 24 & 0xF0)) & 0x0FFFFFFF
    return value.to_bytes(4, "little")
