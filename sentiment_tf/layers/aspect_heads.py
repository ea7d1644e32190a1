"""Heads that tag the aspect terms of a sentence and classify the polarity of each."""

from typing import NamedTuple

import tensorflow as tf

from sentiment_tf.layers.base import Layer, apply_affine, build_classifier, build_projection
from sentiment_tf.layers.encoders import Encoding, SentenceBatch
from sentiment_tf.layers.sequence_cells import GRUCell
from sentiment_tf.layers.sequence_rnn import SequenceRNN, run_bidirectional_gru
from sentiment_tf.layers.tree_cells import DownwardGRUCell
from sentiment_tf.layers.tree_rnn import run_downward_pass
from sentiment_tf.ops.forest import Forest
from sentiment_tf.ops.random import RandomState, apply_dropout
from sentiment_tf.ops.spans import (
    RowGroups,
    count_values,
    cumulative_count,
    expand_ranges,
    find_true_indices,
    pin_to_cpu,
    segment_log_softmax,
)

OUTSIDE, BEGINS, INSIDE = range(3)  # BIO tags.
TAG_COUNT = 3
POLARITY_COUNT = 3

_DOWNWARD_SIZE = 96
_HIDDEN_SIZE = 192
_GRU_SIZE = 96
_POINTER_SIZE = 64
_MAX_RELATIVE_DISTANCE = 12


class AspectScores(NamedTuple):
    """Each aspect's polarity, and a distribution over the tokens of its sentence, as (aspect, token) pairs."""

    logits: tf.Tensor  # [aspects, 3]
    aspect_indices: tf.Tensor  # [pairs]
    token_indices: tf.Tensor  # [pairs]
    pointer_log_probabilities: tf.Tensor  # [pairs] that the token expresses the opinion


def decode_bio_spans(tag_logits: tf.Tensor, sentence_starts: tf.Tensor) -> tf.Tensor:
    """Return the `[aspects, 2]` token spans of `[tokens, 3]` tag logits. No span crosses a `[sentences]` start."""
    probabilities = tf.nn.softmax(tag_logits)
    is_tagged = probabilities[:, OUTSIDE] < 0.5
    is_sentence_start = count_values(sentence_starts, tf.shape(probabilities)[0]) > 0
    begins_span = (probabilities[:, BEGINS] > probabilities[:, INSIDE]) | is_sentence_start
    continues_span = is_tagged & tf.pad(is_tagged, [[1, 0]])[:-1] & ~begins_span
    ends_span = is_tagged & ~tf.pad(continues_span, [[0, 1]])[1:]
    return tf.stack([find_true_indices(is_tagged & ~continues_span), find_true_indices(ends_span) + 1], 1)


def _average_spans(features: tf.Tensor, spans: tf.Tensor) -> tf.Tensor:
    """Return the `[spans, size]` means of `[tokens, size]` features."""
    token_indices, span_indices = expand_ranges(spans[:, 0], spans[:, 1])
    return RowGroups.from_sorted_ids(span_indices, tf.shape(spans)[0]).average_rows(tf.gather(features, token_indices))


@pin_to_cpu
def _pair_tokens_with_aspects(
    aspect_spans: tf.Tensor, sentence_spans: tf.Tensor, token_count: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """Return `[pairs]` token indices and aspect indices, with a pair for every token of each aspect's sentence."""
    starts, ends = tf.unstack(sentence_spans, 2, axis=1)
    sentence_indices = tf.gather(cumulative_count(count_values(starts, token_count) > 0) - 1, aspect_spans[:, 0])
    return expand_ranges(tf.gather(starts, sentence_indices), tf.gather(ends, sentence_indices))


class AspectHead(Layer):
    """The interface of all aspect heads."""

    feature_size: int
    learns_pointer = False  # Whether annotated opinion spans supervise `pointer_log_probabilities`.

    def project_tokens(self, vectors: tf.Tensor, random_state: RandomState | None) -> tf.Tensor:
        """Return the context-free features of `[tokens, size]` vectors. Inference computes them per unique token."""
        return vectors

    def compute_features(
        self, encoding: Encoding, projections: tf.Tensor, sentences: SentenceBatch, random_state: RandomState | None
    ) -> tf.Tensor:
        """Return `[tokens, feature_size]` features, given `project_tokens`. The first three are tag logits."""
        raise NotImplementedError

    def classify_aspects(self, features: tf.Tensor, aspect_spans: tf.Tensor, sentence_spans: tf.Tensor) -> AspectScores:
        """Score `[aspects, 2]` token spans, given `compute_features` and the `[sentences, 2]` spans."""
        raise NotImplementedError


class LinearAspects(AspectHead):
    """A linear head over contextual token states. It points to the tokens whose polarity matches the aspect's."""

    feature_size = TAG_COUNT + POLARITY_COUNT

    def __init__(self, token_state_size: int) -> None:
        super().__init__()
        self.project = build_classifier(token_state_size, self.feature_size)
        self.built = True

    def compute_features(
        self, encoding: Encoding, projections: tf.Tensor, sentences: SentenceBatch, random_state: RandomState | None
    ) -> tf.Tensor:
        return self.project(encoding.token_states)

    def classify_aspects(self, features: tf.Tensor, aspect_spans: tf.Tensor, sentence_spans: tf.Tensor) -> AspectScores:
        token_logits = features[:, TAG_COUNT:]
        logits = _average_spans(token_logits, aspect_spans)
        token_indices, aspect_indices = _pair_tokens_with_aspects(aspect_spans, sentence_spans, tf.shape(features)[0])
        probabilities = tf.gather(tf.nn.softmax(logits), aspect_indices)
        scores = tf.reduce_sum(tf.gather(token_logits, token_indices) * probabilities, 1)
        log_probabilities = segment_log_softmax(scores, aspect_indices, tf.shape(aspect_spans)[0])
        return AspectScores(logits, aspect_indices, token_indices, log_probabilities)


class TreeAspects(AspectHead):
    """Computes contextual token states with a downward pass over the tree and a bidirectional GRU over the sentence.

    An aspect is the mean `q` of its tokens' states. It attends to the token state `k` with the score
    `v . tanh(Q q + K k + D[distance])`, and its polarity is a function of `q` and the attended states.
    """

    feature_size = TAG_COUNT + _HIDDEN_SIZE
    learns_pointer = True

    def __init__(self, state_size: int, embedding_size: int) -> None:
        super().__init__()
        self.narrow = build_projection(state_size, _DOWNWARD_SIZE)  # The downward pass's input layer.
        self.downward = DownwardGRUCell(_DOWNWARD_SIZE)
        self.downward.build([_DOWNWARD_SIZE])
        self.join = build_projection(embedding_size + 2 * _DOWNWARD_SIZE, _HIDDEN_SIZE)  # The GRU's input layer.
        self.directions = [SequenceRNN(GRUCell(_GRU_SIZE)) for _ in ("forward", "backward")]
        for rnn in self.directions:
            rnn.build([_HIDDEN_SIZE])
        self.mix = build_projection(_HIDDEN_SIZE + 2 * _GRU_SIZE, _HIDDEN_SIZE)  # The GRU's output layer.
        self.tags = build_classifier(_HIDDEN_SIZE, TAG_COUNT)
        self.query = build_projection(_HIDDEN_SIZE, _POINTER_SIZE)  # Q
        self.key = build_projection(_HIDDEN_SIZE, _POINTER_SIZE)  # K
        self.distances = build_projection(2 * _MAX_RELATIVE_DISTANCE + 1, _POINTER_SIZE)  # D
        self.scorer = build_projection(_POINTER_SIZE, 1)  # v
        self.weigh = build_projection(2 * _HIDDEN_SIZE, _HIDDEN_SIZE)  # The polarity classifier's hidden layer.
        self.polarity = build_classifier(_HIDDEN_SIZE, POLARITY_COUNT)
        self.built = True

    def project_tokens(self, vectors: tf.Tensor, random_state: RandomState | None) -> tf.Tensor:
        """Return the word vectors' term of `join`, with its bias."""
        kernel = self.join.kernel.value[: -2 * _DOWNWARD_SIZE]
        return apply_affine(apply_dropout(vectors, random_state), kernel, self.join.bias.value)

    def compute_features(
        self, encoding: Encoding, projections: tf.Tensor, sentences: SentenceBatch, random_state: RandomState | None
    ) -> tf.Tensor:
        spans = sentences.spans
        training = random_state is not None
        upward_states = tf.tanh(self.narrow(encoding.states))
        downward_states = run_downward_pass(self.downward, upward_states, Forest.from_spans(spans), training)
        leaf_rows = tf.gather(encoding.node_rows, find_true_indices(spans[:, 1] - spans[:, 0] == 1))
        leaf_states = [tf.gather(states, leaf_rows) for states in (upward_states, downward_states)]
        state_terms = apply_affine(tf.concat(leaf_states, 1), self.join.kernel.value[-2 * _DOWNWARD_SIZE :])
        hidden = apply_dropout(tf.nn.relu(projections + state_terms), random_state)
        gru_states = run_bidirectional_gru(self.directions, hidden, tf.gather(spans, sentences.root_indices), training)
        token_states = apply_dropout(tf.nn.relu(self.mix(tf.concat([hidden, gru_states], 1))), random_state)
        return tf.concat([self.tags(token_states), token_states], 1)

    def classify_aspects(self, features: tf.Tensor, aspect_spans: tf.Tensor, sentence_spans: tf.Tensor) -> AspectScores:
        token_states = features[:, TAG_COUNT:]
        aspect_count = tf.shape(aspect_spans)[0]
        aspect_states = _average_spans(token_states, aspect_spans)
        token_indices, aspect_indices = _pair_tokens_with_aspects(aspect_spans, sentence_spans, tf.shape(features)[0])
        starts, ends = tf.unstack(tf.gather(aspect_spans, aspect_indices), 2, axis=1)
        distances = tf.minimum(token_indices - starts, 0) + tf.maximum(token_indices - ends + 1, 0)
        distances = tf.clip_by_value(distances, -_MAX_RELATIVE_DISTANCE, _MAX_RELATIVE_DISTANCE)
        hidden = tf.tanh(
            tf.gather(self.query(aspect_states), aspect_indices)
            + tf.gather(self.key(token_states), token_indices)
            + self.distances(tf.one_hot(distances + _MAX_RELATIVE_DISTANCE, 2 * _MAX_RELATIVE_DISTANCE + 1))
        )
        log_probabilities = segment_log_softmax(tf.reshape(self.scorer(hidden), [-1]), aspect_indices, aspect_count)
        weighted_states = tf.gather(token_states, token_indices) * tf.exp(log_probabilities)[:, None]
        opinion_states = RowGroups.from_sorted_ids(aspect_indices, aspect_count).sum_rows(weighted_states)
        logits = self.polarity(tf.nn.relu(self.weigh(tf.concat([aspect_states, opinion_states], 1))))
        return AspectScores(logits, aspect_indices, token_indices, log_probabilities)
