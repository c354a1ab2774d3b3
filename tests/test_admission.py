"""Text, tensors and ensembles are admitted, ordered, timed out, named and counted alike."""

import json
import select

import pytest
from numpy.testing import assert_allclose

from tests import text_models
from tests.graphs import integers
from tests.repositories import add_model, ensemble, tensor
from tests.server import Pending, body_of, wait_until
from tests.text_models import embedding

INPUTS = ("input_ids", "attention_mask", "token_type_ids")
NOT_JSON = "x" * 100_000


def tensors(mask=1):
    return {name: integers([[mask if "mask" in name else 0]]) for name in INPUTS}


def answered(request):
    return bool(select.select([request.connection.sock], [], [], 0)[0])


class Scene:
    """Serves the encoder `m`, an ensemble `whole` of it, and another encoder."""

    def __init__(self, serve, folder, config=None, **settings):
        text_models.encoder(folder / "other")
        text_models.spinning_encoder(folder / "m")
        settings = {"batching": "padded", "workers": 1, "audit": False, **settings}
        (folder / "m/weir.yaml").write_text(json.dumps(settings))
        if config:
            (folder / "m/config.pbtxt").write_text(f"dynamic_batching {{ {config} }}")
        ends = "".join(tensor("input", name, [-1], datatype="INT64") for name in INPUTS)
        ends += tensor("output", "states", [-1, 6])
        step = ("m", -1, {name: name for name in INPUTS}, {"last_hidden_state": "states"})
        add_model(folder, "whole", ensemble(ends, step))
        self.server = serve(folder, "--data-dir", folder / ".data")

    def occupy(self):
        self.blocker = self.server.send("m", tensors(mask=2**62))
        wait_until(lambda: self.server.status("m")["running"] == 1)

    def queue(self, priority):
        waiting = self.server.status("m")["queued"]
        request = self.server.send("m", tensors(), parameters={"priority": priority})
        wait_until(lambda: self.server.status("m")["queued"] == waiting + 1)
        return request

    def embed(self, texts, **parameters):
        return self.server.begin("/embed", model="m", inputs=texts, parameters=parameters)

    def counts(self, model="m"):
        counted = self.server.statistics(model)["inference_stats"]
        return counted["success"]["count"], counted["fail"]["count"]

    def batches(self):
        batches = self.server.get("/weir/models/m/timeline").json["batches"]
        return [[part["id"] for part in batch["parts"]] for batch in batches]


@pytest.fixture
def scene(serve, tmp_path):
    made = []
    yield (
        lambda *config, **settings: (
            made.append(Scene(serve, tmp_path, *config, **settings)) or made[-1]
        )
    )
    for each in made:
        if hasattr(each, "blocker"):
            each.blocker.hang_up()


@pytest.mark.parametrize(
    "given",
    [
        {"config": "default_queue_policy { default_timeout_microseconds: 300000 }"},
        {"timeout_ms": 300},
    ],
)
def test_a_default_timeout_holds_for_text(scene, given):
    served = scene(**given, max_delay_ms=3_600_000)
    refusal = served.embed("the cat").reply()
    assert refusal.status == 503
    assert refusal.error == "model 'm': the request's timeout of 300 ms expired in the queue"


def test_text_and_an_ensemble_may_bring_a_timeout(scene):
    served = scene()
    served.occupy()
    assert "timeout of 50 ms expired" in served.embed("the cat", timeout=50_000).reply().error
    refusal = served.server.infer("whole", tensors(), parameters={"timeout": 50_000})
    assert refusal.error == "model 'whole': the request's timeout of 50 ms expired"
    assert served.server.status("m")["queued"] == 0


@pytest.mark.parametrize(
    "given", [{"config": "priority_levels: 9 default_priority_level: 1"}, {"priority": 1}]
)
def test_a_default_priority_holds_for_text(scene, given):
    served = scene(**given, max_queue=1)
    served.occupy()
    low = served.queue(9)
    text = served.embed("the cat")
    assert low.reply().status == 503
    served.blocker.hang_up()
    assert_allclose(text.reply().json, [embedding("the cat")], atol=1e-5)


@pytest.mark.parametrize("route", ["tensors", "ensemble", "text"])
def test_a_full_queue_gives_the_newest_low_place_to_a_high_priority(scene, route):
    served = scene(max_queue=2)
    served.occupy()
    older, newer = served.queue(9), served.queue(9)
    if route == "text":
        urgent = served.embed("the cat " * 10_000, priority=1)
    else:
        model = "m" if route == "tensors" else "whole"
        urgent = served.server.send(model, tensors(), parameters={"priority": 1})
    shed = newer.reply()
    assert (shed.status, "a higher priority took this one's place" in shed.error) == (503, True)
    served.blocker.hang_up()
    assert (urgent.reply().status, older.reply().status) == (200, 200)


@pytest.mark.parametrize(
    ("path", "model", "lead"),
    [
        ("/v2/models/whole/infer", "whole", ""),
        ("/v2/models/m/infer", "m", '"parameters": {"priority": 9},'),
        ("/embed?model=m", "m", ""),
        ("/tokenize?model=m", "m", ""),
        ("/v1/embeddings", "m", '"model": "m",'),
    ],
)
def test_a_full_queue_refuses_a_large_body_undecoded(scene, path, model, lead):
    served = scene(max_queue=1)
    served.occupy()
    waiting = served.queue(9)
    refusal = served.server.request("POST", path, f'{{{lead} "inputs": [{NOT_JSON}]}}')
    assert (refusal.status, b"the queue is full" in refusal.body) == (503, True)
    assert served.counts(model) == (0, 1)
    waiting.hang_up()


def test_a_text_request_that_is_plainly_wrong_takes_no_place(scene):
    served = scene(max_queue=1)
    served.occupy()
    waiting = served.queue(9)
    assert served.embed(["cat", ""], priority=1).reply().status == 400
    served.blocker.hang_up()
    assert waiting.reply().status == 200


def test_the_log_names_the_model_of_a_text_request(serve, tmp_path):
    server = serve(text_models.encoder(tmp_path / "m"), "--log-level", "request")
    assert server.post("/embed", inputs="").status == 400
    wait_until(lambda: 'route="/embed" model="m" status=400' in server.log)


def test_a_small_request_shares_the_worker_with_a_large_one(scene):
    served = scene(max_batch=64)
    served.occupy()
    requests = []
    for name, texts in ("large", ["the cat sat"] * 2048), ("small", ["the dog sat"]):
        body = json.dumps({"model": "m", "inputs": texts, "parameters": {"priority": 1}})
        requests.append(Pending(served.server.port, "POST", "/embed", body, {"X-Request-Id": name}))
        wait_until(lambda: served.server.status("m")["queued"] == len(requests))
        # Having no priority, this is tokenized after it.
        served.server.answer("/tokenize", model="m", inputs="the")
    served.blocker.hang_up()
    large, small = (request.reply().json for request in requests)
    assert_allclose(
        large + small, [embedding("the cat sat")] * 2048 + [embedding("the dog sat")], atol=1e-5
    )
    assert any("small" in batch for batch in served.batches()[:3])
    assert len(served.batches()) == 33


@pytest.mark.parametrize("model", ["m", "other"])
def test_tokenizing_a_large_request_holds_up_no_other(scene, model):
    served = scene()
    # The last text fails it, so it is answered as soon as the rest have been tokenized.
    large = served.embed(["the cat sat " * 300] * 2047 + [[99]])
    wait_until(lambda: served.server.status("m")["queued"] == 1)
    served.server.answer("/embed", model=model, inputs="dog")
    assert not answered(large)
    assert large.reply().error.startswith("model 'm': text 2047: 99 is not one of")


def test_every_failure_of_text_is_counted_as_one(scene):
    served = scene()
    for wrong in {"input": 7}, {"input": ""}, {"input": "cat", "dimensions": 7}:
        assert served.server.post("/v1/embeddings", model="m", **wrong).status == 400
    assert served.server.post("/rerank", model="m", query="cat", texts=["dog"]).status == 400
    assert served.counts() == (0, 4)
    served.server.answer("/v1/embeddings", model="m", input="cat")
    assert (served.counts(), served.counts("other")) == ((1, 4), (0, 0))


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/embed", json.dumps({"model": "m", "inputs": "cat", "probe": True})),
        ("/v2/models/m/infer", body_of(tensors(), parameters={"probe": True})),
        ("/v2/models/whole/infer", body_of(tensors(), parameters={"probe": True})),
    ],
    ids=["text", "tensors", "ensemble"],
)
def test_batches_and_captures_name_a_request_by_its_header(scene, path, body):
    served = scene()
    served.server.request("PUT", "/weir/models/m/probe", '{"task": "statistics"}')
    assert served.server.request("POST", path, body, {"X-Request-Id": "mine-1"}).status == 200
    assert served.batches() == [["mine-1"]]
    (capture,) = wait_until(lambda: served.server.get("/weir/models/m/captures").json["captures"])
    assert [request["id"] for request in capture["requests"]] == ["mine-1"]
