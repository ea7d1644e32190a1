"""The `predict` command on pipes and on files with invalid rows."""

import csv
import io
import json
import subprocess

import pytest

from sentiment_tf import limits
from sentiment_tf.cli import startup
from tests.helpers.cli import CLI_COMMAND, invoke_cli, parse_json_lines, run_cli
from tests.helpers.files import REPOSITORY_ROOT
from tests.helpers.treebank import parse_trees


@pytest.fixture
def reuse_bundled_model(bundled_model, monkeypatch):
    monkeypatch.setattr(startup, "load_model", lambda values: bundled_model)


@pytest.mark.usefixtures("reuse_bundled_model")
def test_predict_agrees_across_arguments_files_and_pipes(tmp_path):
    text = "Great cast. Weak script."
    (tmp_path / "texts.txt").write_text(text + "\n")
    (expected,) = parse_json_lines(run_cli("predict", "--format=jsonl", text))
    assert [sentence["text"] for sentence in expected["sentences"]] == ["Great cast.", "Weak script."]
    assert parse_json_lines(run_cli("predict", "--format=jsonl", f"--input={tmp_path}/texts.txt")) == [expected]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(
        [*CLI_COMMAND, "predict", "--format=jsonl"], **pipes, bufsize=0, cwd=REPOSITORY_ROOT
    ) as process:
        process.stdin.write(text.encode() + b"\n")
        assert json.loads(process.stdout.readline()) == expected  # While the input is still open.
        process.stdout.close()
        process.stdin.write(b"more\n")
        assert (process.wait(), process.stderr.read()) == (0, b"")


@pytest.mark.usefixtures("reuse_bundled_model")
def test_predict_keeps_other_columns_and_escapes_formulas(tmp_path):
    (tmp_path / "in.csv").write_text("@id;Review;label\n-7;=1+1;x\n=A1;Superb, truly;y\n")
    first, second = csv.DictReader(io.StringIO(run_cli("predict", f"--input={tmp_path}/in.csv", "--format=csv")))
    assert (first["'@id"], first["text"], first["input_label"]) == ("-7", "'=1+1", "x")
    assert (second["'@id"], second["text"]) == ("'=A1", "Superb, truly")
    assert float(second["score"]) > 0
    record = parse_json_lines(run_cli("predict", f"--input={tmp_path}/in.csv", "--format=jsonl"))[0]
    assert (record["@id"], record["text"], record["input_label"]) == ("-7", "=1+1", "x")


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("lines.txt", b"good\ncaf\xe9\nbad\n"),
        ("long.txt", b"good\n" + b"x " * limits.MAX_TEXT_CHARACTERS + b"\nbad\n"),
        ("rows.csv", b'text,id\ngood,1\n"open,2\nbad,3\n'),
        ("rows.jsonl", b'{"text": "good"}\n{"text": \n{"text": "bad"}\n'),
        ("trees.txt", b"(3 good)\n(9 odd)\n(1 bad)\n"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.usefixtures("reuse_bundled_model")
def test_predict_isolates_invalid_row(tmp_path, name, data):
    (tmp_path / name).write_bytes(data)
    status, stdout, stderr = invoke_cli("predict", f"--input={tmp_path / name}", "--format=jsonl", "--encoding=utf-8")
    good, broken, bad = parse_json_lines(stdout)
    assert (good["text"], broken["label"], bad["text"], status) == ("good", None, "bad", 1)
    assert broken["error"] in stderr
    assert f"{name}, line" in stderr


def test_predict_writes_binary_trees_on_treebank_scale(train_tiny_model):
    output = run_cli(
        "predict",
        f"--model_dir={train_tiny_model('--task=binary')}",
        "--format=trees",
        "The plot is superb.",
        "Awful. Dull.",
    )
    assert [tree.label for tree in parse_trees(*output.splitlines())] == [3, 1]


def test_predict_rejects_output_appended_to_input(tmp_path):
    (path := tmp_path / "x.txt").write_text("good\n")
    with path.open("a") as output_file:
        result = subprocess.run(
            [*CLI_COMMAND, "predict", f"--input={path}"],
            stdout=output_file,
            stderr=subprocess.PIPE,
            cwd=REPOSITORY_ROOT,
        )
    assert (result.returncode, path.read_text()) == (1, "good\n")
    assert b"another file" in result.stderr
