"""Encoders, which compute a state for every phrase and sentence from token vectors."""

from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

from sentiment_tf.layers.attention import StructuralAttention
from sentiment_tf.layers.base import Layer
from sentiment_tf.layers.leaf_context import LeafContext
from sentiment_tf.layers.sequence_rnn import SequenceRNN
from sentiment_tf.layers.tree_rnn import TreeRNN
from sentiment_tf.ops.batch import Batch
from sentiment_tf.ops.forest import Forest
from sentiment_tf.ops.graph import map_chunks
from sentiment_tf.ops.packing import Packing
from sentiment_tf.ops.random import RandomState, apply_dropout
from sentiment_tf.ops.spans import find_true_indices, pin_to_cpu
from sentiment_tf.ops.stochastic_depth import drop_subtrees, drop_tokens

type TokenFeatureLookup = Callable[[tf.Tensor], tf.Tensor]  # From `[n]` token indices to their `project_tokens` rows.

# Bounds memory: every phrase is its own sequence, so the total length is quadratic in a tree's depth.
_MAX_SEQUENCE_TOKENS_PER_CHUNK = 16_000


class SentenceBatch(NamedTuple):
    """The trees of consecutive sentences."""

    spans: tf.Tensor  # [nodes, 2]
    root_indices: tf.Tensor  # [sentences] indices into `spans`
    text_indices: tf.Tensor  # [sentences]

    def count_tokens(self) -> tf.Tensor:
        return tf.maximum(tf.reduce_max(self.spans), 0)


class Encoding(NamedTuple):
    """The output of an encoder."""

    states: tf.Tensor  # [rows, size] in the encoder's own order
    node_rows: tf.Tensor  # [nodes] indices into `states`
    sentence_states: tf.Tensor  # [sentences, size]
    mean_states: tf.Tensor  # [sentences, size] the mean over each sentence's phrases
    attention: tf.Tensor  # [nodes] zeros if the encoder has no attention
    token_states: tf.Tensor | None = None  # [tokens, any size] contextual states, if the encoder has them

    @classmethod
    def from_node_states(cls, states: tf.Tensor, root_indices: tf.Tensor) -> Encoding:
        """Return the encoding of `[nodes, size]` states in pre-order."""
        node_count = tf.shape(states)[0]
        sentence_states = tf.gather(states, root_indices)
        return cls(states, tf.range(node_count), sentence_states, sentence_states, tf.zeros([node_count]))


class Encoder(Layer):
    """The interface of all encoders. A `random_state` of None means inference."""

    output_size: int
    needs_trees = True  # Whether a sentence's state depends on its parse.
    needs_whole_texts = False  # Whether it depends on the other sentences of its text.

    def project_tokens(self, vectors: tf.Tensor, random_state: RandomState | None) -> tf.Tensor:
        """Return the context-free features of `[tokens, size]` vectors. Inference computes them per unique token."""
        return vectors

    def encode_sentences(
        self, lookup_features: TokenFeatureLookup, sentences: SentenceBatch, random_state: RandomState | None
    ) -> Encoding:
        raise NotImplementedError

    def apply_stochastic_depth(self, batch: Batch, random_state: RandomState) -> Batch:
        """Return `batch` without the tokens that stochastic depth drops."""
        return batch

    def get_learning_rate_multiplier(self, weight_name: str, frozen_layers: int) -> float:
        """Return the multiplier of `learning_rate` for any weight of the model. 0 freezes the weight."""
        return 1.0


class TreeEncoder(Encoder):
    """Runs a `TreeRNN`. With `attention`, a sentence's state is pooled from its nodes; otherwise it is the root's."""

    def __init__(
        self,
        rnn: TreeRNN,
        attention: StructuralAttention | None,
        context: LeafContext | None,
        survival_prob: float,
        drop_leaves_only: bool,
    ) -> None:
        super().__init__()
        self.rnn = rnn
        self.attention = attention
        self.context = context
        self.output_size = rnn.output_size
        self.survival_prob = survival_prob
        self.drop_leaves_only = drop_leaves_only
        self.built = True

    def project_tokens(self, vectors: tf.Tensor, random_state: RandomState | None) -> tf.Tensor:
        return self.rnn.compute_leaf_states(apply_dropout(vectors, random_state))

    def encode_sentences(
        self, lookup_features: TokenFeatureLookup, sentences: SentenceBatch, random_state: RandomState | None
    ) -> Encoding:
        forest = Forest.from_spans(sentences.spans)
        training = random_state is not None
        survival_probs = None
        if self.survival_prob < 1 and not training:
            is_droppable = forest.has_leaf_child | (not self.drop_leaves_only)
            survival_probs = tf.where(is_droppable, self.survival_prob, 1.0)[:, None]
        if self.context:
            token_states = lookup_features(tf.range(tf.size(forest.leaf_token_indices)))
            sentence_spans = tf.gather(sentences.spans, sentences.root_indices)
            token_states = self.context.add_context(token_states, sentence_spans, random_state)
            leaf_states = tf.gather(token_states, forest.leaf_token_indices)
        else:
            leaf_states = lookup_features(forest.leaf_token_indices)
        states = self.rnn.encode_forest(leaf_states, forest, training, survival_probs)
        output_states = apply_dropout(states, random_state)

        mean_states = forest.trees.average_rows(output_states)
        if self.attention:
            pooled_states, row_weights = self.attention.pool_groups(states, forest.trees)
            sentence_states = apply_dropout(pooled_states, random_state)
            attention = tf.gather(row_weights, forest.node_rows)
        else:
            sentence_states = tf.gather(output_states, tf.gather(forest.node_rows, sentences.root_indices))
            attention = tf.zeros_like(forest.node_rows, tf.float32)
        return Encoding(output_states, forest.node_rows, sentence_states, mean_states, attention)

    def apply_stochastic_depth(self, batch: Batch, random_state: RandomState) -> Batch:
        if self.survival_prob == 1:
            return batch
        node_count = tf.shape(batch.spans)[0]
        survives = random_state.sample_bernoulli(node_count, self.survival_prob)
        keeps_left = random_state.sample_bernoulli(node_count, 0.5)
        return drop_subtrees(batch, survives, keeps_left, self.drop_leaves_only)


class SequenceEncoder(Encoder):
    """Runs a `SequenceRNN` over each span separately, and returns the final states."""

    needs_trees = False

    def __init__(self, rnn: SequenceRNN, survival_prob: float) -> None:
        super().__init__()
        self.rnn = rnn
        self.output_size = rnn.cell.units
        self.survival_prob = survival_prob
        self.built = True

    def project_tokens(self, vectors: tf.Tensor, random_state: RandomState | None) -> tf.Tensor:
        scale = 1.0 if random_state else self.survival_prob
        return self.rnn.cell.project_inputs(apply_dropout(vectors, random_state), scale)

    def encode_sentences(
        self, lookup_features: TokenFeatureLookup, sentences: SentenceBatch, random_state: RandomState | None
    ) -> Encoding:
        def compute_final_states(spans: tf.Tensor) -> tf.Tensor:
            packing = Packing.from_spans(spans)
            states = self.rnn.encode_packed(lookup_features(packing.token_indices), packing, random_state is not None)
            return tf.gather(states, packing.final_rows)

        spans = sentences.spans
        if random_state:
            states = apply_dropout(compute_final_states(spans), random_state)
        else:
            states = map_chunks(
                lambda start, end: compute_final_states(spans[start:end]),
                spans[:, 1] - spans[:, 0],
                _MAX_SEQUENCE_TOKENS_PER_CHUNK,
                tf.TensorSpec([self.output_size]),
            )
        return Encoding.from_node_states(states, sentences.root_indices)

    def apply_stochastic_depth(self, batch: Batch, random_state: RandomState) -> Batch:
        if self.survival_prob == 1:
            return batch
        return drop_tokens(batch, random_state.sample_bernoulli(tf.shape(batch.ids)[0], self.survival_prob))


@pin_to_cpu
def extract_sentences(batch: Batch) -> SentenceBatch:
    root_indices = find_true_indices(batch.is_root)
    return SentenceBatch(batch.spans, root_indices, tf.gather(batch.text_indices, root_indices))
