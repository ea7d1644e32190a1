"""The `evaluate` command's reading of labels."""

import json

import pytest

from sentiment_tf.cli import evaluate
from tests.helpers.cli import get_cli_error, invoke_cli, run_cli
from tests.helpers.tables import CLEAN, read_rows, write_file


@pytest.fixture(autouse=True)
def reuse_bundled_model(bundled_model, monkeypatch):
    monkeypatch.setattr(evaluate, "load", lambda *_: bundled_model)


def write_labelled_file(directory, complaint_label, praise_label):
    """Write eight rows that are labelled correctly, and one that isn't."""
    rows = f"Utterly awful.,{complaint_label}\nSuperb!,{praise_label}\n" * 4 + f"Wonderful.,{complaint_label}\n"
    return write_file(directory, "text,label\n" + rows)


@pytest.mark.parametrize(
    ("labels", "flags", "confusion"),
    [
        (("NEGATIVE", "Positive"), [], [[4, 1], [0, 4]]),
        (("0", "4"), [], [[4, 1], [0, 4]]),
        (("1", "0"), [], [[0, 4], [4, 1]]),
        (("positive", "negative"), [], [[0, 4], [4, 1]]),
        (("1", "0"), ["--classes=1,0"], [[4, 1], [0, 4]]),
        (("yes", "no"), ["--classes=yes,no"], [[4, 1], [0, 4]]),
    ],
)
def test_evaluate_takes_labels_at_their_word(tmp_path, labels, flags, confusion):
    path = write_labelled_file(tmp_path, *labels)
    status, stdout, stderr = invoke_cli("evaluate", f"--data={path}", "--format=json", *flags)
    metrics = json.loads(stdout)
    assert (status, metrics["binary_sentences"], metrics["confusion"]) == (0, 9, confusion)
    assert ("--classes" in stderr) == (confusion[0][0] == 0)  # The note about inverted labels.
    assert metrics["binary_accuracy"] == metrics["root_accuracy"] == (confusion[0][0] + confusion[1][1]) / 9


def test_evaluate_needs_classes_for_unknown_labels(tmp_path):
    assert "--classes" in get_cli_error("evaluate", f"--data={write_labelled_file(tmp_path, 'yes', 'no')}")
    assert "line 6" in get_cli_error("evaluate", f"--data={write_file(tmp_path, CLEAN + 'Hmm,unsure')}")


def test_errors_file_has_labels_as_spelled(tmp_path):
    path = write_labelled_file(tmp_path, "UNHAPPY", "Happy")
    run_cli("evaluate", f"--data={path}", f"--errors={tmp_path}/errors.csv")
    (row,) = read_rows(tmp_path / "errors.csv")
    assert (row.text, row.fields["line"], row.fields["label"], row.fields["predicted"]) == (
        "Wonderful.",
        "10",
        "UNHAPPY",
        "Happy",
    )


def test_notes_have_no_control_characters(tmp_path):
    path = write_labelled_file(tmp_path, "\x1b[31mred", "green")
    status, stdout, stderr = invoke_cli("evaluate", f"--data={path}", "--classes=\x1b[31mred,green")
    assert (status, "red" in stderr, "\x1b" in stdout + stderr) == (0, True, False)


def test_errors_file_has_line_of_tree_after_skipped_neutral_tree(train_tiny_model, tmp_path, monkeypatch):
    monkeypatch.undo()  # Of `reuse_bundled_model`.
    path = write_file(tmp_path, "(2 plot)\n\n(0 superb)\n(4 superb)\n", "trees.txt")
    model_directory = train_tiny_model("--task=binary")
    run_cli("evaluate", f"--data={path}", f"--model_dir={model_directory}", f"--errors={tmp_path}/errors.csv")
    (row,) = read_rows(tmp_path / "errors.csv")
    assert row.fields["line"] == {"negative": "3", "positive": "4"}[row.fields["label"]]
