"""The `report` command."""

from pathlib import Path

from absl import flags
from absl.flags import FlagValues

from sentiment_tf.cli import startup
from sentiment_tf.cli.flags import Command, define_split_flag
from sentiment_tf.config.flags import define_config_flags
from sentiment_tf.errors import InputError
from sentiment_tf.logs import log


def define_report_directory_flag(values: FlagValues) -> None:
    flags.DEFINE_string("report_dir", "", "The output directory. The default is `report` inside --runs_dir.", values)


def define_flags(values: FlagValues) -> None:
    flags.DEFINE_string("runs_dir", "", "The directory to search for finished runs.", values)
    define_report_directory_flag(values)
    define_split_flag(values)
    define_config_flags(values, ["cell"])


def run_command(values: FlagValues) -> None:
    print_report(Path(values.runs_dir).expanduser(), values.report_dir, values.split, values.cell)


def print_report(runs_directory: Path, report_directory: str, split: str, cell: str = "") -> None:
    """Write the report of the runs under `runs_directory`, and print its Markdown."""
    if not runs_directory.is_dir():
        raise InputError(f"--runs_dir: {runs_directory} is not a directory")
    startup.start_tensorflow()
    from sentiment_tf.experiments.report import write_report

    output_directory = Path(report_directory or runs_directory / "report").expanduser()
    report_path = write_report(runs_directory, output_directory, split, cell)
    print(report_path.read_text(encoding="utf-8"), end="")
    log(f"Wrote {report_path}")


COMMAND = Command("--runs_dir=DIR [--report_dir=DIR]", define_flags, run_command, required_flags=("runs_dir",))
