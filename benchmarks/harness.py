"""Running a benchmark job in its own process, and printing Markdown tables."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

BENCHMARK_DIRECTORY = Path(__file__).parent
COMMAND = [sys.executable, "-m", "sentiment_tf"]


class Job(NamedTuple):
    seconds: float
    gigabytes: float  # Peak resident memory.
    last_line: str  # Of stdout.

    @property
    def result(self) -> Any:
        return json.loads(self.last_line)


def run_job(*command: object, status: int = 0, keep_output: bool = True) -> Job:
    """Run `command`, and exit with its stderr unless its exit code is `status`."""
    arguments = list(map(str, command))
    with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
        start_time = time.perf_counter()
        process = subprocess.Popen(arguments, stdout=stdout if keep_output else subprocess.DEVNULL, stderr=stderr)
        _, wait_status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start_time
        stdout.seek(0)
        stderr.seek(0)
        if os.waitstatus_to_exitcode(wait_status) != status:
            sys.exit(f"{' '.join(arguments)} failed:\n{stderr.read()[-10_000:]}")
        return Job(seconds, usage.ru_maxrss / 1e6, stdout.read().strip().rpartition("\n")[2])


def get_peer_python(environment_directory: Path) -> Path:
    """Return the interpreter of the peers' virtual environment, which is created if it does not exist."""
    python = environment_directory / "bin" / "python"
    if not python.exists():
        run_job(sys.executable, "-m", "venv", environment_directory)
        run_job(python, "-m", "pip", "install", "-r", BENCHMARK_DIRECTORY / "requirements.txt")
    return python


def format_spread(values: Sequence[float], format_spec: str = ",.0f") -> str:
    """Return the median, then the range."""
    value_range = f" ({min(values):{format_spec}} to {max(values):{format_spec}})" if len(values) > 1 else ""
    return f"{statistics.median(values):{format_spec}}{value_range}"


def format_ratio(numerators: Sequence[float], denominators: Sequence[float]) -> str:
    """Return the ratio of the medians, then the range over all pairs of rounds."""
    ratio = f"{statistics.median(numerators) / statistics.median(denominators):.2f}"
    if len(numerators) == len(denominators) == 1:
        return ratio
    return f"{ratio} ({min(numerators) / max(denominators):.2f} to {max(numerators) / min(denominators):.2f})"


def print_heading(*columns: str) -> None:
    print()
    print_row(*columns)
    print_row(*["---"] * len(columns))


def print_row(*cells: object) -> None:
    print(f"| {' | '.join(f'{cell:.2f}' if isinstance(cell, float) else str(cell) for cell in cells)} |", flush=True)
