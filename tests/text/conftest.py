import functools

import numpy as np
import pytest
import tensorflow as tf

from sentiment_tf.text.normalizer import TextNormalizer
from sentiment_tf.text.tokenizer import tokenize_texts


def trace_tokenizer(**options):
    """Return a function from any number of texts to `Tokens` of NumPy arrays."""
    signature = [tf.TensorSpec([None], tf.string)]
    function = tf.function(functools.partial(tokenize_texts, **options), signature, autograph=False)
    return lambda *texts: tf.nest.map_structure(np.asarray, function(tf.constant(texts, tf.string)))


@pytest.fixture(scope="package")
def tokenize_raw():
    return trace_tokenizer()


@pytest.fixture(scope="package")
def tokenize():
    """The tokenizer with the bundled model's settings."""
    return trace_tokenizer(normalizer=TextNormalizer(), text_rules=True)
