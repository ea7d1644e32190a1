"""Logit offsets from the ratings and the lists of pros and cons that `text/rules.py` finds."""

import tensorflow as tf

from sentiment_tf.data.label_scale import ASPECT_SCALE, LabelScale
from sentiment_tf.ops.graph import compute_if
from sentiment_tf.ops.spans import expand_ranges
from sentiment_tf.text.rules import SentimentCues
from sentiment_tf.text.tokenizer import Tokens

# A class at the position `p`, from -1 to 1, loses `weight * (p - target) ** 2` of its logit.
_RATING_WEIGHT = 6.0
_RATING_LOGIT_OFFSET = 3.0  # Added to a rating's polarity, since a bare row of stars is confidently neutral.
_LIST_WEIGHT = 8.0
_MAX_FULL_WEIGHT_TOKENS = 8  # A longer list gives the network enough words, so its weight falls with its length.
_LIST_TARGET = 0.7
_ASPECT_LOGIT_OFFSET = 4.0  # Added to the polarity of an aspect's list.


def add_cue_offsets(
    tokens: Tokens, scale: LabelScale, text_logits: tf.Tensor, sentence_logits: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """Return the `[texts, classes]` and `[sentences, classes]` logits plus the offsets of `tokens.cues`."""
    cues = tokens.cues
    if not (cues and scale.ordered):
        return text_logits, sentence_logits

    def add_offsets() -> tuple[tf.Tensor, tf.Tensor]:
        _, sentence_indices = expand_ranges(*tf.unstack(tokens.sentence_spans, 2, axis=1))
        return (
            text_logits + _compute_offsets(cues, scale, tokens.text_indices, tf.shape(text_logits)[0]),
            sentence_logits + _compute_offsets(cues, scale, sentence_indices, tf.shape(sentence_logits)[0]),
        )

    has_cues = tf.reduce_sum(cues.has_rating + tf.abs(cues.list_polarities)) > 0
    return compute_if(has_cues, add_offsets, (text_logits, sentence_logits))


def _compute_offsets(
    cues: SentimentCues, scale: LabelScale, segment_ids: tf.Tensor, segment_count: tf.Tensor
) -> tf.Tensor:
    """Return `[segment_count, classes]` offsets for the sentences or texts that `[tokens]` `segment_ids` assign.

    A rating applies in full. A list applies in proportion to the fraction of the tokens that it covers.
    """

    def sum_segments(values: tf.Tensor) -> tf.Tensor:
        return tf.math.unsorted_segment_sum(values, segment_ids, segment_count)[:, None]

    positions = tf.constant(scale.positions, tf.float32)
    rated_counts = sum_segments(cues.has_rating)
    ratings = sum_segments(cues.ratings) / tf.maximum(rated_counts, 1)
    polarity_matches = tf.minimum(tf.nn.relu(2 * ratings * tf.constant(scale.polarities, tf.float32)), 1)
    rating_offsets = _RATING_LOGIT_OFFSET * polarity_matches - _RATING_WEIGHT * tf.square(positions - ratings)
    item_counts = sum_segments(tf.abs(cues.list_polarities))
    list_errors = tf.square(positions - _LIST_TARGET * sum_segments(cues.list_polarities) / tf.maximum(item_counts, 1))
    token_counts = tf.maximum(sum_segments(tf.ones_like(cues.ratings)), 1)
    list_weights = _LIST_WEIGHT * tf.minimum(item_counts, _MAX_FULL_WEIGHT_TOKENS) / token_counts
    return tf.minimum(rated_counts, 1) * rating_offsets - list_weights * list_errors


def compute_aspect_offsets(cues: SentimentCues, token_indices: tf.Tensor) -> tf.Tensor:
    """Return `[aspects, 3]` offsets for the aspects that start at the `[aspects]` tokens."""
    polarities = tf.gather(cues.list_polarities, token_indices)[:, None]
    return _ASPECT_LOGIT_OFFSET * tf.nn.relu(polarities * tf.constant(ASPECT_SCALE.positions, tf.float32))
