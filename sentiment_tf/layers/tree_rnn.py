"""Layers that run a cell over trees.

`call` takes padded arrays, for use in any Keras model. It and `TreeEncoder` both use `encode_forest`.
"""

from typing import Any, Self

import keras
import tensorflow as tf

from sentiment_tf.layers.base import Layer, Shape
from sentiment_tf.layers.scan import LevelInput, scan_levels
from sentiment_tf.layers.tree_cells import DownwardGRUCell, TreeCell, TreeGRUCell
from sentiment_tf.ops.forest import Forest
from sentiment_tf.ops.spans import unpad_trees


def run_downward_pass(cell: DownwardGRUCell, upward_states: tf.Tensor, forest: Forest, training: bool) -> tf.Tensor:
    """Return the `[rows, units]` downward states for `[rows, units]` upward states."""
    # The cell returns siblings in adjacent rows, so within a level the scan's order differs from the forest's.
    root_rows = tf.range(forest.level_sizes[0])
    child_rows = tf.reshape(forest.child_rows, [-1])
    scan_rows = tf.math.invert_permutation(tf.concat([root_rows, child_rows], 0))
    inputs = [
        LevelInput(forest.to_level_indices(tf.gather(scan_rows, forest.parent_rows)), forest.inner_counts[:-1]),
        LevelInput(cell.project(tf.gather(upward_states, child_rows)), forest.level_sizes[1:]),
    ]

    def compute_level(previous: tf.Tensor, parent_indices: tf.Tensor, projected_inputs: tf.Tensor) -> tf.Tensor:
        return cell.compute_child_states(tf.gather(previous, parent_indices), projected_inputs)

    root_states = tf.gather(upward_states, root_rows)
    return tf.gather(scan_levels(compute_level, root_states, inputs, forest.level_sizes, training), scan_rows)


@keras.saving.register_keras_serializable("sentiment_tf")
class TreeRNN(Layer):
    """Runs a `TreeCell` from the leaves up and, if `bidirectional`, a GRU from the root down.

    Call it with `vectors`, `[batch, words, size]`, and `spans`, `[batch, nodes, 2]`: each node's `[start, end)` word
    indices, in pre-order, padded with zeros. It returns `[batch, nodes, output_size]`, with the root at index 0.
    """

    def __init__(self, cell: TreeCell, bidirectional: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.cell = cell
        self.downward = DownwardGRUCell(cell.units, name="downward") if bidirectional else None
        self.output_size = cell.units * (2 if bidirectional else 1)

    def build(self, vectors_shape: Shape) -> None:
        if not self.cell.built:
            self.cell.build(vectors_shape)
        if self.downward:
            self.downward.build([self.cell.units])

    def call(self, vectors: tf.Tensor, spans: tf.Tensor, training: bool = False) -> tf.Tensor:
        flat_vectors, flat_spans, node_indices = unpad_trees(vectors, tf.cast(spans, tf.int32))
        forest = Forest.from_spans(flat_spans)
        leaf_states = self.compute_leaf_states(tf.gather(flat_vectors, forest.leaf_token_indices))
        states = tf.gather(self.encode_forest(leaf_states, forest, training), forest.node_rows)
        return tf.scatter_nd(node_indices, states, [tf.shape(spans)[0], tf.shape(spans)[1], self.output_size])

    def compute_leaf_states(self, vectors: tf.Tensor) -> tf.Tensor:
        """Return `[leaves, state_size]` states for `[leaves, size]` word vectors."""
        return tf.cast(self.cell.leaf(vectors), tf.float32)

    def encode_forest(
        self, leaf_states: tf.Tensor, forest: Forest, training: bool = False, survival_probs: tf.Tensor | None = None
    ) -> tf.Tensor:
        """Return `[rows, output_size]` states, given the `[leaves, state_size]` ones of `forest.leaf_token_indices`.

        `survival_probs`, `[inner nodes, 1]`, is the inference-time scale of a model trained with stochastic depth.
        """
        upward_states = self._run_upward_pass(leaf_states, forest, training, survival_probs)
        if not self.downward:
            return upward_states
        return tf.concat([upward_states, run_downward_pass(self.downward, upward_states, forest, training)], 1)

    def _run_upward_pass(
        self, leaf_states: tf.Tensor, forest: Forest, training: bool, survival_probs: tf.Tensor | None
    ) -> tf.Tensor:
        """Compose `[leaves, state_size]` leaf states, level by level, up to the roots."""
        cell = self.cell

        def compute_level(
            previous: tf.Tensor, child_indices: tf.Tensor, leaves: tf.Tensor, scales: tf.Tensor | None = None
        ) -> tf.Tensor:
            children = tf.reshape(tf.gather(previous, child_indices), [-1, 2 * cell.state_size])
            parents = cell.branch(children) if scales is None else cell.compute_scaled_branch(children, scales)
            return tf.concat([tf.cast(parents, tf.float32), leaves], 0)

        parent_counts = forest.inner_counts[:-1]
        leaf_counts = forest.level_sizes - forest.inner_counts
        leaf_states = cell.apply_skip_connection(leaf_states, forest.replaces_parent)
        upper_leaves, deepest_level = tf.split(leaf_states, [-1, leaf_counts[-1]])
        child_indices = forest.to_level_indices(tf.reshape(forest.child_rows, [-1]))
        inputs = [LevelInput(child_indices, 2 * parent_counts), LevelInput(upper_leaves, leaf_counts[:-1])]
        if survival_probs is not None:
            inputs.append(LevelInput(survival_probs, parent_counts))
        states = scan_levels(compute_level, deepest_level, inputs, forest.level_sizes, training, reverse=True)
        return states if cell.state_size == cell.units else states[:, : cell.units]

    def compute_output_shape(self, vectors_shape: Shape, spans_shape: Shape) -> Shape:
        return (*spans_shape[:2], self.output_size)

    def get_config(self) -> dict[str, Any]:
        cell_config = keras.saving.serialize_keras_object(self.cell)
        return {**super().get_config(), "cell": cell_config, "bidirectional": self.downward is not None}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**{**config, "cell": keras.saving.deserialize_keras_object(config["cell"])})


@keras.saving.register_keras_serializable("sentiment_tf")
class TreeGRU(TreeRNN):
    """A `TreeRNN` with a `TreeGRUCell`."""

    is_bidirectional = False

    def __init__(self, units: int, **kwargs: Any) -> None:
        super().__init__(TreeGRUCell(units, name="cell"), self.is_bidirectional, **kwargs)

    def get_config(self) -> dict[str, Any]:
        return {**Layer.get_config(self), "units": self.cell.units}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**config)


@keras.saving.register_keras_serializable("sentiment_tf")
class TreeBiGRU(TreeGRU):
    """A `TreeGRU` with a downward pass. Each output concatenates the upward and the downward state."""

    is_bidirectional = True
