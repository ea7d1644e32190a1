"""Stochastic depth by deletion, against the masked equations."""

import nltk
import numpy as np
import pytest
import tensorflow as tf

from sentiment_tf.ops.stochastic_depth import drop_subtrees, drop_tokens
from tests.helpers import numpy_reference
from tests.helpers.numpy_reference import is_leaf
from tests.helpers.random_networks import (
    BRACKETS,
    TOLERANCES,
    VOCABULARY,
    build_batch,
    build_random_network,
    create_random_state,
)
from tests.helpers.treebank import parse_trees

EXAMPLES = parse_trees(*BRACKETS)


@pytest.mark.parametrize("model", ["gru", "rnn"])
def test_drop_tokens_matches_masked_equations(model):
    network, weights = build_random_network(model=model, survival_prob=0.5)
    keep_masks = [np.random.default_rng(3).random(len(example.tokens)) < 0.5 for example in EXAMPLES]
    keep_masks[2][:] = False  # A sequence that loses every token.
    batch = drop_tokens(build_batch(network), np.concatenate(keep_masks))
    assert len(batch.ids) == sum(map(np.sum, keep_masks))
    expected = [
        numpy_reference.compute_sequence_logits(weights, network.model_config, example.tokens, VOCABULARY, keep_mask)
        for example, keep_mask in zip(EXAMPLES, keep_masks, strict=True)
    ]
    logits = network.score_batch(batch, create_random_state()).text_logits
    np.testing.assert_allclose(logits, np.concatenate(expected), **TOLERANCES)


def test_batch_without_tokens_has_zero_recurrent_gradient():
    network, weights = build_random_network(model="gru")
    batch = build_batch(network)
    batch = drop_tokens(batch, np.zeros(len(batch.ids), bool))
    with tf.GradientTape() as tape:
        logits = network.score_batch(batch, create_random_state()).phrase_logits
    np.testing.assert_allclose(logits, np.broadcast_to(weights["head.bias"], logits.shape))
    assert not tape.gradient(logits, network.encoder.rnn.cell.recurrent.kernel.value).numpy().any()


@pytest.mark.parametrize("leaves_only", [False, True])
@pytest.mark.parametrize(("model", "skip_activation"), [("recursive", tf.nn.relu), ("tree_gru", tf.identity)])
@pytest.mark.parametrize("seed", range(2))
def test_drop_subtrees_matches_masked_equations(model, skip_activation, leaves_only, seed):
    network, weights = build_random_network(model=model, hidden_size=5, survival_prob=0.5)
    batch = build_batch(network)
    trees = list(map(nltk.Tree.fromstring, BRACKETS))
    survives, keeps_left = np.random.default_rng(seed).random((2, len(batch.spans))) < 0.5
    node_indices = {id(node): index for index, node in enumerate(node for tree in trees for node in tree.subtrees())}
    compute_state = numpy_reference.TREE_CELLS[model]

    def visit_node(node):
        """The node's state, and the remaining nodes of its subtree in pre-order."""
        if is_leaf(node):
            return compute_state(weights, numpy_reference.embed_token(weights, node[0], VOCABULARY), []), [node]
        children = list(map(visit_node, node))
        keepable_indices = [index for index in (0, 1) if not leaves_only or is_leaf(node[1 - index])]
        if survives[node_indices[id(node)]] or not keepable_indices:
            (left_state, left_nodes), (right_state, right_nodes) = children
            return compute_state(weights, None, [left_state, right_state]), [node, *left_nodes, *right_nodes]
        state, nodes = children[keepable_indices[0 if keeps_left[node_indices[id(node)]] else -1]]
        return skip_activation(state), [node, *nodes]

    batch = drop_subtrees(batch, survives, keeps_left, leaves_only)
    expected_nodes = [node for tree in trees for node in visit_node(tree)[1]]
    labels = [
        EXAMPLES[text_index].phrase_labels[node_index]
        for text_index, node_index in zip(batch.text_indices, batch.node_indices, strict=True)
    ]
    assert labels == [int(node.label()) for node in expected_nodes]
    assert len(batch.ids) == sum(map(is_leaf, expected_nodes))
    inner_indices = [index for index, node in enumerate(expected_nodes) if not is_leaf(node)]
    expected_states = tf.concat([visit_node(expected_nodes[index])[0] for index in inner_indices], 0)
    logits = network.score_batch(batch, create_random_state()).phrase_logits.numpy()
    expected = numpy_reference.apply_projection(weights, "head", expected_states)
    np.testing.assert_allclose(logits[inner_indices], expected, **TOLERANCES)


@pytest.mark.parametrize("model", ["tree_gru", "gru"])
@pytest.mark.parametrize("survival_prob", [1.0, 0.5])
def test_encoder_drops_tokens_only_below_survival_probability_one(model, survival_prob):
    network, _ = build_random_network(model=model, survival_prob=survival_prob)
    batch = build_batch(network)
    remaining_count = len(network.encoder.apply_stochastic_depth(batch, create_random_state()).ids)
    assert (remaining_count == len(batch.ids)) == (survival_prob == 1)
