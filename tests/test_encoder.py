"""The encoder engine, on tiny seeded checkpoints."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import weir
from tests import encoder_models as models
from tests.encoder_models import CASES, config_of, inputs_of, save
from tests.graphs import integers
from tests.server import Server, run_weir, wait_until
from tests.text_models import WORDS, ids

ANSWERS = json.loads(models.ANSWERS.read_text())
BERT = config_of("bert")
TEXTS = [" ".join(np.random.RandomState(n).choice(WORDS[4:9], n)) for n in range(1, 41)]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("encoders")
    for index, case in enumerate(CASES.values()):
        save(folder / f"m{index}", config_of(*case))
    with Server(folder, save(tmp_path_factory.mktemp("one") / "bert", BERT)) as it:
        yield it


def rows(text):
    tokens = integers([ids(text)])
    return {
        "input_ids": tokens,
        "attention_mask": np.ones_like(tokens),
        "token_type_ids": 0 * tokens,
    }


@pytest.mark.parametrize("case", CASES)
def test_it_gives_what_transformers_gives(server, case):
    config = config_of(*CASES[case])
    reply = server.infer(f"m{list(CASES).index(case)}", inputs_of(config))
    output = reply["logits" if "id2label" in config else "last_hidden_state"]
    np.testing.assert_allclose(models.excerpt(output), ANSWERS[case], atol=2e-5)
    if output.ndim == 3:
        assert not output[inputs_of(config)["attention_mask"] == 0].any()


def test_it_has_the_signature_of_the_usual_export(server):
    metadata = server.get("/v2/models/bert").json
    assert metadata["platform"] == "weir_encoder"
    assert metadata["inputs"] == [
        {"name": name, "datatype": "INT64", "shape": [-1, -1]}
        for name in ("input_ids", "attention_mask", "token_type_ids")
    ]
    assert metadata["outputs"] == [
        {"name": "last_hidden_state", "datatype": "FP32", "shape": [-1, -1, models.WIDTH]}
    ]


def test_a_ragged_request_gets_each_texts_own_states(server):
    texts = ["[CLS] the cat sat [SEP]", "[CLS] dog [SEP]"]
    tokens = integers(ids(" ".join(texts)))
    inputs = {"input_ids": tokens, "token_type_ids": 0 * tokens}
    reply = server.infer("bert", inputs, lod=dict.fromkeys(inputs, "0,5,8"))
    alone = [server.infer("bert", rows(text))["last_hidden_state"][0] for text in texts]
    assert reply.lod("last_hidden_state") == "0,5,8"
    assert np.array_equal(reply["last_hidden_state"], np.concatenate(alone))


def test_a_text_is_the_mean_of_its_states(server):
    states = server.infer("bert", rows("[CLS] the cat sat [SEP]"))["last_hidden_state"][0]
    (vector,) = server.answer("/embed", model="bert", inputs="the cat sat", normalize=False)
    np.testing.assert_allclose(vector, states.mean(axis=0), atol=1e-6)
    # sentence-transformers doesn't normalize a checkpoint that has none of its files.
    assert server.answer("/embed", model="bert", inputs="the cat sat", normalize="model") == [
        vector
    ]


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("input_ids", len(WORDS), f"'input_ids': its values must be from 0 to {len(WORDS) - 1}"),
        ("input_ids", -1, "got -1"),
        ("attention_mask", 2, "'attention_mask': its values must be from 0 to 1, got 2"),
        ("token_type_ids", 2**40, "'token_type_ids': its values must be from 0 to 1"),
    ],
)
def test_a_bad_value_fails_only_its_own_request(server, name, value, words):
    good, bad = rows("the cat"), rows("the cat")
    bad[name][0, 1] = value
    sent = [server.send("bert", bad if i == 5 else good) for i in range(12)]
    replies = [each.reply() for each in sent]
    assert [reply.status for reply in replies] == [200] * 5 + [400] + [200] * 6
    assert words in replies[5].error


@pytest.mark.parametrize("length", [0, models.POSITIONS + 1])
def test_a_length_that_it_has_no_positions_for(server, length):
    reply = server.infer("bert", rows("cat " * length))
    assert reply.status == 400
    assert f"must have 1 to {models.POSITIONS} tokens, got {length}" in reply.error


def test_inputs_of_different_shapes(server):
    reply = server.infer("bert", rows("the cat") | {"attention_mask": integers([[1, 1, 1]])})
    assert (reply.status, "has size 2, but a matching axis has 3" in reply.error) == (400, True)


def test_no_rows_and_a_row_that_is_all_masked(server):
    empty = {name: each[:0] for name, each in rows("the cat").items()}
    assert server.infer("bert", empty)["last_hidden_state"].shape == (0, 2, models.WIDTH)
    masked = rows("the cat") | {"attention_mask": integers([[0, 0]])}
    assert not server.infer("bert", masked)["last_hidden_state"].any()


def test_batches_are_filled_to_a_budget_of_tokens_whatever_their_lengths(serve, tmp_path):
    save(tmp_path / "m", BERT).joinpath("weir.yaml").write_text("max_elements: 200")
    server = serve(tmp_path / "m")
    server.answer("/embed", inputs=["cat " * 148, *["dog"] * 16, "cat " * 98])
    status = server.status("m")
    assert server.batch_sizes("m") == {17: 1, 1: 1}
    assert status["largest_batch"] == {"samples": 17, "elements": 198}
    assert status["padded_executions"] == 0


@pytest.mark.parametrize("precision", ["fp32", "half", "int8"])
def test_served_bits_depend_on_neither_neighbours_nor_threads(serve, tmp_path, precision):
    folder = save(tmp_path / "m", config_of("modernbert"))
    with weir.load(folder, precision=precision, threads=1) as model:
        alone = np.stack([model.embed([text], normalize=True)[0] for text in TEXTS])
    server = serve(folder, "--precision", precision, "--threads", 3)
    with ThreadPoolExecutor(8) as clients:
        each = list(clients.map(lambda text: server.answer("/embed", inputs=text)[0], TEXTS))
    assert np.array_equal(np.float32(each), alone)
    assert np.array_equal(np.float32(server.answer("/embed", inputs=TEXTS)), alone)


@pytest.mark.parametrize("saved", ["{}", "\ufeff{}\r\n\r\n"], ids=["plain", "BOM and CRLF"])
def test_check_measures_a_precision_on_the_users_texts(serve, tmp_path, saved):
    folder, texts = save(tmp_path / "m", BERT), tmp_path / "texts.txt"
    texts.write_bytes(saved.format(("\r\n" if "\r" in saved else "\n").join(TEXTS)).encode())
    flags = ["--precision", "int8", "--texts", texts]
    found = json.loads(run_weir("check", folder, *flags, "--json").stdout)["precision"]
    exact, rough = (
        np.array(serve(folder, "--precision", each).answer("/embed", inputs=TEXTS))
        for each in ("fp32", "int8")
    )
    cosines = (exact * rough).sum(axis=1)
    assert (found["name"], found["texts"]) == ("int8", len(TEXTS))
    assert found["mean_cosine"] == pytest.approx(cosines.mean(), abs=1e-6)
    assert found["least_cosine"] == pytest.approx(cosines.min(), abs=1e-6)
    assert 0.999 < found["mean_cosine"] < 1
    shown = run_weir("check", folder, *flags).stdout
    assert f"mean {found['mean_cosine']:.6f}" in shown
    assert "speed-up over fp32" in shown
    assert all(each["layer"] in shown for each in found["raised"])


def test_check_names_the_line_on_which_a_model_gives_nan(tmp_path):
    weights = models.weights_of(BERT)
    weights["embeddings.word_embeddings.weight"][ids("cat")] = np.nan
    texts = tmp_path / "texts.txt"
    texts.write_bytes(b"the\r\n\r\nthe cat\r\n")
    folder = save(tmp_path / "m", BERT, weights)
    result = run_weir("check", folder, "--precision", "half", "--texts", texts)
    assert result.returncode == 2
    assert "texts.txt, line 3: the model gives NaN" in result.stderr


def test_check_says_how_it_takes_text(tmp_path):
    folder = save(tmp_path / "m", BERT)
    shown = run_weir("check", folder).stdout
    assert "takes text at /v1/embeddings and /embed" in shown
    assert "assumed: mean pooling" in shown
    (folder / "config_sentence_transformers.json").write_text('{"novelty": 1}')
    assert "takes no text" in run_weir("check", folder).stdout


def test_the_audit_compares_live_texts_with_fp32(serve, tmp_path):
    folder = save(tmp_path / "m", BERT)
    exact = serve(folder).answer("/embed", inputs=TEXTS[9])[0]
    server = serve(folder, "--precision", "int8")
    (folder / "model.safetensors").unlink()  # It has the file open.
    rough = server.answer("/embed", inputs=TEXTS[9])[0]
    audit = wait_until(lambda: server.status("m")["audit"].get("precision"))
    assert audit["texts"] == 1
    assert audit["mean_cosine"] == pytest.approx(np.dot(exact, rough), abs=1e-6)
    assert (
        'weir_audit_cosine_mean{model="m",version="1"} 0.99' in server.get("/metrics").body.decode()
    )


def test_overwriting_the_weights_changes_no_answer(serve, tmp_path):
    folder = save(tmp_path / "m", BERT)
    expected = serve(folder, "--precision", "half").answer("/embed", inputs="the cat")
    server = serve(folder, "--precision", "half")
    (folder / "model.safetensors").write_bytes(b"")
    assert server.answer("/embed", inputs="the cat") == expected
    wait_until(lambda: "no longer audited: model.safetensors has changed" in server.log)


@pytest.mark.parametrize("precision", ["fp32", "int8"])
def test_the_probe_finds_a_nan_by_the_checkpoints_names(tmp_path, precision):
    weights = models.weights_of(BERT)
    weights["encoder.layer.1.intermediate.dense.weight"][3, 2] = np.nan
    flags = ["--out", tmp_path / "dump", "--precision", precision, "--json"]
    for name, values in rows("the cat sat").items():
        np.save(tmp_path / name, values)
        flags += ["--input", f"{name}={tmp_path / name}.npy"]
    result = run_weir("probe", save(tmp_path / "m", BERT, weights), *flags)
    assert result.returncode == 1, result.stderr
    found = json.loads(result.stdout)["first_nan"]
    assert (found["node"], found["index"]) == ("encoder.layer.1.intermediate.dense", 3)


@pytest.mark.parametrize("precision", ["fp32", "half", "int8"])
@pytest.mark.parametrize(
    "case",
    [
        "mpnetModel",
        "modernbert with biases",
        "robertaForTokenClassification",
        "bertForSequenceClassification",
    ],
)
def test_the_twin_gives_the_served_bits(tmp_path, case, precision):
    config = config_of(*CASES[case])
    flags = ["--out", tmp_path / "dump", "--precision", precision]
    for name, values in inputs_of(config).items():
        np.save(tmp_path / name, values)
        flags += ["--input", f"{name}={tmp_path / name}.npy"]
    result = run_weir("probe", save(tmp_path / "m", config), *flags)
    assert "identical to those of the untouched model" in result.stdout, result.stderr


def test_the_console_gets_a_graph_of_the_modules(server):
    graph = server.get("/weir/models/bert/graph").json
    names = [node["name"] for node in graph["operators"]]
    assert names[0] == "embeddings.word_embeddings"
    assert names[-1] == f"encoder.layer.{models.LAYERS - 1}.output.LayerNorm"
    assert "encoder.layer.0.attention.self.query" in names
