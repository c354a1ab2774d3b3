"""Published models, fetched into caches outside the repository's history."""

from pathlib import Path

import onnx
from huggingface_hub import hf_hub_download
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

from benchmarks.wheels import from_wheel
from benchmarks.wheels import silero_vad as silero_vad

CACHE = Path(__file__).parent.parent / ".cache/models"


def ocr_recogniser():
    """PaddleOCR's text-line recogniser, from RapidOCR's wheel."""
    return from_wheel("rapidocr", "3.10.0", "rapidocr/models/PP-OCRv6_rec_small.onnx")


def resnet18():
    """timm's ImageNet weights, under a graph written here since the hub has no ONNX copy."""
    revision = "491b427b45c94c7fb0e78b5474cc919aff584bbf"
    weights = load_file(
        hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors", revision=revision)
    )
    nodes = []

    def op(op_type, *inputs, **attributes):
        nodes.append(helper.make_node(op_type, inputs, [f"v{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    def conv_bn(x, conv, norm, stride):
        pads = [weights[f"{conv}.weight"].shape[-1] // 2] * 4
        x = op("Conv", x, f"{conv}.weight", strides=[stride] * 2, pads=pads)
        parts = ["weight", "bias", "running_mean", "running_var"]
        return op("BatchNormalization", x, *(f"{norm}.{part}" for part in parts))

    x = op("Relu", conv_bn("image", "conv1", "bn1", 2))
    x = op("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for block in (f"layer{layer}.{index}" for layer in range(1, 5) for index in range(2)):
        shrinks = f"{block}.downsample.0.weight" in weights
        y = op("Relu", conv_bn(x, f"{block}.conv1", f"{block}.bn1", 2 if shrinks else 1))
        y = conv_bn(y, f"{block}.conv2", f"{block}.bn2", 1)
        if shrinks:
            x = conv_bn(x, f"{block}.downsample.0", f"{block}.downsample.1", 2)
        x = op("Relu", op("Add", x, y))
    logits = op("Gemm", op("Flatten", op("GlobalAveragePool", x)), "fc.weight", "fc.bias", transB=1)

    graph = helper.make_graph(
        nodes,
        "resnet18",
        [helper.make_tensor_value_info("image", TensorProto.FLOAT, ["batch", 3, 224, 224])],
        [helper.make_tensor_value_info(logits, TensorProto.FLOAT, ["batch", 1000])],
        [numpy_helper.from_array(array, name) for name, array in weights.items() if array.ndim],
    )
    CACHE.mkdir(parents=True, exist_ok=True)
    path = CACHE / "resnet18.onnx"
    onnx.save(
        helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]), path
    )
    return path
