"""Decoding of aspect tags."""

import numpy as np
import pytest
import tensorflow as tf

from sentiment_tf.layers.aspect_heads import decode_bio_spans


@pytest.mark.parametrize(
    ("tags", "sentence_starts", "expected_spans"),
    [
        ("OBIOB", [0], [[1, 3], [4, 5]]),
        ("BBI", [0], [[0, 1], [1, 3]]),
        ("OIIO", [0], [[1, 3]]),
        ("BIII", [0, 2], [[0, 2], [2, 4]]),
        ("OO", [0], []),
    ],
)
def test_decode_bio_spans(tags, sentence_starts, expected_spans):
    logits = 5 * np.eye(3, dtype=np.float32)[["OBI".index(tag) for tag in tags]]
    assert decode_bio_spans(logits, tf.constant(sentence_starts)).numpy().tolist() == expected_spans
