"""Two hosts on one machine: network namespaces on a private link, with no route elsewhere."""

import contextlib
import ctypes
import os
import shutil
import signal
import subprocess

import pytest

HOSTS = ["10.77.0.1", "10.77.0.2"]
PREFIX = f"weir-{os.getpid()}-"


def ip(*arguments):
    return subprocess.run(["ip", *arguments], check=True, capture_output=True, text=True).stdout


def kill_all_in(name):
    for pid in ip("netns", "pids", name).split():
        with contextlib.suppress(ProcessLookupError):
            os.kill(int(pid), signal.SIGKILL)


@contextlib.contextmanager
def two_hosts():
    """Gives their names. Whatever still runs in them at the end is killed."""
    if os.geteuid() != 0 or not shutil.which("ip"):
        pytest.skip("needs root and iproute2")
    names = [PREFIX + host for host in HOSTS]
    with contextlib.ExitStack() as cleanup:
        for name in names:
            ip("netns", "add", name)
            cleanup.callback(ip, "netns", "delete", name)
            cleanup.callback(kill_all_in, name)
        ends = ["weir0", "type", "veth", "peer", "weir0", "netns", names[1]]
        ip("-n", names[0], "link", "add", *ends)
        for name, host in zip(names, HOSTS, strict=True):
            ip("-n", name, "address", "add", f"{host}/24", "dev", "weir0")
            for link in ("lo", "weir0"):
                ip("-n", name, "link", "set", link, "up")
        yield names


@contextlib.contextmanager
def inside(name):
    """Moves this thread there, and so the threads and processes that it starts."""
    setns = ctypes.CDLL(None).setns
    with open("/proc/thread-self/ns/net") as home, open(f"/run/netns/{name}") as there:
        assert setns(there.fileno(), 0) == 0
        try:
            yield
        finally:
            assert setns(home.fileno(), 0) == 0
