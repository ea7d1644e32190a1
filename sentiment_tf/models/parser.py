"""A greedy top-down parser for unlabelled binary trees, which splits all open spans of a batch at once."""

import dataclasses
from typing import Any, NamedTuple

import keras
import tensorflow as tf

from sentiment_tf.layers.base import Projection, build_projection
from sentiment_tf.layers.embedders import TABLE_KEY
from sentiment_tf.layers.sequence_cells import GRUCell
from sentiment_tf.layers.sequence_rnn import SequenceRNN, run_bidirectional_gru
from sentiment_tf.models.builders import build_word_embedder
from sentiment_tf.models.spec import ModelSpec
from sentiment_tf.models.weights import assign_weights, get_weight_arrays
from sentiment_tf.ops.random import RandomState, apply_dropout
from sentiment_tf.ops.spans import (
    expand_ranges,
    find_true_indices,
    find_window_indices,
    gather_windows,
    segment_argmax,
    stable_argsort,
)

_MAX_EMBEDDING_SIZE = 64
_REDUCER_SIZE = 256
_CONVOLUTION_SIZE = 96
_CONVOLUTION_COUNT = 2


class FencepostFeatures(NamedTuple):
    """`[fenceposts, units]` terms of the split score. The fencepost before token `t` of sentence `s` is row `t + s`."""

    as_start: tf.Tensor  # A f
    as_split: tf.Tensor  # B f
    as_end: tf.Tensor  # C f


class SplitScores(NamedTuple):
    """The scores of all fenceposts inside some spans."""

    fenceposts: tf.Tensor  # [candidates]
    span_indices: tf.Tensor  # [candidates]
    scores: tf.Tensor  # [candidates]
    best_fenceposts: tf.Tensor  # [spans]


def _build_uniform_projection(input_size: int, units: int) -> Projection:
    return build_projection(input_size, units, keras.initializers.VarianceScaling(1 / 3, distribution="uniform"))


def _normalize_rows(values: tf.Tensor) -> tf.Tensor:
    """Apply layer normalization, without scale or offset, to `[rows, size]` values."""
    centered = values - tf.reduce_mean(values, 1, keepdims=True)
    return centered * tf.math.rsqrt(tf.reduce_mean(tf.square(centered), 1, keepdims=True) + 1e-5)


class Parser(keras.Model):
    """Two convolutions and a bidirectional GRU encode each fencepost `f`: a boundary between tokens, or a sentence end.

    The span from fencepost `i` to `j` is split at the `k` with the highest `v . ReLU(A f_i + B f_k + C f_j)`. Word
    vectors of more than 64 dimensions first pass through `reducer`, an MLP that can be folded into the table.
    """

    def __init__(self, model_spec: ModelSpec, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})
        self.model_spec = model_spec
        self.embedder = build_word_embedder(model_spec)
        embedding_size = self.embedder.embedding_size
        units = model_spec.model_config.hidden_size
        reducer_shapes = [(embedding_size, _REDUCER_SIZE), (_REDUCER_SIZE, _MAX_EMBEDDING_SIZE)]
        needs_reducer = embedding_size > _MAX_EMBEDDING_SIZE
        self.reducer = [_build_uniform_projection(*shape) for shape in reducer_shapes if needs_reducer]
        self.widen = _build_uniform_projection(min(embedding_size, _MAX_EMBEDDING_SIZE), _CONVOLUTION_SIZE)
        self.convolutions = [
            _build_uniform_projection(3 * _CONVOLUTION_SIZE, _CONVOLUTION_SIZE) for _ in range(_CONVOLUTION_COUNT)
        ]
        self.directions = [SequenceRNN(GRUCell(units)) for _ in ("forward", "backward")]
        for rnn in self.directions:
            rnn.build([_CONVOLUTION_SIZE])
        self.roles = _build_uniform_projection(4 * units, 3 * units)  # [A, B, C]
        self.scorer = _build_uniform_projection(units, 1)  # v
        self.built = True

    def _reduce_vectors(self, vectors: tf.Tensor) -> tf.Tensor:
        """Project `[tokens, size]` vectors through `reducer`, if the parser has one."""
        return self.reducer[1](tf.nn.relu(self.reducer[0](vectors))) if self.reducer else vectors

    def fold_embedding_projection(self) -> Parser:
        """Return an equivalent parser whose embedding table is the output of `reducer`."""
        table = self._reduce_vectors(self.embedder.gather_rows(tf.range(self.embedder.table.shape[0])))
        model_config = dataclasses.replace(self.model_spec.model_config, embedding_size=table.shape[1])
        folded_parser = Parser(dataclasses.replace(self.model_spec, model_config=model_config, is_quantized=False))
        assign_weights(folded_parser, get_weight_arrays(self) | {TABLE_KEY: table.numpy()}, "The parser")
        folded_parser.embedder.simulate_quantization = True
        return folded_parser

    def embed_tokens(self, ids: tf.Tensor, random_state: RandomState | None = None) -> tf.Tensor:
        """Return the context-free `[tokens, size]` features of `[tokens, subwords]` ids."""
        if random_state:
            ids = random_state.apply_word_dropout(ids)
        vectors = self.embedder.embed_ids(ids, training=random_state is not None)
        return self.widen(apply_dropout(self._reduce_vectors(vectors), random_state))

    def encode_fenceposts(
        self, token_features: tf.Tensor, sentence_spans: tf.Tensor, random_state: RandomState | None
    ) -> FencepostFeatures:
        """Encode the `[tokens, size]` output of `embed_tokens`. The `[sentences, 2]` spans must cover every token."""
        token_count = tf.shape(token_features)[0]
        window_indices = find_window_indices(sentence_spans, [-1, 0, 1], token_count)
        states = token_features
        for convolution in self.convolutions:
            windows = gather_windows(_normalize_rows(states), window_indices)
            states += apply_dropout(tf.nn.relu(convolution(windows)), random_state)
        training = random_state is not None
        states = run_bidirectional_gru(self.directions, _normalize_rows(states), sentence_spans, training)
        adjacent_indices = find_window_indices(sentence_spans, [-1, 0], token_count, include_end=True)
        fenceposts = gather_windows(apply_dropout(states, random_state), adjacent_indices)
        return FencepostFeatures(*tf.split(self.roles(fenceposts), 3, axis=1))

    def score_splits(self, features: FencepostFeatures, starts: tf.Tensor, ends: tf.Tensor) -> SplitScores:
        """Score every split of the spans between the `[spans]` fenceposts `starts` and `ends`."""
        fenceposts, span_indices = expand_ranges(starts + 1, ends)
        span_terms = tf.gather(features.as_start, starts) + tf.gather(features.as_end, ends)
        hidden = tf.nn.relu(tf.gather(span_terms, span_indices) + tf.gather(features.as_split, fenceposts))
        scores = tf.reshape(self.scorer(hidden), [-1])
        best_fenceposts = segment_argmax(scores, fenceposts, span_indices, tf.size(starts))
        return SplitScores(fenceposts, span_indices, scores, best_fenceposts)

    def parse_sentences(self, token_features: tf.Tensor, sentence_spans: tf.Tensor) -> tf.Tensor:
        """Return the `[nodes, 2]` spans of the trees, in pre-order. The arguments are those of `encode_fenceposts`."""
        features = self.encode_fenceposts(token_features, sentence_spans, None)

        def select_open_spans(spans: tf.Tensor) -> tf.Tensor:  # [spans, 3]: start, end, sentence index
            return tf.gather(spans, find_true_indices(spans[:, 1] - spans[:, 0] > 1))

        def split_spans(open_spans: tf.Tensor, all_spans: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            starts, ends, sentence_indices = tf.unstack(open_spans, 3, axis=1)
            splits = self.score_splits(features, starts, ends).best_fenceposts
            children = tf.stack([starts, splits, sentence_indices, splits, ends, sentence_indices], 1)
            children = tf.reshape(children, [-1, 3])
            return select_open_spans(children), tf.concat([all_spans, children], 0)

        sentence_indices = tf.range(tf.shape(sentence_spans)[0])[:, None]
        roots = tf.concat([sentence_spans + sentence_indices, sentence_indices], 1)
        shape = tf.TensorShape([None, 3])
        _, all_spans = tf.while_loop(
            lambda spans, _: tf.size(spans) > 0,
            split_spans,
            (select_open_spans(roots), roots),
            (shape, shape),
        )
        # Parents precede their children in `all_spans`, so a stable sort by start gives pre-order.
        return tf.gather(all_spans[:, :2] - all_spans[:, 2:], stable_argsort(all_spans[:, 0]))
