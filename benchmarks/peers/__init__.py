"""The servers that Weir is compared with, each running ONNX Runtime on one thread."""
