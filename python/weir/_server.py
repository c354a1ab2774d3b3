"""A server inside this process."""

import os
from collections.abc import Mapping
from typing import Unpack

from weir import _core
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
    def grpc_address(self) -> str | None:
        """Such as "127.0.0.1:8001", if the server was given a `grpc_port`."""
        return self._grpc_address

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
    aliases: Mapping[str, str] | None = None,
    host: str = "127.0.0.1",
    http_port: int = 8000,
    grpc_port: int | None = None,
    max_body: int | None = None,
    isolation: bool = True,
    max_memory: int | None = None,
    on_demand: bool = False,
    api_key: str | None = None,
    admin_key: str | None = None,
    tls_cert: str | os.PathLike[str] | None = None,
    tls_key: str | os.PathLike[str] | None = None,
    **settings: Unpack[Settings],
) -> Server:
    """Starts a server, and returns once every model serves. Port 0 takes a free one."""
    for name, port in {"http_port": http_port, "grpc_port": grpc_port or 0}.items():
        if not 0 <= port <= 65535:
            raise InvalidError(f"{name} must be from 0 to 65535, got {port}")
    if max_body is not None and not 1 <= max_body <= 2**31:
        raise InvalidError(f"max_body must be from 1 to {2**31} bytes, got {max_body}")
    if max_memory is not None and not 2**26 <= max_memory <= 2**62:
        raise InvalidError(f"max_memory must be from {2**26} to {2**62} bytes, got {max_memory}")
    hosting = _core.Hosting()
    hosting.isolation, hosting.on_demand = bool(isolation), bool(on_demand)
    hosting.max_memory = max_memory or _core.default_memory_limit()
    frontend = _core.Frontend(host, http_port, max_body)
    frontend.grpc_port = grpc_port
    frontend.api_key, frontend.admin_key = api_key, admin_key
    frontend.tls_cert, frontend.tls_key = tls_cert, tls_key
    return Server(models, settings, frontend, aliases, hosting)
