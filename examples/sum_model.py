"""The demo's model when it is offline: `y = x.sum(axis=1)`, written with no library."""

from pathlib import Path


def _message(*fields: tuple[int, int | str | bytes]) -> bytes:
    """Protobuf, for numbers and lengths below 128."""
    encoded = b""
    for number, value in fields:
        if isinstance(value, int):
            encoded += bytes([number << 3, value])
        else:
            raw = value.encode() if isinstance(value, str) else value
            encoded += bytes([number << 3 | 2, len(raw)]) + raw
    return encoded


def _floats(name: str, *axes: str) -> bytes:
    shape = _message(*((1, _message((2, axis))) for axis in axes))
    return _message((1, name), (2, _message((1, _message((1, 1), (2, shape))))))


def write(path: Path) -> Path:
    # The numbers are those of the fields in onnx.proto. Einsum is a sum that takes no constants.
    type_is_string = b"\xa0\x01\x03"
    equation = _message((1, "equation"), (4, "bl->b")) + type_is_string
    node = _message((1, "x"), (2, "y"), (4, "Einsum"), (5, equation))
    x, y = _floats("x", "batch", "length"), _floats("y", "batch")
    graph = _message((1, node), (2, "sum"), (11, x), (12, y))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(_message((1, 8), (7, graph), (8, _message((2, 12)))))
    return path
