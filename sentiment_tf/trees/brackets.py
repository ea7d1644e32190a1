"""The treebank's bracket notation, read and written without recursion."""

import re
import sys
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from sentiment_tf import limits
from sentiment_tf.errors import InputError
from sentiment_tf.limits import find_text_error
from sentiment_tf.trees.example import FINE_CLASSES, UNLABELLED, Example

if TYPE_CHECKING:
    import nltk

# ASCII, because a no-break space belongs to its token.
_LEXEME = re.compile(r"[()]|[^\s()]+", re.ASCII)
_LABELS = {str(label): label for label in range(len(FINE_CLASSES))}
# Syntactic labels, such as ROOT, NP-SBJ, PRP$ and `,`, map to UNLABELLED.
_SYNTACTIC_LABEL = re.compile(r"-?[A-Z][-A-Z0-9$=|+]*|[^\w\s()]{1,2}")
_TREE_START = re.compile(
    rf"\s*\(\s*(\d\s*([^\s()]+\s*\)\s*$|$)|ROOT\s*$|"
    rf"(\d|[A-Z]+|)\s*\(\s*(\d\s|({_SYNTACTIC_LABEL.pattern})\s+(\(|\S+\))))",
    re.ASCII | re.MULTILINE,
)
_ESCAPES = {"-LRB-": "(", "-RRB-": ")", "\\/": "/", "\\*": "*"}
_ESCAPE_PATTERN = re.compile("|".join(map(re.escape, _ESCAPES)), re.IGNORECASE)

_UNCLOSED_MESSAGE = "unclosed '(' in the tree that starts on this line"


def unescape_token(token: str) -> str:
    """Return `token` with the escapes in `_ESCAPES` decoded."""
    return _ESCAPE_PATTERN.sub(lambda match: _ESCAPES[match[0].upper()], token)


def starts_with_tree(text: str) -> bool:
    """Return whether `text` starts with a bracketed tree, and not merely with a bracket."""
    return bool(_TREE_START.match(text[:1000]))


def read_trees(lines: Iterable[str], source: str = "trees") -> Iterator[Example]:
    """Yield the trees in `lines`, and raise InputError that names `source` at the first invalid one."""
    for line_number, tree in scan_trees(lines):
        if isinstance(tree, str):
            raise InputError(f"{source}, line {line_number}: {tree}")
        yield tree


def scan_trees(lines: Iterable[str]) -> Iterator[tuple[int, Example | str]]:
    """Yield each tree's first line number with the tree, or with an error message.

    A tree may span several lines. A line that is a whole tree of two or more nodes, and is indented no more than the
    current tree's first line, always starts a new tree, so an invalid tree does not invalidate the following ones.
    """
    parser = _BracketParser()
    first_line_number = 0
    tree_indentation = sys.maxsize
    is_skipping = False  # True in the remaining lines of an invalid tree.
    for line_number, line in enumerate(lines, 1):
        content = line.lstrip(" \t")
        indentation = len(line) - len(content)
        if is_skipping or parser.open_nodes:
            can_start_tree = indentation <= tree_indentation and (is_skipping or _is_whole_tree(line))
        else:
            can_start_tree = True
        if starts_tree := can_start_tree and content.startswith("("):
            tree_indentation = indentation
        if starts_tree and parser.open_nodes:
            yield first_line_number, _UNCLOSED_MESSAGE
            parser = _BracketParser()
        if is_skipping := is_skipping and not starts_tree:
            continue
        try:
            first_line_number = first_line_number if parser.open_nodes else line_number
            if error_message := find_text_error(line):
                raise InputError(error_message)
            trees = []
            for lexeme in _LEXEME.findall(line):
                if tree := parser.consume_lexeme(lexeme):
                    trees.append((first_line_number, tree))
                    parser = _BracketParser()
                    first_line_number = line_number
            yield from trees
        except InputError as error:
            yield line_number, str(error)
            parser = _BracketParser()
            is_skipping = True
    if parser.open_nodes:
        yield first_line_number, _UNCLOSED_MESSAGE


def _is_whole_tree(line: str) -> bool:
    return line.count("(") == line.count(")") > 1


class _TreeBuilder:
    """Builds a binary `Example` from nodes and tokens in pre-order."""

    def __init__(self) -> None:
        self.open_nodes: list[tuple[int, list[int]]] = []  # Each label and its children's starts.
        self.tokens: list[str] = []
        self._labels: dict[tuple[int, int], int] = {}

    def open_node(self, label: int) -> None:
        if len(self.tokens) >= limits.MAX_TREE_LEAVES or len(self.open_nodes) > limits.MAX_TREE_LEAVES:
            raise InputError(f"tree exceeds the limit of {limits.MAX_TREE_LEAVES:,} leaves or nesting levels")
        if self.open_nodes:
            self.open_nodes[-1][1].append(len(self.tokens))
        self.open_nodes.append((label, []))

    def add_token(self, token: str) -> None:
        self.open_nodes[-1][1].append(len(self.tokens))
        self.tokens.append(sys.intern(unescape_token(token)))

    def close_node(self) -> Example | None:
        """End a node, and return the tree if that was its root."""
        label, starts = self.open_nodes.pop()
        if not starts:
            raise InputError("expected a token or a child node before ')'")
        end = len(self.tokens)
        for start in starts[1:-1]:
            self._labels[start, end] = UNLABELLED
        if label == UNLABELLED:  # In a unary chain, the parent's label overrides the child's unless it is UNLABELLED.
            label = self._labels.get((starts[0], end), UNLABELLED)
        self._labels[starts[0], end] = label
        if self.open_nodes:
            return None
        spans = sorted(self._labels, key=lambda span: (span[0], -span[1]))
        labels = np.array([self._labels[span] for span in spans], np.int8)
        return Example(self.tokens, np.array(spans, np.int32), labels, label)


class _BracketParser(_TreeBuilder):
    """Checks that brackets, labels and words come in the notation's order."""

    _previous_lexeme_type = ")"

    def consume_lexeme(self, lexeme: str) -> Example | None:
        previous_type = self._previous_lexeme_type
        self._previous_lexeme_type = lexeme if lexeme in "()" else "word"
        if previous_type == "(" and lexeme == "(" and len(self.open_nodes) == 1:
            self.open_node(UNLABELLED)  # The Penn Treebank's root has no label.
        elif previous_type == "(":
            if lexeme not in _LABELS and not _SYNTACTIC_LABEL.fullmatch(lexeme):
                raise InputError(f"expected a label from 0 to 4 or a syntactic tag after '(', got {lexeme[:40]!r}")
            self.open_nodes[-1] = (_LABELS.get(lexeme, UNLABELLED), [])
            self._previous_lexeme_type = "label"
        elif lexeme == "(" and previous_type != "word":
            self.open_node(UNLABELLED)
        elif not self.open_nodes:
            raise InputError(f"found {lexeme[:40]!r} outside any tree")
        elif lexeme == ")":
            return self.close_node()
        elif previous_type == "label":
            self.add_token(lexeme)
        else:
            word = self.tokens[-1] if lexeme == "(" else lexeme
            raise InputError(f"expected '(LABEL token)', got the bare token {word[:40]!r}")
        return None


def format_tree(nodes: Iterable[tuple[int, int, str | None]]) -> str:
    """Return brackets for nodes in pre-order, each a depth, a label and, for a leaf, a word."""
    fragments = []
    open_count = 0
    for depth, label, token in nodes:
        fragments.append(f"{')' * (open_count - depth)} ({label}")
        open_count = depth + 1
        if token is not None:
            word = token.replace("(", "-LRB-").replace(")", "-RRB-")
            # NLTK takes a backslash before a bracket as an escape.
            fragments.append(f" {word} " if word.endswith("\\") else f" {word}")
    return "".join(fragments)[1:] + ")" * open_count


def from_nltk(tree: nltk.Tree) -> Example:
    """Return `tree`, of any arity, as a binary `Example`. Labels outside 0-4 become UNLABELLED."""
    builder = _TreeBuilder()
    stack = [tree]
    while True:
        node = stack.pop()
        if node is None:
            if example := builder.close_node():
                return example
        elif isinstance(node, str):
            builder.open_node(UNLABELLED)
            builder.add_token(node)
            builder.close_node()
        else:
            builder.open_node(_LABELS.get(str(node.label()), UNLABELLED))
            stack += [None, *reversed(node)]
