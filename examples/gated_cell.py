"""A cell that chooses, unit by unit, among its left child, its right child and a new state (Cho et al. 2014)."""

import keras
import tensorflow as tf

from sentiment_tf.layers import Projection, TreeCell


@keras.saving.register_keras_serializable("example")  # Needed only to load a `.keras` file.
class GatedCell(TreeCell):
    def __init__(self, units: int, **kwargs: object) -> None:
        super().__init__(units, **kwargs)
        self.from_word = Projection(units)
        self.candidate = Projection(units)
        self.gates = Projection(3 * units)

    def leaf(self, vectors: tf.Tensor) -> tf.Tensor:  # [leaves, embedding size]
        return tf.tanh(self.from_word(vectors))

    def branch(self, children: tf.Tensor) -> tf.Tensor:  # [nodes, 2 * units], the left child first
        choices = tf.reshape(tf.concat([children, tf.tanh(self.candidate(children))], 1), [-1, 3, self.units])
        gate_values = tf.nn.softmax(tf.reshape(self.gates(children), [-1, 3, self.units]), axis=1)
        return tf.reduce_sum(gate_values * choices, 1)
