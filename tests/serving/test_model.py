"""`SentimentModel` as a Python object and as a Keras model."""

import copy
import pickle
import pickletools
import shutil

import keras
import numpy as np
import pytest
import tensorflow as tf

import sentiment_tf
from tests.helpers.files import REPOSITORY_ROOT
from tests.helpers.models import stack_probabilities

MODEL_DIRECTORY = REPOSITORY_ROOT / "tests" / "fixtures" / "format_3" / "model"
TEXTS = [f"The {noun} is {word}." for noun in ("plot", "cast") for word in ("awful", "fine", "superb")]
LABELS = np.array([0, 3, 4] * 2)


def test_model_is_copied_without_its_directory(tmp_path):
    model = sentiment_tf.load(directory := shutil.copytree(MODEL_DIRECTORY, tmp_path / "deleted"))
    shutil.rmtree(directory)
    model.save_folder(tmp_path / "saved")
    assert pickle.loads(pickle.dumps(model)).predict(TEXTS) == model.predict(TEXTS)
    for duplicate in (copy.deepcopy(model), sentiment_tf.load(tmp_path / "saved")):
        assert duplicate.model_spec == model.model_spec
        np.testing.assert_equal(duplicate.get_weights(), model.get_weights())


def test_pickle_refers_only_to_restore_function():
    operations = pickletools.genops(pickle.dumps(sentiment_tf.load(MODEL_DIRECTORY), protocol=3))
    names = {argument for opcode, argument, _ in operations if opcode.name == "GLOBAL"}
    assert {name for name in names if not name.startswith("numpy")} == {"sentiment_tf.serving.model restore_model"}


def test_keras_fit_evaluate_and_predict_work():
    model = sentiment_tf.load(MODEL_DIRECTORY)
    model.compile(keras.optimizers.SGD(0.1), "sparse_categorical_crossentropy")
    inputs = tf.constant(TEXTS)
    history = model.fit(inputs, LABELS, epochs=3, validation_data=(inputs, LABELS), verbose=0).history
    assert history["val_loss"][-1] < history["val_loss"][0]

    probabilities = stack_probabilities(model.predict(TEXTS, batch_size=2))
    for keras_inputs in (inputs, np.array(TEXTS)):
        np.testing.assert_allclose(model.predict(keras_inputs, batch_size=2, verbose=0), probabilities, atol=1e-5)
    expected_loss = -np.log(probabilities[np.arange(len(LABELS)), LABELS]).mean()
    assert model.evaluate(inputs, LABELS, verbose=0) == pytest.approx(expected_loss, abs=1e-4)
    assert history["val_loss"][-1] == pytest.approx(expected_loss, abs=1e-4)


def test_misspelled_keyword_raises_type_error(bundled_model):
    for method in (bundled_model.predict, bundled_model.evaluate):
        with pytest.raises(TypeError, match="text_colum"):
            method({"review": TEXTS}, text_colum="review")


def test_bundled_model_trains_saves_and_loads_as_layer(bundled_model, tmp_path):
    inner_model = sentiment_tf.load()
    inputs = tf.constant(TEXTS)
    initial_probabilities = stack_probabilities(bundled_model.predict(TEXTS))
    texts = keras.Input((), dtype="string")
    probabilities = inner_model(texts)
    model = keras.Model(texts, keras.layers.Dense(1)(probabilities))
    np.testing.assert_allclose(inner_model(inputs), initial_probabilities, atol=1e-5)
    model.compile(keras.optimizers.SGD(0.1), "mse")
    losses = model.fit(inputs, (LABELS > 2) * 1.0, epochs=4, verbose=0).history["loss"]
    assert losses[-1] < losses[0]
    assert np.abs(inner_model(inputs) - initial_probabilities).max() > 1e-4
    model.save(tmp_path / "outer.keras")
    np.testing.assert_allclose(keras.saving.load_model(tmp_path / "outer.keras")(inputs), model(inputs), atol=1e-5)
