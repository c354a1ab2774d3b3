"""Training with PyTorch."""

import os
import re
import subprocess

import pytest

from tests import reference
from tests.server import BUILD

pytestmark = pytest.mark.heavy


@pytest.fixture
def url(serve, tmp_path):
    return f"http://127.0.0.1:{serve('--data-dir', tmp_path).port}"


def test_two_trainers_in_sync_match_one_process(url):
    gaps = reference.call("train", case="sync", url=url)
    assert gaps["moved"] > 0.01
    assert max(gaps["sparse"], gaps["dense"]) < 1e-5, gaps


def test_embedding_bag_stands_in_for_pytorchs(url):
    gaps = reference.call("train", case="forms", url=url)
    assert len(gaps) == 13
    assert max(gaps.values()) < 1e-6, gaps


def test_embedding_bag_counts_shows_and_clicks(url):
    pushed = reference.call("train", case="ctr", url=url)
    assert pushed == {"1": [1, 1, 1], "2": [2, 1, 2], "3": [1, 0, 1]}


def test_the_click_model_learns_while_it_is_served():
    result = subprocess.run(
        [reference.ROOT / ".env/reference/bin/python", "-m", "examples.click_model"],
        env=os.environ | {"PYTHONPATH": str(BUILD / "python")},
        cwd=reference.ROOT,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert result.returncode == 0, result.stderr
    scores = list(map(float, re.findall(r"AUC (\S+)", result.stdout)))
    assert scores[0] == 0.5
    assert scores[-1] > 0.8, result.stdout
