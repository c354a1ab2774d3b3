"""Copies in the libraries that a prefix needs, and hides them from the rest of a process.

A Python process may hold another libstdc++, protobuf, Abseil, OpenSSL or ONNX Runtime. New file
names, which are all that auditwheel gives, keep both copies loaded but not apart: a library opened
with RTLD_GLOBAL still captures our references, and the linker merges STB_GNU_UNIQUE objects however
they were opened. So the symbols get new names too.
"""

import os
import re
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

from dist_build import elf, manylinux
from dist_build.toolchain import NATIVE, run, tool

# Looked up by name, from outside.
ENTRY_POINTS = {"weir_backend", "PyInit__core", "OrtGetApiBase"}


def private_soname(soname: str) -> str:
    return soname.replace(".so", "-weir.so", 1)


def private_symbols(symbols: list[elf.Symbol]) -> dict[str, str]:
    """New names for all that is defined here. A demangler shows the suffix as a clone's."""
    # A program defines its own copy of the system's variables, such as stderr.
    shared = {symbol.name for symbol in symbols if manylinux.provides_symbol(symbol)}
    defined = {symbol.name for symbol in symbols if symbol.defined}
    return {name: f"{name}.weir" for name in sorted(defined - shared - ENTRY_POINTS)}


def private_versions(content: bytes) -> bytes:
    """Respells libstdc++'s symbol versions, which auditwheel takes for demands on the system.

    Their hashes go stale, but alike in every file, and the linker only compares one with another.
    """
    return re.sub(rb"(GLIBCXX|CXXABI)_[\d.]+\0", lambda version: version[0].lower(), content)


def bundle(prefix: Path) -> set[Path]:
    """Leaves `prefix` needing only what manylinux provides. Returns the files that it took."""
    home = prefix / "lib/weir/bundled"
    home.mkdir(parents=True)
    libraries = _closure(elf.binaries_in(prefix))
    for soname, source in libraries.items():
        shutil.copyfile(source, home / private_soname(soname))
    _spare_highway_a_new_libgcc(home / private_soname("libhwy.so.1"))

    symbols = {binary: elf.symbols_of(binary) for binary in elf.binaries_in(prefix)}
    renames = private_symbols([symbol for table in symbols.values() for symbol in table])
    for binary, table in symbols.items():
        if late := manylinux.too_new(table):
            raise SystemExit(f"{binary.name} needs more than {manylinux.TAG} has: {late}")
        run(tool("strip"), "--strip-unneeded", binary)  # It can damage what patchelf has moved.
        _rename_symbols(binary, {s.name: renames[s.name] for s in table if s.name in renames})
        _link_privately(binary, home)
        binary.write_bytes(private_versions(binary.read_bytes()))
    return set(libraries.values())


def _spare_highway_a_new_libgcc(library: Path) -> None:
    """It asks for GCC 12's only to print a half-precision number, which Weir never has it do."""
    run(tool("patchelf"), "--clear-symbol-version", "__extendhfdf2", library)
    _rename_symbols(library, {"__extendhfdf2": "abort"})
    library.write_bytes(elf.with_version(library.read_bytes(), b"GCC_12.0.0", b"GCC_7.0.0"))


def _closure(binaries: Iterable[Path]) -> dict[str, Path]:
    found: dict[str, Path] = {}
    pending = list(binaries)
    while pending:
        for soname in elf.needed_by(pending.pop()):
            if soname not in found and not manylinux.provides_library(soname):
                found[soname] = (NATIVE / "lib" / soname).resolve(strict=True)
                pending.append(found[soname])
    return found


def _rename_symbols(binary: Path, renames: dict[str, str]) -> None:
    with tempfile.NamedTemporaryFile("w") as table:
        table.writelines(f"{old} {new}\n" for old, new in renames.items())
        table.flush()
        run(tool("patchelf"), "--rename-dynamic-symbols", table.name, binary)


def _link_privately(binary: Path, home: Path) -> None:
    edits = ["--set-rpath", f"$ORIGIN/{os.path.relpath(home, binary.parent)}"]
    if "-weir.so" in binary.name:
        edits += ["--set-soname", binary.name]
    for soname in elf.needed_by(binary):
        if not manylinux.provides_library(soname):
            edits += ["--replace-needed", soname, private_soname(soname)]
    run(tool("patchelf"), *edits, binary)
