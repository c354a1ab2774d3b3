"""A table in Valkey, through a replica's routes and as the manual says that it is stored."""

import json

from tests import valkey_nodes
from tests.server import Server

KEYS = [0, 2**64 - 1, *(i << 40 for i in range(1, 199))]


def replica(url, *arguments, staleness=0):
    return Server(*arguments, "--valkey", url, "--table-staleness", staleness)


def ones(keys, times=1):
    return [[times, times]] * len(keys)


class Table:
    def __init__(self, server, name):
        self.server, self.name = server, name
        self._path = f"/weir/tables/{name}"

    def on(self, server):
        return Table(server, self.name)

    def put(self, **spec):
        spec = {"kind": "sparse", "dim": 2, "rule": "sum"} | spec
        return self.server.request("PUT", self._path, json.dumps(spec))

    def create(self, **spec):
        reply = self.put(**spec)
        assert reply.status == 200, reply.json
        return self

    def drop(self):
        reply = self.server.request("DELETE", self._path)
        assert reply.status == 200, reply.json

    def count(self):
        return self.server.get(self._path).json["rows"]

    def post(self, action, **body):
        return self.server.post(f"{self._path}/{action}", **body)

    def answer(self, action, **body):
        return self.server.answer(f"{self._path}/{action}", **body)

    def try_push(self, keys, **fields):
        return self.post("push", keys=keys, values=ones(keys), **fields)

    def push(self, keys, **fields):
        return self.answer("push", keys=keys, values=ones(keys), **fields)

    def rows(self, keys):
        pulled = self.answer("pull", keys=keys)
        pairs = zip(pulled["values"], pulled["found"], strict=True)
        return [row if found else None for row, found in pairs]


def bucket_key(nodes, table, key):
    record = valkey_nodes.ask(nodes, "HGET", "weir:tables", table.name)
    key = (key ^ key >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    key = (key ^ key >> 27) * 0x94D049BB133111EB % 2**64
    return f"weir:1:{record.split()[1].decode()}:{(key ^ key >> 31) % 1024}"
