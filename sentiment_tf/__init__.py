"""Sentiment analysis that reads a sentence's structure.

Importing the package changes no setting and does not import TensorFlow; the first call of `load` or `train` does.
"""

from sentiment_tf.api import load, train
from sentiment_tf.errors import InputError

__all__ = ["InputError", "load", "train"]
