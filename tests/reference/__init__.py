"""Scripts for .env/reference, which has PyTorch and the openai client as pytest's doesn't."""

import json
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def call(script, environment="reference", overlay=None, **arguments):
    """Returns what the script's `main` does. `overlay` names packages that go ahead of the rest."""
    command = [ROOT / f".env/{environment}/bin/python", "-m", f"{__name__}.{script}"]
    variables = os.environ | ({"PYTHONPATH": f".env/{overlay}"} if overlay else {})
    request = json.dumps(arguments, default=str)
    result = subprocess.run(
        command, input=request, capture_output=True, text=True, cwd=ROOT, env=variables
    )
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout.splitlines()[-1])  # Libraries print too.


def answer(main):
    """The script's end of `call`."""
    print(json.dumps(main(**json.load(sys.stdin))))
