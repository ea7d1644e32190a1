"""A data set's labels on a model's scale."""

import pytest

from sentiment_tf import InputError
from sentiment_tf.data.label_mapping import map_labels
from sentiment_tf.data.label_scale import ASPECT_SCALE, LabelScale
from sentiment_tf.trees.example import BINARY_CLASSES, FINE_CLASSES
from tests.helpers.tables import build_dataset

FINE = LabelScale.from_names(FINE_CLASSES)
BINARY = LabelScale.from_names(BINARY_CLASSES)
STARS = LabelScale.from_names("12345")
TOPICS = LabelScale.from_names(("ham", "spam"), ordered=False)
TWO_GROUPS = ((0, 1), (3, 4))
THREE_GROUPS = ((0, 1), (2,), (3, 4))


@pytest.mark.parametrize(
    ("labels", "scale", "groups", "expected"),
    [
        ("NEG,pos", FINE, TWO_GROUPS, [0, 1]),
        ("1,0", FINE, TWO_GROUPS, [1, 0]),
        ("0,4", FINE, TWO_GROUPS, [0, 1]),
        ("Happy,UNHAPPY", FINE, TWO_GROUPS, [1, 0]),
        ("0,1", LabelScale.from_names("01234"), TWO_GROUPS, [0, 1]),
        ("negative,positive", STARS, TWO_GROUPS, [0, 1]),
        ("negative,neutral,positive", FINE, THREE_GROUPS, [0, 1, 2]),
        ("0,2,1", FINE, THREE_GROUPS, [0, 2, 1]),
        ("bad,ok,good", FINE, THREE_GROUPS, [0, 1, 2]),
        ("5,4,3,2,1", FINE, None, [4, 3, 2, 1, 0]),
        ("★★,★,★★★★★", FINE, None, [1, 0, 4]),
        ("1 - Very dissatisfied,2 - Dissatisfied,5 - Very satisfied", FINE, None, [0, 1, 4]),
        ("1 - Very satisfied,2,3,4,5 - Very dissatisfied", FINE, None, [4, 3, 2, 1, 0]),
        ("1 - Very satisfied,2,3,4,5 - Very dissatisfied", STARS, None, [4, 3, 2, 1, 0]),
        ("0 - Not at all likely,5,8,10 - Extremely likely", FINE, None, [0, 2, 3, 4]),
        ("0,1,2,3,4", STARS, None, [0, 1, 2, 3, 4]),
        ("2,4,5", FINE, None, [1, 3, 4]),
        ("very negative,positive", FINE, None, [0, 3]),
        ("negative,somewhat negative,neutral,somewhat positive,positive", FINE, None, [0, 1, 2, 3, 4]),
        ("0.5,1,1.5,2,2.5,3,3.5,4,4.5,5", FINE, None, [0, 0, 0, 1, 1, 2, 3, 3, 4, 4]),
        ("1,2,3,4,5,6,7,8,9,10", FINE, None, [0, 0, 1, 1, 2, 2, 3, 3, 4, 4]),
        ("1,2,3,4,5", BINARY, None, [0, 0, -1, 1, 1]),
        ("1,2,3,4,5", ASPECT_SCALE, None, [0, 0, 1, 2, 2]),
        ("neg,pos", LabelScale.from_names(("no", "yes")), None, [0, 1]),
        ("0,1", LabelScale.from_names("10"), None, [1, 0]),
        ("Spam,ham", TOPICS, None, [1, 0]),
    ],
)
def test_map_labels_follows_names(labels, scale, groups, expected):
    mapping = map_labels(build_dataset(labels), scale)
    assert (mapping.groups, mapping.class_indices) == (groups or scale.get_identity_groups(), expected)
    assert len(set(mapping.names)) == len(mapping.groups)


@pytest.mark.parametrize(
    ("labels", "scale", "expected"),
    [
        ("0,1", FINE, [1, 0]),
        ("0,1", LabelScale.from_names("01"), [1, 0]),
        ("no,yes", FINE, [1, 0]),
        ("negative,positive", BINARY, [0, 1]),  # The model's own words match by name.
        ("negative,positive", FINE, [0, 1]),
    ],
)
def test_map_labels_follows_reversed_classes(labels, scale, expected):
    assert map_labels(build_dataset(labels), scale, labels.split(",")[::-1]).class_indices == expected


def test_map_labels_logs_mapping(capsys):
    map_labels(build_dataset("1,2,3,4,5"), BINARY)
    assert "1, 2 -> negative; 3 -> skipped; 4, 5 -> positive" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("labels", "scale"),
    [("2,3,4", FINE), ("1,2", FINE), ("yes,no", FINE), ("neg,pos", TOPICS), ("ham,eggs", TOPICS)],
)
def test_map_labels_needs_classes_for_unknown_order(labels, scale):
    with pytest.raises(InputError) as error:
        map_labels(build_dataset(labels), scale)
    assert error.value.settings == (("classes", "label_column") if scale.ordered else ("classes",))


def test_subtotals_below_ratings_are_rejected_with_their_line():
    with pytest.raises(InputError, match="line 5: the label '12'"):
        map_labels(build_dataset("1,2,4,5,12,1,2,4,5,12,24"), FINE)


@pytest.mark.parametrize(
    ("labels", "expected"), [("0,10,50,90,100", [0, 0, 2, 4, 4]), ("ONE,two stars,Five", [0, 1, 4])]
)
def test_percentages_and_number_words_are_ratings(labels, expected):
    assert map_labels(build_dataset(labels), FINE).class_indices == expected


def test_topics_that_start_with_number_word_stay_distinct():
    scale = LabelScale.from_names(("one day delivery", "one time purchase"), ordered=False)
    assert map_labels(build_dataset("One time purchase,one day delivery"), scale).class_indices == [1, 0]
