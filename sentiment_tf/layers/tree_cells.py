"""Cells for trees. A cell computes the state of a node, and `TreeRNN` runs it over a batch of trees."""

import functools
from collections.abc import Sequence
from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf

from sentiment_tf.layers.base import Initializer, Layer, Projection, Shape, apply_affine


def create_identity_initializer(units: int) -> Initializer:
    """Return an initializer that sets every `[units, units]` block of a fused kernel to `0.5 I`."""

    def create_kernel(shape: Sequence[int], dtype: str | None = None) -> np.ndarray:
        return np.tile(0.5 * np.eye(units, dtype=np.float32), (shape[0] // units, shape[1] // units))

    return create_kernel


class TreeCell(Layer):
    """The equations of one node in the upward pass. A subclass implements `leaf` and `branch`.

    A node's state has `state_size` elements, of which the first `units` are its output.
    """

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        cell = super().__new__(cls, *args, **kwargs)
        cell.create_instance = functools.partial(cls, *args, **kwargs)  # Training must not modify the caller's cell.
        return cell

    def __init__(self, units: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = units
        self.state_size = units

    def leaf(self, vectors: tf.Tensor) -> tf.Tensor:
        """Return `[leaves, state_size]` states for `[leaves, size]` word vectors."""
        raise NotImplementedError

    def branch(self, children: tf.Tensor) -> tf.Tensor:
        """Return `[nodes, state_size]` states for `[nodes, 2 * state_size]` concatenated left and right children."""
        raise NotImplementedError

    def compute_scaled_branch(self, children: tf.Tensor, survival_prob: tf.Tensor) -> tf.Tensor:
        """Return `branch` in inference after stochastic depth. By default the `[nodes, 1]` scale is ignored."""
        return self.branch(children)

    def apply_skip_connection(self, states: tf.Tensor, replaces_parent: tf.Tensor) -> tf.Tensor:
        """Return `[leaves, state_size]` states, given the `[leaves]` mask of those whose parent was dropped."""
        return states

    def build(self, input_shape: Shape) -> None:
        self.leaf(tf.zeros([1, input_shape[-1]]))
        self.branch(tf.zeros([1, 2 * self.state_size]))

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "units": self.units}


@keras.saving.register_keras_serializable("sentiment_tf")
class RecursiveCell(TreeCell):
    """Lochmiller's recursive net: a leaf is its word vector, and `h = ReLU(W [h_left; h_right] + b)`."""

    def build(self, input_shape: Shape) -> None:
        if input_shape[-1] != self.units:
            raise ValueError(f"units must equal the word vector size, {input_shape[-1]}; got {self.units}")
        self.compose = Projection(self.units, initializer=create_identity_initializer(self.units), name="compose")
        self.compose.build([2 * self.units])

    def leaf(self, vectors: tf.Tensor) -> tf.Tensor:
        return vectors

    def branch(self, children: tf.Tensor) -> tf.Tensor:
        return tf.nn.relu(self.compose(children))

    def compute_scaled_branch(self, children: tf.Tensor, survival_prob: tf.Tensor) -> tf.Tensor:
        return self.branch(survival_prob * children)

    def apply_skip_connection(self, states: tf.Tensor, replaces_parent: tf.Tensor) -> tf.Tensor:
        # Inner states are non-negative, so the ReLU of a dropped node has an effect only on a leaf.
        return tf.compat.v1.where(replaces_parent, tf.nn.relu(states), states)


@keras.saving.register_keras_serializable("sentiment_tf")
class TreeGRUCell(TreeCell):
    """The TreeGRU of Kokkinos and Potamianos. `x` is zero at an inner node, and a leaf has no children `h_k`.

        z = s(Uz x + sum_k Wz_k h_k + bz)      r = s(Ur x + sum_k Wr_k h_k + br)
        c = tanh(Uh x + sum_k Wh_k (h_k * r) + bh)
        h = z * sum_k h_k + (1 - z) * c

    `word_kernel` is `[Uz, Uh]`. `gates` is `[Wz, Wr]` with `[bz, br]`, and `candidate` is `Wh` with `bh`; the left
    child's rows come first. `word_reset_kernel` is `Ur`, which has no effect because a leaf has no state to reset.
    """

    def build(self, input_shape: Shape) -> None:
        input_size = input_shape[-1]
        units = self.units
        self.word_kernel = self.add_weight((input_size, 2 * units), name="word_kernel")
        self.word_reset_kernel = self.add_weight(
            (input_size, units), "zeros", trainable=False, name="word_reset_kernel"
        )
        self.gates = Projection(2 * units, initializer=create_identity_initializer(units), name="gates")
        self.candidate = Projection(units, initializer=create_identity_initializer(units), name="candidate")
        self.gates.build([2 * units])
        self.candidate.build([2 * units])

    def leaf(self, vectors: tf.Tensor) -> tf.Tensor:
        biases = tf.concat([self.gates.bias.value[: self.units], self.candidate.bias.value], 0)
        z, c = tf.split(apply_affine(vectors, self.word_kernel.value, biases), 2, axis=1)
        return tf.sigmoid(-z) * tf.tanh(c)  # 1 - s(z) equals s(-z).

    def branch(self, children: tf.Tensor) -> tf.Tensor:
        return self.compute_scaled_branch(children, None)

    def compute_scaled_branch(self, children: tf.Tensor, survival_prob: tf.Tensor | None) -> tf.Tensor:
        left, right = tf.split(children, 2, axis=1)
        z, r = tf.split(tf.sigmoid(self.gates(children)), 2, axis=1)
        if survival_prob is not None:
            r = survival_prob * r
        c = tf.tanh(self.candidate(children * tf.concat([r, r], axis=1)))
        return c + z * (left + right - c)


@keras.saving.register_keras_serializable("sentiment_tf")
class TreeLSTMCell(TreeCell):
    """The binary Tree-LSTM of Tai, Socher and Manning (2015). A state is `[h; c]`, the output and the memory.

        i, o, f_k = s(W x + sum_l U_l h_l + b)      u = tanh(Wu x + sum_l Uu_l h_l + bu)
        c = i * u + sum_k f_k * c_k                 h = o * tanh(c)

    `x` is zero at an inner node, and a leaf has no children. `from_word` is `W` for `[i, o, u]`, and `from_children`
    is `U` for `[i, o, u, f_left, f_right]`, each with its biases.
    """

    def __init__(self, units: int, **kwargs: Any) -> None:
        super().__init__(units, **kwargs)
        self.state_size = 2 * units
        self.from_word = Projection(3 * units)
        self.from_children = Projection(5 * units)

    def leaf(self, vectors: tf.Tensor) -> tf.Tensor:
        i, o, u = tf.split(self.from_word(vectors), 3, axis=1)
        c = tf.sigmoid(i) * tf.tanh(u)
        return tf.concat([tf.sigmoid(o) * tf.tanh(c), c], 1)

    def branch(self, children: tf.Tensor) -> tf.Tensor:
        h_left, c_left, h_right, c_right = tf.split(children, 4, axis=1)
        i, o, u, f_left, f_right = tf.split(self.from_children(tf.concat([h_left, h_right], 1)), 5, axis=1)
        c = tf.sigmoid(i) * tf.tanh(u) + tf.sigmoid(f_left) * c_left + tf.sigmoid(f_right) * c_right
        return tf.concat([tf.sigmoid(o) * tf.tanh(c), c], 1)


class DownwardGRUCell(Layer):
    """The TreeBiGRU's downward pass. `u` is a node's upward state and `q` is its parent's downward state.

        z = s(Udz u + Wdz q + bdz)      r = s(Udr u + Wdr q + bdr)
        c = tanh(Udh u + Wdh (q * r) + bdh)
        down = z * q + (1 - z) * c

    Left and right children have separate `Wd`. `project` is `[Udz, Udr, Udh]` with the biases, and `gates` is
    `[Wdz, Wdr]` for the left child, then for the right.
    """

    def __init__(self, units: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        initializer = create_identity_initializer(units)
        self.units = units
        self.project = Projection(3 * units, name="project")
        self.gates = Projection(4 * units, False, initializer, name="gates")
        self.left_candidate = Projection(units, False, initializer, name="left_candidate")
        self.right_candidate = Projection(units, False, initializer, name="right_candidate")

    def build(self, input_shape: Shape) -> None:
        for projection in (self.project, self.gates, self.left_candidate, self.right_candidate):
            projection.build(input_shape)

    def compute_child_states(self, parent_states: tf.Tensor, projected_inputs: tf.Tensor) -> tf.Tensor:
        """Return `[2n, units]` states from `[n, units]` parents and the `[2n, 3 * units]` `project` of each `u`."""
        units = self.units
        gate_inputs, candidate_inputs = tf.split(projected_inputs, [2 * units, units], axis=1)
        z, r = tf.split(tf.sigmoid(gate_inputs + tf.reshape(self.gates(parent_states), [-1, 2 * units])), 2, axis=1)
        q = tf.reshape(tf.concat([parent_states, parent_states], 1), [-1, units])
        left, right = tf.split(tf.reshape(q * r, [-1, 2 * units]), 2, axis=1)
        recurrent_terms = tf.concat([self.left_candidate(left), self.right_candidate(right)], 1)
        c = tf.tanh(candidate_inputs + tf.reshape(recurrent_terms, [-1, units]))
        return c + z * (q - c)
