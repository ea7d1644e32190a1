"""Keras layers over trees and sequences, for use in any Keras model."""

from sentiment_tf.layers.attention import StructuralAttention
from sentiment_tf.layers.base import Projection
from sentiment_tf.layers.sequence_cells import GRUCell, RNNCell, SequenceCell
from sentiment_tf.layers.sequence_rnn import SequenceRNN
from sentiment_tf.layers.tree_cells import RecursiveCell, TreeCell, TreeGRUCell, TreeLSTMCell
from sentiment_tf.layers.tree_rnn import TreeBiGRU, TreeGRU, TreeRNN

__all__ = [
    "GRUCell",
    "Projection",
    "RNNCell",
    "RecursiveCell",
    "SequenceCell",
    "SequenceRNN",
    "StructuralAttention",
    "TreeBiGRU",
    "TreeCell",
    "TreeGRU",
    "TreeGRUCell",
    "TreeLSTMCell",
    "TreeRNN",
]
