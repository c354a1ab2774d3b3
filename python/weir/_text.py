"""What the methods for text and images take and give, in process and over HTTP alike."""

import operator
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias

from weir._errors import InvalidError
from weir._tensors import SchedulingOptions

Texts: TypeAlias = str | Iterable[str | Sequence[int]]  # A sequence of integers is token ids.
Pairs: TypeAlias = Iterable[str | tuple[str, str]]
Scores: TypeAlias = dict[str, float]  # By label, from the highest down.
Sparse: TypeAlias = dict[int, float]  # The weights that are not 0, by token id.
Image: TypeAlias = bytes | bytearray | memoryview | str | os.PathLike[str]  # A file, or its path.
Images: TypeAlias = Image | Iterable[Image]


class TextOptions(SchedulingOptions, total=False):
    prompt_name: str | None
    truncate: bool | None  # Whether a text that is too long is cut, or refused.
    truncation_direction: Literal["right", "left"] | None


class EmbedOptions(TextOptions, total=False):
    normalize: bool | None
    dimensions: int | None  # Keep only the first so many, before normalizing.


class ScoreOptions(TextOptions, total=False):
    raw_scores: bool  # The logits, with no sigmoid or softmax.


class EmbedImageOptions(SchedulingOptions, total=False):
    normalize: bool | None
    dimensions: int | None


class ScoreImageOptions(SchedulingOptions, total=False):
    raw_scores: bool


class TagOptions(SchedulingOptions, total=False):
    aggregation_strategy: Literal["none", "simple", "first", "average", "max"]
    ignore_labels: Sequence[str]
    stride: int | None  # The tokens that two windows of a long text share.
    truncate: bool | None  # Read only the first window.


class AnswerOptions(SchedulingOptions, total=False):
    top_k: int
    max_answer_len: int  # These three are in tokens.
    max_seq_len: int | None
    doc_stride: int | None
    handle_impossible_answer: bool  # Whether the empty answer may be given.
    align_to_words: bool


class Entity(NamedTuple):
    label: str
    score: float
    word: str  # As the tokenizer spells it. `text[start:end]` is as it was written.
    start: int
    end: int


class Answer(NamedTuple):
    text: str
    score: float
    start: int  # `context[start:end]` is the text.
    end: int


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


def is_one_image(images: Images) -> bool:
    return isinstance(images, bytes | bytearray | memoryview | str | os.PathLike)


def image_files(images: Any) -> list[bytes]:
    files = []
    for index, image in enumerate([images] if is_one_image(images) else images):
        if not is_one_image(image):
            kind = type(image).__name__
            raise TypeError(f"image {index} must be a file's bytes or its path, got {kind}")
        is_path = isinstance(image, str | os.PathLike)
        if isinstance(image, str) and "://" in image:
            raise InvalidError(f"image {index}: Weir fetches no URL; give the file or its path")
        files.append(Path(image).read_bytes() if is_path else bytes(image))
    return files


def by_label(ranked: Iterable[tuple[str, float]]) -> Scores:
    """Where two classes have one name, as ImageNet's cranes do, it gets the higher score."""
    scores: Scores = {}
    for label, score in ranked:
        scores.setdefault(label, score)
    return scores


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
