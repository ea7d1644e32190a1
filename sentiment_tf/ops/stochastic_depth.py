"""Stochastic depth, implemented by deleting tokens from the batch so that dropped nodes are never computed."""

import tensorflow as tf

from sentiment_tf.ops.batch import Batch
from sentiment_tf.ops.spans import count_values, find_true_indices, pin_to_cpu


@pin_to_cpu
def drop_tokens(batch: Batch, keep_mask: tf.Tensor) -> Batch:
    """Delete the tokens at which the `[tokens]` `keep_mask` is false. A span that loses every token stays, empty."""
    new_offsets = tf.cumsum(tf.pad(tf.cast(keep_mask, tf.int32), [[1, 0]]))
    ids = tf.gather(batch.ids, find_true_indices(keep_mask))
    return batch._replace(ids=ids, spans=tf.gather(new_offsets, batch.spans))


@pin_to_cpu
def drop_subtrees(batch: Batch, survives: tf.Tensor, keeps_left: tf.Tensor, leaves_only: bool) -> Batch:
    """Delete one child subtree of each inner node at which `survives` is false. Both masks are `[nodes]`.

    The node keeps its label and gets the span of its other child, so `Forest` gives both the same state. With
    `leaves_only`, only a child that is a leaf can be deleted.
    """
    starts, ends = tf.unstack(batch.spans, 2, axis=1)
    split_points = tf.pad(ends, [[0, 1]])[1:]  # In pre-order the left child follows its parent.
    is_dropped = (ends - starts > 1) & ~survives
    if leaves_only:
        is_left_leaf = split_points - starts == 1
        is_right_leaf = ends - split_points == 1
        is_dropped &= is_left_leaf | is_right_leaf
        keeps_left = is_right_leaf & (keeps_left | ~is_left_leaf)
    dropped_indices = find_true_indices(is_dropped)
    offset_count = tf.shape(batch.ids)[0] + 1
    start_counts = count_values(tf.gather(tf.where(keeps_left, split_points, starts), dropped_indices), offset_count)
    end_counts = count_values(tf.gather(tf.where(keeps_left, ends, split_points), dropped_indices), offset_count)
    batch = drop_tokens(batch, tf.cumsum(start_counts - end_counts)[:-1] == 0)
    return batch.select_nodes(find_true_indices(batch.spans[:, 1] > batch.spans[:, 0]))
