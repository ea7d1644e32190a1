"""The batched networks against the papers' equations, with random weights."""

import nltk
import numpy as np
import pytest
import tensorflow as tf

from sentiment_tf.layers import scan
from sentiment_tf.models.weights import get_named_weights
from tests.helpers import numpy_reference
from tests.helpers.models import build_network
from tests.helpers.random_networks import (
    BRACKETS,
    TOLERANCES,
    VOCABULARY,
    build_batch,
    build_random_network,
    create_random_state,
)

RECURSIVE = {"model": "recursive", "hidden_size": 5}
TREE_GRU = {"model": "tree_gru"}
TREE_BIGRU_ATTENTION = {"model": "tree_bigru", "attention": True}
GRU = {"model": "gru"}
RNN = {"model": "rnn", "activation": "tanh"}


def compute_expected_logits(network, weights):
    trees = list(map(nltk.Tree.fromstring, BRACKETS))
    config = network.model_config
    if network.encoder.needs_trees:
        return tf.concat([numpy_reference.compute_tree_logits(weights, config, tree, VOCABULARY) for tree in trees], 0)
    phrases = [node.leaves() for tree in trees for node in tree.subtrees()]
    logits = [numpy_reference.compute_sequence_logits(weights, config, phrase, VOCABULARY) for phrase in phrases]
    return tf.concat(logits, 0)


@pytest.mark.parametrize(
    "settings",
    [
        RECURSIVE,
        TREE_GRU,
        TREE_GRU | {"attention": True, "context_size": 2},
        {"model": "tree_lstm"},
        {"model": "tree_bigru"},
        TREE_BIGRU_ATTENTION,
        GRU,
        RNN,
    ],
    ids=str,
)
def test_network_outputs_and_fast_gradients_match_reference(settings, monkeypatch):
    network, weights = build_random_network(**settings)
    batch = build_batch(network)
    variables = {name: weight.value for name, weight in get_named_weights(network).items() if weight.trainable}
    output_gradients = tf.constant(np.random.default_rng(1).normal(size=(len(batch.spans), 5)), tf.float32)
    projections_by_loop = []
    trace_projection_calls = scan._trace_projection_calls

    def record_projections(*arguments):
        projections_by_loop.append(trace_projection_calls(*arguments))
        return projections_by_loop[-1]

    monkeypatch.setattr(scan, "_trace_projection_calls", record_projections)

    @tf.function(autograph=False)
    def compute_logits_and_gradients(batch):
        with tf.GradientTape() as tape:
            logits = network.score_batch(batch, create_random_state()).phrase_logits
        return logits, tape.gradient(logits, variables, output_gradients)

    logits, gradients = compute_logits_and_gradients(batch)
    assert len(projections_by_loop) == (2 if settings["model"] == "tree_bigru" else 1)
    assert all(projections_by_loop)  # An empty list means automatic differentiation.
    with tf.GradientTape() as tape:
        tape.watch(weights)
        expected = compute_expected_logits(network, weights)
    expected_gradients = tape.gradient(expected, weights, output_gradients)
    np.testing.assert_allclose(logits, expected, **TOLERANCES)
    np.testing.assert_allclose(network.score_batch(batch).phrase_logits, expected, **TOLERANCES)
    for name, gradient in gradients.items():
        np.testing.assert_allclose(tf.convert_to_tensor(gradient), expected_gradients[name], **TOLERANCES, err_msg=name)


@pytest.mark.parametrize("settings", [GRU, *(RNN | {"activation": f} for f in ("tanh", "sigmoid", "relu"))], ids=str)
def test_sequence_cell_matches_reference_from_nonzero_state(settings):
    network, weights = build_random_network(**settings)
    cell = network.encoder.rnn.cell
    x, h = (tf.constant(np.random.default_rng(2).normal(size=(4, size)), tf.float32) for size in (5, 3))
    expected = numpy_reference.SEQUENCE_CELLS[settings["model"]](weights, x, h, settings.get("activation"))
    np.testing.assert_allclose(cell.compute_next_state(h, cell.project_inputs(x)), expected, **TOLERANCES)


@pytest.mark.parametrize("settings", [RECURSIVE, TREE_BIGRU_ATTENTION, GRU], ids=str)
def test_network_scores_are_independent_of_batch(settings):
    network, _ = build_random_network(**settings)
    batch_scores = network.score_batch(build_batch(network))
    tree_scores = [network.score_batch(build_batch(network, [brackets])) for brackets in BRACKETS]
    for field in ("text_logits", "phrase_logits", "attention"):
        expected = np.concatenate([getattr(scores, field) for scores in tree_scores])
        np.testing.assert_allclose(getattr(batch_scores, field), expected, **TOLERANCES)


@pytest.mark.parametrize(
    ("settings", "expected_count"),
    [({}, 7_323_005), ({"attention": True}, 7_413_605), ({"model": "tree_bigru"}, 8_135_405)],
)
def test_parameter_count_matches_paper(settings, expected_count):
    vocabulary = list(map(str, range(21_702)))
    assert build_network(vocabulary, embedding_size=300, hidden_size=300, **settings).count_params() == expected_count


@pytest.mark.parametrize("settings", [RECURSIVE, TREE_GRU, RECURSIVE | {"drop_leaves_only": True}, GRU, RNN], ids=str)
def test_inference_scales_by_survival_probability(settings):
    network, weights = build_random_network(**settings, survival_prob=0.6)
    logits = network.score_batch(build_batch(network)).phrase_logits
    np.testing.assert_allclose(logits, compute_expected_logits(network, weights), **TOLERANCES)
