"""Tables and columns in memory."""

import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from sentiment_tf import InputError
from sentiment_tf.config.schema import DataConfig
from sentiment_tf.data.datasets import read_dataset
from sentiment_tf.io.dataframes import extract_texts, iterate_rows
from tests.helpers.tables import LABELS, TEXTS

COLUMNS = {"id": [1, 2, 3, 4, 5], "review": [*TEXTS, None], "label": [*LABELS, "pos"]}


@pytest.mark.parametrize(
    "create_table", [dict, pd.DataFrame, pl.DataFrame, pa.table, lambda c: pa.table(c).to_pylist()]
)
def test_table_in_memory_yields_rows(create_table):
    table = create_table(COLUMNS)
    assert list(extract_texts(table)) == [*TEXTS, ""]
    row = next(iterate_rows(table))
    assert (row.row_number, row.text, row.fields) == (1, TEXTS[0], {"id": 1, "label": "pos"})
    assert read_dataset(table, DataConfig())[2:] == (TEXTS, LABELS)


@pytest.mark.parametrize("create_column", [np.array, pd.Series, pl.Series, pa.array, lambda v: pa.chunked_array([v])])
def test_column_in_memory_has_missing_values(create_column):
    assert list(extract_texts(create_column(["Good.", None]))) == ["Good.", ""]
    dataset = read_dataset((create_column(TEXTS), create_column([1, 0, None, 0])), DataConfig())
    assert dataset.texts == [TEXTS[0], TEXTS[1], TEXTS[3]]


def test_extract_texts_accepts_one_text_or_any_iterable():
    assert extract_texts({"text": "Awful.", "tags": ["a", "b"]}) == extract_texts("Awful.") == ["Awful."]
    assert extract_texts(TEXTS) is TEXTS
    assert extract_texts(np.array([["a"], ["b"]])) == ["a", "b"]
    assert extract_texts(pd.Series(["a", pd.NA], dtype="string")) == ["a", ""]


def test_pair_of_different_lengths_raises_input_error():
    with pytest.raises(InputError, match="4 texts but 1 labels"):
        read_dataset((TEXTS, [1]), DataConfig())


def test_extract_texts_imports_no_large_library():
    script = "import sys, sentiment_tf.io.dataframes as module; module.extract_texts(['a']); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert not {"pandas", "pyarrow", "openpyxl", "chardet", "tensorflow"} & set(modules.split())
