"""The TensorFlow predictor, which the API, evaluation and training share."""

import itertools
import operator
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
import tensorflow as tf

from sentiment_tf.data.aspects import find_term_spans
from sentiment_tf.errors import InputError
from sentiment_tf.inference.aspects import classify_requested_aspects, find_aspects
from sentiment_tf.inference.base_predictor import BasePredictor, ModelInput, Spans, get_text, validate_input
from sentiment_tf.inference.batching import MAX_SMALL_BATCH_CHARACTERS, map_batches
from sentiment_tf.inference.decoding import add_aspects, add_phrases, decode_predictions
from sentiment_tf.inference.graph import TEXTS_SPEC, InferencePipeline, predict_texts, predict_trees
from sentiment_tf.inference.outputs import AspectOutputs, PhraseOutputs, SpanOutputs, TextOutputs
from sentiment_tf.io.rows import Row
from sentiment_tf.layers.tree_cells import TreeCell
from sentiment_tf.model_format import metadata
from sentiment_tf.models.serialization import load_network, load_parser
from sentiment_tf.ops.graph import configure_graph_calls, has_gpu, trace_function
from sentiment_tf.predictions import Prediction
from sentiment_tf.runtime import check_fork_safety
from sentiment_tf.trees.example import Example

_TREE_SPANS_SPEC = tf.TensorSpec([None, 2], tf.int32)
_REQUESTED_ASPECTS_SPEC = tf.TensorSpec([None, 3], tf.int32)


class _GraphOptions(NamedTuple):
    takes_trees: bool
    include_phrases: bool  # True whenever `include_aspects` is, since an aspect's evidence is a phrase.
    include_aspects: bool
    takes_requested_aspects: bool


class _GraphOutputs[Array](NamedTuple):
    texts: TextOutputs[Array]
    phrases: PhraseOutputs[Array] | None
    aspects: AspectOutputs[Array] | None


class Predictor(BasePredictor):
    """Runs an `InferencePipeline`. Each variant of the graph is traced on first use."""

    def __init__(self, pipeline: InferencePipeline) -> None:
        super().__init__(pipeline.network.scale, pipeline.network.aspect_head is not None)
        self.pipeline = pipeline
        self.network = pipeline.network
        self._graphs: dict[_GraphOptions, Callable[..., _GraphOutputs[tf.Tensor]]] = {}
        self._trace_lock = threading.Lock()
        model_spec = self.network.model_spec
        has_external_ops = model_spec.cell_factory or model_spec.model_config.model_type.is_pretrained
        self._supports_single_thread = not (has_external_ops or has_gpu())

    @classmethod
    def from_directory(cls, directory: Path, cell: str | type[TreeCell] | TreeCell | None = None) -> Predictor:
        check_fork_safety()
        network = load_network(directory, cell)
        return cls(InferencePipeline.from_models(network, load_parser(directory / metadata.PARSER_DIRECTORY)))

    def predict_rows(
        self, rows: Iterable[Row], include_phrases: bool = False, include_aspects: bool = False, prefetch: bool = False
    ) -> Iterator[list[tuple[Row, Prediction]]]:
        """Lazily yield batches of rows with their predictions. See `map_batches` for `prefetch`."""

        def predict_row_batch(batch: list[Row]) -> list[Prediction]:
            items = ["" if row.error else row.content for row in batch]
            spans = [None if row.error or row.aspect is None else locate_terms(row.text, row.aspect) for row in batch]
            predictions = self.predict_batch(items, include_phrases, include_aspects, spans)
            for row, prediction in zip(batch, predictions, strict=True):
                if row.error:
                    prediction["text"] = row.text
                    prediction["error"] = row.error
            return predictions

        return map_batches(predict_row_batch, rows, operator.attrgetter("content"), prefetch)

    def predict_arrays(self, texts: Sequence[str]) -> tuple[TextOutputs[np.ndarray], PhraseOutputs[np.ndarray]]:
        """Return the undecoded outputs for one batch of texts, which must have no lone surrogate."""
        check_fork_safety()
        options = _GraphOptions(
            takes_trees=False, include_phrases=True, include_aspects=False, takes_requested_aspects=False
        )
        outputs = self._call_graph(options, texts, [tf.constant(texts, tf.string)])
        return _to_numpy(outputs.texts), _to_numpy(outputs.phrases)

    def _run_model(
        self,
        inputs: Sequence[ModelInput],
        include_phrases: bool,
        include_aspects: bool,
        requested_aspects: np.ndarray | None,
    ) -> list[Prediction]:
        check_fork_safety()
        texts = list(map(get_text, inputs))
        takes_trees = isinstance(inputs[0], Example)
        arguments = _concatenate_trees(cast(list[Example], inputs)) if takes_trees else [tf.constant(texts, tf.string)]
        if requested_aspects is not None:
            arguments.append(tf.constant(requested_aspects))
        options = _GraphOptions(
            takes_trees, include_phrases or include_aspects, include_aspects, requested_aspects is not None
        )
        outputs = self._call_graph(options, texts, arguments)
        predictions = decode_predictions(texts, _to_numpy(outputs.texts), self.scale)
        if include_phrases:
            add_phrases(predictions, _to_numpy(outputs.phrases), self.scale, self.network.model_config.attention)
        if include_aspects:
            add_aspects(predictions, _to_numpy(outputs.aspects))
        return predictions

    def _call_graph(
        self, options: _GraphOptions, texts: Sequence[str], arguments: list[tf.Tensor]
    ) -> _GraphOutputs[tf.Tensor]:
        graph = self._get_graph(options)
        is_small = sum(map(len, texts)) <= MAX_SMALL_BATCH_CHARACTERS
        with configure_graph_calls(use_single_thread=is_small and self._supports_single_thread):
            return graph(*arguments)

    def _get_graph(self, options: _GraphOptions) -> Callable[..., _GraphOutputs[tf.Tensor]]:
        if options not in self._graphs:
            with self._trace_lock:
                if options not in self._graphs:
                    self._graphs[options] = self._trace_graph(options)
        return self._graphs[options]

    def _trace_graph(self, options: _GraphOptions) -> Callable[..., _GraphOutputs[tf.Tensor]]:
        def compute_outputs(*inputs: tf.Tensor) -> _GraphOutputs[tf.Tensor]:
            if options.takes_trees:
                tensors = predict_trees(self.network, inputs[0], inputs[1], options.include_aspects)
            else:
                tensors = predict_texts(self.pipeline, inputs[0], options.include_phrases, options.include_aspects)
            phrases = None
            aspects = None
            if options.include_phrases:
                nodes = SpanOutputs(tensors.phrase_text_indices, tensors.phrase_offsets, tensors.phrase_probabilities)
                phrases = PhraseOutputs(
                    nodes, tensors.phrase_spans, tensors.attention, tensors.tokens.words, tensors.sentence_weights
                )
            if options.takes_requested_aspects:
                aspects = classify_requested_aspects(self.network.aspect_head, tensors, inputs[-1])
            elif options.include_aspects:
                aspects = find_aspects(self.network.aspect_head, tensors)
            return _GraphOutputs(
                TextOutputs(tensors.probabilities, tensors.errors, tensors.sentences), phrases, aspects
            )

        signature = [TEXTS_SPEC]
        if options.takes_trees:
            signature.append(_TREE_SPANS_SPEC)
        if options.takes_requested_aspects:
            signature.append(_REQUESTED_ASPECTS_SPEC)
        # A concrete function skips the dispatch of `tf.function`, which is a tenth of one sentence's time.
        return trace_function(compute_outputs, signature).get_concrete_function()


def locate_terms(item: object, terms: Sequence[str] | str) -> Spans:
    """Return the spans of `terms` in a text or a tree. An invalid item has none."""
    try:
        text = get_text(validate_input(item))
    except InputError:
        return []
    return find_term_spans(text, [terms] if isinstance(terms, str) else terms)


def _concatenate_trees(trees: Sequence[Example]) -> list[tf.Tensor]:
    """Return the `[tokens]` strings and `[nodes, 2]` spans of a batch of trees."""
    token_offsets = itertools.accumulate((len(tree.tokens) for tree in trees), initial=0)
    spans = [tree.spans + offset for tree, offset in zip(trees, token_offsets, strict=False)]
    tokens = [token for tree in trees for token in tree.tokens]
    return [tf.constant(tokens, tf.string), tf.constant(np.concatenate(spans, dtype=np.int32))]


def _to_numpy(outputs: Any) -> Any:
    """Convert nested named tuples of tensors, without the checks that make `tf.nest.map_structure` slow."""
    return type(outputs)(*map(_to_numpy, outputs)) if isinstance(outputs, tuple) else outputs.numpy()
