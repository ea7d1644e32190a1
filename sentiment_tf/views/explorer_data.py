"""The data that the summary page's script explores. `static/data.js` decodes it."""

import base64
import datetime
import gzip
import itertools
import json
import re
from collections.abc import Sequence

import numpy as np

from sentiment_tf.escaping import sanitize_text
from sentiment_tf.predictions import POLARITIES
from sentiment_tf.summary.schema import Review, SummaryDetails
from sentiment_tf.views import charts, findings
from sentiment_tf.views.findings import JsonObject, Segment

COMPRESSION_LEVEL = 4  # Higher levels take several times as long for a few percent.

_ASTRAL_CHARACTER = re.compile("[\U00010000-\U0010ffff]")


def encode_explorer_data(
    summary: JsonObject, details: SummaryDetails, time_axis: charts.TimeAxis | None
) -> dict[str, str]:
    """Return the page's data blocks by ID: `texts`, the concatenated UTF-8 texts, and `index`, JSON of the rest.

    Both are gzipped and in Base64, so no input can end their HTML element.
    """
    texts = [sanitize_text(review.text, multiline=True).encode() for review in details.reviews]
    text_spans = itertools.pairwise([0, *itertools.accumulate(map(len, texts))])
    groups = findings.list_groups(summary)
    periods = findings.list_periods(summary)
    data = {
        "topics": [
            {"name": sanitize_text(topic["name"]), "isGeneral": topic["general"], "isCategory": topic["category"]}
            for topic in summary["topics"]
        ],
        "columnNames": {
            "group": sanitize_text(summary.get("by", "")),
            "period": summary.get("period", ""),
            "rating": sanitize_text(summary.get("rating", {}).get("column", "")),
        },
        "segmentNames": {
            "group": [sanitize_text(group.name) for group in groups],
            "period": [period.name for period in periods],
        },
        "lowestRankedGroup": findings.sort_groups(groups)[0].position if groups else None,
        "periodRanges": _list_period_ranges(periods, summary.get("period", "")),
        "timeAxis": time_axis and _encode_time_axis(time_axis),
        "axisLimits": charts.AXIS_LIMITS,
        "minTextsForPercentage": findings.MIN_TEXTS_FOR_PERCENTAGE,
        "reviews": list(map(_encode_review, details.reviews, text_spans, strict=True)),
        "exactCounts": None,
    }
    if len(details.reviews) < summary["answered"]:
        topic_counts = np.array([[topic[polarity] for polarity in POLARITIES] for topic in summary["topics"]])
        data["exactCounts"] = {
            "all": _encode_counts([summary], topic_counts[np.newaxis]),
            "group": _encode_counts([group.counts for group in groups], details.group_topic_counts),
            "period": _encode_counts([period.counts for period in periods], details.period_topic_counts),
        }
    serialized = json.dumps(data, ensure_ascii=False, separators=(",", ":"), allow_nan=False).encode()
    return {"index": _compress_block(serialized), "texts": _compress_block(b"".join(texts))}


def _compress_block(content: bytes) -> str:
    return base64.b64encode(gzip.compress(content, COMPRESSION_LEVEL, mtime=0)).decode()


def _encode_review(review: Review, text_span: tuple[int, int]) -> list[object]:
    """Return the fields of the script's `Review`, with scores in hundredths and mention offsets in UTF-16 units."""
    offsets: Sequence[int] = range(len(review.text) + 1)
    if not review.text.isascii() and _ASTRAL_CHARACTER.search(review.text):
        offsets = [0, *itertools.accumulate(1 + (character > "\uffff") for character in review.text)]
    mention_fields = [
        field
        for topic_index, polarity, score, start, end in review.mentions
        for field in (topic_index, polarity, round(100 * score), offsets[start], offsets[end])
    ]
    return [
        review.line,
        review.polarity,
        round(100 * review.score),
        review.group_index,
        review.period_index,
        review.rating,
        sanitize_text(review.identifier),
        *text_span,
        mention_fields,
    ]


def _encode_time_axis(axis: charts.TimeAxis) -> dict[str, object]:
    return {"centers": axis.centers, "columnWidth": axis.column_width, "ticks": axis.ticks, "minTotal": axis.min_total}


def _encode_counts(segments: Sequence[JsonObject], topic_counts: np.ndarray) -> list[dict[str, object]]:
    """Return the texts of each polarity in each segment, overall and from `topic_counts` [segments, topics, 3]."""
    return [
        {"polarities": [segment[polarity] for polarity in POLARITIES], "topics": topic_counts[index].tolist()}
        for index, segment in enumerate(segments)
    ]


def _list_period_ranges(periods: Sequence[Segment], unit: str) -> list[tuple[str, str]]:
    """Return the filter value and the name of each year, quarter or month that is a union of several `periods`."""
    name_formats = {"month": ["{0:%Y}", "Q{1} {0:%Y}"], "day": ["{0:%B %Y}"]}.get(unit, [])
    dates = [datetime.date.fromisoformat(period.counts["start"]) for period in periods]
    ranges = []
    for name_format in name_formats:
        names = [name_format.format(date, (date.month + 2) // 3) for date in dates]
        for name, run in itertools.groupby(range(len(names)), names.__getitem__):
            indices = list(run)
            if 1 < len(indices) < len(periods):
                ranges.append((f"{indices[0]}-{indices[-1]}", name))
    return ranges
