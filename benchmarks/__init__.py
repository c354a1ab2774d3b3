"""Measures Weir against its peers. Run `python -m benchmarks` from the repository root."""

from pathlib import Path

CACHE = Path(__file__).resolve().parents[1] / ".cache" / "benchmark"
