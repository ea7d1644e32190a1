"""Training tasks. A task defines the loss of a batch and the metrics on the dev set."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from sentiment_tf.config.schema import TrainingConfig
from sentiment_tf.evaluation import metrics
from sentiment_tf.inference.preprocessing import encode_corpus
from sentiment_tf.inference.scoring import create_bracket_f1_function, create_chunked_function, create_logit_function
from sentiment_tf.layers.aspect_heads import POLARITY_COUNT, TAG_COUNT
from sentiment_tf.layers.embedders import TABLE_KEY
from sentiment_tf.models.network import Network
from sentiment_tf.models.parser import Parser
from sentiment_tf.ops.batch import Batch, Corpus
from sentiment_tf.ops.random import RandomState
from sentiment_tf.ops.spans import CPU_DEVICE, expand_ranges, find_true_indices, pin_to_cpu, segment_log_softmax
from sentiment_tf.training.dataset import DatasetSplits, TrainingData
from sentiment_tf.training.targets import Targets
from sentiment_tf.trees.example import Example

_NEW_HEAD_RATE_MULTIPLIER = 5.0  # For a head that is further from convergence than the layers below it.
_MASKED_LOGIT = -1e4
_TEMPERATURES = np.geomspace(0.25, 4, 281)


class BatchMetrics(NamedTuple):
    """Scalar sums over a batch."""

    loss: tf.Tensor
    correct_count: tf.Tensor
    prediction_count: tf.Tensor


class DevResult(NamedTuple):
    accuracy: float
    macro_f1: float
    loss: float | None = None
    confusion: np.ndarray | None = None  # [classes, classes]
    dataset_results: Sequence[DevResult] = ()


class Task:
    """The interface of all tasks. `repeats`, `[texts]`, is how often an epoch samples each text of `corpus`."""

    has_dev_set: bool = True  # If not, `evaluate_dev` is never called.

    def __init__(
        self,
        model: keras.Model,
        corpus: Corpus,
        repeats: np.ndarray,
        targets: Targets | Any,  # Any structure of tensors; `compute_loss` receives it inside the graph.
        training_config: TrainingConfig,
    ) -> None:
        self.model = model
        self.corpus = corpus
        self.repeats = repeats
        self.targets = targets
        self.training_config = training_config

    def compute_loss(self, batch: Batch, targets: Targets, random_state: RandomState) -> BatchMetrics:
        raise NotImplementedError

    def evaluate_dev(self) -> DevResult:
        raise NotImplementedError

    def get_learning_rate_multiplier(self, weight_name: str) -> float:
        """Return the multiplier of `learning_rate` for a weight. 0 freezes it."""
        return self.training_config.embedding_rate if weight_name == TABLE_KEY else 1.0


class ParsingTask(Task):
    """Predicts the gold split of each gold span. The dev accuracy is the bracket F1."""

    def __init__(
        self,
        parser: Parser,
        corpus: Corpus,
        repeats: np.ndarray,
        dev_examples: Sequence[Example],
        training_config: TrainingConfig,
    ) -> None:
        super().__init__(parser, corpus, repeats, (), training_config)
        self.has_dev_set = bool(dev_examples)
        self._dev_corpus = encode_corpus(dev_examples, parser.embedder)
        self._compute_bracket_f1 = create_bracket_f1_function(parser)

    def compute_loss(self, batch: Batch, targets: Targets, random_state: RandomState) -> BatchMetrics:
        token_features = self.model.embed_tokens(batch.ids, random_state)
        features = self.model.encode_fenceposts(token_features, batch.get_sentence_spans(), random_state)
        with tf.device(CPU_DEVICE):
            starts, ends = tf.unstack(batch.spans + batch.text_indices[:, None], 2, axis=1)  # Each text is one tree.
            ambiguous_indices = find_true_indices(ends - starts > 2)
            gold_splits = tf.gather(ends, ambiguous_indices + 1)  # In pre-order the left child follows its parent.
            starts = tf.gather(starts, ambiguous_indices)
            ends = tf.gather(ends, ambiguous_indices)
        splits = self.model.score_splits(features, starts, ends)
        span_count = tf.size(gold_splits)
        is_gold = tf.cast(splits.fenceposts == tf.gather(gold_splits, splits.span_indices), tf.float32)
        loss = -tf.reduce_sum(is_gold * segment_log_softmax(splits.scores, splits.span_indices, span_count))
        correct_count = tf.reduce_sum(tf.cast(splits.best_fenceposts == gold_splits, tf.float32))
        return BatchMetrics(loss, correct_count, tf.cast(span_count, tf.float32))

    def evaluate_dev(self) -> DevResult:
        bracket_f1 = self._compute_bracket_f1(self._dev_corpus)
        return DevResult(bracket_f1, bracket_f1)


class SentimentTask(Task):
    """Classifies texts and phrases, and tags and classifies aspects. Dev metrics are means over the data sets.

    With `data.head_only`, only the aspect head trains, so the model's other predictions do not change.
    """

    def __init__(
        self,
        model: Network,
        corpus: Corpus,
        repeats: np.ndarray,
        targets: Targets,
        data: TrainingData,
        training_config: TrainingConfig,
    ) -> None:
        super().__init__(model, corpus, repeats, targets, training_config)
        self._is_head_only = data.head_only
        self._has_aspect_targets = len(targets.aspect_spans) > 0
        self._dev_sets = [
            (dataset, encode_corpus(dataset.dev, model.embedder)) for dataset in data.datasets if dataset.dev
        ]
        self.has_dev_set = bool(self._dev_sets)
        self._compute_logits = create_logit_function(model)
        self._extract_aspects = create_logit_function(model, include_aspects=True)
        self._compute_polarity_logits = create_chunked_function(
            self._classify_gold_aspects, tf.TensorSpec([POLARITY_COUNT])
        )

    def get_learning_rate_multiplier(self, weight_name: str) -> float:
        config = self.training_config
        component = weight_name.partition(".")[0]
        is_pretrained = self.model.model_config.model_type.is_pretrained
        multiplier = super().get_learning_rate_multiplier(weight_name)
        multiplier *= self.model.encoder.get_learning_rate_multiplier(weight_name, config.frozen_layers)
        if component == "aspect_head":
            return self._has_aspect_targets * multiplier * (1 if is_pretrained else _NEW_HEAD_RATE_MULTIPLIER)
        if component == "head" and config.init_from and not (self.model.scale.ordered or is_pretrained):
            return multiplier * _NEW_HEAD_RATE_MULTIPLIER
        return 0.0 if self._is_head_only else multiplier

    def compute_loss(self, batch: Batch, targets: Targets, random_state: RandomState) -> BatchMetrics:
        if self._is_head_only:
            features = self.model.score_batch(batch, random_state, include_aspects=True).aspect_features
            return self._compute_aspect_loss(batch, targets, features)
        if not self._has_aspect_targets:  # Deleting tokens would invalidate the aspects' spans.
            batch = self.model.encoder.apply_stochastic_depth(batch, random_state)
        scores = self.model.score_batch(batch, random_state, self._has_aspect_targets)
        with tf.device(CPU_DEVICE):
            label_weights = tf.gather(targets.label_weights, batch.example_indices)
            soft_targets = tf.gather(targets.soft_targets, batch.example_indices)
            logit_adjustments = tf.gather(targets.logit_adjustments, batch.example_indices)
            node_example_indices = tf.gather(batch.example_indices, batch.text_indices)
        logits = scores.text_logits + logit_adjustments
        text_weights = tf.reduce_max(label_weights, 1)
        # Marginal log-likelihood: sum the probabilities of all classes that a coarse label allows.
        class_mask = tf.where(label_weights > 0, 0.0, _MASKED_LOGIT)
        log_likelihoods = tf.reduce_logsumexp(tf.nn.log_softmax(logits) + class_mask, 1)
        loss = _sum_cross_entropy(soft_targets, scores.text_logits) - tf.reduce_sum(text_weights * log_likelihoods)
        if len(self.targets.phrases.values) > 1:
            phrase_targets = targets.phrases.gather_rows(node_example_indices, batch.node_indices)
            loss += _sum_cross_entropy(phrase_targets, scores.phrase_logits)
        if self._has_aspect_targets:
            loss += self._compute_aspect_loss(batch, targets, scores.aspect_features).loss
        predictions = tf.one_hot(tf.argmax(logits, 1), label_weights.shape[1])
        correct_count = tf.reduce_sum(predictions * tf.sign(label_weights))
        return BatchMetrics(loss, correct_count, tf.reduce_sum(tf.sign(text_weights)))

    def _compute_aspect_loss(self, batch: Batch, targets: Targets, features: tf.Tensor) -> BatchMetrics:
        """Return the tagging, polarity and pointer losses of `[tokens, feature size]` features."""
        with tf.device(CPU_DEVICE):
            token_indices, text_indices = expand_ranges(tf.zeros_like(batch.lengths), batch.lengths)
            tag_targets = targets.tags.gather_rows(tf.gather(batch.example_indices, text_indices), token_indices)
            rows, spans = _gather_aspects(batch, targets.aspect_offsets, targets.aspect_spans)
            polarities = tf.gather(targets.polarities, rows)
        aspect_count = tf.size(rows)
        scores = self.model.aspect_head.classify_aspects(features, spans[:, :2], batch.get_sentence_spans())
        loss = _sum_cross_entropy(tag_targets, features[:, :TAG_COUNT])
        loss += self.training_config.root_weight * _sum_cross_entropy(polarities, scores.logits)
        if self.model.aspect_head.learns_pointer:
            starts, ends = tf.unstack(tf.gather(spans[:, 2:], scores.aspect_indices), 2, axis=1)
            is_opinion = tf.cast((starts <= scores.token_indices) & (scores.token_indices < ends), tf.float32)
            opinion_probabilities = tf.math.unsorted_segment_sum(
                tf.exp(scores.pointer_log_probabilities) * is_opinion, scores.aspect_indices, aspect_count
            )
            has_opinion = tf.sign(tf.math.unsorted_segment_sum(is_opinion, scores.aspect_indices, aspect_count))
            aspect_weights = has_opinion * tf.reduce_sum(polarities, 1)
            loss -= tf.reduce_sum(aspect_weights * tf.math.log(opinion_probabilities + 1e-6))
        is_correct = tf.cast(tf.argmax(scores.logits, 1) == tf.argmax(polarities, 1), tf.float32)
        return BatchMetrics(loss, tf.reduce_sum(is_correct), tf.cast(aspect_count, tf.float32))

    def _classify_gold_aspects(
        self, batch: Batch, _: Corpus, aspect_offsets: tf.Tensor, aspect_spans: tf.Tensor
    ) -> tf.Tensor:
        spans = _gather_aspects(batch, aspect_offsets, aspect_spans)[1]
        features = self.model.score_batch(batch, include_aspects=True).aspect_features
        return self.model.aspect_head.classify_aspects(features, spans, batch.get_sentence_spans()).logits

    def evaluate_dev(self) -> DevResult:
        results = [
            (self._evaluate_aspects if dataset.has_aspects else self._evaluate_texts)(dataset, corpus)
            for dataset, corpus in self._dev_sets
        ]
        means = np.mean([(result.accuracy, result.macro_f1, result.loss or 0) for result in results], 0)
        accuracy, macro_f1, loss = means.tolist()
        has_model_classes = self._dev_sets[0][0].groups == self.model.scale.get_identity_groups()
        return DevResult(accuracy, macro_f1, loss, results[0].confusion if has_model_classes else None, results)

    def _evaluate_texts(self, dataset: DatasetSplits, corpus: Corpus) -> DevResult:
        labels = _collect_dev_labels(dataset)
        class_probabilities = metrics.compute_softmax(self._compute_logits(corpus).texts)
        probabilities, predictions = self.model.scale.aggregate_probabilities(class_probabilities, dataset.groups)
        confusion = metrics.compute_confusion_matrix(labels, predictions, len(dataset.groups))
        accuracy = float(np.trace(confusion) / len(labels))
        loss = metrics.compute_log_loss(labels, probabilities)
        return DevResult(accuracy, metrics.compute_macro_f1(confusion), loss, confusion)

    def _evaluate_aspects(self, dataset: DatasetSplits, corpus: Corpus) -> DevResult:
        """Return the polarity metrics. If `dataset` is exhaustively annotated, each is averaged with the span F1."""
        example_aspects = [np.asarray(example.aspects) for example in dataset.dev]
        aspects = np.concatenate(example_aspects)
        if not len(aspects):
            return DevResult(0.0, 0.0, 0.0)
        aspect_counts = list(map(len, example_aspects))
        spans = aspects[:, :2]
        labels = aspects[:, 2]
        aspect_offsets = tf.constant(np.cumsum([0, *aspect_counts]), tf.int32)
        logits = self._compute_polarity_logits(corpus, aspect_offsets, tf.constant(spans))
        probabilities = metrics.compute_softmax(logits)
        confusion = metrics.compute_confusion_matrix(labels, probabilities.argmax(1), POLARITY_COUNT)
        accuracy = np.trace(confusion) / len(aspects)
        macro_f1 = metrics.compute_macro_f1(confusion)
        if dataset.is_exhaustively_annotated:
            gold_spans = spans + np.repeat(corpus.word_offsets[:-1], aspect_counts)[:, None]
            predicted_spans = self._extract_aspects(corpus).aspects
            span_f1 = metrics.compute_set_f1(set(map(tuple, predicted_spans)), set(map(tuple, gold_spans)))
            accuracy = (accuracy + span_f1) / 2
            macro_f1 = (macro_f1 + span_f1) / 2
        return DevResult(accuracy, macro_f1, metrics.compute_log_loss(labels, probabilities))

    def fit_temperature(self) -> float:
        """Return the temperature, from 0.25 to 4, with the lowest log loss on the dev texts."""
        dev_logits = [
            (dataset.groups, _collect_dev_labels(dataset), self._compute_logits(corpus).texts)
            for dataset, corpus in self._dev_sets
            if not dataset.has_aspects
        ]

        def compute_dev_loss(temperature: float) -> float:
            loss = 0.0
            for groups, labels, logits in dev_logits:
                class_probabilities = metrics.compute_softmax(logits / temperature)
                probabilities, _ = self.model.scale.aggregate_probabilities(class_probabilities, groups)
                loss += metrics.compute_log_loss(labels, probabilities)
            return loss

        return round(float(min(_TEMPERATURES, key=compute_dev_loss)), 3) if dev_logits else 1.0


def _collect_dev_labels(dataset: DatasetSplits) -> np.ndarray:
    return np.array([example.label for example in dataset.dev])


@pin_to_cpu
def _gather_aspects(batch: Batch, aspect_offsets: tf.Tensor, aspect_spans: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Return the `[aspects]` rows of `aspect_spans` that are in `batch`, and those spans relative to the batch."""
    indices = batch.example_indices
    rows, text_indices = expand_ranges(tf.gather(aspect_offsets, indices), tf.gather(aspect_offsets, indices + 1))
    token_offsets = tf.gather(tf.cumsum(batch.lengths, exclusive=True), text_indices)
    return rows, tf.gather(aspect_spans, rows) + token_offsets[:, None]


def _sum_cross_entropy(targets: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
    """Return the cross-entropy of `[rows, classes]` logits, summed over the rows."""
    return -tf.reduce_sum(targets * tf.nn.log_softmax(logits))
