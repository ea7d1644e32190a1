"""Index arithmetic on spans, the package's one representation of tree structure.

A span is `[start, end)` in a flat vector of tokens. A tree is its nodes' spans in pre-order, and a batch is the
concatenation of its trees. `(not (very good))` followed by `(fine)` is

    tokens  not very good fine
    spans   [0, 3] [0, 1] [1, 3] [1, 2] [2, 3] [3, 4]
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

CPU_DEVICE = "/device:CPU:0"


def pin_to_cpu[**Arguments, Result](function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Place the ops of `function` on the CPU. int32 tensors are in host memory, so GPU index ops would copy them."""

    @functools.wraps(function)
    def call_on_cpu(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        with tf.device(CPU_DEVICE):
            return function(*args, **kwargs)

    return call_on_cpu


def find_true_indices(mask: tf.Tensor) -> tf.Tensor:
    """Return the int32 indices at which the `[n]` boolean `mask` is true."""
    return tf.cast(tf.reshape(tf.where(mask), [-1]), tf.int32)


def cumulative_count(mask: tf.Tensor) -> tf.Tensor:
    """Return the `[n]` inclusive cumulative sum of the `[n]` boolean `mask`."""
    return tf.cumsum(tf.cast(mask, tf.int32))


def count_values(values: tf.Tensor, bin_count: tf.Tensor) -> tf.Tensor:
    """Return the `[bin_count]` histogram of the `[n]` integers `values`."""
    return tf.math.unsorted_segment_sum(tf.ones_like(values), values, bin_count)


def stable_argsort(keys: tf.Tensor) -> tf.Tensor:
    """Return the permutation that sorts the `[n]` integers `keys` in ascending order, keeping the order of ties."""
    return tf.math.top_k(-keys, tf.size(keys)).indices


def expand_ranges(starts: tf.Tensor, ends: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Return the concatenation of `range(starts[i], ends[i])` over all `i`, and the `i` of each element."""
    row_splits, indices = tf.raw_ops.RaggedRange(starts=starts, limits=ends, deltas=1, Tsplits=tf.int32)
    boundary_counts = count_values(row_splits[1:], tf.size(indices) + 1)
    return indices, tf.cumsum(boundary_counts)[:-1]


def compute_depths(spans: tf.Tensor) -> tf.Tensor:
    """Return the depth of each of `[nodes, 2]` spans: the number of preceding spans, minus those that have ended."""
    starts, ends = tf.unstack(spans, 2, axis=1)
    ended_counts = tf.cumsum(count_values(ends, tf.maximum(tf.reduce_max(ends), 0) + 1))
    return tf.range(tf.size(starts)) - tf.gather(ended_counts, starts)


def find_root_indices(spans: tf.Tensor) -> tf.Tensor:
    """Return the `[sentences]` indices of the roots in `[nodes, 2]` spans."""
    return find_true_indices(compute_depths(spans) == 0)


def find_node_indices(spans: tf.Tensor) -> tf.Tensor:
    """Return the `[nodes, 2]` indices of the spans that are not padding in `[batch, max nodes, 2]` spans."""
    return tf.cast(tf.where(spans[..., 1] > 0), tf.int32)


def unpad_trees(vectors: tf.Tensor, spans: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """Flatten `[batch, max tokens, size]` vectors and `[batch, max nodes, 2]` spans.

    Return `[tokens, size]` vectors, `[nodes, 2]` spans into them, and `find_node_indices(spans)`.
    """
    node_counts = tf.math.count_nonzero(spans[..., 1], 1, dtype=tf.int32)
    message = "Trees must be binary: n tokens need 2n - 1 spans, in pre-order. `from_nltk` binarizes any tree"
    is_binary = tf.debugging.assert_equal(node_counts, tf.maximum(2 * spans[:, 0, 1] - 1, 0), message)
    with tf.control_dependencies([is_binary]):
        lengths = tf.identity(spans[:, 0, 1])
        node_indices = find_node_indices(spans)
    token_offsets = tf.gather(tf.cumsum(lengths, exclusive=True), node_indices[:, :1])
    flat_vectors = tf.gather_nd(vectors, tf.where(tf.sequence_mask(lengths)))
    return flat_vectors, tf.gather_nd(spans, node_indices) + token_offsets, node_indices


def sum_spans(values: tf.Tensor, spans: tf.Tensor) -> tf.Tensor:
    """Return the `[spans, size]` sums of `[tokens, size]` values. In float64, earlier rows cause no rounding error."""
    prefix_sums = tf.cumsum(tf.pad(tf.cast(values, tf.float64), [[1, 0], [0, 0]]))
    return tf.gather(prefix_sums, spans[:, 1]) - tf.gather(prefix_sums, spans[:, 0])


def gather_windows(values: tf.Tensor, window_indices: tf.Tensor) -> tf.Tensor:
    """Return `[windows, width * size]` concatenated rows of `[tokens, size]` values. Index `tokens` gives zeros."""
    size = values.shape[1]
    padded_values = tf.concat([values, tf.zeros([1, size])], 0)
    return tf.reshape(tf.gather(padded_values, window_indices), [-1, window_indices.shape[1] * size])


@pin_to_cpu
def find_window_indices(
    sentence_spans: tf.Tensor, offsets: list[int], token_count: tf.Tensor, include_end: bool = False
) -> tf.Tensor:
    """Return `[tokens, len(offsets)]` indices for `gather_windows`, with `token_count` outside a token's sentence.

    With `include_end`, each of the `[sentences, 2]` spans has a further window, at its end.
    """
    starts, ends = tf.unstack(sentence_spans, 2, axis=1)
    centers, sentence_indices = expand_ranges(starts, ends + 1 if include_end else ends)
    indices = centers[:, None] + offsets
    sentence_indices = sentence_indices[:, None]
    is_inside = (tf.gather(starts, sentence_indices) <= indices) & (indices < tf.gather(ends, sentence_indices))
    return tf.where(is_inside, indices, token_count)


class RowGroups(NamedTuple):
    """A partition of a matrix's rows. Its sums are several times as fast as `unsorted_segment_sum`."""

    group_ids: tf.Tensor  # [rows]
    sorted_rows: tf.Tensor  # [rows] a permutation that sorts `group_ids`
    group_count: tf.Tensor

    @classmethod
    def from_sorted_ids(cls, group_ids: tf.Tensor, group_count: tf.Tensor) -> RowGroups:
        return cls(group_ids, tf.range(tf.size(group_ids)), group_count)

    def sum_rows(self, values: tf.Tensor) -> tf.Tensor:
        """Return the `[group_count, size]` sums of `[rows, size]` values."""
        sorted_ids = tf.gather(self.group_ids, self.sorted_rows)
        return tf.sparse.segment_sum(values, self.sorted_rows, sorted_ids, num_segments=self.group_count)

    def average_rows(self, values: tf.Tensor) -> tf.Tensor:
        """Return the `[group_count, size]` means of `[rows, size]` values. No group may be empty."""
        return self.sum_rows(values) / tf.cast(count_values(self.group_ids, self.group_count), tf.float32)[:, None]


def segment_log_softmax(scores: tf.Tensor, segment_ids: tf.Tensor, segment_count: tf.Tensor) -> tf.Tensor:
    """Return the log-softmax of `[n]` scores within each of their `[n]` segment ids."""
    maxima = tf.math.unsorted_segment_max(tf.stop_gradient(scores), segment_ids, segment_count)
    shifted_scores = scores - tf.gather(maxima, segment_ids)
    sums = tf.math.unsorted_segment_sum(tf.exp(shifted_scores), segment_ids, segment_count)
    return shifted_scores - tf.gather(tf.math.log(sums), segment_ids)


def segment_argmax(scores: tf.Tensor, values: tf.Tensor, segment_ids: tf.Tensor, segment_count: tf.Tensor) -> tf.Tensor:
    """Return, for each segment, the element of `[n]` non-negative integer `values` with the highest of `[n]` scores."""
    maxima = tf.gather(tf.math.unsorted_segment_max(scores, segment_ids, segment_count), segment_ids)
    # `<` is false for NaN, so a segment of NaN scores still yields one of its own values.
    return tf.math.unsorted_segment_max(tf.where(scores < maxima, 0, values), segment_ids, segment_count)
