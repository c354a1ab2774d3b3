"""Runs the probe, and reads dumps with no help from Weir."""

import csv
import json
from pathlib import Path

import numpy as np

from tests.server import run_weir, wait_until

DTYPES = {0: np.float32, 1: np.float16, 9: np.int64, 12: bool}


def probe(model, *flags, out=None, **inputs):
    """Gives what `--json` prints."""
    for name, array in inputs.items():
        np.save(model.parent / f"{name}.npy", array)
        flags += ("--input", f"{name}={model.parent / name}.npy")
    out = out or model.parent / "out"
    result = run_weir("probe", model, *flags, "--out", out, "--min-free-mb", 0, "--json")
    assert result.returncode in (0, 1), result.stderr
    capture = json.loads(result.stdout)
    assert result.returncode == any(capture[key] for key in ("first_nan", "first_inf", "failure"))
    return capture


def where(sighting):
    return sighting and (sighting["node"], sighting["op_type"], sighting["index"])


def rows(capture):
    with open(Path(capture["folder"], "statistic.csv"), newline="") as file:
        return list(csv.DictReader(file))


def operators(capture):
    lines = Path(capture["folder"], "operators.jsonl").read_text().splitlines()
    return [json.loads(line) for line in lines]


def header(file):
    head, _, payload = Path(file).read_bytes().partition(b"$End=1\n")
    return dict(line.split("=", 1) for line in head.decode().splitlines()), payload


def tensor(file):
    fields, payload = header(file)
    shape = [int(size) for size in fields["dims"].split(",") if size]
    return np.frombuffer(payload, DTYPES[int(fields["dtype"])]).reshape(shape)


def output(capture, name):
    operator = next(each for each in operators(capture) if each["name"] == name)
    return tensor(Path(capture["folder"], operator["folder"], "after/outtensor0.bin"))


class Probed:
    """One model of a running server."""

    def __init__(self, server, name):
        self.server, self.name = server, name

    def put(self, **settings):
        body = json.dumps({"min_free_mb": 0, **settings})
        return self.server.request("PUT", f"/weir/models/{self.name}/probe", body)

    def settings(self):
        return self.server.get(f"/weir/models/{self.name}/probe").json

    def settled(self):
        def report():
            now = self.server.get(f"/weir/models/{self.name}/captures").json
            return now["queued"] == 0 and now

        return wait_until(report)

    def infer(self, x, **fields):
        return self.server.infer(self.name, {"x": x}, **fields)["y"]
