"""Evaluation on trees, against scikit-learn's metrics of the API's predictions."""

import numpy as np
import pytest
from sklearn import metrics

import sentiment_tf
from tests.helpers.models import stack_probabilities
from tests.helpers.training import run_evaluate
from tests.helpers.treebank import parse_trees


def test_tree_metrics_match_scikit_learn(train_tiny_model, treebank):
    trees = parse_trees(*(treebank / "test.txt").read_text().splitlines())
    actual = run_evaluate(train_tiny_model(), treebank)
    explanations = sentiment_tf.load(train_tiny_model()).explain(trees)
    gold = np.array([tree.label for tree in trees])
    probabilities = stack_probabilities(explanations)
    predicted = probabilities.argmax(1)
    assert actual["confusion"] == metrics.confusion_matrix(gold, predicted, labels=range(5)).tolist()
    expected = metrics.precision_recall_fscore_support(gold, predicted, labels=range(5), zero_division=0)
    np.testing.assert_allclose([list(row.values()) for row in actual["classes"].values()], np.transpose(expected))
    assert actual["macro_f1"] == pytest.approx(metrics.f1_score(gold, predicted, average="macro"))
    is_positive = probabilities[:, 3:].sum(1) > probabilities[:, :2].sum(1)
    assert actual["binary_sentences"] == (gold != 2).sum()
    assert actual["binary_accuracy"] == pytest.approx((is_positive == (gold > 2))[gold != 2].mean())
    phrases = [phrase for explanation in explanations for phrase in explanation["sentences"][0]["phrases"]]
    is_correct = stack_probabilities(phrases).argmax(1) == np.concatenate([tree.phrase_labels for tree in trees])
    assert actual["node_accuracy"] == pytest.approx(is_correct.mean())
    assert sum(row["count"] for row in actual["by_length"]) == actual["nodes"] == len(phrases)


def test_metrics_do_not_depend_on_chunk_size(train_tiny_model, treebank, monkeypatch):
    expected = run_evaluate(train_tiny_model(), treebank)
    monkeypatch.setattr("sentiment_tf.inference.graph.TOKENS_PER_CHUNK", 16)
    monkeypatch.setattr("sentiment_tf.inference.scoring.TOKENS_PER_CHUNK", 16)
    actual = run_evaluate(train_tiny_model(), treebank)
    assert actual.pop("calibration_error") == pytest.approx(expected.pop("calibration_error"), abs=1e-5)
    assert actual == expected
