"""The label's agreement with the score."""

import numpy as np
import pytest

from sentiment_tf.data.label_scale import LabelScale
from sentiment_tf.trees.example import FINE_CLASSES


def sample_probabilities(class_count):
    return np.random.default_rng(0).dirichlet(np.full(class_count, 0.7), 2000)


@pytest.mark.parametrize(
    ("probabilities", "unconstrained", "expected"),
    [
        ([0.21, 0.16, 0.21, 0.18, 0.24], "very positive", "positive"),  # Score +0.04.
        ([0.45, 0.0, 0.0, 0.55, 0.0], "positive", "negative"),  # Score -0.175.
        ([0.1, 0.1, 0.1, 0.1, 0.6], "very positive", "very positive"),  # Score +0.5.
    ],
)
def test_label_excludes_classes_that_contradict_score(probabilities, unconstrained, expected):
    scales = [LabelScale.from_names(FINE_CLASSES, by_side=True, follows_score=value) for value in (False, True)]
    assert [FINE_CLASSES[scale.select_labels(np.array([probabilities]))[0]] for scale in scales] == [
        unconstrained,
        expected,
    ]


@pytest.mark.parametrize("by_side", [False, True])
@pytest.mark.parametrize("class_count", [2, 3, 4, 5, 10])
def test_label_has_sign_and_strength_of_score(class_count, by_side):
    probabilities = sample_probabilities(class_count)
    positions = np.linspace(-1, 1, class_count)
    scores = probabilities @ positions
    label_positions = positions[
        LabelScale.from_names(list(map(str, range(class_count))), by_side=by_side).select_labels(probabilities)
    ]
    assert (label_positions * scores >= 0).all()
    is_strong = np.abs(label_positions) > positions[positions > 1e-9].min() + 1e-9
    assert is_strong.any() == (class_count > 3)
    assert (np.abs(scores[is_strong]) >= 0.25).all()


def test_stored_scale_without_rule_predicts_most_probable_class():
    scale = LabelScale.from_json({"names": FINE_CLASSES, "ordered": True, "neutral": 2, "by_side": False})
    probabilities = sample_probabilities(5)
    np.testing.assert_array_equal(scale.select_labels(probabilities), probabilities.argmax(1))
