"""The dev split."""

from sentiment_tf.data.splits import split_off_dev
from tests.helpers.treebank import parse_trees


def test_split_off_dev_keeps_duplicates_together():
    trees = parse_trees(*(f"({n % 2} {word}{n})" for n in range(40) for word in ("food", "FOOD")))
    train, dev = ({tree.tokens[0].lower() for tree in split} for split in split_off_dev(trees, 0.2, seed=1))
    assert (len(train), len(dev), train & dev) == (32, 8, set())
