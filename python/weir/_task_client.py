"""Requests of text and images to a server."""

import base64
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from weir import _tensors
from weir._connection import Connections
from weir._settings import check_keywords
from weir._text import (
    Answer,
    AnswerOptions,
    EmbedImageOptions,
    EmbedOptions,
    Entity,
    Images,
    Pairs,
    Rank,
    ScoreImageOptions,
    ScoreOptions,
    Scores,
    Sparse,
    TagOptions,
    TextOptions,
    Texts,
    Token,
    by_label,
    encodable,
    image_files,
    is_one_image,
    listed,
)

Floats = NDArray[np.float32]


class TaskClient:
    """Those methods of `Model`, for `Client`."""

    _http: Connections

    def embed(
        self, texts: Texts, *, model: str | None = None, **options: Unpack[EmbedOptions]
    ) -> Floats:
        check_keywords(options, EmbedOptions)
        inputs = listed(texts, int)
        body: dict[str, Any] = {"model": model, **_fields(options)}
        if body.get("normalize") is None:
            body["normalize"] = "model"
        if all(isinstance(text, str) for text in inputs):
            body |= {"input": inputs, "encoding_format": "base64"}
            data = self._http.json("/v1/embeddings", body)["data"]
            rows = [np.frombuffer(base64.b64decode(each["embedding"]), "<f4") for each in data]
        else:  # Only this route takes any token ids as they are.
            rows = self._http.json("/embed", {"inputs": inputs, **body})
        return np.array(rows[0] if isinstance(texts, str) else rows, np.float32)

    def rerank(
        self,
        query: str,
        texts: Iterable[str],
        *,
        model: str | None = None,
        **options: Unpack[ScoreOptions],
    ) -> list[Rank]:
        check_keywords(options, ScoreOptions)
        body = {"query": encodable(query, "the query"), "texts": listed(texts), "model": model}
        ranks = self._http.json("/rerank", {**body, **_fields(options)})
        return [Rank(rank["index"], rank["score"]) for rank in ranks]

    def predict(
        self, texts: Pairs, *, model: str | None = None, **options: Unpack[ScoreOptions]
    ) -> list[Scores]:
        check_keywords(options, ScoreOptions)
        # A bare list of two strings would be read as one pair.
        inputs = [[text] if isinstance(text, str) else text for text in listed(texts, str)]
        rows = self._http.json("/predict", {"inputs": inputs, "model": model, **_fields(options)})
        return _scores(rows)

    def tokenize(
        self,
        texts: Iterable[str],
        *,
        model: str | None = None,
        prompt_name: str | None = None,
        add_special_tokens: bool = True,
    ) -> list[list[Token]]:
        options = {"prompt_name": prompt_name, "add_special_tokens": add_special_tokens}
        rows = self._http.json("/tokenize", {"inputs": listed(texts), "model": model, **options})
        return [
            [Token(*(token[field] for field in Token._fields)) for token in row] for row in rows
        ]

    def decode(
        self,
        ids: Iterable[Sequence[int]],
        *,
        model: str | None = None,
        skip_special_tokens: bool = True,
    ) -> list[str]:
        body = {"ids": listed(ids, int), "skip_special_tokens": skip_special_tokens}
        return list(self._http.json("/decode", {**body, "model": model}))

    def embed_tokens(
        self, texts: Texts, *, model: str | None = None, **options: Unpack[TextOptions]
    ) -> list[Floats]:
        check_keywords(options, TextOptions)
        each = self._send("/embed_all", listed(texts, int), model, _fields(options))
        return [np.array(rows, np.float32) for rows in each]

    def embed_sparse(
        self, texts: Texts, *, model: str | None = None, **options: Unpack[TextOptions]
    ) -> list[Sparse]:
        check_keywords(options, TextOptions)
        rows = self._send("/embed_sparse", listed(texts, int), model, _fields(options))
        return [{each["index"]: each["value"] for each in row} for row in rows]

    def similarity(
        self,
        text: str,
        others: Iterable[str],
        *,
        model: str | None = None,
        **options: Unpack[TextOptions],
    ) -> Floats:
        check_keywords(options, TextOptions)
        inputs = {"source_sentence": encodable(text, "the text"), "sentences": listed(others)}
        return np.array(self._send("/similarity", inputs, model, _fields(options)), np.float32)

    def tag(
        self, texts: Iterable[str], *, model: str | None = None, **options: Unpack[TagOptions]
    ) -> list[list[Entity]]:
        check_keywords(options, TagOptions)
        # Naming a parameter makes a model of another kind refuse.
        fields = _parameters({"aggregation_strategy": "simple", **options})
        rows = self._send("/", listed(texts), model, fields)
        return [[_entity(**each) for each in row] for row in rows]

    def answer(
        self,
        question: str,
        context: str,
        *,
        model: str | None = None,
        **options: Unpack[AnswerOptions],
    ) -> list[Answer]:
        check_keywords(options, AnswerOptions)
        inputs = {
            "question": encodable(question, "the question"),
            "context": encodable(context, "the context"),
        }
        found = self._send("/", inputs, model, _parameters(options))
        return [
            Answer(each["answer"], each["score"], each["start"], each["end"])
            for each in (found if isinstance(found, list) else [found])
        ]

    def embed_images(
        self, images: Images, *, model: str | None = None, **options: Unpack[EmbedImageOptions]
    ) -> Floats:
        check_keywords(options, EmbedImageOptions)
        normalize = options.get("normalize")
        fields = {**options, "normalize": "model" if normalize is None else normalize}
        rows = self._send_images("/embed", images, model, fields)
        return np.array(rows[0] if is_one_image(images) else rows, np.float32)

    def predict_images(
        self, images: Images, *, model: str | None = None, **options: Unpack[ScoreImageOptions]
    ) -> list[Scores]:
        check_keywords(options, ScoreImageOptions)
        return _scores(self._send_images("/predict", images, model, options))

    def _send(self, path: str, inputs: object, model: str | None, fields: Mapping[str, Any]) -> Any:
        return self._http.json(path, {"model": model, "inputs": inputs, **fields})

    def _send_images(
        self, path: str, images: Images, model: str | None, options: Mapping[str, Any]
    ) -> Any:
        inputs = [base64.b64encode(file).decode() for file in image_files(images)]
        return self._send(path, inputs, model, {"modality": "image", **_fields(options)})


def scheduling_parameters(priority: int | None, timeout: float | None) -> dict[str, int]:
    return {"priority": int(priority or 0), "timeout": math.ceil((timeout or 0) * 1e6)}


def _fields(options: Mapping[str, Any]) -> dict[str, Any]:
    """As TEI has them."""
    rest = dict(options)
    return {"parameters": scheduling_parameters(*_tensors.take_scheduling(rest)), **rest}


def _parameters(options: Mapping[str, Any]) -> dict[str, Any]:
    """As Hugging Face's inference API has them."""
    rest = _fields(options)
    return {"parameters": rest.pop("parameters") | rest}


def _scores(rows: list[list[dict[str, Any]]]) -> list[Scores]:
    return [by_label((each["label"], each["score"]) for each in row) for row in rows]


def _entity(score: float, word: str, start: int, end: int, **named: Any) -> Entity:
    return Entity(named.get("entity_group") or named["entity"], score, word, start, end)
