"""The three types of labelled data set. `source` names the data in messages."""

from collections.abc import Sequence
from typing import NamedTuple

from sentiment_tf.io.rows import Row
from sentiment_tf.trees.example import Example


class AspectLabel(NamedTuple):
    """The sentiment towards `text[start:end]`."""

    start: int
    end: int
    label: int  # An index into `POLARITIES`.
    opinions: tuple[tuple[int, int], ...] = ()  # The spans that express it, if they are annotated.


class TextDataset(NamedTuple):
    source: str
    line_numbers: list[int]
    texts: list[str]
    labels: list[str]  # As the user spelled them.

    @classmethod
    def from_rows(cls, rows: Sequence[Row], source: str) -> TextDataset:
        return cls(source, [row.line_number for row in rows], [row.text for row in rows], [row.label for row in rows])


class AspectDataset(NamedTuple):
    source: str
    line_numbers: list[int]
    texts: list[str]
    aspects: list[list[AspectLabel]]
    is_exhaustively_annotated: bool = False  # Whether a word outside every span is known to be no aspect.


class TreeDataset(NamedTuple):
    source: str
    line_numbers: list[int]
    examples: list[Example]


type Dataset = TextDataset | AspectDataset | TreeDataset
