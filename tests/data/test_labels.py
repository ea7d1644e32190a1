"""Class names and their order."""

import numpy as np
import pytest

from sentiment_tf import InputError
from sentiment_tf.data.labels import collect_class_names, normalize_label, sort_classes, sort_classes_by_score
from tests.helpers.tables import build_dataset


@pytest.mark.parametrize(
    "spellings",
    [
        ["positive", "POS", " Positive.", "ｐｏｓｉｔｉｖｅ"],
        ["4", "4.0", "4,0", "4/5", "4 stars", "★★★★☆", "⭐️⭐️⭐️⭐️", "4 - Satisfied", "Good (4)", "4 (good)", "４"],
        ["0", "0E+00", "-0", "☆☆☆☆☆"],
    ],
)
def test_normalize_label_merges_spellings(spellings):
    assert set(map(normalize_label, spellings)) == {spellings[0]}


@pytest.mark.parametrize(
    "labels",
    [
        "NEGATIVE,neutral,Positive",
        "UNHAPPY,Happy",
        "👎,👍",
        "-1,2 stars,9/10,10",
        "★,★★,★★★,★★★★,★★★★★",
        "1 - Very dissatisfied,2 - Dissatisfied,3 - Neutral,4 - Satisfied,5 - Very satisfied",
        "5 = Very poor,4,3,2,1 = Excellent",
        "0 - Not at all likely,1,2,9,10 - Extremely likely",
        "Very dissatisfied,Somewhat dissatisfied,Neither satisfied nor dissatisfied,Somewhat satisfied,Very satisfied",
        "Terrible,Poor,Fair,Good,Very good,Excellent",
        "extremely negative,negative,neutral,positive,extremely positive",
    ],
)
def test_sort_classes_follows_names(labels):
    assert sort_classes(collect_class_names(build_dataset(f"{labels},{labels}"))) == tuple(labels.split(","))


@pytest.mark.parametrize("labels", ["yes,no", "sport,money,travel", "good,positive,bad", "happy,sad,surprised"])
def test_sort_classes_returns_none_for_unknown_order(labels):
    assert sort_classes(labels.split(",")) is None


def test_class_name_is_most_frequent_spelling():
    assert collect_class_names(build_dataset("pos,Positive,Positive,1.0,1E+00,1E+00,NEG,NEG")) == (
        "1",
        "NEG",
        "Positive",
    )


@pytest.mark.parametrize(
    "labels",
    ["pos,neg,pos,neg,postive", "spam,ham,spam,ham,spamm", "neg,pos,unsure", "1,5,3,1,5,3,18", "0,1,0,1,0,1,0.43"],
)
def test_rare_label_unlike_the_rest_raises_input_error(labels):
    with pytest.raises(InputError, match=f"line {labels.count(',') + 1}: ") as error:
        collect_class_names(build_dataset(labels))
    assert error.value.settings == ("classes",)


@pytest.mark.parametrize(
    ("means", "expected"),
    [((0.5, -0.5, 0), ("b", "c", "a")), ((0.5, -0.5, 0.45), None), ((0.5, -0.5, np.nan), None)],
)
def test_sort_classes_by_score_needs_every_gap_to_be_clear(means, expected):
    scores = np.tile(means, 30) + np.random.default_rng(0).normal(0, 0.3, 90)
    dataset = build_dataset(",".join("abc" * 30), list(map(str, scores)))
    assert sort_classes_by_score(dataset, "abc", lambda texts: np.array(texts, float)) == expected
