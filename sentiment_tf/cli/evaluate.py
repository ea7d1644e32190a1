"""The `evaluate` command."""

import json
from pathlib import Path

from absl import flags
from absl.flags import FlagValues

from sentiment_tf.api import load
from sentiment_tf.cli import startup
from sentiment_tf.cli.flags import (
    Command,
    define_enum_flag,
    define_model_flags,
    define_overwrite_flag,
    define_split_flag,
)
from sentiment_tf.config.flags import define_config_flags, get_explicit_flags
from sentiment_tf.config.schema import DataConfig, build_config
from sentiment_tf.data.datasets import find_split_file, read_dataset
from sentiment_tf.errors import InputError
from sentiment_tf.io.writers import check_table_output, write_table
from sentiment_tf.logs import log
from sentiment_tf.model_format.metadata import read_model_metadata
from sentiment_tf.paths import is_local_path, resolve_model_directory

_ERROR_COLUMNS = ["line", "text", "label", "predicted", "confidence"]


def define_flags(values: FlagValues) -> None:
    define_model_flags(values)
    define_config_flags(values, ["data"])
    define_split_flag(values)
    define_enum_flag(values, "format", ("table", "json"), "The output format.")
    flags.DEFINE_string("errors", "", "Write the misclassified rows to this file, most confident first.", values)
    define_overwrite_flag(values)
    define_config_flags(values, ["classes", "text_column", "label_column", "aspect_column", "sheet", "encoding"])


def run_command(values: FlagValues) -> None:
    data_config = build_config(DataConfig, get_explicit_flags(values))
    errors_path = Path(values.errors).expanduser()
    if is_local_path("data", values.data) and not Path(values.data).expanduser().exists():
        raise InputError(f"--data: {values.data} does not exist")
    model_directory = resolve_model_directory(values.model_dir)
    model_type = read_model_metadata(model_directory).model_config.model_type
    path = find_split_file(values.data, values.split)
    if values.errors:
        if errors_path.exists() and errors_path.samefile(path):
            raise InputError("--errors names the same file as --data; name another")
        check_table_output(errors_path, "errors", values.overwrite)
    dataset = read_dataset(path, data_config)
    startup.start_tensorflow(use_intra_op_threads=model_type.is_pretrained)
    from sentiment_tf.evaluation import evaluator
    from sentiment_tf.views.terminal import print_evaluation

    if model_type.is_parser:
        evaluation = evaluator.evaluate_parser(model_directory, dataset)
    else:
        model = load(model_directory, values.cell, values.english_only)
        evaluation = evaluator.evaluate_model(model.predictor, dataset, data_config)
    if values.errors:
        write_table(errors_path, evaluation.errors, _ERROR_COLUMNS, "errors", values.overwrite)
        log(f"Wrote {len(evaluation.errors):,} misclassified rows to {errors_path}")
    if values.format == "json":
        print(json.dumps(evaluation.metrics, ensure_ascii=False))
    else:
        print_evaluation(evaluation.metrics)


COMMAND = Command("[--model_dir=DIR] --data=DATA", define_flags, run_command, required_flags=("data",))
