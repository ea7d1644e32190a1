import numpy as np
import pytest
from sklearn import metrics as reference

from sentiment_tf.evaluation import metrics


def test_classification_metrics_match_scikit_learn():
    rng = np.random.default_rng(0)
    labels = rng.integers(0, 3, 200)  # Class 3 is only predicted, and class 4 never occurs.
    predictions = rng.integers(1, 4, 200)
    confusion = metrics.compute_confusion_matrix(labels, predictions, 5)
    np.testing.assert_array_equal(confusion, reference.confusion_matrix(labels, predictions, labels=range(5)))
    assert metrics.compute_macro_f1(confusion) == pytest.approx(
        reference.f1_score(labels, predictions, average="macro")
    )
    expected = reference.precision_recall_fscore_support(
        labels, predictions, labels=range(5), average=None, zero_division=0
    )
    actual = [list(class_metrics.values()) for class_metrics in metrics.compute_class_metrics(confusion)]
    np.testing.assert_allclose(actual, np.transpose(expected))


def test_calibration_error_weights_bins_by_count():
    probabilities = np.array([[0.95, 0.05], [0.05, 0.95], [0.65, 0.35]])
    expected = (2 * abs(0.95 - 0.5) + abs(0.65 - 1)) / 3
    assert metrics.compute_calibration_error(np.zeros(3, int), probabilities) == pytest.approx(expected)
