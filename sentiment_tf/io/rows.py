"""The row that every reader yields, and the options that every reader takes."""

import dataclasses
import datetime
import decimal
import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from sentiment_tf.logs import log
from sentiment_tf.trees.example import Example

type Cell = Any  # A JSON value.
type Header = dict[str, Sequence[str]]  # From each column's unique name to its cells in the header rows, if any.

INPUT_FORMATS = ("lines", "csv", "tsv", "jsonl", "json", "fasttext", "trees", "parquet", "xlsx")
SAMPLE_ROWS = 200  # The header and the columns are chosen from this many rows.
EXCEL_ERRORS = frozenset(("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"))


class ReadOptions(NamedTuple):
    """How to read a table. The string fields have flags of the same names. A column is a name or a 1-based number."""

    input_format: str = "auto"
    encoding: str = ""
    sheet: str = ""
    text_column: str = ""
    label_column: str = ""
    aspect_column: str = ""
    needs_labels: bool = False

    @classmethod
    def from_attributes(cls, settings: object) -> ReadOptions:
        """Return the options that parsed flags or a `DataConfig` hold. The rest keep their defaults."""
        return cls._make(getattr(settings, name, default) for name, default in cls._field_defaults.items())


@dataclasses.dataclass(slots=True)
class Row:
    """One row of any format. `apply_header` turns its `cells` into `fields`, and `assign_columns` sets the rest."""

    row_number: int  # As a spreadsheet shows it, header included. In JSON, Parquet and memory: the position, from 1.
    text: str = ""  # For a tree, its tokens. Before `assign_columns`, or with an `error`, the row as the file has it.
    error: str = ""  # Why the row can't be used, if it can't.
    cells: Sequence[Cell] = ()  # Of a delimited file or a sheet.
    line_offset: int = 0  # The number of line breaks inside earlier rows.
    fields: dict[str, Cell] = dataclasses.field(default_factory=dict)  # Every column but the text.
    header: Header = dataclasses.field(default_factory=dict)
    label: str = ""
    aspect: str | None = None  # None if the table has no aspect column.
    tree: Example | None = None

    @property
    def line_number(self) -> int:
        """The row's first line as a text editor shows it, which error messages cite."""
        return self.row_number + self.line_offset

    @property
    def content(self) -> str | Example:
        """The model's input."""
        return self.text if self.tree is None else self.tree


class RowCounter:
    """Counts rows by reason in constant memory, and logs each count with its first line numbers."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._counts: Counter[str] = Counter()
        self._first_lines: defaultdict[str, list[str]] = defaultdict(list)

    def count_row(self, reason: str, line_number: int) -> None:
        self._counts[reason] += 1
        if (count := self._counts[reason]) <= 6:
            self._first_lines[reason].append(str(line_number) if count < 6 else "...")

    def log_counts(self, verb: str = "skipped") -> None:
        for reason, count in self._counts.items():
            lines = ", ".join(self._first_lines[reason])
            log(f"{self._source}: {verb} {count:,} row{'s' * (count > 1)} {reason} (line {lines})")


def to_json_value(value: object) -> Cell:
    """Return `value` with dates as ISO strings, and with None for every library's missing value."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if type(value).__name__ in ("NAType", "NaTType"):  # Avoids importing pandas.
        return None
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat().removesuffix("T00:00:00")  # Excel stores a date as midnight.
    if isinstance(value, list | tuple):
        return [to_json_value(item) for item in value]
    if isinstance(value, dict):
        return {str(name): to_json_value(item) for name, item in value.items()}
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")
    if isinstance(value, decimal.Decimal):
        return format(value, "f")
    return to_json_value(value.tolist()) if hasattr(value, "tolist") else str(value)


def format_cell(cell: Cell) -> str:
    return "" if cell is None else str(cell)
