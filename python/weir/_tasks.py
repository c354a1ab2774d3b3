"""Requests of text and images to a model in this process."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from weir import _core, _tensors, _text
from weir._errors import InvalidError
from weir._mail import Call
from weir._settings import check_keywords
from weir._text import Answer, Entity, Rank, Scores, Sparse, Token, encodable, listed

T = TypeVar("T")
Floats = NDArray[np.float32]
Options = Mapping[str, Any]
Task = _core.Task

_CHOICES: dict[str, Any] = {
    "truncation_direction": _core.Side,
    "aggregation_strategy": _core.Aggregation,
}


class Tasks:
    """Each method starts what `Model`'s of the same name waits for."""

    def __init__(self, session: _core.Session, model: str) -> None:
        self._run = partial(session.run_task, model)

    def embed(self, texts: _text.Texts, options: Options) -> Call[Floats]:
        check_keywords(options, _text.EmbedOptions)
        finish = partial(_vectors, isinstance(texts, str))
        return self._start(Task.embed, options, finish, listed(texts, int))

    def embed_tokens(self, texts: _text.Texts, options: Options) -> Call[list[Floats]]:
        check_keywords(options, _text.TextOptions)
        return self._start(Task.embed_tokens, options, _each(_array), listed(texts, int))

    def embed_sparse(self, texts: _text.Texts, options: Options) -> Call[list[Sparse]]:
        check_keywords(options, _text.TextOptions)
        return self._start(Task.embed_sparse, options, _each(dict), listed(texts, int))

    def similarity(self, text: str, others: Iterable[str], options: Options) -> Call[Floats]:
        check_keywords(options, _text.TextOptions)
        texts = [encodable(text, "the text"), *listed(others)]
        return self._start(Task.embed, {**options, "normalize": True}, _cosines, texts)

    def rerank(self, query: str, texts: Iterable[str], options: Options) -> Call[list[Rank]]:
        check_keywords(options, _text.ScoreOptions)
        fields = {**options, "query": encodable(query, "the query")}
        return self._start(Task.rerank, fields, _ranks, listed(texts))

    def predict(self, texts: _text.Pairs, options: Options) -> Call[list[Scores]]:
        check_keywords(options, _text.ScoreOptions)
        return self._start(Task.predict, options, _scores, listed(texts, str))

    def tag(self, texts: Iterable[str], options: Options) -> Call[list[list[Entity]]]:
        check_keywords(options, _text.TagOptions)
        return self._start(Task.tag, options, _each(_each(Entity._make)), listed(texts))

    def answer(self, question: str, context: str, options: Options) -> Call[list[Answer]]:
        check_keywords(options, _text.AnswerOptions)
        pair = encodable(question, "the question"), encodable(context, "the context")
        return self._start(Task.answer, options, lambda each: _each(Answer._make)(each[0]), [pair])

    def tokenize(self, texts: Iterable[str], options: Options) -> Call[list[list[Token]]]:
        return self._start(Task.tokenize, options, _each(_each(_token)), listed(texts))

    def decode(self, ids: Iterable[Sequence[int]], options: Options) -> Call[list[str]]:
        return self._start(Task.decode, options, list, listed(ids, int))

    def embed_images(self, images: _text.Images, options: Options) -> Call[Floats]:
        check_keywords(options, _text.EmbedImageOptions)
        finish = partial(_vectors, _text.is_one_image(images))
        return self._start(Task.embed, options, finish, images=_text.image_files(images))

    def predict_images(self, images: _text.Images, options: Options) -> Call[list[Scores]]:
        check_keywords(options, _text.ScoreImageOptions)
        return self._start(Task.predict, options, _scores, images=_text.image_files(images))

    def _start(
        self,
        task: Task,
        options: Options,
        finish: Callable[[Any], T],
        texts: Sequence[Any] = (),
        images: Sequence[bytes] = (),
    ) -> Call[T]:
        fields = dict(options)
        scheduling = _tensors.take_scheduling(fields)
        return Call(partial(self._run, _request(task, fields), texts, images, *scheduling), finish)


def _request(task: Task, fields: dict[str, Any]) -> _core.TaskRequest:
    request = _core.TaskRequest(task)
    if fields.pop("raw_scores", False):
        fields["scoring"] = _core.Scoring.none
    for key, value in fields.items():
        if value is None:
            continue
        parts = request, request.tagging, request.answering
        try:
            setattr(next(part for part in parts if hasattr(part, key)), key, _chosen(key, value))
        except TypeError:
            raise TypeError(f"this has the wrong type: {key}={value!r:.40}") from None
    return request


def _chosen(key: str, value: object) -> object:
    if key not in _CHOICES:
        return value
    names = _CHOICES[key].__members__
    if str(value).lower() not in names:
        raise InvalidError(f"{key} must be {' or '.join(map(repr, names))}, got {value!r}")
    return names[str(value).lower()]


def _each(convert: Callable[[Any], T]) -> Callable[[Iterable[Any]], list[T]]:
    return lambda items: list(map(convert, items))


def _array(packed: Any) -> Floats:
    values: Floats = _tensors.unpack([packed])["values"]
    return values


def _vectors(one: bool, packed: Any) -> Floats:
    return _array(packed)[0] if one else _array(packed)


def _cosines(packed: Any) -> Floats:
    vectors = _array(packed)
    cosines: Floats = vectors[1:] @ vectors[0]
    return cosines


def _ranked(scores: Floats, logits: Floats) -> list[Rank]:
    return [Rank(int(i), float(scores[i])) for i in np.argsort(-logits, kind="stable")]


def _ranks(reply: Any) -> list[Rank]:
    return _ranked(_array(reply[0])[:, 0], _array(reply[1])[:, 0])


def _scores(reply: Any) -> list[Scores]:
    values, logits, labels = reply
    rows = zip(_array(values), _array(logits), strict=True)
    return [_text.by_label((labels[i], score) for i, score in _ranked(*row)) for row in rows]


def _token(fields: tuple[int, str, bool, int, int]) -> Token:
    token = Token(*fields)
    return token._replace(start=None, stop=None) if token.special else token
