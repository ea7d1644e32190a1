"""Labelled aspects, from lists of spans or from a table with a row for each term."""

import copy
import re
from collections.abc import Iterator, Sequence

from sentiment_tf.data.dataset_types import AspectDataset, AspectLabel, TextDataset
from sentiment_tf.data.label_mapping import map_labels
from sentiment_tf.data.label_scale import ASPECT_SCALE
from sentiment_tf.data.labels import normalize_label
from sentiment_tf.errors import InputError, Setting
from sentiment_tf.io.rows import Cell, Row, RowCounter
from sentiment_tf.logs import log

# A row with the aspect's label, the first line of its text, and the aspect's span followed by those of its opinions.
type _Mention = tuple[Row, int, list[tuple[int, int]]]

MISSING_TERM_REASON = "whose term is not in the text; for topics that texts don't name, use summarize --categories"
_CONFLICT = "conflict"  # SemEval's fourth label, which its users leave out.
_MIN_TERM_FRACTION = 0.8  # A column of categories, such as food and price, also has many of its values in the texts.


def find_term_spans(text: str, terms: Sequence[str]) -> list[tuple[int, int]]:
    """Return the span of each term in `text`. A repeated term takes its next mention, and an absent one has no span.

    A mention is a whole word in any letter case or, if there is none, a word that starts with the term.
    """
    spans: list[tuple[int, int]] = []
    for term in filter(str.strip, terms):
        pattern = r"(?i)(?<!\w)" + r"\s+".join(map(re.escape, term.split()))
        matches = list(re.finditer(pattern + r"(?!\w)", text)) or re.finditer(pattern + r"\w*", text)
        spans += [match.span() for match in matches if match.span() not in spans][:1]
    return spans


def get_annotations(row: Row) -> list[Cell]:
    """Return the list in a row's `aspects` column, or an empty one."""
    lists = (cell for name, cell in row.fields.items() if type(cell) is list and name.strip().casefold() == "aspects")
    return next(lists, [])


def has_terms(rows: Sequence[Row]) -> bool:
    """Return whether the rows' aspects are words of their texts, and not categories."""
    found_count = sum(bool(row.aspect and row.aspect.strip().casefold() in row.text.casefold()) for row in rows)
    return found_count >= _MIN_TERM_FRACTION * len(rows)


def build_aspect_dataset(rows: Sequence[Row], source: str, classes: Sequence[str], has_spans: bool) -> AspectDataset:
    """Return a data set of rows that list the spans of all their aspects, or else of one row for each term."""
    annotations = (mention for row in rows for mention in _parse_annotations(row, source))
    if not (mentions := list(annotations if has_spans else _locate_terms(rows, source))):
        raise InputError(t"{source} has no aspect that is in its text; check {Setting('aspect_column')}")
    mapping = map_labels(TextDataset.from_rows([row for row, _, _ in mentions], source), ASPECT_SCALE, classes)
    aspects: dict[int, list[AspectLabel]] = {row.line_number: [] for row in rows if has_spans}
    for (_, line_number, spans), index in zip(mentions, mapping.class_indices, strict=True):
        aspects.setdefault(line_number, []).append(AspectLabel(*spans[0], mapping.groups[index][0], tuple(spans[1:])))
    texts = [row.text for row in rows if row.line_number in aspects]
    return AspectDataset(source, list(aspects), texts, list(aspects.values()), has_spans)


def _parse_annotations(row: Row, source: str) -> Iterator[_Mention]:
    for annotation in get_annotations(row):
        try:
            label = str(annotation["label"])
            pairs = [(annotation["start"], annotation["end"]), *(annotation.get("opinions") or ())]
            spans = [(int(start), int(end)) for start, end in pairs]
        except KeyError, TypeError, ValueError:
            spans = []
        if not (spans and all(0 <= start < end <= len(row.text) for start, end in spans)):
            raise InputError(f"{source}, line {row.line_number}: an aspect needs a label, start and end in its text")
        if normalize_label(label) != _CONFLICT:
            yield copy.replace(row, label=label), row.line_number, spans


def _locate_terms(rows: Sequence[Row], source: str) -> Iterator[_Mention]:
    log(f"{source}: each label is the sentiment towards its row's aspect")
    skipped_rows = RowCounter(source)
    terms_by_text: dict[str, list[str]] = {}
    first_line_numbers: dict[str, int] = {}
    for row in rows:
        terms = terms_by_text.setdefault(row.text, [])
        spans = find_term_spans(row.text, [*terms, row.aspect or ""])[len(terms) :]
        terms += [row.aspect or ""] * len(spans)
        if spans and normalize_label(row.label) != _CONFLICT:
            yield row, first_line_numbers.setdefault(row.text, row.line_number), spans
        else:
            skipped_rows.count_row(f"labelled {_CONFLICT}" if spans else MISSING_TERM_REASON, row.line_number)
    skipped_rows.log_counts()
