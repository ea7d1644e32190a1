"""The classes and splits that a run trains on."""

import numpy as np
import pytest

from sentiment_tf import InputError
from sentiment_tf.config.schema import RunConfig
from sentiment_tf.data.label_scale import LabelScale
from sentiment_tf.training.dataset import find_classes, load_training_data
from tests.helpers.tables import build_dataset, write_file


def build_scored_dataset(labels):
    """Return 20 rows of each label. A text is its own score, and scores rise in the order of `labels`."""
    scores = np.tile(np.linspace(-0.9, 0.9, labels.count(",") + 1), 20)
    return build_dataset(",".join([labels] * 20), list(map(str, scores)))


def load_scorer():
    return lambda texts: np.array(texts, float)


@pytest.mark.parametrize(("labels", "expected"), [("1,0", ("0", "1")), ("Happy,UNHAPPY", ("UNHAPPY", "Happy"))])
def test_find_classes_never_scores_known_names(labels, expected):
    assert find_classes(build_scored_dataset(labels), (), None, None, pytest.fail) == (expected, True)


@pytest.mark.parametrize("labels", ["yes,no", "no,yes", "red,amber,green"])
def test_find_classes_scores_few_unknown_names(labels):
    assert find_classes(build_scored_dataset(labels), (), None, None, load_scorer) == (tuple(labels.split(",")), True)


@pytest.mark.parametrize(("labels", "setting"), [("w,x,y,z", "classes"), ("pos", "label_column")])
def test_find_classes_names_the_setting_to_pass(labels, setting):
    with pytest.raises(InputError) as error:
        find_classes(build_scored_dataset(labels), (), None, None, pytest.fail)
    assert error.value.settings[0] == setting


def test_find_classes_keeps_order_of_stored_or_starting_model():
    topics = LabelScale.from_names(("spam", "ham"), ordered=False)
    assert find_classes(build_scored_dataset("Ham,spam"), (), None, topics, pytest.fail) == (("spam", "Ham"), False)
    assert find_classes(build_scored_dataset("0,1"), (), LabelScale.from_names("10"), None, pytest.fail) == (
        ("1", "0"),
        True,
    )


def test_scale_counts_classes_and_not_spellings(tmp_path):
    paths = [
        str(
            write_file(
                tmp_path,
                "text,label\n" + "".join(f"Text {index}.,{label}\n" for index, label in enumerate(labels * 2)),
                name,
            )
        )
        for name, labels in {
            "a.csv": ["neg", "negative", "pos", "positive"],
            "b.csv": ["neg", "neutral", "pos"],
        }.items()
    ]
    data = load_training_data(RunConfig.from_dict(paths, {"min_dev_size": 5}), paths, None)
    assert data.scale.names == ("neg", "neutral", "pos")
    assert [(len(splits.train), len(splits.dev)) for splits in data.datasets] == [(8, 0), (6, 0)]
