"""Aspect extraction and classification inside the graph, from predictions with phrases and aspect features."""

import tensorflow as tf

from sentiment_tf.inference.cues import compute_aspect_offsets
from sentiment_tf.inference.graph import PredictionTensors
from sentiment_tf.inference.outputs import AspectOutputs
from sentiment_tf.layers.aspect_heads import AspectHead, decode_bio_spans
from sentiment_tf.ops.spans import expand_ranges, find_true_indices, segment_argmax
from sentiment_tf.text.tokenizer import Tokens

_MAX_EVIDENCE_TOKENS = 7
_CONNECTIVE_PATTERN = "(?i:but|and|or|yet|so)|[,;:(-]+"  # The treebank attaches a connective to the preceding clause.
_TEXT_STRIDE = 2**32  # `text_index * _TEXT_STRIDE + offset` sorts the offsets of a whole batch.


def find_aspects(head: AspectHead, predictions: PredictionTensors) -> AspectOutputs[tf.Tensor]:
    """Extract and classify the aspects of every text that was not rejected."""
    tokens = predictions.tokens
    spans = decode_bio_spans(predictions.aspect_features[:, :3], tokens.sentence_spans[:, 0])
    is_accepted = tf.gather(predictions.errors == "", tf.gather(tokens.text_indices, spans[:, 0]))
    return _classify_token_spans(head, predictions, tf.gather(spans, find_true_indices(is_accepted)))


def classify_requested_aspects(
    head: AspectHead, predictions: PredictionTensors, requested: tf.Tensor
) -> AspectOutputs[tf.Tensor]:
    """Classify `[aspects, 3]` rows of text index, start and end offset. Rows of blank or rejected texts are dropped."""
    has_prediction = tf.reduce_sum(predictions.probabilities, 1) > 0
    requested = tf.gather(requested, find_true_indices(tf.gather(has_prediction, requested[:, 0])))
    aspects = _classify_token_spans(head, predictions, _find_token_spans(predictions.tokens, requested))
    return aspects._replace(offsets=requested[:, 1:])


def _classify_token_spans(
    head: AspectHead, predictions: PredictionTensors, spans: tf.Tensor
) -> AspectOutputs[tf.Tensor]:
    """Classify `[aspects, 2]` token spans."""
    tokens = predictions.tokens
    scores = head.classify_aspects(predictions.aspect_features, spans, tokens.sentence_spans)
    opinion_indices = segment_argmax(
        scores.pointer_log_probabilities, scores.token_indices, scores.aspect_indices, tf.shape(spans)[0]
    )
    logits = scores.logits + compute_aspect_offsets(tokens.cues, spans[:, 0]) if tokens.cues else scores.logits
    return AspectOutputs(
        text_indices=tf.gather(tokens.text_indices, spans[:, 0]),
        offsets=tokens.get_span_offsets(spans),
        probabilities=tf.nn.softmax(logits),
        evidence_offsets=tokens.get_span_offsets(_find_evidence_spans(predictions, opinion_indices)),
    )


def _find_evidence_spans(predictions: PredictionTensors, token_indices: tf.Tensor) -> tf.Tensor:
    """Return the largest phrase of at most `_MAX_EVIDENCE_TOKENS` around each of `[aspects]` tokens."""
    words = predictions.tokens.words
    spans = predictions.phrase_spans
    widths = spans[:, 1] - spans[:, 0]
    ends_in_connective = tf.strings.regex_full_match(tf.gather(words, spans[:, 1] - 1), _CONNECTIVE_PATTERN)
    is_candidate = ((widths <= _MAX_EVIDENCE_TOKENS) & ~ends_in_connective) | (widths == 1)
    candidates = tf.gather(spans, find_true_indices(is_candidate))
    covered_indices, candidate_indices = expand_ranges(candidates[:, 0], candidates[:, 1])
    # In pre-order, the first phrase that contains a token is the largest.
    first_candidates = -tf.math.unsorted_segment_max(-candidate_indices, covered_indices, tf.size(words))
    return tf.gather(candidates, tf.gather(first_candidates, token_indices))


def _find_token_spans(tokens: Tokens, requested: tf.Tensor) -> tf.Tensor:
    """Return the tokens that overlap each `[aspects, 3]` row. A row between two tokens gets the next one."""
    text_indices = tokens.text_indices
    token_keys = tf.cast(tokens.offsets, tf.int64) + tf.cast(text_indices, tf.int64)[:, None] * _TEXT_STRIDE
    requested_keys = tf.cast(requested[:, 1:], tf.int64) + tf.cast(requested[:, :1], tf.int64) * _TEXT_STRIDE
    starts = tf.clip_by_value(
        tf.searchsorted(token_keys[:, 1], requested_keys[:, 0], "right"),
        tf.searchsorted(text_indices, requested[:, 0], "left"),
        tf.searchsorted(text_indices, requested[:, 0], "right") - 1,
    )
    ends = tf.maximum(tf.searchsorted(token_keys[:, 0], requested_keys[:, 1]), starts + 1)
    return tf.stack([starts, ends], 1)
