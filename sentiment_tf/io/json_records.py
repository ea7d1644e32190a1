"""JSON Lines and JSON documents."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator

from sentiment_tf.errors import InputError, Setting
from sentiment_tf.io.rows import SAMPLE_ROWS, Cell, ReadOptions, Row
from sentiment_tf.io.tables import assign_columns
from sentiment_tf.io.text import TextFile
from sentiment_tf.limits import find_text_error

_decode_json = json.JSONDecoder(parse_constant=lambda _: None).decode  # Python writes a missing number as NaN.


def read_json_lines(file: TextFile, options: ReadOptions) -> Iterator[Row]:
    """Yield a row for each line that isn't blank."""
    rows = (_parse_line(number, line) for number, line in enumerate(file, 1) if line.strip() or find_text_error(line))
    return assign_columns(rows, file.source, options, file.available_line_count)


def read_json(file: TextFile, options: ReadOptions) -> Iterator[Row]:
    """Yield the rows of one JSON document, which is loaded whole."""
    try:
        document = _decode_json(file.read())
        record_lists = _collect_record_lists(document, "", defaultdict(list))
    except RecursionError:
        raise InputError(f"{file.source} is nested too deeply to be a table") from None
    except json.JSONDecodeError as error:
        raise InputError(f"{file.source}, line {error.lineno}: invalid JSON ({error.msg}); correct it") from None
    text_column = str(options.text_column)
    if prefix := max(filter(text_column.startswith, record_lists), key=len, default=""):
        text_column = ",".join(name.removeprefix(prefix) for name in text_column.split(","))
        options = options._replace(text_column=text_column, label_column=str(options.label_column).removeprefix(prefix))
    if (records := record_lists[prefix] if prefix else _find_records(document, bool(text_column))) is None:
        paths = " or ".join(f"{path}KEY" for path in list(record_lists)[:10])
        hint = t"pass {Setting('text_column')} as {paths}, where KEY holds the text, or " if paths else ""
        raise InputError(
            t"{file.source}: can't tell which values are the rows; {hint}"
            t"write one list of objects, as pandas does with orient='records'"
        )
    return read_records(records, file.source, options)


def read_records(records: Iterable[Cell], source: str, options: ReadOptions) -> Iterator[Row]:
    """Yield a row for each dictionary or string."""
    return assign_columns((_wrap_record(*pair) for pair in enumerate(records, 1)), source, options, SAMPLE_ROWS)


def _parse_line(line_number: int, line: str) -> Row:
    error = find_text_error(line)
    try:
        if not error and isinstance(fields := _decode_json(line), dict):
            return Row(line_number, fields=fields)
    except ValueError, RecursionError:
        pass
    return Row(line_number, line.rstrip("\n"), error or "it is not one JSON object, as JSON Lines requires")


def _wrap_record(row_number: int, record: Cell) -> Row:
    if record is None or isinstance(record, str | dict):
        return Row(row_number, fields=record if isinstance(record, dict) else {"text": record})
    return Row(row_number, str(record), "it is neither an object nor a string")


def _collect_record_lists(value: Cell, prefix: str, lists: defaultdict[str, list[Cell]]) -> dict[str, list[Cell]]:
    """Add the objects of every list in `value` to `lists`, under a path such as `data.reviews.`, and return `lists`."""
    for record in value if isinstance(value, list) else [value]:
        if isinstance(record, dict):
            if record is not value:
                lists[prefix].append(record)
            for name, cell in record.items():
                if isinstance(cell, list | dict):
                    _collect_record_lists(cell, f"{prefix}{name}.", lists)
    return lists


def _find_records(document: Cell, has_text_column: bool) -> list[Cell] | None:
    """Return the rows in a list, in an object that wraps one, in an object of columns or in one row. Else None."""
    if not isinstance(document, dict) or isinstance(document.get("text"), str):
        return document if isinstance(document, list) else [document]
    lists = [value for value in document.values() if isinstance(value, list) and value and isinstance(value[0], dict)]
    columns = [dict(enumerate(value)) if isinstance(value, list) else value for value in document.values()]
    match document:
        case {"columns": [str(), *_] as names, "data": [*rows]} if all(isinstance(row, list) for row in rows):
            return [dict(zip(map(str, names), row, strict=False)) for row in rows]  # pandas' orient="split".
    if lists or {"columns", "data"} <= document.keys():
        return lists[0] if len(lists) == 1 else None
    is_table = all(isinstance(column, dict) and column.keys() == columns[0].keys() for column in columns)
    if is_table and any(not any(isinstance(cell, list | dict) for cell in column.values()) for column in columns):
        return [{name: column[row] for name, column in zip(document, columns, strict=True)} for row in columns[0]]
    is_flat = not any(isinstance(column, dict) for column in columns)
    return [document] if is_flat or (has_text_column and not is_table) else None
