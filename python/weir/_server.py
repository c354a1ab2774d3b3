"""A server inside this process."""

import os
from typing import Unpack

from weir._errors import InvalidError
from weir._session import Session
from weir._settings import Settings


class Server(Session):
    """What `weir serve` runs, on threads of its own. See `serve`."""

    @property
    def url(self) -> str:
        """Such as "http://127.0.0.1:8000"."""
        return self._url

    @property
    def models(self) -> list[str]:
        return list(self._names)

    def wait(self) -> None:
        """Blocks until another thread closes the server, or Ctrl-C."""
        self._closed.result()

    def __repr__(self) -> str:
        return f"<weir.Server at {self.url}: {', '.join(self.models)}>"


def serve(
    *models: str | os.PathLike[str],
    host: str = "127.0.0.1",
    http_port: int = 8000,
    max_body: int | None = None,
    **settings: Unpack[Settings],
) -> Server:
    """Starts a server, and returns once every model serves. Port 0 takes a free one."""
    if not 0 <= http_port <= 65535:
        raise InvalidError(f"http_port must be from 0 to 65535, got {http_port}")
    if max_body is not None and not 1 <= max_body <= 2**31:
        raise InvalidError(f"max_body must be from 1 to {2**31} bytes, got {max_body}")
    return Server(models, settings, (host, http_port, max_body))
