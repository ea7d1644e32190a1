"""The rows of nested JSON documents."""

import json

import pytest

from sentiment_tf import InputError
from tests.helpers.tables import read_texts, write_and_read_dataset

REVIEWS = [{"body": "I love it.", "rating": 5}, {"body": "It broke.", "rating": 1}]
PRODUCTS = [{"description": "A steel kettle.", "reviews": [review]} for review in REVIEWS]
FEED = {"author": {"name": {"label": "The Store"}}, "entry": REVIEWS, "link": [{"rel": "next"}]}


@pytest.mark.parametrize(
    ("document", "prefix"),
    [
        ({"feed": FEED}, "feed.entry."),
        (FEED, "entry."),
        ({"status": "All is well.", "feed": FEED}, "feed.entry."),
        ({"data": {"products": PRODUCTS}}, "data.products.reviews."),
        ({"products": PRODUCTS}, "products.reviews."),
        (PRODUCTS, "reviews."),
    ],
)
def test_nested_lists_need_text_column_path(tmp_path, document, prefix):
    data = json.dumps(document)
    with pytest.raises(InputError) as error:
        read_texts(tmp_path, data, "a.json")
    assert error.value.settings == ("text_column",)
    dataset = write_and_read_dataset(tmp_path, data, "a.json", text_column=f"{prefix}body")
    assert (dataset.texts, dataset.labels) == (["I love it.", "It broke."], ["5", "1"])


def test_nested_lists_in_json_lines_raise_input_error(tmp_path):
    with pytest.raises(InputError):
        read_texts(tmp_path, json.dumps({"feed": FEED}), "a.jsonl")


@pytest.mark.parametrize(
    "document",
    [
        {"columns": [0, 1], "index": [0, 1], "data": [["I love it.", 5], ["It broke.", 1]]},
        {"shop": "The Store", "reviews": ["I love it.", "It broke."]},
    ],
)
def test_unsupported_layout_raises_input_error(tmp_path, document):
    with pytest.raises(InputError, match="orient='records'"):
        read_texts(tmp_path, json.dumps(document), "a.json")


@pytest.mark.parametrize(
    "document",
    [
        {"review": "It broke.", "stars": 1},
        {"columns": ["review", "stars"], "index": [0], "data": [["It broke.", 1]]},
        {"review": ["It broke."], "tags": [["a"]]},
        {"data": [{"body": "It broke.", "photos": [{"caption": "The lid came off."}]}]},
    ],
)
def test_unambiguous_document_needs_no_flag(tmp_path, document):
    assert read_texts(tmp_path, json.dumps(document), "a.json") == ["It broke."]
