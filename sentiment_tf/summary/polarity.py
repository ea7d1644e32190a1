"""Score a clause in the context of its text."""

from collections.abc import Sequence

import numpy as np

from sentiment_tf.predictions import NEGATIVE, NEUTRAL, POSITIVE
from sentiment_tf.summary.features import Document

MIN_POLAR_SCORE = 0.25
NEGATIVE_CONTEXT_WEIGHT = 0.6
POSITIVE_CONTEXT_WEIGHT = 0.45
MIN_BACKGROUND_MARGIN = -0.2


def collect_margins(documents: Sequence[Document]) -> np.ndarray:
    """Return the `[clauses]` margins of all `documents`."""
    return np.array([clause.margin for document in documents for clause in document.clauses])


def score_clauses(documents: Sequence[Document]) -> np.ndarray:
    """Return each clause's margin, moved towards its document's in so far as the clause is neutral.

    A complaint is often a neutral fact ("I was on hold for two hours"), which a negative document makes negative. A
    positive document can cancel a weak complaint, but doesn't turn a fact into praise.
    """
    margins = collect_margins(documents)
    document_margins = np.array([document.margin for document in documents for _ in document.clauses])
    weights = np.where(document_margins < 0, NEGATIVE_CONTEXT_WEIGHT, POSITIVE_CONTEXT_WEIGHT)
    scores = margins + weights * document_margins * (1 - np.abs(margins))
    return np.minimum(scores, np.maximum(margins, 0))


def find_background(margins: np.ndarray, document_indices: np.ndarray, has_topic: np.ndarray) -> np.ndarray:
    """Return whether each clause is a mere fact beside an explicit complaint with a topic. All are `[clauses]`."""
    is_explicit_complaint = (margins <= -MIN_POLAR_SCORE) & has_topic
    return (margins > MIN_BACKGROUND_MARGIN) & np.isin(document_indices, document_indices[is_explicit_complaint])


def select_polarities(scores: np.ndarray) -> np.ndarray:
    return np.select([scores <= -MIN_POLAR_SCORE, scores >= MIN_POLAR_SCORE], [NEGATIVE, POSITIVE], NEUTRAL)
