"""The inference pipeline as a SavedModel."""

from pathlib import Path

import tensorflow as tf

from sentiment_tf.export.outputs import (
    Outputs,
    build_aspect_outputs,
    build_phrase_outputs,
    build_sentiment_outputs,
    build_text_outputs,
)
from sentiment_tf.export.warm_up import write_warm_up_requests
from sentiment_tf.inference.graph import (
    SWITCH_SPEC,
    TEXTS_SPEC,
    InferencePipeline,
    PredictionTensors,
    predict_texts,
    predict_trees,
)
from sentiment_tf.ops.graph import trace_function
from sentiment_tf.ops.spans import unpad_trees

_TREE_SPECS = [tf.TensorSpec([None, None], tf.string, "tokens"), tf.TensorSpec([None, None, 2], tf.int32, "spans")]


def write_saved_model(pipeline: InferencePipeline, directory: Path) -> None:
    root = tf.Module()
    # Only what the graphs use is tracked. Tracking the Keras layers as well would store each weight twice.
    root.weights = [variable.value for variable in pipeline.network.variables]
    root.tables = pipeline.get_lookup_tables()
    signatures = _build_signatures(pipeline)
    tf.saved_model.save(root, str(directory), signatures)
    write_warm_up_requests(directory, list(signatures))


def _build_signatures(pipeline: InferencePipeline) -> dict[str, tf.types.experimental.PolymorphicFunction]:
    """Return the signatures. `text` is `[texts]`, `tokens` is `[trees, tokens]`, and `spans` is `[trees, nodes, 2]`."""
    network = pipeline.network

    def predict_outputs(text: tf.Tensor, include_phrases: tf.Tensor, include_aspects: tf.Tensor) -> PredictionTensors:
        return predict_texts(pipeline, text, include_phrases, include_aspects if network.aspect_head else False)

    # One trace serves every signature. TensorFlow inlines it on loading, and prunes what a signature doesn't return.
    predict = trace_function(predict_outputs, [TEXTS_SPEC, SWITCH_SPEC, SWITCH_SPEC])

    def serve_texts(text: tf.Tensor) -> Outputs:
        return build_text_outputs(network, predict(text, False, False))

    def serve_phrases(text: tf.Tensor) -> Outputs:
        return build_phrase_outputs(network, predict(text, True, False))

    def serve_aspects(text: tf.Tensor) -> Outputs:
        return build_aspect_outputs(network, predict(text, True, True))

    def serve_trees(tokens: tf.Tensor, spans: tf.Tensor) -> Outputs:
        words, flat_spans, node_indices = unpad_trees(tokens, spans)
        predictions = predict_trees(network, words, flat_spans)
        shape = [tf.shape(spans)[0], tf.shape(spans)[1], len(network.scale)]
        return {
            **build_sentiment_outputs(predictions.probabilities, network.scale),
            "node_probabilities": tf.scatter_nd(node_indices, predictions.phrase_probabilities, shape),
            "attention": tf.scatter_nd(node_indices, predictions.attention, shape[:2]),
        }

    text_functions = {"serving_default": serve_texts, "phrases": serve_phrases}
    if network.aspect_head:
        text_functions["aspects"] = serve_aspects
    signatures = {name: tf.function(serve, [TEXTS_SPEC], autograph=False) for name, serve in text_functions.items()}
    return signatures | {"trees": tf.function(serve_trees, _TREE_SPECS, autograph=False)}
