"""Timeouts, priorities, limits and clients that leave, behind an execution that never ends."""

import select

import pytest

from tests import graphs
from tests.graphs import floats, integers, save
from tests.server import wait_until

FOREVER = 2**62


class Busy:
    """A server whose one worker is occupied until `release`."""

    def __init__(self, server):
        self.server = server
        self.blocker = self.send(0, spins=FOREVER)
        wait_until(lambda: server.status("m")["running"] == 1)

    def send(self, value, spins=0, **parameters):
        inputs = {"x": floats([[value]]), "spins": integers(spins)}
        return self.server.send("m", inputs, parameters=parameters)

    def wait_for_queue(self, length):
        wait_until(lambda: self.server.status("m")["queued"] == length)

    def release(self):
        self.blocker.hang_up()


@pytest.fixture
def busy(serve, tmp_path):
    save(tmp_path, "other", graphs.SUM)
    save(tmp_path, "m", graphs.SPINNING_SUM)
    scene = Busy(serve(tmp_path, "--workers", 1, "--max-queue", 50))
    yield scene
    scene.release()


def test_a_timeout_does_not_wait_for_the_running_execution(busy):
    refusal = busy.send(1, timeout=100_000).reply()
    assert refusal.status == 503
    assert refusal.error == "model 'm': the request's timeout of 100 ms expired in the queue"
    assert busy.server.status("m")["running"] == 1


def test_a_timeout_stops_the_execution_that_overruns_it(busy):
    busy.release()
    assert busy.send(1, spins=FOREVER, timeout=50_000).reply().status == 503
    assert busy.send(2).reply()["y"].tolist() == [2]


def test_a_request_whose_client_hangs_up_is_never_executed(busy):
    gone = busy.send(1)
    busy.wait_for_queue(1)
    gone.hang_up()
    busy.wait_for_queue(0)
    busy.release()
    assert busy.send(2).reply()["y"].tolist() == [2]
    assert busy.server.batch_sizes("m") == {1: 1}


def test_fifty_give_up_and_fifty_more_succeed(busy):
    impatient = [busy.send(i) for i in range(50)]
    busy.wait_for_queue(50)
    refusal = busy.send(50).reply()
    assert (refusal.status, refusal.error) == (
        503,
        "model 'm': the queue is full, with 50 requests waiting",
    )
    for request in impatient:
        request.hang_up()
    busy.wait_for_queue(0)
    patient = [busy.send(i) for i in range(50)]
    busy.wait_for_queue(50)
    busy.release()
    assert [request.reply()["y"].item() for request in patient] == list(range(50))


def test_a_full_queue_refuses_without_reading_the_body(busy):
    waiting = [busy.send(i) for i in range(50)]
    busy.wait_for_queue(len(waiting))
    refusal = busy.server.request("POST", "/v2/models/m/infer", "not JSON")
    assert (refusal.status, "the queue is full" in refusal.error) == (503, True)
    assert busy.server.statistics("m")["inference_stats"]["fail"]["count"] == 1


def test_a_higher_priority_overtakes(busy):
    # Each of these would run for ever, so the last is answered only if it goes first.
    overtaken = [busy.send(1, spins=FOREVER), busy.send(2, spins=FOREVER, priority=2)]
    busy.wait_for_queue(2)
    urgent = busy.send(3, priority=1)
    busy.wait_for_queue(3)
    busy.release()
    assert urgent.reply()["y"].tolist() == [3]
    assert not select.select([request.connection.sock for request in overtaken], [], [], 0)[0]
    for request in overtaken:
        request.hang_up()


def test_a_busy_model_does_not_hold_up_another(busy):
    assert busy.server.infer("other", {"x": floats([[1, 2]])})["y"].tolist() == [3]


def test_stopping_finishes_the_requests_in_flight(busy):
    queued = busy.send(7)
    busy.wait_for_queue(1)
    busy.server.process.terminate()
    wait_until(lambda: busy.server.get("/v2/health/ready").status == 503)
    busy.release()
    assert queued.reply()["y"].tolist() == [7]
    assert busy.server.process.wait(60) == 0
