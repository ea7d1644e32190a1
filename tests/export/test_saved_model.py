"""The SavedModel export, compared with the API."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import tensorflow as tf

import sentiment_tf
from sentiment_tf import limits
from sentiment_tf.trees import pad_trees
from tests.helpers.models import stack_probabilities
from tests.helpers.treebank import parse_trees

TEXTS = ["The plot is superb.", "ÉPIC CLICHÉ", "The cast is not\0fine. The score is dull-awful."]
REJECTED_TEXTS = {
    b"": "",
    b"caf\xe9": limits.INVALID_UTF8_MESSAGE,
    b"x" * (limits.MAX_TEXT_CHARACTERS + 1): limits.TEXT_TOO_LONG_MESSAGE,
}


@pytest.fixture(scope="module")
def saved_model(bundled_model, tmp_path_factory):
    directory = tmp_path_factory.mktemp("saved_model")
    bundled_model.export(directory)
    return tf.saved_model.load(directory)


def test_default_signature_matches_api(bundled_model, saved_model):
    expected = bundled_model.predict(TEXTS)
    outputs = saved_model.signatures["serving_default"](text=tf.constant([*map(str.encode, TEXTS), *REJECTED_TEXTS]))
    np.testing.assert_allclose(outputs["probabilities"][:3], stack_probabilities(expected), atol=1e-5)
    np.testing.assert_allclose(outputs["score"], [row["score"] for row in expected] + [0] * 3, atol=1e-5)
    assert [label.decode() for label in outputs["label"].numpy()] == [row["label"] for row in expected] + [""] * 3
    assert [error.decode() for error in outputs["error"].numpy()] == [""] * 3 + list(REJECTED_TEXTS.values())


def test_phrase_and_aspect_signatures_match_api(bundled_model, saved_model):
    predictions = bundled_model.explain(TEXTS)
    spans = {
        "phrases": [phrase for row in predictions for sentence in row["sentences"] for phrase in sentence["phrases"]],
        "aspects": [aspect for row in predictions for aspect in row["aspects"]],
    }
    for signature, expected in spans.items():
        outputs = saved_model.signatures[signature](text=tf.constant(TEXTS))
        offsets = zip(*(outputs[key].numpy() for key in ("text_index", "start", "end")), strict=True)
        assert expected
        assert [TEXTS[index][start:end] for index, start, end in offsets] == [span["text"] for span in expected]
        np.testing.assert_allclose(outputs["probabilities"], stack_probabilities(expected), atol=1e-5)


def test_trees_signature_matches_api(bundled_model, saved_model):
    trees = parse_trees("(1 (2 not) (3 fine))", "(4 superb)")
    outputs = saved_model.signatures["trees"](
        tokens=tf.constant([["not", "fine"], ["superb", ""]]), spans=tf.constant(pad_trees(trees, {}).spans)
    )
    np.testing.assert_allclose(outputs["probabilities"], stack_probabilities(bundled_model.predict(trees)), atol=1e-5)


def test_each_weight_is_stored_once(train_tiny_model, saved_model_directory):
    expected = sum(array.size for path in train_tiny_model().rglob("weights.npz") for array in np.load(path).values())
    shapes = [shape for _, shape in tf.train.list_variables(f"{saved_model_directory}/variables/variables") if shape]
    assert sum(map(np.prod, shapes)) == expected


def test_moved_export_runs_without_package(train_tiny_model, saved_model_directory, tmp_path):
    directory = shutil.copytree(saved_model_directory, tmp_path / "moved export")
    program = (
        "import sys; sys.modules['sentiment_tf'] = None; import tensorflow as tf;"
        "model = tf.saved_model.load(sys.argv[1]);"
        "print(model.signatures['serving_default'](text=tf.constant(sys.argv[2:]))['probabilities'].numpy().tolist())"
    )
    command = [sys.executable, "-c", program, directory, *TEXTS[:2]]
    stdout = subprocess.run(command, capture_output=True, check=True, cwd=tmp_path).stdout
    expected = stack_probabilities(sentiment_tf.load(train_tiny_model()).predict(TEXTS[:2]))
    np.testing.assert_allclose(json.loads(stdout), expected, atol=1e-5)
