"""Column names, and the lookup behind every flag that names a column."""

import re
from collections.abc import Sequence

from sentiment_tf.errors import InputError, Setting
from sentiment_tf.io.rows import Cell, Header, Row

TEXT_NAMES = {
    "text", "sentence", "review", "reviews", "reviewtext", "reviewbody", "comment", "comments", "body", "content",
    "phrase", "tweet", "message", "feedback", "openendedresponse",
}  # fmt: skip

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_DATE = rf"\d+[-/.]\d+[-/.]\d+[ T]\d+:\d\d.{{0,16}}|(\w+,? )?{_MONTH}\.? (\d+,? )?\d{{4}}( \d.*)?"
_LABEL = r"(\d - )?(very )?(pos|neg|positive|negative|neutral|(dis|un)?satisfied)|yes|no|maybe|true|false|n/?a"
_VALUE = re.compile(rf"(?=.*\d)[\d\W_]+|{_DATE}|{_LABEL}", re.IGNORECASE)
_SENTENCE = r".*(\w{4}|\s\w+|\W)[.!]"  # Not an abbreviation such as `Nr.`
_OPINION_WORD = r"great|good|nice|love\w*|excellent|bad|poor|awful|terrible|very|not|was|were|i|we"
_OPINION = rf"(?!wh|how\b|please)[^?]*\b({_OPINION_WORD})\b[^?]*"  # Not a survey's question.
_PROSE = re.compile(f"{_SENTENCE}|{_OPINION}", re.IGNORECASE | re.DOTALL)


def is_value(cell: Cell) -> bool:
    """Return whether `cell` is a number, a date or a label, as opposed to a text or a column name."""
    return bool(_VALUE.fullmatch(str(cell).strip()[:100]))


def is_prose(text: str) -> bool:
    """Return whether `text` is a sentence or an opinion, as opposed to a column name."""
    return bool(_PROSE.fullmatch(text.strip()[-200:]))


def normalize_column_name(name: Cell) -> str:
    """Return one spelling for `Review Text`, `review_text` and `reviewText`."""
    return re.sub(r"[\W_]", "", str(name)[:500].casefold())


def split_words(name: str) -> list[str]:
    """Return the lower-case words of `ResponseId`, `review_text` or `Any comments?`, or `[""]` if there are none."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:500]).casefold()) or [""]


def build_header(columns: Sequence[Sequence[str]]) -> Header:
    """Name each column by its first header cell. The column's number is added to a name that is blank or repeated."""
    header: Header = {}
    for column_number, cells in enumerate(columns, 1):
        name = next(filter(None, cells), f"column_{column_number}")
        while name in header:
            name += f"_{column_number}"
        header[name] = cells
    return header


def find_column(header: Header, requested: str, setting: str) -> str | None:
    """Return the column that `requested` names exactly, after normalization, or by 1-based number. Else None."""
    if requested in header:
        return requested
    key = normalize_column_name(requested)
    names = [name for name, cells in header.items() if key and key in map(normalize_column_name, [name, *cells])]
    if len(names) > 1:
        raise InputError(t"{Setting(setting, requested)} matches the columns {names}; pass one of those")
    if not names and requested.isdecimal() and 0 < int(requested) <= len(header):
        return list(header)[int(requested) - 1]
    return names[0] if names else None


def get_cell(fields: dict[str, Cell], name: str) -> Cell:
    """Return a row's cell, or None. A `name` such as `attributes.body` reaches into nested JSON objects."""
    if name in fields:
        return fields[name]
    parent = next((key for key in fields if name.startswith(f"{key}.") and isinstance(fields[key], dict)), None)
    return None if parent is None else get_cell(fields[parent], name[len(parent) + 1 :])


class ColumnLookup:
    """Reads the column that `setting` names from each row. With an empty `requested`, every cell is None."""

    def __init__(self, setting: str, requested: str) -> None:
        self.name: str | None = None  # As the table spells it, once a row has had it.
        self._setting = setting
        self._requested = str(requested)
        self._header: Header = {}

    def get_cell(self, row: Row) -> Cell:
        if self._requested and self.name is None and not (self._header and row.fields.keys() <= self._header.keys()):
            self._header |= {name: row.header.get(name, ()) for name in (*row.header, *row.fields)}
            self.name = find_column(self._header, self._requested, self._setting)
        return None if self.name is None else get_cell(row.fields, self.name)

    def check_found(self) -> None:
        """Raise InputError if no row had the column. Call it after the last row, since JSON rows differ in keys."""
        if self._requested and self.name is None:
            names = ", ".join(repr(name[:30]) for name in list(self._header)[:30]) or "none"
            raise InputError(t"{Setting(self._setting)}: there is no column {self._requested!r}; there are: {names}")
