"""Traced functions that run a model over an already parsed corpus."""

from collections.abc import Callable
from typing import NamedTuple, cast

import numpy as np
import tensorflow as tf

from sentiment_tf.inference.graph import TOKENS_PER_CHUNK
from sentiment_tf.layers.aspect_heads import decode_bio_spans
from sentiment_tf.models.network import Network
from sentiment_tf.models.parser import Parser
from sentiment_tf.ops.batch import Batch, Corpus
from sentiment_tf.ops.graph import configure_graph_calls, map_chunks, trace_function
from sentiment_tf.ops.spans import find_true_indices


class Logits(NamedTuple):
    """A corpus's logits. The fields that were not requested are empty."""

    texts: np.ndarray  # [texts, classes]
    phrases: np.ndarray  # [nodes, classes]
    tags: np.ndarray  # [tokens, 3] BIO tags
    aspects: np.ndarray  # [aspects, 2] the extracted token spans, counted from the start of the corpus
    polarities: np.ndarray  # [aspects, 3]


def create_chunked_function[Outputs](compute: Callable[..., Outputs], specs: object) -> Callable[..., Outputs]:
    """Return `f(corpus, *extra_inputs)`, which concatenates `compute(batch, corpus, *extra_inputs)` over all chunks.

    `specs` has the structure of `compute`'s outputs, with the `tf.TensorSpec` of one row. `f` returns NumPy arrays.
    """

    @configure_graph_calls()
    @trace_function
    def compute_corpus(corpus: Corpus, *extra_inputs: object) -> Outputs:
        def compute_chunk(start: tf.Tensor, end: tf.Tensor) -> Outputs:
            return compute(corpus.get_batch(tf.range(start, end)), corpus, *extra_inputs)

        token_counts = corpus.word_offsets[1:] - corpus.word_offsets[:-1]
        return cast(Outputs, map_chunks(compute_chunk, token_counts, TOKENS_PER_CHUNK, specs))

    return lambda *arguments: tf.nest.map_structure(np.asarray, compute_corpus(*arguments))


def create_logit_function(
    network: Network, include_phrases: bool = False, include_aspects: bool = False
) -> Callable[[Corpus], Logits]:
    """Return a function from a corpus to its text logits, and on request those of its phrases and aspects."""
    class_spec = tf.TensorSpec([len(network.scale)])
    specs = Logits(class_spec, class_spec, tf.TensorSpec([3]), tf.TensorSpec([2], tf.int32), tf.TensorSpec([3]))

    def compute_logits(batch: Batch, corpus: Corpus) -> Logits:
        if not (include_phrases or network.encoder.needs_trees):
            batch = batch.select_nodes(find_true_indices(batch.is_root))
        scores = network.score_batch(batch, include_aspects=include_aspects)
        logits = Logits(*(tf.zeros([0, *spec.shape], spec.dtype) for spec in specs))._replace(texts=scores.text_logits)
        if include_phrases:
            logits = logits._replace(phrases=scores.phrase_logits)
        if include_aspects:
            features = tf.identity(scores.aspect_features)
            sentence_spans = batch.get_sentence_spans()
            spans = decode_bio_spans(features[:, :3], sentence_spans[:, 0])
            polarities = network.aspect_head.classify_aspects(features, spans, sentence_spans).logits
            first_token = corpus.word_offsets[batch.example_indices[0]]
            logits = logits._replace(tags=features[:, :3], aspects=spans + first_token, polarities=polarities)
        return logits

    return create_chunked_function(compute_logits, specs)


def create_bracket_f1_function(parser: Parser) -> Callable[[Corpus], float]:
    """Return a function from a corpus to the parser's bracket F1 on it, over all spans of two or more tokens.

    The gold and predicted trees are binary and so have equally many brackets: precision, recall and F1 are equal.
    """

    def count_brackets(batch: Batch, _: Corpus) -> tf.Tensor:
        """Return the `[1, 2]` counts of matched and gold brackets."""
        predicted = _drop_leaves(parser.parse_sentences(parser.embed_tokens(batch.ids), batch.get_sentence_spans()))
        gold = _drop_leaves(batch.spans)
        keys = tf.reduce_sum(tf.cast(tf.concat([predicted, gold], 0), tf.int64) * [1 << 32, 1], 1)
        return tf.stack([tf.size(keys) - tf.size(tf.unique(keys).y), tf.shape(gold)[0]])[None]

    count_corpus_brackets = create_chunked_function(count_brackets, tf.TensorSpec([2], tf.int32))

    def compute_bracket_f1(corpus: Corpus) -> float:
        matched_count, gold_count = count_corpus_brackets(corpus).sum(0)
        return float(matched_count / max(gold_count, 1))

    return compute_bracket_f1


def _drop_leaves(spans: tf.Tensor) -> tf.Tensor:
    """Return the rows of `[nodes, 2]` spans that cover more than one token."""
    return tf.gather(spans, find_true_indices(spans[:, 1] - spans[:, 0] > 1))
