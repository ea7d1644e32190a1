"""The sentences about a summary, and its terminal tables."""

import re

import pytest

from sentiment_tf.predictions import NEGATIVE, NEUTRAL, POSITIVE
from sentiment_tf.views import findings
from sentiment_tf.views.summary_table import print_summary
from tests.helpers.summaries import build_category_summary, build_review, build_summary

TOPIC_NAMES = ["room", "staff", "pool", "wifi"]


def build_polarity_summary(polarities_by_segment, group_names=None):
    """Return a summary with a group, or without `group_names` a month, for each list of polarities."""
    field = "group_index" if group_names else "period_index"
    reviews = [
        build_review(2, [("Text.", 0, polarity)], **{field: index})
        for index, polarities in enumerate(polarities_by_segment)
        for polarity in polarities
    ]
    return build_summary(reviews, TOPIC_NAMES, group_names or (), 0 if group_names else len(polarities_by_segment))


def build_complaint_summary(topic_indices):
    return build_summary([build_review(2, [("Bad.", index, NEGATIVE)]) for index in topic_indices], TOPIC_NAMES)


@pytest.mark.parametrize(
    ("fraction", "expected"),
    [(0, "0%"), (0.0004, "<0.1%"), (0.004, "0.4%"), (0.5, "50%"), (0.994, "99%"), (0.998, ">99%"), (1, "100%")],
)
def test_format_percentage_reserves_extremes_for_exact_values(fraction, expected):
    assert findings.format_percentage(fraction) == expected


@pytest.mark.parametrize(
    ("topic_indices", "expected_names"),
    [([0], []), ([0, 0, 1], ["room"]), ([0, 1, 2] * 2, ["room", "staff", "pool"]), ([0, 1, 2, 3] * 2, [])],
    ids=["one_text", "leader", "three_tied", "all_tied"],
)
def test_headline_names_all_tied_topics_or_none(topic_indices, expected_names):
    headline = " ".join(findings.format_headline(build_complaint_summary(topic_indices)))
    assert [name for name in TOPIC_NAMES if name in headline] == expected_names
    assert "%" not in headline


def test_coverage_counts_non_answers_and_unusable_rows_apart():
    summary = build_polarity_summary([[NEGATIVE] * 20 + [POSITIVE] * 20])
    summary |= {"texts": 47, "non_answers": 4, "texts_with_topics": 30, "negative_texts_with_topics": 18}
    coverage = findings.format_coverage(summary)
    assert all(
        fragment in coverage for fragment in ("75% of the reviews", "90% of the neg", "4 non-answers", "3 blank")
    )


def test_findings_omit_segments_too_small_to_compare():
    summary = build_polarity_summary([[NEGATIVE], [NEGATIVE]])
    summary["periods"]["2026-01"]["leans"] = "positive"
    assert findings.collect_findings(summary) == []


def test_findings_describe_polarity_shift_with_its_own_counts():
    polarities = [[POSITIVE] * 12 + [NEUTRAL] * 8, [NEGATIVE] * 15 + [POSITIVE] * 5]
    summary = build_polarity_summary(polarities, ["North", "Stay the weekend Inn"])
    summary["groups"]["Stay the weekend Inn"]["leans"] = "negative"
    (finding,) = findings.collect_findings(summary)
    assert (finding.heading, finding.polarity, finding.segment.position) == ("Stay the weekend Inn", "negative", 1)
    assert finding.text == "15 of 20 reviews (75%) are negative, against 0% elsewhere."


@pytest.mark.parametrize(("high", "expected_topic"), [(-0.2, "staff"), (0.1, None)])
def test_findings_report_rating_effect_only_if_interval_excludes_zero(capsys, high, expected_topic):
    effect = {"topic": "staff", "texts": 12, "mean": 2, "effect": -0.6, "low": -1, "high": high, "total_effect": -0.1}
    summary = build_complaint_summary([0, 1])
    summary["rating"] = {"column": "stars", "texts": 72, "mean": 3.5, "topics": [effect]}
    (finding,) = findings.collect_findings(summary)
    print_summary(summary)
    assert finding.topic_name == expected_topic
    assert ("-1.00 to -0.20" in capsys.readouterr().out) == bool(expected_topic)


def test_findings_name_complaints_outside_categories():
    summary = build_complaint_summary([0, 0, 0, 3, 3])
    assert findings.collect_findings(summary) == []
    summary["topics"][0]["category"] = True
    assert [finding.topic_name for finding in findings.collect_findings(summary)] == ["wifi"]


def test_print_summary_lists_every_category_first(capsys):
    print_summary(build_category_summary())
    rows = [line.split() for line in capsys.readouterr().out.splitlines() if re.match(r" \w+ +\d", line)]
    assert rows[:3] == [["wifi", "1", "0", "152:", "Bad."], ["valet", "0", "0"], ["topic0", "5", "0", "2:", "Bad."]]


def test_print_summary_names_rating_unit_and_lists_categories_first(capsys):
    summary = build_category_summary()
    effect = {"texts": 5, "mean": 2, "effect": -0.6, "low": -1, "high": -0.2, "total_effect": -0.034}
    names = [*(f"topic{index}" for index in range(6)), "wifi"]
    effects = [effect | {"topic": name} for name in names]
    summary["rating"] = {"column": "[/stars]", "texts": 151, "mean": 3, "topics": effects}
    print_summary(summary)
    lines = capsys.readouterr().out.splitlines()
    indices = [index for index, line in enumerate(lines) if line.rstrip().endswith("-0.60   -1.00 to -0.20")]
    assert [lines[index].split()[0] for index in indices] == ["wifi", *names[:5]]
    assert "[/stars]" in lines[indices[0] - 2]
    assert re.findall("“(.*?)”", findings.collect_findings(summary)[0].text) == names[:3]


def test_coverage_qualifies_only_nonzero_negative_coverage():
    summary = build_complaint_summary([0] * 10)
    assert "may not be the reason" in findings.format_coverage(summary)
    assert "reason" not in findings.format_coverage(summary | {"negative_texts_with_topics": 0})


def test_shorten_names_keeps_names_distinct():
    names = ["a" * 300 + "1" + "a" * 300, "a" * 300 + "2" + "a" * 300, "b" * 600, "Inn"]
    assert findings.shorten_names(names) == [*names[:2], "b" * 50 + "…" + "b" * 50, "Inn"]


def test_print_summary_shows_whole_group_names_without_control_characters(capsys):
    names = ["Stay the weekend Inn", "x" * 70 + " North", "x" * 70 + " South", "[bold]\x1b[2J\u202e"]
    print_summary(build_polarity_summary([[NEGATIVE]] * 4, names))
    output = capsys.readouterr().out
    assert all(name in output for name in [*names[:3], "[bold]"])
    assert not {"\x1b", "\u202e"} & set(output)


def test_print_summary_limits_group_rows(capsys):
    print_summary(build_polarity_summary([[NEGATIVE] * 10] * 100, [f"hotel {index}" for index in range(100)]))
    rows = [line.split()[1] for line in capsys.readouterr().out.splitlines() if line.startswith(" hotel ")]
    assert rows == ["Reviews", *map(str, [*range(99, 93, -1), *range(5, -1, -1)])]
