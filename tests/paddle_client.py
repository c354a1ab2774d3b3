"""Run by .env/paddle: asks a server through Paddle Serving's own client, and prints the replies."""

import json
import sys

import numpy as np
from google.protobuf.json_format import MessageToDict
from paddle_serving_client.httpclient import HttpClient

configuration, mode, port = sys.argv[1:]
client = HttpClient()
client.load_client_config(configuration)
client.set_use_grpc_client(mode == "grpc")
client.set_http_proto(mode != "json")
client.set_request_compress(True)
client.set_response_compress(True)
client.connect([f"127.0.0.1:{port}"])

for feed, fetch in (
    ({"words": np.array([1, 2, 3, 4]), "words.lod": [0, 3, 4]}, None),
    ({"words": np.ones(1000, int), "words.lod": [0, 1000]}, ["total"]),  # Enough to be compressed.
):
    reply = client.predict(feed, fetch, batch=True, log_id=7)
    if mode != "json":
        reply = MessageToDict(reply, preserving_proto_field_name=True)
    print(json.dumps(reply["outputs"][0]["tensor"]))
