"""Scoring a model on labelled trees, texts or aspects."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sentiment_tf.config.schema import DataConfig
from sentiment_tf.data.dataset_types import AspectDataset, Dataset, TextDataset, TreeDataset
from sentiment_tf.data.datasets import find_split_file, read_dataset
from sentiment_tf.data.label_mapping import LabelMapping, map_labels
from sentiment_tf.data.label_scale import ASPECT_SCALE, LabelScale
from sentiment_tf.errors import InputError, Setting
from sentiment_tf.evaluation import metrics
from sentiment_tf.inference.predictor import Predictor
from sentiment_tf.inference.preprocessing import encode_corpus
from sentiment_tf.inference.scoring import create_bracket_f1_function, create_logit_function
from sentiment_tf.io.rows import Cell, RowCounter
from sentiment_tf.logs import log
from sentiment_tf.models.serialization import load_parser
from sentiment_tf.trees.example import UNLABELLED, to_binary

_LENGTH_BUCKET_STARTS = (1, 2, 3, 6, 11, 21, 41)
_INVERTED_LABELS_ACCURACY = 0.25  # A lower binary accuracy gets a note. No metric depends on it.


class Evaluation(NamedTuple):
    metrics: dict[str, Cell]
    errors: list[dict[str, Cell]]  # The misclassified rows, most confident first.


def read_split(data: object, split: str, data_config: DataConfig) -> Dataset:
    return read_dataset(find_split_file(str(data), split) if isinstance(data, str | os.PathLike) else data, data_config)


def evaluate_parser(model_directory: Path, dataset: Dataset) -> Evaluation:
    if not isinstance(dataset, TreeDataset):
        raise InputError(f"A parser is scored on bracketed trees, and {dataset.source} has none")
    parser = load_parser(model_directory)
    bracket_f1 = create_bracket_f1_function(parser)(encode_corpus(dataset.examples, parser.embedder))
    return Evaluation({"sentences": len(dataset.examples), "bracket_f1": bracket_f1}, [])


def evaluate_model(
    predictor: Predictor, dataset: Dataset, data_config: DataConfig, include_phrases: bool = True
) -> Evaluation:
    """Return the metrics of `predictor` on `dataset`. For trees, `include_phrases` adds those of all nodes."""
    match dataset:
        case TreeDataset():
            return _evaluate_trees(predictor, dataset, include_phrases)
        case AspectDataset():
            return _evaluate_aspects(predictor, dataset)
        case TextDataset():
            return _evaluate_texts(predictor, dataset, data_config.classes)


def _evaluate_texts(predictor: Predictor, dataset: TextDataset, classes: Sequence[str]) -> Evaluation:
    mapping = map_labels(dataset, predictor.scale, classes)
    predictions = predictor.predict(dataset.texts)
    skipped_rows = RowCounter(dataset.source)
    indices = []
    for index, prediction in enumerate(predictions):
        if prediction["label"] is None:
            skipped_rows.count_row(
                f"with no prediction: {prediction.get('error', 'it is blank')}", dataset.line_numbers[index]
            )
        elif mapping.class_indices[index] < 0:
            skipped_rows.count_row(
                "with a neutral label, for which the model has no class", dataset.line_numbers[index]
            )
        else:
            indices.append(index)
    skipped_rows.log_counts()
    if not indices:
        raise InputError(f"{dataset.source} has no row that this model can be scored on")
    mapping = mapping._replace(class_indices=[mapping.class_indices[index] for index in indices])
    probabilities = np.array([list((predictions[index]["probabilities"] or {}).values()) for index in indices])
    locations = [{"line": dataset.line_numbers[index], "text": dataset.texts[index]} for index in indices]
    evaluation, predicted = _compute_metrics(predictor.scale, probabilities, mapping, locations)
    binary_accuracy = evaluation.metrics["binary_accuracy"]
    if binary_accuracy is not None and binary_accuracy < _INVERTED_LABELS_ACCURACY:
        log(
            t"{dataset.source}: the binary accuracy, {binary_accuracy:.0%}, is far below chance; if the labels are "
            t"codes that run from positive to negative, list them, most negative first, in {Setting('classes')}"
        )
    lengths = np.array([len(dataset.texts[index].split()) for index in indices])
    evaluation.metrics["unanswered"] = sum(prediction["label"] is None for prediction in predictions)
    evaluation.metrics["by_length"] = _compute_accuracy_by_length(lengths, np.array(mapping.class_indices), predicted)
    return evaluation


def _evaluate_trees(predictor: Predictor, dataset: TreeDataset, include_phrases: bool) -> Evaluation:
    scale = predictor.scale
    if len(scale) not in (2, 5) or not scale.ordered:
        raise InputError(f"Trees are labelled from negative to positive, but the model's classes are {scale.names}")
    trees = dataset.examples
    line_numbers = dataset.line_numbers
    if len(scale) == 2:
        trees_by_index = {index: binary for index, tree in enumerate(trees) for binary in to_binary([tree])}
        trees = list(trees_by_index.values())
        line_numbers = [line_numbers[index] for index in trees_by_index]
    if not trees:
        raise InputError("Every tree is neutral, which a two-class model can't be scored on")
    if skipped_count := len(dataset.examples) - len(trees):
        log(f"{dataset.source}: skipped {skipped_count:,} rows with a neutral label, for which the model has no class")
    logits = create_logit_function(predictor.network, include_phrases)(encode_corpus(trees, predictor.network.embedder))
    mapping = LabelMapping(scale.names, scale.get_identity_groups(), [tree.label for tree in trees])
    locations = [
        {"line": number, "text": " ".join(tree.tokens)} for number, tree in zip(line_numbers, trees, strict=True)
    ]
    evaluation, predicted = _compute_metrics(scale, metrics.compute_softmax(logits.texts), mapping, locations)
    labels = np.array(mapping.class_indices)
    lengths = np.array([len(tree.tokens) for tree in trees])
    if include_phrases:
        labels = np.concatenate([tree.phrase_labels for tree in trees])
        predicted = scale.select_labels(metrics.compute_softmax(logits.phrases))
        lengths = np.diff(np.concatenate([tree.spans for tree in trees]))[:, 0]
        evaluation.metrics["nodes"] = int((labels != UNLABELLED).sum())
        evaluation.metrics["node_accuracy"] = _compute_accuracy(labels, predicted)
    evaluation.metrics["by_length"] = _compute_accuracy_by_length(lengths, labels, predicted)
    return evaluation


def _evaluate_aspects(predictor: Predictor, dataset: AspectDataset) -> Evaluation:
    """Score polarity and evidence on the gold spans, and the extracted spans by exact match."""
    spans = [[(aspect.start, aspect.end) for aspect in text_aspects] for text_aspects in dataset.aspects]
    predictions = predictor.predict(dataset.texts, include_aspects=True, spans=spans)
    skipped_rows = RowCounter(dataset.source)
    pairs = []
    locations = []
    for line_number, gold_aspects, prediction in zip(dataset.line_numbers, dataset.aspects, predictions, strict=True):
        if "error" in prediction:
            skipped_rows.count_row(f"with no prediction: {prediction['error']}", line_number)
        for gold, predicted in zip(gold_aspects, prediction["aspects"], strict=False):
            pairs.append((gold, predicted))
            locations.append({"line": line_number, "text": prediction["text"], "aspect": predicted["text"]})
    skipped_rows.log_counts()
    if not pairs:
        raise InputError(f"{dataset.source} has no aspect that this model can be scored on")
    mapping = LabelMapping(ASPECT_SCALE.names, ASPECT_SCALE.get_identity_groups(), [gold.label for gold, _ in pairs])
    probabilities = np.array([list(predicted["probabilities"].values()) for _, predicted in pairs])
    (polarity_metrics, errors), _ = _compute_metrics(ASPECT_SCALE, probabilities, mapping, locations)
    result = {
        "sentences": len(dataset.texts),
        "aspects": len(pairs),
        "aspect_accuracy": polarity_metrics["root_accuracy"],
    }
    result |= {key: polarity_metrics[key] for key in ("macro_f1", "calibration_error", "classes", "confusion")}
    if dataset.is_exhaustively_annotated:
        result["span_f1"] = metrics.compute_set_f1(
            {
                (index, aspect["start"], aspect["end"])
                for index, prediction in enumerate(predictor.predict(dataset.texts, include_aspects=True))
                for aspect in prediction["aspects"]
            },
            {(index, *span) for index, text_spans in enumerate(spans) for span in text_spans},
        )
    if evidence_pairs := [(gold.opinions, predicted["evidence"]) for gold, predicted in pairs if gold.opinions]:
        overlaps = [
            any(start < evidence["end"] and evidence["start"] < end for start, end in opinions)
            for opinions, evidence in evidence_pairs
        ]
        result["evidence_overlap"] = float(np.mean(overlaps))
        result["evidence_words"] = float(np.mean([len(evidence["text"].split()) for _, evidence in evidence_pairs]))
    return Evaluation(result, errors)


def _compute_metrics(
    scale: LabelScale, probabilities: np.ndarray, mapping: LabelMapping, locations: Sequence[dict[str, Cell]]
) -> tuple[Evaluation, np.ndarray]:
    """Score `[rows, classes]` probabilities on `scale`. Also return each row's predicted index in `mapping.names`."""
    labels = np.array(mapping.class_indices)
    group_probabilities, predicted = scale.aggregate_probabilities(probabilities, mapping.groups)
    confusion = metrics.compute_confusion_matrix(labels, predicted, len(mapping.names))
    polarities = np.array([scale.polarities[group[0]] for group in mapping.groups])[labels] * scale.ordered
    binary_labels = np.where(polarities == 0, UNLABELLED, polarities > 0)
    result = {
        "sentences": len(labels),
        "root_accuracy": _compute_accuracy(labels, predicted),
        "macro_f1": metrics.compute_macro_f1(confusion),
        "binary_sentences": int((polarities != 0).sum()),
        "binary_accuracy": _compute_accuracy(binary_labels, probabilities @ scale.polarities > 0),
        "calibration_error": metrics.compute_calibration_error(labels, group_probabilities),
        "classes": dict(zip(mapping.names, metrics.compute_class_metrics(confusion), strict=True)),
        "confusion": confusion.tolist(),
    }
    confidences = group_probabilities[np.arange(len(predicted)), predicted]
    errors = [
        {
            **locations[index],
            "label": mapping.names[labels[index]],
            "predicted": mapping.names[predicted[index]],
            "confidence": round(float(confidences[index]), 6),
        }
        for index in sorted(np.flatnonzero(predicted != labels).tolist(), key=lambda index: -confidences[index])
    ]
    return Evaluation(result, errors), predicted


def _compute_accuracy(labels: np.ndarray, predicted: np.ndarray) -> float | None:
    """Return the accuracy over the labelled examples, or None without any. Both arrays are `[examples]`."""
    is_labelled = labels != UNLABELLED
    return float((labels == predicted)[is_labelled].mean()) if is_labelled.any() else None


def _compute_accuracy_by_length(
    lengths: np.ndarray, labels: np.ndarray, predicted: np.ndarray
) -> list[dict[str, Cell]]:
    """Return the metrics of each non-empty length bucket. All arrays are `[examples]`."""
    buckets = []
    for start, end in zip(_LENGTH_BUCKET_STARTS, (*_LENGTH_BUCKET_STARTS[1:], np.inf), strict=True):
        if (mask := (start <= lengths) & (lengths < end) & (labels != UNLABELLED)).any():
            name = f"{start}+" if end == np.inf else f"{start}-{end - 1}" if end - start > 1 else str(start)
            accuracy = _compute_accuracy(labels[mask], predicted[mask])
            buckets.append({"words": name, "count": int(mask.sum()), "accuracy": accuracy})
    return buckets
