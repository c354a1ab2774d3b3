"""A client for a server elsewhere."""

import base64
import json
import math
import os
import urllib.parse
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, Self, Unpack

import numpy as np
from numpy.typing import NDArray

from weir import _tensors
from weir._connection import Connections
from weir._errors import TimedOutError, UnavailableError
from weir._settings import check_keywords
from weir._tensors import InferOptions, Inputs, Outputs, Packed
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

_JSON_LENGTH = "Inference-Header-Content-Length"


class Client:
    """The methods of `Model`, over HTTP. Threads may share one.

    `timeout` is how many seconds the server may stay silent. For text, `model` is needed only
    where the server has several that could be meant. `ca_file` holds the certificates to trust
    in place of the system's.
    """

    def __init__(
        self,
        url: str = "http://127.0.0.1:8000",
        *,
        timeout: float | None = 300,
        api_key: str | None = None,
        ca_file: str | os.PathLike[str] | None = None,
    ) -> None:
        self._http = Connections(url, timeout, api_key=api_key, ca_file=ca_file)

    def ready(self) -> bool:
        """Whether the server answers, and has finished loading."""
        try:
            self._http.send("/v2/health/ready", [], {})
        except (UnavailableError, TimedOutError):
            return False
        return True

    def status(self, model: str) -> dict[str, Any]:
        status: dict[str, Any] = self._http.json(f"/weir/models/{_segment(model)}")
        return status

    def infer(self, model: str, inputs: Inputs, **options: Unpack[InferOptions]) -> Outputs:
        path = f"/v2/models/{_segment(model)}"

        @cache
        def datatypes() -> dict[str, str]:
            return {each["name"]: each["datatype"] for each in self._http.json(path)["inputs"]}

        packed = _tensors.pack(inputs, lambda name: datatypes().get(name))
        head = _head(packed, *_tensors.read_options(options))
        body = [memoryview(head), *(tensor.data.data for tensor in packed)]
        reply, headers = self._http.send(f"{path}/infer", body, {_JSON_LENGTH: str(len(head))})
        return _tensors.unpack(_outputs(reply, int(headers[_JSON_LENGTH])))

    def embed(
        self, texts: Texts, *, model: str | None = None, **options: Unpack[EmbedOptions]
    ) -> NDArray[np.float32]:
        check_keywords(options, EmbedOptions)
        inputs = listed(texts, int)
        body: dict[str, Any] = {"model": model, **_text_fields({**options})}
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
        ranks = self._http.json("/rerank", {**body, **_text_fields({**options})})
        return [Rank(rank["index"], rank["score"]) for rank in ranks]

    def predict(
        self, texts: Pairs, *, model: str | None = None, **options: Unpack[ScoreOptions]
    ) -> list[Scores]:
        check_keywords(options, ScoreOptions)
        # A bare list of two strings would be read as one pair.
        inputs = [[text] if isinstance(text, str) else text for text in listed(texts, str)]
        rows = self._http.json(
            "/predict", {"inputs": inputs, "model": model, **_text_fields({**options})}
        )
        return [{each["label"]: each["score"] for each in row} for row in rows]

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

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<weir.Client of {self._http.url}>"


def _segment(name: str) -> str:
    return urllib.parse.quote(name, safe="")


def _head(
    inputs: list[Packed], outputs: list[str], priority: int | None, timeout: float | None
) -> bytes:
    tensors = []
    for name, datatype, shape, data, lod in inputs:
        spelt = {"lod": ",".join(map(str, lod))} if lod else {}
        parameters = {"binary_data_size": data.size, **spelt}
        tensors.append(
            {"name": name, "datatype": datatype, "shape": shape, "parameters": parameters}
        )
    request = {
        "inputs": tensors,
        "outputs": [{"name": name} for name in outputs],
        "parameters": {"binary_data_output": True, **_scheduling(priority, timeout)},
    }
    return json.dumps(request).encode()


def _scheduling(priority: int | None, timeout: float | None) -> dict[str, int]:
    return {"priority": int(priority or 0), "timeout": math.ceil((timeout or 0) * 1e6)}


def _text_fields(options: dict[str, Any]) -> dict[str, Any]:
    parameters = _scheduling(*_tensors.take_scheduling(options))
    return {**options, "parameters": parameters}


def _outputs(reply: bytearray, start: int) -> Iterator[Packed]:
    for output in json.loads(reply[:start])["outputs"]:
        size, lod = output["parameters"]["binary_data_size"], output["parameters"].get("lod")
        data = np.frombuffer(reply, np.uint8, size, start)
        start += size
        # Arrays that are not aligned are slow, and some libraries refuse them.
        data = data.copy() if data.ctypes.data % 8 else data
        offsets = [int(offset) for offset in lod.split(",")] if lod else []
        yield Packed(output["name"], output["datatype"], output["shape"], data, offsets)
