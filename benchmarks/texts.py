"""The treebank as raw text."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from nltk.tokenize.treebank import TreebankWordDetokenizer

from sentiment_tf.trees import read_trees


def read_sentences(path: Path) -> tuple[list[str], np.ndarray]:
    """Return the detokenized sentences of a file of trees, and their labels."""
    with path.open(encoding="utf-8") as lines:
        trees = list(read_trees(lines, str(path)))
    detokenizer = TreebankWordDetokenizer()
    return [detokenizer.detokenize(tree.tokens) for tree in trees], np.array([tree.label for tree in trees])


def write_lines(path: Path, lines: Iterable[str]) -> Path:
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path
