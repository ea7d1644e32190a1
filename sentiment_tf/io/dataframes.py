"""Tables and columns in memory, recognized by their methods so that none of their libraries is imported."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from sentiment_tf.errors import InputError
from sentiment_tf.io.columns import build_header
from sentiment_tf.io.json_records import read_records
from sentiment_tf.io.rows import SAMPLE_ROWS, Cell, ReadOptions, Row, to_json_value
from sentiment_tf.io.tables import assign_columns

SOURCE = "the data"
_LIST_METHODS = ("to_pylist", "to_list", "tolist")


def extract_texts(data: Any, text_column: str = "") -> Iterable[Any]:
    """Return the texts of a table, a column or one string. Any other iterable is returned unchanged."""
    if isinstance(text := data.get(text_column or "text") if isinstance(data, Mapping) else data, str):
        return [text]
    if is_table(data):
        return [row.text for row in read_dataframe(data, ReadOptions(text_column=text_column))]
    if any(hasattr(data, method) for method in _LIST_METHODS):
        return ["" if value is None else value for value in column_to_list(data)]
    return data


def iterate_rows(data: object, text_column: str = "") -> Iterator[Row]:
    """Yield a row for each text of `data`, which is anything that `extract_texts` takes."""
    if is_table(data):
        return read_dataframe(data, ReadOptions(text_column=text_column))
    return itertools.starmap(_wrap_text, enumerate(extract_texts(data), 1))


def is_table(data: object) -> bool:
    if isinstance(data, list):
        return bool(data) and isinstance(data[0], dict)
    return isinstance(data, Mapping) or hasattr(type(data), "column_names") or hasattr(type(data), "columns")


def read_dataframe(data: Any, options: ReadOptions) -> Iterator[Row]:
    """Yield the rows of a data frame, an Arrow table, a dictionary of columns or of one row, or a list of rows."""
    if isinstance(data, list):
        return read_records(map(to_json_value, data), SOURCE, options)
    if isinstance(data, Mapping) or hasattr(data, "items"):
        items = list(data.items())
    elif hasattr(data, "collect"):
        raise InputError("The table is lazy; call its collect() first")
    else:
        items = [(name, data[name]) for name in getattr(data, "column_names", None) or data.columns]
    names = [str(name) for name, _ in items]
    is_one_row = any(isinstance(value, str) or not isinstance(value, Iterable) for _, value in items)
    columns = [[to_json_value(value)] if is_one_row else column_to_list(value) for _, value in items]
    if len(set(lengths := [len(column) for column in columns])) > 1:
        raise InputError(f"The columns {', '.join(names)} differ in length: {lengths}")
    return read_cells(names, zip(*columns, strict=True), SOURCE, options)


def read_cells(names: list[str], cells: Iterable[Sequence[Cell]], source: str, options: ReadOptions) -> Iterator[Row]:
    """Yield the rows of a table whose column `names` are stored apart from each row's `cells`."""
    header = build_header([[name] for name in names])
    records = (dict(zip(header, row_cells, strict=True)) for row_cells in cells)
    rows = (Row(row_number, fields=fields, header=header) for row_number, fields in enumerate(records, 1))
    return assign_columns(rows, source, options, SAMPLE_ROWS)


def column_to_list(column: Any) -> list[Any]:
    """Return the values of a list, a series or an array, with None for those that are missing."""
    if len(shape := getattr(column, "shape", ())) > 1:
        if shape[1:] != (1,):
            raise InputError(f"Expected one column of values, but got an array of shape {tuple(shape)}")
        return [row[0] for row in to_json_value(column.to_numpy() if hasattr(column, "to_numpy") else column)]
    values = next((getattr(column, method)() for method in _LIST_METHODS if hasattr(column, method)), column)
    if isinstance(values, str):
        return [values]
    # Trees are lists or tuples with a `label`, and are left unchanged.
    return [value if hasattr(value, "label") else to_json_value(value) for value in values]


def _wrap_text(row_number: int, text: object) -> Row:
    if isinstance(text, str) or to_json_value(text) is None:
        return Row(row_number, to_json_value(text) or "")
    return Row(row_number, "", error=f"a text must be a str; got {type(text).__name__}")
