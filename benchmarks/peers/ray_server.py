"""One replica on a Ray of one node. Takes a port and a model; with no model, it does no work."""

import sys

import ray
import weir.ray
from ray import serve
from starlette.requests import Request
from starlette.responses import Response


class _Empty:
    async def __call__(self, request: Request) -> Response:
        await request.body()
        return Response()


port, *models = sys.argv[1:]
ray.init(num_cpus=1, include_dashboard=False, object_store_memory=100_000_000)
serve.start(http_options={"port": int(port)})
if models:
    application = weir.ray.application(*models)
else:
    options = {"max_ongoing_requests": 128, "logging_config": {"enable_access_log": False}}
    application = serve.deployment(**options)(_Empty).bind()
serve.run(application, blocking=True)
