"""A batch of sequences packed into one level for each time step, without padding."""

from typing import NamedTuple

import tensorflow as tf

from sentiment_tf.ops.spans import count_values, expand_ranges, pin_to_cpu, stable_argsort


class Packing(NamedTuple):
    """Sequences sorted by descending length, so that the unfinished ones are the first rows of each level.

    Level 0 holds the initial state of every sequence. Spans `[0, 1]` and `[1, 4]` give

        level_sizes  [2, 2, 1, 1]      token_indices           [1, 0, 2, 3]
        final_rows   [3, 5]            reversed_token_indices  [3, 0, 2, 1]
    """

    level_sizes: tf.Tensor  # [max length + 1]
    token_indices: tf.Tensor  # [rows after level 0]
    reversed_token_indices: tf.Tensor  # [rows after level 0] each sequence from its last token
    final_rows: tf.Tensor  # [sequences] the row of each final state

    @classmethod
    @pin_to_cpu
    def from_spans(cls, spans: tf.Tensor) -> Packing:
        """Pack `[sequences, 2]` spans, which may overlap or be empty."""
        starts, ends = tf.unstack(spans, 2, axis=1)
        lengths = ends - starts
        order = stable_argsort(-lengths)
        level_sizes = tf.cumsum(count_values(lengths, tf.maximum(tf.reduce_max(lengths), 0) + 1), reverse=True)
        ranks, time_steps = expand_ranges(tf.zeros_like(level_sizes[1:]), level_sizes[1:])
        sequence_indices = tf.gather(order, ranks)
        token_indices = tf.gather(starts, sequence_indices) + time_steps
        reversed_token_indices = tf.gather(ends - 1, sequence_indices) - time_steps
        final_rows = tf.gather(tf.cumsum(level_sizes, exclusive=True), lengths) + tf.math.invert_permutation(order)
        return cls(level_sizes, token_indices, reversed_token_indices, final_rows)
