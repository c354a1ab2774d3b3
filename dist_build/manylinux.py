"""What the packages may expect of the system that they run on: part of PEP 600's manylinux_2_28."""

import platform
import re
from collections.abc import Iterable

from dist_build.elf import Symbol

TAG = f"manylinux_2_28_{platform.machine()}"

# libgcc_s must be the system's. glibc ends a thread by unwinding it with that copy, as Python does
# to daemon threads, and a second copy aborts when it is handed the first one's state.
_LIBRARY = re.compile(r"(ld-linux[\w-]*|lib(c|dl|gcc_s|m|pthread|resolv|rt|util))\.so\.\d")
_NEWEST = {"GLIBC": (2, 28), "GCC": (7, 0, 0)}


def provides_library(soname: str) -> bool:
    return _LIBRARY.fullmatch(soname) is not None


def provides_symbol(symbol: Symbol) -> bool:
    return symbol.version.partition("_")[0] in _NEWEST


def too_new(symbols: Iterable[Symbol]) -> list[str]:
    def exceeds(version: str) -> bool:
        family, _, number = version.partition("_")
        return not number[0].isdigit() or tuple(map(int, number.split("."))) > _NEWEST[family]

    return [f"{s.name}@{s.version}" for s in symbols if provides_symbol(s) and exceeds(s.version)]
