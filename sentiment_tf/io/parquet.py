"""Parquet files, read one batch at a time."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from sentiment_tf.errors import InputError
from sentiment_tf.io.dataframes import read_cells
from sentiment_tf.io.rows import Cell, ReadOptions, Row, to_json_value

BATCH_ROWS = 1000


def open_parquet(path: Path) -> pq.ParquetFile:
    # Without `buffer_size`, Arrow loads a whole row group. As nanoseconds, an INT96 date after 2262 would wrap around.
    return pq.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False, coerce_int96_timestamp_unit="us")


def read_parquet(path: Path, options: ReadOptions) -> Iterator[Row]:
    try:
        with open_parquet(path) as file:
            batches = file.iter_batches(BATCH_ROWS, use_threads=False)
            rows = (cells for batch in batches for cells in zip(*map(_convert_column, batch.columns), strict=True))
            yield from read_cells(file.schema_arrow.names, rows, str(path), options)
    except pa.ArrowException as error:
        raise InputError(f"{path} can't be read as Parquet ({str(error).splitlines()[0]}); write it again") from None


def _convert_column(column: pa.Array) -> list[Cell]:
    if pa.types.is_string(column.type) or pa.types.is_large_string(column.type) or pa.types.is_integer(column.type):
        return column.to_pylist()
    if pa.types.is_float32(column.type):  # Through its shortest decimal form, so that 4.1 stays 4.1.
        column = column.cast(pa.string()).cast(pa.float64())
    elif pa.types.is_timestamp(column.type) and column.type.unit == "ns":  # Python's resolution is microseconds.
        column = column.cast(pa.timestamp("us", column.type.tz), safe=False)
    try:
        return [to_json_value(value) for value in column.to_pylist()]
    except OverflowError, ValueError:  # A date outside Python's years 1 to 9999.
        return column.cast(pa.string()).to_pylist()
