"""Ctrl-C, forks and exits, each in an interpreter of its own."""

import os
import subprocess
import sys
import textwrap

import pytest

from tests import graphs
from tests.server import WEIR

PRELUDE = """
import os, signal, sys, threading, time
import weir
path = sys.argv[1]

def interrupt_when(condition):
    def watch():
        while not condition():
            time.sleep(0.001)
        os.kill(os.getpid(), signal.SIGINT)
    threading.Thread(target=watch, daemon=True).start()

signal.signal(signal.SIGINT, signal.default_int_handler)
"""


@pytest.fixture
def run(tmp_path):
    def run_script(script):
        model = graphs.save(tmp_path, "sum", graphs.SUM)
        command = [sys.executable, "-c", PRELUDE + textwrap.dedent(script), model]
        environment = os.environ | {"PYTHONPATH": str(WEIR.parents[1] / "python")}
        result = subprocess.run(
            command, env=environment, capture_output=True, text=True, timeout=120
        )
        assert (result.returncode, result.stderr) == (0, "")
        return result.stdout.split()

    return run_script


def test_ctrl_c_withdraws_the_request_and_leaves_the_model_usable(run):
    assert run("""
        model = weir.load(path, max_batch=2, max_delay_ms=600_000)
        interrupt_when(lambda: model.status()["queued"])
        try:
            model.infer({"x": [[1]]})
        except KeyboardInterrupt:
            print(model.status()["queued"], *model.infer({"x": [[1], [2]]})["y"])
    """) == ["0", "1.0", "2.0"]


def test_ctrl_c_ends_a_download(run, tmp_path):
    assert run(f"""
        import socket
        silent = socket.create_server(("127.0.0.1", 0))
        os.environ.update(
            HF_ENDPOINT="http://127.0.0.1:%d" % silent.getsockname()[1],
            HF_HUB_CACHE={str(tmp_path)!r}, HF_HUB_OFFLINE="0", no_proxy="*")
        held = []
        interrupt_when(lambda: held.append(silent.accept()) or True)
        try:
            weir.load("hf:owner/name")
        except KeyboardInterrupt:
            print("interrupted")
    """) == ["interrupted"]


def test_ctrl_c_ends_the_wait_for_a_server(run):
    assert run("""
        try:
            with weir.serve(path, http_port=0) as server:
                interrupt_when(weir.Client(server.url).ready)
                server.wait()
        except KeyboardInterrupt:
            print(weir.Client(server.url).ready())
    """) == ["False"]


def test_the_interpreter_exits_cleanly_under_load(run):
    assert run("""
        model, server = weir.load(path), weir.serve(path, http_port=0)
        def hammer():
            try:
                while True:
                    model.infer({"x": [[1, 2]]})
            except weir.UnavailableError:
                pass
        for _ in range(4):
            threading.Thread(target=hammer, daemon=True).start()
        while model.status()["executions"] < 100:
            time.sleep(0.001)
        print("leaving")
    """) == ["leaving"]


def test_a_model_that_is_dropped_ends_its_threads(run):
    assert run("""
        def threads():
            return len(os.listdir("/proc/self/task"))
        weir.load(path).close()
        time.sleep(0.05)
        before = threads()
        for _ in range(5):
            weir.load(path).infer({"x": [[1]]})
        while threads() > before:
            time.sleep(0.001)
        print("ended")
    """) == ["ended"]


def test_a_forked_child_is_told_to_load_its_own(run):
    assert run("""
        import warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        model = weir.load(path)
        if os.fork() == 0:
            try:
                model.infer({"x": [[1]]})
            except weir.UnavailableError as error:
                print("fork" in str(error), weir.load(path).infer({"x": [[2]]})["y"].item())
            sys.exit()
        print(os.wait()[1], model.infer({"x": [[3]]})["y"].item())
    """) == ["True", "2.0", "0", "3.0"]
