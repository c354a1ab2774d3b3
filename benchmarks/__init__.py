"""Measures Weir against its peers. Run `python -m benchmarks` from the repository root."""

import os
from pathlib import Path

CACHE = Path(__file__).resolve().parents[1] / ".cache" / "benchmark"

# The peers must no more report to Microsoft than Weir does.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
