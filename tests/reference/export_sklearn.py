"""Models as skl2onnx converts them by default, each with an input and scikit-learn's answers."""

from pathlib import Path

import numpy as np
from skl2onnx import to_onnx
from skl2onnx.common.data_types import StringTensorType
from sklearn.datasets import load_iris
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from tests.reference import answer

TEXTS = ["A LOW dam", "the River runs over the weir", "Fish climb the ladder", "low water"]


def main(folder):
    x, y = load_iris(return_X_y=True)
    x = x.astype(np.float32)
    words = {"initial_types": [("X", StringTensorType([None]))]}
    text_model = make_pipeline(TfidfVectorizer(), LogisticRegression())
    models = {
        "numbered": (RandomForestClassifier(5, random_state=0).fit(x, y * 7), x[::20], {"X": x}),
        "named": (LogisticRegression().fit(x, np.array(["z", "a", "m"])[y]), x[::20], {"X": x}),
        "tfidf": (text_model.fit(TEXTS, [0, 1, 1, 0]), np.array(["Low DAM", "RIVER fish"]), words),
    }
    answers = {}
    for name, (model, given, options) in models.items():
        Path(folder, f"{name}.onnx").write_bytes(to_onnx(model, **options).SerializeToString())
        answers[name] = [
            each.tolist() for each in (given, model.predict(given), model.predict_proba(given))
        ]
    return answers


answer(main)
