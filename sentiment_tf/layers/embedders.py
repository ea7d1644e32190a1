"""Embedders, which map tokens to ids and ids to vectors."""

import keras
import tensorflow as tf

from sentiment_tf.layers.base import Layer
from sentiment_tf.ops.spans import CPU_DEVICE, RowGroups, find_true_indices
from sentiment_tf.text.vocabulary import TokenIds, Vocabulary

TABLE_KEY = "embedder.table"  # The keys of `WordEmbedder`'s weights in `weights.npz`.
SCALES_KEY = "embedder.scales"


class Embedder(Layer):
    """A model's token lookup, its token vectors, and their stored form."""

    simulate_quantization = False  # Whether the vectors are stored as int8, and so rounded outside training.

    def lookup_tokens(
        self, unique_tokens: tf.Tensor, inverse_indices: tf.Tensor, sentence_starts: tf.Tensor
    ) -> TokenIds:
        """Return the ids of the tokens `unique_tokens[inverse_indices]`. `sentence_starts` is `[sentences]`."""
        raise NotImplementedError

    def embed_ids(self, ids: tf.Tensor, training: bool = False) -> tf.Tensor:
        """Return `[tokens, size]` vectors for `[tokens, subwords]` ids."""
        raise NotImplementedError

    def get_lookup_tables(self) -> list[object]:
        """Return the objects that hold lookup tables, which an export must track."""
        raise NotImplementedError

    def quantize_weights(self, weights: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
        """Return a model's named `weights` in the form that `weights.npz` stores."""
        return weights


def quantize_int8(rows: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Return `[n, size]` float codes, rounded to integers from -127 to 127, and `[n, 1]` scales."""
    scales = tf.maximum(tf.reduce_max(tf.abs(rows), 1, keepdims=True), 1e-12) / 127
    # With a 12-bit mantissa, 127 times the scale is exact, which makes quantization idempotent.
    scales = tf.bitcast(tf.bitwise.bitwise_and(tf.bitcast(scales, tf.int32) + 0x800, -0x1000), tf.float32)
    return tf.round(rows / scales), scales


class WordEmbedder(Embedder):
    """An embedding table. A token with several subword ids gets the mean of their rows.

    If `is_quantized`, the table is int8 and frozen. Otherwise it trains in float32, and with `simulate_quantization`
    inference uses the values that the stored int8 table will have.
    """

    def __init__(self, vocabulary: Vocabulary, row_count: int, embedding_size: int, is_quantized: bool) -> None:
        super().__init__()
        self.vocabulary = vocabulary
        self.embedding_size = embedding_size
        self.is_quantized = is_quantized
        dtype = "int8" if is_quantized else "float32"
        self.table = self.add_weight(
            (row_count, embedding_size), "zeros", dtype, trainable=not is_quantized, name="table"
        )
        self.scales: keras.Variable = (
            self.add_weight((row_count, 1), "zeros", trainable=False, name="scales") if is_quantized else None
        )
        self.built = True

    def lookup_tokens(
        self, unique_tokens: tf.Tensor, inverse_indices: tf.Tensor, sentence_starts: tf.Tensor
    ) -> TokenIds:
        return self.vocabulary(unique_tokens, inverse_indices, sentence_starts)

    def gather_rows(self, row_indices: tf.Tensor, training: bool = False) -> tf.Tensor:
        """Return the `[n, embedding_size]` float32 rows at the `[n]` indices."""
        rows = tf.gather(self.table.value, row_indices)
        if self.is_quantized:
            return tf.cast(rows, tf.float32) * tf.gather(self.scales.value, row_indices)
        return tf.multiply(*quantize_int8(rows)) if self.simulate_quantization and not training else rows

    def embed_ids(self, ids: tf.Tensor, training: bool = False) -> tf.Tensor:
        if ids.shape[1] == 1:
            return self.gather_rows(tf.reshape(ids, [-1]), training)
        # Most tokens have at most one nonzero id. Only the others need a mean.
        with tf.device(CPU_DEVICE):
            compound_indices = find_true_indices(tf.reduce_sum(tf.minimum(ids, 1), 1) > 1)
            compound_ids = tf.gather(ids, compound_indices)
            cells = tf.cast(tf.where(compound_ids > 0), tf.int32)
            subword_ids = tf.gather_nd(compound_ids, cells)
            compounds = RowGroups.from_sorted_ids(cells[:, 0], tf.size(compound_indices))
            single_ids = tf.reduce_max(ids, 1)
        means = compounds.average_rows(self.gather_rows(subword_ids, training))
        return tf.tensor_scatter_nd_update(self.gather_rows(single_ids, training), compound_indices[:, None], means)

    def get_lookup_tables(self) -> list[object]:
        return [self.vocabulary]

    def quantize_weights(self, weights: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
        if not self.simulate_quantization:
            return weights
        codes, scales = quantize_int8(weights[TABLE_KEY])
        return weights | {TABLE_KEY: tf.cast(codes, tf.int8), SCALES_KEY: scales}
