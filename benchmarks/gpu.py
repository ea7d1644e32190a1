"""Time training on a GPU beside PyTorch on the same card, in trees per second. Both use TF32 products."""

import argparse
import sys
from pathlib import Path

from harness import BENCHMARK_DIRECTORY, format_ratio, format_spread, get_peer_python, print_heading, print_row, run_job

MODEL_FLAGS = {"tree_gru": [], "tree_bigru": ["--attention"]}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--data", type=Path, required=True, help="the treebank's directory")
parser.add_argument("--peer_python", type=Path, help="an interpreter with PyTorch; by default one is installed")
parser.add_argument("--models", nargs="+", choices=MODEL_FLAGS, default=list(MODEL_FLAGS))
parser.add_argument("--batch_sizes", nargs="+", type=int, default=[25, 256])
parser.add_argument("--rounds", type=int, default=2, help="the number of timed epochs")
options = parser.parse_args()
peer_python = options.peer_python or get_peer_python(Path("runs/peers"))

print_heading("Model", "Batch", "Trainer", "Device", "Whole epoch", "Steps alone")
for model in options.models:
    for batch_size in options.batch_sizes:
        flags = [f"--data={options.data}", f"--model={model}", f"--batch_size={batch_size}"]
        commands = {
            "sentiment_tf": [sys.executable, BENCHMARK_DIRECTORY / "time_our_training.py", *MODEL_FLAGS[model]],
            "PyTorch": [peer_python, BENCHMARK_DIRECTORY / "time_peer_training.py"],
        }
        results = {}
        for trainer, command in commands.items():
            epoch_count = options.rounds + (trainer == "sentiment_tf")  # Its first epoch is the warm-up.
            result = run_job(*command, *flags, f"--epochs={epoch_count}").result
            results[trainer] = result
            spreads = [format_spread(result[key]) for key in ("rates", "step_rates")]
            print_row(model, batch_size, trainer, result["device"], *spreads)
        ratios = [
            format_ratio(results["sentiment_tf"][key], results["PyTorch"][key]) for key in ("rates", "step_rates")
        ]
        print_row(model, batch_size, "ratio", "", *ratios)
