"""The `demo` command."""

from pathlib import Path

from absl import flags
from absl.flags import FlagValues

import sentiment_tf
from sentiment_tf.cli.flags import Command
from sentiment_tf.cli.hints import format_tensorboard_command, get_program_name
from sentiment_tf.cli.train import print_training_summary, run_training
from sentiment_tf.io.readers import open_rows
from sentiment_tf.io.rows import ReadOptions
from sentiment_tf.logs import log
from sentiment_tf.paths import BUNDLED_MODEL_NAME
from sentiment_tf.summary import summarize
from sentiment_tf.training.configuration import resolve_config

_SAMPLE_DIRECTORY = Path(__file__).parent
_EXAMPLE_TEXTS = ["Not a bad journey at all.", "The room was lovely, but the food was bland."]


def define_flags(values: FlagValues) -> None:
    flags.DEFINE_string("runs_dir", "", "The output directory. The default is runs/demo.", values)


def run_command(values: FlagValues) -> None:
    output_directory = Path(values.runs_dir or "runs/demo").expanduser()
    model_directory = output_directory / "deliveries_model"
    log("Fine-tuning the bundled model on sample delivery reviews, which are model-written and model-labelled.")
    settings = {"init_from": BUNDLED_MODEL_NAME, "data": str(_SAMPLE_DIRECTORY / "sample_deliveries")}
    config = resolve_config(settings, model_directory)
    run_training(config, model_directory)
    print_training_summary(config, model_directory)
    from sentiment_tf.views.explanation_page import render_explanation_page
    from sentiment_tf.views.html import write_page
    from sentiment_tf.views.summary_page import write_summary_page
    from sentiment_tf.views.summary_table import print_summary
    from sentiment_tf.views.terminal import format_explanation

    log("Exporting.")
    sentiment_tf.load(model_directory).export(output_directory / "export")
    bundled_model = sentiment_tf.load()  # Its neutral class makes explanations clearer than two classes do.
    explanations = bundled_model.explain(_EXAMPLE_TEXTS)
    write_page(output_directory / "explained.html", render_explanation_page(explanations))
    print("".join(map(format_explanation, explanations)), end="")
    log("Summarizing sample hotel reviews, which are also model-written.")
    with open_rows(_SAMPLE_DIRECTORY / "sample_hotels.csv", ReadOptions()) as rows:
        summary = summarize(bundled_model.predictor, rows, by="hotel", date_column="date")
    write_summary_page(summary, output_directory / "summary.html", title="Sample hotel reviews")
    print_summary(summary)
    print(f"Wrote a model, a SavedModel, explained.html and summary.html to {output_directory}")
    print(format_tensorboard_command(output_directory))
    print(f"Next, train on the treebank: {get_program_name()} train --preset=tree_gru --model_dir=runs/tree_gru")


COMMAND = Command("[--runs_dir=DIR]", define_flags, run_command)
