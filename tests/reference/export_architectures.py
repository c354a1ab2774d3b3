"""Exports common architectures, small and with seeded weights, as their own tools write them."""

import json
from pathlib import Path

import numpy as np
import openvino
import torch
import transformers
from torch.jit._trace import trace

from tests.reference import answer

SMALL = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
TEXT = {**SMALL, "vocab_size": 99, "intermediate_size": 48, "pad_token_id": 1}
ENCODERS = {
    "bert": TEXT,
    "xlm-roberta": TEXT,
    "mpnet": TEXT,
    "distilbert": {**TEXT, "hidden_dim": 48},
    "deberta-v2": {**TEXT, "relative_attention": True, "pos_att_type": ["p2c", "c2p"]},
    "modernbert": {**TEXT, "local_attention": 8},
}
VISION = {
    "vit": {**SMALL, "intermediate_size": 48, "image_size": 32, "patch_size": 8},
    "resnet": {"embedding_size": 8, "hidden_sizes": [8, 16], "depths": [1, 1]},
}


class Text(torch.nn.Module):
    """The states, their first, and their mean as sentence-transformers takes it."""

    def __init__(self, network):
        super().__init__()
        self.network = network

    def forward(self, input_ids, attention_mask):
        states = self.network(input_ids=input_ids, attention_mask=attention_mask)[0]
        weights = attention_mask.unsqueeze(-1).expand(states.size()).float()
        mean = (states * weights).sum(1) / weights.sum(1).clamp(min=1e-9)
        return states, states[:, 0], torch.nn.functional.normalize(mean)


class Vision(Text):
    def forward(self, pixel_values):
        return self.network(pixel_values=pixel_values).logits


def export(module, example, axes, file):
    """With both of PyTorch's exporters to ONNX, as TorchScript, and as OpenVINO IR."""
    names = {"input_names": list(example), "args": tuple(example.values())}
    shapes = dict.fromkeys(example, axes)
    torch.onnx.export(
        module, f=f"{file}-dynamo.onnx", dynamic_shapes=shapes, external_data=False, **names
    )
    torch.onnx.export(module, f=f"{file}-traced.onnx", dynamic_axes=shapes, dynamo=False, **names)
    openvino.save_model(openvino.Core().read_model(f"{file}-dynamo.onnx"), f"{file}-openvino.xml")
    trace(module, names["args"], check_trace=False).save(f"{file}-script.pt")
    inputs = {
        name: {
            "datatype": "FP32" if tensor.is_floating_point() else "INT64",
            "shape": [-1 if axis in axes else size for axis, size in enumerate(tensor.shape)],
        }
        for name, tensor in example.items()
    }
    Path(f"{file}-script.weir.yaml").write_text(json.dumps({"inputs": inputs}))


def export_networks(folder):
    ids = torch.randint(2, 99, (3, 9))
    text = {
        "input_ids": ids,
        "attention_mask": (torch.arange(9) < torch.tensor([[9], [5], [7]])) * 1,
    }
    for name, sizes in ENCODERS.items():
        network = transformers.AutoModel.from_config(
            transformers.AutoConfig.for_model(name, **sizes)
        )
        export(Text(network).eval(), text, {0: "batch", 1: "length"}, folder / name)
    for name, sizes in VISION.items():
        config = transformers.AutoConfig.for_model(name, **sizes)
        network = transformers.AutoModelForImageClassification.from_config(config)
        image = {"pixel_values": torch.randn(3, 3, 32, 32)}
        export(Vision(network).eval(), image, {0: "batch"}, folder / name)


def export_estimators(folder):
    from skl2onnx import to_onnx
    from skl2onnx.common.data_types import StringTensorType
    from sklearn import (
        cluster,
        compose,
        decomposition,
        ensemble,
        impute,
        linear_model,
        naive_bayes,
        neighbors,
        neural_network,
        preprocessing,
        svm,
    )
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline

    x = np.random.default_rng(0).standard_normal((60, 4), np.float32)
    y = np.arange(60) % 3
    columns = compose.make_column_transformer(
        (preprocessing.StandardScaler(), [0, 1]), (preprocessing.Normalizer(), [2, 3])
    )
    estimators = {
        "forest": ensemble.RandomForestClassifier(3),
        "boosting": ensemble.GradientBoostingRegressor(n_estimators=3),
        "pipeline": make_pipeline(
            columns, impute.SimpleImputer(), decomposition.PCA(2), linear_model.LogisticRegression()
        ),
        "svm": svm.SVC(),
        "perceptron": neural_network.MLPClassifier(4, max_iter=3),
        "bayes": naive_bayes.GaussianNB(),
        "kmeans": cluster.KMeans(3),
        "neighbours": neighbors.KNeighborsRegressor(3),
    }
    for name, estimator in estimators.items():
        model = to_onnx(estimator.fit(x, y), x[:1])
        (folder / f"{name}.onnx").write_bytes(model.SerializeToString())
    words = np.array(["low dam", "weir", "river weir"])
    for name, estimator, data in [
        ("onehot", preprocessing.OneHotEncoder(sparse_output=False), words[:, None]),
        ("tfidf", TfidfVectorizer(), words),
    ]:
        options = {"locale": "C"} if name == "tfidf" else None
        types = [("x", StringTensorType([None, 1]))]
        model = to_onnx(estimator.fit(data), initial_types=types, options=options)
        (folder / f"{name}.onnx").write_bytes(model.SerializeToString())


def main(folder):
    torch.manual_seed(0)
    export_estimators(Path(folder))
    export_networks(Path(folder))


if __name__ == "__main__":
    answer(main)
