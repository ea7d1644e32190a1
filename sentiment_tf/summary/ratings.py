"""Parse a column of ratings, and regress them on the topics that each text complains of."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from sentiment_tf.data.labels import normalize_label
from sentiment_tf.errors import InputError, Setting
from sentiment_tf.summary.embedding import build_count_matrix

MIN_TEXTS = 5  # With the complaint, and without it.
CONFIDENCE_LEVEL = 0.95
_RIDGE = 1e-7  # Keeps the normal equations invertible, and gives collinear topics a huge variance.
_MAX_VARIANCE_FACTOR = 1e3
# "4", "4,5", "4/5", "4 stars", "4 - Satisfied", "Rated 4 out of 5"; not a date or a long number.
_NUMBER_PATTERN = re.compile(r"[^\d+-]*([-+]?\d{1,4}(?:[.,]\d+)?)(?:(?: ?/ ?| out of | of )\d+)?\D*")
_SPELLED_NUMBER_PATTERN = re.compile(r"(\d{1,2})")  # What `normalize_label` makes of "FOUR" or "four stars".
_STARS_PATTERN = re.compile(r"[★⭐*\ufe0f]+☆*")


class TopicEffect(NamedTuple):
    """The difference in rating that is associated with a complaint, other complaints being equal."""

    topic_index: int
    text_count: int
    mean_rating: float
    effect: float
    low: float
    high: float


class RatingModel(NamedTuple):
    ratings: np.ndarray  # [texts]
    effects: list[TopicEffect]  # Sorted by `effect * text_count`, the most negative first.


class RatingColumn:
    """Parses cells one by one, and then checks that most were ratings."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._valid_count = 0
        self._blank_count = 0
        self._invalid_count = 0
        self._invalid_example = ""

    def add_cell(self, cell: str, row_number: int) -> float | None:
        """Return the cell's rating, or None."""
        rating = parse_rating(cell) if cell else None
        if rating is not None:
            self._valid_count += 1
        elif not cell:
            self._blank_count += 1
        else:
            self._invalid_count += 1
            self._invalid_example = self._invalid_example or f", such as {cell[:40]!r} in row {row_number}"
        return rating

    def check_cells(self) -> list[str]:
        """Return a note on the texts with no rating. Raise InputError if most cells are not numbers."""
        example = self._invalid_example
        if self._invalid_count >= self._valid_count:
            raise InputError(t"{Setting('rating_column')}: most of {self._name!r} is not numbers{example}")
        if missing_count := self._blank_count + self._invalid_count:
            return [f"Texts with no rating are left out of the rating analysis only: {missing_count:,}{example}."]
        return []


def parse_rating(cell: str) -> float | None:
    if _STARS_PATTERN.fullmatch(cell):
        return len(cell.replace("\ufe0f", "").rstrip("☆"))
    match = _NUMBER_PATTERN.fullmatch(cell) or _SPELLED_NUMBER_PATTERN.fullmatch(normalize_label(cell))
    return float(match[1].replace(",", ".")) if match else None


def fit_rating_model(texts: Iterable[tuple[float, list[int]]], is_included: np.ndarray) -> RatingModel:
    """Fit least squares to `texts` of `(rating, complaint topic indices)`. `is_included` is `[topics]`.

    A standard error is the larger of the classical and the heteroscedasticity-consistent (HC1) one, since the latter
    is too small for a rare topic whose few ratings agree.
    """
    from scipy.special import stdtrit  # Slow to import.

    texts = list(texts)
    ratings = np.array([rating for rating, _ in texts], float)
    complaints = build_count_matrix([indices for _, indices in texts], len(is_included)).astype(float)
    counts = complaints.sum(0)
    topic_indices = np.flatnonzero(is_included & (counts >= MIN_TEXTS) & (counts <= len(ratings) - MIN_TEXTS))
    degrees_of_freedom = len(ratings) - len(topic_indices) - 1
    if not len(topic_indices) or degrees_of_freedom < MIN_TEXTS or np.ptp(ratings) == 0:
        return RatingModel(ratings, [])

    design = sparse.hstack([complaints[:, topic_indices], np.ones((len(ratings), 1))], format="csr")
    inverse = np.linalg.inv((design.T @ design).toarray() + _RIDGE * np.eye(design.shape[1]))
    rating_sums = design.T @ ratings
    coefficients = inverse @ rating_sums
    squared_residuals = (ratings - design @ coefficients) ** 2
    classical_variances = np.diag(inverse) * squared_residuals.sum() / degrees_of_freedom
    sandwich = inverse @ (design.T @ design.multiply(squared_residuals[:, None])).toarray() @ inverse
    robust_variances = np.diag(sandwich) * len(ratings) / degrees_of_freedom
    critical_value = stdtrit(degrees_of_freedom, (1 + CONFIDENCE_LEVEL) / 2)
    half_widths = critical_value * np.sqrt(np.maximum(classical_variances, robust_variances))
    effects = [
        TopicEffect(
            int(topic_index),
            int(counts[topic_index]),
            float(rating_sums[column] / counts[topic_index]),
            float(coefficients[column]),
            float(coefficients[column] - half_widths[column]),
            float(coefficients[column] + half_widths[column]),
        )
        for column, topic_index in enumerate(topic_indices)
        if inverse[column, column] < _MAX_VARIANCE_FACTOR
    ]
    return RatingModel(ratings, sorted(effects, key=lambda effect: effect.effect * effect.text_count))
