"""A summary's findings as sentences, for both the terminal and the page.

A sentence states only counts, and comparisons that the summary's significance tests found. Keys that older summaries
lack are optional, so a JSON file from any release renders.
"""

import datetime
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from sentiment_tf.predictions import POLARITIES

type JsonObject = Mapping[str, Any]  # A summary or an object in it. docs/summaries.md lists the keys.

MIN_TEXTS_FOR_PERCENTAGE = 10  # Below this, counts replace percentages, and no polarity shift is reported.
MIN_TEXTS_FOR_TOP_TOPIC = 2
MAX_NAME_LENGTH = 100
MAX_TOPICS_PER_FINDING = 3
MAX_CONTRAST_FINDINGS = 2

_PERIOD_FORMATS = {
    "day": "{0.day} {0:%B %Y}",
    "week": "Week of {0.day} {0:%B %Y}",
    "month": "{0:%B %Y}",
    "year": "{0:%Y}",
}
_VERBS = {"negative": "criticise", "positive": "praise"}


class Segment(NamedTuple):
    """A group or a period."""

    dimension: str  # "group" or "period".
    position: int  # In the summary's `groups` or `periods`.
    name: str
    counts: JsonObject


class Finding(NamedTuple):
    """A sentence, and the reviews that it is about, as far as one filter selects them."""

    heading: str
    text: str
    polarity: str = ""
    topic_name: str | None = None
    segment: Segment | None = None


def format_count(count: int, noun: str = "review") -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_percentage(fraction: float) -> str:
    """Format `fraction` so that it reads 0% or 100% only if it is exactly 0 or 1."""
    if 0 < fraction < 0.001:
        return "<0.1%"
    if 0 < fraction < 0.0095:
        return f"{fraction:.1%}"
    return ">99%" if 0.995 <= fraction < 1 else f"{fraction:.0%}"


def format_fraction(count: int, total: int) -> str:
    """Return a percentage, or "2 of 3" if `total` is too small for one."""
    return format_percentage(count / total) if total >= MIN_TEXTS_FOR_PERCENTAGE else f"{count} of {total}"


def format_date(iso_date: str, unit: str = "day") -> str:
    return _PERIOD_FORMATS[unit].format(datetime.date.fromisoformat(iso_date))


def shorten_names(names: Sequence[str]) -> list[str]:
    """Elide the middle of names over `MAX_NAME_LENGTH`, except where that would make two of them equal."""
    half_length = MAX_NAME_LENGTH // 2
    short_names = [
        name if len(name) <= MAX_NAME_LENGTH else f"{name[:half_length]}…{name[-half_length:]}" for name in names
    ]
    frequencies = Counter(short_names)
    return [short if frequencies[short] == 1 else name for name, short in zip(names, short_names, strict=True)]


def list_groups(summary: JsonObject) -> list[Segment]:
    groups = summary.get("groups", {})
    named_groups = zip(shorten_names(list(groups)), groups.values(), strict=True)
    return [Segment("group", index, name, group) for index, (name, group) in enumerate(named_groups)]


def list_periods(summary: JsonObject) -> list[Segment]:
    return [
        Segment("period", index, format_date(period["start"], summary["period"]), period)
        for index, period in enumerate(summary.get("periods", {}).values())
    ]


def sort_groups(groups: Sequence[Segment]) -> list[Segment]:
    """Return the ranked groups from the most negative, and then the unranked ones in their order."""
    return sorted(groups, key=lambda group: -(group.counts["rank"] or 0))


def rank_topics(counts: JsonObject, polarity: str) -> list[JsonObject]:
    """Return the topics with texts of `polarity` by descending count, without the general ones."""
    topics = [topic for topic in counts["topics"] if topic[polarity] and not topic["general"]]
    return sorted(topics, key=lambda topic: -topic[polarity])


def list_categories(summary: JsonObject) -> list[JsonObject]:
    """Return all of the user's categories by descending complaint count, including those with no mention."""
    categories = [topic for topic in summary["topics"] if topic.get("category")]
    return sorted(categories, key=lambda topic: -topic["negative"])


def rank_discovered_complaints(summary: JsonObject) -> list[JsonObject]:
    """Return the criticised topics that are not the user's categories, by descending count."""
    return [topic for topic in rank_topics(summary, "negative") if not topic.get("category")]


def filter_quotes(topic: JsonObject, polarity: str) -> list[JsonObject]:
    return [quote for quote in topic["quotes"] if quote["label"] == polarity]


def has_categories(summary: JsonObject) -> bool:
    return any(topic.get("category") for topic in summary["topics"])


def format_headline(summary: JsonObject) -> list[str]:
    """Return a sentence on the polarities and, if a topic leads, one on the top complaint or else the top praise."""
    total = summary["answered"]
    polarities = sorted(POLARITIES, key=lambda polarity: -summary[polarity])
    if total == 1:
        distribution = f"The one review is {polarities[0]}."
    elif total < MIN_TEXTS_FOR_PERCENTAGE:
        clauses = [
            f"{count} {'is' if count == 1 else 'are'} {polarity}"
            for polarity in polarities
            if (count := summary[polarity])
        ]
        distribution = f"Of {format_count(total)}, {_join_items(clauses)}."
    else:
        major, minor = (polarity for polarity in polarities if polarity != "neutral")
        distribution = (
            f"{format_percentage(summary[major] / total)} of {format_count(total)} are {major}, "
            f"and {format_percentage(summary[minor] / total)} {minor}."
        )
    for polarity, singular, plural in (
        ("negative", "The top complaint is about", "The top complaints are about"),
        ("positive", "The top praise is for", "The top praise is for"),
    ):
        topics = rank_topics(summary, polarity)
        tied_names = [f"“{topic['name']}”" for topic in topics if topic[polarity] == topics[0][polarity]]
        if topics and topics[0][polarity] >= MIN_TEXTS_FOR_TOP_TOPIC and len(tied_names) <= MAX_TOPICS_PER_FINDING:
            return [distribution, f"{plural if tied_names[1:] else singular} {_join_items(tied_names)}."]
    return [distribution]


def format_coverage(summary: JsonObject) -> str:
    """Return how many texts and negative texts have a topic, and how many rows are outside the counts."""
    coverage = f"A topic is mentioned in {format_fraction(summary['texts_with_topics'], summary['answered'])}"
    coverage += " of the reviews" if summary["answered"] >= MIN_TEXTS_FOR_PERCENTAGE else " reviews"
    if summary["negative"] and "negative_texts_with_topics" in summary:
        coverage += f" and {format_fraction(summary['negative_texts_with_topics'], summary['negative'])}"
        coverage += " of the negative ones" if summary["negative"] >= MIN_TEXTS_FOR_PERCENTAGE else " negative ones"
        if summary["negative_texts_with_topics"]:
            coverage += ", but a mention may not be the reason for the sentiment"
    non_answer_count = summary.get("non_answers", 0)
    skipped_count = summary["texts"] - summary["answered"] - non_answer_count
    exclusions = []
    if non_answer_count:
        exclusions.append(f"{format_count(non_answer_count, 'non-answer')} (such as “N/A”)")
    if skipped_count:
        exclusions.append(format_count(skipped_count, "blank or unusable row"))
    return f"{coverage}. Counted apart: {_join_items(exclusions)}." if exclusions else f"{coverage}."


def list_rating_losses(summary: JsonObject) -> list[JsonObject]:
    """Return the rating effects whose 95% interval is below zero, by descending loss in the mean rating."""
    return [effect for effect in summary.get("rating", {}).get("topics", ()) if effect["high"] < 0]


def select_rating_effects(summary: JsonObject, effects: Sequence[JsonObject], max_count: int) -> list[JsonObject]:
    """Return the `effects` of all the user's categories, and then the first `max_count` of the others."""
    category_names = {category["name"] for category in list_categories(summary)}
    other_effects = [effect for effect in effects if effect["topic"] not in category_names]
    return [effect for effect in effects if effect["topic"] in category_names] + other_effects[:max_count]


def collect_findings(summary: JsonObject) -> list[Finding]:
    """Return the findings that the lists of the most criticised and praised topics don't show."""
    findings = [*_describe_rating(summary), *_describe_uncategorized(summary), *_describe_imbalance(summary)]
    if groups := list_groups(summary):
        findings += _compare_segments(summary, groups, f"By {summary['by']}", "group")
    if periods := list_periods(summary):
        findings += _compare_segments(summary, periods, "Over time", summary["period"])
    return findings


def format_contrast(contrast: JsonObject, segment: Segment) -> str:
    complement_percentage = format_percentage(contrast["share_elsewhere"]) if contrast["share_elsewhere"] else "none"
    return (
        f"{contrast['texts']:,} of {format_count(segment.counts['answered'])} ({format_percentage(contrast['share'])}) "
        f"{_VERBS[contrast['label']]} “{contrast['topic']}”, against {complement_percentage} elsewhere."
    )


def get_contrast_sort_key(contrast: JsonObject) -> tuple[bool, bool, float]:
    """Order complaints before praise, then large counts before small ones, then by p-value."""
    return contrast["label"] != "negative", contrast["texts"] < MIN_TEXTS_FOR_PERCENTAGE, contrast["p_value"]


def _join_items(items: Sequence[str]) -> str:
    return items[0] if len(items) == 1 else f"{', '.join(items[:-1])} and {items[-1]}"


def _describe_rating(summary: JsonObject) -> list[Finding]:
    if "rating" not in summary:
        return []
    heading = f"Complaints and {summary['rating']['column']}"
    if not summary["rating"]["topics"]:
        return [Finding(heading, "Too few rated reviews have a complaint to estimate an association.")]
    if not (losses := list_rating_losses(summary)):
        return [Finding(heading, "No complaint is clearly associated with a lower rating.")]
    loss = losses[0]
    text = (
        f"A complaint about “{loss['topic']}” ({format_count(loss['texts'], 'rated review')}) is associated with a "
        f"difference in {summary['rating']['column']} of {loss['effect']:+.2f} "
        f"(95% interval {loss['low']:+.2f} to {loss['high']:+.2f}), allowing for the other topics. "
    )
    if items := [f"“{other['topic']}” ({other['effect']:+.2f})" for other in losses[1:MAX_TOPICS_PER_FINDING]]:
        text += f"Others: {_join_items(items)}. "
    text += "A topic may be a consequence, not a cause."
    return [Finding(heading, text, "negative", loss["topic"])]


def _describe_uncategorized(summary: JsonObject) -> list[Finding]:
    topics = rank_discovered_complaints(summary)
    if not (topics and has_categories(summary)):
        return []
    items = [f"“{topic['name']}” ({format_count(topic['negative'])})" for topic in topics[:MAX_TOPICS_PER_FINDING]]
    return [Finding("Complaints that fit no category", f"{_join_items(items)}.", "negative", topics[0]["name"])]


def _describe_imbalance(summary: JsonObject) -> list[Finding]:
    """Name the topics with at least twice as many complaints as praise, unless they are just the top complaints."""
    negative_topics = rank_topics(summary, "negative")
    topics = [
        topic for topic in negative_topics if topic["negative"] >= max(MIN_TEXTS_FOR_PERCENTAGE, 2 * topic["positive"])
    ]
    topics = topics[:MAX_TOPICS_PER_FINDING]
    if topics == negative_topics[: len(topics)]:
        return []
    items = [f"“{topic['name']}” ({topic['negative']:,} against {topic['positive']:,})" for topic in topics]
    return [Finding("Criticised far more than praised", f"{_join_items(items)}.", "negative", topics[0]["name"])]


def _compare_segments(summary: JsonObject, segments: Sequence[Segment], heading: str, noun: str) -> list[Finding]:
    comparable = [segment for segment in segments if segment.counts["answered"] >= MIN_TEXTS_FOR_PERCENTAGE]
    findings = [*_describe_polarity_shifts(summary, comparable), *_describe_contrasts(segments)]
    if findings or len(comparable) < 2:
        headings = [finding.heading for finding in findings]
        return sorted(findings, key=lambda finding: headings.index(finding.heading))
    return [Finding(heading, f"No {noun} clearly differs from the rest.")]


def _describe_polarity_shifts(summary: JsonObject, segments: Sequence[Segment]) -> list[Finding]:
    """For each polarity, describe the segment with the highest fraction of it among those that shift towards it."""
    findings = []
    for polarity in ("negative", "positive"):
        shifted = [segment for segment in segments if segment.counts["leans"] == polarity]
        if not shifted:
            continue
        segment = max(shifted, key=lambda segment: segment.counts[polarity] / segment.counts["answered"])
        count = segment.counts[polarity]
        total = segment.counts["answered"]
        text = (
            f"{count:,} of {format_count(total)} ({format_percentage(count / total)}) are {polarity}, "
            f"against {format_fraction(summary[polarity] - count, summary['answered'] - total)} elsewhere."
        )
        findings.append(Finding(segment.name, text, polarity, segment=segment))
    return findings


def _describe_contrasts(segments: Sequence[Segment]) -> list[Finding]:
    """Describe up to `MAX_CONTRAST_FINDINGS` contrasts, of different segments and topics."""
    first_contrasts = [
        (min(segment.counts["stands_out"], key=get_contrast_sort_key), segment)
        for segment in segments
        if segment.counts["stands_out"]
    ]
    findings_by_topic: dict[str, Finding] = {}
    for contrast, segment in sorted(first_contrasts, key=lambda pair: get_contrast_sort_key(pair[0])):
        finding = Finding(
            segment.name, format_contrast(contrast, segment), contrast["label"], contrast["topic"], segment
        )
        findings_by_topic.setdefault(contrast["topic"], finding)
    return list(findings_by_topic.values())[:MAX_CONTRAST_FINDINGS]
