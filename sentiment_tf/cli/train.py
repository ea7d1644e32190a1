"""The `train` command."""

import os
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from absl import flags
from absl.flags import FlagValues

from sentiment_tf.cli import startup
from sentiment_tf.cli.flags import Command, define_enum_flag, define_training_flags
from sentiment_tf.cli.hints import format_tensorboard_command, get_program_name
from sentiment_tf.config.flags import get_explicit_flags
from sentiment_tf.config.schema import RunConfig
from sentiment_tf.data.datasets import find_split_files
from sentiment_tf.logs import log
from sentiment_tf.model_format import metadata
from sentiment_tf.training import run_directory
from sentiment_tf.training.configuration import resolve_config

# The display name and number format of each key in a run's history that may select the best model.
_SELECTION_METRICS = {
    "dev/accuracy": ("root accuracy", ".1%"),
    "dev/macro_f1": ("macro-F1", ".1%"),
    "dev/loss": ("loss", ".3f"),
}


def define_flags(values: FlagValues) -> None:
    flags.DEFINE_string("model_dir", "", "The model directory to write, or to resume from.", values)
    define_enum_flag(
        values,
        "strategy",
        ("default", "mirrored", "multi_worker"),
        "The distribution strategy. multi_worker reads TF_CONFIG.",
    )
    define_training_flags(values)


def run_command(values: FlagValues) -> None:
    model_directory = run_directory.resolve_output_directory(values.model_dir)
    config = resolve_config(get_explicit_flags(values), model_directory)
    if not run_training(config, model_directory, values.cell, values.strategy):
        return
    print_training_summary(config, model_directory)
    print(f"Next:  {get_program_name()} {_format_next_arguments(config, values)}")
    print(format_tensorboard_command(model_directory))


def run_training(config: RunConfig, model_directory: Path, cell: str = "", strategy_name: str = "default") -> bool:
    """Validate `model_directory`, start TensorFlow and train. Return whether this process is the chief."""
    if strategy_name != "multi_worker":
        run_directory.check_run_compatible(model_directory, config)
    startup.start_tensorflow(use_intra_op_threads=config.model_config.model_type.is_pretrained)
    import keras

    from sentiment_tf.training.trainer import train_model

    keras.utils.set_random_seed(config.training_config.seed)  # For a custom cell that uses stateful random ops.
    try:
        return train_model(config, config.data, model_directory, cell, strategy_name, startup.defer_interrupts)
    except KeyboardInterrupt:
        if (model_directory / metadata.STATE_FILE).exists():
            log(f"Saved in {model_directory}. Run the same command to resume.")
        else:
            log("Stopped before the first checkpoint.")
        raise


def print_training_summary(config: RunConfig, model_directory: Path) -> None:
    metrics = metadata.read_json(model_directory / metadata.METRICS_FILE)
    print(_format_selection(metrics, config))
    minutes = metrics["seconds"] / 60
    print(f"{metrics['parameters']:,} parameters, trained in {minutes:.1f} minutes, saved in {model_directory}")


def _format_selection(metrics: Mapping[str, Any], config: RunConfig) -> str:
    """Return the selection metric of the saved model, its epoch, and its value before fine-tuning."""
    history = metrics["history"]
    best_entry = next(entry for entry in history if entry["step"] == metrics["best_step"])
    if "dev/accuracy" not in best_entry:
        losses = [entry["train/loss"] for entry in history if "train/loss" in entry]
        change = f" Training loss went from {losses[0]:.3f} to {losses[-1]:.3f}." if losses else ""
        return f"No dev set, so the last epoch is kept.{change}"
    key = f"dev/{config.training_config.best_by}"
    if key not in best_entry:  # A parser has only one metric.
        key = "dev/accuracy"
    name, number_format = _SELECTION_METRICS[key]
    if config.model_config.model_type.is_parser:
        name = "bracket F1"
    line = f"Best dev {name}: {best_entry[key]:{number_format}}"
    if metrics["step"]:
        line += f", at epoch {best_entry['epoch']:.2f} of {metrics['step'] / metrics['steps_per_epoch']:.0f}"
        if history[0]["step"] == 0 and key in history[0]:
            line += f", from {history[0][key]:{number_format}} before fine-tuning"
    return line


def _format_next_arguments(config: RunConfig, values: FlagValues) -> str:
    """Return the arguments of the command that a user most likely runs next."""
    directory = shlex.quote(os.path.expanduser(values.model_dir))
    if config.model_config.model_type.is_parser:
        return f"train --parser={directory} ..."
    model_flags = f"--model_dir={directory}" + (f" --cell={shlex.quote(values.cell)}" if values.cell else "")
    if len(config.data) == 1 and "test" in find_split_files(config.data[0]):
        return f"evaluate {model_flags} --data={shlex.quote(values.data)}"
    return f'predict {model_flags} "Your text here."'


COMMAND = Command(
    "--data=DATA --model_dir=DIR [--preset=NAME | --flagfile=FILE]",
    define_flags,
    run_command,
    required_flags=("data", "model_dir"),
)
