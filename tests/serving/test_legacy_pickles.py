"""Pickles that commit 10d5f84 wrote, against the predictions that it made with them."""

import gzip
import json
import pickle

import numpy as np
import pytest

from tests.helpers.files import REPOSITORY_ROOT

FIXTURE_DIRECTORY = REPOSITORY_ROOT / "tests" / "fixtures" / "pickles"
EXPECTED = json.loads((FIXTURE_DIRECTORY / "expected.json").read_text())


def load_pickle(name):
    with gzip.open(FIXTURE_DIRECTORY / f"{name}.pickle.gz") as file:
        return pickle.load(file)


def test_legacy_model_predicts_as_before():
    for actual, expected in zip(load_pickle("model").predict(EXPECTED["texts"]), EXPECTED["model"], strict=True):
        assert actual["label"] == expected["label"]
        assert actual["probabilities"] == pytest.approx(expected["probabilities"], abs=1e-5)


def test_legacy_classifier_with_custom_cell_predicts_as_before_when_pickled_again(monkeypatch):
    monkeypatch.syspath_prepend(REPOSITORY_ROOT / "examples")
    classifier = pickle.loads(pickle.dumps(load_pickle("classifier_with_cell")))
    expected = EXPECTED["classifier"]
    assert classifier.predict(EXPECTED["texts"]).tolist() == expected["labels"]
    np.testing.assert_allclose(classifier.predict_proba(EXPECTED["texts"]), expected["probabilities"], atol=1e-5)
    assert classifier.get_params()["cell"].__name__ == "GatedCell"
