"""A predictor over an ONNX export, which needs ONNX Runtime and never imports TensorFlow."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime

from sentiment_tf.data.label_scale import LabelScale
from sentiment_tf.errors import InputError
from sentiment_tf.inference.base_predictor import BasePredictor, ModelInput
from sentiment_tf.inference.decoding import add_aspects, decode_predictions
from sentiment_tf.inference.outputs import AspectOutputs, SpanOutputs, TextOutputs
from sentiment_tf.predictions import Prediction

_SPAN_FIELDS = ("text_index", "start", "end", "probabilities")
_TEXT_OUTPUT_NAMES = ["probabilities", "error", *(f"sentence_{field}" for field in _SPAN_FIELDS)]
_ASPECT_OUTPUT_NAMES = [f"aspect_{field}" for field in (*_SPAN_FIELDS, "evidence_start", "evidence_end")]
_LOG_SEVERITY_FATAL = 4  # Lower levels warn about the optional inputs, and their errors may quote a text.


class OnnxPredictor(BasePredictor):
    """Predicts texts and extracts their aspects. It supports no trees, phrases or requested aspects."""

    def __init__(self, path: Path) -> None:
        self._session = _create_session(path)
        metadata = self._session.get_modelmeta().custom_metadata_map
        if "scale" not in metadata:
            raise InputError(f"{path} was not exported by this version of sentiment_tf; export the model again")
        has_aspects = _ASPECT_OUTPUT_NAMES[0] in {output.name for output in self._session.get_outputs()}
        super().__init__(LabelScale.from_json(json.loads(metadata["scale"])), has_aspects)

    def _run_model(
        self,
        inputs: Sequence[ModelInput],
        include_phrases: bool,
        include_aspects: bool,
        requested_aspects: np.ndarray | None,
    ) -> list[Prediction]:
        texts = [text for text in inputs if isinstance(text, str)]
        if include_phrases or requested_aspects is not None or len(texts) < len(inputs):
            raise InputError("Trees, phrases and given aspects need a model directory, not an ONNX export")
        feeds = {"text": np.array(texts, object)}
        names = _TEXT_OUTPUT_NAMES
        if include_aspects:
            feeds["aspects"] = np.array(True)
            names = names + _ASPECT_OUTPUT_NAMES
        arrays = dict(zip(names, self._session.run(names, feeds), strict=True))
        outputs = TextOutputs(arrays["probabilities"], arrays["error"], _get_spans(arrays, "sentence"))
        predictions = decode_predictions(texts, outputs, self.scale)
        if include_aspects:
            evidence_offsets = _get_offsets(arrays, "aspect_evidence")
            add_aspects(predictions, AspectOutputs(*_get_spans(arrays, "aspect"), evidence_offsets))
        return predictions


def _create_session(path: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = _LOG_SEVERITY_FATAL
    options.intra_op_num_threads = 1  # The ops are too small to split, so callers run whole batches in parallel.
    # Higher levels nearly double the loading time and gain nothing, and memory patterns are cached for each shape.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.enable_mem_pattern = False
    try:
        return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's exceptions have no common base class.
        cause = " ".join(str(error).split())
        raise InputError(f"ONNX Runtime can't load {path}; export the model again. The cause: {cause}") from error


def _get_spans(arrays: dict[str, np.ndarray], prefix: str) -> SpanOutputs[np.ndarray]:
    return SpanOutputs(arrays[f"{prefix}_text_index"], _get_offsets(arrays, prefix), arrays[f"{prefix}_probabilities"])


def _get_offsets(arrays: dict[str, np.ndarray], prefix: str) -> np.ndarray:
    return np.array([arrays[f"{prefix}_start"], arrays[f"{prefix}_end"]]).T
