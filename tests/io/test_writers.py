"""Records written in each output format."""

import decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sentiment_tf import InputError
from sentiment_tf.io import writers
from sentiment_tf.io.writers import OUTPUT_EXTENSIONS, ParquetSource, write_table
from tests.helpers.tables import read_rows, write_file


@pytest.mark.parametrize("extension", OUTPUT_EXTENSIONS)
def test_write_table_keeps_text_as_text(tmp_path, extension):
    texts = ["=1+1", "007", "café\x07\nmore", "http://a.example"]
    write_table(path := tmp_path / f"a{extension}", ({"text": text, "score": 0.5} for text in texts), (), "output")
    expected = ["'=1+1", *texts[1:]] if extension == ".csv" else texts
    assert [row.text for row in read_rows(path)] == expected
    assert list(tmp_path.iterdir()) == [path]


def test_csv_has_byte_order_mark_and_crlf(tmp_path):
    write_table(tmp_path / "a.csv", [{"text": "café", "tags": ["a"]}], (), "output")
    assert (tmp_path / "a.csv").read_bytes() == '\ufefftext,tags\r\ncafé,"[""a""]"\r\n'.encode()


def test_parquet_column_type_fits_all_rows(tmp_path):
    records = [{"a": None, "b": 1, "c": 1, "d": True}, {"a": 2, "b": 0.5, "c": "x", "d": False}]
    write_table(tmp_path / "a.parquet", records, (), "output")
    assert pq.read_table(tmp_path / "a.parquet").to_pylist() == [{"a": None, "b": 1, "c": "1", "d": True}, records[1]]


@pytest.mark.parametrize("row_numbers", [range(1, 2501), [2, 2, 1001, 2500]])
def test_parquet_source_columns_keep_their_types(tmp_path, monkeypatch, row_numbers):
    monkeypatch.setattr(writers, "_ROW_GROUP_BYTES", 5_000)
    columns = {
        "price": pa.array([decimal.Decimal(index) / 100 for index in range(2500)], pa.decimal128(6, 2)),
        "tags": pa.array([[index] for index in range(2500)], pa.list_(pa.int16())),
        "score": pa.array([4.1] * 2500, pa.float32()),
        "until": pa.array([3_000_000] * 2500, pa.date32()),
    }
    pq.write_table(pa.table({"text": ["a"] * 2500, **columns}), tmp_path / "in.parquet", row_group_size=700)
    copied_columns = dict.fromkeys(["price", "tags", "input_score", "until"])
    records = [{**copied_columns, "row": row_number, "score": 0.5} for row_number in row_numbers]
    source = ParquetSource(tmp_path / "in.parquet", ("row", "score"), "row" if len(records) < 2500 else "")
    write_table(tmp_path / "out.parquet", records, (), "output", source=source)
    actual = pq.read_table(tmp_path / "out.parquet")
    expected = pq.read_table(tmp_path / "in.parquet", columns=list(columns)).take(
        [row_number - 1 for row_number in row_numbers]
    )
    assert actual.select(list(copied_columns)).equals(expected.rename_columns(list(copied_columns)))
    assert actual["score"].to_pylist() == [0.5] * len(records)


@pytest.mark.parametrize("extension", OUTPUT_EXTENSIONS)
def test_failed_write_keeps_old_file(tmp_path, extension):
    def generate_records():
        yield {"text": "Good."}
        raise InputError("stopped")

    path = write_file(tmp_path, "old", f"a{extension}")
    with pytest.raises(InputError, match="stopped"):
        write_table(path, generate_records(), (), "output", overwrite=True)
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


def test_workbook_rejects_oversized_cell(tmp_path):
    with pytest.raises(InputError, match="32,767"):
        write_table(tmp_path / "a.xlsx", [{"text": "x" * 40_000}], (), "output")
