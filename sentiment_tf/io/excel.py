"""Excel workbooks, read one row at a time."""

import itertools
import re
import warnings
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import openpyxl
from openpyxl.worksheet._read_only import ReadOnlyWorksheet

from sentiment_tf.errors import InputError, Setting
from sentiment_tf.io.columns import find_column
from sentiment_tf.io.headers import apply_header, filter_filled_rows, find_header_rows, has_column_name
from sentiment_tf.io.rows import EXCEL_ERRORS, SAMPLE_ROWS, Cell, ReadOptions, Row, RowCounter, to_json_value
from sentiment_tf.io.tables import TableSample, assign_columns
from sentiment_tf.io.text import check_expansion
from sentiment_tf.logs import log

_MAX_SHEET_ROWS = 1_048_576
_MAX_EXPANDED_BYTES = 2_000_000_000
_MERGED_RANGE = re.compile(rb"""mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)["']""")
# Excel escapes only what XML can't hold. openpyxl has already removed the prefix that marks a literal `_x0041_`.
_ESCAPE = re.compile(r"_x(00[01][0-9A-F]|005F)_")


def read_workbook(path: Path, options: ReadOptions) -> Iterator[Row]:
    """Yield the rows of `options.sheet`, or of the only visible sheet that holds texts."""
    try:
        with path.open("rb") as file:
            expanded_bytes = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
            check_expansion(path, expanded_bytes)
            if expanded_bytes > _MAX_EXPANDED_BYTES:
                raise InputError(f"{path} expands to over {_MAX_EXPANDED_BYTES // 10**9} GB; save it as CSV")
            with warnings.catch_warnings(action="ignore"):  # About styles and extensions, which aren't read.
                sheets = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False).worksheets
            if not sheets:
                raise ValueError("it has no sheets, or is Strict Open XML")
            sheet = _select_sheet({sheet.title: sheet for sheet in sheets}, path, options)
            source = f"{path}, sheet {sheet.title!r}"
            skipped_rows = RowCounter(source)
            rows = _read_sheet(sheet, source, str(options.text_column), skipped_rows)
            yield from assign_columns(rows, source, options, SAMPLE_ROWS)
            skipped_rows.log_counts()
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, LookupError, SyntaxError, TypeError, ValueError) as error:
        raise InputError(f"{path} can't be read ({error}); save it as an Excel Workbook with no password") from None


def _select_sheet(sheets: dict[str, ReadOnlyWorksheet], path: Path, options: ReadOptions) -> ReadOnlyWorksheet:
    if options.sheet:
        titles = [title] if (title := find_column(dict.fromkeys(sheets, ()), str(options.sheet), "sheet")) else []
    elif len(titles := [title for title, sheet in sheets.items() if sheet.sheet_state == "visible"]) > 1:
        titles = [title for title in titles if _has_texts(sheets[title], str(options.text_column))]
    if len(titles) != 1:
        cause = f"has no sheet {options.sheet!r}" if options.sheet else f"has {len(titles)} sheets with a text column"
        raise InputError(
            t"{path} {cause}; pass {Setting('sheet')} with one of {', '.join(map(repr, titles or sheets))}"
        )
    if len(sheets) > 1 and not options.sheet:
        log(t"{path}: only the sheet {titles[0]!r} is read; {Setting('sheet')} selects another")
    return sheets[titles[0]]


def _has_texts(sheet: ReadOnlyWorksheet, text_column: str) -> bool:
    """Return whether `sheet` has a candidate for the text column. A few lines with no header are a cover or a note."""
    # With a column number, an ambiguous header raises no error.
    rows = filter_filled_rows(itertools.islice(_read_sheet(sheet, "", text_column or "1", RowCounter("")), SAMPLE_ROWS))
    if not rows or (len(rows) < 5 and not any(rows[0].header.values()) and not any(map(has_column_name, rows))):
        return False
    if text_column:
        return any(find_column(rows[0].header, name, "text_column") for name in text_column.split(","))
    return bool(TableSample(rows, sheet.title).find_text_candidates())


def _read_sheet(sheet: ReadOnlyWorksheet, source: str, text_column: str, skipped_rows: RowCounter) -> Iterator[Row]:
    sheet.reset_dimensions()  # Some programs state a wrong size, which would truncate the table.
    merged_ranges = _find_merged_ranges(sheet)
    filled_rows = (row for row in _iterate_rows(sheet, merged_ranges, 0) if row.cells)
    sample = filter_filled_rows(itertools.islice(filled_rows, SAMPLE_ROWS))
    width = max((len(row.cells) for row in sample), default=1)
    for row in sample:
        row.cells = [*row.cells, *[""] * (width - len(row.cells))]
    merged_rows = {row_number: max(last_numbers.values()) for row_number, last_numbers in merged_ranges.items()}
    header_rows = find_header_rows(sample, source, text_column, merged_rows)
    return apply_header(_iterate_rows(sheet, merged_ranges, width), sample, header_rows, skipped_rows)


def _iterate_rows(sheet: ReadOnlyWorksheet, merged_ranges: dict[int, dict[int, int]], width: int) -> Iterator[Row]:
    """Yield every row, padded to `width` unless it is empty. A merged cell's value holds for all of its rows."""
    merged_cells: dict[int, tuple[Cell, int]] = {}  # From a column's index to a value and its last row number.
    for row_number, values in enumerate(itertools.islice(sheet.iter_rows(values_only=True), _MAX_SHEET_ROWS), 1):
        cells = [_convert_cell(value) for value in values]
        while cells and cells[-1] == "":
            cells.pop()
        for index, last_number in merged_ranges.get(row_number, {}).items():
            merged_cells[index] = (cells[index] if index < len(cells) else "", last_number)
        for index, (cell, last_number) in merged_cells.items():
            if cells and row_number <= last_number:
                cells += [""] * (index + 1 - len(cells))
                cells[index] = cell
        yield Row(row_number, cells=cells and cells + [""] * (width - len(cells)))


def _convert_cell(value: object) -> Cell:
    if value is None or value in EXCEL_ERRORS:
        return ""
    return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), value) if isinstance(value, str) else to_json_value(value)


def _find_merged_ranges(sheet: ReadOnlyWorksheet) -> dict[int, dict[int, int]]:
    """Return each merged range's last row number, by its first row and column index. Read-only openpyxl omits them."""
    ranges: dict[int, dict[int, int]] = defaultdict(dict)
    with sheet._get_source() as file:
        block = b""
        while next_block := file.read(1 << 20):
            block = block[-60:] + next_block  # The overlap completes an element that a block splits.
            for reference in _MERGED_RANGE.findall(block):
                column, first_number, _, last_number = openpyxl.utils.range_boundaries(reference.decode())
                ranges[first_number][column - 1] = last_number
    return ranges
