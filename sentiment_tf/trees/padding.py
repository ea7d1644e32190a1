"""Trees as the padded arrays that the public layers and the export's `trees` signature take."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from sentiment_tf.trees.example import UNLABELLED, Example


class PaddedTrees(NamedTuple):
    words: np.ndarray  # [trees, max tokens] ids, padded with 0
    spans: np.ndarray  # [trees, max nodes, 2] in pre-order, padded with 0
    labels: np.ndarray  # [trees, max nodes] padded with -1; the root's is first


def pad_trees(trees: Sequence[Example], ids: Mapping[str, int]) -> PaddedTrees:
    """Return trees as arrays. Tokens are looked up in lower case, and one that `ids` lacks becomes 0."""
    max_token_count = max(len(tree.tokens) for tree in trees)
    words = np.zeros((len(trees), max_token_count), np.int32)
    spans = np.zeros((len(trees), 2 * max_token_count - 1, 2), np.int32)
    labels = np.full(spans.shape[:2], UNLABELLED, np.int32)
    for index, tree in enumerate(trees):
        words[index, : len(tree.tokens)] = [ids.get(token.lower(), 0) for token in tree.tokens]
        spans[index, : len(tree.spans)] = tree.spans
        labels[index, : len(tree.spans)] = tree.phrase_labels
    return PaddedTrees(words, spans, labels)
