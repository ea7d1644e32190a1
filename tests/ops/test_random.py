"""Dropout."""

import numpy as np
import pytest
import tensorflow as tf

from tests.helpers.random_networks import create_random_state


def test_dropout_preserves_mean_and_drops_at_its_rate():
    outputs = create_random_state(dropout_rate=0.25).apply_dropout(tf.ones([400, 301])).numpy()
    assert np.unique(outputs).tolist() == pytest.approx([0, 4 / 3])
    assert (outputs == 0).mean() == pytest.approx(0.25, abs=0.005)


def test_dropout_masks_depend_only_on_seed_and_call_order():
    def sample_masks():
        random_state = create_random_state(dropout_rate=0.5)
        return [random_state.apply_dropout(tf.ones([4, 16])).numpy().tolist() for _ in range(2)]

    masks = sample_masks()
    assert masks[0] != masks[1]
    assert sample_masks() == masks


def test_word_dropout_zeroes_all_subwords_of_a_token():
    ids = create_random_state(word_dropout=0.2).apply_word_dropout(tf.tile([[3, 7]], [5000, 1])).numpy()
    assert np.unique(ids, axis=0).tolist() == [[0, 0], [3, 7]]
    assert (ids[:, 0] == 0).mean() == pytest.approx(0.2, abs=0.02)
