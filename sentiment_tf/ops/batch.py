"""A data set as flat tensors, from which a graph gathers its own batches."""

from typing import NamedTuple

import tensorflow as tf

from sentiment_tf.ops.spans import compute_depths, expand_ranges, find_true_indices, pin_to_cpu


class Batch(NamedTuple):
    """The concatenated tokens and nodes of several texts."""

    ids: tf.Tensor  # [tokens, subwords]
    spans: tf.Tensor  # [nodes, 2] indices into `ids`
    is_root: tf.Tensor  # [nodes] whether the node is a whole sentence
    text_indices: tf.Tensor  # [nodes] the index in the batch of each node's text
    node_indices: tf.Tensor  # [nodes] each node's pre-order index within its text
    example_indices: tf.Tensor  # [texts] each text's index in the corpus
    lengths: tf.Tensor  # [texts] token counts before stochastic depth

    @pin_to_cpu
    def get_sentence_spans(self) -> tf.Tensor:
        """Return the `[sentences, 2]` spans of the roots."""
        return tf.gather(self.spans, find_true_indices(self.is_root))

    @pin_to_cpu
    def select_nodes(self, indices: tf.Tensor) -> Batch:
        """Return the batch with only the nodes at the `[n]` indices."""
        node_fields = ("spans", "is_root", "text_indices", "node_indices")
        return self._replace(**{name: tf.gather(getattr(self, name), indices) for name in node_fields})


class Corpus(NamedTuple):
    """All texts of a data set. Text `k` has the tokens from `word_offsets[k]` to `word_offsets[k + 1]`."""

    ids: tf.Tensor  # [unique tokens, subwords]
    inverse_indices: tf.Tensor  # [tokens] each token's row in `ids`
    word_offsets: tf.Tensor  # [texts + 1]
    spans: tf.Tensor  # [nodes, 2] relative to the start of each text
    span_offsets: tf.Tensor  # [texts + 1]

    @pin_to_cpu
    def get_batch(self, example_indices: tf.Tensor) -> Batch:
        """Return the texts at the `[texts]` indices as a batch."""
        starts = tf.gather(self.word_offsets, example_indices)
        ends = tf.gather(self.word_offsets, example_indices + 1)
        lengths = ends - starts
        token_indices, _ = expand_ranges(starts, ends)
        span_starts = tf.gather(self.span_offsets, example_indices)
        span_indices, text_indices = expand_ranges(span_starts, tf.gather(self.span_offsets, example_indices + 1))
        token_offsets = tf.gather(tf.cumsum(lengths, exclusive=True), text_indices)
        spans = tf.gather(self.spans, span_indices) + token_offsets[:, None]
        return Batch(
            ids=tf.gather(self.ids, tf.gather(self.inverse_indices, token_indices)),
            spans=spans,
            is_root=compute_depths(spans) == 0,
            text_indices=text_indices,
            node_indices=span_indices - tf.gather(span_starts, text_indices),
            example_indices=example_indices,
            lengths=lengths,
        )
