"""Explanations and evaluations for a terminal."""

import io
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text
from rich.tree import Tree

from sentiment_tf.escaping import sanitize_text
from sentiment_tf.predictions import Phrase, Prediction
from sentiment_tf.views.key_phrases import KeyPhrase, select_key_phrases

MAX_TREE_PHRASE_LENGTH = 60
UNLIMITED_WIDTH = 10_000  # Disables wrapping, since the guides of a deep tree alone can fill a line.

# (exclusive upper bound of the score, style)
_SCORE_STYLES = ((-0.55, "bold red"), (-0.15, "red"), (0.15, "default"), (0.55, "green"), (2, "bold green"))


def create_text(text: str, style: str = "") -> Text:
    """Return `text` as one line in which neither escape sequences nor Rich markup take effect."""
    return Text(sanitize_text(text), style)


def format_explanation(prediction: Prediction, show_trees: bool = False) -> str:
    """Return the label, key phrases and aspects of `prediction`, and every phrase if `show_trees` is true."""
    output = io.StringIO()
    console = Console(
        file=output, force_terminal=Console().is_terminal, force_jupyter=False, highlight=False, width=UNLIMITED_WIDTH
    )
    if prediction["label"] is None or prediction["score"] is None:
        console.print(create_text(prediction.get("error", "(blank)"), "dim"), end="\n\n")
        return output.getvalue()
    phrases = select_key_phrases(prediction)
    heading = _format_sentiment(prediction["label"], prediction["score"])
    heading.stylize("bold")
    console.print(Text.assemble(heading, "  ", _bracket_phrases(prediction["text"], phrases)), soft_wrap=True)
    for phrase in phrases:
        role = "despite" if phrase.is_opposing else "because"
        console.print(_format_reason(role, phrase.text, phrase.label, phrase.score))
    for aspect in prediction.get("aspects", ()):
        evidence = create_text(f'  "{aspect["evidence"]["text"]}"', "dim")
        console.print(_format_reason("aspect", aspect["text"], aspect["label"], aspect["score"]) + evidence)
    for sentence in prediction["sentences"] if show_trees else ():
        console.print(_build_tree(sentence["phrases"]))
    console.print()
    return output.getvalue()


def _get_score_style(score: float) -> str:
    return next(style for upper_bound, style in _SCORE_STYLES if score < upper_bound)


def _format_sentiment(label: str, score: float) -> Text:
    return create_text(f"{label} {score:+z.2f}", _get_score_style(score))


def _bracket_phrases(text: str, phrases: Sequence[KeyPhrase]) -> Text:
    """Return `text` with `phrases` in square brackets, which are visible without colour."""
    bracketed = Text()
    offset = 0
    for phrase in sorted(phrases, key=lambda phrase: phrase.start):
        bracketed.append(create_text(text[offset : phrase.start]))
        bracketed.append(create_text(f"[{phrase.text}]", f"underline {_get_score_style(phrase.score)}"))
        offset = phrase.end
    return bracketed.append(create_text(text[offset:]))


def _format_reason(role: str, text: str, label: str, score: float) -> Text:
    return Text.assemble((f"  {role:<9}", "dim"), create_text(text), "  ", _format_sentiment(label, score))


def _build_tree(phrases: Sequence[Phrase]) -> Tree:
    ancestors = [Tree(_format_tree_node(phrases[0]), guide_style="dim")]
    for phrase in phrases[1:]:
        depth = phrase["depth"]
        ancestors[depth:] = [ancestors[depth - 1].add(_format_tree_node(phrase))]
    return ancestors[0]


def _format_tree_node(phrase: Phrase) -> Text:
    text = phrase["text"]
    if len(text) > MAX_TREE_PHRASE_LENGTH and phrase["depth"]:
        text = f"{text[: MAX_TREE_PHRASE_LENGTH // 2]} … {text[-MAX_TREE_PHRASE_LENGTH // 2 :]}"
    return Text.assemble(
        create_text(f"{text}  ", _get_score_style(phrase["score"])),
        _format_sentiment(phrase["label"], phrase["score"]),
        ("" if phrase["attention"] is None else f"  attention {phrase['attention']:.0%}", "dim"),
        ("  turns" if phrase["turns"] else "", "bold yellow"),
    )


def print_evaluation(metrics: Mapping[str, Any]) -> None:
    """Print the object that `evaluate --format=json` outputs as tables."""
    example_count_key = "aspects" if "aspect_accuracy" in metrics else "sentences"
    metric_rows = (  # (heading, key of the value, key of the count)
        ("Bracket F1", "bracket_f1", "sentences"),
        ("Root accuracy", "root_accuracy", "sentences"),
        ("Macro-F1", "macro_f1", example_count_key),
        ("Binary accuracy", "binary_accuracy", "binary_sentences"),
        ("All-node accuracy", "node_accuracy", "nodes"),
        ("Calibration error", "calibration_error", example_count_key),
        ("Aspect polarity", "aspect_accuracy", "aspects"),
        ("Aspect span F1", "span_f1", "aspects"),
        ("Evidence overlap", "evidence_overlap", "aspects"),
    )
    _print_table(
        ["", "Value", "Count"],
        (
            [heading, metrics[value_key], metrics[count_key]]
            for heading, value_key, count_key in metric_rows
            if metrics.get(value_key) is not None
        ),
    )
    if "classes" in metrics:
        class_names = list(metrics["classes"])
        _print_table(
            ["Class", "Precision", "Recall", "F1", "Count"],
            ([name, *row.values()] for name, row in metrics["classes"].items()),
        )
        _print_table(
            ["True \\ predicted", *class_names],
            ([name, *row] for name, row in zip(class_names, metrics["confusion"], strict=True)),
        )
    if "by_length" in metrics:
        _print_table(
            ["Words in phrase" if "nodes" in metrics else "Words in text", "Accuracy", "Count"],
            ([row["words"], row["accuracy"], row["count"]] for row in metrics["by_length"]),
        )


def _print_table(headings: Sequence[str], rows: Iterable[Sequence[str | float]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False)
    for index, heading in enumerate(headings):
        table.add_column(create_text(heading), justify="right" if index else "left")
    for row in rows:
        table.add_row(*(create_text(_format_cell(cell)) for cell in row))
    Console(highlight=False, width=UNLIMITED_WIDTH).print(table, "")


def _format_cell(cell: str | float) -> str:
    """Format an int as a count and a float as a percentage."""
    if isinstance(cell, str):
        return cell
    return f"{cell:,}" if isinstance(cell, int) else f"{cell:.1%}"
