"""Format detection, and the same rows from every format."""

import gzip
import json
import tracemalloc
import zipfile

import pandas as pd
import pytest

from sentiment_tf import InputError
from sentiment_tf.io import text
from sentiment_tf.io.readers import open_rows
from sentiment_tf.io.rows import ReadOptions
from tests.helpers.tables import (
    CLEAN,
    LABELS,
    TEXTS,
    format_test_id,
    read_rows,
    read_texts,
    write_and_read_dataset,
    write_file,
    write_workbook,
)

PAIRS = list(zip(TEXTS, LABELS, strict=True))
TABBED = "".join(f"{text}\t{label}\n" for text, label in PAIRS)
RECORDS = [{"Label": label, "text": text} for text, label in PAIRS]
JSON_LINES = "\n\n".join(map(json.dumps, RECORDS))
FILES = {
    "clean.csv": CLEAN,
    "windows.CSV": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "gaps.csv": "\n" + CLEAN.replace("pos\n", "pos\n\n,\n"),
    "titled.csv": "Customer reviews, May\nExported today,\n\n" + CLEAN,
    "titled.txt": "Customer reviews\n\n" + CLEAN,
    "fenced.csv": "```csv\n" + CLEAN + "```\n",
    "joined.csv": CLEAN.replace("Works", "text,label\nWorks"),
    "semicolons.csv": "sep=;\nText;Label\n" + TABBED.replace("\t", ";").replace(TEXTS[1], '"So ""meh""; sad"'),
    "psql.txt": " label | text\n-------+------\n" + "".join(f" {label}| {text}\n" for text, label in PAIRS),
    "glue.tsv": "sentence\tlabel\n" + TABBED,
    "unicode_text.txt": ("text\tlabel\n" + TABBED).replace("\n", "\r\n").encode("utf-16"),
    "no_header.csv": CLEAN.split("\n", 1)[1],
    "swapped.tsv": " SENTIMENT \tid\tReview Text\n" + "".join(f"{label}\t7\t{text}\n" for text, label in PAIRS),
    "unknown_name.tsv": "id\ttext\tcomplaint\n" + "".join(f"7\t{text}\t{label}\n" for text, label in PAIRS),
    "rows.jsonl": JSON_LINES,
    "rows.json": JSON_LINES,
    "array.json": json.dumps(RECORDS),
    "array.txt": json.dumps(RECORDS, indent=2),
    "wrapped.json": json.dumps({"count": 4, "reviews": RECORDS}, indent=2),
    "pandas.json": json.dumps({"text": dict(enumerate(TEXTS)), "label": dict(enumerate(LABELS))}),
    "fasttext.train": "".join(f"__label__{label} {text}\n" for text, label in PAIRS),
    "packed.csv.gz": gzip.compress(CLEAN.encode()),
    "packed.jsonl.gz": gzip.compress(JSON_LINES.encode()),
}


@pytest.mark.parametrize("name", FILES)
def test_every_format_yields_the_same_rows(tmp_path, name):
    dataset = write_and_read_dataset(tmp_path, FILES[name], name)
    assert (dataset.texts, dataset.labels) == (TEXTS, LABELS)
    assert read_texts(tmp_path, FILES[name], name) == TEXTS


@pytest.mark.parametrize(
    "data",
    [TABBED, "Timestamp,How was it?\n1/2/2026 9:00,Awful.\n"],
)
def test_txt_without_known_header_is_read_as_lines_with_note(tmp_path, data, capsys):
    assert read_texts(tmp_path, data, "a.txt") == data.splitlines()
    assert "input_format='csv'" in capsys.readouterr().err


def test_txt_without_header_is_a_table_on_request(tmp_path):
    assert write_and_read_dataset(tmp_path, TABBED, "a.txt").texts == TEXTS
    assert read_texts(tmp_path, TABBED, "a.txt", input_format="tsv") == TEXTS


@pytest.mark.parametrize(
    "line",
    ["Terrible, review", "Bad,review", "review", "(Really (truly) awful)", "[1] Fine", "(I (mostly) agree)", "{ok}"],
)
def test_lines_that_resemble_another_format_stay_lines(tmp_path, line):
    assert read_texts(tmp_path, f"{line}\n\nGood.\n{line}\n", "a.txt") == [line, "", "Good.", line]


@pytest.mark.parametrize(
    "tree",
    [
        "(ROOT (S (NP (PRP It)) (VP (VBZ works)) (. .)))",
        "(ROOT\n  (S (NP (PRP It))\n    (VP (VBZ works)) (. .)))",
        "( (S (NP-SBJ (PRP It)) (VP (VBZ works)) (. .)) )",
    ],
)
def test_syntactic_trees_are_read_without_labels(tmp_path, tree):
    (row,) = read_rows(write_file(tmp_path, tree, "parsed.txt"))
    assert (row.text, row.tree.tokens, set(row.tree.phrase_labels)) == ("It works .", ["It", "works", "."], {-1})


@pytest.mark.parametrize(
    ("name", "data"),
    [
        *[(name, b'[{"text": "Good."}, {"te') for name in ("a.xlsx", "a.parquet", "a.csv.gz", "a.json")],
        ("a.xls", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600)),
        ("empty.csv", ""),
        ("empty.txt", ""),
        ("header_only.csv", "id,text\n"),
        ("empty.json", "[]"),
    ],
    ids=format_test_id,
)
def test_damaged_or_empty_file_raises_input_error(tmp_path, name, data):
    with pytest.raises(InputError, match=name):
        read_rows(write_file(tmp_path, data, name))


def test_oversized_archive_is_rejected_before_first_row(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "MAX_UNCHECKED_BYTES", 1_000_000)
    gzip_path = write_file(tmp_path, gzip.compress(CLEAN.encode() + b"\n" * 5_000_000), "a.csv.gz")
    workbook_path = write_workbook(tmp_path / "a.xlsx", Data=[["text"], ["Good."]])
    with zipfile.ZipFile(workbook_path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/more.xml", b" " * 5_000_000)
    for path in (gzip_path, workbook_path):
        with pytest.raises(InputError, match="expands"), open_rows(path, ReadOptions()):
            pytest.fail("The file was opened")


@pytest.mark.parametrize("extension", ["csv.gz", "parquet"])
def test_reading_uses_constant_memory(tmp_path, extension):
    frame = pd.DataFrame({"text": [f"Row {index} " + "ab " * 300 for index in range(10_000)]})  # 9 MB.
    path = tmp_path / f"a.{extension}"
    frame.to_parquet(path) if extension == "parquet" else frame.to_csv(
        path, compression={"method": "gzip", "compresslevel": 1}
    )
    with open_rows(path, ReadOptions()) as rows:
        tracemalloc.start()
        row_count = sum(1 for _ in rows)
        _, peak_bytes = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert row_count == 10_000
    assert peak_bytes < 3_000_000
