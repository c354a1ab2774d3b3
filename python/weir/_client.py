"""A client for a server elsewhere."""

import json
import os
import urllib.parse
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any, Self, Unpack

import numpy as np

from weir import _tensors
from weir._connection import Connections
from weir._errors import TimedOutError, UnavailableError
from weir._task_client import TaskClient, scheduling_parameters
from weir._tensors import InferOptions, Inputs, Outputs, Packed

_JSON_LENGTH = "Inference-Header-Content-Length"


class Client(TaskClient):
    """The methods of `Model`, over HTTP. Threads may share one.

    `timeout` is how many seconds the server may stay silent. For text and images, `model` is
    needed only where the server has several that could be meant. `ca_file` holds the certificates
    to trust in place of the system's.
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
        head = _head(packed, *_tensors.read_options(options), options.get("parameters") or {})
        body = [memoryview(head), *(tensor.data.data for tensor in packed)]
        reply, headers = self._http.send(f"{path}/infer", body, {_JSON_LENGTH: str(len(head))})
        return _tensors.unpack(_outputs(reply, int(headers[_JSON_LENGTH])))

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
    inputs: list[Packed],
    outputs: list[str],
    priority: int | None,
    timeout: float | None,
    given: Mapping[str, object],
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
        "parameters": {
            **given,
            "binary_data_output": True,
            **scheduling_parameters(priority, timeout),
        },
    }
    return json.dumps(request).encode()


def _outputs(reply: bytearray, start: int) -> Iterator[Packed]:
    for output in json.loads(reply[:start])["outputs"]:
        size, lod = output["parameters"]["binary_data_size"], output["parameters"].get("lod")
        data = np.frombuffer(reply, np.uint8, size, start)
        start += size
        # Arrays that are not aligned are slow, and some libraries refuse them.
        data = data.copy() if data.ctypes.data % 8 else data
        offsets = [int(offset) for offset in lod.split(",")] if lod else []
        yield Packed(output["name"], output["datatype"], output["shape"], data, offsets)
