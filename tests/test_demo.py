"""`make demo`, with and without the model hub."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.server import WEIR


def run_demo(folder, **environment):
    environment |= {"PYTHONPATH": str(Path(__file__).parent.parent)}
    command = [sys.executable, "-m", "examples.demo", WEIR]
    return subprocess.check_output(command, cwd=folder, env=os.environ | environment, text=True)


def test_offline_it_says_so_and_serves_a_generated_model(tmp_path):
    shown = run_demo(tmp_path, HF_HUB_OFFLINE="1", HF_HUB_CACHE=str(tmp_path / "empty"))
    assert "Offline" in shown
    assert "The sums of [[1, 2, 3], [4]] are [6.0, 4.0]." in shown


@pytest.mark.heavy
def test_it_ranks_the_loaf_below_the_batching(tmp_path):
    shown = run_demo(tmp_path)
    assert shown.index("Inference gets faster") < shown.index("Bake the loaf")
