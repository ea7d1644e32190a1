"""Print the exports' size, start-up time, throughput and agreement with the API, as a Markdown table.

The ONNX file runs in a new environment that has only onnxruntime.
"""

import argparse
import gzip
import json
import os
import random
import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import BENCHMARK_DIRECTORY, COMMAND, Job, format_ratio, format_spread, print_heading, print_row, run_job

TEXT_COUNT = 2000
TOLERANCE = 1e-4
JOB_SCRIPT = BENCHMARK_DIRECTORY / "score_with_export.py"


def sample_texts(corpora_directory: Path) -> list[str]:
    """Return `TEXT_COUNT` dev texts, about equally many from each corpus."""
    if not (paths := sorted(corpora_directory.glob("*/dev.jsonl.gz"))):
        sys.exit(f"{corpora_directory} has no subdirectory with a dev.jsonl.gz")
    rng = random.Random(0)
    texts: list[str] = []
    for index, path in enumerate(paths):
        with gzip.open(path, "rt", encoding="utf-8") as lines:
            corpus = [json.loads(line)["text"] for line in lines]
        texts += rng.sample(corpus, min(len(corpus), (TEXT_COUNT - len(texts)) // (len(paths) - index)))
    rng.shuffle(texts)
    return texts


def measure_megabytes(directory: Path) -> float:
    return sum(path.stat().st_size for path in directory.rglob("*") if path.is_file() and not path.is_symlink()) / 1e6


def create_runtime_environment(directory: Path) -> Path:
    """Return the interpreter of a new virtual environment with onnxruntime."""
    run_job(sys.executable, "-m", "venv", "--without-pip", directory)
    python = directory / "bin" / "python"
    run_job(sys.executable, "-m", "pip", "--python", python, "install", "onnxruntime")
    return python


def print_agreement(expected: dict[str, list], actual: dict[str, list]) -> None:
    differences = np.abs(np.subtract(expected["probabilities"], actual["probabilities"])).max(1)
    has_same_parse = np.array([a == b for a, b in zip(expected["spans"], actual["spans"], strict=True)])
    print_row("Texts whose parse differs from the API's", f"{(~has_same_parse).sum()} of {len(differences):,}", "")
    print_row(f"Texts with a probability more than {TOLERANCE:g} from the API's", (differences > TOLERANCE).sum(), "")
    print_row("Largest difference with the same parse", f"{differences[has_same_parse].max():.1e}", "")
    print_row("Texts whose `error` differs", np.not_equal(expected["errors"], actual["errors"]).sum(), "")


def run_benchmark(options: argparse.Namespace, working_directory: Path) -> None:
    texts_path = working_directory / "texts.json"
    texts_path.write_text(json.dumps(sample_texts(options.corpora)))
    pythons = {"onnx": create_runtime_environment(working_directory / "runtime"), "saved_model": sys.executable}
    directories = {export_format: working_directory / export_format for export_format in pythons}
    for export_format, directory in directories.items():
        flags = [f"--model_dir={options.model_dir}", f"--export_dir={directory}", f"--format={export_format}"]
        run_job(*COMMAND, "export", *flags)

    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # Every later job inherits one core.
    startup_jobs: dict[str, list[Job]] = {export_format: [] for export_format in pythons}
    rates: dict[str, list[float]] = {export_format: [] for export_format in pythons}
    for _ in range(options.rounds):
        for export_format, python in pythons.items():
            arguments = (export_format, directories[export_format], texts_path)
            startup_jobs[export_format].append(run_job(python, JOB_SCRIPT, "startup", *arguments))
            rates[export_format].append(run_job(python, JOB_SCRIPT, "rate", *arguments).result)

    print_heading("On one core", "ONNX", "SavedModel")
    print_row("Install, MB", f"{measure_megabytes(working_directory / 'runtime' / 'lib'):.0f}", "")
    print_row("Export, MB", *(f"{measure_megabytes(directory):.1f}" for directory in directories.values()))
    seconds = [format_spread([job.seconds for job in jobs], ".2f") for jobs in startup_jobs.values()]
    print_row("Python's start to its exit after one prediction, s", *seconds)
    megabytes = [format_spread([1000 * job.gigabytes for job in jobs]) for jobs in startup_jobs.values()]
    print_row("Peak memory for that, MB", *megabytes)
    print_row("Texts a second", *map(format_spread, rates.values()))
    print_row("Against the SavedModel", format_ratio(*rates.values()), "")
    print_agreement(
        run_job(sys.executable, JOB_SCRIPT, "predict", "api", options.model_dir, texts_path).result,
        run_job(pythons["onnx"], JOB_SCRIPT, "predict", "onnx", directories["onnx"], texts_path).result,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", type=Path, required=True, help="A directory of corpora, each with a dev.jsonl.gz")
    parser.add_argument("--model_dir", default="bundled")
    parser.add_argument("--rounds", type=int, default=5)
    with tempfile.TemporaryDirectory() as temporary_directory:
        run_benchmark(parser.parse_args(), Path(temporary_directory))
