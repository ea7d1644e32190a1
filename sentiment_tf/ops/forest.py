"""A batch of trees as node-index arrays in topological order, grouped into levels."""

from typing import NamedTuple

import tensorflow as tf

from sentiment_tf.ops.spans import (
    RowGroups,
    compute_depths,
    count_values,
    cumulative_count,
    find_true_indices,
    pin_to_cpu,
    stable_argsort,
)


class Forest(NamedTuple):
    """The row of each node in the state matrix of a batch of trees.

    A level holds the nodes of one depth, so it depends only on an adjacent level. Rows are sorted by depth, with a
    level's inner nodes before its leaves. `(not (very good))` and `(fine)` give

        row                 0                1      2            3     4      5
        node                not very good    fine   very good    not   very   good
        level_sizes         [2, 2, 2]
        inner_counts        [1, 1, 0]
        node_rows           [0, 3, 2, 4, 5, 1]
        parent_rows         [0, 2]
        child_rows          [[3, 2], [4, 5]]
        leaf_token_indices  [3, 0, 1, 2]
        trees.group_ids     [0, 1, 0, 0, 0, 0]

    A repeated span is a node that stochastic depth dropped. It shares the row of its remaining child.
    """

    level_sizes: tf.Tensor  # [levels]
    inner_counts: tf.Tensor  # [levels]
    node_rows: tf.Tensor  # [spans] the row of each span
    parent_rows: tf.Tensor  # [inner nodes]
    child_rows: tf.Tensor  # [inner nodes, 2] left and right
    leaf_token_indices: tf.Tensor  # [leaves] in row order
    trees: RowGroups  # The rows of each tree.
    replaces_parent: tf.Tensor  # [leaves] whether stochastic depth dropped the leaf's parent
    has_leaf_child: tf.Tensor  # [inner nodes]

    @classmethod
    @pin_to_cpu
    def from_spans(cls, spans: tf.Tensor) -> Forest:
        """Index binary trees, given as `[nodes, 2]` spans in pre-order."""
        is_repeat = tf.reduce_all(spans == tf.pad(spans, [[1, 0], [0, 0]])[:-1], axis=1)
        unique_indices = find_true_indices(~is_repeat)
        unique_spans = tf.gather(spans, unique_indices)
        starts, ends = tf.unstack(unique_spans, 2, axis=1)
        widths = ends - starts
        depths = compute_depths(unique_spans)
        is_leaf = widths == 1

        sort_keys = 2 * depths + tf.cast(is_leaf, tf.int32)
        row_nodes = stable_argsort(sort_keys)
        rows = tf.math.invert_permutation(row_nodes)
        level_count = tf.maximum(tf.reduce_max(depths), 0) + 1
        key_counts = tf.reshape(count_values(sort_keys, 2 * level_count), [-1, 2])
        inner_counts, leaf_counts = tf.unstack(key_counts, 2, axis=1)
        level_sizes = inner_counts + leaf_counts

        is_leaf_row = tf.gather(is_leaf, row_nodes)
        parent_rows = find_true_indices(~is_leaf_row)
        inner_nodes = tf.gather(row_nodes, parent_rows)
        leaf_nodes = tf.gather(row_nodes, find_true_indices(is_leaf_row))
        # In pre-order the left child follows its parent, and the right child follows the left subtree's 2n - 1 nodes.
        child_nodes = tf.stack([inner_nodes + 1, inner_nodes + 2 * tf.gather(widths, inner_nodes + 1)], axis=1)
        return cls(
            level_sizes=level_sizes,
            inner_counts=inner_counts,
            node_rows=tf.gather(rows, cumulative_count(~is_repeat) - 1),
            parent_rows=parent_rows,
            child_rows=tf.gather(rows, child_nodes),
            leaf_token_indices=tf.gather(starts, leaf_nodes),
            trees=RowGroups(tf.gather(cumulative_count(depths == 0) - 1, row_nodes), rows, level_sizes[0]),
            replaces_parent=tf.gather(tf.pad(is_repeat, [[0, 1]]), tf.gather(unique_indices, leaf_nodes) + 1),
            has_leaf_child=tf.reduce_any(tf.gather(is_leaf, child_nodes), axis=1),
        )

    @pin_to_cpu
    def to_level_indices(self, rows: tf.Tensor) -> tf.Tensor:
        """Return `[n]` rows relative to the first row of each one's level."""
        level_ends = tf.cumsum(self.level_sizes)
        return rows - tf.gather(level_ends - self.level_sizes, tf.searchsorted(level_ends, rows, side="right"))
