"""Assemble the counts, topics, significant differences, ratings and quotes as a `Summary`."""

import datetime
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sentiment_tf.data.label_scale import LabelScale
from sentiment_tf.logs import log
from sentiment_tf.predictions import NEGATIVE, NEUTRAL, POLARITIES, POSITIVE
from sentiment_tf.summary import schema
from sentiment_tf.summary.counts import Counts, count_partitions
from sentiment_tf.summary.database import Partitioning
from sentiment_tf.summary.dataset import SummaryDataset
from sentiment_tf.summary.periods import Timeline
from sentiment_tf.summary.quotes import QuoteKey, select_quotes
from sentiment_tf.summary.ratings import fit_rating_model
from sentiment_tf.summary.schema import JsonObject, Review, Summary, SummaryDetails
from sentiment_tf.summary.significance import (
    SignificantTopic,
    find_polarity_shifts,
    find_significant_topics,
    rank_groups,
)
from sentiment_tf.summary.topics import Topic

MAX_SIGNIFICANT_TOPICS = 4  # For each polarity, so that a well-liked group's one complaint is kept.
MIN_SIGNIFICANT_TOPIC_QUOTES = 2
MAX_DETAILED_PARTITIONS = 100


class _PartitionLimits(NamedTuple):
    """How many topics, and quotes of each, a partition lists for each polarity."""

    topic_count: int
    quote_count: int


_DETAILED_LIMITS = _PartitionLimits(25, 2)
_BRIEF_LIMITS = _PartitionLimits(8, 1)
_WHOLE_INPUT_QUOTE_COUNT = 4


def build_summary(
    dataset: SummaryDataset, scale: LabelScale, topics: Sequence[Topic], with_details: bool = True
) -> Summary:
    """Return the summary of a dataset whose mentions are stored, and log its notes."""
    builder = _SummaryBuilder(dataset, scale, topics)
    summary = Summary(builder.describe_whole_input())
    if dataset.by:
        summary |= {"by": dataset.by, "groups": builder.describe_groups()}
    if timeline := dataset.timeline:
        summary |= {
            "date_column": dataset.date_column,
            "first_date": datetime.date.fromordinal(min(timeline.period_indices)).isoformat(),
            "last_date": datetime.date.fromordinal(max(timeline.period_indices)).isoformat(),
            "period": timeline.unit,
            "periods": builder.describe_periods(timeline),
        }
    if dataset.rating_column and (rating := builder.describe_ratings()):
        summary["rating"] = rating
    builder.fill_quotes()
    summary["notes"] = [*dataset.notes, *dataset.skipped_rows.format_notes()]
    for note in summary["notes"]:
        log(note)
    if with_details:
        summary.details = builder.collect_details()
    return summary


class _SummaryBuilder:
    """Describes each partition with empty lists of quotes, which `fill_quotes` fills in one pass over the mentions."""

    def __init__(self, dataset: SummaryDataset, scale: LabelScale, topics: Sequence[Topic]) -> None:
        self._dataset = dataset
        self._scale = scale
        self._topics = topics
        self._is_general = np.array([topic.is_general for topic in topics], bool)
        self._quote_counts: dict[QuoteKey, int] = {}
        self._quote_lists: dict[QuoteKey, list[JsonObject]] = {}
        self._group_order: list[int] = []
        self._group_topic_counts = np.zeros((0, len(topics), len(POLARITIES)), np.int32)
        self._period_topic_counts = self._group_topic_counts

    def describe_whole_input(self) -> JsonObject:
        counts = self._count_texts("all", 1)
        description = self._describe_counts(counts, 0)
        description["topics"] = [
            self._describe_topic(QuoteKey("all", 0, index, NEUTRAL), topic_counts, _WHOLE_INPUT_QUOTE_COUNT)
            for index, topic_counts in enumerate(counts.topics[0])
        ]
        general_index = next(iter(np.flatnonzero(self._is_general).tolist()), -1)
        covered_count, negative_covered_count = self._dataset.database.count_texts_with_topics(general_index)
        return description | {
            "texts_with_topics": covered_count,
            "negative_texts_with_topics": negative_covered_count,
            "coverage": {
                "texts": _divide_or_none(covered_count, description["answered"]),
                "negative_texts": _divide_or_none(negative_covered_count, description["negative"]),
            },
            "sides": {
                name: POLARITIES[NEUTRAL + polarity]
                for name, polarity in zip(self._scale.names, self._scale.polarities, strict=True)
            },
        }

    def describe_groups(self) -> dict[str, JsonObject]:
        """Return the groups from the most positive to the most negative, and then the unranked ones by size.

        A group with neither a prediction nor a non-answer, such as a spreadsheet's `Average` row, is omitted.
        """
        names = self._dataset.group_names
        counts = self._count_texts("groups", len(names))
        ranks = {index: rank for rank, index in enumerate(rank_groups(counts), 1)}
        groups = self._compare_partitions("groups", counts)
        indices = np.flatnonzero(counts.predicted_counts + counts.non_answers).tolist()
        self._group_order = sorted(indices, key=lambda index: (ranks.get(index, np.inf), -counts.rows[index]))
        self._group_topic_counts = counts.topics[self._group_order]
        return {names[index]: {"rank": ranks.get(index), **groups[index]} for index in self._group_order}

    def describe_periods(self, timeline: Timeline) -> dict[str, JsonObject]:
        counts = self._count_texts("periods", len(timeline.starts))
        self._period_topic_counts = counts.topics
        periods = zip(timeline.names, timeline.starts, self._compare_partitions("periods", counts), strict=True)
        return {name: {"start": start.isoformat(), **period} for name, start, period in periods}

    def describe_ratings(self) -> JsonObject | None:
        """Return None if no text that has a prediction has a rating."""
        ratings, effects = fit_rating_model(self._dataset.database.iterate_ratings(), ~self._is_general)
        if not len(ratings):
            return None
        return {
            "column": self._dataset.rating_column,
            "texts": len(ratings),
            "mean": round(float(ratings.mean()), 4),
            "minimum": float(ratings.min()),
            "maximum": float(ratings.max()),
            "topics": [
                {
                    "topic": self._topics[effect.topic_index].name,
                    "texts": effect.text_count,
                    "mean": round(effect.mean_rating, 4),
                    "effect": round(effect.effect, 4),
                    "low": round(effect.low, 4),
                    "high": round(effect.high, 4),
                    "total_effect": round(effect.effect * effect.text_count / len(ratings), 4),
                }
                for effect in effects
            ],
        }

    def fill_quotes(self) -> None:
        quotes = select_quotes(self._dataset, self._topics, self._quote_counts)
        for key, quote_list in self._quote_lists.items():
            quote_list += quotes.get(key, [])

    def collect_details(self) -> SummaryDetails:
        database = self._dataset.database
        row_indices: list[int] = []
        total_length = 0
        for row_index, length in database.iterate_text_lengths():
            total_length += length
            if len(row_indices) == schema.MAX_SAMPLE_REVIEWS or total_length > schema.MAX_SAMPLE_CHARACTERS:
                break
            row_indices.append(row_index)
        positions: dict[int | None, int] = {index: position for position, index in enumerate(self._group_order)}
        reviews: list[Review] = [
            review._replace(group_index=positions.get(review.group_index))
            for review in map(database.get_review, sorted(row_indices))
        ]
        return SummaryDetails(reviews, self._group_topic_counts, self._period_topic_counts)

    def _count_texts(self, partitioning: Partitioning, partition_count: int) -> Counts:
        return count_partitions(self._dataset.database, self._scale, partitioning, partition_count, len(self._topics))

    def _compare_partitions(self, partitioning: Partitioning, counts: Counts) -> list[JsonObject]:
        limits = _BRIEF_LIMITS if len(counts.rows) > MAX_DETAILED_PARTITIONS else _DETAILED_LIMITS
        is_comparable = np.count_nonzero(counts.predicted_counts) > 1
        significant_topics = find_significant_topics(counts, self._is_general) if is_comparable else {}
        polarity_shifts = find_polarity_shifts(counts) if is_comparable else {}
        descriptions = []
        for index, topic_counts in enumerate(counts.topics):
            significant = _limit_significant_topics(significant_topics.get(index, []))
            significant_indices = {topic.topic_index for topic in significant}
            description = self._describe_counts(counts, index)
            description["topics"] = [
                self._describe_topic(
                    QuoteKey(partitioning, index, topic_index, NEUTRAL),
                    topic_counts[topic_index],
                    MIN_SIGNIFICANT_TOPIC_QUOTES if topic_index in significant_indices else limits.quote_count,
                )
                for topic_index in _select_topics(topic_counts, limits.topic_count, significant_indices)
            ]
            description["leans"] = POLARITIES[polarity_shifts[index]] if index in polarity_shifts else None
            description["stands_out"] = list(map(self._describe_significant_topic, significant))
            descriptions.append(description)
        return descriptions

    def _describe_counts(self, counts: Counts, index: int) -> JsonObject:
        predicted_count = int(counts.polarities[index].sum())
        return {
            "texts": int(counts.rows[index]),
            "answered": predicted_count,
            "non_answers": int(counts.non_answers[index]),
            **dict(zip(POLARITIES, counts.polarities[index].tolist(), strict=True)),
            "labels": dict(zip(self._scale.names, counts.classes[index].tolist(), strict=True)),
            "score": _divide_or_none(float(counts.score_sums[index]), predicted_count),
        }

    def _describe_topic(self, key: QuoteKey, polarity_counts: np.ndarray, quote_count: int) -> JsonObject:
        """Describe the topic of `key`, and request quotes: its more frequent polarity first, or else neutral ones.

        `polarity_counts` is `[polarities]`.
        """
        topic = self._topics[key.topic_index]
        quotes: list[JsonObject] = []
        polarities = [polarity for polarity in (NEGATIVE, POSITIVE) if polarity_counts[polarity]]
        for polarity in sorted(polarities, key=polarity_counts.item, reverse=True) or [NEUTRAL]:
            self._quote_counts[key._replace(polarity=polarity)] = quote_count
            self._quote_lists[key._replace(polarity=polarity)] = quotes
        return {
            "name": topic.name,
            "terms": list(topic.terms),
            "general": topic.is_general,
            "category": topic.is_category,
            **dict(zip(POLARITIES, polarity_counts.tolist(), strict=True)),
            "quotes": quotes,
        }

    def _describe_significant_topic(self, topic: SignificantTopic) -> JsonObject:
        return {
            "topic": self._topics[topic.topic_index].name,
            "label": POLARITIES[topic.polarity],
            "texts": topic.text_count,
            "share": round(topic.fraction, 7),
            "share_elsewhere": round(topic.fraction_elsewhere, 7),
            "p_value": float(f"{topic.p_value:.2g}"),
        }


def _divide_or_none(numerator: float, denominator: int) -> float | None:
    return round(numerator / denominator, 4) if denominator else None


def _limit_significant_topics(topics: list[SignificantTopic]) -> list[SignificantTopic]:
    by_polarity = ([topic for topic in topics if topic.polarity == polarity] for polarity in (NEGATIVE, POSITIVE))
    selected_topics = {topic for same_polarity in by_polarity for topic in same_polarity[:MAX_SIGNIFICANT_TOPICS]}
    return [topic for topic in topics if topic in selected_topics]


def _select_topics(topic_counts: np.ndarray, max_count: int, required_indices: set[int]) -> list[int]:
    """Return the most criticised, praised and mentioned topics of `[topics, 3]` counts, the most mentioned first."""
    totals = topic_counts.sum(1)
    indices = set(required_indices)
    for column in (topic_counts[:, NEGATIVE], topic_counts[:, POSITIVE], totals):
        indices.update(int(index) for index in np.argsort(-column, kind="stable")[:max_count] if column[index])
    return sorted(indices, key=lambda index: (-totals[index], index))
