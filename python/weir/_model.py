"""A model in this process."""

import json
import os
from collections.abc import Callable, Iterable
from functools import cached_property, partial
from typing import Any, TypeVar, Unpack

import numpy as np
from numpy.typing import NDArray

from weir import _core, _tensors
from weir._errors import InvalidError
from weir._mail import Call
from weir._session import Session
from weir._settings import Settings, check_keywords
from weir._tensors import InferOptions, Inputs, Outputs
from weir._text import (
    EmbedOptions,
    Pairs,
    Rank,
    ScoreOptions,
    Scores,
    Texts,
    Token,
    encodable,
    listed,
)

T = TypeVar("T")
Floats = NDArray[np.float32]


class Model(Session):
    """Calls from any threads and tasks are batched together, as a server's requests are."""

    @property
    def name(self) -> str:
        return self._names[0]

    def status(self) -> dict[str, Any]:
        """Its tensors, its batching and its traffic, as `GET /weir/models/NAME` gives them."""
        status: dict[str, Any] = json.loads(self._live().status(self.name))
        return status

    def infer(self, inputs: Inputs, **options: Unpack[InferOptions]) -> Outputs:
        """Runs the model. The inputs are read where they lie, so leave them alone meanwhile."""
        return self._infer(inputs, options).wait()

    async def infer_async(self, inputs: Inputs, **options: Unpack[InferOptions]) -> Outputs:
        return await self._infer(inputs, options).wait_async()

    def embed(self, texts: Texts, **options: Unpack[EmbedOptions]) -> Floats:
        """A vector for one string, or a row for each of several."""
        return self._embed(texts, options).wait()

    async def embed_async(self, texts: Texts, **options: Unpack[EmbedOptions]) -> Floats:
        return await self._embed(texts, options).wait_async()

    def rerank(
        self, query: str, texts: Iterable[str], **options: Unpack[ScoreOptions]
    ) -> list[Rank]:
        """The texts' positions and scores, from the best answer to `query` down."""
        return self._rerank(query, texts, options).wait()

    async def rerank_async(
        self, query: str, texts: Iterable[str], **options: Unpack[ScoreOptions]
    ) -> list[Rank]:
        return await self._rerank(query, texts, options).wait_async()

    def predict(self, texts: Pairs, **options: Unpack[ScoreOptions]) -> list[Scores]:
        """A classifier's scores for each text, or pair of texts."""
        return self._predict(texts, options).wait()

    async def predict_async(self, texts: Pairs, **options: Unpack[ScoreOptions]) -> list[Scores]:
        return await self._predict(texts, options).wait_async()

    def tokenize(
        self,
        texts: Iterable[str],
        *,
        prompt_name: str | None = None,
        add_special_tokens: bool = True,
    ) -> list[list[Token]]:
        """All the tokens of each text, even past the maximum length."""
        start = partial(
            self._live().tokenize, self.name, listed(texts), prompt_name, add_special_tokens
        )
        return Call(start, lambda reply: [list(map(_token, tokens)) for tokens in reply]).wait()

    def __repr__(self) -> str:
        return f"<weir.Model {self.name}>"

    @cached_property
    def _datatypes(self) -> dict[str, str]:
        return {tensor["name"]: tensor["datatype"] for tensor in self.status()["inputs"]}

    def _infer(self, inputs: Inputs, options: InferOptions) -> Call[Outputs]:
        native = self._live()
        packed = _tensors.pack(inputs, self._datatypes.get)
        start = partial(native.infer, self.name, packed, *_tensors.read_options(options))
        return Call(start, _tensors.unpack)

    def _embed(self, texts: Texts, options: EmbedOptions) -> Call[Floats]:
        check_keywords(options, EmbedOptions)
        one = isinstance(texts, str)
        return self._run_text(
            _core.Task.embed,
            listed(texts, int),
            {**options},
            lambda rows, *_: rows[0] if one else rows,
        )

    def _rerank(self, query: str, texts: Iterable[str], options: ScoreOptions) -> Call[list[Rank]]:
        check_keywords(options, ScoreOptions)
        return self._run_text(
            _core.Task.rerank,
            listed(texts),
            {**options, "query": encodable(query, "the query")},
            lambda rows, logits, _: _ranked(rows[:, 0], logits[:, 0]),
        )

    def _predict(self, texts: Pairs, options: ScoreOptions) -> Call[list[Scores]]:
        check_keywords(options, ScoreOptions)
        return self._run_text(
            _core.Task.predict,
            listed(texts, str),
            {**options},
            lambda rows, logits, labels: [
                {labels[i]: score for i, score in _ranked(*row)}
                for row in zip(rows, logits, strict=True)
            ],
        )

    def _run_text(
        self,
        task: _core.Task,
        texts: list[Any],
        fields: dict[str, Any],
        finish: Callable[[Floats, Floats, list[str]], T],
    ) -> Call[T]:
        scheduling = _tensors.take_scheduling(fields)
        side = fields.pop("truncation_direction", None)
        sides = {"left": True, "right": False}
        if side is not None and str(side).lower() not in sides:
            raise InvalidError(f"truncation_direction must be 'right' or 'left', got {side!r}")
        try:
            request = _core.TextRequest(task, cut_left=sides.get(str(side).lower()), **fields)
        except TypeError:
            given = ", ".join(f"{key}={value!r:.40}" for key, value in fields.items())
            raise TypeError(f"one of these has the wrong type: {given}") from None
        start = partial(self._live().run_text, self.name, request, texts, *scheduling)
        return Call(start, lambda reply: finish(*_arrays(reply[:2]), reply[2]))


def load(model: str | os.PathLike[str], **settings: Unpack[Settings]) -> Model:
    """Loads and checks a model file, a model's folder or "hf:OWNER/NAME[@REVISION]"."""
    return Model([model], settings)


def _arrays(packed: Any) -> tuple[Floats, Floats]:
    arrays = _tensors.unpack(packed)
    return arrays["values"], arrays["logits"]


def _ranked(scores: Floats, logits: Floats) -> list[Rank]:
    return [Rank(int(i), float(scores[i])) for i in np.argsort(-logits, kind="stable")]


def _token(fields: tuple[int, str, bool, int, int]) -> Token:
    token = Token(*fields)
    return token._replace(start=None, stop=None) if token.special else token
