"""Small labelled texts, and readers of a run's results."""

import json

from tests.helpers.cli import run_cli
from tests.helpers.treebank import ADJECTIVES, NOUNS

TEXT_LEVELS = {f"The {noun} is {word}.": level for noun in NOUNS for word, level in ADJECTIVES.items()}
POLAR_TEXTS = [text for text, level in TEXT_LEVELS.items() if level != 2]
CONVERGED_FLAGS = ("--epochs=12",)  # For `train_tiny_model`.
OTHER_NETWORK_FLAGS = [
    ("--model=rnn",),
    ("--model=gru", "--survival_prob=0.9"),
    ("--model=recursive", "--survival_prob=0.9"),
    ("--model=tree_bigru", "--attention"),
]


def label_polar_texts(negative_label, positive_label):
    return [positive_label if TEXT_LEVELS[text] > 2 else negative_label for text in POLAR_TEXTS]


def read_metrics(model_directory):
    return json.loads((model_directory / "metrics.json").read_text())


def run_evaluate(model_directory, data, *flags):
    return json.loads(run_cli("evaluate", f"--model_dir={model_directory}", f"--data={data}", "--format=json", *flags))
