"""The Rust that is compiled into the tokenizer: where it came from, and its notices."""

import json
import platform
import re
from pathlib import Path
from typing import Any

from dist_build.notice import Notice, standard_texts, texts_in
from dist_build.toolchain import NATIVE, ROOT, output_of, tool

Crate = dict[str, Any]
_LICENCE_FILE = re.compile(r"((un)?licen[cs]e|copying|copyright|notice)(?!.*\.rs$)", re.IGNORECASE)


def dependencies() -> list[Crate]:
    manifest = ROOT / "src/weir/base/shim/Cargo.toml"
    target = f"--filter-platform={platform.machine()}-unknown-linux-gnu"
    report = output_of(
        tool("cargo"), "metadata", "--format-version=1", target, "--manifest-path", manifest
    )
    return [crate for crate in json.loads(report)["packages"] if crate["source"]]


def folder_of(crate: Crate) -> Path:
    return Path(crate["manifest_path"]).parent


def crate_notice(crate: Crate) -> Notice:
    folder = folder_of(crate)
    licence = crate["license"] or "See its files"
    # At any depth, for the C libraries that some crates carry.
    texts = texts_in(folder, (f for f in folder.rglob("*") if _LICENCE_FILE.match(f.name)))
    # Some name their licence and include no text.
    if not texts and (texts := standard_texts(*re.split(r"[\s/()]+", licence))):
        texts["AUTHORS"] = "".join(f"{author}\n" for author in crate["authors"]).encode()
    return Notice(crate["name"], crate["version"], licence, crate["repository"] or "", texts)


def standard_library_notice() -> Notice:
    version = output_of(tool("rustc"), "--version").split()[1]
    texts = standard_texts("MIT", "Apache-2.0", "Unicode-3.0")
    texts["COPYRIGHT.html"] = (NATIVE / "share/doc/rust/COPYRIGHT-library.html").read_bytes()
    return Notice("rust-std", version, "MIT OR Apache-2.0", "https://www.rust-lang.org", texts)
