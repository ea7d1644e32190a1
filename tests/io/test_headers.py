"""Header rows, title lines and the exports of survey and support tools."""

import pytest

from sentiment_tf import InputError
from sentiment_tf.io.columns import ColumnLookup
from tests.helpers.tables import format_test_id, read_rows, read_texts, write_and_read_dataset, write_file

REVIEWS = ["The staff were kind.", "The lift was broken.", "Quick and tasty"]
EXPORTS = {
    "qualtrics": (
        "StartDate,Status,Finished,ResponseId,DistributionChannel,UserLanguage,Q1,Q2\n"
        "Start Date,Response Type,Finished,Response ID,Distribution Channel,User Language,Rate us,Why?\n"
        + ",".join(
            f'"{{""ImportId"":""{name}""}}"' for name in ["startDate", "a", "b", "c", "d", "e", "QID1", "QID2_TEXT"]
        ),
        "2026-05-0{day} 09:00:00,IP Address,True,R_a{day}bc,anonymous,EN,{rating},{text}",
    ),
    "qualtrics_without_import_ids": (
        "StartDate,ResponseId,Q1,Q2\nStart Date,Response ID,Rate us,Please say why.",
        "2026-05-0{day} 09:00:00,R_a{day}bc,{rating},{text}",
    ),
    "surveymonkey": (
        "Respondent ID,Start Date,Rate us,Which shop?,,Anything else?\n,,Response,Leeds,York,Open-Ended Response",
        "7{day},05/0{day}/2026 09:00:00 AM,{rating},Leeds,,{text}",
    ),
    "google_forms": (
        "Timestamp,Email Address,Your name,How would you rate us?,What did you think?",
        "2026/05/0{day} 9:00:00 AM GMT+1,a{day}@example.com,Ann Lee,{rating},{text}",
    ),
    "google_play": (
        "Package Name,Reviewer Language,Device,Star Rating,Review Title,Review Text,Developer Reply Text,Review Link",
        "com.example.app,en,panther,{rating},,{text},Thank you for writing to us.,https://example.com/{day}",
    ),
    "zendesk": (
        "Ticket ID,Subject,Assignee,Satisfaction Score,Satisfaction Comment",
        "{day},Refund {day},Ann Lee,{rating},{text}",
    ),
    "zendesk_tickets": ("Id,Subject,Description,Status", "{day},I can not log in at all,{text},open"),
    "ticket_with_title": ("Ticket ID,Title,Rating,Comment", "{day},The app crashed {day} times,{rating},{text}"),
}


def format_export(name):
    header, template = EXPORTS[name]
    rows = [template.format(day=day, rating=day + 2, text=text) for day, text in enumerate(REVIEWS, 1)]
    return "\n".join([header, *rows, ""])


@pytest.mark.parametrize("name", EXPORTS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_export_needs_no_flags(tmp_path, name, encoding):
    assert read_texts(tmp_path, format_export(name).encode(encoding)) == REVIEWS


@pytest.mark.parametrize("name", ["qualtrics_without_import_ids", "google_forms", "google_play", "zendesk"])
def test_export_has_labels(tmp_path, name):
    assert write_and_read_dataset(tmp_path, format_export(name)).labels == ["3", "4", "5"]


def test_survey_column_is_found_by_its_question(tmp_path):
    row, *_ = read_rows(write_file(tmp_path, format_export("qualtrics")), text_column="why")
    assert (row.text, row.row_number, ColumnLookup("by", "rate_us").get_cell(row)) == (REVIEWS[0], 4, "3")


@pytest.mark.parametrize(
    "title",
    [
        "Reviews,,\n",
        "Feedback\n",
        "Customer reviews, May\nExported today,\n\n",
        "# Exported: 2026-01-02\n# Source: shop\n",
        "Exported,2026-01-02\nSource,Reviews\n\n",
        "Visitor,,Opinion\n",
        "sep=,\n",
    ],
    ids=format_test_id,
)
def test_header_is_found_below_title(tmp_path, title, capsys):
    assert read_texts(tmp_path, title + "id,comment,stars\n1,It broke.,1\n2,Fine.,3\n") == ["It broke.", "Fine."]
    assert "above the header (line 1" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (
            "shop,source,text\nA,Call,Dirty.\n\nTarget,Review,Rude staff\nB,Call,Fine.\n",
            ["Dirty.", "Rude staff", "Fine."],
        ),
        ("shop,comment,\nTarget,Rude staff,Called\n", ["Rude staff"]),
        (
            "Great product\nBad service\nFeedback\nLovely staff\n",
            ["Great product", "Bad service", "Feedback", "Lovely staff"],
        ),
        ("Great product\ntext\nLovely staff\n", ["Great product", "text", "Lovely staff"]),
        ("text\n\ncomment\ntext\n", ["", "comment", "text"]),
        ("shop,comment,\nA,It broke.,\n\nB,Rude staff,Called\nC,Fine.,\n", ["It broke.", "Rude staff", "Fine."]),
        ("comment,stars\nIt broke.,1\n\nRude staff,unrated\nFine.,4\n", ["It broke.", "Rude staff", "Fine."]),
        (",text\n0,comment\n1,👍\n", ["comment", "👍"]),
        ("sep=,\n# Source: shop\ncomment\nIt broke.\n", ["It broke."]),
        ("Reviews\n\ncomment\nIt broke.\n", ["It broke."]),
        ("Reviews,,\nNr,Remarks,Points\n1,It broke.,1\n2,Works well.,5\n", ["It broke.", "Works well."]),
        ('text\nGreat.\n""\nBad.\n', ["Great.", "", "Bad."]),
        ("text\nGreat.\n\nBad.\n\n", ["Great.", "", "Bad."]),
        ("text,stars\nFine.,4\nAverage.,3\n", ["Fine.", "Average."]),
    ],
    ids=format_test_id,
)
def test_later_row_never_replaces_header(tmp_path, data, expected):
    assert read_texts(tmp_path, data) == expected


@pytest.mark.parametrize("title", ["Exported,2026-01-02\nBy,12\n", "Words,Values\n"])
def test_header_below_rows_of_equal_width_needs_flag(tmp_path, title):
    data = title + "comment,stars\nIt broke.,1\n"
    with pytest.raises(InputError) as error:
        read_texts(tmp_path, data)
    assert error.value.settings == ("text_column",)
    assert read_texts(tmp_path, data, text_column="comment") == ["It broke."]


def test_text_column_selects_header_below_group_names(tmp_path):
    data = "Customer,,Feedback,\nName,City,Stars,Comment\nAnn,Leeds,1,It broke.\n"
    assert read_texts(tmp_path, data, text_column="comment") == ["It broke."]


@pytest.mark.parametrize("text_column", ["1,2", "1, 2", " 1 ,2 "])
def test_column_numbers_with_spaces_keep_first_row(tmp_path, text_column):
    path = write_file(tmp_path, "Nice stay.,Kind staff.,5\nBad stay.,Broken lift.,1\nFine stay.,Small room.,3\n")
    assert [row.row_number for row in read_rows(path, text_column=text_column)] == [1, 2, 3]


@pytest.mark.parametrize(
    "template",
    [
        "Customer feedback\n{}\n{}\n",
        "Any comments?\n{}\n{}\n",
        "Name, Remarks\nAnn, {}\nBob, {}\n",
        "Reviews\nName, Comment\nAnn, {}\nBob, {}\n",
        ",Remarks\n0,{}\n1,{}\n",
        ",0\n0,{}\n1,{}\n",
        "No,Remarks\n1,{}\n2,{}\n",
        "Name,Tell us about your stay.\nAnn,{}\nBob,{}\n",
        "Exported by:,Ann\nDate:,2026-04-01\n\nRemarks,Points\n{},1\n{},5\n",
        "Report:,Guest survey\nName,Email,Remarks\nAnn,a@example.com,{}\nBob,b@example.com,{}\n",
        "Customer,,Feedback,\nName,Email,Points,Remarks\nAnn,a@example.com,1,{}\nBob,b@example.com,5,{}\n",
    ],
    ids=format_test_id,
)
def test_unknown_header_is_not_a_text(tmp_path, template):
    assert read_texts(tmp_path, template.format("Rude staff", "Clean pool")) == ["Rude staff", "Clean pool"]


def test_unknown_header_over_blank_column_is_not_a_text(tmp_path):
    assert read_texts(tmp_path, "id,Remarks\n1,\n2,\n3,\n4,Rude staff\n") == ["", "", "", "Rude staff"]


@pytest.mark.parametrize("first_line", ["Remarks", "What did you think?", "Slow, dear"])
def test_single_column_with_ambiguous_first_row_needs_flag(tmp_path, first_line):
    data = f"{first_line}\nRude staff\nClean pool\n"
    with pytest.raises(InputError, match="line 1") as error:
        read_texts(tmp_path, data)
    assert set(error.value.settings) == {"text_column"}
    assert read_texts(tmp_path, data, text_column=first_line) == data.splitlines()[1:]
    assert read_texts(tmp_path, data, text_column="1") == read_texts(tmp_path, data, "a.txt") == data.splitlines()


def test_column_number_keeps_unknown_header(tmp_path):
    assert read_texts(tmp_path, "Name,Pros,Cons\nAnn,Light,Loud\n", text_column="2,3") == ["Light\n\nLoud"]


def test_group_names_without_numeric_column_need_flag(tmp_path):
    data = "Customer,,Feedback,\nName,City,Topic,Comment\nAnn,Leeds,Lid,It broke.\n"
    with pytest.raises(InputError, match="line 2") as error:
        read_texts(tmp_path, data)
    assert error.value.settings == ("text_column",)
    assert read_texts(tmp_path, data, text_column="comment") == ["It broke."]


@pytest.mark.parametrize(("footer", "count"), [("\n\nConfidential\nAcme Ltd\n", 2), ("(2 rows)\n", 1)])
def test_footer_is_skipped_and_reported(tmp_path, capsys, footer, count):
    assert read_texts(tmp_path, f"comment,shop\nFine.,A\nDull.,B\n{footer}") == ["Fine.", "Dull."]
    assert f"skipped {count} row" in capsys.readouterr().err


@pytest.mark.parametrize("body", ["Fine.,A\n\nDull.\n", "\n\nFine.,A\nDull.\n", "Fine.,A\n\n\nDull.,\n"])
def test_short_row_is_not_a_footer(tmp_path, body):
    assert read_texts(tmp_path, f"comment,shop\n{body}") == ["Fine.", "Dull."]


def test_years_are_column_names_only_above_other_numbers(tmp_path):
    assert read_texts(tmp_path, "Remarks,2024,2025\nToo loud.,1,2\nFine.,4,5\n") == ["Too loud.", "Fine."]
    assert read_texts(tmp_path, "Meh,2024,2025\nToo loud.,2021,2022\n") == ["Meh", "Too loud."]


def test_other_score_is_not_chosen_as_label(tmp_path):
    data = "review,voted_up,{}\nFine.,true,0.5\nDull.,false,0.7\n"
    assert write_and_read_dataset(tmp_path, data.format("Review score")).labels == ["0.5", "0.7"]
    with pytest.raises(InputError) as error:
        write_and_read_dataset(tmp_path, data.format("weighted_vote_score"))
    assert error.value.settings == ("label_column",)
