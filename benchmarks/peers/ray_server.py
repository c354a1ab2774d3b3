"""One replica of Weir on a Ray of one node. Takes a model and a port."""

import sys

import ray
import weir.ray
from ray import serve

model, port = sys.argv[1:]
ray.init(num_cpus=1, include_dashboard=False, object_store_memory=100_000_000)
serve.start(http_options={"port": int(port)})
serve.run(weir.ray.application(model), blocking=True)
