"""Classification metrics. `labels` and `predictions` are `[examples]` class indices."""

from collections.abc import Hashable, Set

import numpy as np

_CALIBRATION_BIN_COUNT = 10


def compute_softmax(logits: np.ndarray) -> np.ndarray:
    """Return the float64 probabilities of `[examples, classes]` logits."""
    exponentials = np.exp(logits - logits.max(1, keepdims=True), dtype=np.float64)
    return exponentials / exponentials.sum(1, keepdims=True)


def compute_log_loss(labels: np.ndarray, probabilities: np.ndarray) -> float:
    """Return the mean cross-entropy of `[examples]` labels under `[examples, classes]` probabilities."""
    return float(-np.log(probabilities[np.arange(len(labels)), labels] + 1e-30).mean())


def compute_confusion_matrix(labels: np.ndarray, predictions: np.ndarray, class_count: int) -> np.ndarray:
    """Return `[classes, classes]` counts, with a row for each true class and a column for each predicted one."""
    counts = np.bincount(labels.astype(int) * class_count + predictions, minlength=class_count**2)
    return counts.reshape(class_count, class_count)


def compute_class_metrics(confusion: np.ndarray) -> list[dict[str, float]]:
    """Return each class's precision, recall, F1 and support (`count`). A zero denominator gives 0.

    `confusion` is `[gold classes, predicted classes]`.
    """
    true_positives = np.diag(confusion)
    predicted_counts = confusion.sum(0)
    true_counts = confusion.sum(1)
    columns = {
        "precision": true_positives / np.maximum(predicted_counts, 1),
        "recall": true_positives / np.maximum(true_counts, 1),
        "f1": 2 * true_positives / np.maximum(predicted_counts + true_counts, 1),
        "count": true_counts,
    }
    return [{name: values[index].item() for name, values in columns.items()} for index in range(len(confusion))]


def compute_calibration_error(labels: np.ndarray, probabilities: np.ndarray) -> float:
    """Return the expected calibration error of the most probable class, over ten bins of equal width.

    `labels` is `[examples]`, and `probabilities` is `[examples, classes]`.
    """
    confidence = probabilities.max(1)
    is_correct = probabilities.argmax(1) == labels
    bin_indices = np.minimum(confidence * _CALIBRATION_BIN_COUNT, _CALIBRATION_BIN_COUNT - 1).astype(int)
    return float(np.abs(np.bincount(bin_indices, confidence - is_correct)).sum() / len(labels))


def compute_macro_f1(confusion: np.ndarray) -> float:
    """Return the mean F1 of the classes that occur in `confusion`, `[gold classes, predicted classes]`."""
    is_present = confusion.sum(0) + confusion.sum(1) > 0
    return float(np.array([metrics["f1"] for metrics in compute_class_metrics(confusion)])[is_present].mean())


def compute_set_f1(predicted: Set[Hashable], gold: Set[Hashable]) -> float:
    return 2 * len(predicted & gold) / max(len(predicted) + len(gold), 1)
