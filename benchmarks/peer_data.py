"""The treebank reader of the peers, whose environment does not have `sentiment_tf`."""

import re
from pathlib import Path

import numpy as np

WORD, LEFT, RIGHT, HEIGHT, LABEL, START, END = range(7)  # The columns of a tree's array.
NEUTRAL_LABEL = 2

type LabelledSequence = tuple[tuple[int, ...], int]  # Word ids and a binary label.


def read_trees(path: Path, word_ids: dict[str, int]) -> list[np.ndarray]:
    """Return each tree as a `[nodes, 7]` array in post-order. New words are added to `word_ids`."""
    trees = []
    for line in path.read_text(encoding="utf-8").split("\n"):
        rows: list[tuple[int, ...]] = []
        open_labels = []
        subtree_roots = []
        word_count = 0
        for label, word in re.findall(r"\((\d) (?:([^()]+)\))?|\)", line):
            if label and not word:
                open_labels.append(int(label))
                continue
            if word:
                word_id = word_ids.setdefault(word.lower(), len(word_ids))
                rows.append((word_id, 0, 0, 0, int(label), word_count, word_count + 1))
                word_count += 1
            else:
                right = subtree_roots.pop()
                left = subtree_roots.pop()
                height = 1 + max(rows[left][HEIGHT], rows[right][HEIGHT])
                rows.append((0, left, right, height, open_labels.pop(), rows[left][START], word_count))
            subtree_roots.append(len(rows) - 1)
        if rows:
            trees.append(np.array(rows))
    return trees


def extract_sequences(trees: list[np.ndarray], include_phrases: bool) -> list[LabelledSequence]:
    """Return the sentences of the binary task or, with `include_phrases`, its unique phrases."""
    labels = {}
    for tree in trees:
        if tree[-1, LABEL] == NEUTRAL_LABEL:
            continue
        words = tree[tree[:, HEIGHT] == 0, WORD].tolist()
        for label, start, end in (tree if include_phrases else tree[-1:])[:, LABEL:].tolist():
            if label != NEUTRAL_LABEL:
                labels[tuple(words[start:end])] = int(label > NEUTRAL_LABEL)
    return list(labels.items())


def sample_batches[Item](items: list[Item], batch_size: int, seed: int) -> list[list[Item]]:
    order = np.random.default_rng(seed).permutation(len(items))
    return [[items[index] for index in order[start : start + batch_size]] for start in range(0, len(items), batch_size)]
