"""Aspect data as spans and as terms."""

import json

import pytest

from sentiment_tf import InputError
from sentiment_tf.data.aspects import find_term_spans
from sentiment_tf.data.dataset_types import AspectLabel, TextDataset
from tests.helpers.tables import write_and_read_dataset


@pytest.mark.parametrize(
    ("terms", "expected"),
    [
        (["tea", "TEA", "tea"], [(7, 10), (17, 20)]),
        (["bed"], [(22, 26)]),
        (["more tea"], [(11, 20)]),
        (["eak", " ", "fish"], []),
    ],
)
def test_find_term_spans_takes_successive_mentions(terms, expected):
    assert find_term_spans("Steak; Tea more  tea; beds", terms) == expected


def test_span_annotations_are_exhaustive(tmp_path):
    aspects = [{"start": 5, "end": 9, "label": "positive", "opinions": [[0, 4]]}]
    records = [{"text": "We went.", "aspects": []}, {"text": "Good food.", "aspects": aspects, "domain": "x"}]
    dataset = write_and_read_dataset(tmp_path, "\n".join(map(json.dumps, records)), "a.jsonl")
    assert (dataset.aspects, dataset.is_exhaustively_annotated) == ([[], [AspectLabel(5, 9, 2, ((0, 4),))]], True)
    with pytest.raises(InputError, match="line 1"):
        write_and_read_dataset(tmp_path, json.dumps({"text": "Good", "aspects": aspects}), "a.jsonl")


def test_term_rows_are_grouped_by_text(tmp_path, capsys):
    text = "Steak fine; Tea bad; more tea good"
    data = f"text,aspect,polarity\n{text},tea,-1\nA bed,bed,0\n{text},tea,1\n{text},tea,1\nA bed,price,1\n"
    dataset = write_and_read_dataset(tmp_path, data, aspect_column="aspect")
    assert (dataset.texts, dataset.line_numbers, dataset.is_exhaustively_annotated) == ([text, "A bed"], [2, 3], False)
    assert dataset.aspects == [[AspectLabel(12, 15, 0), AspectLabel(26, 29, 2)], [AspectLabel(2, 5, 1)]]
    assert "summarize --categories (line 5, 6)" in capsys.readouterr().err


def test_category_column_is_not_aspect_data(tmp_path):
    dataset = write_and_read_dataset(tmp_path, "text,aspect,label\nGood food,food,pos\nToo dear,price,neg\n")
    assert (type(dataset), dataset.labels) == (TextDataset, ["pos", "neg"])
