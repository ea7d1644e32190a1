"""Conversion of raw texts to examples, and of examples to a corpus, for training and evaluation."""

import itertools
import sys
from collections.abc import Iterator, Sequence

import numpy as np
import tensorflow as tf

from sentiment_tf.data.dataset_types import AspectLabel
from sentiment_tf.inference.batching import iterate_batches
from sentiment_tf.inference.graph import TEXTS_SPEC, TOKENS_PER_CHUNK
from sentiment_tf.layers.embedders import Embedder
from sentiment_tf.logs import create_progress_bar
from sentiment_tf.models.parser import Parser
from sentiment_tf.ops.batch import Corpus
from sentiment_tf.ops.graph import configure_graph_calls, map_chunks, slice_sentences, trace_function
from sentiment_tf.text.tokenizer import Tokens, get_tokenizer
from sentiment_tf.trees.example import UNLABELLED, Example


class TextParser:
    """Tokenizes and parses raw texts as prediction does."""

    def __init__(self, parser: Parser, normalize_text: bool, text_rules: bool = False) -> None:
        self._parser = parser
        self._tokenizer = get_tokenizer(normalize_text, text_rules)
        self._graph = trace_function(self._compute_trees, [TEXTS_SPEC])

    def parse_texts(
        self, texts: Sequence[str], by_sentence: bool = False, aspects: Sequence[Sequence[AspectLabel]] | None = None
    ) -> list[Example]:
        """Return an unlabelled example for each text, or for each sentence. A blank text's has no tokens."""
        examples: list[Example] = []
        with create_progress_bar(None, "Parsing", total=len(texts), leave=False, delay=1) as progress_bar:
            for batch in iterate_batches(texts):
                for example, offsets in self.parse_batch(batch, by_sentence):
                    if aspects is not None:
                        example = example._replace(aspects=_align_aspects(aspects[len(examples)], offsets))
                    examples.append(example)
                progress_bar.update(len(batch))
        return examples

    def _compute_trees(self, texts: tf.Tensor) -> tuple[Tokens, tf.Tensor, tf.Tensor, tf.Tensor]:
        """Return the tokens of `[texts]` strings, their `tf.unique` result, and the `[nodes, 2]` spans."""
        tokens = self._tokenizer.tokenize_texts(texts)
        unique_tokens, inverse_indices = tf.unique(tokens.words)
        token_ids = self._parser.embedder.lookup_tokens(unique_tokens, inverse_indices, tokens.sentence_spans[:, 0])
        embeddings = self._parser.embed_tokens(token_ids.ids)

        def parse_chunk(start: tf.Tensor, end: tf.Tensor) -> tf.Tensor:
            sentence_spans, token_slice, first_token = slice_sentences(tokens.sentence_spans, start, end)
            inputs = tf.gather(embeddings, token_ids.inverse_indices[token_slice])
            return self._parser.parse_sentences(inputs, sentence_spans) + first_token

        lengths = tokens.sentence_spans[:, 1] - tokens.sentence_spans[:, 0]
        spans = map_chunks(parse_chunk, lengths, TOKENS_PER_CHUNK, tf.TensorSpec([2], tf.int32))
        return tokens, unique_tokens, inverse_indices, spans

    def parse_batch(self, texts: list[str], by_sentence: bool) -> Iterator[tuple[Example, np.ndarray]]:
        """Yield each example with the `[tokens, 2]` character offsets of its tokens."""
        with configure_graph_calls():
            tokens, unique_tokens, inverse_indices, span_tensor = self._graph(tf.constant(texts))
        unique_words = np.array([sys.intern(token.decode()) for token in unique_tokens.numpy()], object)
        words = unique_words[inverse_indices.numpy()].tolist()
        offsets = tokens.offsets.numpy()
        spans = span_tensor.numpy()
        boundaries = np.append(tokens.sentence_spans.numpy()[:, 0], len(words))
        if not by_sentence:
            boundaries = boundaries[np.searchsorted(tokens.sentence_text_indices, np.arange(len(texts) + 1))]
        spans_by_example = np.split(spans, np.searchsorted(spans[:, 0], boundaries[1:-1]))
        for (start, end), example_spans in zip(itertools.pairwise(boundaries.tolist()), spans_by_example, strict=False):
            labels = np.full(len(example_spans), UNLABELLED, np.int8)
            yield Example(words[start:end], example_spans - start, labels, UNLABELLED), offsets[start:end]


def _align_aspects(aspects: Sequence[AspectLabel], offsets: np.ndarray) -> np.ndarray:
    """Return `Example.aspects` for labels in character offsets, without those that overlap no token.

    `offsets` is `[tokens, 2]`.
    """

    def find_token_span(start: int, end: int) -> tuple[int, int]:
        return int(np.searchsorted(offsets[:, 1], start, "right")), int(np.searchsorted(offsets[:, 0], end))

    rows = [
        (
            *find_token_span(aspect.start, aspect.end),
            aspect.label,
            *(find_token_span(*aspect.opinions[0]) if aspect.opinions else (0, 0)),
        )
        for aspect in aspects
    ]
    return np.array([row for row in rows if row[0] < row[1]], np.int32).reshape(-1, 5)


def encode_corpus(examples: Sequence[Example], embedder: Embedder) -> Corpus:
    """Return the examples' token ids and spans as flat tensors."""
    token_index: dict[str, int] = {}
    inverse_indices = np.fromiter(
        (token_index.setdefault(token, len(token_index)) for example in examples for token in example.tokens), np.int32
    )
    word_offsets = np.cumsum([0, *(len(example.tokens) for example in examples)], dtype=np.int32)
    span_offsets = np.cumsum([0, *(len(example.spans) for example in examples)], dtype=np.int32)
    spans = np.concatenate([example.spans for example in examples], dtype=np.int32)
    sentence_starts = [
        example.spans[example.compute_root_mask(), 0] + offset if len(example.spans) > 1 else [offset]
        for example, offset in zip(examples, word_offsets, strict=False)
    ]
    with tf.device("/device:CPU:0"):
        token_ids = embedder.lookup_tokens(
            tf.constant(list(token_index), tf.string),
            tf.constant(inverse_indices),
            tf.constant(np.concatenate(sentence_starts), tf.int32),
        )
        return Corpus(token_ids.ids, token_ids.inverse_indices, *map(tf.constant, (word_offsets, spans, span_offsets)))
