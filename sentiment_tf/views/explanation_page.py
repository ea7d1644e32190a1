"""Explanations as one HTML page that needs no script and no other file."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from sentiment_tf.predictions import Phrase, Prediction
from sentiment_tf.views.html import Highlight, TextRun, render_template, split_runs
from sentiment_tf.views.key_phrases import KeyPhrase, get_class_polarities, get_score_polarity, select_key_phrases

# Tree layout, in pixels.
ROW_HEIGHT = 22
TARGET_TREE_WIDTH = 220
MIN_LEVEL_WIDTH = 12
MAX_LEVEL_WIDTH = 32
MARGIN = 14
CHARACTER_WIDTH = 9

MAX_WORD_LENGTH = 24


class _Node(NamedTuple):
    phrase: Phrase
    height: int  # 0 for a leaf.
    y: int


class _TreeLayout(NamedTuple):
    path: str  # The SVG path of all branches.
    nodes: list[tuple[int, int, Phrase]]  # (x, y, phrase)
    width: int
    height: int


def render_explanation_page(predictions: Iterable[Prediction], all_trees: bool = False) -> Iterator[str]:
    """Yield the page's chunks while consuming `predictions`.

    It draws the trees of the sentences that have a key phrase, or every tree if `all_trees` is true.
    """
    return render_template(
        "explanation_page.html",
        "explanation.css",
        predictions=predictions,
        all_trees=all_trees,
        max_word_length=MAX_WORD_LENGTH,
        select_key_phrases=select_key_phrases,
        get_score_polarity=get_score_polarity,
        get_class_polarities=get_class_polarities,
        sum_polarity_probabilities=_sum_polarity_probabilities,
        split_text_runs=_split_text_runs,
        compute_tree_layout=_compute_tree_layout,
    )


def _sum_polarity_probabilities(probabilities: dict[str, float]) -> dict[str, float]:
    """Return the total probability of each polarity's classes, from negative to positive."""
    totals = defaultdict[str, float](float)
    for name, polarity in get_class_polarities(probabilities).items():
        totals[polarity] += probabilities[name]
    return dict(totals)


def _split_text_runs(prediction: Prediction, phrases: Sequence[KeyPhrase]) -> list[TextRun]:
    highlights = [Highlight(phrase.start, phrase.end, phrase.polarity) for phrase in phrases]
    aspect_spans = [(aspect["start"], aspect["end"]) for aspect in prediction.get("aspects", ())]
    return split_runs(prediction["text"], highlights, aspect_spans)


def _compute_tree_layout(phrases: Sequence[Phrase]) -> _TreeLayout:
    """Lay out the pre-order `phrases` with a row for each leaf, so that a long sentence grows vertically."""
    words = [phrase["text"][:MAX_WORD_LENGTH] for phrase in phrases if phrase["token"] is not None]
    nodes = []
    branches = []
    stack: list[_Node] = []
    row_index = len(words)
    for phrase in reversed(phrases):
        if phrase["token"] is None:
            upper = stack.pop()
            lower = stack.pop()
            node = _Node(phrase, 1 + max(upper.height, lower.height), (upper.y + lower.y) // 2)
            branches.append((node, upper, lower))
        else:
            row_index -= 1
            node = _Node(phrase, 0, MARGIN + row_index * ROW_HEIGHT)
        stack.append(node)
        nodes.append(node)
    root_height = nodes[-1].height
    level_width = min(MAX_LEVEL_WIDTH, max(TARGET_TREE_WIDTH // max(root_height, 1), MIN_LEVEL_WIDTH))
    x = [MARGIN + (root_height - height) * level_width for height in range(root_height + 1)]
    return _TreeLayout(
        path="".join(
            f"M{x[upper.height]} {upper.y}H{x[parent.height]}V{lower.y}H{x[lower.height]}"
            for parent, upper, lower in branches
        ),
        nodes=[(x[node.height], node.y, node.phrase) for node in nodes],
        width=x[0] + 2 * MARGIN + CHARACTER_WIDTH * (max(map(len, words)) + 2),
        height=len(words) * ROW_HEIGHT + MARGIN,
    )
