"""The encoder engine on a published model of each family, against its own library."""

import numpy as np
import pytest

from tests import reference
from tests.server import run_weir
from tests.test_compare import compare
from tests.test_reference import MINILM, MULTILINGUAL, RERANKER, SENTIMENT
from tests.varied_texts import varied_texts

pytestmark = pytest.mark.heavy


def published(model, revision):
    return {"model": model, "revision": revision}


MPNET = published(
    "sentence-transformers/all-mpnet-base-v2", "e8c3b32edf5434bc2275fc9bab85f82640a19130"
)
ROBERTA = published("FacebookAI/roberta-base", "e2da8e2f811d1448a5b465c236feacd80ffbac7b")
XLM_ROBERTA = published("FacebookAI/xlm-roberta-base", "e73636d4f797dec63c3081bb6ed5c7b0bb3f2089")
TAGGER = published("dslim/bert-base-NER", "d1a3e8f13f8c3566299d95fcfc9a8d2382a9affc")
MODERNBERT = published("answerdotai/ModernBERT-base", "8949b909ec900327062f0ebf497f51aef5e6f0c8")
GRANITE = published(
    "ibm-granite/granite-embedding-small-english-r2", "2ab6fa8ea2d674564defd37171ae19079b864b33"
)

TEXTS = varied_texts(10)  # The last is past 512 tokens.
ENCODER = "AutoModel"
CLASSIFIER = "AutoModelForSequenceClassification"


def on_hub(source):
    return f"hf:{source['model']}@{source['revision']}"


def name_of(source):
    return source["model"].split("/")[1]


def named(value):
    return name_of(value) if isinstance(value, dict) else None


def run(source, kind, texts, folder, **options):
    reference.call("run_published", **source, kind=kind, texts=texts, out=folder, **options)
    inputs = dict(np.load(folder / "run.npz"))
    return inputs, inputs.pop("output")


def assert_serves(server, source, inputs, expected):
    metadata = server.get(f"/v2/models/{name_of(source)}").json
    assert metadata["platform"] == "weir_encoder"
    # A tokenizer may leave out the types, which are then all 0.
    zeros = 0 * inputs["input_ids"]
    taken = {each["name"]: inputs.get(each["name"], zeros) for each in metadata["inputs"]}
    actual = server.infer(name_of(source), taken)[metadata["outputs"][0]["name"]]
    kept = inputs["attention_mask"] == 1 if actual.ndim == 3 else slice(None)
    errors = np.linalg.norm(actual[kept] - expected[kept], axis=1)
    errors /= np.linalg.norm(expected[kept], axis=1)
    assert np.median(errors) < 2e-5
    # A few of ModernBERT's tokens magnify rounding a hundredfold, and by how much varies by CPU.
    assert errors.max() < 1e-3


@pytest.mark.parametrize(
    ("source", "kind"),
    [
        (RERANKER, CLASSIFIER),
        (SENTIMENT, CLASSIFIER),
        (TAGGER, "AutoModelForTokenClassification"),
        (ROBERTA, ENCODER),
        (XLM_ROBERTA, ENCODER),
        (MPNET, ENCODER),
        (MODERNBERT, ENCODER),
    ],
    ids=named,
)
def test_tensors(serve, tmp_path, source, kind):
    inputs, expected = run(source, kind, TEXTS[6:], tmp_path, max_length=300)
    assert_serves(serve(on_hub(source)), source, inputs, expected)


def test_8192_tokens(serve, tmp_path):
    text = " ".join(varied_texts(60))
    inputs, expected = run(GRANITE, ENCODER, [text], tmp_path, max_length=8192)
    assert inputs["input_ids"].shape == (1, 8192)
    assert_serves(serve(on_hub(GRANITE)), GRANITE, inputs, expected)


@pytest.mark.parametrize("source", [MINILM, MULTILINGUAL, MPNET, GRANITE], ids=named)
def test_embeddings_in_each_precision(serve, source):
    texts = [each[:2000] for each in varied_texts(30)]
    expected = np.array(reference.call("embed", **source, texts=texts))
    expected /= np.linalg.norm(expected, axis=1, keepdims=True)
    exact, half, int8 = (
        np.array(serve(on_hub(source), "--precision", each).answer("/embed", inputs=texts))
        for each in ("fp32", "half", "int8")
    )
    np.testing.assert_allclose(exact, expected, atol=1e-5)
    assert (half * expected).sum(axis=1).mean() >= 0.9999
    assert (int8 * expected).sum(axis=1).mean() >= 0.999
    assert (int8 * expected).sum(axis=1).min() >= 0.995


@pytest.mark.parametrize(
    ("source", "kind", "module"),
    [
        (MINILM, ENCODER, "encoder.layer.5.intermediate.dense"),
        (SENTIMENT, CLASSIFIER, "distilbert.transformer.layer.2.attention.q_lin"),
        (GRANITE, ENCODER, "layers.4.attn.Wqkv"),
    ],
    ids=named,
)
def test_its_dump_compares_with_pytorchs(tmp_path, source, kind, module):
    inputs, _ = run(source, kind, TEXTS[:2], tmp_path, probed=True)
    if source is not MINILM:
        inputs.pop("token_type_ids", None)
    flags = []
    for name, values in inputs.items():
        np.save(tmp_path / name, values)
        flags += ["--input", f"{name}={tmp_path / name}.npy"]
    for precision in ("fp32", "int8"):
        out = tmp_path / precision
        probed = run_weir("probe", on_hub(source), *flags, "--precision", precision, "--out", out)
        assert probed.returncode == 0, probed.stderr

    same = compare(tmp_path / "torch", tmp_path / "fp32", "--rtol", 1e-3)
    assert same["equal"], same["first_divergence"]
    assert module in [row["node"] for row in same["tensors"]]
    assert not compare(tmp_path / "torch", tmp_path / "int8", "--rtol", 1e-3)["equal"]
