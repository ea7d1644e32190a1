"""Stateless random sampling, so that a resumed run reproduces an uninterrupted one."""

import tensorflow as tf


class RandomState:
    """Independent random samples for one shard of one training step, from a `[2]` int64 `seed`."""

    def __init__(self, seed: tf.Tensor, dropout_rate: float = 0.0, word_dropout: float = 0.0) -> None:
        self.dropout_rate = dropout_rate
        self.word_dropout = word_dropout
        self._seed = seed
        self._sample_count = 0

    def generate_seed(self) -> tf.Tensor:
        """Return a `[2]` seed that no earlier call has returned."""
        self._sample_count += 1
        return self._seed + tf.constant([0, self._sample_count << 48], tf.int64)

    def sample_bernoulli(self, count: tf.Tensor, probability: float) -> tf.Tensor:
        """Return `[count]` booleans, each true with `probability`."""
        return tf.random.stateless_uniform([count], self.generate_seed(), alg="philox") < probability

    def apply_word_dropout(self, ids: tf.Tensor) -> tf.Tensor:
        """Set each row of `[tokens, subwords]` ids to 0, the unknown token, with probability `word_dropout`."""
        if not self.word_dropout:
            return ids
        return ids * tf.cast(self.sample_bernoulli(tf.shape(ids)[0], 1 - self.word_dropout), ids.dtype)[:, None]

    def apply_dropout(self, values: tf.Tensor) -> tf.Tensor:
        """Apply inverted dropout to `[rows, size]` values, with `dropout_rate` rounded down to a multiple of 1/256.

        A random byte for each element costs a quarter of a random float, which would be a tenth of a training step.
        """
        threshold = int(self.dropout_rate * 256)
        if threshold == 0:
            return values
        size = values.shape[-1]
        shape = [tf.shape(values)[0], (size + 3) // 4]
        random_integers = tf.random.stateless_uniform(shape, self.generate_seed(), None, None, tf.int32, alg="philox")
        random_bytes = tf.reshape(tf.bitcast(random_integers, tf.uint8), [-1, 4 * shape[1]])[:, :size]
        mask = tf.cast(random_bytes >= threshold, values.dtype) * (256 / (256 - threshold))
        return tf.custom_gradient(lambda inputs: (inputs * mask, lambda gradient: gradient * mask))(values)


def apply_dropout(values: tf.Tensor, random_state: RandomState | None) -> tf.Tensor:
    """Apply dropout to `[rows, size]` values in training. `random_state` is None in inference."""
    return random_state.apply_dropout(values) if random_state else values
