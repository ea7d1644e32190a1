"""Poolers, which compute a text's state from the states of its sentences."""

from typing import NamedTuple

import tensorflow as tf

from sentiment_tf.layers.attention import StructuralAttention
from sentiment_tf.layers.base import Layer, build_projection
from sentiment_tf.ops.graph import compute_if
from sentiment_tf.ops.random import RandomState, apply_dropout
from sentiment_tf.ops.spans import RowGroups, count_values, cumulative_count, find_true_indices

_MIN_SENTENCE_WEIGHT = 0.01  # Prevents a division by zero if all sentences of a text are neutral.
_ATTENTION_SIZE = 64


class SentenceStates(NamedTuple):
    """Encoded sentences, in the order of their texts."""

    states: tf.Tensor  # [sentences, size]
    mean_states: tf.Tensor  # [sentences, size] the mean over each sentence's phrases
    logits: tf.Tensor  # [sentences, classes]
    text_indices: tf.Tensor  # [sentences]


class MeanPooler(Layer):
    """A mean of the sentence states, each weighted by the probability that the sentence is not neutral."""

    def __init__(self, neutral_index: int | None) -> None:
        super().__init__()
        self.neutral_index = neutral_index
        self.built = True

    def pool_sentences(
        self, sentences: SentenceStates, text_count: tf.Tensor, random_state: RandomState | None
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Return `[text_count, size]` states, and `[sentences]` weights that sum to 1 in each text."""
        text_indices = sentences.text_indices
        weights = tf.ones_like(text_indices, tf.float32)
        if self.neutral_index is not None:
            probabilities = tf.nn.softmax(tf.stop_gradient(sentences.logits))
            weights = 1 - probabilities[:, self.neutral_index] + _MIN_SENTENCE_WEIGHT
        weights /= tf.gather(tf.math.unsorted_segment_sum(weights, text_indices, text_count), text_indices)
        return tf.math.unsorted_segment_sum(sentences.states * weights[:, None], text_indices, text_count), weights


class AttentionPooler(Layer):
    """Structural attention over the sentence states `h_j`, after a convolution over adjacent sentences.

        c_j = h_j + C ReLU(B [h_(j-1); h_j; h_(j+1); m_j; p_j])
        t = sum_j a_j c_j, with `a` from `StructuralAttention`
        text = t + E ReLU(D [t; mean_j c_j; mean_j m_j])

    `m_j` is the mean state of the sentence's phrases, and `p_j` encodes its distance to both ends of the text.
    `neighbours` is `B`, `in_context` is `C`, `overview` is `D` and `verdict` is `E`; `C` and `E` start at zero.
    A text of one sentence bypasses the layer, so its prediction equals that sentence's.
    """

    def __init__(self, size: int) -> None:
        super().__init__()
        self.neighbours = build_projection(4 * size + 4, size)
        self.in_context = build_projection(size, size, "zeros")
        self.attention = StructuralAttention(_ATTENTION_SIZE)
        self.attention.build([size])
        self.overview = build_projection(3 * size, size)
        self.verdict = build_projection(size, size, "zeros")
        self.built = True

    def pool_sentences(
        self, sentences: SentenceStates, text_count: tf.Tensor, random_state: RandomState | None
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Return `[text_count, size]` states, and `[sentences]` weights that sum to 1 in each text."""
        text_indices = sentences.text_indices
        sentence_counts = count_values(text_indices, text_count)
        single_sentence_states = tf.math.unsorted_segment_sum(sentences.states, text_indices, text_count)
        single_sentence_weights = tf.ones_like(text_indices, tf.float32)
        is_multi_sentence = sentence_counts > 1
        pooled_text_indices = find_true_indices(is_multi_sentence)

        def pool_texts() -> tuple[tf.Tensor, tf.Tensor]:
            pooled_sentence_indices = find_true_indices(tf.gather(is_multi_sentence, text_indices))
            pooled_states, weights = self._pool_segments(
                tf.gather(sentences.states, pooled_sentence_indices),
                tf.gather(sentences.mean_states, pooled_sentence_indices),
                tf.gather(cumulative_count(is_multi_sentence) - 1, tf.gather(text_indices, pooled_sentence_indices)),
                tf.gather(sentence_counts, pooled_text_indices),
                random_state,
            )
            return (
                tf.tensor_scatter_nd_update(single_sentence_states, pooled_text_indices[:, None], pooled_states),
                tf.tensor_scatter_nd_update(single_sentence_weights, pooled_sentence_indices[:, None], weights),
            )

        if random_state:  # The gradient of a branch costs more than the branch saves.
            return pool_texts()
        unpooled = (single_sentence_states, single_sentence_weights)
        return compute_if(tf.size(pooled_text_indices) > 0, pool_texts, unpooled)

    def _pool_segments(
        self,
        states: tf.Tensor,  # [sentences, size]
        mean_states: tf.Tensor,  # [sentences, size]
        segment_ids: tf.Tensor,  # [sentences]
        segment_sizes: tf.Tensor,  # [segments]
        random_state: RandomState | None,
    ) -> tuple[tf.Tensor, tf.Tensor]:
        preceding_counts = tf.range(tf.size(segment_ids)) - tf.gather(
            tf.cumsum(segment_sizes, exclusive=True), segment_ids
        )
        following_counts = tf.gather(segment_sizes, segment_ids) - 1 - preceding_counts
        distances = tf.cast(tf.stack([preceding_counts, following_counts], 1), tf.float32)
        has_previous, has_next = tf.split(tf.minimum(distances, 1.0), 2, axis=1)
        padded_states = tf.pad(states, [[1, 1], [0, 0]])
        window = [padded_states[:-2] * has_previous, states, padded_states[2:] * has_next]
        position_features = [1 / (1 + distances), tf.exp(-distances / 6)]
        hidden = tf.nn.relu(self.neighbours(tf.concat([*window, mean_states, *position_features], 1)))
        states += self.in_context(apply_dropout(hidden, random_state))
        texts = RowGroups.from_sorted_ids(segment_ids, tf.size(segment_sizes))
        pooled_states, weights = self.attention.pool_groups(states, texts)
        means = texts.average_rows(tf.concat([states, mean_states], 1))
        hidden = tf.nn.relu(self.overview(tf.concat([pooled_states, means], 1)))
        return pooled_states + self.verdict(apply_dropout(hidden, random_state)), weights
