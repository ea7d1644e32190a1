"""Run the `train` command with the given flags, and print its examples per second in each epoch after the first.

`rates` covers the whole epoch, with dev and saving; `step_rates` covers the steps alone.
"""

import itertools
import json
import sys
import tempfile
import time
from pathlib import Path

from sentiment_tf.cli import main, startup

startup.start_tensorflow()
import tensorflow as tf  # noqa: E402 - It must be imported after the thread settings.

from sentiment_tf.training.loop import TrainingLoop  # noqa: E402

epoch_ends: list[tuple[float, int]] = []  # The time, and the epoch's example count.
save_checkpoint = TrainingLoop._save_checkpoint


def save_and_record_time(loop: TrainingLoop) -> None:
    save_checkpoint(loop)
    steps_per_epoch = loop.step_runner.steps_per_epoch
    if loop.state.step % steps_per_epoch == 0:
        example_count = loop.step_runner.count_examples(loop.state.step - steps_per_epoch, steps_per_epoch)
        epoch_ends.append((time.perf_counter(), example_count))


TrainingLoop._save_checkpoint = save_and_record_time  # It is the last action of an epoch.
with tempfile.TemporaryDirectory() as model_directory:
    if main.main(["train", f"--model_dir={model_directory}", "--evals_per_epoch=1", *sys.argv[1:]]):
        sys.exit(1)
    history = json.loads(Path(model_directory, "metrics.json").read_text())["history"]
rates = [count / (end_time - start_time) for (start_time, _), (end_time, count) in itertools.pairwise(epoch_ends)]
step_rates = [entry["train/trees_per_second"] for entry in history]
device = "cuda" if tf.config.list_logical_devices("GPU") else "cpu"
print(json.dumps({"rates": rates, "step_rates": step_rates[1:] or step_rates, "device": device}))
