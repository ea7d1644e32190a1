"""Grids of training runs. Each runs in a subprocess, so that one failure does not stop the others."""

import itertools
import os
import queue
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from sentiment_tf.config.schema import RunConfig, SettingValue
from sentiment_tf.data.datasets import find_split_files
from sentiment_tf.data.word_vectors import load_vectors
from sentiment_tf.errors import InputError
from sentiment_tf.logs import log
from sentiment_tf.model_format import metadata
from sentiment_tf.training import run_directory
from sentiment_tf.training.configuration import resolve_config


class Run(NamedTuple):
    config: RunConfig
    model_directory: Path


def build_grid_runs(
    explicit_settings: Mapping[str, SettingValue],
    grid: Mapping[str, Sequence[SettingValue]],
    seeds: Sequence[SettingValue],
    runs_directory: Path,
) -> list[Run]:
    """Return a run for every combination of `grid` and every seed, in `runs_directory/flag=value,.../seed=N`."""
    runs = []
    for seed, *values in itertools.product(seeds, *grid.values()):
        overrides = dict(zip(grid, values, strict=True))
        name = ",".join(f"{flag}={quote(str(value), safe='')}" for flag, value in overrides.items())
        model_directory = runs_directory / name / f"seed={seed}"
        # Runs are compared on dev, so each holds out a dev set however small its data is.
        settings = {"min_dev_size": 0, **explicit_settings, **overrides, "seed": seed}
        runs.append(Run(resolve_config(settings, model_directory), model_directory))
    return runs


def build_train_command(run: Run) -> list[str]:
    flags = [*run.config.to_flagfile().splitlines(), f"--model_dir={run.model_directory}"]
    return [sys.executable, "-m", "sentiment_tf", "train", *flags]


def is_run_complete(run: Run) -> bool:
    """Return whether `run` has finished. Raises InputError if its directory holds another run."""
    run_directory.check_run_compatible(run.model_directory, run.config)
    return run_directory.has_completed_epochs(run.model_directory, run.config)


def train_runs(runs: Sequence[Run], job_count: int) -> list[Run]:
    """Train the unfinished `runs`, `job_count` at a time on disjoint sets of cores, and return those that failed."""
    _prefetch_inputs([run for run in runs if not run_directory.is_finished(run.model_directory)])
    cores = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []
    free_core_sets: queue.Queue[list[int]] = queue.Queue()
    for job_index in range(job_count):
        free_core_sets.put(cores[job_index::job_count])

    def try_run(run_number: int, run: Run) -> bool:
        prefix = f"[{run_number}/{len(runs)}] {run.model_directory}"
        core_set = free_core_sets.get()
        try:
            log(f"{prefix}: {_complete_run(run, core_set)}")
        except InputError as error:
            log(f"{prefix} failed: {error}")
            return False
        finally:
            free_core_sets.put(core_set)
        return True

    log(f"Runs: {len(runs)}, {job_count} at a time. If interrupted, the same command resumes them.")
    executor = ThreadPoolExecutor(job_count)
    try:
        successes = executor.map(try_run, itertools.count(1), runs)
        return [run for run, succeeded in zip(runs, successes, strict=True) if not succeeded]
    finally:
        executor.shutdown(cancel_futures=True)


def _prefetch_inputs(runs: Sequence[Run]) -> None:
    """Download and cache the data and vectors once, with progress bars, before the runs start."""
    for data_path in {path for run in runs for path in run.config.data}:
        find_split_files(data_path)
    for vectors_path in {run.config.training_config.vectors for run in runs} - {""}:
        load_vectors(vectors_path)


def _complete_run(run: Run, cores: Sequence[int]) -> str:
    """Train `run` unless it has finished, and return its status line. Raises InputError if it fails."""
    status = "already finished"
    if not is_run_complete(run):
        start_time = time.perf_counter()
        _train_in_subprocess(run, cores)
        status = f"{(time.perf_counter() - start_time) / 60:.1f} min"
    dev_score = metadata.read_json(run.model_directory / metadata.METRICS_FILE)["best_dev_score"]
    return status if dev_score is None else f"dev {dev_score:.1%}, {status}"


def _train_in_subprocess(run: Run, cores: Sequence[int]) -> None:
    if cores:
        os.sched_setaffinity(0, cores)  # Applies to this thread only, and the child process inherits it.
    process = subprocess.run(build_train_command(run), capture_output=True, text=True, check=False)
    if process.returncode:
        last_line = process.stderr.strip().rpartition("\n")[2].removeprefix("Error: ")
        raise InputError(last_line or f"exit status {process.returncode}")
