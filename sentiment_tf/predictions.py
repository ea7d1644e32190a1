"""The schema of a prediction."""

from typing import NotRequired, TypedDict

POLARITIES = ("negative", "neutral", "positive")
NEGATIVE, NEUTRAL, POSITIVE = range(3)  # Indices into `POLARITIES`.


class Span(TypedDict):
    """A substring of the input, `text[start:end]`, and its sentiment."""

    text: str
    start: int
    end: int
    label: str
    score: float  # From -1 to 1.
    probabilities: dict[str, float]  # Most negative first.


class Phrase(Span):
    """A node of a sentence's tree."""

    depth: int  # 0 for the whole sentence.
    token: str | None  # A leaf's token in the treebank's normalization. None for an inner node.
    attention: float | None  # None in a model without attention.
    turns: bool  # Whether its polarity is opposite to that of one of its two children.


class Sentence(Span):
    phrases: NotRequired[list[Phrase]]  # In pre-order, from `explain` only.
    weight: NotRequired[float]  # Its pooling weight in the text's prediction, from `explain` only.


class Evidence(TypedDict):
    text: str
    start: int
    end: int


class Aspect(Span):
    """An opinion target, and the sentiment towards it."""

    evidence: Evidence  # The phrase that states the opinion.


class Prediction(TypedDict):
    """The result for one text. A blank or rejected text has None for `label`, `score` and `probabilities`."""

    text: str
    label: str | None
    score: float | None
    probabilities: dict[str, float] | None
    sentences: list[Sentence]
    aspects: NotRequired[list[Aspect]]
    error: NotRequired[str]
