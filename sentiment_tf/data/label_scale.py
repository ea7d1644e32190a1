"""A model's classes: their order, polarities and the rule that selects the label."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

type ClassGroups = Sequence[Sequence[int]]  # The fine class indices of each coarse class.

MIN_STRONG_SCORE = 0.25  # The absolute score needed by any class but the mildest of its polarity.


@dataclasses.dataclass(frozen=True)
class LabelScale:
    """Classes spread evenly from most negative to most positive. Their names affect no prediction."""

    names: tuple[str, ...]
    ordered: bool = True  # False for classes that are not degrees of sentiment, such as topics.
    neutral: int | None = None  # The class whose sentences count for little in a mean.
    by_side: bool = False  # Whether the label is the most probable class of the most probable polarity.
    follows_score: bool = False  # Whether a class that contradicts the score is excluded as the label.

    @classmethod
    def from_names(
        cls, names: Sequence[str], ordered: bool = True, by_side: bool = False, follows_score: bool = True
    ) -> LabelScale:
        has_middle = ordered and len(names) % 2 == 1
        neutral = len(names) // 2 if has_middle else None
        return cls(tuple(names), ordered, neutral, by_side and ordered, follows_score and ordered)

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> LabelScale:
        return cls(**{**fields, "names": tuple(fields["names"])})

    def __len__(self) -> int:
        return len(self.names)

    @functools.cached_property
    def positions(self) -> np.ndarray:
        """Each class's position from -1 to 1. The score is the expected one."""
        return np.linspace(-1, 1, len(self))

    @property
    def polarities(self) -> tuple[int, ...]:
        """Each class's polarity: -1, 0 or 1."""
        return tuple(np.sign(2 * np.arange(len(self)) - (len(self) - 1)).tolist())

    @functools.cached_property
    def _decision_matrix(self) -> np.ndarray:
        """`[classes, classes]`. Under `by_side`, a polarity's total probability outweighs a class's own."""
        return np.eye(len(self)) + (1e8 * np.equal.outer(self.polarities, self.polarities) if self.by_side else 0)

    @functools.cached_property
    def _score_bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """`(weights, minimums)`: class `k` agrees with the score if `probabilities @ weights[:, k] >= minimums[k]`."""
        is_strong = np.abs(2 * np.arange(len(self)) - (len(self) - 1)) > 2
        return np.outer(self.positions, self.polarities), MIN_STRONG_SCORE * is_strong

    def compute_priorities(self, probabilities: Any, where: Callable[..., Any] = np.where) -> Any:
        """Return `[rows, classes]` values whose argmax is the label. For a float64 tensor, pass `where=tf.where`.

        Under `follows_score`, a polar class needs a score of its own sign, and a strong one `MIN_STRONG_SCORE`.
        """
        priorities = probabilities @ self._decision_matrix
        if not self.follows_score:
            return priorities
        weights, minimums = self._score_bounds
        return where(probabilities @ weights >= minimums, priorities, np.float64(-1))

    def select_labels(self, probabilities: np.ndarray) -> np.ndarray:
        """Return the `[rows]` class indices for `[rows, classes]` probabilities."""
        return self.compute_priorities(probabilities).argmax(1)

    def get_identity_groups(self) -> ClassGroups:
        """Return the groups of a data set that has this same scale."""
        return tuple((index,) for index in range(len(self)))

    def build_membership_matrix(self, groups: ClassGroups) -> np.ndarray:
        """Return `[classes, groups]` ones and zeros."""
        return np.array([[index in group for group in groups] for index in range(len(self))], np.float32)

    def aggregate_probabilities(self, probabilities: np.ndarray, groups: ClassGroups) -> tuple[np.ndarray, np.ndarray]:
        """Return `[rows, groups]` probabilities and `[rows]` predicted groups for `[rows, classes]` probabilities."""
        summed = probabilities @ self.build_membership_matrix(groups) + 1e-30
        summed /= summed.sum(1, keepdims=True)
        is_same_scale = tuple(groups) == self.get_identity_groups()
        return summed, self.select_labels(probabilities) if is_same_scale else summed.argmax(1)


ASPECT_SCALE = LabelScale.from_names(("negative", "neutral", "positive"))
