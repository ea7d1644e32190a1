"""Time this package and its peers in turn on the same work, and print Markdown tables. Use an idle machine."""

import argparse
import gzip
import itertools
import json
import statistics
import sys
from pathlib import Path

import numpy as np
from harness import (
    BENCHMARK_DIRECTORY,
    COMMAND,
    Job,
    format_ratio,
    format_spread,
    get_peer_python,
    print_heading,
    print_row,
    run_job,
)
from texts import read_sentences, write_lines

# The flags that both trainers take, and those that select the same model and task in ours.
TRAINING_FLAGS = {
    "tree_gru": ([], []),
    "tree_bigru": ([], ["--attention"]),
    "recursive": ([], []),
    "gru": (["--batch_size=128"], ["--task=binary"]),
}
OUR_PREDICTORS = ("api", "api_one_intra_op_thread", "saved_model", "onnx")
PEER_PREDICTORS = ("distilbert_int8", "distilbert", "vader")
NEUTRAL_LABEL = 2


def time_our_training(*flags: str) -> Job:
    script = BENCHMARK_DIRECTORY / "time_our_training.py"
    return run_job(sys.executable, script, f"--data={options.data}", f"--epochs={options.rounds + 1}", *flags)


def time_peer_training(*flags: str) -> Job:
    script = BENCHMARK_DIRECTORY / "time_peer_training.py"
    return run_job(
        get_peer_python(options.peers), script, f"--data={options.data}", f"--epochs={options.rounds}", *flags
    )


def compare_training(models: list[str]) -> None:
    print_heading("Model", "Examples a second", "PyTorch", "Ratio", "Ratio of the steps alone", "Peak GB", "PyTorch")
    for model in models:
        shared_flags, our_flags = TRAINING_FLAGS[model]
        jobs = [
            time_our_training(f"--model={model}", *shared_flags, *our_flags),
            time_peer_training(f"--model={model}", *shared_flags),
        ]
        print_row(
            model,
            *(format_spread(job.result["rates"]) for job in jobs),
            *(format_ratio(*(job.result[key] for job in jobs)) for key in ("rates", "step_rates")),
            *(job.gigabytes for job in jobs),
        )


def write_corpus_sample(name: str, text_count: int) -> Path:
    with gzip.open(options.corpora / name / "test.jsonl.gz", "rt", encoding="utf-8") as lines:
        texts = [" ".join(json.loads(line)["text"].split()) for line in itertools.islice(lines, text_count)]
    return write_lines(options.work / f"{name}.txt", texts)


def compare_prediction(predictors: list[str], corpus_paths: list[Path]) -> None:
    """Print a row for each of `predictors` on the treebank's test sentences, with a column for each corpus."""
    sentences, labels = read_sentences(options.data / "test.txt")
    text_paths = [write_lines(options.work / "treebank.txt", sentences), *corpus_paths]
    script = BENCHMARK_DIRECTORY / "time_prediction.py"
    jobs = {}
    for name in predictors:
        python = sys.executable if name in OUR_PREDICTORS else get_peer_python(options.peers)
        if name in ("saved_model", "onnx"):
            format_flags = ["--format=onnx"] if name == "onnx" else []
            run_job(*COMMAND, "export", *format_flags, f"--export_dir={options.work / name}")
        if name == "distilbert_int8" and not (options.work / "distilbert-int8.onnx").exists():
            run_job(python, script, name, options.work, 0)  # A separate process keeps this out of the peak memory.
        jobs[name] = run_job(python, script, name, options.work, options.rounds, *text_paths)

    columns = ["Sentences a second", "Ratio to distilbert_int8", *(path.stem for path in corpus_paths)]
    print_heading("Predictor", *columns, "One sentence, ms", "Binary accuracy", "Peak GB")
    for name, job in jobs.items():
        result = job.result["treebank"]
        is_correct = (np.array(result["positive_probabilities"]) > 0.5) == (labels > NEUTRAL_LABEL)
        print_row(
            name,
            format_spread(result["rates"]),
            format_ratio(result["rates"], jobs["distilbert_int8"].result["treebank"]["rates"]),
            *(f"{statistics.median(job.result[path.stem]['rates']):,.0f}" for path in corpus_paths),
            format_spread([1000 * seconds for seconds in result["latencies"]], ".2f"),
            f"{100 * is_correct[labels != NEUTRAL_LABEL].mean():.1f}",
            job.gigabytes,
        )


def benchmark_headline() -> None:
    compare_training(["tree_gru"])
    compare_prediction(["api", "api_one_intra_op_thread", "distilbert_int8", "vader"], [])


def benchmark_training() -> None:
    compare_training(list(TRAINING_FLAGS))


def benchmark_stochastic_depth() -> None:
    print_heading("Model", "Survival probability", "Epoch time, relative to a probability of 1")
    for model, probabilities in (("gru", (0.5, 0.25)), ("recursive", (0.75,))):
        flags = [f"--model={model}", *itertools.chain(*TRAINING_FLAGS[model])]
        baseline_rates = time_our_training(*flags).result["rates"]
        for probability in probabilities:
            rates = time_our_training(*flags, f"--survival_prob={probability}").result["rates"]
            print_row(model, probability, format_ratio(baseline_rates, rates))


def benchmark_prediction() -> None:
    corpus_sizes = {"everyday_tweets": 1000, "hotel_reviews": 100} if options.corpora else {}
    corpus_paths = [write_corpus_sample(name, text_count) for name, text_count in corpus_sizes.items()]
    compare_prediction([*OUR_PREDICTORS, *PEER_PREDICTORS], corpus_paths)


def benchmark_startup() -> None:
    print_heading("Command", "Seconds")
    sentence = "Not a bad journey at all."
    for title, command in {
        "`--help`": [*COMMAND, "train", "--help"],
        "`import tensorflow`": [sys.executable, "-c", "import tensorflow"],
        "`predict` of one sentence": [*COMMAND, "predict", sentence],
        "`explain --html`": [*COMMAND, "explain", f"--html={options.work / 'page.html'}", "--overwrite", sentence],
        "`evaluate` on the test trees": [*COMMAND, "evaluate", f"--data={options.data}"],
        "`export`": [*COMMAND, "export", f"--export_dir={options.work / 'saved_model'}"],
    }.items():
        print_row(title, format_spread([run_job(*command).seconds for _ in range(options.rounds)], ".2f"))


BENCHMARKS = {
    "headline": benchmark_headline,
    "training": benchmark_training,
    "stochastic_depth": benchmark_stochastic_depth,
    "prediction": benchmark_prediction,
    "startup": benchmark_startup,
}
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--data", type=Path, required=True, help="the treebank's directory")
parser.add_argument("--corpora", type=Path, help="the model card's corpora, to time tweets and reviews as well")
parser.add_argument("--work", type=Path, default=Path("runs/benchmarks"), help="a directory for temporary files")
parser.add_argument("--peers", type=Path, default=Path("runs/peers"), help="the peers' environment, created if absent")
parser.add_argument("--rounds", type=int, default=3)
parser.add_argument("--only", nargs="+", choices=BENCHMARKS, default=list(BENCHMARKS)[1:])
options = parser.parse_args()
options.work.mkdir(parents=True, exist_ok=True)
for benchmark_name in options.only:
    BENCHMARKS[benchmark_name]()
