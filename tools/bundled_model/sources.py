"""The sources of training text, and the files that pass them from stage to stage.

The teacher runs wherever PyTorch does, so this module imports nothing from the package.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple, NotRequired, TypedDict

import numpy as np

CLASS_COUNT = 5
POLARITIES = ("negative", "neutral", "positive")
POLARITY_CLASSES = {"negative": [0, 1], "neutral": [2], "positive": [3, 4]}


class Row(TypedDict):
    """A line of `texts/SOURCE.SPLIT.jsonl`."""

    text: str
    classes: NotRequired[list[int]]  # The classes that the gold label allows.
    probabilities: NotRequired[list[float]]  # From a larger teacher, for the source `sample`.
    aspects: NotRequired[list[list[int]]]  # Start, end, polarity, opinion start and opinion end, in characters.


class Source(NamedTuple):
    """How the teacher and the student use one source."""

    teacher_repeats: float = 0  # How often the teacher's one epoch includes each gold row.
    repeats: float = 1  # How often each of the student's epochs includes each row.
    weight: float = 1  # The weight of a row in the student's loss.
    balance: float = 0  # 0 predicts with dev's class prior, and 1 with a uniform one.
    uses_treebank_scale: bool = False  # Labelled by the teacher's head for the treebank's degrees.
    has_all_aspects: bool = True  # Whether a token outside every annotated aspect is known not to be one.


class TeacherOptions(NamedTuple):
    encoder: str
    learning_rate: float
    batch_tokens: int
    training_tokens: int  # Training stops at this count, or after one epoch.
    max_tokens: int  # Of one text.
    labels_gold: bool = True  # Whether the teacher also labels the texts that have a gold class.


TEXT_CORPORA = {
    "film_reviews": Source(0.35, 0.4, 4),
    "hotel_reviews": Source(0.5, 0.5, 4),
    "clothing_reviews": Source(0.8, 0.7, 2.5),
    "product_reviews": Source(0.8, 0.6, 2),
    "app_reviews": Source(1, 1, 1.5),
    "restaurant_reviews": Source(1, 1.5, 1.5),
    "topical_tweets": Source(1.5, 1.5, 1.5, balance=1),
    "everyday_tweets": Source(1.5, 1.5, 1.5, balance=0.5),
    "reddit_comments": Source(1.5, 1.5, 1.5, balance=0.5),
    "finance_tweets": Source(3, 3, 1.5, balance=0.5),
    "hard_sentences": Source(4, 3, 1.5),
}
# `aspects_restaurants` is excluded, because its licence is probably non-commercial.
ASPECT_CORPORA = {
    "aspects_mams": Source(3, 5, 1.5),
    "aspects_products": Source(4, 4, 1.5),
    "aspects_hotels": Source(2, 2),
    "aspects_oats": Source(1, 1, 0.5),
    "aspects_open": Source(4, 4),
    "aspects_news": Source(1, 1, has_all_aspects=False),
    "aspects_finance": Source(1, 2, has_all_aspects=False),
}
SOURCES = {
    **TEXT_CORPORA,
    **ASPECT_CORPORA,
    "treebank": Source(3, 3, 1.5, uses_treebank_scale=True),
    "treebank_phrases": Source(0.5, 0, uses_treebank_scale=True),
    "templates": Source(0.25, 1),
    "rating_templates": Source(0.5, 2),
    "aspect_templates": Source(0, 1),
    "contrast_templates": Source(0, 1),
    "sample": Source(3, 2.5),
    "pool": Source(),
    "composition": Source(repeats=3),
    "film_sentences": Source(repeats=1.5, uses_treebank_scale=True),
    "edits": Source(),
    "phrases": Source(repeats=0, uses_treebank_scale=True),
}


def get_source_name(path: Path) -> str:
    """Return the `SOURCE` of a file named `SOURCE.SPLIT.jsonl` or `SOURCE.SPLIT.SHARD.jsonl`."""
    return path.name.partition(".")[0]


def get_source(path: Path) -> Source:
    return SOURCES[get_source_name(path)]


def list_files(work_directory: Path, split: str, source_name: str = "*") -> list[Path]:
    return sorted(work_directory.glob(f"texts/{source_name}.{split}*.jsonl"))


def get_label_path(path: Path) -> Path:
    """Return the file that has the teacher's labels for the rows in `path`."""
    return path.parents[1] / "labels" / path.with_suffix(".npz").name


def get_expert_label_path(path: Path) -> Path:
    """Return the file that has the expert's `[rows, classes]` probabilities for the rows in `path`."""
    return path.parents[1] / "expert_labels" / path.with_suffix(".npy").name


def read_rows(path: Path) -> list[Row]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def has_gold_classes(path: Path) -> bool:
    with path.open(encoding="utf-8") as lines:
        return "classes" in json.loads(next(lines))


def find_class_groups(rows: list[Row]) -> tuple[tuple[int, ...], ...]:
    """Return the classes of each gold label that `rows` can have: three polarities, or five single classes."""
    if any(len(row["classes"]) > 1 for row in rows):
        return tuple(map(tuple, POLARITY_CLASSES.values()))
    return tuple((index,) for index in range(CLASS_COUNT))


@contextmanager
def open_atomically(path: Path) -> Iterator[BinaryIO]:
    """Yield a file that replaces `path` once it is complete, so that a resumed build never reads part of one."""
    path.parent.mkdir(exist_ok=True)
    partial_path = path.with_suffix(".partial")
    with partial_path.open("wb") as output_file:
        yield output_file
    partial_path.replace(path)


def write_labels(path: Path, probabilities: np.ndarray, aspects: np.ndarray, polarities: np.ndarray) -> None:
    """Write the labels of the rows in `path`, with the probabilities in 255ths.

    `probabilities` is `[rows, classes]`, with zeros for a row that has no label. `aspects` is `[aspects, 3]`: the row
    index, start and end of each. `polarities` is `[aspects, 3]`.
    """
    order = np.argsort(aspects[:, 0], kind="stable")
    with open_atomically(get_label_path(path)) as output_file:
        np.savez_compressed(
            output_file,
            probabilities=np.rint(255 * probabilities).astype(np.uint8),
            aspects=aspects[order].T.astype(np.int32),
            polarities=np.rint(255 * polarities[order]).astype(np.uint8),
        )
