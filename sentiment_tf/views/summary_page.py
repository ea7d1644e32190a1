"""A summary as one offline HTML page: a static overview, and a script that explores the reviews behind it."""

import functools
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlencode

from sentiment_tf.predictions import POLARITIES
from sentiment_tf.summary.schema import SummaryDetails
from sentiment_tf.views import charts, findings
from sentiment_tf.views.explorer_data import encode_explorer_data
from sentiment_tf.views.findings import JsonObject, Segment
from sentiment_tf.views.html import Highlight, TextRun, render_template, split_runs, write_page

MAX_EXPANDED_GROUPS = 25  # With more, the overview shows both ends of the ranking, and folds the full list.
LOWEST_GROUP_COUNT = 10
HIGHEST_GROUP_COUNT = 5
MAX_SEGMENTS_WITH_QUOTES = 1_000  # With more, the static rows open to topics without quotes.
MAX_CONTRASTS = 60
MAX_TREND_TOPICS = 6

SCRIPT_MODULES = (
    *("dom.js", "data.js", "format.js", "filter.js", "counts.js", "chart.js"),
    *("quotes.js", "download.js", "explore.js", "compare.js", "main.js"),
)


def write_summary_page(summary: JsonObject, path: str | Path, title: str = "", overwrite: bool = False) -> None:
    """Write what `summarize` returns as a page. A plain dictionary has no reviews, so it gives the overview alone.

    Unless `overwrite` is true, an existing file at `path` must be an unchanged page.
    """
    write_page(path, [render_summary_page(summary, title)], overwrite)


def render_summary_page(summary: JsonObject, title: str = "") -> str:
    details: SummaryDetails | None = getattr(summary, "details", None)
    groups = findings.sort_groups(findings.list_groups(summary))
    periods = findings.list_periods(summary)
    time_axis = charts.build_time_axis(periods, summary.get("period", ""))
    topic_indices = {topic["name"]: index for index, topic in enumerate(summary["topics"])}
    chunks = render_template(
        "summary_page.html",
        "summary.css",
        SCRIPT_MODULES if details else (),
        summary=summary,
        title=title,
        details=details,
        data_blocks=encode_explorer_data(summary, details, time_axis) if details else {},
        embedded_rows={review.line for review in details.reviews} if details else set(),
        groups=groups,
        group_blocks=_select_group_blocks(groups),
        periods=periods,
        time_axis=time_axis,
        trends=_list_trends(summary, periods, details) if time_axis else [],
        max_segments_with_quotes=MAX_SEGMENTS_WITH_QUOTES,
        POLARITIES=POLARITIES,
        findings=findings,
        charts=charts,
        format_query=functools.partial(_format_query, topic_indices),
        list_contrasts=_list_contrasts,
        split_quote_runs=_split_quote_runs,
    )
    return "".join(chunks)


def _format_query(
    topic_indices: dict[str, int], polarity: str = "", topic_name: str | None = None, segment: Segment | None = None
) -> str:
    """Return the URL fragment that opens the explorer on a filter. `static/filter.js` parses it."""
    parameters: dict[str, object] = {"view": "explore"}
    if topic_name in topic_indices:
        parameters["topic"] = topic_indices[topic_name]
    if polarity:
        parameters["polarity"] = polarity
    if segment:
        parameters[segment.dimension] = segment.position
    return urlencode(parameters)


def _select_group_blocks(groups: list[Segment]) -> list[list[Segment]]:
    """Return the runs of the sorted `groups` that the overview shows unfolded."""
    ranked = [group for group in groups if group.counts["rank"]]
    if len(groups) <= MAX_EXPANDED_GROUPS:
        return [groups]
    if len(ranked) <= MAX_EXPANDED_GROUPS:
        return [ranked or groups[:LOWEST_GROUP_COUNT]]
    return [ranked[:LOWEST_GROUP_COUNT], ranked[-HIGHEST_GROUP_COUNT:]]


def _list_trends(
    summary: JsonObject, periods: Sequence[Segment], details: SummaryDetails | None
) -> list[tuple[str, list[int]]]:
    """Return the name and the counts by period of the complaints significant in a period, then of the top ones."""
    trends = []
    contrast_names = {
        contrast["topic"] for _, contrast in _list_contrasts(periods, "negative")[: MAX_TREND_TOPICS // 2]
    }
    topics = sorted(findings.rank_topics(summary, "negative"), key=lambda topic: topic["name"] not in contrast_names)
    for topic in topics[:MAX_TREND_TOPICS]:
        if details:
            topic_index = summary["topics"].index(topic)
            counts = details.period_topic_counts[:, topic_index, POLARITIES.index("negative")].tolist()
        else:
            counts = [
                sum(entry["negative"] for entry in period.counts["topics"] if entry["name"] == topic["name"])
                for period in periods
            ]
        # A period's JSON lists only its top topics, so a shortfall means that some counts are unknown, not zero.
        if topic["negative"] >= findings.MIN_TEXTS_FOR_PERCENTAGE and (details or sum(counts) == topic["negative"]):
            trends.append((topic["name"], counts))
    return trends


def _list_contrasts(segments: Sequence[Segment], polarity: str) -> list[tuple[Segment, JsonObject]]:
    """Return the contrasts of `polarity` in order of significance, every segment's first before any second."""
    entries = []
    for segment in segments:
        contrasts = [contrast for contrast in segment.counts["stands_out"] if contrast["label"] == polarity]
        entries += [(index, segment, contrast) for index, contrast in enumerate(contrasts)]
    entries.sort(key=lambda entry: (entry[0], findings.get_contrast_sort_key(entry[2])))
    return [(segment, contrast) for _, segment, contrast in entries[:MAX_CONTRASTS]]


def _split_quote_runs(quote: JsonObject) -> list[TextRun]:
    start, end = quote["evidence"]
    return split_runs(quote["text"], [Highlight(start, end, quote["label"])])
