"""Takes the build machine's paths out of binaries.

Most only name sources in messages. But conda writes its prefix into libraries as the place of their
configuration and plugins, and after `pip install` that is a vacant path under /tmp, where anyone
could put an openssl.cnf that loads code.
"""

import os
from collections.abc import Iterable
from pathlib import Path

NOWHERE = b"/proc/0"  # No process has that number, and not even root can create it.


def scrub(content: bytes, folders: Iterable[Path]) -> bytes:
    """Points paths under `folders` nowhere. They keep their lengths, so that nothing moves."""
    for folder in sorted(map(os.fsencode, folders), key=len, reverse=True):
        if len(folder) < len(NOWHERE):
            raise ValueError(f"{folder!r} is too short to be overwritten")
        content = content.replace(folder, NOWHERE.ljust(len(folder), b"/"))
    return content
