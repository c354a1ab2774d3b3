"""A small repository in Triton's layout."""

import numpy as np

from tests import graphs

SCALE = """(float[batch, 4] x) => (float[batch, 4] y) { y = Mul (x, factor) }"""

# Takes its four features as a square, and has an output that its config leaves out.
CLASSIFY = """(float[batch, 2, 2] image) => (float[batch, 3] scores, float[batch] best,
    float[batch, 4] flat) <int64[1] one = {1}> {
    flat = Flatten (image)
    logits = MatMul (flat, weights)
    scores = Softmax (logits)
    best = ReduceMax <keepdims = 0> (scores, one)
}"""

ADD = """(float[batch, 4] a, float[batch, 4] b) => (float[batch, 4] sum) { sum = Add (a, b) }"""

LABELS = ["ant", "bee", "cat"]


def tensor(side, name, dims, more="", datatype="FP32"):
    return f'{side} {{ name: "{name}" data_type: TYPE_{datatype} dims: {dims} {more} }}\n'


def ensemble(tensors, *steps, max_batch=8):
    """Each step is a model, its version, and the maps of its inputs and outputs."""
    text = f'platform: "ensemble"\nmax_batch_size: {max_batch}\n{tensors}ensemble_scheduling {{\n'
    for model, version, inputs, outputs in steps:
        text += f'step {{ model_name: "{model}" model_version: {version}'
        for field, names in ("input_map", inputs), ("output_map", outputs):
            text += "".join(f' {field} {{ key: "{k}" value: "{v}" }}' for k, v in names.items())
        text += " }\n"
    return text + "}\n"


BATCHED = 'backend: "onnxruntime"\nmax_batch_size: 8\ndynamic_batching { }\n'
SCALE_CONFIG = BATCHED + tensor("input", "x", [4]) + tensor("output", "y", [4])
ADD_CONFIG = (
    BATCHED + tensor("input", "a", [4]) + tensor("input", "b", [4]) + tensor("output", "sum", [4])
)
CLASSIFY_CONFIG = (
    BATCHED
    + tensor("input", "image", [4], "reshape { shape: [2, 2] }")
    + tensor("output", "scores", [3], 'label_filename: "labels.txt"')
    + tensor("output", "best", [1], "reshape { shape: [] }")
)
PIPELINE_CONFIG = ensemble(
    tensor("input", "raw", [4])
    + tensor("output", "classes", [3], 'label_filename: "labels.txt"')
    + tensor("output", "mixed", [4]),
    ("classify", -1, {"image": "sum"}, {"scores": "classes"}),
    ("scale", 1, {"x": "sum"}, {"y": "mixed"}),
    ("add", -1, {"a": "old", "b": "new"}, {"sum": "sum"}),
    ("scale", 1, {"x": "raw"}, {"y": "old"}),
    ("scale", -1, {"x": "raw"}, {"y": "new"}),
)
NESTED_CONFIG = ensemble(
    tensor("input", "raw", [4]) + tensor("output", "classes", [3]),
    ("scale", -1, {"x": "raw"}, {"y": "scaled"}),
    ("pipeline", -1, {"raw": "scaled"}, {"classes": "classes"}),
)


def add_model(root, name, config=None, graph=None, version=1, file="model", **weights):
    """Returns the model's file, or its version's folder if it has no graph."""
    folder = root / name / str(version)
    folder.mkdir(parents=True, exist_ok=True)
    if config is not None:
        (root / name / "config.pbtxt").write_text(config)
    return graphs.save(folder, file, graph, **weights) if graph else folder


def add_scale(root, version, config=SCALE_CONFIG):
    """Each version multiplies by its own number, so an answer tells which one gave it."""
    return add_model(root, "scale", config, SCALE, version, factor=graphs.floats(version))


def make_repository(root):
    for version in 1, 2, 3:
        add_scale(root, version, SCALE_CONFIG + "version_policy { specific { versions: [1, 3] } }")
    add_model(root, "add", ADD_CONFIG, ADD)
    add_model(root, "classify", CLASSIFY_CONFIG, CLASSIFY, weights=graphs.noise(4, 3) / 8)
    add_model(root, "pipeline", PIPELINE_CONFIG)
    add_model(root, "nested", NESTED_CONFIG)
    for name in "classify", "pipeline":
        (root / name / "labels.txt").write_text("\n".join(LABELS) + "\n")
    return root


def solo_pipeline(root):
    """What `pipeline` should answer, from ONNX Runtime run step by step."""
    old, new, add, classify = (
        graphs.solo(root / folder / "model.onnx")
        for folder in ("scale/1", "scale/3", "add/1", "classify/1")
    )

    def run(raw):
        total = add({"a": old({"x": raw})["y"], "b": new({"x": raw})["y"]})["sum"]
        classes = classify({"image": np.reshape(total, (-1, 2, 2))})["scores"]
        return {"classes": classes, "mixed": old({"x": total})["y"]}

    return run
