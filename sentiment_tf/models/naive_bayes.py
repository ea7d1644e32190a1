"""The layers of multinomial Naive Bayes. A token's vector is its log-likelihood for each class, or zero if unknown."""

import tensorflow as tf

from sentiment_tf.layers.base import Layer
from sentiment_tf.layers.encoders import Encoder, Encoding, SentenceBatch, TokenFeatureLookup
from sentiment_tf.ops.random import RandomState
from sentiment_tf.ops.spans import sum_spans


class SumEncoder(Encoder):
    """Sums the log-likelihoods of each span's tokens."""

    needs_trees = False

    def __init__(self, class_count: int) -> None:
        super().__init__()
        self.output_size = class_count
        self.built = True

    def encode_sentences(
        self, lookup_features: TokenFeatureLookup, sentences: SentenceBatch, random_state: RandomState | None
    ) -> Encoding:
        sums = sum_spans(lookup_features(tf.range(sentences.count_tokens())), sentences.spans)
        states = tf.cast(sums - tf.reduce_max(sums, 1, keepdims=True), tf.float32)
        return Encoding.from_node_states(states, sentences.root_indices)


class ClassPrior(Layer):
    """Adds the log prior of each class to `[rows, classes]` log-likelihoods."""

    def __init__(self, class_count: int) -> None:
        super().__init__()
        self.bias = self.add_weight((class_count,), "zeros", name="bias")
        self.built = True

    def call(self, log_likelihoods: tf.Tensor) -> tf.Tensor:
        """Return the logits for `[rows, classes]` log-likelihoods."""
        return log_likelihoods + self.bias.value
