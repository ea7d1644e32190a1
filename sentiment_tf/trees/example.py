"""The record for one parsed text."""

from typing import NamedTuple

import numpy as np

UNLABELLED = -1
FINE_CLASSES = ("very negative", "negative", "neutral", "positive", "very positive")
BINARY_CLASSES = ("negative", "positive")


class Example(NamedTuple):
    """A text as one binary tree for each sentence, with whatever labels it has.

    `spans` gives each node's first token and one past its last, in pre-order, a tree after another.
    `(1 (2 not) (3 good))` has spans `[[0, 2], [0, 1], [1, 2]]`, phrase labels `[1, 2, 3]` and label 1.
    """

    tokens: list[str]
    spans: np.ndarray  # [nodes, 2] int32
    phrase_labels: np.ndarray  # [nodes] int8
    label: int
    # [aspects, 5] int32: the span, the polarity from 0 to 2, and the span of the opinion, which may be empty.
    aspects: np.ndarray | None = None

    def compute_root_mask(self) -> np.ndarray:
        return compute_root_mask(self.spans)

    def remap_labels(self, mapping: np.ndarray) -> Example:
        """Return a copy in which class `k` is `mapping[k]`. The mapping's last entry must be `UNLABELLED`."""
        return self._replace(phrase_labels=mapping[self.phrase_labels], label=int(mapping[self.label]))


def compute_root_mask(spans: np.ndarray) -> np.ndarray:
    """Return a `[nodes]` mask of the `[nodes, 2]` spans that are whole sentences."""
    starts, ends = spans.T
    return starts >= np.maximum.accumulate(np.append(0, ends))[:-1]


def to_binary(examples: list[Example]) -> list[Example]:
    """Return five-class examples as two-class ones, without neutral texts or labels on neutral phrases."""
    mapping = np.array([0, 0, UNLABELLED, 1, 1, UNLABELLED], np.int8)
    return [example.remap_labels(mapping) for example in examples if mapping[example.label] != UNLABELLED]
