"""Trees as levels of rows."""

import nltk
import numpy as np
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from sentiment_tf.ops.forest import Forest
from sentiment_tf.ops.spans import compute_depths
from sentiment_tf.trees import from_nltk
from tests.helpers.trees import NLTK_TREES


@given(st.lists(NLTK_TREES, min_size=1, max_size=4))
def test_forest_rows_rebuild_trees(trees):
    examples = list(map(from_nltk, trees))
    offsets = np.cumsum([0, *(len(example.tokens) for example in examples)])
    spans = np.concatenate([example.spans + offset for example, offset in zip(examples, offsets, strict=False)])
    forest = tf.nest.map_structure(np.asarray, Forest.from_spans(tf.constant(spans, tf.int32)))
    by_row = spans[np.argsort(forest.node_rows)]
    left = by_row[forest.child_rows[:, 0]]
    right = by_row[forest.child_rows[:, 1]]
    np.testing.assert_array_equal(by_row[forest.parent_rows], np.stack([left[:, 0], right[:, 1]], 1))
    np.testing.assert_array_equal(left[:, 1], right[:, 0])
    level = np.repeat(np.arange(len(forest.level_sizes)), forest.level_sizes)
    assert (level[forest.child_rows] == level[forest.parent_rows, None] + 1).all()
    depths = [len(path) for path in trees[0].treepositions() if isinstance(trees[0][path], nltk.Tree)]
    assert compute_depths(examples[0].spans).numpy().tolist() == depths
    assert sorted(forest.leaf_token_indices) == list(range(offsets[-1]))
