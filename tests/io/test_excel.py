"""Sheets, merged cells and special values in workbooks."""

import datetime
import zipfile

import pytest

from sentiment_tf import InputError
from tests.helpers.tables import read_rows, write_workbook

RESPONSE_ROWS = [["id", "comment"], [1, "Lovely pool."]]


def test_workbook_table_is_found_behind_cover_and_below_title(tmp_path):
    table = [["Reviews"], [], [None, "when", "comment", "stars"], [None, datetime.date(2026, 1, 2), "a_x000D_\nb", 4]]
    path = write_workbook(tmp_path / "a.xlsx", Cover=[["Guest survey"], ["Made in May."]], Data=table, Totals=[[1, 2]])
    (row,) = read_rows(path)
    assert (row.row_number, row.text, row.fields["when"], row.fields["stars"]) == (4, "a\r\nb", "2026-01-02", 4)


def test_workbook_with_two_text_sheets_needs_sheet(tmp_path):
    path = write_workbook(
        tmp_path / "a.xlsx", Questions=[["id", "text"], ["Q1", "How was it?"]], All_Answers=RESPONSE_ROWS
    )
    for options in ({}, {"sheet": "Other"}):
        with pytest.raises(InputError, match="'Questions', 'All_Answers'") as error:
            read_rows(path, **options)
        assert error.value.settings == ("sheet",)
    for options in ({"sheet": "all answers"}, {"sheet": "2"}, {"text_column": "comment"}):
        assert [row.text for row in read_rows(path, **options)] == ["Lovely pool."]


def test_merged_cell_applies_to_all_its_rows(tmp_path):
    table = [["Review", "Hotel"], ["a", "North"], ["b"], ["c"], ["d", "South"], ["e"]]
    rows = read_rows(write_workbook(tmp_path / "a.xlsx", ["B2:B4"], Data=table))
    assert [row.fields["Hotel"] for row in rows] == ["North", "North", "North", "South", ""]


def test_workbook_keeps_literal_escapes_and_blanks_errors(tmp_path):
    path = write_workbook(tmp_path / "a.xlsx", Data=[["text"], ["part_x0041_b"], ["#N/A"], [], ["Bad."]])
    assert [row.text for row in read_rows(path)] == ["part_x0041_b", "", "", "Bad."]


def test_strict_open_xml_raises_input_error(tmp_path):
    with (
        zipfile.ZipFile(write_workbook(tmp_path / "a.xlsx", Data=RESPONSE_ROWS)) as source,
        zipfile.ZipFile(tmp_path / "strict.xlsx", "w") as target,
    ):
        for name in source.namelist():
            namespaces = (b"schemas.openxmlformats.org/officeDocument/2006", b"purl.oclc.org/ooxml/officeDocument")
            target.writestr(name, source.read(name).replace(*namespaces))
    with pytest.raises(InputError, match="Strict"):
        read_rows(tmp_path / "strict.xlsx")


def test_sheet_messages_name_file_and_sheet_once(tmp_path, capsys):
    path = write_workbook(
        tmp_path / "a.xlsx", Cover=[["Survey"]], March=[["Exported:", 2026], *RESPONSE_ROWS, [2, "Ok"]]
    )
    with pytest.raises(InputError, match=r"a\.xlsx, sheet 'March': .*line 2"):
        read_rows(path)
    assert [row.text for row in read_rows(path, text_column="comment")] == ["Lovely pool.", "Ok"]
    assert capsys.readouterr().err.count("above the header") == 1


@pytest.mark.parametrize(
    ("header", "merged_ranges"),
    [
        ([["Customer", None, "Feedback"], ["Name", "City", "Topic", "Comment"]], ["A1:B1", "C1:D1"]),
        ([["Name", "City", "Feedback"], [None, None, "Topic", "Comment"]], ["A1:A2", "B1:B2", "C1:D1"]),
        ([["Customer", None, "Topic", "Comment"], ["Name", "City"]], ["A1:B1", "C1:C2", "D1:D2"]),
        ([["Name", "City", "Topic", "Comment"], [None, 2026]], ["A1:A2", "C1:C2", "D1:D2"]),
        ([["Name", "City", "Topic", "Comment"], []], ["A1:A2", "B1:B2", "C1:C2", "D1:D2"]),
    ],
)
def test_merged_header_of_two_rows_names_every_column(tmp_path, header, merged_ranges):
    table = [*header, ["Ann", "Leeds", "Lid", "It broke."]]
    (row,) = read_rows(write_workbook(tmp_path / "a.xlsx", merged_ranges, Data=table))
    assert (row.text, row.fields) == ("It broke.", {"Name": "Ann", "City": "Leeds", "Topic": "Lid"})
