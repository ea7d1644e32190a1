"""Structural attention."""

from typing import Any

import keras
import tensorflow as tf

from sentiment_tf.layers.base import Layer, Projection, Shape
from sentiment_tf.ops.spans import RowGroups, find_node_indices, segment_log_softmax


@keras.saving.register_keras_serializable("sentiment_tf")
class StructuralAttention(Layer):
    """Pools every node of a sentence (Kokkinos and Potamianos). `project` is `Ww` with `bw`, and `context` is `uw`.

        m_j = tanh(Ww h_j + bw)      a = softmax over the sentence's nodes of (m_j . uw)      sentence = sum_j a_j h_j

    Call it with a `TreeRNN`'s states and the same spans. It returns `[batch, size]` and the `[batch, nodes]` weights.
    """

    def __init__(self, units: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = units
        self.project = Projection(units, initializer=keras.initializers.RandomNormal(stddev=0.05), name="project")

    def build(self, states_shape: Shape) -> None:
        self.project.build(states_shape)
        self.context = self.add_weight((self.units, 1), keras.initializers.RandomNormal(stddev=0.05), name="context")

    def call(self, states: tf.Tensor, spans: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        node_indices = find_node_indices(spans)
        flat_states = tf.gather_nd(states, node_indices)
        trees = RowGroups.from_sorted_ids(node_indices[:, 0], tf.shape(states)[0])
        sentence_states, weights = self.pool_groups(flat_states, trees)
        return sentence_states, tf.scatter_nd(node_indices, weights, tf.shape(states)[:2])

    def pool_groups(self, states: tf.Tensor, groups: RowGroups) -> tuple[tf.Tensor, tf.Tensor]:
        """Return `[group_count, size]` weighted sums of `[nodes, size]` states, and the `[nodes]` weights."""
        scores = tf.reshape(tf.tanh(self.project(states)) @ self.context.value, [-1])
        weights = tf.exp(segment_log_softmax(scores, groups.group_ids, groups.group_count))
        return groups.sum_rows(states * weights[:, None]), weights

    def compute_output_shape(self, states_shape: Shape, spans_shape: Shape) -> tuple[Shape, Shape]:
        return (states_shape[0], states_shape[2]), tuple(states_shape[:2])

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "units": self.units}
