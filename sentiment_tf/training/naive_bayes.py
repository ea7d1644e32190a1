"""The closed-form fit of Naive Bayes."""

import numpy as np

from sentiment_tf.training.tasks import Task


def fit_naive_bayes(task: Task) -> None:
    """Assign the log-likelihoods, with add-one smoothing, and the log prior of `task.model`."""
    model = task.model
    corpus = task.corpus
    label_weights = task.targets.label_weights.numpy().astype(np.float64)
    # A coarse label's weight is divided equally among the classes that it allows.
    class_weights = label_weights / np.maximum(np.count_nonzero(label_weights, axis=1, keepdims=True), 1)
    token_ids = corpus.ids.numpy()[corpus.inverse_indices, 0]
    counts = np.ones(model.embedder.table.shape)
    np.add.at(counts, token_ids, np.repeat(class_weights, np.diff(corpus.word_offsets), axis=0))
    model.embedder.table.assign(np.pad(np.log(counts[1:] / counts[1:].sum(0)), [(1, 0), (0, 0)]))
    log_prior = np.log(np.maximum(class_weights.sum(0) / class_weights.sum(), 1e-30))
    model.head.bias.assign(log_prior - task.targets.logit_adjustments.numpy().mean(0))
