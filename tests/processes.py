"""A server and its runners, as the system sees them."""

import contextlib
import threading
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

MB = 2**20


def read_proc(pid, name):
    """Empty once the process is gone."""
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/{name}").read_text(errors="replace")
    return ""


def is_running(pid):
    return read_proc(pid, "stat").rpartition(") ")[2][:1] not in ("", "Z")


def runners_of(server):
    children = []
    for status in Path("/proc").glob("[0-9]*/stat"):
        fields = read_proc(status.parent.name, "stat").rpartition(") ")[2].split()
        if fields[1:2] == [str(server.process.pid)] and fields[0] != "Z":
            children.append(int(status.parent.name))
    return children


def family_of(server):
    return [server.process.pid, *runners_of(server)]


def megabytes(pid, field="VmRSS"):
    return int((read_proc(pid, "status").partition(f"{field}:")[2] or "0").split()[0]) / 1024


def resident(server):
    """Megabytes. Pages that several of the processes share count once for each."""
    return sum(map(megabytes, family_of(server)))


class Peak:
    """The most megabytes that a server and its runners held together while this was open."""

    def __init__(self, server):
        self.start = self.most = resident(server)
        self._server, self._done = server, threading.Event()
        self._thread = threading.Thread(target=self._watch)

    def _watch(self):
        while not self._done.wait(0.01):
            self.most = max(self.most, resident(self._server))

    @property
    def growth(self):
        return self.most - self.start

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        self._thread.join()


def samples_of(server):
    families = text_string_to_metric_families(server.get("/metrics").body.decode())
    return [sample for family in families for sample in family.samples]


def metric(server, name, **labels):
    """The sum of the samples that have these labels."""
    return sum(
        sample.value
        for sample in samples_of(server)
        if sample.name == name and labels.items() <= sample.labels.items()
    )
