"""Records written as CSV, JSON Lines, Parquet or a workbook. No text becomes a formula."""

import csv
import functools
import io
import itertools
import json
import re
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import BinaryIO, NamedTuple

from sentiment_tf.errors import InputError, Setting
from sentiment_tf.io.columns import build_header
from sentiment_tf.io.files import check_output, open_output, remove_on_exit
from sentiment_tf.io.rows import Cell

type Records = Iterable[dict[str, Cell]]

OUTPUT_EXTENSIONS = (".csv", ".jsonl", ".parquet", ".xlsx")
_FORMULA = re.compile(r"[\t\r]|\s*[-+=@]")
_CONSTANT = re.compile(r"[-+]?\d+([.,]\d+)?|[-+]+")  # A number, or a label such as `+` or `--`.
_MAX_SHEET_ROWS = 1_048_576
_MAX_CELL_CHARACTERS = 32_767
_MAX_EXACT_INTEGER = 10**15  # In Excel.
_ROW_GROUP_BYTES = 8_000_000

to_json = json.JSONEncoder(ensure_ascii=False).encode


class ParquetSource(NamedTuple):
    """The Parquet file that the records came from. Parquet output copies its columns, so that they keep their types."""

    path: Path
    reserved_names: tuple[str, ...]  # The records' own columns; see `resolve_name_collisions`.
    row_column: str = ""  # Holds each record's ascending 1-based row in `path`. By default there is one record a row.


def check_table_output(path: str | Path, setting: str, overwrite: bool = False) -> Path:
    """Return `path` with `~` expanded, or raise InputError if `write_table` would. Call it before the slow work."""
    if Path(path).suffix.lower() not in OUTPUT_EXTENSIONS:
        raise InputError(t"{Setting(setting, str(path))} must end in one of {', '.join(OUTPUT_EXTENSIONS)}")
    return check_output(path, setting, overwrite)


def write_table(
    path: str | Path,
    records: Records,
    columns: Sequence[str],
    setting: str,
    overwrite: bool = False,
    source: ParquetSource | None = None,
) -> None:
    """Write `records` through `open_output`, in the format of the extension of `path`.

    The first record's keys are the header, or `columns` if there is no record.
    """
    extension = check_table_output(path, setting, overwrite).suffix.lower()
    records = iter(records)
    with open_output(path, setting, overwrite) as file:
        first_records = list(itertools.islice(records, 1))
        columns = list(first_records[0] if first_records else columns)
        records = itertools.chain(first_records, records)
        if extension == ".jsonl":
            file.writelines(f"{to_json(record)}\n".encode(errors="backslashreplace") for record in records)
        elif extension == ".parquet":
            _write_parquet(file, columns, records, source)
        else:
            rows = itertools.chain([columns], (map(record.get, columns) for record in records))
            (_write_csv if extension == ".csv" else _write_workbook)(file, rows)


def escape_formula(cell: Cell) -> Cell:
    """Return a CSV cell, with an apostrophe before what a spreadsheet would run as a formula."""
    if isinstance(cell, str):
        return f"'{cell}" if _FORMULA.match(cell) and not _CONSTANT.fullmatch(cell) else cell
    return to_json(cell) if isinstance(cell, list | dict) else cell


@functools.lru_cache(64)
def resolve_name_collisions(names: tuple[str, ...], reserved_names: tuple[str, ...]) -> list[str]:
    """Return the user's column `names`, with the prefix `input_` on any that is reserved."""
    new_names = []
    for name in names:
        new_name = name
        while new_name in reserved_names or (new_name != name and new_name in names):
            new_name = f"input_{new_name}"
        new_names.append(new_name)
    return new_names


def _write_csv(file: BinaryIO, rows: Iterable[Iterable[Cell]]) -> None:
    text_file = io.TextIOWrapper(file, "utf-8-sig", "backslashreplace", newline="")  # Excel needs the byte-order mark.
    try:
        csv.writer(text_file).writerows(map(escape_formula, cells) for cells in rows)
    finally:
        text_file.detach()


def _encode_text(cell: Cell) -> str:
    return (cell if isinstance(cell, str) else to_json(cell)).encode(errors="backslashreplace").decode()


def _write_parquet(file: BinaryIO, columns: list[str], records: Records, source: ParquetSource | None) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    copier = _ColumnCopier(source, columns) if source else None
    copied_types = {field.name: field.type for field in copier.schema} if copier else {}
    value_types: dict[str, set[type]] = {name: set() for name in columns if name not in copied_types}
    # A column's type is known only after its last row, so the rows are buffered on disk.
    with tempfile.TemporaryFile("w+", dir=Path(file.name).parent, encoding="ascii") as buffer:
        for index, record in enumerate(records):
            cells = list(map(record.get, value_types))
            for types, cell in zip(value_types.values(), cells, strict=True):
                if cell is not None:
                    types.add(str if isinstance(cell, int) and abs(cell) >= 2**63 else type(cell))
            source_index = record[source.row_column] - 1 if source and source.row_column else index
            buffer.write(json.dumps([source_index, *cells]) + "\n")
        buffer.seek(0)
        type_names = {name: _get_arrow_type_name(types) for name, types in value_types.items()}
        schema = pa.schema([(name, type_names.get(name) or copied_types[name]) for name in columns])
        with pq.ParquetWriter(file, schema) as writer:
            while lines := buffer.readlines(_ROW_GROUP_BYTES):
                source_indices, *cell_columns = zip(*map(json.loads, lines), strict=True)
                arrays = copier.take_rows(source_indices) if copier else {}
                for (name, type_name), column in zip(type_names.items(), cell_columns, strict=True):
                    convert = {"string": _encode_text, "float64": float, "int64": int, "bool": bool}[type_name]
                    arrays[name] = [None if cell is None else convert(cell) for cell in column]
                writer.write_table(pa.table(arrays, schema=schema))


class _ColumnCopier:
    """Reads the columns of `source` that are among `columns`, at ascending row indices."""

    def __init__(self, source: ParquetSource, columns: Sequence[str]) -> None:
        from sentiment_tf.io.parquet import BATCH_ROWS, open_parquet

        file = open_parquet(source.path)
        header = build_header([[name] for name in file.schema_arrow.names])
        names = resolve_name_collisions(tuple(header), source.reserved_names)
        copied_names = [name for name in names if name in columns]
        self._batches = (batch.rename_columns(names).select(copied_names) for batch in file.iter_batches(BATCH_ROWS))
        self._buffer = file.schema_arrow.empty_table().rename_columns(names).select(copied_names)
        self._start = 0  # The index of the buffer's first row.
        self.schema = self._buffer.schema

    def take_rows(self, indices: Sequence[int]) -> dict[str, object]:
        import pyarrow as pa

        if not self.schema.names:
            return {}
        while self._start + len(self._buffer) <= indices[-1]:
            self._buffer = pa.concat_tables([self._buffer, pa.table(next(self._batches))])
        table = self._buffer.take([index - self._start for index in indices])
        self._buffer = self._buffer.slice(indices[-1] - self._start)
        self._start = indices[-1]
        return dict(zip(table.column_names, table.columns, strict=True))


def _get_arrow_type_name(types: set[type]) -> str:
    if types in ({bool}, {int}):
        return "bool" if types == {bool} else "int64"
    return (
        "float64"
        if types and all(value_type is int or issubclass(value_type, float) for value_type in types)
        else "string"
    )


def _write_workbook(file: BinaryIO, rows: Iterable[Iterable[Cell]]) -> None:
    import xlsxwriter

    hint = "write .csv or .parquet instead"
    options = {"constant_memory": True, "use_zip64": True, "nan_inf_to_errors": True}
    with (
        remove_on_exit(Path(tempfile.mkdtemp())) as temporary_directory,
        xlsxwriter.Workbook(file, options | {"tmpdir": str(temporary_directory)}) as workbook,
    ):
        sheet = workbook.add_worksheet()
        sheet.freeze_panes(1, 0)
        for row_index, cells in enumerate(rows):
            if row_index == _MAX_SHEET_ROWS:
                raise InputError(f"A workbook holds at most {_MAX_SHEET_ROWS:,} rows; {hint}")
            for column_index, cell in enumerate(cells):
                if isinstance(cell, float) or (isinstance(cell, int) and abs(cell) < _MAX_EXACT_INTEGER):
                    sheet.write(row_index, column_index, cell)
                elif cell is not None and sheet.write_string(row_index, column_index, _encode_text(cell)):
                    limit = f"{_MAX_CELL_CHARACTERS:,} characters"
                    raise InputError(f"Row {row_index:,} has a cell over a workbook's limit of {limit}; {hint}")
