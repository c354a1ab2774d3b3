"""FastAPI in front of ONNX Runtime. Bodies go through orjson, which is faster than pydantic."""

# mypy: allow-untyped-decorators

from fastapi import FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool

from benchmarks import protocol
from benchmarks.peers.settings import from_environment
from benchmarks.runtime import Runtime

model, settings = from_environment()
runtime = Runtime(model)
app = FastAPI(openapi_url=None)


@app.post(f"/v2/models/{model.stem}/infer")
async def infer(request: Request) -> Response:
    inputs, binary = protocol.decode_request(await request.body())
    if settings.thread_pool:
        outputs = await run_in_threadpool(runtime.run, inputs)
    else:
        outputs = runtime.run(inputs)
    head, tensors = protocol.encode_reply(model.stem, outputs, binary)
    if not binary:
        return Response(head, media_type="application/json")
    headers = {protocol.JSON_LENGTH_HEADER: str(len(head))}
    return Response(head + tensors, headers=headers, media_type="application/octet-stream")


@app.get("/v2/health/ready")
async def ready() -> Response:
    return Response()
