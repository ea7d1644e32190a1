"""The targets of each training text, from gold labels on any scale and from a teacher's probabilities."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from sentiment_tf.config.schema import TrainingConfig
from sentiment_tf.data.label_scale import LabelScale
from sentiment_tf.layers.aspect_heads import BEGINS, INSIDE, OUTSIDE, POLARITY_COUNT, TAG_COUNT
from sentiment_tf.ops.spans import pin_to_cpu
from sentiment_tf.training.dataset import DatasetSplits
from sentiment_tf.training.distillation import SoftTargets
from sentiment_tf.trees.example import UNLABELLED, Example

ARTICLES = ("the", "a", "an", "this", "our", "my", "their")


class RaggedTargets(NamedTuple):
    """A row for each node or token of some texts. The other texts store no rows, and their targets are zeros."""

    row_starts: tf.Tensor  # [texts] 0 for a text without rows
    values: tf.Tensor  # [1 + rows, size] row 0 is zeros

    @classmethod
    def from_arrays(cls, arrays: Sequence[np.ndarray | None], size: int) -> RaggedTargets:
        """Concatenate one `[rows, size]` array, or None, for each text."""
        row_counts = np.array([0 if array is None else len(array) for array in arrays])
        row_starts = (np.cumsum(row_counts) - row_counts + 1) * (row_counts > 0)
        blocks = [np.zeros((1, size)), *(array for array in arrays if array is not None)]
        return cls(tf.constant(row_starts, tf.int32), tf.constant(np.concatenate(blocks, dtype=np.float32)))

    @pin_to_cpu
    def gather_rows(self, example_indices: tf.Tensor, row_indices: tf.Tensor) -> tf.Tensor:
        """Return `[n, size]` targets for `[n]` example indices and `[n]` row indices within those examples."""
        row_starts = tf.gather(self.row_starts, example_indices)
        return tf.gather(self.values, tf.where(row_starts > 0, row_starts + row_indices, 0))


class Targets(NamedTuple):
    """The targets of a corpus, each multiplied by its weight in the loss. They are in host memory."""

    label_weights: tf.Tensor  # [texts, classes] the text's weight at each class that its gold label allows
    soft_targets: tf.Tensor  # [texts, classes]
    logit_adjustments: tf.Tensor  # [texts, classes] added to the logits in training, to correct for class imbalance
    phrases: RaggedTargets
    tags: RaggedTargets
    aspect_offsets: tf.Tensor  # [texts + 1] indices into `aspect_spans` and `polarities`
    aspect_spans: tf.Tensor  # [aspects, 4] the spans of the aspect and of its opinion, relative to the text
    polarities: tf.Tensor  # [aspects, 3]


class _AspectTargets(NamedTuple):
    tags: np.ndarray | None  # [tokens, 3]
    spans: np.ndarray  # [aspects, 4]
    polarities: np.ndarray  # [aspects, 3]


def compute_logit_adjustments(dataset: DatasetSplits, scale: LabelScale, balance: float, match_dev: bool) -> np.ndarray:
    """Return the `[classes]` log ratio of each class's frequency in `dataset.train` to its target prior."""
    label_count = len(dataset.groups)

    def compute_frequencies(examples: Sequence[Example]) -> np.ndarray:
        labels = [example.label for example in examples if example.label != UNLABELLED]
        counts = np.bincount(labels, minlength=label_count) + 1.0
        return counts / counts.sum()

    prior = compute_frequencies(dataset.dev if match_dev and dataset.dev else dataset.train) ** (1 - min(balance, 1))
    is_observed = np.isin(np.arange(label_count), [example.label for example in dataset.train])
    log_ratios = np.log(compute_frequencies(dataset.train) / (prior / prior.sum()))
    return scale.build_membership_matrix(dataset.groups) @ (log_ratios * is_observed)


def mix_targets(gold_targets: np.ndarray, soft_targets: np.ndarray, teacher_weight: float) -> np.ndarray:
    """Interpolate `[rows, classes]` targets. A row of zeros in `gold_targets` gets `soft_targets` alone."""
    gold_weight = 1 - teacher_weight
    return gold_targets * gold_weight + soft_targets * (1 - gold_weight * gold_targets.sum(-1, keepdims=True))


def _is_labelled(dataset: DatasetSplits) -> bool:
    return bool(dataset.dev) or any(
        example.label != UNLABELLED or example.aspects is not None for example in dataset.train
    )


@pin_to_cpu
def build_targets(
    datasets: Sequence[DatasetSplits],
    soft_targets: Sequence[SoftTargets | None],
    scale: LabelScale,
    training_config: TrainingConfig,
    include_aspects: bool,
) -> Targets:
    """Return the targets of all training texts, given `soft_targets` for each. The last data set may be unlabelled."""
    class_count = len(scale)
    labelled_count = len(datasets) - (not _is_labelled(datasets[-1]))
    dataset_weights = training_config.broadcast_to_datasets("data_weights", labelled_count)
    balances = training_config.broadcast_to_datasets("balance", labelled_count)
    one_hot = np.eye(class_count + 1, class_count, dtype=np.float32)  # The last row is that of UNLABELLED.
    label_weights, text_soft_targets, logit_adjustments = np.zeros((3, len(soft_targets), class_count), np.float32)
    phrase_targets: list[np.ndarray | None] = []
    aspect_targets: list[_AspectTargets] = []
    for dataset_index, dataset in enumerate(datasets):
        first_row = len(phrase_targets)
        dataset_weight = 1.0
        if dataset_index < labelled_count:
            dataset_weight = dataset_weights[dataset_index]
            logit_adjustments[first_row : first_row + len(dataset.train)] = compute_logit_adjustments(
                dataset, scale, balances[dataset_index], training_config.match_dev
            )
        text_weight = dataset_weight * training_config.root_weight
        allowed_classes = np.vstack(
            [scale.build_membership_matrix(dataset.groups).T, np.zeros(class_count)]
        )  # As `one_hot`.
        for row, example in enumerate(dataset.train, first_row):
            soft_target = soft_targets[row]
            teacher_weight = 0.0
            if soft_target:
                teacher_weight = 1.0 if example.label == UNLABELLED else training_config.teacher_weight
                text_soft_targets[row] = soft_target.text * (text_weight * teacher_weight)
            label_weights[row] = allowed_classes[example.label] * (text_weight * (1 - teacher_weight))
            phrase_targets.append(_build_phrase_targets(example, soft_target, training_config, one_hot))
            if include_aspects:
                tags, spans, polarities = _build_aspect_targets(example, soft_target, dataset.is_exhaustively_annotated)
                weighted_tags = None if tags is None else tags * dataset_weight
                aspect_targets.append(_AspectTargets(weighted_tags, spans, polarities * dataset_weight))
    all_spans = [np.zeros((0, 4)), *(targets.spans for targets in aspect_targets)]
    all_polarities = [np.zeros((0, POLARITY_COUNT)), *(targets.polarities for targets in aspect_targets)]
    return Targets(
        label_weights=tf.constant(label_weights),
        soft_targets=tf.constant(text_soft_targets),
        logit_adjustments=tf.constant(logit_adjustments),
        phrases=RaggedTargets.from_arrays(phrase_targets, class_count),
        tags=RaggedTargets.from_arrays([targets.tags for targets in aspect_targets], TAG_COUNT),
        aspect_offsets=tf.constant(np.cumsum(list(map(len, all_spans))), tf.int32),
        aspect_spans=tf.constant(np.concatenate(all_spans).astype(np.int32)),
        polarities=tf.constant(np.concatenate(all_polarities, dtype=np.float32)),
    )


def _build_phrase_targets(
    example: Example, soft_target: SoftTargets | None, training_config: TrainingConfig, one_hot: np.ndarray
) -> np.ndarray | None:
    """Return `[nodes, classes]` targets, or None if `example` has neither phrase labels nor a `soft_target`."""
    has_gold_labels = training_config.phrases and example.phrase_labels.max() != UNLABELLED
    if not (has_gold_labels or soft_target):
        return None
    targets = one_hot[example.phrase_labels] * has_gold_labels
    if soft_target:
        targets = mix_targets(targets, soft_target.phrases, training_config.teacher_weight)
    if example.spans[0, 1] == len(example.tokens):  # The text's loss already covers a root that spans the whole text.
        targets[0] = 0
    return targets


def _build_aspect_targets(
    example: Example, soft_target: SoftTargets | None, is_exhaustively_annotated: bool
) -> _AspectTargets:
    """Return the targets of the gold aspects of `example`, or else of the teacher's."""
    if example.aspects is not None:
        tag_indices = np.full(len(example.tokens), OUTSIDE)
        for start, end in example.aspects[:, :2]:
            tag_indices[start] = BEGINS
            tag_indices[start + 1 : end] = INSIDE
        return _AspectTargets(
            np.eye(TAG_COUNT)[tag_indices] if is_exhaustively_annotated else None,
            example.aspects[:, [0, 1, 3, 4]],
            np.eye(POLARITY_COUNT)[example.aspects[:, 2]],
        )
    if not (soft_target and len(soft_target.tags)):
        return _AspectTargets(None, np.zeros((0, 4)), np.zeros((0, POLARITY_COUNT)))
    tags = soft_target.tags.copy()
    spans = np.pad(soft_target.aspects, [(0, 0), (0, 2)])
    for span in spans:  # Corpora, and so teachers, disagree on whether an aspect includes its article: remove it.
        if span[1] - span[0] > 1 and example.tokens[span[0]].lower() in ARTICLES:
            tags[span[0] : span[0] + 2] = np.eye(TAG_COUNT)[[OUTSIDE, BEGINS]]
            span[0] += 1
    return _AspectTargets(tags, spans, soft_target.polarities)
