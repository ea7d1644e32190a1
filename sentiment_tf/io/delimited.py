"""CSV and TSV: `clevercsv` detects the delimiter, and `csv.reader` splits the rows."""

import csv
import itertools
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence

from sentiment_tf import limits
from sentiment_tf.errors import InputError
from sentiment_tf.io.columns import is_prose, is_value
from sentiment_tf.io.headers import apply_header, filter_filled_rows, find_header_rows, has_column_name
from sentiment_tf.io.rows import SAMPLE_ROWS, ReadOptions, Row, RowCounter
from sentiment_tf.io.tables import assign_columns
from sentiment_tf.io.text import TextFile

_DELIMITERS = ",;\t|"
_NO_DELIMITER = "\ud800"  # No decoded text has this surrogate.
# A delimiter that is not a sentence's punctuation or a thousands separator.
_SEPARATOR = re.compile(r'^"|^[\d/-]+[,;] |[\t|]|;(?! )|(?<!\d),(?! )|,(?! |\d{3}\b)')


def read_delimited(file: TextFile, options: ReadOptions) -> Iterator[Row]:
    """Yield the rows of a delimited file. On a pipe, wait only until there is a header and a row below it."""
    lines = iter(file)
    first_lines = list(itertools.islice(lines, max(file.available_line_count, 2)))
    delimiter = "\t" if options.input_format == "tsv" else _detect_delimiter(first_lines)
    sample = filter_filled_rows(_split_rows(first_lines, delimiter))
    header_rows = find_header_rows(sample, file.source, str(options.text_column), {})
    last_header_row = header_rows[-1].row_number if header_rows else 0
    available = sum(row.row_number > last_header_row for row in sample)
    skipped_rows = RowCounter(file.source)
    rows = apply_header(_split_rows(itertools.chain(first_lines, lines), delimiter), sample, header_rows, skipped_rows)
    rows = _check_rows(rows, delimiter, file.source)
    yield from assign_columns(rows, file.source, options, available if len(first_lines) < SAMPLE_ROWS else SAMPLE_ROWS)
    skipped_rows.log_counts()


def has_known_header(prefix: str) -> bool:
    """Return whether a row of `prefix` has two or more column names, of which one is a text's, above another row."""
    for delimiter in _DELIMITERS:
        rows = filter_filled_rows(_split_rows(prefix.splitlines(keepends=True)[:10], delimiter))
        for row, next_row in zip(rows, rows[1:] or rows, strict=False):
            is_split = _SEPARATOR.search(row.text) or (row is rows[0] and next_row is not row)
            if is_split and has_column_name(row) and len(row.cells) > 1 and len(next_row.cells) > 1:
                return True
    return False


def _detect_delimiter(lines: Sequence[str]) -> str:
    """Return the delimiter, or `_NO_DELIMITER` if the file is one column of texts with punctuation."""
    text = "".join(lines).encode(errors="replace").decode().replace("\0", " ")  # clevercsv rejects both.
    text = text[: text.rfind("\n", 0, 16_000) + 1 or 16_000]
    delimiter, *others = [delimiter for delimiter in _DELIMITERS if delimiter in text] or [","]
    if others:
        import clevercsv  # Takes 0.1 s.

        dialect = clevercsv.Detector().detect(text, delimiters=[delimiter, *others])
        delimiter = (dialect and dialect.delimiter) or delimiter
    sample = filter_filled_rows(_split_rows(lines, delimiter))
    rows = [row for row in sample if len(row.cells) > 1]
    may_be_header = rows and (rows[0] is sample[0] or has_column_name(rows[0]))
    if not may_be_header or any(is_prose(cell) or is_value(cell) for cell in rows[0].cells):
        rows = [row for row in rows if _SEPARATOR.search(row.text) or is_value(row.cells[-1])]
    has_header = any(_SEPARATOR.search(row.text) and has_column_name(row) for row in rows[:1])
    return delimiter if has_header or 2 * len(rows) > len(sample) else _NO_DELIMITER


def _split_rows(lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    """Yield every row, empty ones too. A misplaced quote spoils only its own line; in TSV it is ordinary text."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_LINE_CHARACTERS))
    lines = iter(lines)
    row_lines: list[str] = []
    unread_lines = deque[str]()

    def read_lines() -> Iterator[str]:
        for line in itertools.chain((unread_lines.popleft() for _ in range(len(unread_lines))), lines):
            row_lines.append(line)
            yield line

    is_tsv = delimiter == "\t"
    reader = csv.reader(read_lines(), delimiter=delimiter, strict=True, skipinitialspace=not is_tsv)
    line_offset = 0
    for row_number in itertools.count(1):
        error = ""
        try:
            if (cells := next(reader, None)) is None:
                return
            # Most TSV writers quote nothing, so quotes around several complete rows belong to two of their texts.
            if (
                is_tsv
                and row_lines[1:]
                and "\t" in "".join(cells)
                and len({line.count("\t") for line in row_lines}) == 1
            ):
                raise csv.Error
        except csv.Error:
            unread_lines.extendleft(reversed(row_lines[1:]))
            del row_lines[1:]
            reader = csv.reader(read_lines(), reader.dialect)
            cells = row_lines[0].rstrip("\n").split(delimiter)
            error = "" if is_tsv else 'a quote is misplaced; inside a quoted cell, write it as ""'
        text = row_lines[0] if len(row_lines) == 1 else "".join(row_lines)
        yield Row(row_number, text.rstrip("\n"), limits.find_text_error(text) or error, cells, line_offset)
        line_offset += len(row_lines) - 1
        row_lines.clear()


def _check_rows(rows: Iterable[Row], delimiter: str, source: str) -> Iterator[Row]:
    """Give each row with surplus cells an error. Log the rows that span lines, which stray quotes may have merged."""
    multiline_rows = RowCounter(source)
    max_cell_count = 0  # The first row's, since some programs end every row with a delimiter.
    first_error = ""
    has_unquoted_text = False
    for index, row in enumerate(rows):
        width = len(row.header)
        is_unquoted = index < SAMPLE_ROWS and f"{delimiter} " in re.sub('"[^"]*"', "", row.text) and not row.error
        max_cell_count = max_cell_count or (width if is_unquoted else max(width, len(row.cells)))
        if len(row.cells) > width and not row.error and (len(row.cells) > max_cell_count or any(row.cells[width:])):
            hint = f"quote texts that hold {delimiter!r}, and name every column, also that of R's row names"
            row.error = f"it has {len(row.cells)} cells, but the header has {width}; {hint}"
            row.fields = {}
            first_error = first_error or f"{source}, line {row.line_number}: {row.error}"
        elif is_unquoted:
            has_unquoted_text = True
        if first_error and has_unquoted_text:  # A row fits the header by chance, so no column can be trusted.
            raise InputError(first_error)
        if "\n" in row.text:
            multiline_rows.count_row("with a quoted cell that spans lines", row.line_number)
        yield row
    multiline_rows.log_counts("read")
