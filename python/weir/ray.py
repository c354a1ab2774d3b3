"""Weir as a Ray Serve application. `import weir` does not import this."""

import json
import os
import re
import secrets
import signal
import threading
import urllib.parse
from collections.abc import Mapping
from typing import Any, Unpack

import aiohttp
from ray import serve
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from yarl import URL

import weir
from weir._settings import Settings, check_keywords

# They describe one connection, and there are two.
_HOP_HEADERS = {"connection", "content-length", "date", "expect", "keep-alive", "transfer-encoding"}


def _allow_a_slow_exit() -> None:
    """On SIGTERM, Ray's crash handler sets an alarm that aborts the process after 3 seconds, and
    stopping Ray on a busy machine takes longer. This runs before any of Python's exit handlers."""
    threading.main_thread().join()
    signal.alarm(0)


threading.Thread(target=_allow_a_slow_exit, name="weir-exit", daemon=False).start()


class _Replica:
    """A whole server in Ray's process, so that its routes, limits and errors are Weir's own."""

    def __init__(self, models: list[str], options: dict[str, Any]) -> None:
        self._shares_tables = bool(options.get("valkey"))
        # Ray's proxy makes every client look local, to whom a server with no key is wholly open.
        self._keyless = options["api_key"] is None and options["admin_key"] is None
        if self._keyless:
            options = {**options, "admin_key": secrets.token_hex()}
        self._server = weir.serve(*models, http_port=0, **options)
        self._client: aiohttp.ClientSession | None = None

    async def __call__(self, request: Request) -> Response:
        prefix = request.scope.get("root_path", "")
        target = request.scope["raw_path"].decode("latin-1").removeprefix(prefix)
        # As the server reads it.
        path = re.sub("/+", "/", urllib.parse.unquote(target))
        if path.startswith("/weir/tables") and not self._shares_tables:
            return JSONResponse({"error": "replicas share tables only if given `valkey`"}, 501)
        if path.startswith("/v2/repository/models/"):
            # It would reach one replica, and the rest would go on answering with the old model.
            return JSONResponse({"error": "change the models on Ray by deploying again"}, 501)
        if query := request.scope["query_string"]:
            target += "?" + query.decode("latin-1")
        # If the client leaves, Ray cancels this, and Weir sees the connection close.
        async with self._session().request(
            request.method,
            URL(self._server.url + target, encoded=True),
            headers=_end_to_end(request.headers),
            data=await request.body(),
            allow_redirects=False,
        ) as reply:
            if reply.status == 401 and self._keyless:
                return JSONResponse({"error": "this is off until `admin_key` is set"}, 403)
            return Response(await reply.read(), reply.status, _end_to_end(reply.headers))

    def __del__(self) -> None:
        if hasattr(self, "_server"):
            self._server.close()

    def _session(self) -> aiohttp.ClientSession:
        """Made on first use, since it belongs to the event loop that runs requests."""
        self._client = self._client or aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            timeout=aiohttp.ClientTimeout(),
            auto_decompress=False,
            skip_auto_headers=["Accept-Encoding", "Content-Type"],
        )
        return self._client


def _end_to_end(headers: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in headers.items() if name.lower() not in _HOP_HEADERS}


def application(
    *models: str | os.PathLike[str],
    min_replicas: int = 1,
    max_replicas: int | None = None,
    queue_depth: int = 32,
    cpus: int = 1,
    api_key: str | None = None,
    admin_key: str | None = None,
    max_body: int | None = None,
    isolation: bool = True,
    max_memory: int | None = None,
    on_demand: bool = False,
    deployment: Mapping[str, Any] | None = None,
    **settings: Unpack[Settings],
) -> serve.Application:
    """What `serve.run` takes. Every node must be able to read the models.

    Ray adds replicas, up to `max_replicas`, while each holds more than `queue_depth` requests.
    `deployment` overrides the options of Ray's `serve.deployment`.
    """
    check_keywords(settings, Settings)
    most = min_replicas if max_replicas is None else max_replicas
    if not models or min(most, queue_depth, cpus) < 1 or not 0 <= min_replicas <= most:
        raise weir.InvalidError(
            "an application needs a model, min_replicas from 0 to max_replicas, and "
            "max_replicas, queue_depth and cpus of 1 or more"
        )
    on_gpu = str(settings.get("device") or settings.get("provider") or "cpu").lower() != "cpu"
    given = {key: value for key, value in settings.items() if value is not None}
    # Ray does not confine a replica to its cores, so it would take them all for its own.
    share = (
        {} if on_gpu or {"workers", "threads"} & given.keys() else {"workers": 1, "threads": cpus}
    )
    options = {
        "name": "weir",
        "ray_actor_options": {"num_cpus": cpus, "num_gpus": int(on_gpu)},
        # Requests must wait in Weir, where they can be batched, and not in front of it.
        "max_ongoing_requests": max(4 * queue_depth, 2 * (settings.get("max_batch") or 32)),
        "max_queued_requests": given.get("max_queue", 1024),
        "autoscaling_config": {
            "min_replicas": min_replicas,
            "max_replicas": most,
            "target_ongoing_requests": queue_depth,
        },
        "logging_config": {"enable_access_log": False},
    }
    for key, value in (deployment or {}).items():
        usual = options.get(key)
        options[key] = {**usual, **value} if isinstance(usual, dict) else value
    paths = [os.path.abspath(m) if os.path.exists(m) else os.fspath(m) for m in models]
    replica = serve.deployment(**options)(_Replica)
    access = {"api_key": api_key, "admin_key": admin_key, "max_body": max_body}
    hosting = {"isolation": isolation, "max_memory": max_memory, "on_demand": on_demand}
    return replica.bind(paths, {**share, **given, **access, **hosting})


def build(arguments: Mapping[str, Any]) -> serve.Application:
    """`application` for Ray's config files and command line. `models` is a list, or one name."""
    options = {key: _typed(key, value) for key, value in arguments.items()}
    models = options.pop("models", [])
    return application(*([models] if isinstance(models, str) else models), **options)


def _typed(key: str, value: Any) -> Any:
    """Ray's command line gives every value as text."""
    if not isinstance(value, str) or key in {"models", "api_key", "admin_key"}:
        return value
    try:
        return json.loads(value)
    except ValueError:
        return value
