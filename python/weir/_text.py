"""What the methods for text take and give, in process and over HTTP alike."""

import operator
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

from weir._errors import InvalidError
from weir._tensors import SchedulingOptions

Texts: TypeAlias = str | Iterable[str | Sequence[int]]  # A sequence of integers is token ids.
Pairs: TypeAlias = Iterable[str | tuple[str, str]]
Scores: TypeAlias = dict[str, float]  # By label, from the highest down.


class TextOptions(SchedulingOptions, total=False):
    prompt_name: str | None
    truncate: bool | None  # Whether a text that is too long is cut, or refused.
    truncation_direction: Literal["right", "left"] | None


class EmbedOptions(TextOptions, total=False):
    normalize: bool | None
    dimensions: int | None  # Keep only the first so many, before normalizing.


class ScoreOptions(TextOptions, total=False):
    raw_scores: bool  # The logits, with no sigmoid or softmax.


class Rank(NamedTuple):
    position: int  # Among the texts given.
    score: float


class Token(NamedTuple):
    id: int
    text: str
    special: bool
    start: int | None  # In bytes of UTF-8; None for a special token.
    stop: int | None


def listed(texts: str | Iterable[Any], part: type | None = None) -> list[Any]:
    """The texts as a list. One that is no string may be token ids, or a pair, as `part` says."""
    if isinstance(texts, Mapping):
        raise TypeError("texts must be a string or a list of them, got a mapping")
    return [
        _checked(text, part, f"text {index}")
        for index, text in enumerate([texts] if isinstance(texts, str | bytes) else texts)
    ]


def _checked(text: Any, part: type | None, name: str) -> Any:
    if isinstance(text, str):
        return encodable(text, name)
    try:
        if part is int and not isinstance(text, bytes):
            return [min(max(operator.index(token), -(2**63)), 2**63 - 1) for token in text]
        if part is str and len(text) == 2:
            return [encodable(half, name) for half in text]
    except TypeError:
        pass
    others: dict[type | None, str] = {int: " or token ids", str: " or a pair of strings", None: ""}
    raise TypeError(f"{name} must be a string{others[part]}, got {text!r:.80}")


def encodable(text: str, name: str) -> str:
    if not isinstance(text, str):
        raise TypeError(f"{name} must be a string, got {type(text).__name__}")
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise InvalidError(f"{name} is not valid UTF-8: {error}") from None
    return text
