"""The `summarize` command."""

import json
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
from sentiment_tf.errors import InputError
from sentiment_tf.io.files import check_output
from sentiment_tf.io.readers import get_binary_format, open_rows
from sentiment_tf.io.rows import ReadOptions
from sentiment_tf.io.writers import ParquetSource, check_table_output, write_table
from sentiment_tf.logs import log
from sentiment_tf.summary.builder import build_summary
from sentiment_tf.summary.categories import read_categories, write_categories
from sentiment_tf.summary.dataset import open_dataset
from sentiment_tf.summary.dates import DATE_ORDERS
from sentiment_tf.summary.mentions import MENTION_COLUMNS, iterate_mention_rows, list_mention_columns, store_mentions
from sentiment_tf.views.summary_page import write_summary_page
from sentiment_tf.views.summary_table import print_summary


def define_flags(values: FlagValues) -> None:
    define_model_flags(values)
    define_input_flags(values)
    flags.DEFINE_string("by", "", "A column whose values are the groups to compare.", values)
    flags.DEFINE_string("date_column", "", "A column of dates, to show sentiment over time.", values)
    define_enum_flag(values, "date_order", DATE_ORDERS, "How to parse a date like 01/02/26.")
    flags.DEFINE_string(
        "rating_column", "", "A column of ratings, to find the complaints that go with low ones.", values
    )
    flags.DEFINE_string(
        "categories",
        "",
        "Your own topics: names joined by commas, or a table with the columns `category` and, optionally, `example`.",
        values,
    )
    flags.DEFINE_string("save_categories", "", "Write the topics as a table to edit and pass to --categories.", values)
    flags.DEFINE_string(
        "mentions", "", "Write a row for each mention to a .csv, .xlsx, .jsonl or .parquet file.", values
    )
    flags.DEFINE_string("html", "", "Also write a self-contained HTML page to this file.", values)
    define_enum_flag(values, "format", ("table", "json"), "The output format.")
    define_overwrite_flag(values)


def run_command(values: FlagValues) -> None:
    paths = _check_output_paths(values)
    categories = read_categories(values.categories)
    read_options = ReadOptions.from_attributes(values)
    with (
        open_rows(values.input, read_options) as rows,
        open_dataset(
            rows, values.by, values.date_column, values.date_order, values.rating_column, "mentions" in paths
        ) as dataset,
    ):
        predictor = startup.load_model(values).predictor
        topics = store_mentions(predictor, dataset, categories)
        summary = build_summary(dataset, predictor.scale, topics, with_details="html" in paths)
        if path := paths.get("mentions"):
            input_path = Path(values.input).expanduser()
            is_parquet = get_binary_format(input_path, read_options) == "parquet"
            source = ParquetSource(input_path, MENTION_COLUMNS, "row") if is_parquet else None
            mention_rows = iterate_mention_rows(dataset, topics)
            write_table(path, mention_rows, list_mention_columns(dataset), "mentions", values.overwrite, source)
            log(f"Wrote {path}")
    if path := paths.get("save_categories"):
        write_categories(path, topics, values.overwrite)
        log(f"Wrote {path}")
    if path := paths.get("html"):
        title = "" if values.input == "-" else Path(values.input).name
        write_summary_page(summary, path, title=title, overwrite=values.overwrite)
        log(f"Wrote {path}")
    if values.format == "json":
        print(json.dumps(summary, ensure_ascii=False))
    else:
        print_summary(summary)


def _check_output_paths(values: FlagValues) -> dict[str, Path]:
    """Return the path of each output flag that is set, or raise InputError if one can't be written."""
    checks = {"html": check_output, "mentions": check_table_output, "save_categories": check_table_output}
    flag_names = {Path(values.input).expanduser().resolve(): "input"}
    paths = {}
    for name, check_path in checks.items():
        if path := getattr(values, name):
            paths[name] = check_path(path, name, values.overwrite)
            if (other_name := flag_names.setdefault(paths[name].resolve(), name)) != name:
                raise InputError(f"--{name} and --{other_name} are both {paths[name]}; pass two different files")
    return paths


COMMAND = Command(
    "--input=FILE [--by=COLUMN] [--date_column=COLUMN] [--categories=NAMES] [--mentions=FILE] [--html=FILE]",
    define_flags,
    run_command,
    required_flags=("input",),
)
