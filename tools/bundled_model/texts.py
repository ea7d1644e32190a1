"""The first stage: writes every row that the teacher and the student read, as `texts/SOURCE.SPLIT.jsonl`."""

import itertools
import json
import random
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from sentiment_tf.inference.preprocessing import TextParser
from sentiment_tf.trees import Example
from tools.bundled_model import edits, templates
from tools.bundled_model.aspect_templates import generate_aspect_rows
from tools.bundled_model.contrast_templates import generate_contrast_texts
from tools.bundled_model.corpora import (
    HeldOutTexts,
    detokenize_text,
    read_corpus,
    read_labelled_sample,
    read_treebank,
    split_sentences,
)
from tools.bundled_model.sources import ASPECT_CORPORA, POLARITY_CLASSES, TEXT_CORPORA, Row, read_rows, write_labels
from tools.bundled_model.vocabulary import AMBIGUOUS_NAMES
from tools.pool import read_pool

ROWS_PER_SHARD = 100_000
# The first rows of these sources have a target for every phrase. A smaller pool has fewer.
PHRASE_ROW_COUNTS = {"pool": 40_000, "composition": 12_000, "film_sentences": 15_000, "edits": 15_000}
_FULL_POOL_SIZE = 1_700_000  # The counts of generated rows are for a pool of this size, and shrink with it.
_MAX_FILM_SENTENCE_WORDS = 45
_SHORT_SENTENCE_WORDS = 14
_PLAIN_SENTENCE = re.compile(r"((?:[A-Za-z']+,? ){3,9}[A-Za-z]+)[.!]*")
# Wishes, comparisons and changes over time are rare, and their words alone mislead, so the student repeats them.
_COMPOSITION_CUE = re.compile(
    r"(?i)\b(?:wish(?:ed)?|if only|[wcs]h?ould(?:'ve| have) been|would be (?:nice|great|better|good|perfect)|used to be"
    r"|used to (?:love|like|work)|no longer|at first|was hoping|supposed to|(?:previous|old|older|last) (?:one|version"
    r"|model)|(?:better|worse|faster|slower|easier|cheaper) than|(?:but|and) now|until|expected|unlike)\b"
)


def iterate_phrases(tree: Example) -> Iterator[str]:
    """Yield the text of each node, in pre-order."""
    for start, end in tree.spans.tolist():
        yield detokenize_text(" ".join(tree.tokens[start:end]))


def _write_rows(directory: Path, name: str, rows: Iterable[Row]) -> None:
    for shard_index, shard in enumerate(itertools.batched(rows, ROWS_PER_SHARD, strict=False)):
        lines = "".join(json.dumps(row) + "\n" for row in shard)
        (directory / f"{name}.{shard_index:02d}.jsonl").write_text(lines, encoding="utf-8")


def _write_gold_rows(data_directory: Path, directory: Path) -> None:
    for split in ("train", "dev"):
        for name in TEXT_CORPORA | ASPECT_CORPORA:
            _write_rows(directory, f"{name}.{split}", read_corpus(data_directory / "corpora" / name, split))
        trees = read_treebank(data_directory, split)
        rows = (Row(text=next(iterate_phrases(tree)), classes=[int(tree.label)]) for tree in trees)
        _write_rows(directory, f"treebank.{split}", rows)
    labels = {
        phrase: label
        for tree in read_treebank(data_directory, "train")
        for phrase, label in zip(iterate_phrases(tree), tree.phrase_labels.tolist(), strict=True)
    }
    _write_rows(
        directory, "treebank_phrases.train", (Row(text=text, classes=[label]) for text, label in labels.items())
    )


def _write_sample(rows: list[Row], directory: Path) -> None:
    """Write model-labelled rows and their labels, so that the teacher learns from them and does not relabel them."""
    _write_rows(directory, "sample.train", rows)
    for path in directory.glob("sample.*"):
        shard = read_rows(path)
        aspects = [[index, *aspect[:3]] for index, row in enumerate(shard) for aspect in row["aspects"]]
        aspect_array = np.array(aspects, int).reshape(-1, 4)
        probabilities = np.array([row["probabilities"] for row in shard])
        write_labels(path, probabilities, aspect_array[:, :3], np.eye(3)[aspect_array[:, 3]])


def _read_plain_sentences(data_directory: Path, polarity: str) -> list[str]:
    """Return the short gold sentences of a polarity that have only letters, without their final punctuation."""
    return [
        match[1]
        for name in ("hard_sentences", "restaurant_reviews", "app_reviews")
        for row in read_corpus(data_directory / "corpora" / name, "train")
        if set(row["classes"]) <= set(POLARITY_CLASSES[polarity]) and (match := _PLAIN_SENTENCE.fullmatch(row["text"]))
    ]


def _generate_template_rows(data_directory: Path, scale: float, rng: random.Random) -> dict[str, list[Row]]:
    neutral_texts = [
        row["text"]
        for name in ("hard_sentences", "everyday_tweets")
        for row in read_corpus(data_directory / "corpora" / name, "train")
        if row["classes"] == POLARITY_CLASSES["neutral"] and 3 <= len(row["text"].split()) <= 9
    ]
    sample_count = max(100, int(20_000 * scale))
    polarities = templates.generate_polar_texts(neutral_texts, AMBIGUOUS_NAMES, rng, sample_count)
    ratings = templates.generate_rating_texts(rng, sample_count)
    aspect_rows = generate_aspect_rows(rng, sample_count // 4)
    sentences = {polarity: _read_plain_sentences(data_directory, polarity) for polarity in ("negative", "positive")}
    contrasts = generate_contrast_texts(sentences, rng, 2 * sample_count)
    return {
        "templates": [Row(text=text, classes=POLARITY_CLASSES[polarity]) for text, polarity in polarities.items()],
        "rating_templates": [Row(text=text, classes=[class_index]) for text, class_index in ratings.items()],
        "aspect_templates": aspect_rows,
        "contrast_templates": [Row(text=text, classes=POLARITY_CLASSES[label]) for text, label in contrasts.items()],
    }


def _generate_edits(pool: dict[str, list[str]], data_directory: Path, scale: float, rng: random.Random) -> list[str]:
    def read_texts(*names: str) -> list[str]:
        return [row["text"] for name in names for row in read_corpus(data_directory / "corpora" / name, "train")]

    news = [*pool["business_news"], *pool["tweets_stocks"], *read_texts("finance_tweets", "aspects_finance") * 3]
    restaurant_texts = read_texts("hard_sentences", "restaurant_reviews", "aspects_mams")
    restaurant_sentences = [sentence for text in restaurant_texts for sentence in split_sentences(text)]
    reviews = [text for origin, texts in pool.items() if re.search("review|amazon|complaint", origin) for text in texts]
    reviews += restaurant_sentences * 3
    rng.shuffle(news)
    rng.shuffle(reviews)
    short_reviews = [text for text in reviews if len(text.split()) <= _SHORT_SENTENCE_WORDS]
    generators = [
        (edits.swap_antonyms(news, rng), 90_000),
        (edits.swap_antonyms(short_reviews, rng), 40_000),
        (edits.swap_antonyms(restaurant_sentences, rng), 8_000),
        (edits.toggle_negations(short_reviews, rng), 50_000),
        (edits.toggle_negations(restaurant_sentences, rng), 10_000),
        (edits.join_with_contrast(short_reviews, rng), 15_000),
        (edits.join_with_contrast([text for text in restaurant_sentences if len(text) < 70], rng), 15_000),
        (edits.negate_opinions(reviews, rng), 24_000),
        (edits.insert_group_terms(short_reviews, rng), 4_000),
    ]
    return [text for generator, count in generators for text in itertools.islice(generator, int(count * scale) + 1)]


def _generate_film_sentences(data_directory: Path, scale: float, rng: random.Random) -> list[str]:
    """Return sentences like the treebank's. A film review retells the plot in its middle, and judges at its ends."""
    reviews = (split_sentences(row["text"]) for row in read_corpus(data_directory / "corpora/film_reviews", "train"))
    sampled_reviews = itertools.islice(reviews, int(25_000 * scale) + 1)
    sentences = [sentence for review in sampled_reviews for sentence in review[:1] + review[-3:]]
    sentences = [sentence for sentence in sentences if 3 < len(sentence.split()) <= _MAX_FILM_SENTENCE_WORDS]
    substituted = edits.substitute_subtrees(read_treebank(data_directory, "train"), max(1, round(10 * scale)), rng)
    return [*sentences, *map(detokenize_text, substituted)]


def run_text_stage(
    data_directory: Path, work_directory: Path, parser: TextParser, pool_size: int | None, uses_sample: bool
) -> None:
    """Write `texts/`, unless it exists. The pool is shuffled, so its first `pool_size` texts are a fair sample."""
    if (work_directory / "texts").exists():
        return
    directory = work_directory / "texts.partial"
    directory.mkdir(parents=True, exist_ok=True)
    rng = random.Random(0)
    held_out = HeldOutTexts(data_directory)
    _write_gold_rows(data_directory, directory)
    sample = read_labelled_sample(data_directory / "pool/labelled_sample.jsonl.gz") if uses_sample else []
    _write_sample(sample, directory)
    sample_texts = {row["text"] for row in sample}

    pool = defaultdict(list)
    texts: dict[str, list[str]] = {"pool": [], "composition": [], "film_sentences": []}
    # The pool was filtered against dev and test when it was made.
    pool_rows = ((origin, text) for origin, text in read_pool(data_directory / "pool") if text not in sample_texts)
    for origin, text in itertools.islice(pool_rows, pool_size):
        pool[origin].append(text)
        is_film = origin == "corpora_film_reviews"
        texts["film_sentences" if is_film else "composition" if _COMPOSITION_CUE.search(text) else "pool"].append(text)
    scale = sum(map(len, pool.values())) / _FULL_POOL_SIZE
    for name, generated_texts in (
        ("edits", _generate_edits(pool, data_directory, scale, rng)),
        ("film_sentences", _generate_film_sentences(data_directory, scale, rng)),
    ):
        generated_texts = [text for text in generated_texts if not held_out.has_overlap(text)]
        texts[name] = list(dict.fromkeys(texts.get(name, []) + generated_texts))
        rng.shuffle(texts[name])
    for name, source_texts in texts.items():
        _write_rows(directory, f"{name}.train", (Row(text=text) for text in source_texts))
    for name, rows in _generate_template_rows(data_directory, scale, rng).items():
        _write_rows(directory, f"{name}.train", (row for row in rows if not held_out.has_overlap(row["text"])))

    phrase_row_counts = {name: max(1, int(count * round(scale, 2))) for name, count in PHRASE_ROW_COUNTS.items()}
    trees = parser.parse_texts([text for name, count in phrase_row_counts.items() for text in texts[name][:count]])
    phrases = dict.fromkeys(phrase for tree in trees for phrase in iterate_phrases(tree))
    phrase_rows = (Row(text=text) for text in phrases if " " not in text or not held_out.has_overlap(text))
    _write_rows(directory, "phrases.train", phrase_rows)
    directory.rename(work_directory / "texts")
