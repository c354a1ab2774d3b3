"""Tables of a running server, and of a data folder through `weir table`."""

import json

import numpy as np

from tests.server import run_weir


class ServedTable:
    def __init__(self, server, name, **spec):
        self.server, self.path = server, f"/weir/tables/{name}"
        if spec:
            reply = server.request("PUT", self.path, json.dumps(spec))
            assert reply.status == 200, reply.json

    def post(self, action, **fields):
        listed = {name: np.asarray(value).tolist() for name, value in fields.items()}
        return self.server.post(f"{self.path}/{action}", **listed)

    def do(self, action, **fields):
        reply = self.post(action, **fields)
        assert reply.status == 200, reply.json
        return reply.json

    def pull(self, **fields):
        return np.array(self.do("pull", **fields)["values"], np.float32)


class Folder:
    def __init__(self, path):
        self.path = path

    def run(self, *arguments):
        return run_weir("table", *arguments, "--data-dir", self.path)

    def do(self, *arguments):
        result = self.run(*arguments, "--json")
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    def refusal(self, *arguments):
        result = self.run(*arguments)
        assert result.returncode == 2, result.stdout
        return result.stderr

    def export(self, name):
        keys, values = self.path / "keys.npy", self.path / "values.npy"
        self.do("export", name, values, "--keys", keys, "--force")
        return dict(zip(np.load(keys).tolist(), np.load(values).tolist(), strict=True))
