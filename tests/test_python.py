"""The Python API. What a model in process and a client have in common is tested on both."""

import asyncio
import contextlib
import gc
import weakref
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from types import SimpleNamespace

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import weir
from tests import graphs, text_models
from tests.graphs import floats, noise, save
from tests.server import wait_until
from tests.text_models import embedding, ids, logits

FOR_EVER = {"max_delay_ms": 600_000}  # Requests then wait until their batch is full.


@pytest.fixture(params=["in process", "remote"])
def load(request):
    """Gives something with the methods of a Model."""
    with contextlib.ExitStack() as stack:

        def remote(path, **settings):
            server = stack.enter_context(weir.serve(path, http_port=0, **settings))
            client = stack.enter_context(weir.Client(server.url))
            (name,) = server.models
            text = {
                each: getattr(client, each) for each in ["embed", "rerank", "predict", "tokenize"]
            }
            return SimpleNamespace(
                infer=partial(client.infer, name), status=partial(client.status, name), **text
            )

        def local(path, **settings):
            return stack.enter_context(weir.load(path, **settings))

        yield remote if request.param == "remote" else local


@pytest.fixture
def sums(tmp_path):
    return save(tmp_path, "sum", graphs.SUM)


def identity(folder, element="float"):
    graph = f"({element}[batch, n] x) => ({element}[batch, n] y) {{ y = Identity (x) }}"
    return save(folder, "identity", graph)


class OnlyDLPack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__
        self.length = len(array)

    def __len__(self):
        return self.length


@pytest.mark.parametrize(
    ("element", "array"),
    [
        ("float16", np.array([[1.5, -np.inf]], np.float16)),
        ("bfloat16", np.array([[1.5, 3e38]], ml_dtypes.bfloat16)),
        ("uint64", np.array([[2**64 - 1]], np.uint64)),
        ("bool", np.array([[True, False]])),
        ("string", np.array([[b"a\0", b"", b"\xff"]], object)),
        ("float", np.zeros((0, 3), np.float32)),
    ],
)
def test_tensors_come_back_as_they_went(load, tmp_path, element, array):
    assert_array_equal(
        load(identity(tmp_path, element)).infer({"x": array})["y"], array, strict=True
    )


def test_any_layout_and_any_source_of_numbers_will_do(load, tmp_path):
    model = load(identity(tmp_path))
    x = noise(3, 4)
    unaligned = np.frombuffer(b"\0" + x.tobytes(), np.float32, offset=1).reshape(3, 4)
    sources = [np.asfortranarray(x), x.astype(">f4"), unaligned, OnlyDLPack(x), x.tolist()]
    for source in [*sources, np.repeat(x, 2, 1)[:, ::2]]:
        y = model.infer({"x": source})["y"]
        assert_array_equal(np.from_dlpack(y), x, strict=True)
        assert y.flags.writeable and y.flags.aligned


def test_ragged_samples_go_in_and_come_out(load, tmp_path, sums):
    rows = weir.Ragged.of([[1, 2, 3], [4]])
    assert load(sums).infer({"x": rows})["y"].tolist() == [6, 4]
    echoed = load(identity(tmp_path)).infer({"x": weir.Ragged(floats([1, 2, 3, 4]), [0, 3, 4])})[
        "y"
    ]
    assert [row.tolist() for row in echoed] == [[1, 2, 3], [4]]
    assert (len(echoed), echoed[-1].tolist()) == (2, [4])


def test_an_empty_sample_leaves_the_datatype_alone():
    rows = weir.Ragged.of([np.array([1], np.int8), [], OnlyDLPack(np.array([2, 3], np.int8))])
    assert (rows.values.dtype, list(rows.offsets)) == (np.int8, [0, 1, 1, 3])


def test_threads_share_a_batch(load, sums):
    model = load(sums, max_batch=8, **FOR_EVER)
    with ThreadPoolExecutor(8) as threads:
        replies = list(threads.map(lambda n: model.infer({"x": floats([[n, 1]])}), range(8)))
    assert [reply["y"].item() for reply in replies] == list(range(1, 9))
    assert model.status()["executions"] == 1


def test_each_failure_has_its_own_exception(load, tmp_path, sums):
    model = load(sums, max_queue=1, **FOR_EVER)
    with pytest.raises(weir.InvalidError, match="input 'x': the datatype must be FP32, got FP64"):
        model.infer({"x": np.ones((1, 2))})
    with pytest.raises(weir.InvalidError, match=r"input 'x': .* no datatype for complex64"):
        model.infer({"x": np.ones((1, 2), np.complex64)})
    with pytest.raises(weir.InvalidError, match="there is no output 'z'"):
        model.infer({"x": [[1]]}, outputs=["z"])
    with pytest.raises(weir.TimedOutError):
        model.infer({"x": [[1]]}, timeout=0.001)
    with pytest.raises(TypeError, match="'timeuot'"):
        model.infer({"x": [[1]]}, timeuot=1)
    with pytest.raises(weir.InvalidError, match="numbers that INT64 can't hold"):
        load(identity(tmp_path, "int64")).infer({"x": [[1.5]]})


def test_text_is_embedded_and_tokenized(load, tmp_path):
    model = load(text_models.encoder(tmp_path / "encoder"), prompts={"q": "猫 "}, max_length=5)
    assert_allclose(model.embed("cat"), embedding("cat"), atol=1e-5)
    rows = model.embed(iter(["the dog", np.array(ids("[CLS] cat [SEP]"))]))
    assert_allclose(rows, [embedding("the dog"), embedding("cat")], atol=1e-5)
    assert rows.dtype == np.float32
    assert model.embed(["cat"], dimensions=2).shape == (1, 2)
    cut = model.embed("the cat sat", prompt_name="q", truncation_direction="left")
    assert_allclose(cut, embedding("the cat sat"), atol=1e-5)
    assert model.tokenize("Cat")[0][:2] == [(2, "[CLS]", True, None, None), (5, "Cat", False, 0, 3)]
    for text, cause in [("", "empty"), ("\ud83d", "UTF-8"), ("cat " * 4, "maximum length is 5")]:
        with pytest.raises(weir.InvalidError, match=f"text 1.*{cause}"):
            model.embed(["cat", text], truncate=False)
    with pytest.raises(TypeError, match="text 0 must be a string or token ids"):
        model.embed([b"cat"])
    with pytest.raises(TypeError, match="mapping"):
        model.embed({"text": "cat"})


def test_embed_follows_the_model_where_the_routes_would_normalize(load, tmp_path):
    files = {
        "modules.json": text_models.modules("Pooling"),
        "1_Pooling/config.json": {},
        "tokenizer_config.json": {"truncation_side": "left"},
    }
    model = load(text_models.write_json(text_models.encoder(tmp_path / "m"), files), max_length=4)
    assert_allclose(model.embed("the cat sat"), text_models.states("cat sat").mean(0), atol=1e-5)


def test_scores_that_round_to_one_are_ranked_by_their_logits(load, tmp_path):
    scores = {"cat": 23.9, "dog": 25.0, "sat": 24.6, "ran": 26.2}
    ranks = load(text_models.summing_ranker(tmp_path / "ranker", scores)).rerank(
        "the", list(scores)
    )
    assert ranks == [(3, 1), (1, 1), (2, 1), (0, 1)]


def test_text_is_ranked_and_classified(load, tmp_path):
    ranker = load(text_models.classifier(tmp_path / "ranker", ["relevant"]))
    texts = ["dog", "the cat sat", "ran"]
    scores = [(i, pytest.approx(logits("cat", text)[0], abs=1e-5)) for i, text in enumerate(texts)]
    expected = sorted(scores, key=lambda rank: -rank[1].expected)
    assert ranker.rerank("cat", texts, raw_scores=True) == expected

    moods = load(text_models.classifier(tmp_path / "moods", "abc"))
    alone, paired = moods.predict(["cat", ("cat", "dog")], raw_scores=True)
    assert alone == pytest.approx(dict(zip("abc", logits("cat"), strict=True)), abs=1e-5)
    assert list(paired.values()) == pytest.approx(sorted(logits("cat", "dog"))[::-1], abs=1e-5)


def test_tasks_share_a_batch_and_a_cancelled_one_leaves_it(tmp_path):
    async def main(model):
        doomed = asyncio.create_task(model.embed_async("ran"))
        while model.status()["queued"] == 0:
            await asyncio.sleep(0)
        doomed.cancel()
        await asyncio.wait([doomed])
        assert model.status()["queued"] == 0
        return await asyncio.gather(*map(model.embed_async, ["cat", "dog"]))

    with weir.load(text_models.encoder(tmp_path / "m"), max_batch=2, **FOR_EVER) as model:
        assert_allclose(asyncio.run(main(model)), [embedding("cat"), embedding("dog")], atol=1e-5)
        assert model.status()["executions"] == 1


@pytest.mark.parametrize("wrap", [lambda array: array, OnlyDLPack])
def test_an_input_is_read_where_it_lies_and_then_let_go(sums, wrap):
    async def main(model):
        x = floats([[1, 2]])
        first = asyncio.create_task(model.infer_async({"x": wrap(x)}))
        await asyncio.sleep(0)
        x[0, 0] = 40  # While it is queued. A copy would have missed this.
        await model.infer_async({"x": [[3, 4]]})
        return (await first)["y"].item(), weakref.ref(x)

    with weir.load(sums, max_batch=2, **FOR_EVER) as model:
        total, reference = asyncio.run(main(model))
        assert total == 42
        wait_until(lambda: gc.collect() is not None and reference() is None)


def test_outputs_are_views_of_their_batch_and_outlive_the_model(tmp_path):
    async def main(model):
        return await asyncio.gather(*(model.infer_async({"x": [[n, n]]}) for n in (1, 2)))

    with weir.load(identity(tmp_path), max_batch=2, **FOR_EVER) as model:
        first, second = (reply["y"] for reply in asyncio.run(main(model)))
    assert second.ctypes.data - first.ctypes.data == first.nbytes
    assert (first.tolist(), second.tolist()) == ([[1, 1]], [[2, 2]])


def test_writing_to_an_output_changes_no_later_answer(tmp_path):
    graph = "(float[batch] x) => (float[batch] y, float[2] table) { y = Neg (x) }"
    with weir.load(save(tmp_path, "m", graph, table=floats([1, 2]))) as model:
        model.infer({"x": [1]})["table"][:] = 0
        assert model.infer({"x": [1]})["table"].tolist() == [1, 2]


def test_reused_buffers_do_not_mislead_the_audit(tmp_path):
    with weir.load(identity(tmp_path), max_batch=3) as model:
        x = weir.Ragged(np.zeros(12, np.float32), [0, 1, 4, 6, 7, 12])
        while model.status()["audit"]["checked"] < 30:
            model.infer({"x": x})["y"].values[:] = -1
            x.values[:] += 1
        assert model.status()["audit"]["mismatched"] == 0


def test_loading_fails_with_the_cause(tmp_path, sums):
    (tmp_path / "broken.onnx").write_text("not a model")
    for path, settings, error, cause in [
        (tmp_path / "absent.onnx", {}, weir.NotFoundError, "absent.onnx"),
        (tmp_path / "broken.onnx", {}, weir.LoadError, "failed to load"),
        (tmp_path, {}, weir.InvalidError, "several models"),
        (
            sums,
            {"max_batch": 0},
            weir.InvalidError,
            "max_batch: must be .* from 1 to 65536, got '0'$",
        ),
        (sums, {"max_btach": 1}, TypeError, "'max_btach'"),
    ]:
        with pytest.raises(error, match=cause):
            weir.load(path, **settings)


def test_a_server_starts_stops_and_frees_its_port(sums):
    with weir.serve(sums, http_port=0, max_body=1000) as server, weir.Client(server.url) as client:
        port = int(server.url.rsplit(":", 1)[1])
        assert client.ready()
        with pytest.raises(weir.NotFoundError, match="no model 'a/b'"):
            client.infer("a/b", {"x": noise(1, 2)})
        with pytest.raises(weir.InvalidError, match="1000"):
            client.infer("sum", {"x": noise(1, 4_000_000)})
        with pytest.raises(weir.InvalidError, match="already in use"):
            weir.serve(sums, http_port=port)
        assert client.infer("sum", {"x": [[1, 2]]})["y"].item() == 3
        server.close()
        with weir.serve(sums, http_port=port):  # The client's idle connection is now a dead one.
            assert client.infer("sum", {"x": [[1, 2]]})["y"].item() == 3
        assert not client.ready()
        with pytest.raises(weir.UnavailableError, match=server.url):
            client.status("sum")


def test_a_closed_model_refuses_calls(sums):
    with weir.load(sums) as model:
        pass
    with pytest.raises(weir.UnavailableError, match="closed"):
        model.infer({"x": [[1]]})
