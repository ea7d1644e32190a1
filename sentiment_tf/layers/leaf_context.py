"""A convolution that gives the leaves of a tree the context of their sentence."""

import tensorflow as tf

from sentiment_tf.layers.base import Layer, build_projection
from sentiment_tf.ops.random import RandomState, apply_dropout
from sentiment_tf.ops.spans import find_window_indices, gather_windows

_WINDOW_OFFSETS = [-2, -1, 0, 1, 2]


class LeafContext(Layer):
    """A residual bottleneck convolution over the leaf states `h_i`, with zero padding at the ends of each sentence.

        a_i = A h_i      h_i' = h_i + E ReLU(C [a_(i-2); a_(i-1); a_i; a_(i+1); a_(i+2)])

    `bottleneck` is `A`, `convolution` is `C` and `expansion` is `E`, each with a bias. `E` starts at zero, so adding
    the layer to a trained model changes no prediction.
    """

    def __init__(self, state_size: int, context_size: int) -> None:
        super().__init__()
        self.bottleneck = build_projection(state_size, context_size)
        self.convolution = build_projection(len(_WINDOW_OFFSETS) * context_size, context_size)
        self.expansion = build_projection(context_size, state_size, "zeros")
        self.built = True

    def add_context(self, states: tf.Tensor, sentence_spans: tf.Tensor, random_state: RandomState | None) -> tf.Tensor:
        """Return `[tokens, state_size]` states with context. The `[sentences, 2]` spans must cover every token."""
        window_indices = find_window_indices(sentence_spans, _WINDOW_OFFSETS, tf.shape(states)[0])
        hidden = tf.nn.relu(self.convolution(gather_windows(self.bottleneck(states), window_indices)))
        return states + self.expansion(apply_dropout(hidden, random_state))
