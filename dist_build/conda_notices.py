"""Notices for what comes from the native environment, by the record of who installed each file."""

import json
import urllib.request
from pathlib import Path
from typing import Any

from dist_build.notice import Notice, standard_texts, texts_in
from dist_build.toolchain import NATIVE, ROOT, run, tool

Record = dict[str, Any]
DOWNLOADS = ROOT / "build/notices"


def conda_notices(files: set[Path]) -> list[Notice]:
    """One for each package that owns any of `files`. Files outside the environment are skipped."""
    native = NATIVE.resolve()
    unclaimed = {str(file.relative_to(native)) for file in files if file.is_relative_to(native)}
    notices = []
    for path in NATIVE.glob("conda-meta/*.json"):
        record = json.loads(path.read_bytes())
        if owned := unclaimed.intersection(_installed_by(record)):
            unclaimed -= owned
            notices.append(_notice(record))
    if unclaimed:
        raise SystemExit(f"no package, and so no licence, is known for {sorted(unclaimed)}")
    return notices


def _installed_by(record: Record) -> list[str]:
    # Some installers record a pure Python package's files as they lie in its archive.
    (library,) = (path for path in NATIVE.glob("lib/python3.*") if not path.is_symlink())
    moved = f"lib/{library.name}/"
    return [moved + f if f.startswith("site-packages/") else f for f in record["files"]]


def _notice(record: Record) -> Notice:
    info = _info_folder(record)
    texts = texts_in(info / "licenses", info.glob("licenses/**/*"))
    if "GCC-exception" in record["license"]:  # GCC's packages leave the GPL out.
        texts |= standard_texts("GPL-3.0-or-later", "GCC-exception-3.1")
    home = json.loads((info / "about.json").read_bytes()).get("home", "")
    return Notice(record["name"], record["version"], record["license"], home, texts)


def _info_folder(record: Record) -> Path:
    """Installers leave licences in their cache. If that was cleaned, fetches the package again."""
    fetched = DOWNLOADS / str(record["fn"])
    for package in (record.get("extracted_package_dir"), fetched):
        if package and Path(package, "info/about.json").exists():
            return Path(package, "info")
    fetched.mkdir(parents=True, exist_ok=True)
    urllib.request.urlretrieve(record["url"], fetched / "archive")
    run(tool("cmake"), "-E", "tar", "xf", "archive", cwd=fetched)
    for inner in fetched.glob("info-*.tar.zst"):
        run(tool("cmake"), "-E", "tar", "xf", inner, cwd=fetched)
    return fetched / "info"


def onnxruntime_notice() -> Notice:
    """For Microsoft's build, which comes from its wheel."""
    folder = next(NATIVE.glob("lib/python3.*/site-packages/onnxruntime"))
    version = next(folder.glob("capi/libonnxruntime.so.*")).name.partition(".so.")[2]
    texts = texts_in(folder, [folder / "LICENSE", folder / "ThirdPartyNotices.txt"])
    return Notice("onnxruntime", version, "MIT", "https://onnxruntime.ai", texts)
