"""Conversion of the inference graph to ONNX."""
