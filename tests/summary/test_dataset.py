import re

import pytest

from sentiment_tf.errors import InputError
from sentiment_tf.io.rows import Row
from sentiment_tf.summary import summarize
from sentiment_tf.summary.dataset import MAX_GROUPS, is_non_answer
from tests.helpers.fake_model import KeywordModel, build_rows
from tests.helpers.summary_inputs import summarize_texts


def count_group_texts(hotels):
    groups = summarize_texts(["Great."] * len(hotels), hotel=hotels)["groups"]
    return {name: group["texts"] for name, group in groups.items()}


def test_groups_merge_numbers_and_blanks():
    assert count_group_texts([4, 4.0, " 4", None, float("nan"), ""]) == {"4": 3, "(blank)": 3}


def test_groups_merge_case_and_spacing_but_keep_names_as_written():
    long_names = ["x" * 70 + "a", "x" * 70 + "b"]
    counts = count_group_texts(["north", "North", "NORTH ", "North", "Stay the weekend Inn", *long_names])
    assert counts == {"North": 4, "Stay the weekend Inn": 1, **dict.fromkeys(long_names, 1)}


def test_non_answers_are_counted_separately():
    summary = summarize_texts(["Lovely staff.", "N/A", "-", "none", "no comment"], hotel="aabbb")
    assert [summary[key] for key in ("texts", "answered", "non_answers", "positive", "neutral")] == [5, 1, 4, 1, 0]
    assert {name: group["non_answers"] for name, group in summary["groups"].items()} == {"a": 1, "b": 3}


def test_row_without_text_forms_no_group_and_lacks_no_rating():
    summary = summarize_texts(["Lovely staff.", "N/A", ""], hotel=["North", "South", "Average"], stars=[5, "", "mean"])
    assert list(summary["groups"]) == ["North", "South"]
    assert len(summary["notes"]) == 1  # Of the blank text.


def test_is_non_answer_matches_only_whole_refusals():
    non_answers = [
        "n.a.",
        " NA ",
        "#N/A",
        "--",
        "?",
        "...",
        "Nothing to add.",
        "No comments!",
        "I don't know",
        "(blank)",
    ]
    answers = ["No parking", "Nothing works", "None of it arrived", "ok", ":(", "👎", "*****", "No complaints", "0"]
    assert list(filter(is_non_answer, non_answers + answers)) == non_answers


def test_every_row_is_predicted_or_reported():
    texts = ["Great room.", " ", "¿Qué tal?", "¿Y bien?", "N/A", "half \ud83d", "a" * 200_001]
    summary = summarize(KeywordModel(), [*build_rows(texts), Row(9, "a,b,c", error="it has 3 cells")])
    assert (summary["texts"], summary["answered"], summary["non_answers"]) == (8, 1, 1)
    assert [re.findall(r"\d+", note.partition(":")[0]) for note in summary["notes"]] == [
        ["2", "4"], ["3"], ["7"], ["8"], ["9"]
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("input_rows", "settings", "expected"),
    [
        ([], {}, "no text"),
        (build_rows(["", " ", "N/A"]), {}, "no text"),
        (build_rows(["Great."], hotel="a"), {"by": "city"}, "'city'.*'hotel'"),
        (build_rows(["Great."]), {"date_column": "day"}, "date_column.*'day'"),
        (build_rows(["Great."]), {"rating_column": "stars"}, "rating_column.*'stars'"),
        (build_rows(["Great."], day=["4.5"]), {"date_column": "day"}, "date_column.*'4.5' in row 2"),
        (build_rows(["Great."], stars=["Paris"]), {"rating_column": "stars"}, "rating_column.*'Paris' in row 2"),
        (build_rows(["Great."]), {"date_order": "uk"}, "date_order.*'uk'"),
        (build_rows("a" * (MAX_GROUPS + 1), id=range(MAX_GROUPS + 1)), {"by": "id"}, "by.*5,000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_input_is_rejected_before_model_runs(input_rows, settings, expected):
    with pytest.raises(InputError, match=expected):
        summarize(None, input_rows, **settings)
