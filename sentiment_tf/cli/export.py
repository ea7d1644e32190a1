"""The `export` command."""

from pathlib import Path

from absl import flags
from absl.flags import FlagValues

from sentiment_tf.cli import startup
from sentiment_tf.cli.flags import Command, define_enum_flag, define_model_flags
from sentiment_tf.io.files import check_output_directory


def define_flags(values: FlagValues) -> None:
    define_model_flags(values)
    flags.DEFINE_string("export_dir", "", "The output directory.", values)
    define_enum_flag(values, "format", ("saved_model", "onnx"), "The export format.")
    flags.DEFINE_list("default_outputs", [], "ONNX outputs to compute by default: phrases, aspects or both.", values)


def run_command(values: FlagValues) -> None:
    export_directory = Path(values.export_dir).expanduser()
    check_output_directory(export_directory, "export_dir")
    model = startup.load_model(values)
    from sentiment_tf.export.writer import MAIN_FILES, write_export

    write_export(model.predictor.pipeline, export_directory, values.format, values.default_outputs)
    print(f"Wrote {export_directory / MAIN_FILES[values.format]}, with the classes {', '.join(model.classes)}")


COMMAND = Command(
    "[--model_dir=DIR] --export_dir=DIR [--format=onnx]", define_flags, run_command, required_flags=("export_dir",)
)
