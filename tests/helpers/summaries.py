"""Summaries built from reviews whose topics are given, so that a view's expected output is known."""

import datetime

import numpy as np

from sentiment_tf.predictions import NEGATIVE, POLARITIES
from sentiment_tf.summary.schema import Mention, Review, Summary, SummaryDetails


def build_review(row_number, clauses, group_index=None, period_index=None, rating=None, identifier=""):
    """Return a review of `clauses`, each `(text, topic_index or None, polarity)`. It has the first one's polarity."""
    mentions = []
    start = 0
    for text, topic_index, polarity in clauses:
        if topic_index is not None:
            mentions.append(Mention(topic_index, polarity, 0.7 * (polarity - 1), start, start + len(text)))
        start += len(text) + 1
    text = " ".join(clause[0] for clause in clauses)
    polarity = clauses[0][2]
    score = 0.7 * (polarity - 1)
    return Review(row_number, text, polarity, score, group_index, period_index, rating, identifier, mentions)


def build_summary(reviews, topic_names, group_names=(), month_count=0):
    """Return the summary of `reviews`, with groups ranked as given, months from January 2026, and no contrasts."""
    topic_counts = {}

    def describe_segment(key, segment_reviews):
        counts = np.zeros((len(topic_names), 3), int)
        topic_counts[key] = counts
        quotes = [[] for _ in topic_names]
        for review in segment_reviews:
            for cell, mention in {mention[:2]: mention for mention in review.mentions}.items():
                counts[cell] += 1
                if counts[cell] <= 2:
                    quotes[mention.topic_index].append(_build_quote(review, mention))
        topics = [
            {"name": name, "terms": [name], "general": False, "category": False, "quotes": quotes[index]}
            | dict(zip(POLARITIES, counts[index].tolist(), strict=True))
            for index, name in enumerate(topic_names)
        ]
        polarities = [review.polarity for review in segment_reviews]
        labels = {name: polarities.count(index) for index, name in enumerate(POLARITIES)}
        totals = {"texts": len(polarities), "answered": len(polarities), "non_answers": 0, "labels": labels, **labels}
        return totals | {"topics": topics, "leans": None, "stands_out": []}

    def describe_segments(field, count):
        partitions = [[] for _ in range(count)]
        for review in reviews:
            if (index := getattr(review, field)) is not None:
                partitions[index].append(review)
        segments = [describe_segment((field, index), partition) for index, partition in enumerate(partitions)]
        counts = np.array([topic_counts[field, index] for index in range(count)], int)
        return segments, counts.reshape(count, len(topic_names), 3)

    summary = Summary(describe_segment("all", reviews), notes=[])
    summary["texts_with_topics"] = sum(bool(review.mentions) for review in reviews)
    summary["negative_texts_with_topics"] = sum(bool(review.mentions) for review in reviews if review.polarity == 0)
    groups, group_topic_counts = describe_segments("group_index", len(group_names))
    periods, period_topic_counts = describe_segments("period_index", month_count)
    if groups:
        ranked = [group | {"rank": rank if group["answered"] >= 10 else None} for rank, group in enumerate(groups, 1)]
        summary |= {"by": "hotel", "groups": dict(zip(group_names, ranked, strict=True))}
    if periods:
        starts = [datetime.date(2026 + index // 12, 1 + index % 12, 1).isoformat() for index in range(month_count)]
        summary |= {"date_column": "date", "first_date": starts[0], "last_date": starts[-1], "period": "month"}
        summary["periods"] = {
            start[:7]: period | {"start": start} for start, period in zip(starts, periods, strict=True)
        }
    summary.details = SummaryDetails(list(reviews), group_topic_counts, period_topic_counts)
    return summary


def build_category_summary():
    """Return a summary of 30 discovered topics with 5 complaints each, and two categories with 1 complaint and none."""
    topic_names = [*(f"topic{index}" for index in range(30)), "valet", "wifi"]
    topic_indices = [*range(30)] * 5 + [31]
    reviews = [
        build_review(index + 2, [("Bad.", topic_index, NEGATIVE)], group_index=index % 2)
        for index, topic_index in enumerate(topic_indices)
    ]
    summary = build_summary(reviews, topic_names, ["North", "South"])
    for topic in summary["topics"][30:]:
        topic["category"] = True
    return summary


def _build_quote(review, mention):
    span = [0, mention.end - mention.start]
    quote = {"text": review.text[mention.start : mention.end], "label": POLARITIES[mention.polarity]}
    return quote | {"line": review.line, "start": mention.start, "end": mention.end, "aspect": span, "evidence": span}
