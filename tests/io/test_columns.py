"""The choice of the text and label columns, and the lookup behind every flag."""

import json

import pytest

from sentiment_tf import InputError
from sentiment_tf.io.columns import ColumnLookup
from sentiment_tf.io.writers import write_table
from sentiment_tf.views.prediction_formats import RecordFlattener, merge_record
from tests.helpers.tables import format_test_id, read_rows, read_texts, write_and_read_dataset, write_file


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ("text,review\n2024-01-02,It broke.\n", ["It broke."]),
        ("post,likes,comments\nIt broke.,3,12\n", ["It broke."]),
        ("Timestamp,How was it?\n1/2/2026 9:00,Awful.\n1/3/2026 9:10,Fine.\n", ["Awful.", "Fine."]),
        ("Timestamp,Shop,Any comments?\n1/2/2026 9:00,Leeds,Awful\n", ["Awful"]),
        ("Shop,Why?\n" + "".join(f"North side,Reason {n}\n" for n in range(10)), [f"Reason {n}" for n in range(10)]),
        ("Response,Satisfaction\nIt broke.,5 - Very dissatisfied\n", ["It broke."]),
        ("name,comments\nAnn Lee,\n", [""]),
        ("id,Remarks\n1,\n2,\n", ["", ""]),
        ("text\n10/10\n#N/A\n", ["10/10", ""]),
        ("title,body,rating\nTerrible,See title.,1\n,Fine.,3\n", ["Terrible\n\nSee title.", "Fine."]),
        ("title,review\nThe Good Son,Dull.\nThe Good Son,Fine.\n", ["Dull.", "Fine."]),
        ("subject,summary,comment\nIt crashed,No backup,Quick fix\n", ["Quick fix"]),
    ],
    ids=format_test_id,
)
def test_text_column_is_known_name_or_only_candidate(tmp_path, data, expected):
    assert read_texts(tmp_path, data) == expected


@pytest.mark.parametrize(
    "data",
    [
        "Timestamp,How did you hear about us?,What did you think?\n1/2/2026 9:00,From a friend or colleague,Loved it\n",
        "Timestamp,What did you think?,Other comments\n1/2/2026 9:00,It was far too slow.,Call me\n",
        "review,author\n1001,Ann Lee\n",
        "feedback,details\nComplaint,It broke.\n",
        "id,text,Remarks\n1,,It broke.\n",
        "Shop,Remarks\nLeeds,\nYork,\n",
        "How was your stay?,Comments\nAwful.,\n",
        "comment,feedback\nIt broke.,So sad.\n",
        "text,Text\nIt broke.,So sad.\n",
        "id,pros,cons\n1,Very light.,Too loud.\n",
        "text,stars\n1001,5\n",
        "Ann,It broke.,Leeds\nBo,Fine.,York\n",
    ],
    ids=format_test_id,
)
def test_ambiguous_text_column_lists_samples(tmp_path, data):
    with pytest.raises(InputError) as error:
        read_texts(tmp_path, data)
    assert error.value.settings == ("text_column",)
    assert any(repr(line.split(",")[0]) in str(error.value) for line in data.splitlines())


@pytest.mark.parametrize(
    "data", ["review,rating,sentiment\ngood,5,pos\n", "1,good one,pos\n2,bad one,neg\n", "id,text\n1,Good.\n"]
)
def test_ambiguous_label_column_names_flag(tmp_path, data):
    with pytest.raises(InputError) as error:
        write_and_read_dataset(tmp_path, data)
    assert error.value.settings == ("label_column",)


def test_text_columns_are_joined_by_name_or_number(tmp_path, capsys):
    dataset = write_and_read_dataset(tmp_path, "id,pros,cons,stars\n1,Light.,Loud.,3\n", text_column="Cons, 2")
    assert dataset.texts == ["Loud.\n\nLight."]
    assert "'cons' and 'pros', and the label is 'stars'" in capsys.readouterr().err
    (row,) = read_rows(tmp_path / "reviews.csv", text_column="pros")
    assert (row.text, row.fields) == ("Light.", {"id": "1", "cons": "Loud.", "stars": "3"})
    assert write_and_read_dataset(tmp_path, "1,good one,pos\n", text_column="2", label_column="3").labels == ["pos"]


@pytest.mark.parametrize("text_column", ["attributes.body", ""])
def test_dotted_name_reaches_nested_json(tmp_path, text_column):
    record = {"attributes": {"body": "I love it.", "shop": {"city": "York"}}}
    (row,) = read_rows(write_file(tmp_path, json.dumps({"data": [record]}), "a.json"), text_column=text_column)
    assert (row.text, row.fields) == ("I love it.", record)
    assert ColumnLookup("by", "attributes.shop.city").get_cell(row) == "York"


@pytest.mark.parametrize("requested", ["Hotel Name", "hotel_name", "HOTELNAME", "2"])
def test_column_lookup_ignores_spelling(tmp_path, requested):
    (row,) = read_rows(write_file(tmp_path, "text,Hotel Name\nFine.,North\n"))
    lookup = ColumnLookup("by", requested)
    assert (lookup.get_cell(row), lookup.name) == ("North", "Hotel Name")


def test_column_lookup_accepts_key_that_appears_late(tmp_path):
    rows = read_rows(write_file(tmp_path, '{"text": "a"}\n' * 300 + '{"text": "b", "Shop": 1}\n', "a.jsonl"))
    lookup = ColumnLookup("by", "shop")
    assert lookup.get_cell(rows[0]) is None
    with pytest.raises(InputError) as error:
        lookup.check_found()
    assert error.value.settings == ("by",)
    assert lookup.get_cell(rows[-1]) == 1
    lookup.check_found()


@pytest.mark.parametrize("extension", ["csv", "jsonl", "parquet", "xlsx"])
def test_predicted_label_is_not_chosen_as_label(tmp_path, extension):
    prediction = {"text": "It broke.", "label": "good", "score": 0.8, "probabilities": {"bad": 0.1, "good": 0.9}}
    flatten_record = RecordFlattener(["bad", "good"], include_aspects=False).flatten_record
    fields = {"Star Rating": 1}
    record = merge_record(fields, prediction, False) if extension == "jsonl" else flatten_record(fields, prediction)
    write_table(path := tmp_path / f"a.{extension}", [record], [], "output")
    with pytest.raises(InputError, match="predictions") as error:
        read_rows(path, needs_labels=True)
    assert error.value.settings == ("label_column",)
    assert read_rows(path, needs_labels=True, label_column="star rating")[0].label == "1"
