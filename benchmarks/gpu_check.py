"""Train, resume, predict and export with each model type on a GPU and on the CPU, and print the differences.

Every model and device has its own process, and all run in parallel. `--work` receives their logs and results.
"""

import argparse
import contextlib
import json
import os
import subprocess
import sys
import time
import traceback
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from harness import print_heading, print_row

from sentiment_tf.trees import read_trees

ADAM_FLAGS = ["--optimizer=adam", "--learning_rate=0.002"]
MODEL_FLAGS = {
    "naive_bayes": ["--model=naive_bayes", "--nophrases"],
    "rnn": ["--model=rnn", *ADAM_FLAGS],
    "gru": ["--model=gru", "--survival_prob=0.8", *ADAM_FLAGS],
    "recursive": ["--model=recursive", "--survival_prob=0.8", *ADAM_FLAGS],
    "tree_gru": ["--model=tree_gru"],
    "tree_bigru": ["--model=tree_bigru", "--attention"],
    "tree_lstm": ["--model=tree_lstm"],
    "parser": ["--model=parser", *ADAM_FLAGS],
    "bundled": ["--init_from=bundled"],
}
TRAIN_SIZE = 200
DEV_SIZE = 100


def check_model(name: str, device: str) -> None:
    """Run every stage for one model in this process, and rewrite its result file after each."""
    from sentiment_tf.cli import main, startup

    startup.start_tensorflow(name == "transformer")
    import tensorflow as tf

    import sentiment_tf

    model_directory = options.work / f"{name}-{device}"
    texts = (options.work / "texts.txt").read_text(encoding="utf-8").splitlines()
    result: dict[str, object] = {"gpu_count": len(tf.config.list_logical_devices("GPU")), "failed": [], "passed": []}

    @contextlib.contextmanager
    def record_stage(stage: str) -> Iterator[None]:
        try:
            yield
            result["passed"].append(stage)
        except Exception:
            traceback.print_exc()
            result["failed"].append(stage)
        model_directory.with_suffix(".json").write_text(json.dumps(result))

    def predict_probabilities(model: object) -> list[list[float]]:
        zeros = dict.fromkeys(model.classes, 0.0)
        return [list((record["probabilities"] or zeros).values()) for record in model.explain(texts)]

    flags = [f"--data={options.work}", f"--model_dir={model_directory}", "--schedule=constant", "--patience=0"]
    flags += MODEL_FLAGS[name] + ([] if name in ("naive_bayes", "bundled", "transformer") else ["--embedding_size=64"])
    if name == "bundled":
        with record_stage("predict before training"):
            result["initial_probabilities"] = predict_probabilities(sentiment_tf.load())
    for epoch_count, stage in enumerate(("train", "resume"), 1):
        with record_stage(stage):
            if main.main(["train", *flags, f"--epochs={epoch_count}", "--evals_per_epoch=1"]):
                raise RuntimeError(f"train failed with --epochs={epoch_count}")
            result["loss"] = json.loads((model_directory / "metrics.json").read_text())["history"][-1].get("train/loss")
    if name == "parser":
        return
    with record_stage("predict"):
        model = sentiment_tf.load(model_directory)
        result["probabilities"] = predict_probabilities(model)
    if device == "gpu":
        with record_stage("export"):
            model.export(model_directory / "export")
            exported_model = tf.saved_model.load(str(model_directory / "export"))
            outputs = exported_model.signatures["serving_default"](text=tf.constant(texts))
            result["export_probabilities"] = outputs["probabilities"].numpy().tolist()


def write_data() -> None:
    for split, size in (("train", TRAIN_SIZE), ("dev", DEV_SIZE)):
        lines = (options.data / f"{split}.txt").read_text(encoding="utf-8").strip().split("\n")
        lines = lines[:: max(1, len(lines) // size)][:size]
        (options.work / f"{split}.txt").write_text("\n".join(lines), encoding="utf-8")
    sentences = [" ".join(tree.tokens) for tree in read_trees(lines)]
    (options.work / "texts.txt").write_text("\n".join([*sentences, " ".join(sentences[:4])]), encoding="utf-8")


def run_workers() -> None:
    processes = []
    cores = sorted(os.sched_getaffinity(0))
    for index, name in enumerate(options.models):
        for device in ("gpu", "cpu"):
            command = [sys.executable, __file__, *sys.argv[1:], "--worker", name, device]
            environment = os.environ.copy()
            if device == "cpu":  # One core gives one shard, as on a GPU, and so the same dropout masks.
                command = ["taskset", "-c", str(cores[index % len(cores)]), *command]
                environment["CUDA_VISIBLE_DEVICES"] = "-1"
            with (options.work / f"{name}-{device}.log").open("w") as log_file:
                processes.append(subprocess.Popen(command, stdout=log_file, stderr=log_file, env=environment))
    deadline = time.monotonic() + options.timeout
    for process in processes:
        try:
            process.wait(max(0, deadline - time.monotonic()))
        except subprocess.TimeoutExpired:
            process.kill()


def format_difference(actual: list | None, expected: list | None) -> str:
    """Return the median and the maximum over the texts of the largest difference in a probability."""
    if not (actual and expected):
        return ""
    differences = np.abs(np.subtract(actual, expected)).max(1)
    return f"{np.median(differences):.0e}, {differences.max():.0e}"


def print_results() -> None:
    columns = ("Loss, GPU and CPU", "Same weights", "After training", "Export")
    print_heading("Model", "GPUs", "Passed", "Failed", *columns)
    for name in options.models:
        paths = [options.work / f"{name}-{device}.json" for device in ("gpu", "cpu")]
        gpu, cpu = (json.loads(path.read_text()) if path.exists() else {} for path in paths)
        print_row(
            name,
            gpu.get("gpu_count"),
            ", ".join(gpu.get("passed", ())),
            ", ".join(gpu.get("failed", ())),
            ", ".join(f"{result['loss']:.4f}" for result in (gpu, cpu) if result.get("loss")),
            *(format_difference(gpu.get(key), cpu.get(key)) for key in ("initial_probabilities", "probabilities")),
            format_difference(gpu.get("export_probabilities"), gpu.get("probabilities")),
        )


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--data", type=Path, required=True, help="the treebank's directory")
parser.add_argument("--work", type=Path, required=True, help="a new directory")
parser.add_argument("--models", nargs="+", choices=MODEL_FLAGS, default=list(MODEL_FLAGS))
parser.add_argument("--encoder", help="a KerasHub preset, to check a transformer as well")
parser.add_argument("--timeout", type=float, default=600, help="in seconds")
parser.add_argument("--worker", nargs=2, help=argparse.SUPPRESS)
options = parser.parse_args()
if options.encoder:
    MODEL_FLAGS["transformer"] = [f"--encoder={options.encoder}"]
    options.models.append("transformer")
if options.worker:
    check_model(*options.worker)
else:
    options.work.mkdir(parents=True)
    write_data()
    run_workers()
    print_results()
