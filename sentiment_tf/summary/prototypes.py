"""Turn categories, each a name with optional example phrases, into vectors and thresholds."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sentiment_tf.summary.embedding import normalize_rows
from sentiment_tf.summary.features import ClauseEncoder

# A discovered cluster has this many examples. A category with more may be a merge, so it gets more prototypes.
EXAMPLES_PER_PROTOTYPE = 8
MAX_PROTOTYPES_PER_CATEGORY = 10
MAX_EXAMPLES = 1_000  # Of one category. Later ones are not embedded.
EXAMPLE_WEIGHT = 1.5  # Of the examples' mean, against 1 for the name.
MIN_NARROW_SIMILARITY = 0.6  # The examples' mean similarity to their mean.
NARROW_NAME_WEIGHT = 0.2
ALTERNATIVE_PATTERN = re.compile(r"/|&|,| and ")

# A threshold is the similarity to a prototype that a clause needs. A pair is for loose clusters and for tight ones.
MIN_THRESHOLD = 0.31
MIN_PHRASE_THRESHOLDS = (0.35, 0.58)  # For a name like "change pin".
MIN_EXAMPLES_FOR_THRESHOLD = 3
EXAMPLE_THRESHOLD_FRACTION = 0.85  # Of an example's mean similarity to the prototype of the other examples.
MAX_EXAMPLE_THRESHOLDS = (0.45, 0.6)  # Examples are often more alike than the clauses that they stand for.
NARROW_THRESHOLDS = (0.45, 0.35)  # Fixed, so a saved topic keeps it however many others are deleted.
# The best of many categories is similar by chance, so this bound grows with the logarithm of their number.
CHANCE_THRESHOLD_INTERCEPT = 0.14
CHANCE_THRESHOLD_SLOPE = 0.08
MAX_CHANCE_THRESHOLD = 0.5


class Category(NamedTuple):
    name: str
    examples: tuple[str, ...] = ()


class Prototypes(NamedTuple):
    vectors: np.ndarray  # [prototypes, size]
    category_indices: np.ndarray  # [prototypes] in ascending order, with every category at least once
    thresholds: np.ndarray  # [prototypes]
    is_narrow: np.ndarray  # [prototypes] whether it has as many and as similar examples as a discovered cluster


def build_prototypes(encoder: ClauseEncoder, categories: Sequence[Category], tightness: float) -> Prototypes:
    """`tightness` is that of the input's clusters, from 0 to 1."""
    tokenize_text = encoder.table.tokenize_text
    names = encoder.embed_phrases([tokenize_text(category.name) for category in categories])
    chance_threshold = CHANCE_THRESHOLD_INTERCEPT + CHANCE_THRESHOLD_SLOPE * math.log(len(categories))
    min_threshold = np.clip(chance_threshold, MIN_THRESHOLD, MAX_CHANCE_THRESHOLD)
    rows = []
    for index, (category, name) in enumerate(zip(categories, names, strict=True)):
        examples = encoder.embed_phrases(list(map(tokenize_text, category.examples[:MAX_EXAMPLES])))
        for group in _group_examples(examples):
            mean = normalize_rows(group.sum(0))
            is_narrow = len(examples) >= EXAMPLES_PER_PROTOTYPE and (group @ mean).mean() >= MIN_NARROW_SIMILARITY
            threshold = 0.0
            if is_narrow:
                threshold = np.interp(tightness, (0, 1), NARROW_THRESHOLDS)
            elif len(group) >= MIN_EXAMPLES_FOR_THRESHOLD:
                held_out_prototypes = normalize_rows(name + EXAMPLE_WEIGHT * normalize_rows(group.sum(0) - group))
                threshold = EXAMPLE_THRESHOLD_FRACTION * np.vecdot(held_out_prototypes, group).mean()
                threshold = min(threshold, np.interp(tightness, (0, 1), MAX_EXAMPLE_THRESHOLDS))
            elif _is_phrase(encoder, category.name):
                threshold = np.interp(tightness, (0, 1), MIN_PHRASE_THRESHOLDS)
            vector = normalize_rows((NARROW_NAME_WEIGHT if is_narrow else 1) * name + EXAMPLE_WEIGHT * mean)
            rows.append(
                (vector, index, np.float32(threshold if is_narrow else max(threshold, min_threshold)), is_narrow)
            )
    return Prototypes._make(map(np.array, zip(*rows, strict=True)))


def _is_phrase(encoder: ClauseEncoder, name: str) -> bool:
    """Return whether each alternative in `name` has several words, as "change pin" has and "food and drink" hasn't."""
    return all(len(encoder.table.tokenize_text(part)) > 1 for part in ALTERNATIVE_PATTERN.split(name))


def _group_examples(examples: np.ndarray) -> list[np.ndarray]:
    """Split `[examples, size]` vectors by Ward linkage into one group for each `EXAMPLES_PER_PROTOTYPE`."""
    if len(examples) <= EXAMPLES_PER_PROTOTYPE:
        return [examples]
    from scipy.cluster import hierarchy  # Slow to import.

    group_count = min(math.ceil(len(examples) / EXAMPLES_PER_PROTOTYPE), MAX_PROTOTYPES_PER_CATEGORY)
    labels = hierarchy.fcluster(hierarchy.linkage(examples, "ward"), group_count, "maxclust")
    return [examples[labels == label] for label in np.unique(labels)]
