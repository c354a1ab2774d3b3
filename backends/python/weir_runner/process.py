"""The life of the process: one script is loaded, serves, and is finalized."""

from __future__ import annotations

import ctypes
import importlib
import json
import os
import signal
import sys
import threading
import types
from contextlib import suppress
from typing import Any

from weir_runner import channel

folder_of_script = ""


def main() -> None:
    _follow_the_server()
    work = channel.reader_of(channel.WORK)
    first = channel.receive(work)
    if first is None:
        return
    (order, file, arguments), _ = first
    try:
        script = _load(order, file, arguments)
    except BaseException as error:
        channel.log_traceback(error)
        channel.send(["failed", _explain(error)])
        os._exit(1)
    if script is None:
        os._exit(0)
    try:
        script.serve(work)
        script.finalize()
    except SystemExit as error:
        channel.log_traceback(error)
        os._exit(error.code if isinstance(error.code, int) else int(error.code is not None))
    except BaseException as error:
        channel.log_traceback(error)
        os._exit(1)


def _follow_the_server() -> None:
    set_death_signal = 1
    ctypes.CDLL(None).prctl(set_death_signal, signal.SIGKILL)
    # These reach a whole group of processes, and the server needs its scripts while it drains.
    # Unlike ignoring them, a handler is not passed on to a program that the script starts.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    os.register_at_fork(after_in_child=lambda: signal.signal(signal.SIGTERM, signal.SIG_DFL))
    os.dup2(2, 1)  # The server's standard output may be a report.
    for descriptor in (channel.WORK, channel.NOTICES):
        os.set_inheritable(descriptor, False)
    # The server's sockets, of which some libraries leave a few open across exec.
    for name in os.listdir("/proc/self/fd"):
        with suppress(OSError):
            if int(name) > channel.NOTICES:
                os.close(int(name))
    # If the machine runs out of memory, this is the process to lose.
    with suppress(OSError), open("/proc/self/oom_score_adj", "w") as score:
        score.write("1000")


def _load(order: str, file: str, arguments: dict[str, str]) -> Any:
    # These need NumPy, whose absence is reported like that of any other package.
    import triton_python_backend_utils as utils

    from weir_runner import calls, serving

    sys.modules["c_python_backend_utils"] = utils
    kind = _import(file, arguments["model_repository"], arguments["model_version"])
    config = arguments["model_config"]
    if order == "complete":
        if hasattr(kind, "auto_complete_config"):
            completed = kind.auto_complete_config(utils.ModelConfig(config))
            if not isinstance(completed, utils.ModelConfig):
                raise TypeError("auto_complete_config must return the ModelConfig that it is given")
            config = json.dumps(completed.as_dict())
        channel.send(["ready", config])
        return None

    model = kind()
    if hasattr(model, "initialize"):
        model.initialize(arguments)
    script = serving.Script(
        model, utils.using_decoupled_model_transaction_policy(json.loads(config))
    )
    threading.Thread(target=serving.read_notices, name="weir-notices", daemon=True).start()
    channel.send(["ready", ""])
    calls.allowed.set()
    return script


def _import(file: str, folder_of_model: str, version: str) -> Any:
    """As in Triton, the version's folder is a package, and it and the model's are on the path."""
    global folder_of_script
    folder, name = os.path.split(os.path.splitext(file)[0])
    folder_of_script = folder
    sys.path += [folder_of_model, folder]
    package = sys.modules[version] = types.ModuleType(version)
    package.__path__ = [folder]
    module = importlib.import_module(f"{version}.{name}")
    if not hasattr(getattr(module, "TritonPythonModel", None), "execute"):
        raise TypeError(f"{file} has no class TritonPythonModel with a method execute")
    return module.TritonPythonModel


def _explain(error: BaseException) -> str:
    if isinstance(error, ModuleNotFoundError) and error.name:
        return (
            f"its script imports {error.name!r}, which {sys.executable} lacks; install that there, "
            "or name another Python in WEIR_PYTHON or the config's EXECUTION_ENV_PATH"
        )
    return f"{type(error).__name__}: {error}"
