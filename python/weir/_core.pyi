import enum
import os
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from weir._probe import Operand
from weir._tensors import Packed

_Path: TypeAlias = str | os.PathLike[str]
_Error: TypeAlias = tuple[str, str]  # The code's name, and the message.
_Done: TypeAlias = Callable[[Any, _Error | None], None]

version: str

class Refusal(Exception): ...  # Its arguments are those of an _Error.

class Task(enum.Enum):
    embed = 0
    embed_tokens = 1
    embed_sparse = 2
    rerank = 3
    predict = 4
    tag = 5
    answer = 6
    tokenize = 7
    decode = 8

class Scoring(enum.Enum):
    none = 0
    sigmoid = 1
    softmax = 2

class Aggregation(enum.Enum):
    none = 0
    simple = 1
    first = 2
    average = 3
    max = 4

class Side(enum.Enum):
    left = 0
    right = 1

# It, and these two parts of it, have an attribute for each keyword of the methods in _model.py.
class TaskRequest:
    tagging: object
    answering: object
    def __init__(self, task: Task, /) -> None: ...

class RequestHandle:
    def cancel(self) -> None: ...

class Frontend:
    grpc_port: int | None
    tls_cert: _Path | None
    tls_key: _Path | None
    api_key: str | None
    admin_key: str | None
    def __init__(self, host: str, http_port: int, max_body: int | None) -> None: ...

class Hosting:
    isolation: bool
    on_demand: bool
    python: str
    max_memory: int | None

def default_memory_limit() -> int: ...

class Session:
    def __init__(
        self,
        settings: str,
        home: _Path,
        data_dir: _Path | None,
        valkey: str | None,
        hosting: Hosting,
    ) -> None: ...
    def open(
        self,
        models: Sequence[_Path],
        model_file: _Path | None,
        refresh: bool,
        server: Frontend | None,
        aliases: dict[str, str],
        opened: _Done,
        closed: _Done,
    ) -> None: ...
    def close(self, patiently: bool, /) -> None: ...
    def infer(
        self,
        model: str,
        inputs: Sequence[Packed],
        outputs: Sequence[str],
        priority: int | None,
        timeout: float | None,
        parameters: str,
        done: _Done,
    ) -> RequestHandle: ...
    def run_task(
        self,
        model: str,
        request: TaskRequest,
        texts: Sequence[str | Sequence[str] | Sequence[int]],
        images: Sequence[bytes],
        priority: int | None,
        timeout: float | None,
        done: _Done,
        /,
    ) -> RequestHandle: ...
    def status(self, model: str, /) -> str: ...

class Recorder:
    def __init__(self, settings: str, root: _Path, model: str, /) -> None: ...
    def begin(self, execution: int, /) -> bool: ...  # Whether the settings choose it.
    def record(
        self,
        path: Sequence[tuple[int, str, str]],
        type: str,
        inputs: Sequence[Operand],
        outputs: Sequence[Operand],
        /,
    ) -> None: ...
    def abandon(self) -> None: ...
    def finish(self) -> str: ...  # capture.json, with the folder.

def open_mailbox() -> int: ...
def take_mail() -> list[tuple[_Done, Any, _Error | None]]: ...
def bfloat16_bits(tensor: object, /) -> NDArray[np.uint16] | None: ...
