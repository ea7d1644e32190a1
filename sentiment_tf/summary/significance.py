"""Test what distinguishes a partition, which is a group or a period, from all other texts."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from sentiment_tf.predictions import NEGATIVE, POSITIVE
from sentiment_tf.summary.counts import Counts

MIN_RANKED_TEXTS = 10
PRIOR_TEXTS = 20
FALSE_DISCOVERY_RATE = 0.01
MIN_TOPIC_TEXTS = 3
# A difference must be large as well as significant: both this ratio and this gap, or else the wide gap.
MIN_TOPIC_RATIO = 2.0
MIN_TOPIC_GAP = 0.01
MIN_WIDE_TOPIC_GAP = 0.1
MIN_POLARITY_GAP = 0.05


class SignificantTopic(NamedTuple):
    """A topic that one partition criticises or praises far more often than the others do."""

    topic_index: int
    polarity: int
    text_count: int
    fraction: float
    fraction_elsewhere: float
    p_value: float


def find_significant_topics(counts: Counts, is_general: np.ndarray) -> dict[int, list[SignificantTopic]]:
    """Return each partition's significant topics by weighted p-value. `is_general` is `[topics]`; those are skipped."""
    sizes = counts.predicted_counts
    totals = counts.topics.sum(0)
    is_tested = np.zeros(totals.shape, bool)
    for polarity in (NEGATIVE, POSITIVE):
        is_tested[:, polarity] = (totals[:, polarity] >= MIN_TOPIC_TEXTS) & ~is_general
    partitions, topics, polarities = np.nonzero((counts.topics >= MIN_TOPIC_TEXTS) & is_tested)
    text_counts = counts.topics[partitions, topics, polarities]
    total_counts = totals[topics, polarities]
    fractions, complement_fractions = _compute_fractions(text_counts, sizes[partitions], total_counts, sizes.sum())
    gaps = fractions - complement_fractions
    is_large = ((fractions >= MIN_TOPIC_RATIO * complement_fractions) & (gaps >= MIN_TOPIC_GAP)) | (
        gaps >= MIN_WIDE_TOPIC_GAP
    )
    p_values = np.full(len(text_counts), np.inf)
    p_values[is_large] = _compute_fisher_p_values(
        text_counts[is_large], sizes[partitions[is_large]], total_counts[is_large], sizes.sum()
    )
    # Tests are weighted by the topic's size, or many rare topics would use up the false discovery rate.
    weights = total_counts * is_tested.sum() / max(totals[is_tested].sum(), 1)
    test_count = int(is_tested.sum() * (sizes >= MIN_TOPIC_TEXTS).sum())
    significant_topics = defaultdict(list)
    for index in _apply_benjamini_hochberg(p_values / weights, test_count):
        columns = (topics, polarities, text_counts, fractions, complement_fractions, p_values)
        significant_topics[int(partitions[index])].append(
            SignificantTopic._make(column[index].item() for column in columns)
        )
    return significant_topics


def find_polarity_shifts(counts: Counts) -> dict[int, int]:
    """Return the polarity of each partition that is significantly more negative or more positive than the others."""
    sizes = counts.predicted_counts
    p_values = []
    gaps = []
    for polarity in (NEGATIVE, POSITIVE):
        text_counts = counts.polarities[:, polarity]
        fractions, complement_fractions = _compute_fractions(text_counts, sizes, text_counts.sum(), sizes.sum())
        gaps.append(fractions - complement_fractions)
        p_values.append(_compute_fisher_p_values(text_counts, sizes, text_counts.sum(), sizes.sum()))
    # The net gap, since a partition with fewer neutral texts has more of both polarities.
    net_gaps = gaps[1] - gaps[0]
    is_tested = np.tile(sizes >= MIN_RANKED_TEXTS, 2)
    is_large = np.concatenate([net_gaps <= -MIN_POLARITY_GAP, net_gaps >= MIN_POLARITY_GAP]) & is_tested
    indices = _apply_benjamini_hochberg(np.where(is_large, np.concatenate(p_values), np.inf), int(is_tested.sum()))
    return {int(index) % len(sizes): NEGATIVE if index < len(sizes) else POSITIVE for index in indices}


def rank_groups(counts: Counts) -> list[int]:
    """Return the indices of the groups with at least `MIN_RANKED_TEXTS`, the most positive first.

    The measure is the positive fraction minus the negative one, after adding `PRIOR_TEXTS` texts with the whole
    input's distribution to each group. So a small group needs a wider margin than a large one to reach either end.
    """
    sizes = counts.predicted_counts
    net_counts = counts.polarities[:, POSITIVE] - counts.polarities[:, NEGATIVE]
    scores = (net_counts + PRIOR_TEXTS * net_counts.sum() / sizes.sum()) / (sizes + PRIOR_TEXTS)
    return [int(index) for index in np.argsort(-scores, kind="stable") if sizes[index] >= MIN_RANKED_TEXTS]


def _compute_fractions(
    text_counts: np.ndarray, sizes: np.ndarray, total_counts: np.ndarray, total_size: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the fractions inside and outside each partition. The arrays broadcast to `[tests]`."""
    return text_counts / np.maximum(sizes, 1), (total_counts - text_counts) / np.maximum(total_size - sizes, 1)


def _compute_fisher_p_values(
    text_counts: np.ndarray, sizes: np.ndarray, total_counts: np.ndarray, total_size: int
) -> np.ndarray:
    """Return the one-sided p-values of Fisher's exact test. The arrays broadcast to `[tests]`."""
    from scipy.stats import hypergeom  # It takes a second to import, and many summaries compare nothing.

    return hypergeom.sf(text_counts - 1, total_size, total_counts, sizes)


def _apply_benjamini_hochberg(p_values: np.ndarray, test_count: int) -> np.ndarray:
    """Return the indices of the discoveries by p-value. Of `test_count` tests, those not listed are not significant.

    `p_values` is `[listed tests]`.
    """
    order = np.argsort(p_values, kind="stable")
    thresholds = FALSE_DISCOVERY_RATE * np.arange(1, len(order) + 1) / max(test_count, 1)
    significant_ranks = np.flatnonzero(p_values[order] <= thresholds)
    return order[: significant_ranks[-1] + 1 if len(significant_ranks) else 0]
