"""Readers of the labelled corpora and the treebank, and the check against dev and test texts."""

import gzip
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NotRequired, TypedDict

from sentiment_tf.data.overlap import hash_ngrams
from sentiment_tf.trees import Example, read_trees
from tools.bundled_model.sources import POLARITIES, POLARITY_CLASSES, Row

NGRAM_SIZE = 8
_ARTICLE = re.compile(r"(?i)(?:the|a|an|our|my|this|their|its) +(?=\S)")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|<br ?/?>|\n")
_SPACE_TO_DROP = re.compile(r" (?=[.,!?;:)%](?!\w)|n't\b|'(?:s|m|d|re|ve|ll|t)\b|'')|(?<=[($]) |(?<=``) ")


class _AspectRecord(TypedDict):
    start: int
    end: int
    label: str
    opinions: NotRequired[list[list[int]]]


class _CorpusRecord(TypedDict):
    text: str
    title: NotRequired[str]
    label: NotRequired[str]
    rating: NotRequired[int]
    stars: NotRequired[int]
    probabilities: NotRequired[list[float]]
    aspects: NotRequired[list[_AspectRecord]]


def detokenize_text(text: str) -> str:
    """Remove the spaces that a tokenizer put around punctuation and clitics."""
    return _SPACE_TO_DROP.sub("", text).replace("``", '"').replace("''", '"')


def _read_json_lines(path: Path) -> list[_CorpusRecord]:
    with gzip.open(path) as lines:
        return [json.loads(line) for line in lines]


def _convert_aspect(text: str, aspect: _AspectRecord) -> list[int]:
    """Corpora differ on whether an article is part of an aspect, so it is always excluded."""
    article = _ARTICLE.match(text, aspect["start"], aspect["end"])
    opinion = (aspect.get("opinions") or [[0, 0]])[0]
    return [article.end() if article else aspect["start"], aspect["end"], POLARITIES.index(aspect["label"]), *opinion]


def read_corpus(directory: Path, split: str) -> Iterator[Row]:
    for index, record in enumerate(_read_json_lines(directory / f"{split}.jsonl.gz")):
        text = record["text"]
        if "aspects" in record:
            aspects = [_convert_aspect(text, aspect) for aspect in record["aspects"] if aspect["label"] in POLARITIES]
            yield Row(text=text, aspects=aspects)
            continue
        if split == "train" and record.get("title") and index % 3 == 0:
            text = f"{record['title']}\n\n{text}"
        if "rating" in record:
            classes = [(record["rating"] - 1) // 2]
        else:
            classes = [record["stars"] - 1] if "stars" in record else POLARITY_CLASSES[record["label"]]
        yield Row(text=detokenize_text(text), classes=classes)


def read_labelled_sample(path: Path) -> list[Row]:
    """Return the rows of a file in which a model gave each text its `probabilities` and `aspects`."""
    return [
        Row(
            text=record["text"],
            probabilities=record["probabilities"],
            aspects=[_convert_aspect(record["text"], aspect) for aspect in record["aspects"]],
        )
        for record in _read_json_lines(path)
    ]


def read_treebank(data_directory: Path, split: str) -> list[Example]:
    return list(read_trees((data_directory / "sst" / f"{split}.txt").read_text(encoding="utf-8").splitlines()))


def split_sentences(text: str) -> list[str]:
    return [sentence for segment in _SENTENCE_END.split(text) if (sentence := segment.strip())]


def _hash_ngrams(text: str) -> Iterable[int]:
    """Return a hash of each run of `NGRAM_SIZE` words, or of all the words if there are fewer."""
    return hash_ngrams(re.findall(r"\w+", detokenize_text(text).lower()), NGRAM_SIZE)


class HeldOutTexts:
    """The dev and test texts of every corpus and of the treebank."""

    def __init__(self, data_directory: Path) -> None:
        paths = [path for split in ("dev", "test") for path in data_directory.glob(f"corpora/*/{split}*.jsonl.gz")]
        texts = [record["text"] for path in paths for record in _read_json_lines(path)]
        texts += [" ".join(tree.tokens) for split in ("dev", "test") for tree in read_treebank(data_directory, split)]
        self._hashes = {ngram_hash for text in texts for ngram_hash in _hash_ngrams(text)}

    def has_overlap(self, text: str) -> bool:
        """Return whether `text` has the words of a held-out text, or shares `NGRAM_SIZE` words in a row with one."""
        return not self._hashes.isdisjoint(_hash_ngrams(text))
