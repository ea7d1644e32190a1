"""The output tensors of the exports, under the names that both formats use."""

import tensorflow as tf

from sentiment_tf.data.label_scale import ASPECT_SCALE, LabelScale
from sentiment_tf.inference.aspects import find_aspects
from sentiment_tf.inference.graph import PredictionTensors
from sentiment_tf.models.network import Network
from sentiment_tf.ops.spans import find_true_indices

type Outputs = dict[str, tf.Tensor]


def build_sentiment_outputs(probabilities: tf.Tensor, scale: LabelScale) -> Outputs:
    """Return the label and score of each row of `[rows, classes]` probabilities. A row of zeros has no label."""
    priorities = scale.compute_priorities(tf.cast(probabilities, tf.float64), tf.where)
    labels = tf.gather(tf.constant(scale.names), tf.argmax(priorities, 1))
    return {
        "label": tf.where(tf.reduce_sum(probabilities, 1) > 0, labels, ""),
        "score": tf.reduce_sum(probabilities * tf.constant(scale.positions, tf.float32), 1),
        "probabilities": probabilities,
    }


def build_text_outputs(network: Network, predictions: PredictionTensors) -> Outputs:
    return {**build_sentiment_outputs(predictions.probabilities, network.scale), "error": predictions.errors}


def build_sentence_outputs(predictions: PredictionTensors) -> Outputs:
    sentences = predictions.sentences
    return {**_build_span_outputs(sentences.text_indices, sentences.offsets), "probabilities": sentences.probabilities}


def build_phrase_outputs(network: Network, predictions: PredictionTensors) -> Outputs:
    outputs = {
        **_build_span_outputs(predictions.phrase_text_indices, predictions.phrase_offsets),
        "attention": predictions.attention,
        **build_sentiment_outputs(predictions.phrase_probabilities, network.scale),
    }
    accepted_indices = find_true_indices(tf.gather(predictions.errors == "", predictions.phrase_text_indices))
    return {name: tf.gather(values, accepted_indices) for name, values in outputs.items()}


def build_aspect_outputs(network: Network, predictions: PredictionTensors) -> Outputs:
    aspects = find_aspects(network.aspect_head, predictions)
    evidence_starts, evidence_ends = tf.unstack(aspects.evidence_offsets, 2, axis=1)
    return {
        **_build_span_outputs(aspects.text_indices, aspects.offsets),
        "evidence_start": evidence_starts,
        "evidence_end": evidence_ends,
        **build_sentiment_outputs(aspects.probabilities, ASPECT_SCALE),
    }


def _build_span_outputs(text_indices: tf.Tensor, offsets: tf.Tensor) -> Outputs:
    """Return the outputs for `[spans]` text indices and `[spans, 2]` offsets."""
    starts, ends = tf.unstack(offsets, 2, axis=1)
    return {"text_index": text_indices, "start": starts, "end": ends}
