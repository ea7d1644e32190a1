"""Tiny networks with random weights, and a batch of random trees for them. Importing this starts TensorFlow."""

import numpy as np
import tensorflow as tf

from sentiment_tf.inference.preprocessing import encode_corpus
from sentiment_tf.models.weights import get_named_weights
from sentiment_tf.ops.random import RandomState
from tests.helpers.models import build_network
from tests.helpers.treebank import generate_random_brackets, parse_trees

VOCABULARY = ["", *(f"w{index}" for index in range(1, 10))]
BRACKETS = [generate_random_brackets(np.random.default_rng(size), size) for size in (6, 1, 9, 2, 4)]
TOLERANCES = {"rtol": 1e-4, "atol": 2e-5}


def build_random_network(**settings):
    """A network, and its weights by name."""
    network = build_network(VOCABULARY, **{"embedding_size": 5, "hidden_size": 3} | settings)
    rng = np.random.default_rng(0)
    for weight in network.weights:
        weight.assign(rng.normal(0, 0.5, weight.shape))
    return network, {name: tf.constant(weight.numpy()) for name, weight in get_named_weights(network).items()}


def build_batch(network, brackets=BRACKETS):
    return encode_corpus(parse_trees(*brackets), network.embedder).get_batch(tf.range(len(brackets)))


def create_random_state(dropout_rate=0.0, word_dropout=0.0):
    return RandomState(tf.constant([0, 0], tf.int64), dropout_rate, word_dropout)
