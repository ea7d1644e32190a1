"""Read and check every row before the model runs: its text, group, date and rating."""

import contextlib
import dataclasses
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator

from sentiment_tf.errors import InputError, Setting
from sentiment_tf.inference.base_predictor import validate_input
from sentiment_tf.io.columns import ColumnLookup
from sentiment_tf.io.rows import Cell, Row
from sentiment_tf.summary.database import StoredRow, SummaryDatabase, open_database
from sentiment_tf.summary.dates import DateColumn
from sentiment_tf.summary.periods import Timeline, build_timeline
from sentiment_tf.summary.ratings import RatingColumn

MAX_GROUPS = 5_000
BLANK_GROUP = "(blank)"
BLANK_TEXT_MESSAGE = "the text is blank"
MAX_SKIP_REASONS = 5
MAX_NON_ANSWER_LENGTH = 40

_ID_COLUMN_PATTERN = re.compile(r"(review|comment|response|ticket|tweet)?[ _-]?id", re.IGNORECASE)
_NON_ANSWER_PATTERN = re.compile(
    r"""[-\s.,_?!/\\()\[\]<>"'#–—…]*
    (?: n[./\\ ]{0,3}a | nil | null | nan | none | no | nope | nah | x+ | blank | empty | skip | idk | unsure
      | not\ (?:applicable|sure|really|at\ (?:this|the)\ (?:time|moment))
      | (?:i\ )?(?:don['’]?t|do\ not)\ know
      | no,?\ (?:(?:further|other|more|additional)\ )?
        (?:comments?|answer|response|feedback|opinion|suggestions?|idea|thanks|thank\ you)
      | (?:nothing|none)(?:\ (?:else|more|further|really))?
        (?:\ (?:to\ (?:add|say|report)|at\ (?:this|the)\ (?:time|moment)|comes\ to\ mind))?
      | (?:see|same\ as|as)\ above
    )? [-\s.,_?!/\\()\[\]<>"'–—…]*""",
    re.IGNORECASE | re.VERBOSE,
)


class SkippedRows:
    """Counts the rows that get no prediction, by reason."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._first_row_numbers: dict[str, int] = {}

    def add_row(self, reason: str, row_number: int) -> None:
        if reason not in self._counts and len(self._counts) >= MAX_SKIP_REASONS:
            reason = "other reasons"
        self._counts[reason] += 1
        self._first_row_numbers[reason] = min(row_number, self._first_row_numbers.get(reason, row_number))

    def format_notes(self) -> list[str]:
        notes = []
        for reason, count in self._counts.most_common():
            row_number = self._first_row_numbers[reason]
            rows = f"row {row_number}" if count == 1 else f"{count:,} rows, the first of them row {row_number}"
            notes.append(f"Left out {rows}: {reason.rstrip('.')}.")
        return notes


@dataclasses.dataclass
class SummaryDataset:
    """The stored rows, and what is known of their columns. A column name is empty if it was not requested."""

    database: SummaryDatabase
    by: str
    date_column: str
    rating_column: str
    group_names: list[str] = dataclasses.field(default_factory=list)
    field_names: list[str] = dataclasses.field(default_factory=list)  # Every column but the text.
    timeline: Timeline | None = None
    skipped_rows: SkippedRows = dataclasses.field(default_factory=SkippedRows)
    notes: list[str] = dataclasses.field(default_factory=list)


@contextlib.contextmanager
def open_dataset(
    rows: Iterable[Row],
    by: str = "",
    date_column: str = "",
    date_order: str = "auto",
    rating_column: str = "",
    keep_fields: bool = False,
) -> Iterator[SummaryDataset]:
    """Yield the stored `rows`, which last for the block. A table of mentions needs `keep_fields`."""
    dates = DateColumn(date_column, date_order)
    with open_database() as database:
        dataset = SummaryDataset(database, by, date_column, rating_column)
        _store_rows(dataset, rows, dates, keep_fields)
        if date_column:
            dataset.notes += dates.resolve_orders()
            if text_counts := database.parse_dates(dates.get_ordinal):
                dataset.timeline = build_timeline(text_counts, dates.finest_unit)
                database.assign_periods(dataset.timeline.period_indices)
        yield dataset


def is_non_answer(text: str) -> bool:
    """Return whether `text` only declines to answer, as `N/A`, `-` and `no comment` do."""
    text = text.strip()
    return 0 < len(text) <= MAX_NON_ANSWER_LENGTH and bool(_NON_ANSWER_PATTERN.fullmatch(text))


def _store_rows(dataset: SummaryDataset, rows: Iterable[Row], dates: DateColumn, keep_fields: bool) -> None:
    group_lookup = ColumnLookup("by", dataset.by)
    date_lookup = ColumnLookup("date_column", dataset.date_column)
    rating_lookup = ColumnLookup("rating_column", dataset.rating_column)
    groups = _GroupColumn(dataset.by)
    ratings = RatingColumn(dataset.rating_column)
    field_names: dict[str, None] = {}
    non_answer_count = 0
    for row_index, row in enumerate(rows):
        date = _format_cell(date_lookup.get_cell(row))
        dates.add_cell(date, row.row_number)
        error = row.error or _find_text_error(row.text)
        is_declined = not row.error and is_non_answer(row.text)
        text = None if error or is_declined else row.text
        rating = _format_cell(rating_lookup.get_cell(row))
        stored_row = StoredRow(
            row_index,
            row.row_number,
            _format_cell(next((cell for name, cell in row.fields.items() if _ID_COLUMN_PATTERN.fullmatch(name)), None)),
            groups.add_cell(_format_cell(group_lookup.get_cell(row))),
            date,
            None if text is None else ratings.add_cell(rating, row.row_number),
            is_declined,
        )
        if error:
            dataset.skipped_rows.add_row(error, row.row_number)
        dataset.database.add_row(stored_row, text, row.fields if keep_fields else None)
        non_answer_count += stored_row.is_non_answer
        if keep_fields:
            field_names.update(dict.fromkeys(row.fields))
    if not dataset.database.count_texts():
        notes = [f"{non_answer_count:,} of the rows only decline to answer."] if non_answer_count else []
        raise InputError(" ".join(["There is no text to summarize.", *notes, *dataset.skipped_rows.format_notes()[:1]]))
    for lookup in (group_lookup, date_lookup, rating_lookup):
        lookup.check_found()
    if dataset.rating_column:
        dataset.notes += ratings.check_cells()
    dataset.group_names = groups.get_names()
    dataset.field_names = list(field_names)


def _find_text_error(text: str) -> str:
    """Return why the model can't take `text`, or an empty string."""
    try:
        validate_input(text)
    except InputError as error:
        return str(error)
    return "" if text.strip() else BLANK_TEXT_MESSAGE


class _GroupColumn:
    """Values that differ only in letter case or spacing are one group, which takes its most frequent spelling."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._indices: dict[str, int] = {}
        self._spelling_counts: list[Counter[str]] = []

    def add_cell(self, cell: str) -> int:
        """Return the cell's group index."""
        group_name = cell or BLANK_GROUP
        key = " ".join(unicodedata.normalize("NFC", group_name).casefold().split())
        if key not in self._indices:
            if len(self._indices) == MAX_GROUPS:
                raise InputError(
                    t"{Setting('by')}: {self._name!r} has more than {MAX_GROUPS:,} distinct values; "
                    t"name a column whose values repeat"
                )
            self._indices[key] = len(self._indices)
            self._spelling_counts.append(Counter())
        self._spelling_counts[self._indices[key]][group_name] += 1
        return self._indices[key]

    def get_names(self) -> list[str]:
        return [counts.most_common(1)[0][0] for counts in self._spelling_counts]


def _format_cell(cell: Cell) -> str:
    """Return `cell` as a spreadsheet shows it. A data frame holds 4 as 4.0, and an empty cell as NaN."""
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return ""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return str(cell).strip().encode(errors="backslashreplace").decode()
