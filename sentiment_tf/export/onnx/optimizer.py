"""Optimization and validation of a converted model in onnxruntime."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import onnx
import onnxruntime
from onnx import helper

from sentiment_tf.export.onnx.builder import OPSETS, ConversionError

_VALIDATION_TEXTS = ["Not a bad journey at all. The food was cold.", ""]


def optimize_model(model: onnx.ModelProto) -> onnx.ModelProto:
    """Return `model` after onnxruntime's portable optimizations, which would otherwise slow every load.

    Raise ConversionError if it doesn't run, as when a custom cell converts to an op that has no kernel.
    """
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    with tempfile.TemporaryDirectory() as temporary_directory:
        options.optimized_model_filepath = str(Path(temporary_directory, "model.onnx"))
        try:
            session = onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
            session.run(None, {"text": _VALIDATION_TEXTS})
        except Exception as error:  # onnxruntime's exceptions have no common base class.
            raise ConversionError(" ".join(str(error).split())) from error
        optimized = onnx.load(options.optimized_model_filepath)
    del optimized.opset_import[:]  # onnxruntime lists every registered domain.
    optimized.opset_import.extend(OPSETS)
    # `quantize_dynamic` needs node names that are unique across subgraphs, and types that `onnx` can't infer.
    for graph in _iterate_graphs(optimized.graph):
        for node in graph.node:
            node.name = node.output[0]
            if node.op_type == "Tokenizer":
                graph.value_info.append(helper.make_tensor_value_info(node.name, onnx.TensorProto.STRING, [None, None]))
    return optimized


def _iterate_graphs(graph: onnx.GraphProto) -> Iterator[onnx.GraphProto]:
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from _iterate_graphs(attribute.g)
