"""What scikit-learn's converter writes by default: ZipMap, and text that needs a locale."""

import numpy as np
import onnx
import pytest

from tests import reference
from tests.dumps import probe

HEADER = '<ir_version: 8, opset_import: ["" : 17, "ai.onnx.ml" : 1]> g '
ZIPPED = """(float[n, 2] x) => (seq(map(int64, float)) scores) {
    shares = Softmax (x)
    zipped = ai.onnx.ml.ZipMap <classlabels_int64s = [7, 3]> (shares)
    scores = Identity (zipped)
}"""
LOWERED = """(string[n] x) => (string[n] y) {
    y = StringNormalizer <case_change_action = "LOWER", is_case_sensitive = 0> (x)
}"""


def save(folder, graph):
    onnx.save(onnx.parser.parse_model(HEADER + graph), folder / "m.onnx")
    return folder / "m.onnx"


def test_a_zipmap_gives_a_column_for_each_class(serve, tmp_path):
    x = np.log(np.array([[1, 3], [4, 1]], np.float32))
    model = save(tmp_path, ZIPPED)
    scores = serve(model).infer("m", {"x": x})["scores"]
    np.testing.assert_allclose(scores, [[0.25, 0.75], [0.8, 0.2]], rtol=1e-6)
    twins = probe(model, "--view", "both", x=x)["twins"]
    assert [twin["agrees"] for twin in twins] == [True, True]


def test_text_is_lowered_with_no_locale_installed(serve, tmp_path):
    reply = serve(save(tmp_path, LOWERED)).infer("m", {"x": np.array(["ÉCLUSE Ж"], object)})
    assert reply.output("y")["data"] == ["écluse ж"]


@pytest.mark.heavy
def test_default_conversions_answer_as_scikit_learn_does(serve, tmp_path):
    answers = reference.call("export_sklearn", folder=tmp_path)
    server = serve(tmp_path)
    for name, (given, labels, probabilities) in answers.items():
        reply = server.infer(name, {"X": np.array(given, object if name == "tfidf" else "f4")})
        assert reply.output("output_label")["data"] == labels
        np.testing.assert_allclose(reply["output_probability"], probabilities, atol=1e-5)
