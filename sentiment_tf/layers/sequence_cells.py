"""Cells for sequences. A cell computes one time step, and `SequenceRNN` runs it over a batch of sequences."""

from typing import Any

import keras
import tensorflow as tf

from sentiment_tf.layers.base import Layer, Projection, Shape, apply_affine
from sentiment_tf.ops.spans import pin_to_cpu


class SequenceCell(Layer):
    """The equations of one time step. `project_inputs` runs once, outside the loop, on all tokens."""

    def __init__(self, units: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = units

    def project_inputs(self, vectors: tf.Tensor, survival_prob: float = 1.0) -> tf.Tensor:
        """Return the input terms of `[tokens, size]` vectors. `survival_prob` is stochastic depth's inference scale."""
        raise NotImplementedError

    def compute_next_state(self, state: tf.Tensor, projected_inputs: tf.Tensor) -> tf.Tensor:
        """Return the `[rows, units]` state that follows `state`, given one row of `project_inputs` for each row."""
        raise NotImplementedError

    def build(self, input_shape: Shape) -> None:
        self.compute_next_state(tf.zeros([1, self.units]), self.project_inputs(tf.zeros([1, input_shape[-1]])))

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "units": self.units}


@keras.saving.register_keras_serializable("sentiment_tf")
class RNNCell(SequenceCell):
    """Lochmiller's RNN: `h' = f(W x + H h + b)`. `from_input` is `W` with `b`, and `recurrent` is `H`."""

    def __init__(self, units: int, activation: str = "tanh", **kwargs: Any) -> None:
        super().__init__(units, **kwargs)
        self.activation = activation
        self.from_input = Projection(units, name="from_input")
        self.recurrent = Projection(units, False, keras.initializers.Identity(0.5), name="recurrent")

    def project_inputs(self, vectors: tf.Tensor, survival_prob: float = 1.0) -> tf.Tensor:
        return self.from_input(vectors if survival_prob == 1 else survival_prob * vectors)

    def compute_next_state(self, state: tf.Tensor, projected_inputs: tf.Tensor) -> tf.Tensor:
        return keras.activations.get(self.activation)(projected_inputs + self.recurrent(state))

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "activation": self.activation}


@keras.saving.register_keras_serializable("sentiment_tf")
class GRUCell(SequenceCell):
    """Lochmiller's GRU, whose gates have no bias and whose reset gate applies after the product.

        z = s(Wz x + Hz h)      r = s(Wr x + Hr h)
        c = tanh(W x + r * (H h) + b)
        h' = z * h + (1 - z) * c

    `kernel` is `[Wz, Wr, W]`, and `recurrent` is `[Hz, Hr, H]`.
    """

    def build(self, input_shape: Shape) -> None:
        self.kernel = self.add_weight((input_shape[-1], 3 * self.units), name="kernel")
        self.bias = self.add_weight((self.units,), "zeros", name="bias")
        initializer = pin_to_cpu(keras.initializers.Orthogonal())  # On a GPU, its QR decomposition would load cuSOLVER.
        self.recurrent = Projection(3 * self.units, False, initializer, name="recurrent")
        self.recurrent.build([self.units])

    def project_inputs(self, vectors: tf.Tensor, survival_prob: float = 1.0) -> tf.Tensor:
        kernel, bias = self.get_input_weights()
        if survival_prob != 1:
            kernel = kernel * tf.constant([1.0] * (2 * self.units) + [survival_prob] * self.units)
        return apply_affine(vectors, kernel, bias)

    def get_input_weights(self) -> tuple[tf.Tensor, tf.Tensor]:
        """Return the `[size, 3 * units]` kernel and the `[3 * units]` bias of `project_inputs`."""
        return self.kernel.value, tf.pad(self.bias.value, [[2 * self.units, 0]])

    def compute_next_state(self, state: tf.Tensor, projected_inputs: tf.Tensor) -> tf.Tensor:
        return self.apply_gates(state, projected_inputs, self.recurrent(state))

    @staticmethod
    def apply_gates(state: tf.Tensor, projected_inputs: tf.Tensor, projected_state: tf.Tensor) -> tf.Tensor:
        """Return the next `[rows, units]` state, given the `[rows, 3 * units]` products of the input and the state."""
        Wz_x, Wr_x, W_x = tf.split(projected_inputs, 3, axis=1)
        Hz_h, Hr_h, H_h = tf.split(projected_state, 3, axis=1)
        z = tf.sigmoid(Wz_x + Hz_h)
        r = tf.sigmoid(Wr_x + Hr_h)
        c = tf.tanh(W_x + r * H_h)
        return c + z * (state - c)
