"""The header of a sheet or a delimited file: the first row that can be one, after any title lines."""

import itertools
import re
import statistics
from collections.abc import Collection, Iterable, Iterator

from sentiment_tf.errors import InputError, Setting
from sentiment_tf.io.columns import TEXT_NAMES, build_header, is_prose, is_value, normalize_column_name, split_words
from sentiment_tf.io.rows import Row, RowCounter

_MAX_TITLE_ROWS = 30
_OTHER_NAMES = {"id", "name", "date", "email", "label"}
_NO_CONTENT = re.compile(r"\s*|```\w*|[-+:| ]{4,}|\(\d+ rows?\)")  # Also a Markdown fence or rule, or psql's count.
_YEAR = re.compile(r"(19|20)\d\d")
_COMMENT = re.compile(r"sep=.?|# [\w ]+: .*")  # What an exporter writes above the header.
# A normalized column name and the cell below it, in the extra header rows of Qualtrics and SurveyMonkey.
_SUBHEADER = re.compile(r"(responseid|startdate) \1|\w* importid\w+|\w* openendedresponse|respondentid ")


def filter_filled_rows(rows: Iterable[Row]) -> list[Row]:
    return [row for row in rows if not (row.error or _is_empty(row) or _COMMENT.fullmatch(row.text))]


def has_column_name(row: Row, keys: Collection[str] = TEXT_NAMES) -> bool:
    return any(normalize_column_name(cell) in keys for cell in row.cells)


def find_header_rows(rows: list[Row], source: str, text_column: str, merged_rows: dict[int, int]) -> list[Row]:
    """Return the header rows, if any, among the first filled `rows`.

    `merged_rows` maps the number of each row in which merged cells start to the number of their last row.
    """
    keys = set(map(normalize_column_name, [text_column, *text_column.split(",")]))
    keys = {key for key in keys if key and not key.isdecimal()}
    table_width = statistics.median_high(list(map(_count_cells, rows)) or [1])
    index = _find_table_header(rows, table_width, merged_rows)
    if index is None and rows and table_width == 1 and not keys:
        index = _find_column_header(rows, source, text_column)
    header_rows = [] if index is None else [rows[index]]
    next_rows = rows if index is None else rows[index + 1 :]
    while 0 < len(header_rows) < 3 and next_rows and _is_subheader(next_rows[0], header_rows[0], merged_rows):
        header_rows.append(next_rows.pop(0))
    if any(map(has_column_name, header_rows)):  # These may be the names of column groups, above a wider row.
        next_rows = [row for row in next_rows[:1] if _count_cells(row) > _count_cells(header_rows[0])]
    if keys and not any(has_column_name(row, keys) for row in header_rows):
        return [row for row in next_rows if has_column_name(row, keys)][:1] or header_rows or rows[:1]
    if header_rows:  # Only the row below the header, or below the first empty row, could be the header instead.
        rows_below_gaps = [row for above, row in itertools.pairwise(next_rows) if _follows_gap(row, above)]
        next_rows = next_rows[:1] + rows_below_gaps[:1]
    for row in next_rows if table_width > 1 and not text_column else ():
        if has_column_name(row) and not any(map(is_value, row.cells)):
            cause = f"line {row.line_number} has a text column name, but the rows above it are not title rows"
            raise InputError(t"{source}: ambiguous header: {cause}; delete them, or pass {Setting('text_column')}")
    return header_rows


def apply_header(rows: Iterable[Row], sample: list[Row], header_rows: list[Row], skipped: RowCounter) -> Iterator[Row]:
    """Yield the data rows with their `fields`. In a single column, an empty row between texts is a blank text."""
    width = max((len(row.cells) for row in header_rows[:1] or sample), default=1)
    grid = [[*row.cells, *[""] * width] for row in header_rows]
    header = build_header([[str(cells[index]).strip() for cells in grid] for index in range(width)])
    repeated_cells = [row.cells for row in header_rows if width > 1]
    header_row_number = header_rows[0].row_number if header_rows else 0
    last_header_number = header_rows[-1].row_number if header_rows else 0
    last_row_number = last_header_number
    for row in rows:
        if row.row_number == header_row_number or (width == 1 and not (row.cells or row.error)):
            continue
        if not row.text[:1].isalnum() and (width > 1 or row.text.startswith("`")) and _is_empty(row):
            skipped.count_row("with no cells", row.line_number)
        elif row.row_number < header_row_number:
            skipped.count_row("above the header", row.line_number)
        elif row.row_number <= last_row_number or row.cells in repeated_cells:
            skipped.count_row("of column names", row.line_number)
        elif width > len(row.cells) == 1 and last_header_number < last_row_number < row.row_number - 2:
            skipped.count_row("below the table", row.line_number)  # No delimiter, after two empty rows.
        else:
            while width == 1 and 0 < last_row_number < row.row_number - 1:
                last_row_number += 1
                yield Row(last_row_number, line_offset=row.line_offset, fields=dict.fromkeys(header), header=header)
            last_row_number = row.row_number
            row.fields = {} if row.error else dict(zip(header, row.cells))  # noqa: B905 - A keyword is slow here.
            row.header = header
            yield row


def _find_table_header(rows: list[Row], table_width: int, merged_rows: dict[int, int]) -> int | None:
    """Return the index of the header of several columns: a row of names that is wider than the title lines above it."""
    header_index = None
    is_title = True  # Whether the row at `header_index` may still turn out to be a title line.
    for index, row in enumerate(rows[:_MAX_TITLE_ROWS]):
        grid = [[str(cell).strip() for cell in lower_row.cells] for lower_row in rows[index:]]
        columns = [(name, list(filter(None, cells))) for name, *cells in itertools.zip_longest(*grid) if name]
        if index == 0 and all(name == str(number) for number, (name, _) in enumerate(columns)):
            return 0  # pandas' default names.
        has_prose = any(is_prose(name) for name, _ in columns)
        if has_prose and not is_title:
            break  # The data has begun, so no later row is the header.
        years = [name for name, cells in columns if _YEAR.fullmatch(name) and not any(map(_YEAR.fullmatch, cells))]
        if len(years) > 1 and is_title and not has_prose and rows[index + 1 :]:
            return index
        width = len(columns) + bool(grid[-1][0] and not grid[0][0])  # An index column has no name.
        is_wider = len(columns) > max(map(_count_cells, rows[:index]), default=0)
        follows_gap = index > 0 and _follows_gap(row, rows[index - 1])
        has_number = any(is_value(name) and not name.isalpha() for name, _ in columns)
        if width == 1 or not (is_wider or follows_gap) or (has_number and not (index == 0 and has_column_name(row))):
            continue
        is_survey = any(_is_subheader(next_row, row, {}) for next_row in rows[index + 1 : index + 2])
        if is_survey or any(_is_value_column(name, cells) for name, cells in columns):
            return index  # Neither a title line nor a data row has a name over numbers, dates or labels.
        is_data = has_prose or any(name in cells or is_value(name) for name, cells in columns)
        is_header = has_column_name(row, TEXT_NAMES | _OTHER_NAMES) or (not is_data and (index == 0 or table_width > 1))
        if is_header and is_wider and (is_title or follows_gap):
            header_index = index
            is_title = row.row_number in merged_rows or (width < table_width and not has_column_name(row))
    return header_index


def _find_column_header(rows: list[Row], source: str, text_column: str) -> int | None:
    """Return the index of a single column's header. Raise InputError if the first row could be a name or a text."""
    name = " ".join(map(str, rows[0].cells)).strip()
    words = split_words(name)
    if rows[1:] and _follows_gap(rows[1], rows[0]) and has_column_name(rows[1]) and name != "text":
        return 1  # Below a title and an empty row.
    if is_prose(name) or is_value(name) or (len(words) > 8 and not name.endswith("?")):
        return None
    if has_column_name(rows[0]) or (words[-1] in TEXT_NAMES and "," not in name):
        return 0
    if not text_column:
        raise InputError(
            t"{source}: can't tell if {name!r} in line {rows[0].line_number} is a header; pass "
            t"{Setting('text_column', name)} if it is, or {Setting('text_column', 1)} if it is a text"
        )
    return None


def _is_empty(row: Row) -> bool:
    return not row.error and bool(_NO_CONTENT.fullmatch("".join(map(str, row.cells))))


def _count_cells(row: Row) -> int:
    return sum(bool(str(cell).strip()) for cell in row.cells)


def _follows_gap(row: Row, previous_row: Row) -> bool:
    return row.row_number > previous_row.row_number + 1


def _is_value_column(name: str, cells: list[str]) -> bool:
    values = [cell for cell in cells if cell != name]  # Files that were concatenated repeat the header.
    is_name = not is_value(name) or (name.lower() == "no" and "".join(values).isdecimal())  # Short for number.
    return bool(values) and is_name and all(map(is_value, values))


def _is_subheader(row: Row, header_row: Row, merged_rows: dict[int, int]) -> bool:
    pairs = zip(map(normalize_column_name, header_row.cells), map(normalize_column_name, row.cells), strict=False)
    is_survey = any(_SUBHEADER.fullmatch(f"{name} {cell}") for name, cell in pairs)
    return is_survey or row.row_number <= merged_rows.get(header_row.row_number, 0)
