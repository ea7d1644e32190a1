"""Delimiters, quotes, cell counts, encodings and pipes."""

import csv
import io
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from sentiment_tf import InputError, limits
from sentiment_tf.io.readers import open_rows
from sentiment_tf.io.rows import ReadOptions
from tests.helpers.tables import CLEAN, TEXTS, format_test_id, read_rows, read_texts, write_and_read_dataset, write_file


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_delimited_reads_what_csv_writer_writes(tmp_path, delimiter, quoting):
    texts = [*TEXTS, "A tab\there", "Two\nlines", "A | B", "None", "010", "A NUL\0"]
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter, quoting=quoting).writerows([("id", "text"), *enumerate(texts)])
    assert read_texts(tmp_path, file.getvalue()) == texts


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ("Great, I love it.\nTerrible, would not buy.\n", ["Great, I love it.", "Terrible, would not buy."]),
        ("Yes, I love it\nYes, it works well\n", ["Yes, I love it", "Yes, it works well"]),
        ("Great.\nSlow, dear, and loud.\nTerrible, review\n", ["Great.", "Slow, dear, and loud.", "Terrible, review"]),
        ("text\nSlow, dear\nCost 1,200\na,b\n", ["Slow, dear", "Cost 1,200", "a,b"]),
        ("Works well, pos\nBroke at once, neg\n", ["Works well", "Broke at once"]),
        ('text, hotel\nLovely, North\n"Cold, dark", South\n', ["Lovely", "Cold, dark"]),
        ("id,text\n1,Lovely,\n2,Cold,\n", ["Lovely", "Cold"]),
        ("| id | text |\n|---|---|\n| 1 | Lovely|\n", ["Lovely"]),
    ],
    ids=format_test_id,
)
def test_delimited_tells_punctuation_from_delimiters(tmp_path, data, expected):
    assert read_texts(tmp_path, data) == expected


def test_delimited_counts_rows_that_span_lines(tmp_path, capsys):
    data = 'text\n"Best hotel ever\nRude staff.\nThe TV was only 20"\nLovely pool.\n'
    rows = read_rows(write_file(tmp_path, data))
    assert [(row.row_number, row.line_number) for row in rows] == [(2, 2), (3, 5)]
    assert "1 row with a quoted cell that spans lines (line 2)" in capsys.readouterr().err


def test_tsv_keeps_unpaired_quotes_as_text(tmp_path):
    data = '"Bold, they said\t1\nsuperb\t4\n"two\nlines"\t3\n"Again\t2\nthe end"\t0\n'
    dataset = write_and_read_dataset(tmp_path, data, "rows.tsv")
    assert dataset.texts == ['"Bold, they said', "superb", "two\nlines", '"Again', 'the end"']
    assert dataset.line_numbers == [1, 2, 3, 5, 6]


def test_delimited_rejects_file_whose_texts_may_be_truncated(tmp_path):
    data = "id,text,reply\n1,Nice room, but the staff were awful\n2,Great pool.,Thanks\n3,Looks good, but it broke,\n"
    with (
        pytest.raises(InputError, match="line 4: it has 4 cells"),
        open_rows(write_file(tmp_path, data), ReadOptions()),
    ):
        pytest.fail("A row was yielded")


def test_delimited_rejects_header_that_fits_no_row(tmp_path):
    with pytest.raises(InputError, match=r"line 2: it has 3 cells.*row names"):
        read_texts(tmp_path, '"comment"\t"rating"\n"1"\t"I love it."\t5\n"2"\t"It broke."\t1\n', "a.tsv")


def test_delimited_isolates_row_with_wrong_cell_count(tmp_path):
    rows = read_rows(write_file(tmp_path, "id,text,reply\n1,Fine.\n2,Nice, really,Thanks\n3\n4,Bad.,Sorry\n"))
    assert [bool(row.error) for row in rows] == [False, True, True, False]
    assert [list(row.fields) for row in rows] == [["id", "reply"]] * 4


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("Nice, really,pos\n", "3 cells"),
        ('"Never closed,pos\nFine,pos\n', "quote"),
        ("x" * (limits.MAX_TEXT_CHARACTERS + 1) + ",pos\n", f"{limits.MAX_TEXT_CHARACTERS:,}"),
        ("x" * (limits.MAX_LINE_CHARACTERS + 1) + ",pos\n", f"{limits.MAX_LINE_CHARACTERS:,}"),
    ],
    ids=format_test_id,
)
def test_invalid_row_stops_labelled_reading(tmp_path, line, cause):
    with pytest.raises(InputError, match=f"line 6: .*{cause}"):
        write_and_read_dataset(tmp_path, CLEAN + line)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le"])
@pytest.mark.parametrize("ascii_row_count", [0, 8_000])
def test_encoding_is_detected_wherever_the_first_accent_is(tmp_path, encoding, ascii_row_count):
    data = "text,label\n" + "Fine,pos\n" * ascii_row_count + "The café isn’t worth £5,neg\n"
    assert read_texts(tmp_path, data.encode(encoding))[-1] == "The café isn’t worth £5"


def test_encoding_option_overrides_detection(tmp_path):
    data = CLEAN.replace("text,label", "Отзыв,Оценка").encode("cp1251")
    assert write_and_read_dataset(tmp_path, data, text_column="отзыв", encoding="cp1251").texts == TEXTS
    with pytest.raises(InputError, match=r"line 6: .*`encoding`"):
        write_and_read_dataset(tmp_path, (CLEAN + "café,pos\n").encode("cp1252"), encoding="utf-8")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
@pytest.mark.parametrize(
    ("input_format", "pieces"),
    [
        ("csv", ["id,text\n", "1,Good.\n"]),
        ("auto", ["id,text\n1,Good.\n"]),
        ("auto", ["id,text\n", "1,Good.\n"]),
        ("csv", ["Reviews,,\n", "id,comment,stars\n", "1,Good.,5\n"]),
        ("tsv", ["text\tid\nGood.\t1\n"]),
        ("auto", ['{"text": "Good."}\n']),
        ("auto", ["Good.\n"]),
    ],
    ids=format_test_id,
)
def test_pipe_yields_row_while_still_open(tmp_path, input_format, pieces):
    os.mkfifo(pipe := tmp_path / "pipe")
    received = threading.Event()

    def write_pieces():
        with pipe.open("w") as file:
            for piece in pieces:
                received.wait(0.05)
                print(piece, end="", file=file, flush=True)
            return received.wait(20)

    with ThreadPoolExecutor(1) as pool, open_rows(pipe, ReadOptions(input_format)) as rows:
        was_open = pool.submit(write_pieces)
        row = next(rows)
        received.set()
        assert (row.text, was_open.result()) == ("Good.", True)
