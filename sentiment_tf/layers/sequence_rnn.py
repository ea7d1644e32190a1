"""The layer that runs a cell over sequences."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import keras
import tensorflow as tf

from sentiment_tf.layers.base import Layer, Shape, apply_affine
from sentiment_tf.layers.scan import LevelInput, scan_levels
from sentiment_tf.layers.sequence_cells import GRUCell, SequenceCell
from sentiment_tf.ops.packing import Packing
from sentiment_tf.ops.spans import CPU_DEVICE


@keras.saving.register_keras_serializable("sentiment_tf")
class SequenceRNN(Layer):
    """Runs a `SequenceCell` from a zero state.

    Call it with `vectors`, `[batch, words, size]`, and `lengths`, `[batch]`. It returns `[batch, units]` final states.
    """

    def __init__(self, cell: SequenceCell, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.cell = cell

    def build(self, vectors_shape: Shape) -> None:
        if not self.cell.built:
            self.cell.build(vectors_shape)

    def call(self, vectors: tf.Tensor, lengths: tf.Tensor, training: bool = False) -> tf.Tensor:
        starts = tf.range(tf.shape(vectors)[0]) * tf.shape(vectors)[1]
        packing = Packing.from_spans(tf.stack([starts, starts + tf.reshape(tf.cast(lengths, tf.int32), [-1])], 1))
        packed_vectors = tf.gather(tf.reshape(vectors, [-1, vectors.shape[-1]]), packing.token_indices)
        states = self.encode_packed(self.cell.project_inputs(packed_vectors), packing, training)
        return tf.gather(states, packing.final_rows)

    def encode_packed(self, projected_inputs: tf.Tensor, packing: Packing, training: bool = False) -> tf.Tensor:
        """Return `[rows, units]` states, given the cell's `project_inputs` for `packing.token_indices`."""
        cell = self.cell
        return _scan_time_steps(cell.compute_next_state, projected_inputs, packing.level_sizes, cell.units, training)

    def compute_output_shape(self, vectors_shape: Shape, lengths_shape: Shape) -> Shape:
        return vectors_shape[0], self.cell.units

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "cell": keras.saving.serialize_keras_object(self.cell)}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**{**config, "cell": keras.saving.deserialize_keras_object(config["cell"])})


def run_bidirectional_gru(
    layers: Sequence[SequenceRNN], vectors: tf.Tensor, sentence_spans: tf.Tensor, training: bool
) -> tf.Tensor:
    """Return `[tokens, 2 * units]` states from a forward and a backward GRU layer for `[tokens, size]` vectors.

    The `[sentences, 2]` spans must cover every token. The directions are alternate rows of one loop, which halves
    the op count.
    """
    forward, backward = (layer.cell for layer in layers)
    units = forward.units

    def compute_next_states(states: tf.Tensor, level_inputs: tf.Tensor) -> tf.Tensor:
        forward_states, backward_states = tf.split(tf.reshape(states, [-1, 2 * units]), 2, axis=1)
        projected_states = tf.concat([forward.recurrent(forward_states), backward.recurrent(backward_states)], 1)
        level_inputs = level_inputs if training else tf.gather(projected_inputs, level_inputs)
        return GRUCell.apply_gates(states, level_inputs, tf.reshape(projected_states, [-1, 3 * units]))

    kernels, biases = zip(forward.get_input_weights(), backward.get_input_weights(), strict=True)
    projected_inputs = tf.reshape(apply_affine(vectors, tf.concat(kernels, 1), tf.concat(biases, 0)), [-1, 3 * units])
    packing = Packing.from_spans(sentence_spans)
    with tf.device(CPU_DEVICE):
        level_sizes = 2 * packing.level_sizes
        input_rows = tf.reshape(2 * tf.stack([packing.token_indices, packing.reversed_token_indices], 1) + [0, 1], [-1])
        state_rows = level_sizes[0] + tf.math.invert_permutation(input_rows)
    # Gathering inside the loop saves two copies of all inputs, but the loop's fast gradient allows no captured tensor.
    inputs = tf.gather(projected_inputs, input_rows) if training else input_rows
    states = _scan_time_steps(compute_next_states, inputs, level_sizes, units, training)
    return tf.reshape(tf.gather(states, state_rows), [-1, 2 * units])


def _scan_time_steps(
    compute_next_state: Callable[[tf.Tensor, tf.Tensor], tf.Tensor],
    inputs: tf.Tensor,  # [rows after level 0, ...]
    level_sizes: tf.Tensor,  # [max length + 1]
    units: int,
    training: bool,
) -> tf.Tensor:
    """Return the `[rows, units]` states of packed sequences, whose level 0 is zeros."""

    def compute_level(previous: tf.Tensor, level_inputs: tf.Tensor) -> tf.Tensor:
        unfinished_states, _ = tf.split(previous, [tf.shape(level_inputs)[0], -1])
        return compute_next_state(unfinished_states, level_inputs)

    level_inputs = [LevelInput(inputs, level_sizes[1:])]
    return scan_levels(compute_level, tf.zeros([level_sizes[0], units]), level_inputs, level_sizes, training)
