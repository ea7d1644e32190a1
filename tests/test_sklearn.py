"""`SentimentClassifier` against scikit-learn's estimator contract."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import estimator_checks

import sentiment_tf
from sentiment_tf.sklearn import SentimentClassifier
from tests.helpers.files import snapshot_directory
from tests.helpers.training import CONVERGED_FLAGS, POLAR_TEXTS, label_polar_texts


@pytest.fixture(scope="module")
def classifier(train_tiny_model):
    classifier = SentimentClassifier(init_from=train_tiny_model(*CONVERGED_FLAGS), epochs=1)
    return classifier.fit([[text] for text in POLAR_TEXTS], label_polar_texts(0, 7))


@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_no_attributes_set_in_init,
        estimator_checks.check_parameters_default_constructible,
        estimator_checks.check_get_params_invariance,
        estimator_checks.check_set_params,
        estimator_checks.check_estimator_cloneable,
        estimator_checks.check_estimator_repr,
        estimator_checks.check_do_not_raise_errors_in_init_or_set_params,
        estimator_checks.check_estimators_unfitted,
        estimator_checks.check_valid_tag_types,
    ],
)
def test_classifier_passes_estimator_check(check):
    check("SentimentClassifier", SentimentClassifier(epochs=2))


def test_attributes_are_parameters():
    classifier = SentimentClassifier(epochs=2)
    classifier.epochs = 9
    assert repr(clone(classifier)) == "SentimentClassifier(epochs=9)"
    with pytest.raises(ValueError, match="'epochs'"):
        SentimentClassifier(epoch=2)


def test_single_column_is_read_as_texts_before_and_after_pickling(classifier):
    texts = ["The plot is awful.", "The plot is superb."]
    columns = [[text] for text in texts]
    for inputs in (texts, columns, np.array(columns), pd.Series(texts), pd.DataFrame({"text": texts}), iter(texts)):
        assert classifier.predict(inputs).tolist() == [0, 7]
    assert pickle.loads(pickle.dumps(classifier)).predict(texts).tolist() == [0, 7]
    np.testing.assert_allclose(classifier.predict_proba(["", None]), [[20 / 35, 15 / 35]] * 2)


@pytest.mark.parametrize(
    "inputs",
    [[1.5, 2.5], np.eye(2), np.ones((2, 1)), scipy.sparse.eye(2).tocsr(), [["a", "b"]] * 2, pd.DataFrame(np.eye(2))],
    ids=["numbers", "matrix", "column", "sparse", "two_columns", "numeric_frame"],
)
def test_inputs_other_than_texts_raise_value_error(classifier, inputs):
    with pytest.raises(ValueError):
        classifier.predict(inputs)
    with pytest.raises(ValueError):
        clone(classifier).fit(inputs, [0, 1])


def test_grid_search_with_model_dir_leaves_refitted_model(tmp_path):
    texts = np.array(POLAR_TEXTS)
    topics = np.array([text.split()[1] for text in texts])  # Five classes with no order.
    pipeline = make_pipeline(FunctionTransformer(np.char.upper), SentimentClassifier(model_dir=tmp_path))
    search = GridSearchCV(pipeline, {"sentimentclassifier__model": ["naive_bayes"]}, cv=2, error_score="raise")
    search.fit(texts, topics)
    assert search.best_score_ == 1
    expected = search.best_estimator_[-1].model_.predict(POLAR_TEXTS)
    assert sentiment_tf.load(tmp_path).predict(POLAR_TEXTS) == expected


def test_fit_never_replaces_run_of_train(train_tiny_model):
    snapshot = snapshot_directory(train_tiny_model())
    with pytest.raises(sentiment_tf.InputError) as error:
        SentimentClassifier(model_dir=train_tiny_model()).fit(POLAR_TEXTS, label_polar_texts(0, 1))
    assert "model_dir" in error.value.settings
    assert snapshot_directory(train_tiny_model()) == snapshot
