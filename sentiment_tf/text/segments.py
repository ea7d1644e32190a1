"""Segments, the unit that the text rules match: a text split at line starts, sentence ends and list headings."""

from typing import NamedTuple

import tensorflow as tf

from sentiment_tf.ops.spans import cumulative_count, find_true_indices

LINE_START = r"\s*[\r\n]\s*"  # The whitespace before a segment that starts a line.


class Segments(NamedTuple):
    """The segments of some texts, flattened in order."""

    strings: tf.Tensor  # [segments] with the whitespace before each. A text's first starts with a line end.
    starts_text: tf.Tensor  # [segments]
    starts_line: tf.Tensor  # [segments]

    def fill_forward(self, values: tf.Tensor, is_source: tf.Tensor) -> tf.Tensor:
        """Return, for each segment, `values` at the last segment up to it that `is_source` or starts its text."""
        is_source |= self.starts_text
        return tf.gather(tf.gather(values, find_true_indices(is_source)), cumulative_count(is_source) - 1)

    def count_preceding(self, mask: tf.Tensor) -> tf.Tensor:
        """Return, for each segment, the number of earlier segments of its text where `mask` is true."""
        counts = tf.cumsum(tf.cast(mask, tf.int32), exclusive=True)
        return counts - self.fill_forward(counts, self.starts_text)

    def has_any_in_text(self, mask: tf.Tensor) -> tf.Tensor:
        """Return, for each segment, whether `mask` is true anywhere in its text."""
        text_indices = cumulative_count(self.starts_text) - 1
        counts = tf.math.unsorted_segment_sum(tf.cast(mask, tf.int32), text_indices, tf.size(mask))
        return tf.gather(counts, text_indices) > 0
