"""A model in this process."""

import json
import os
from collections.abc import Iterable, Sequence
from functools import cached_property, partial
from typing import Any, Unpack

from weir import _tensors
from weir._mail import Call
from weir._session import Session
from weir._settings import Settings
from weir._tasks import Floats, Tasks
from weir._tensors import InferOptions, Inputs, Outputs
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
)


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
        return self._tasks.embed(texts, options).wait()

    async def embed_async(self, texts: Texts, **options: Unpack[EmbedOptions]) -> Floats:
        return await self._tasks.embed(texts, options).wait_async()

    def embed_tokens(self, texts: Texts, **options: Unpack[TextOptions]) -> list[Floats]:
        """For each text, a row for each of its tokens."""
        return self._tasks.embed_tokens(texts, options).wait()

    async def embed_tokens_async(
        self, texts: Texts, **options: Unpack[TextOptions]
    ) -> list[Floats]:
        return await self._tasks.embed_tokens(texts, options).wait_async()

    def embed_sparse(self, texts: Texts, **options: Unpack[TextOptions]) -> list[Sparse]:
        """SPLADE's weights for each text."""
        return self._tasks.embed_sparse(texts, options).wait()

    async def embed_sparse_async(
        self, texts: Texts, **options: Unpack[TextOptions]
    ) -> list[Sparse]:
        return await self._tasks.embed_sparse(texts, options).wait_async()

    def similarity(
        self, text: str, others: Iterable[str], **options: Unpack[TextOptions]
    ) -> Floats:
        """The cosine of `text` with each of the others."""
        return self._tasks.similarity(text, others, options).wait()

    async def similarity_async(
        self, text: str, others: Iterable[str], **options: Unpack[TextOptions]
    ) -> Floats:
        return await self._tasks.similarity(text, others, options).wait_async()

    def rerank(
        self, query: str, texts: Iterable[str], **options: Unpack[ScoreOptions]
    ) -> list[Rank]:
        """The texts' positions and scores, from the best answer to `query` down."""
        return self._tasks.rerank(query, texts, options).wait()

    async def rerank_async(
        self, query: str, texts: Iterable[str], **options: Unpack[ScoreOptions]
    ) -> list[Rank]:
        return await self._tasks.rerank(query, texts, options).wait_async()

    def predict(self, texts: Pairs, **options: Unpack[ScoreOptions]) -> list[Scores]:
        """A classifier's scores for each text, or pair of texts."""
        return self._tasks.predict(texts, options).wait()

    async def predict_async(self, texts: Pairs, **options: Unpack[ScoreOptions]) -> list[Scores]:
        return await self._tasks.predict(texts, options).wait_async()

    def tag(self, texts: Iterable[str], **options: Unpack[TagOptions]) -> list[list[Entity]]:
        """The entities in each text."""
        return self._tasks.tag(texts, options).wait()

    async def tag_async(
        self, texts: Iterable[str], **options: Unpack[TagOptions]
    ) -> list[list[Entity]]:
        return await self._tasks.tag(texts, options).wait_async()

    def answer(self, question: str, context: str, **options: Unpack[AnswerOptions]) -> list[Answer]:
        """The `top_k` likeliest answers in `context`, from the best down."""
        return self._tasks.answer(question, context, options).wait()

    async def answer_async(
        self, question: str, context: str, **options: Unpack[AnswerOptions]
    ) -> list[Answer]:
        return await self._tasks.answer(question, context, options).wait_async()

    def embed_images(self, images: Images, **options: Unpack[EmbedImageOptions]) -> Floats:
        """A vector for one image, or a row for each of several."""
        return self._tasks.embed_images(images, options).wait()

    async def embed_images_async(
        self, images: Images, **options: Unpack[EmbedImageOptions]
    ) -> Floats:
        return await self._tasks.embed_images(images, options).wait_async()

    def predict_images(self, images: Images, **options: Unpack[ScoreImageOptions]) -> list[Scores]:
        """A classifier's scores for each image."""
        return self._tasks.predict_images(images, options).wait()

    async def predict_images_async(
        self, images: Images, **options: Unpack[ScoreImageOptions]
    ) -> list[Scores]:
        return await self._tasks.predict_images(images, options).wait_async()

    def tokenize(
        self,
        texts: Iterable[str],
        *,
        prompt_name: str | None = None,
        add_special_tokens: bool = True,
    ) -> list[list[Token]]:
        """All the tokens of each text, even past the maximum length."""
        options = {"prompt_name": prompt_name, "special_tokens": add_special_tokens}
        return self._tasks.tokenize(texts, options).wait()

    def decode(
        self, ids: Iterable[Sequence[int]], *, skip_special_tokens: bool = True
    ) -> list[str]:
        """The text of each sequence of token ids."""
        return self._tasks.decode(ids, {"special_tokens": not skip_special_tokens}).wait()

    def __repr__(self) -> str:
        return f"<weir.Model {self.name}>"

    @property
    def _tasks(self) -> Tasks:
        return Tasks(self._live(), self.name)

    @cached_property
    def _datatypes(self) -> dict[str, str]:
        return {tensor["name"]: tensor["datatype"] for tensor in self.status()["inputs"]}

    def _infer(self, inputs: Inputs, options: InferOptions) -> Call[Outputs]:
        native = self._live()
        packed = _tensors.pack(inputs, self._datatypes.get)
        fields = *_tensors.read_options(options), _tensors.parameters_text(options)
        start = partial(native.infer, self.name, packed, *fields)
        return Call(start, _tensors.unpack)


def load(model: str | os.PathLike[str], **settings: Unpack[Settings]) -> Model:
    """Loads and checks a model file, a model's folder or "hf:OWNER/NAME[@REVISION]"."""
    return Model([model], settings)
