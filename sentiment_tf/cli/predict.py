"""The `predict` command."""

import contextlib
import io
import os
import stat
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from absl import flags
from absl.flags import FlagValues

from sentiment_tf.cli import startup
from sentiment_tf.cli.flags import (
    Command,
    define_enum_flag,
    define_input_flags,
    define_model_flags,
    define_overwrite_flag,
)
from sentiment_tf.config.flags import define_config_flags
from sentiment_tf.data.aspects import MISSING_TERM_REASON
from sentiment_tf.errors import InputError
from sentiment_tf.io.readers import get_binary_format, open_rows
from sentiment_tf.io.rows import ReadOptions, Row, RowCounter
from sentiment_tf.io.writers import ParquetSource, check_table_output, write_table
from sentiment_tf.logs import log
from sentiment_tf.predictions import Prediction
from sentiment_tf.views import prediction_formats

type Batches = Iterator[list[tuple[Row, Prediction]]]


def define_flags(values: FlagValues) -> None:
    define_model_flags(values)
    define_input_flags(values)
    flags.DEFINE_string("output", "", "Write the predictions to this .csv, .jsonl, .parquet or .xlsx file.", values)
    define_overwrite_flag(values)
    define_enum_flag(values, "format", ("text", "jsonl", "csv", "trees"), "The format on standard output.")
    flags.DEFINE_boolean("aspects", False, "Also extract each text's aspects and their polarities.", values)
    define_config_flags(values, ["aspect_column"])


def run_command(values: FlagValues, texts: list[str]) -> None:
    include_aspects = values.aspects or bool(values.aspect_column)
    _check_flags(values, texts, include_aspects)
    path = Path(values.input or "-").expanduser()
    source = "standard input" if str(path) == "-" else str(path)
    if not texts:
        _check_output_is_not_input(path, values.output)
    output_path = check_table_output(values.output, "output", values.overwrite) if values.output else None
    options = ReadOptions.from_attributes(values)
    argument_rows = (Row(row_number, text) for row_number, text in enumerate(texts, 1))
    with contextlib.nullcontext(argument_rows) if texts else open_rows(path, options) as rows:
        predictor = startup.load_model(values).predictor
        if not (texts or values.input) and sys.stdin.isatty():
            log("Type one text a line, and Ctrl-D to end.")
        batches = predictor.predict_rows(rows, values.format == "trees", include_aspects, prefetch=True)
        counter = _PredictionCounter(source, allow_empty=not output_path)
        batches = counter.count_batches(batches)
        if output_path:
            parquet_path = path if get_binary_format(path, options) == "parquet" else None
            _write_predictions(batches, output_path, predictor.classes, include_aspects, values.overwrite, parquet_path)
            log(f"Wrote {counter.row_count:,} rows to {output_path}")
        else:
            _print_predictions(batches, values.format, predictor.classes, include_aspects)
    if counter.error_count:
        location = "argument" if texts else f"{source}, line"
        counts = f"{counter.error_count:,} not answered, {counter.row_count - counter.error_count:,} answered"
        raise InputError(f"{location} {counter.first_error} ({counts})")


class _PredictionCounter:
    """Counts the rows, those with an error, and those whose aspect term is not in their text."""

    def __init__(self, source: str, allow_empty: bool) -> None:
        self.row_count = 0
        self.error_count = 0
        self.first_error = ""
        self._source = source
        self._allow_empty = allow_empty

    def count_batches(self, batches: Batches) -> Batches:
        missing_terms = RowCounter(self._source)
        has_text = False
        for batch in batches:
            self.row_count += len(batch)
            has_text = has_text or any(row.error or row.text.strip() for row, _ in batch)
            for row, prediction in batch:
                if "error" in prediction:
                    self.error_count += 1
                    self.first_error = self.first_error or f"{row.line_number}: {prediction['error']}"
                elif row.aspect and row.aspect.strip() and not prediction.get("aspects"):
                    missing_terms.count_row(MISSING_TERM_REASON, row.line_number)
            yield batch
        missing_terms.log_counts("found no aspect in")
        if not (has_text or self._allow_empty):
            raise InputError(f"{self._source} holds no texts, so nothing was written")
        if not has_text:
            log(f"{self._source} holds no texts")


def _check_flags(values: FlagValues, texts: list[str], include_aspects: bool) -> None:
    if texts and values.input:
        raise InputError("predict takes texts or --input, not both")
    if texts and values.aspect_column:
        raise InputError("--aspect_column names a column of a table; pass one with --input")
    if include_aspects and values.format == "trees":
        raise InputError("--format=trees can't show --aspects; pass another --format")
    if values.output and values["format"].present and f".{values.format}" != Path(values.output).suffix.lower():
        raise InputError(f"The extension of --output contradicts --format={values.format}; pass only --output")


def _check_output_is_not_input(input_path: Path, output: str) -> None:
    with contextlib.suppress(OSError):  # A stream with no file behind it, or an output that doesn't exist yet.
        input_status = os.fstat(sys.stdin.fileno()) if str(input_path) == "-" else input_path.stat()
        output_status = Path(output).expanduser().stat() if output else os.fstat(sys.stdout.fileno())
        if stat.S_ISREG(input_status.st_mode) and os.path.samestat(input_status, output_status):
            raise InputError("The output goes to the input file; write it to another file")


def _print_predictions(batches: Batches, output_format: str, classes: Sequence[str], include_aspects: bool) -> None:
    if output_format == "csv" and isinstance(sys.stdout, io.TextIOWrapper):
        # CSV has its own line ends. Redirected on Windows, it goes to Excel, which needs the byte-order mark.
        is_for_excel = sys.platform == "win32" and not sys.stdout.isatty()
        sys.stdout.reconfigure(encoding="utf-8-sig" if is_for_excel else "utf-8", errors="backslashreplace", newline="")
    write_prediction = prediction_formats.create_writer(output_format, classes, sys.stdout, include_aspects)
    for batch in batches:
        for row, prediction in batch:
            write_prediction(row.fields, prediction)
        sys.stdout.flush()


def _write_predictions(
    batches: Batches,
    path: Path,
    classes: Sequence[str],
    include_aspects: bool,
    overwrite: bool,
    parquet_path: Path | None,
) -> None:
    flattener = prediction_formats.RecordFlattener(classes, include_aspects)
    pairs = (pair for batch in batches for pair in batch)
    if path.suffix.lower() == ".jsonl":
        records = (
            prediction_formats.merge_record(row.fields, prediction, include_aspects) for row, prediction in pairs
        )
    else:
        records = (flattener.flatten_record(row.fields, prediction) for row, prediction in pairs)
    source = ParquetSource(parquet_path, flattener.output_columns) if parquet_path else None
    write_table(path, records, flattener.output_columns, "output", overwrite, source)


COMMAND = Command("[--model_dir=DIR] [--input=FILE | TEXT...]", define_flags, run_command, takes_texts=True)
