"""Logit adjustment, which makes a model predict with another class prior than its training rows have."""

from pathlib import Path

import numpy as np

from tools.bundled_model.sources import CLASS_COUNT, TEXT_CORPORA, get_source, get_source_name, read_rows


def _compute_prior(path: Path) -> np.ndarray:
    """Return, for each of `[classes]`, the frequency of the gold label that allows it."""
    counts = np.ones(CLASS_COUNT)
    rows = read_rows(path)
    for row in rows:
        counts[row["classes"]] += 1
    return counts / len(rows)


def compute_logit_adjustment(train_path: Path) -> np.ndarray:
    """Return the `[classes]` offsets to add to the logits of a file's rows in the loss."""
    if get_source_name(train_path) not in TEXT_CORPORA or train_path.name.startswith("film"):
        return np.zeros(CLASS_COUNT, np.float32)
    dev_prior = _compute_prior(train_path.with_name(train_path.name.replace(".train", ".dev")))
    expected_prior = dev_prior ** (1 - get_source(train_path).balance)
    return np.log(_compute_prior(train_path) / expected_prior).astype(np.float32)
