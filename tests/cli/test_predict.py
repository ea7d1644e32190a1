"""The `predict` command's output files and formats."""

import csv
import decimal
import io
import json
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sentiment_tf.cli import startup
from sentiment_tf.cli.main import main
from tests.helpers.cli import get_cli_error, invoke_cli, parse_json_lines, run_cli
from tests.helpers.tables import read_rows, write_file

TABLE = "id,comment,part\n007,The food was superb but the service was awful.,Service\n8,=1+1 at the café,\n"


@pytest.fixture(autouse=True)
def reuse_bundled_model(bundled_model, monkeypatch):
    monkeypatch.setattr(startup, "load_model", lambda values: bundled_model)


@pytest.mark.parametrize("extension", ["csv", "jsonl", "parquet", "xlsx"])
def test_output_matches_stdout_and_is_replaceable(tmp_path, extension):
    source = f"--input={write_file(tmp_path, TABLE)}"
    output = tmp_path / f"output.{extension}"
    printed = parse_json_lines(run_cli("predict", source, "--format=jsonl"))
    for _ in range(2):
        assert run_cli("predict", source, f"--output={output}") == ""
    first, second = read_rows(output)
    assert (first.fields["id"], first.text, first.fields["label"]) == ("007", printed[0]["text"], printed[0]["label"])
    assert float(first.fields["score"]) == pytest.approx(printed[0]["score"], abs=1e-4)
    assert second.text == "'" * (extension == "csv") + "=1+1 at the café"


def test_output_never_replaces_input_or_edited_file(tmp_path):
    table = write_file(tmp_path, TABLE)
    output = tmp_path / "output.csv"
    run_cli("predict", f"--input={table}", f"--output={output}")
    original_bytes = output.read_bytes()
    assert "input file" in get_cli_error("predict", f"--input={output}", f"--output={output}")
    assert "--overwrite" in get_cli_error("predict", "Good.", f"--output={table}")
    assert ".parquet" in get_cli_error("predict", "Good.", f"--output={tmp_path}/output.doc")
    assert "--format" in get_cli_error("predict", "Good.", f"--output={output}", "--format=jsonl")
    assert "empty.csv" in get_cli_error(
        "predict", f"--input={write_file(tmp_path, '', 'empty.csv')}", f"--output={output}"
    )
    blank_table = write_file(tmp_path, "id,text\n1,\n", "blank.csv")
    assert "no texts" in get_cli_error("predict", f"--input={blank_table}", f"--output={output}")
    assert (table.read_text(encoding="utf-8"), output.read_bytes()) == (TABLE, original_bytes)
    output.write_bytes(original_bytes.replace(b"id,", b"my_notes,"))
    assert "--overwrite" in get_cli_error("predict", f"--input={table}", f"--output={output}")
    run_cli("predict", f"--input={table}", f"--output={output}", "--overwrite")
    assert output.read_bytes() == original_bytes


def test_output_includes_invalid_row(tmp_path):
    table = write_file(tmp_path, 'id,text\n1,Good.\n2,"open\n3,Bad.\n')
    status, _, stderr = invoke_cli("predict", f"--input={table}", f"--output={tmp_path}/a.parquet")
    assert [bool(row.fields["error"]) for row in read_rows(tmp_path / "a.parquet")] == [False, True, False]
    assert (status, "line 3" in stderr, "1 not answered" in stderr) == (1, True, True)


def test_aspect_column_works_in_every_format(tmp_path):
    flags = ["predict", f"--input={write_file(tmp_path, TABLE)}", "--aspect_column=part"]
    first, second = parse_json_lines(run_cli(*flags, "--format=jsonl"))
    (aspect,) = first["aspects"]
    assert (aspect["text"], first["part"], second["aspects"]) == ("service", "Service", [])
    row = next(csv.DictReader(io.StringIO(run_cli(*flags, "--format=csv"))))
    assert json.loads(row["aspects"]) == first["aspects"]
    assert run_cli(*flags).split("\t")[3] == f"service: {aspect['label']}"
    for extension in ("parquet", "xlsx"):
        run_cli(*flags, f"--output={tmp_path}/a.{extension}")
        assert json.loads(read_rows(tmp_path / f"a.{extension}")[0].fields["aspects"]) == first["aspects"]
    assert "--aspects" in get_cli_error(*flags, "--format=trees")


def test_csv_on_windows_has_crlf_and_byte_order_mark(monkeypatch):
    run_cli("predict", "Good.")  # Everything is imported before the platform changes.
    stream = io.TextIOWrapper(io.BytesIO(), "cp1252", newline="\r\n")
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", stream)
        patch.setattr(sys, "platform", "win32")
        assert main(["predict", "--format=csv", "A fine café."]) == 0
    header, row, end = stream.buffer.getvalue().decode().split("\r\n")
    assert (header[:6], row[:13], row[-1], end) == ("\ufefftext,", "A fine café.,", ",", "")


def test_aspect_column_counts_absent_terms(tmp_path):
    path = write_file(tmp_path, "text,topic\nGreat pool.,pool\nToo dear.,price\nFine.,\n")
    status, _, stderr = invoke_cli("predict", f"--input={path}", "--aspect_column=topic")
    assert (status, "1 row" in stderr, "summarize --categories (line 3)" in stderr) == (0, True, True)


def test_parquet_output_keeps_input_types(tmp_path):
    table = pa.table({"price": [decimal.Decimal("1.10")], "score": pa.array([4.1], pa.float32()), "review": ["Good."]})
    pq.write_table(table, tmp_path / "in.parquet")
    run_cli("predict", f"--input={tmp_path}/in.parquet", f"--output={tmp_path}/out.parquet")
    actual = pq.read_table(tmp_path / "out.parquet")
    assert actual.column_names[:3] == ["price", "input_score", "text"]
    assert actual.columns[:2] == table.columns[:2]


@pytest.mark.parametrize("output_format", ["text", "csv", "jsonl", "trees"])
def test_terminal_gets_no_control_characters(tmp_path, monkeypatch, capsys, output_format):
    path = write_file(tmp_path, "text,\x1b[2Jnote\nGood \x1b[31m food\x9b,\x1b[0m\n")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert main(["predict", f"--input={path}", f"--format={output_format}"]) == 0
    printed = "".join(capsys.readouterr())
    assert "food" in printed
    assert not {"\x1b", "\x9b"} & set(printed)
