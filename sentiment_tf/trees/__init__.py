"""Labelled binary trees: their record, their bracket notation, and the files that hold them."""

from sentiment_tf.trees.brackets import from_nltk, read_trees
from sentiment_tf.trees.example import Example
from sentiment_tf.trees.padding import pad_trees

__all__ = ["Example", "from_nltk", "pad_trees", "read_trees"]
