"""The public layers inside a user's Keras model."""

import json
import runpy
import sys

import keras
import numpy as np
import pytest
import tensorflow as tf

import sentiment_tf
import sentiment_tf.serving.model  # Registers SentimentModel with Keras.
from sentiment_tf import layers
from sentiment_tf.trees import pad_trees
from tests.helpers.files import REPOSITORY_ROOT
from tests.helpers.treebank import generate_random_brackets, parse_trees

TREES = parse_trees(*(generate_random_brackets(np.random.default_rng(size), size) for size in (5, 1, 8, 3)))
DATA = pad_trees(TREES, {f"w{index}": index for index in range(1, 10)})
INPUTS = [DATA.words, DATA.spans]
LOSS = keras.losses.SparseCategoricalCrossentropy(from_logits=True)


def build_tree_classifier(tree_layer):
    """A model from padded trees to logits, and one with the same weights that returns the attention."""
    words = keras.Input([None], dtype="int32")
    spans = keras.Input([None, 2], dtype="int32")
    states = tree_layer(keras.layers.Embedding(10, 4)(words), spans)
    sentence_states, attention = layers.StructuralAttention(3)(states, spans)
    return keras.Model([words, spans], keras.layers.Dense(5)(sentence_states)), keras.Model([words, spans], attention)


@pytest.mark.parametrize("create_layer", [lambda: layers.TreeBiGRU(3), lambda: layers.TreeRNN(layers.RecursiveCell(4))])
def test_tree_layer_fits_reloads_and_ignores_padding(create_layer, tmp_path):
    keras.utils.set_random_seed(0)
    model, attention_model = build_tree_classifier(create_layer())
    model.compile(keras.optimizers.Adam(0.05), LOSS)
    losses = [model.train_on_batch(INPUTS, DATA.labels[:, 0], return_dict=True)["loss"] for _ in range(25)]
    assert losses[-1] < losses[0] / 2
    model.save(tmp_path / "model.keras")
    expected = model(INPUTS)
    np.testing.assert_allclose(keras.saving.load_model(tmp_path / "model.keras")(INPUTS), expected, atol=1e-6)
    np.testing.assert_allclose(model([DATA.words[:1, :5], DATA.spans[:1, :9]]), expected[:1], atol=1e-5)
    attention = attention_model(INPUTS).numpy()
    np.testing.assert_allclose(attention.sum(1), 1, atol=1e-5)
    assert not attention[DATA.labels < 0].any()


@pytest.mark.parametrize("create_cell", [lambda: layers.GRUCell(3), lambda: layers.RNNCell(3, "relu")])
def test_sequence_layer_reloads_and_ignores_padding(create_cell, tmp_path):
    words = keras.Input([None], dtype="int32")
    lengths = keras.Input([], dtype="int32")
    outputs = layers.SequenceRNN(create_cell())(keras.layers.Embedding(10, 4)(words), lengths)
    model = keras.Model([words, lengths], outputs)
    model.save(tmp_path / "model.keras")
    token_counts = DATA.spans[:, 0, 1]
    actual = keras.saving.load_model(tmp_path / "model.keras")([DATA.words[3:, :3], token_counts[3:]])
    np.testing.assert_allclose(actual, model([DATA.words, token_counts])[3:], atol=1e-6)


@pytest.mark.parametrize("name", ["layers", "sentiment_model"])
def test_keras_file_of_earlier_release_predicts_as_before(name):
    fixture_directory = REPOSITORY_ROOT / "tests" / "fixtures" / "keras_10d5f84"
    expected = json.loads((fixture_directory / "expected.json").read_text())[name]
    inputs = list(map(tf.constant, expected["inputs"]))
    model = keras.saving.load_model(fixture_directory / f"{name}.keras")
    np.testing.assert_allclose(model(inputs if len(inputs) > 1 else inputs[0]), expected["outputs"], atol=1e-5)


class SharedProjectionCell(layers.TreeCell):
    """Applies one projection to both children. `variant` selects a case of `scan_levels`'s gradient."""

    def __init__(self, variant):
        super().__init__(4)
        self.variant = variant
        self.shared = layers.Projection(4)
        self.dense = keras.layers.Dense(4) if variant == "dense_layer" else tf.identity

    def leaf(self, vectors):
        return vectors

    def branch(self, children):
        left, right = tf.split(children, 2, axis=1)
        if self.variant == "rank_3_input":
            return tf.tanh(tf.reduce_sum(self.shared(tf.reshape(children, [-1, 2, 4])), 1))
        left_term = self.shared(tf.stop_gradient(left) if self.variant == "stopped_input" else left)
        right_term = tf.stop_gradient(self.shared(right)) if self.variant == "stopped_output" else self.shared(right)
        return tf.tanh(self.dense(left_term * right_term + left))


@pytest.mark.parametrize("variant", ["default", "dense_layer", "rank_3_input", "stopped_input", "stopped_output"])
def test_custom_cell_gradients_match_automatic_differentiation(variant):
    layer = layers.TreeRNN(SharedProjectionCell(variant))
    vectors = tf.random.stateless_normal([4, 8, 4], [0, 0])
    layer(vectors, DATA.spans)

    def compute_gradients(training):
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(layer(vectors, tf.constant(DATA.spans), training=training) ** 2)
        return tape.gradient(loss, [weight.value for weight in layer.trainable_weights])

    assert len(layer.trainable_weights) == (4 if variant == "dense_layer" else 2)
    gradients = tf.function(compute_gradients, autograph=False)(True)
    for actual, expected in zip(gradients, compute_gradients(False), strict=True):
        np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-5)


def test_tree_layer_rejects_node_with_three_children():
    with pytest.raises(tf.errors.InvalidArgumentError, match="from_nltk"):
        layers.TreeGRU(3)(tf.ones([1, 3, 4]), tf.constant([[[0, 3], [0, 1], [1, 2], [2, 3]]]))


def test_layers_ignore_global_float16_policy():
    fixture_directory = REPOSITORY_ROOT / "tests" / "fixtures" / "format_3"
    text, expected = json.loads((fixture_directory / "answers.json").read_text()).popitem()
    keras.mixed_precision.set_global_policy("mixed_float16")
    try:
        [prediction] = sentiment_tf.load(fixture_directory / "model").predict([text])
        np.testing.assert_allclose(list(prediction["probabilities"].values()), expected, atol=1e-5)
        model, _ = build_tree_classifier(layers.TreeGRU(3))
        model.compile("adam", LOSS)
        assert np.isfinite(model.fit(INPUTS, DATA.labels[:, 0], verbose=0).history["loss"][0])
    finally:
        keras.mixed_precision.set_global_policy("float32")


def test_own_model_example_trains_and_reloads(treebank, tmp_path, monkeypatch):
    script = REPOSITORY_ROOT / "examples" / "own_model.py"
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(script.parent)
    monkeypatch.setattr(sys, "argv", [str(script), str(treebank / "train.txt")])
    script_globals = runpy.run_path(str(script))
    model = script_globals["model"]
    inputs = list(script_globals["data"][:2])
    assert model.history.history["loss"][-1] < 0.95 * model.history.history["loss"][0]
    np.testing.assert_allclose(keras.saving.load_model("own_model.keras")(inputs), model(inputs), atol=1e-5)
