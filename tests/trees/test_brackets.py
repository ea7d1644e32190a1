"""Bracket notation, read and written."""

import nltk
import numpy as np
import pytest
from hypothesis import given

from sentiment_tf import InputError, limits
from sentiment_tf.trees import from_nltk, read_trees
from sentiment_tf.trees.brackets import format_tree, scan_trees
from sentiment_tf.trees.example import to_binary
from tests.helpers.cli import get_cli_error
from tests.helpers.treebank import parse_trees
from tests.helpers.trees import NLTK_TREES, format_chain_tree


@given(NLTK_TREES)
def test_bracket_notation_round_trips(tree):
    paths = [path for path in tree.treepositions() if isinstance(tree[path], nltk.Tree)]
    text = format_tree(
        (len(path), int(tree[path].label()), tree[path][0] if len(tree[path]) == 1 else None) for path in paths
    )
    (example,) = parse_trees(text)
    assert example.tokens == tree.leaves()
    assert example.phrase_labels.tolist() == [int(tree[path].label()) for path in paths]
    assert np.diff(example.spans)[:, 0].tolist() == [len(tree[path].leaves()) for path in paths]
    assert from_nltk(tree).spans.tolist() == example.spans.tolist()


@pytest.mark.parametrize(
    ("tree_text", "cause"),
    [
        ("(3 (Nice) (2 film))", "label from 0 to 4"),
        ("(7 odd)", "'7'"),
        ("(3 (3 Nice) (2 film)", "unclosed"),
        ("(3 Nice film)", "bare token 'film'"),
        ("(3 Nice))", "outside any tree"),
        (format_chain_tree(limits.MAX_TREE_LEAVES + 1), "5,000 leaves"),
        ("(2 " * 100_000, "nesting levels"),
    ],
    ids=lambda value: value[:20],
)
def test_invalid_tree_is_reported_with_its_line(tree_text, cause, tmp_path):
    path = tmp_path / "trees.txt"
    path.write_text(f"(2 fine)\n{tree_text}\n(2 (2 a) (2 b))\n")
    message = get_cli_error("evaluate", f"--data={path}")
    assert f"{path}, line 2" in message
    assert cause in message
    assert [isinstance(tree, str) for _, tree in scan_trees(path.read_text().splitlines())] == [False, True, False]


@pytest.mark.parametrize("indentation", ["", "  ", "\t"])
@pytest.mark.parametrize("invalid_tree", ["(7 (2 a)\n  (2 b))", "(3 (2 a)\n  (2 b)", "a title\n  and a subtitle"])
def test_scan_trees_resumes_after_invalid_tree(indentation, invalid_tree):
    lines = [indentation + line for line in [*invalid_tree.splitlines(), "(2 (2 c) (2 d))", "(4 e)"]]
    results = [(line_number, isinstance(tree, str)) for line_number, tree in scan_trees(lines)]
    assert results == [(1, True), (3, False), (4, False)]


def test_read_trees_continues_tree_at_unindented_leaf():
    (tree,) = read_trees(["(3", "(3 Nice)", "(2 film))"])
    assert tree.tokens == ["Nice", "film"]


def test_read_trees_binarizes():
    (tree,) = read_trees(["(4\n", "  (3 (1 a))\n", "  (2 b) (0 c))\n"])
    assert tree.spans.tolist() == [[0, 3], [0, 1], [1, 3], [1, 2], [2, 3]]
    assert tree.phrase_labels.tolist() == [4, 3, -1, 2, 0]
    with pytest.raises(InputError, match="line 1: unclosed"):
        list(read_trees(["(4\n", " (3 a)\n"]))


def test_to_binary_removes_neutral_labels():
    (binary_example,) = to_binary(parse_trees("(2 (4 a) (0 b))", "(1 (2 a) (3 b))"))
    assert (binary_example.label, binary_example.phrase_labels.tolist()) == (0, [0, -1, 1])


def test_treebank_has_published_counts(sst):
    with (sst / "test.txt").open(encoding="utf-8") as lines:
        trees = list(read_trees(lines))
    assert (len(trees), len(to_binary(trees)), sum(len(tree.spans) for tree in trees)) == (2210, 1821, 82_600)
