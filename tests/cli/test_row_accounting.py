"""In every command, the rows of a table equal the rows used plus the rows reported as skipped."""

import contextlib
import csv
import io
import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sentiment_tf.cli import evaluate, startup
from sentiment_tf.config.schema import RunConfig
from tests.helpers.cli import invoke_cli, parse_json_lines
from tests.helpers.tables import read_rows, write_file, write_workbook

# Each looks like a header, a total, a label or nothing.
CELLS = st.sampled_from(
    ["", " ", "text", "Review", "comment", "label", "id", "Total", "Average.", "3", "pos", "N/A", "Rude staff", "a,\nb"]
)
LABELS = st.sampled_from(["pos", "neg", "NEG", "", "NA"])
TITLES = st.sampled_from([[], [["Guest reviews"]], [["Feedback"], []], [["May"], ["Leeds"]]])


@st.composite
def generate_tables(draw):
    """Return every row of a table with a title, a header, four ordinary rows and some arbitrary ones."""
    header = ["shop", draw(st.sampled_from(["text", "Comment"])), "label"]
    valid_rows = [
        ["A", f"The {noun} was {word}.", label]
        for noun in ("pool", "bed")
        for word, label in (("good", "pos"), ("bad", "neg"))
    ]
    arbitrary_rows = st.one_of(st.tuples(CELLS, CELLS, LABELS).map(list), st.sampled_from([header, [], ["", "", ""]]))
    body = draw(st.permutations(valid_rows[1:] + draw(st.lists(arbitrary_rows, max_size=8))))
    return [*draw(TITLES), header, *body, valid_rows[0]]


def write_csv(directory, rows, delimiter=","):
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter).writerows(rows)
    return write_file(directory, file.getvalue())


def count_skipped_rows(stderr):
    return sum(map(int, re.findall(r"skipped (\d+) row", stderr)))


@settings(max_examples=100)
@given(generate_tables(), st.sampled_from([",", ";", "\t", "xlsx"]))
def test_reader_accounts_for_every_row(tmp_path_factory, table, delimiter):
    directory = tmp_path_factory.getbasetemp()
    path = (
        write_workbook(directory / "a.xlsx", Data=table)
        if delimiter == "xlsx"
        else write_csv(directory, table, delimiter)
    )
    with contextlib.redirect_stderr(io.StringIO()) as stderr:
        rows = read_rows(path)
    header_index = next(index for index, cells in enumerate(table) if len(cells) == 3)
    expected = [
        (row_number, cells[1].strip())
        for row_number, cells in enumerate(table, 1)
        if row_number > header_index and cells != table[header_index] and "".join(cells).strip()
    ]
    assert [(row.row_number, row.text.strip()) for row in rows] == expected
    assert len(rows) + count_skipped_rows(stderr.getvalue()) == len(table) - 1


@given(st.lists(CELLS.filter(str.strip), min_size=1, max_size=8), st.sampled_from(["text", "Great product"]))
def test_single_column_loses_no_row(tmp_path_factory, cells, first_cell):
    rows = read_rows(write_csv(tmp_path_factory.getbasetemp(), [[cell] for cell in [first_cell, *cells]]))
    assert [row.text for row in rows] == [first_cell] * (first_cell != "text") + cells


@pytest.fixture(scope="module")
def reuse_bundled_model(bundled_model):
    from sentiment_tf.inference.predictor import Predictor

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(startup, "load_model", lambda values: bundled_model)
        patch.setattr(evaluate, "load", lambda *_: bundled_model)
        patch.setattr(Predictor, "from_directory", lambda *_: bundled_model.predictor)
        yield


def count_used_rows(command, path):
    """Return the number of rows in a command's result, and its standard error."""
    if command == "train":
        from sentiment_tf.training.dataset import load_training_data

        with contextlib.redirect_stderr(io.StringIO()) as stderr:
            data = load_training_data(RunConfig.from_dict([str(path)], {}), [str(path)], None)
        return len(data.train_examples) + len(data.dev_examples), stderr.getvalue()
    flags = {
        "predict": [f"--input={path}", "--format=jsonl"],
        "explain": [f"--input={path}"],
        "summarize": [f"--input={path}", "--format=json"],
        "evaluate": [f"--data={path}", "--format=json"],
    }
    _, stdout, stderr = invoke_cli(command, *flags[command])
    match command:
        case "predict":
            return len(parse_json_lines(stdout)), stderr
        case "explain":
            return stdout.count("\n\n"), stderr
        case "summarize":
            return json.loads(stdout)["texts"], stderr
    return json.loads(stdout)["sentences"], stderr


@pytest.mark.usefixtures("reuse_bundled_model")
@pytest.mark.parametrize("command", ["predict", "explain", "summarize", "evaluate", "train"])
@settings(max_examples=8)
@given(table=generate_tables())
def test_command_accounts_for_every_row(tmp_path_factory, command, table):
    used_count, stderr = count_used_rows(command, write_csv(tmp_path_factory.getbasetemp(), table))
    assert used_count + count_skipped_rows(stderr) == len(table) - 1
