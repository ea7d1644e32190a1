"""A synthetic treebank."""

import random

from sentiment_tf.trees.brackets import read_trees

ADJECTIVES = {"awful": 0, "dreadful": 0, "dull": 1, "weak": 1, "long": 2, "new": 2, "fine": 3, "neat": 3, "superb": 4}
NOUNS = ["plot", "cast", "score", "ending", "script"]


def generate_tree(rng):
    word, label = rng.choice(list(ADJECTIVES.items()))
    phrase = f"({label} {word})"
    for _ in range(rng.choice([0, 0, 1, 2])):
        phrase = f"({label} (2 rather) {phrase})"
    if rng.random() < 0.2:
        label = [3, 3, 2, 1, 1][label]
        phrase = f"({label} (2 not) {phrase})"
    return f"({label} (2 (2 The) (2 {rng.choice(NOUNS)})) ({label} ({label} (2 is) {phrase}) (2 .)))"


def write_treebank(directory, sizes=(157, 40, 40)):
    rng = random.Random(0)
    for split, size in zip(("train", "dev", "test"), sizes, strict=True):
        (directory / f"{split}.txt").write_text("".join(generate_tree(rng) + "\n" for _ in range(size)))
    return directory


def generate_random_brackets(rng, leaf_count):
    """A tree of random shape and labels over the words w1 to w9."""
    if leaf_count == 1:
        return f"({rng.integers(5)} w{rng.integers(1, 10)})"
    left_count = rng.integers(1, leaf_count)
    label = rng.integers(5)
    children = [generate_random_brackets(rng, count) for count in (left_count, leaf_count - left_count)]
    return f"({label} {' '.join(children)})"


def parse_trees(*brackets):
    return list(read_trees(brackets))
