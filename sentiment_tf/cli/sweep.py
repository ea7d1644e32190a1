"""The `sweep` command."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from absl import flags
from absl.flags import FlagValues

from sentiment_tf.cli.flags import Command, define_training_flags
from sentiment_tf.cli.hints import format_tensorboard_command, get_program_name
from sentiment_tf.config.flags import SETTING_NAMES, get_explicit_flags, parse_settings
from sentiment_tf.config.schema import SettingValue
from sentiment_tf.errors import InputError
from sentiment_tf.experiments.sweep import Run, build_grid_runs, train_runs
from sentiment_tf.runtime import get_cpu_count

_MAX_DEFAULT_JOB_COUNT = 4  # Each job uses more than 1 GB of memory.


def define_job_flags(values: FlagValues) -> None:
    flags.DEFINE_string("runs_dir", "", "The directory for the runs' model directories.", values)
    help_text = f"Concurrent runs, each on its own cores. 0 means one per core, up to {_MAX_DEFAULT_JOB_COUNT}."
    flags.DEFINE_integer("jobs", 0, help_text, lower_bound=0, flag_values=values)


def define_flags(values: FlagValues) -> None:
    define_job_flags(values)
    flags.DEFINE_multi_string(
        "grid", [], "A training flag and its values, such as dropout=0.3,0.5. Repeatable.", values
    )
    flags.DEFINE_list("seeds", [], "The seeds to run each combination with.", values)
    define_training_flags(values)


def run_command(values: FlagValues) -> None:
    runs_directory = Path(values.runs_dir).expanduser()
    axes = (entry.lstrip("-").partition("=") for entry in values.grid)
    grid = {name: _parse_grid_values(name, strings.split(",")) for name, _, strings in axes}
    seeds = grid.pop("seed", None) or _parse_grid_values("seed", values.seeds) or [values.seed]
    runs = build_grid_runs(get_explicit_flags(values), grid, seeds, runs_directory)
    run_jobs(runs, values.jobs)
    cells = ",".join(sorted({run.config.model_config.cell for run in runs} - {""}))
    cell_flag = f" --cell={shlex.quote(cells)}" if cells else ""
    print(f"Next:  {get_program_name()} report --runs_dir={shlex.quote(str(runs_directory))} --split=dev{cell_flag}")
    print(format_tensorboard_command(runs_directory))


def run_jobs(runs: Sequence[Run], job_count: int) -> None:
    """Train `runs`, `job_count` at a time. Raises InputError at the end if any failed."""
    job_count = job_count or min(get_cpu_count(), _MAX_DEFAULT_JOB_COUNT)
    if failed_runs := train_runs(runs, min(job_count, len(runs))):
        raise InputError(f"{len(failed_runs)} of {len(runs)} runs failed with the errors above; the rest finished")


def _parse_grid_values(name: str, strings: Sequence[str]) -> list[SettingValue]:
    if name not in SETTING_NAMES:
        raise InputError(f"--grid takes FLAG=A,B with a flag of train; got {name!r}")
    return list(dict.fromkeys(parse_settings(f"--{name}={string}")[name] for string in strings))


COMMAND = Command(
    "--data=DATA --runs_dir=DIR --grid=FLAG=A,B [--grid=...] [--seeds=1,2,3]",
    define_flags,
    run_command,
    required_flags=("runs_dir",),
)
