"""The poolers against their equations."""

import numpy as np
import tensorflow as tf
from scipy.special import softmax

from sentiment_tf.layers.poolers import SentenceStates
from tests.helpers.random_networks import TOLERANCES, build_random_network

STATES, MEAN_STATES, LOGITS = (
    np.random.default_rng(seed).normal(size=(6, size)).astype(np.float32) for seed, size in enumerate((3, 3, 5))
)
SENTENCES = SentenceStates(*map(tf.constant, (STATES, MEAN_STATES, LOGITS, [0, 0, 0, 1, 3, 3])))  # Text 2 is empty.


def test_mean_pooler_downweights_neutral_sentences():
    network, _ = build_random_network()
    text_states, sentence_weights = network.pooler.pool_sentences(SENTENCES, 4, None)
    expected_weights = 1.01 - softmax(LOGITS[:3], 1)[:, 2]
    expected_weights /= expected_weights.sum()
    np.testing.assert_allclose(sentence_weights[:4], [*expected_weights, 1], **TOLERANCES)
    np.testing.assert_allclose(text_states[:3], [expected_weights @ STATES[:3], STATES[3], np.zeros(3)], **TOLERANCES)


def test_attention_pooler_matches_equations():
    network, weights = build_random_network(pooler="attention")
    text_states, sentence_weights = network.pooler.pool_sentences(SENTENCES, 4, None)

    def apply_projection(name, inputs):
        return inputs @ weights[f"pooler.{name}.kernel"].numpy() + weights[f"pooler.{name}.bias"].numpy()

    for text_index, rows in ((0, slice(0, 3)), (3, slice(4, 6))):
        h = STATES[rows]
        m = MEAN_STATES[rows]
        padded = np.pad(h, [(1, 1), (0, 0)])
        distances = np.stack([np.arange(len(h)), np.arange(len(h))[::-1]], 1)
        window = np.hstack([padded[:-2], h, padded[2:], m, 1 / (1 + distances), np.exp(-distances / 6)])
        c = h + apply_projection("in_context", np.maximum(apply_projection("neighbours", window), 0))
        context = weights["pooler.attention.context"].numpy()[:, 0]
        a = softmax(np.tanh(apply_projection("attention.project", c)) @ context)
        t = a @ c
        hidden = np.maximum(apply_projection("overview", np.hstack([t, c.mean(0), m.mean(0)])), 0)
        np.testing.assert_allclose(text_states[text_index], t + apply_projection("verdict", hidden), **TOLERANCES)
        np.testing.assert_allclose(sentence_weights[rows], a, **TOLERANCES)
    np.testing.assert_array_equal(text_states[1], STATES[3])
