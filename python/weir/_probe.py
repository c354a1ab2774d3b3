"""Dumps of a PyTorch module, as `weir probe` makes them of an ONNX graph."""

import contextlib
import dataclasses
import itertools
import json
import os
import threading
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypedDict, Unpack

import numpy as np
from numpy.typing import NDArray

from weir import _core
from weir._errors import from_core
from weir._settings import check_keywords

_EVERYTHING = {"dump_enable": True, "task": "all", "exec_range": "all", "save_child": True}


class ProbeSettings(TypedDict, total=False):
    """The probe's settings, under the same names. By default every call is recorded whole."""

    task: Literal["tensor", "statistics", "all"]
    exec_range: str
    sample_rate: float
    ids: str
    op_name: str
    save_child: bool
    save_weights: bool
    filter_level: int
    quota_mb: int
    min_free_mb: int


class Sighting(NamedTuple):
    """Where a NaN or an infinity first came out of a module."""

    execution: int
    node: str
    op_type: str
    tensor: str
    flat_index: int
    inherited: bool  # It was given one: by the caller, by code between modules, or in a weight.


@dataclasses.dataclass
class Probe:
    """What has been recorded so far."""

    folders: list[Path] = dataclasses.field(default_factory=list)  # One for each execution.
    first_nan: Sighting | None = None
    first_inf: Sighting | None = None

    @property
    def folder(self) -> Path | None:
        """The latest execution's."""
        return self.folders[-1] if self.folders else None


@contextlib.contextmanager
def probe(
    module: Any, out: str | os.PathLike[str], **settings: Unpack[ProbeSettings]
) -> Iterator[Probe]:
    """Within the block, writes each call of a `torch.nn.Module` to `out` as one execution."""
    import torch

    check_keywords(settings, ProbeSettings)
    if not isinstance(module, torch.nn.Module):
        raise TypeError(f"module must be a torch.nn.Module, got {type(module).__name__}")
    model = type(module).__name__
    with _refusals():
        recorder = _core.Recorder(json.dumps(_EVERYTHING | settings), Path(out).absolute(), model)
    tracer = _Tracer(module, recorder)
    with contextlib.ExitStack() as hooks:
        hooks.callback(tracer.abandon)
        for name, each in module.named_modules():
            enter = partial(tracer.enter, name or model)
            hooks.enter_context(each.register_forward_pre_hook(enter, with_kwargs=True))
            hooks.enter_context(each.register_forward_hook(tracer.leave, always_call=True))
        yield tracer.found


class Operand(NamedTuple):
    name: str
    dtype: str
    shape: tuple[int, ...]
    data: NDArray[np.uint8]
    constant: bool


@dataclasses.dataclass
class _Call:
    module: Any
    step: tuple[int, str, str]  # Its position among its parent's calls, its name and its type.
    inputs: list[Operand]
    children: Iterator[int] = dataclasses.field(default_factory=itertools.count)


class _Tracer:
    """Follows one call of the root at a time; those that other threads make meanwhile go unseen."""

    def __init__(self, root: Any, recorder: _core.Recorder) -> None:
        self.found = Probe()
        self._root = root
        self._recorder = recorder
        self._executions = itertools.count()
        self._busy = threading.Lock()
        self._stacks: dict[int, list[_Call]] = {}  # Has only the thread that holds `_busy`.

    def enter(self, name: str, module: Any, args: Any, kwargs: Any) -> None:
        stack = self._stacks.get(threading.get_ident())
        if not stack and not (module is self._root and self._begin()):
            return
        stack = self._stacks.setdefault(threading.get_ident(), [])
        step = (next(stack[-1].children) if stack else 0, name, type(module).__name__)
        stack.append(call := _Call(module, step, []))
        # Copies, since the module may work in place.
        call.inputs += _operands("args", args, copy=True)
        call.inputs += _operands("", dict(sorted(kwargs.items())), copy=True)

    def leave(self, module: Any, _args: Any, result: Any) -> None:
        """A module that raised comes here too, and is recorded with no outputs."""
        stack = self._stacks.get(threading.get_ident())
        if not stack or stack[-1].module is not module:
            return
        path = [call.step for call in stack]
        inputs = stack.pop().inputs
        try:
            own = [*module.named_parameters(recurse=False), *module.named_buffers(recurse=False)]
            inputs += (each._replace(constant=True) for each in _operands("", dict(own)))
            with _refusals():
                self._recorder.record(path, path[-1][2], inputs, [*_operands("output", result)])
                if not stack:
                    self._note(json.loads(self._recorder.finish()))
        finally:
            if not stack:
                self.abandon()

    def abandon(self) -> None:
        """Drops what is left of this thread's execution, if it has one."""
        if self._stacks.pop(threading.get_ident(), None) is not None:
            self._recorder.abandon()
            self._busy.release()

    def _begin(self) -> bool:
        if not self._busy.acquire(blocking=False):
            return False
        begun = False
        try:
            with _refusals():
                begun = self._recorder.begin(next(self._executions))
        finally:
            if not begun:
                self._busy.release()
        return begun

    def _note(self, capture: Mapping[str, Any]) -> None:
        self.found.folders.append(Path(capture["folder"]))
        self.found.first_nan = self.found.first_nan or _sighting(capture, "first_nan")
        self.found.first_inf = self.found.first_inf or _sighting(capture, "first_inf")


def _sighting(capture: Mapping[str, Any], key: str) -> Sighting | None:
    if (seen := capture[key]) is None:
        return None
    fields = ("node", "op_type", "tensor", "index", "inherited")
    return Sighting(capture["execution"], *(seen[field] for field in fields))


def _operands(name: str, value: Any, copy: bool = False) -> Iterator[Operand]:
    """The dense tensors in `value`, however it nests them."""
    import torch

    if isinstance(value, torch.Tensor):
        lazy = value.is_meta or torch.nn.parameter.is_lazy(value)
        if value.layout == torch.strided and not (lazy or value.is_nested or value.is_quantized):
            flat = value.detach().cpu().resolve_conj().resolve_neg().reshape(-1)
            if copy or flat.stride() != (1,):
                flat = flat.clone(memory_format=torch.contiguous_format)
            dtype = str(value.dtype).removeprefix("torch.").removesuffix("fnu")
            yield Operand(name, dtype, tuple(value.shape), flat.view(torch.uint8).numpy(), False)
        return
    if isinstance(value, list | tuple):
        value = dict(enumerate(value))
    elif dataclasses.is_dataclass(value) and not isinstance(value, Mapping | type):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from _operands(f"{name}.{key}" if name else str(key), item, copy)


@contextlib.contextmanager
def _refusals() -> Iterator[None]:
    try:
        yield
    except _core.Refusal as refusal:
        raise from_core(*refusal.args) from None
