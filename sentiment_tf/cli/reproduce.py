"""The `reproduce` command."""

from pathlib import Path

from absl import flags
from absl.flags import FlagValues

from sentiment_tf.cli.flags import Command
from sentiment_tf.cli.report import define_report_directory_flag, print_report
from sentiment_tf.cli.sweep import define_job_flags, run_jobs
from sentiment_tf.config.flags import define_config_flags, get_explicit_flags
from sentiment_tf.experiments import papers
from sentiment_tf.experiments.sweep import Run
from sentiment_tf.training.configuration import resolve_config


def define_flags(values: FlagValues) -> None:
    flags.DEFINE_boolean("quick", False, "Run one seed, and skip the sweep of survival probabilities.", values)
    define_config_flags(values, ["data", "vectors"])
    define_job_flags(values)
    define_report_directory_flag(values)


def run_command(values: FlagValues) -> None:
    runs_directory = Path(values.runs_dir or "runs/papers").expanduser()
    rows_by_seed = {1: papers.ROWS}
    if not values.quick:
        rows_by_seed = {1: papers.ROWS | papers.SURVIVAL_SWEEP, 2: papers.ROWS, 3: papers.ROWS}
    paths = {name: path for name, path in get_explicit_flags(values).items() if path}
    runs = []
    for seed, rows in rows_by_seed.items():
        for row_name, row in rows.items():
            settings = row.read_settings()
            settings |= {name: path for name, path in paths.items() if name in settings}  # Some rows have no vectors.
            runs.append(Run(resolve_config(settings | {"seed": seed}), runs_directory / row_name / f"seed={seed}"))
    run_jobs(runs, values.jobs)
    print_report(runs_directory, values.report_dir, "test")


COMMAND = Command("[--quick] [--data=DATA] [--vectors=VECTORS]", define_flags, run_command)
