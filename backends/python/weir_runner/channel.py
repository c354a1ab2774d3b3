"""Frames to and from the server, as tasks/script/message.h describes them."""

from __future__ import annotations

import json
import os
import struct
import threading
import traceback
from typing import Any, BinaryIO

WORK, NOTICES = 3, 4  # Descriptors. All that goes to the server goes by the first.

_SIZES = struct.Struct("<QQ")
_encode = json.JSONEncoder(
    ensure_ascii=False, check_circular=False, allow_nan=False, separators=(",", ":")
).encode
_decode = json.JSONDecoder().raw_decode
_sending = threading.Lock()


class Payload:
    """The bytes of a frame's tensors."""

    __slots__ = ("parts", "size")

    def __init__(self) -> None:
        self.parts: list[bytes] = []
        self.size = 0

    def add(self, data: bytes) -> int:
        """Returns where it starts."""
        start = self.size
        self.parts.append(data)
        self.size += len(data)
        return start


def send(message: list[Any], payload: Payload | None = None) -> None:
    text = _encode(message).encode(errors="replace")
    parts, size = (payload.parts, payload.size) if payload else ([], 0)
    frame = b"".join([_SIZES.pack(len(text), size), text, *parts])
    with _sending:
        sent = os.write(WORK, frame)
        while sent < len(frame):
            sent += os.write(WORK, memoryview(frame)[sent:])


def log_traceback(error: BaseException) -> None:
    """From the script's own first frame on."""
    frames = error.__traceback__
    while frames and frames.tb_next and _is_plumbing(frames.tb_frame.f_code.co_filename):
        frames = frames.tb_next
    send(["error", "".join(traceback.format_exception(type(error), error, frames))])


def _is_plumbing(file: str) -> bool:
    return file.startswith(os.path.dirname(__file__)) or "importlib" in file or "asyncio" in file


def reader_of(descriptor: int) -> BinaryIO:
    return open(descriptor, "rb", buffering=1 << 16, closefd=False)


def receive(reader: Any) -> tuple[list[Any], bytearray] | None:
    """Blocks. None once the server has closed its end."""
    head = reader.read(_SIZES.size)
    if len(head) < _SIZES.size:
        return None
    text_size, size = _SIZES.unpack(head)
    message, _ = _decode(reader.read(text_size).decode())
    payload = bytearray(size)
    reader.readinto(payload)
    return message, payload
