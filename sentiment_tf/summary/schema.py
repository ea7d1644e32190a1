"""What a summary returns: a JSON object, plus the reviews behind its counts."""

from typing import Any, NamedTuple

import numpy as np

type JsonObject = dict[str, Any]

# A larger input is sampled to fit both limits.
MAX_SAMPLE_REVIEWS = 25_000
MAX_SAMPLE_CHARACTERS = 25_000_000  # Counted as UTF-8 bytes.


class Mention(NamedTuple):
    """A clause of a review, `text[start:end]` in code points, and a topic of it."""

    topic_index: int  # Into `summary["topics"]`.
    polarity: int  # Into `POLARITIES`.
    score: float  # From -1 to 1.
    start: int
    end: int


class Review(NamedTuple):
    """A text that has a prediction."""

    line: int  # The row number that a spreadsheet shows.
    text: str
    polarity: int  # Into `POLARITIES`.
    score: float
    group_index: int | None  # Into `list(summary["groups"])`.
    period_index: int | None  # Into `list(summary["periods"])`.
    rating: float | None
    identifier: str  # The value of an ID column, or "".
    mentions: list[Mention]  # Sorted by `start`. Mentions of different topics may have the same span.


class SummaryDetails(NamedTuple):
    """The data behind a summary's counts. The count arrays cover every text, even if `reviews` is a sample."""

    reviews: list[Review]  # In input order. A uniform sample if there are fewer than `summary["answered"]`.
    group_topic_counts: np.ndarray  # [groups, topics, 3] texts, in the summary's order
    period_topic_counts: np.ndarray  # [periods, topics, 3] texts


class Summary(dict[str, Any]):
    """The object that `summarize --format=json` prints. `details` is an attribute, so JSON omits it."""

    details: SummaryDetails | None = None
