"""Parquet's typed cells as JSON values."""

import datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.helpers.tables import read_rows


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (pa.array([1_767_346_200_000_000_001, None], pa.timestamp("ns")), ["2026-01-02T09:30:00", None]),
        (pa.array([datetime.datetime(9999, 12, 31), None]), ["9999-12-31", None]),
        (pa.array([3_000_000, 0], pa.date32()), ["10183-09-21", "1970-01-01"]),
        (pa.array([4.1, float("nan")], pa.float32()), [4.1, None]),
        (pa.array([["a"], []]), [["a"], []]),
    ],
)
@pytest.mark.parametrize("int96", [False, True])
def test_parquet_cells_keep_their_values(tmp_path, column, expected, int96):
    table = pa.table({"text": ["Good.", None], "value": column})
    pq.write_table(table, tmp_path / "a.parquet", use_deprecated_int96_timestamps=int96)
    rows = read_rows(tmp_path / "a.parquet")
    assert [(row.text, row.fields["value"]) for row in rows] == [("Good.", expected[0]), ("", expected[1])]
