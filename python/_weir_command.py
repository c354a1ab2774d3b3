"""The wheel's `weir` command. It lies outside the package so as to start without importing it."""

import os
import sys


def main() -> None:
    program = os.path.join(os.path.dirname(__file__), "weir", "bin", "weir")
    os.environ.setdefault("WEIR_PYTHON", sys.executable)  # For Python models.
    os.execv(program, [program, *sys.argv[1:]])
