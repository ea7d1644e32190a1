"""Users' labels: which spellings are one class, and the order of the classes from negative to positive."""

import difflib
import itertools
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence

import numpy as np

from sentiment_tf import limits
from sentiment_tf.data.dataset_types import TextDataset
from sentiment_tf.errors import InputError, Setting

type Scorer = Callable[[list[str]], np.ndarray]  # From -1 to 1 for each text, or NaN if it has no prediction.

_ABBREVIATIONS = {"neg": "negative", "neu": "neutral", "neut": "neutral", "pos": "positive"}
_NUMBER_WORDS = {"one": "1", "two": "2", "three": "3", "four": "4", "five": "5"}
_WORDS_BY_RANK = {
    -2: "terrible|awful|--",
    -1: "negative|bad|poor|sad|detractor|👎|-(ve)?|(un|dis)(satisfied|happy|likely|helpful|agree)",
    0: "neutral|ok|okay|average|fair|passive|neither .+",
    1: r"positive|good|promoter|👍|\+(ve)?|satisfied|happy|likely|helpful|agree",
    2: r"great|\+\+",
    3: "excellent",
}
_INTENSITIES = {
    "": 1, "somewhat": 0.5, "slightly": 0.5, "very": 2, "strongly": 2, "extremely": 2.5, "not": -1, "not at all": -2,
}  # fmt: skip
_NUMBER = r"[-+]?(?:\d+(?:[.,]\d+)?|\.\d+)(?:e[-+]?\d\d?)?"
# As in `4/5`, `4 stars`, `1 - Very dissatisfied` and `Good (4)`.
_NUMBERED_LABEL = re.compile(
    rf"(?P<number>{_NUMBER})( ?(/|out of) ?(5|10))?( ?stars?|[ ★⭐]+)?([- –—=:.()]+(?P<words>[^\W\d]\D*?)\)?)?"
    rf"|(?P<leading_words>\D+) \((?P<trailing_number>{_NUMBER})\)"
)
_LABEL_CHARACTERS = str.maketrans("_\u2212", " -", "\ufe0f")  # A minus sign, and the selector of an emoji's style.
_MISSING = ("", "na", "n/a", "#n/a", "<na>", "nan", "none", "null", "?", "#div/0!", "#value!", "#ref!")

_RATINGS = {f"{half / 2:g}" for half in range(-10, 21)}
_MAX_SCORED_TEXTS = 150  # In each class.
_MIN_SCORE_GAP = 0.2
_PRIOR_VARIANCE = 0.2  # Of scores within a class. It stabilizes the estimate from a few texts.


def normalize_label(label: str) -> str:
    """Return one key for all spellings of a class: `POS` and `Positive`, or `4`, `4.0`, `4 stars` and `★★★★`."""
    return _parse_label(label)[0]


def is_number(label: str) -> bool:
    return bool(re.fullmatch(_NUMBER, normalize_label(label)))


def get_word_rank(label: str) -> float | None:
    """Return the polarity and strength that a label's words state, such as -2 for `Very dissatisfied`, or None."""
    _, words = _parse_label(label)
    for rank, pattern in _WORDS_BY_RANK.items():
        if words and (match := re.fullmatch(rf"({'|'.join(_INTENSITIES)}) ?({pattern})", words)):
            return rank * _INTENSITIES[match[1]]
    return None


def sort_classes(names: Collection[str]) -> tuple[str, ...] | None:
    """Return `names` from negative to positive, or None if the names imply no order."""
    if all(map(is_number, names)):
        names = sorted(names, key=lambda name: float(normalize_label(name)))
        ranks = [rank for name in names if (rank := get_word_rank(name)) is not None]
        return tuple(names[::-1] if ranks and (ranks[0] > ranks[-1]) else names)  # As in `1 - Very satisfied`.
    names_by_rank = {rank: name for name in names if (rank := get_word_rank(name)) is not None}
    return tuple(names_by_rank[rank] for rank in sorted(names_by_rank)) if len(names_by_rank) == len(names) else None


def sort_classes_by_score(dataset: TextDataset, names: Sequence[str], scorer: Scorer) -> tuple[str, ...] | None:
    """Return `names` by their texts' mean score, or None unless every two neighbours differ by two standard errors."""
    rng = np.random.default_rng(0)
    labels = np.array(encode_labels(dataset, names))
    samples = [rng.permutation(np.flatnonzero(labels == index))[:_MAX_SCORED_TEXTS] for index in range(len(names))]
    scores = [np.asarray(scorer([dataset.texts[index] for index in sample]), float) for sample in samples]
    scores = [values[np.isfinite(values)] for values in scores]
    if not all(map(len, scores)):
        return None
    means = [values.mean() for values in scores]
    variances = [(values.var() * len(values) + _PRIOR_VARIANCE) / len(values) ** 2 for values in scores]
    order = np.argsort(means)
    for low, high in itertools.pairwise(order):
        if means[high] - means[low] < max(_MIN_SCORE_GAP, 2 * (variances[low] + variances[high]) ** 0.5):
            return None
    return tuple(names[index] for index in order)


def find_missing_labels(labels: Collection[str], classes: Sequence[str]) -> set[str]:
    """Return those of `labels` that mean there is none, unless `classes` lists them."""
    keys = {label: normalize_label(label) for label in labels}
    markers = {*_MISSING, "-"} if "+" not in keys.values() else set(_MISSING)
    if set(keys.values()) == {"-1"}:  # How public data sets hide their test labels.
        markers.add("-1")
    markers -= set(map(normalize_label, classes))
    return {label for label, key in keys.items() if key in markers}


def collect_class_names(dataset: TextDataset) -> tuple[str, ...]:
    """Return each class's most frequent spelling. Raise InputError for a rare label that is probably a typo."""
    variant_counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for label, count in Counter(dataset.labels).items():
        key = normalize_label(label)
        variant_counts[key][key if re.fullmatch(_NUMBER, label.strip().lower()) else label.strip()] += count
    rare_keys = {key for key, counts in variant_counts.items() if counts.total() <= max(1, len(dataset.labels) // 100)}
    if _has_rating_outliers({key: counts.total() for key, counts in variant_counts.items()}, rare_keys):
        encode_labels(dataset, sorted(variant_counts.keys() & _RATINGS, key=float))  # Raises InputError with the line.
    ranked_count = sum(is_number(key) or get_word_rank(key) is not None for key in variant_counts)
    for key in sorted(rare_keys) if 2 < len(variant_counts) <= limits.MAX_CLASSES else ():
        if is_number(key) or get_word_rank(key) is not None:
            continue
        is_typo = bool(difflib.get_close_matches(key, variant_counts.keys() - rare_keys, cutoff=0.85))
        if is_typo or ranked_count >= max(2, len(variant_counts) - 2):
            encode_labels(dataset, sorted(variant_counts.keys() - {key}))  # Raises InputError with the label's line.
    return tuple(variant_counts[key].most_common(1)[0][0] for key in sorted(variant_counts))


def encode_labels(dataset: TextDataset, classes: Sequence[str]) -> list[int]:
    """Return the index in `classes` of each label."""
    indices_by_key = {normalize_label(name): index for index, name in enumerate(classes)}
    indices = {label: indices_by_key.get(normalize_label(label), -1) for label in dict.fromkeys(dataset.labels)}
    for label in (label for label, index in indices.items() if index < 0):
        raise InputError(
            t"{dataset.source}, line {dataset.line_numbers[dataset.labels.index(label)]}: the label {label!r} is not "
            t"among {', '.join(classes)}; correct it, or list the labels, most negative first, in {Setting('classes')}"
        )
    return [indices[label] for label in dataset.labels]


def _has_rating_outliers(counts: dict[str, int], rare_keys: set[str]) -> bool:
    """Return whether a column of ratings also has a spreadsheet's totals or mean, or a code such as 99."""
    ratings = counts.keys() & _RATINGS
    others = counts.keys() - ratings
    if len(ratings) < 2 or not others or not all(map(is_number, others)):
        return False
    is_one_rare_number = len(others) == 1 and others <= rare_keys and 2 * len(rare_keys) < len(counts)
    is_minority = 3 * sum(counts[key] for key in others) < sum(counts.values())
    is_far_above = min(map(float, others)) > 2 * max(map(float, ratings))
    return is_one_rare_number or (is_minority and is_far_above)


def _parse_label(label: str) -> tuple[str, str]:
    """Return a label's key, which is its number if it has one, and its normalized words."""
    text = unicodedata.normalize("NFKC", label).casefold().translate(_LABEL_CHARACTERS)
    text = " ".join(_ABBREVIATIONS.get(word, word) for word in text.strip().removesuffix(".").split())
    if number := _NUMBER_WORDS.get(re.sub("[ -]stars?$", "", text)):
        return number, ""
    if re.fullmatch("[★⭐*☆ ]+", text):
        return str(len(re.findall("[★⭐*]", text))), ""
    if match := _NUMBERED_LABEL.fullmatch(text):
        numeric_value = float((match["number"] or match["trailing_number"]).replace(",", ".")) + 0  # Turns -0 into 0.
        return f"{numeric_value:.12g}", match["words"] or match["leading_words"] or ""
    return text, text
