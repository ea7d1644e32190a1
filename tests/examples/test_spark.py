"""The Spark example. Its worker function always runs; the whole job needs PySpark, which is not a dependency."""

import os
import runpy
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import sentiment_tf
from tests.helpers.files import REPOSITORY_ROOT

EXAMPLE_PATH = REPOSITORY_ROOT / "examples" / "score_with_spark.py"
TEXTS = ["A wonderful film.", "Dull and far too long.", "", "x" * 200_001, "Not bad at all."]


def assert_results_match(results, predictions):
    for result, prediction in zip(results, predictions, strict=True):
        assert result == pytest.approx({name: prediction.get(name) for name in ("label", "score", "error")}, abs=1e-5)


def test_worker_function_returns_columns_that_arrow_accepts(bundled_model, monkeypatch):
    monkeypatch.setattr("tensorflow.config.threading.get_inter_op_parallelism_threads", lambda: 1)
    monkeypatch.setattr(sentiment_tf, "load", {"runs/reviews": bundled_model}.get)
    example = runpy.run_path(str(EXAMPLE_PATH))
    columns = example["load_predict_function"]("runs/reviews")(np.array(TEXTS, object))
    table = pa.table(columns, pa.schema(example["RESULT_TYPES"]))
    assert_results_match(table.to_pylist(), bundled_model.predict(TEXTS))


def test_spark_job_loads_model_once_per_worker(bundled_model, tmp_path):
    pytest.importorskip("pyspark")
    file_count = 6
    (input_directory := tmp_path / "reviews").mkdir()
    for index in range(file_count):
        ids = range(index * len(TEXTS), (index + 1) * len(TEXTS))
        table = pa.table({"id": ids, "text": [text or None for text in TEXTS]})
        pq.write_table(table, input_directory / f"{index}.parquet")
    environment = os.environ | {
        "PYSPARK_PYTHON": sys.executable,
        "PYTHONPATH": os.pathsep.join([str(REPOSITORY_ROOT), *sys.path]),
        "SPARK_LOCAL_IP": "127.0.0.1",
        # A task for each file, so that each worker gets several.
        "PYSPARK_SUBMIT_ARGS": "--conf spark.sql.files.minPartitionNum=6 --conf spark.ui.enabled=false pyspark-shell",
    }
    command = [sys.executable, EXAMPLE_PATH, input_directory, tmp_path / "scored"]
    result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, env=environment)
    assert result.returncode == 0, result.stderr[-3000:]

    assert len(list((tmp_path / "scored").glob("*.parquet"))) == file_count
    assert 1 <= result.stderr.count("Loaded the model") <= 2
    results = pq.read_table(tmp_path / "scored").sort_by("id")["sentiment"].to_pylist()
    assert_results_match(results, bundled_model.predict(TEXTS) * file_count)
