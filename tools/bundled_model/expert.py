"""Fine-tunes a second, larger teacher on short texts, and labels the sources on which a small teacher is weakest.

It serves a machine without a GPU, where the larger encoder is too slow for the pool. It gives no aspects.
"""

import gc
import sys
from pathlib import Path

import numpy as np
import torch

from tools.bundled_model import teacher
from tools.bundled_model.sources import (
    CLASS_COUNT,
    TeacherOptions,
    get_expert_label_path,
    list_files,
    open_atomically,
    read_rows,
)

# How often the one epoch includes each row.
TRAINING_REPEATS = {
    "treebank": 1,
    "finance_tweets": 1,
    "hard_sentences": 1,
    "treebank_phrases": 0.04,
    "restaurant_reviews": 0.1,
    "sample": 0.04,
    "templates": 0.04,
    "contrast_templates": 0.06,
}
LABELLED_SOURCES = ("treebank", "finance_tweets", "hard_sentences", "film_sentences", "edits")
FROZEN_LAYER_COUNT = 4  # With the embeddings. The backward pass stops above them.


def _label_file(model: teacher.Teacher, path: Path) -> None:
    rows = read_rows(path)
    probabilities = np.zeros((len(rows), CLASS_COUNT), np.float32)
    for batch, values, *_ in teacher.predict_file(model, teacher.EncodedFile(path, *model.encode_rows(rows))):
        probabilities[batch] = values
    with open_atomically(get_expert_label_path(path)) as output_file:
        np.save(output_file, probabilities)
    print(f"Labelled {len(rows):,} rows of {path.name}", flush=True)


def run_expert_stage(work_directory: Path, encoder: str) -> None:
    """Train the expert unless `expert.pt` exists, and label the files of `LABELLED_SOURCES` that have no labels yet."""
    paths = [
        path
        for name in LABELLED_SOURCES
        for path in list_files(work_directory, "train", name)
        if not get_expert_label_path(path).exists()
    ]
    if not paths:
        return
    gc.disable()
    torch.manual_seed(0)
    options = TeacherOptions(encoder, 4e-5, batch_tokens=640, training_tokens=1_000_000, max_tokens=96)
    model = teacher.Teacher(encoder, options.max_tokens).to(teacher.DEVICE)
    for module in (model.encoder.embeddings, *model.encoder.encoder.layer[:FROZEN_LAYER_COUNT]):
        module.requires_grad_(False)
    teacher.load_or_train(model, work_directory / "expert.pt", TRAINING_REPEATS, options)
    for name in LABELLED_SOURCES:
        for path in list_files(work_directory, "dev", name):
            teacher.print_dev_accuracy(model, path)
    for path in paths:
        _label_file(model, path)


if __name__ == "__main__":
    run_expert_stage(Path(sys.argv[1]), sys.argv[2])
