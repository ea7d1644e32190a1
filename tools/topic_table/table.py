"""Distil the table from the teacher's vectors, and store it."""

from pathlib import Path

import numpy as np

from sentiment_tf.summary.embedding import count_terms, normalize_rows
from tools.topic_table.fit import compute_projection, fit_table
from tools.topic_table.vocabulary import Vocabulary

# A word's initial norm is `HALF_WEIGHT_FREQUENCY / (HALF_WEIGHT_FREQUENCY + frequency)`.
HALF_WEIGHT_FREQUENCY = 5e-4
MIN_STEM_COSINE = 0.5  # The stemmer also joins unrelated words, such as `ads` and `added`.


def distill_table(
    vocabulary: Vocabulary, word_lists: list[list[str]], text_vectors: np.ndarray, word_vectors: np.ndarray
) -> np.ndarray:
    """Return `[terms, size]` rows, given the teacher's vectors of the texts and of the vocabulary's single words."""
    mean, components = compute_projection(text_vectors)
    word_rows = slice(1, len(word_vectors) + 1)
    # Single words share a direction that texts lack, so they are centred on their own mean.
    word_targets = normalize_rows((word_vectors - word_vectors.mean(0)) @ components)
    weights = HALF_WEIGHT_FREQUENCY / (HALF_WEIGHT_FREQUENCY + vocabulary.frequencies[word_rows])
    table = np.zeros((len(vocabulary.terms), components.shape[1]), np.float32)
    table[word_rows] = word_targets * weights[:, None]
    term_counts = count_terms(word_lists, {term: index for index, term in enumerate(vocabulary.terms)})
    return fit_table(table, term_counts, normalize_rows((text_vectors - mean) @ components))


def write_table(path: Path, vocabulary: Vocabulary, table: np.ndarray) -> None:
    """Store `table`, `[terms, dimensions]`, in 8 bits, with a scale for each row."""
    scales = np.maximum(np.abs(table).max(1) / 127, 1e-6).astype(np.float16)
    directions = normalize_rows(table)
    stem_cosines = (directions * directions[vocabulary.stem_indices]).sum(1)
    np.savez_compressed(
        path,
        terms=np.frombuffer("\n".join(vocabulary.terms).encode(), np.uint8),
        vectors=np.clip(np.round(table / scales[:, None]), -127, 127).astype(np.int8),
        scales=scales,
        capitalized_fractions=np.round(255 * vocabulary.capitalized_fractions).astype(np.uint8),
        noun_scores=np.round(255 * vocabulary.noun_scores).astype(np.uint8),
        stem_indices=np.where(
            stem_cosines >= MIN_STEM_COSINE, vocabulary.stem_indices, np.arange(len(table), dtype=np.int32)
        ),
    )
