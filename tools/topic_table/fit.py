"""Fit the table so that the sum of a text's rows has the direction of the teacher's vector."""

import numpy as np
from scipy import sparse

from sentiment_tf.logs import log
from sentiment_tf.summary.embedding import normalize_rows

EMBEDDING_SIZE = 160
EPOCH_COUNT = 3
BATCH_SIZE = 2048
LEARNING_RATE = 0.08


def compute_projection(teacher_vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the `[384]` mean and the `[384, EMBEDDING_SIZE]` principal components of the first 60,000 vectors."""
    sample = teacher_vectors[:60_000].astype(np.float32)
    mean = sample.mean(0)
    _, components = np.linalg.eigh((sample - mean).T @ (sample - mean))
    return mean, components[:, ::-1][:, :EMBEDDING_SIZE].copy()


def fit_table(initial_table: np.ndarray, term_counts: sparse.csr_array, targets: np.ndarray) -> np.ndarray:
    """Maximize the cosine of `term_counts @ table` with the unit `targets`, by row-wise Adagrad.

    `initial_table` is `[terms, dimensions]`, and `targets` is `[texts, dimensions]`.
    """
    table = initial_table.copy()
    accumulators = np.full(len(table), 0.05, np.float32)
    rng = np.random.default_rng(0)
    for epoch in range(EPOCH_COUNT):
        cosine_sum = 0.0
        for batch in np.array_split(rng.permutation(len(targets)), -(-len(targets) // BATCH_SIZE)):
            counts = term_counts[batch]
            rows, columns = np.unique(counts.indices, return_inverse=True)
            counts = sparse.csr_array((counts.data, columns, counts.indptr), (len(batch), len(rows)))
            sums = counts @ table[rows]
            directions = normalize_rows(sums)
            cosines = (directions * targets[batch]).sum(1, keepdims=True)
            norms = np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 0.1)
            gradients = counts.T @ ((targets[batch] - cosines * directions) / norms)
            accumulators[rows] += (gradients**2).sum(1)
            table[rows] += (LEARNING_RATE * (1 - epoch / EPOCH_COUNT) / np.sqrt(accumulators[rows]))[
                :, None
            ] * gradients
            cosine_sum += float(cosines.sum())
        log(f"Epoch {epoch + 1}: mean cosine {cosine_sum / len(targets):.4f}")
    return table
