"""Key phrase selection and the `explain` command's output, on trees with fixed scores."""

import io
import re
import sys
import tempfile
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from sentiment_tf.cli import flags, startup
from sentiment_tf.cli.explain import COMMAND
from sentiment_tf.views.explanation_page import render_explanation_page
from sentiment_tf.views.key_phrases import select_key_phrases
from sentiment_tf.views.terminal import format_explanation
from tests.helpers.cli import get_cli_error, invoke_cli, run_cli

# A branch is (score, left, right), a scored leaf is (score, word), and a leaf with a score of 0 is a string.
POSITIVE_TREE = (0.7, (0, "The", "room"), (0.7, "was", (0.7, "lovely")))
NEGATIVE_TREE = (-0.5, (0, "the", "food"), (-0.5, "was", (-0.5, "bland")))
MIXED = (-0.3, (-0.3, (0.3, (0.6, POSITIVE_TREE, ","), "but"), NEGATIVE_TREE), ".")
NOT_BAD = (0.4, (-0.2, "Not"), (-0.6, "a", (-0.6, (-0.7, "bad"), "journey")))
THREE_CLASSES = ("negative", "neutral", "positive")


def build_span(text, start, end, score, classes):
    label = classes[0 if score < 0 else -1 if score else 1]
    probabilities = dict.fromkeys(classes, 0.2) | {label: 0.6}
    span = {"text": text[start:end], "start": start, "end": end}
    return span | {"label": label, "score": score, "probabilities": probabilities}


def join_words(tree):
    return tree if isinstance(tree, str) else " ".join(map(join_words, tree[1:]))


def iterate_phrases(tree, text, start, classes, depth=0):
    score, *children = (0, tree) if isinstance(tree, str) else tree
    span = build_span(text, start, start + len(join_words(tree)), score, classes)
    token = children[0] if len(children) == 1 else None
    yield span | {"depth": depth, "token": token, "attention": None, "turns": False}
    if len(children) == 2:
        yield from iterate_phrases(children[0], text, start, classes, depth + 1)
        yield from iterate_phrases(children[1], text, start + len(join_words(children[0])) + 1, classes, depth + 1)


def build_prediction(score, *trees, weights=None, classes=THREE_CLASSES):
    text = " ".join(map(join_words, trees))
    sentences = []
    start = 0
    for tree, weight in zip(trees, weights or [1 / len(trees)] * len(trees), strict=True):
        phrases = list(iterate_phrases(tree, text, start, classes))
        sentences.append(phrases[0] | {"phrases": phrases, "weight": weight})
        start = phrases[0]["end"] + 1
    return build_span(text, 0, len(text), score, classes) | {"sentences": sentences}


def render_page(*predictions, all_trees=False):
    return "".join(render_explanation_page(predictions, all_trees))


@pytest.fixture
def load_model(monkeypatch):
    """A mock of `startup.load_model`, whose model predicts `MIXED` for every valid row."""
    aspect = {"text": "food", "start": 30, "end": 34, "label": "negative", "score": -0.9, "evidence": {"text": "bland"}}
    prediction = build_prediction(-0.3, MIXED) | {"aspects": [aspect]}

    def predict_rows(rows, include_phrases, include_aspects):
        for row in rows:
            yield [(row, {"text": "", "label": None, "score": None, "error": row.error} if row.error else prediction)]

    mock = Mock(return_value=SimpleNamespace(has_aspects=True, predictor=SimpleNamespace(predict_rows=predict_rows)))
    monkeypatch.setattr(startup, "load_model", mock)
    return mock


@pytest.mark.parametrize(
    ("prediction", "expected"),
    [
        pytest.param(
            build_prediction(-0.3, MIXED), [("the food was bland", False), ("The room was lovely", True)], id="contrast"
        ),
        pytest.param(
            build_prediction(0.02, MIXED),
            [("The room was lovely", False), ("the food was bland", True)],
            id="label_decides_near_zero",
        ),
        pytest.param(build_prediction(0.4, NOT_BAD), [("Not a bad journey", False)], id="negation"),
        pytest.param(
            build_prediction(0, (0, (0.6, "Pretty"), (-0.4, "but", (-0.4, "flimsy")))),
            [("Pretty", False), ("flimsy", False)],
            id="one_word_clauses",
        ),
        pytest.param(
            build_prediction(
                0, POSITIVE_TREE, POSITIVE_TREE, POSITIVE_TREE, NEGATIVE_TREE, weights=[0.35, 0.32, 0.3, 0.03]
            ),
            [("The room was lovely", False), ("The room was lovely", False), ("the food was bland", False)],
            id="neutral_has_both_polarities",
        ),
        pytest.param(
            build_prediction(0, POSITIVE_TREE, (-0.17, "We", "waited")),
            [("The room was lovely", False), ("We waited", False)],
            id="neutral_has_weak_counterweight",
        ),
        pytest.param(
            build_prediction(0, POSITIVE_TREE), [("The room was lovely", True)], id="neutral_despite_one_polarity"
        ),
        pytest.param(build_prediction(0, (0, "Room", "12")), [], id="no_sentiment"),
        pytest.param(build_prediction(0.12, (0.12, "A", "table")), [], id="near_zero"),
        pytest.param(build_prediction(0.3, (0.3, "A", "table"), classes=("sad", "happy")), [], id="binary_near_zero"),
        pytest.param(
            build_prediction(0.7, POSITIVE_TREE, classes=("sad", "happy")),
            [("The room was lovely", False)],
            id="binary",
        ),
    ],
)
def test_select_key_phrases(prediction, expected):
    assert [(phrase.text, phrase.is_opposing) for phrase in select_key_phrases(prediction)] == expected


def test_select_key_phrases_ranks_by_sentence_weight():
    prediction = build_prediction(
        0.5, POSITIVE_TREE, NOT_BAD, POSITIVE_TREE, (-0.25, "A", "queue"), weights=[0.02, 0.6, 0.36, 0.02]
    )
    assert [phrase.sentence_index for phrase in select_key_phrases(prediction)] == [2, 1]


def test_explain_prints_key_phrases_and_optional_tree(load_model):
    assert run_cli("explain", "text").splitlines() == [
        "negative -0.30  [The room was lovely] , but [the food was bland] .",
        "  because  the food was bland  negative -0.50",
        "  despite  The room was lovely  positive +0.70",
        '  aspect   food  negative -0.90  "bland"',
        "",
    ]
    assert len(run_cli("explain", "--tree", "text").splitlines()) == 5 + 21


def test_explain_continues_after_invalid_row(load_model, tmp_path):
    (tmp_path / "in.jsonl").write_text('{"text": "a"}\nbroken\n{"text": "b"}\n')
    status, stdout, stderr = invoke_cli("explain", f"--input={tmp_path}/in.jsonl", f"--html={tmp_path}/page.html")
    page = (tmp_path / "page.html").read_text()
    assert (status, page.count("<article>"), stdout.count("because")) == (1, 3, 2)
    assert "in.jsonl, line 2" in stderr
    assert '<mark class="negative">the <b>food</b> was bland</mark>' in page


def test_explain_writes_page_when_stdout_is_closed(load_model, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.StringIO())
    sys.stdout.write = Mock(side_effect=BrokenPipeError)
    with pytest.raises(BrokenPipeError):
        COMMAND.run_command(*flags.parse_arguments("explain", COMMAND, [f"--html={tmp_path}/page.html", "text"]))
    assert "bland" in (tmp_path / "page.html").read_text()


def test_explain_requires_one_nonempty_source(tmp_path):
    (tmp_path / "empty.txt").touch()
    assert "--input" in get_cli_error("explain")
    assert "--input" in get_cli_error("explain", "--input=a.txt", "text")
    assert "empty.txt" in get_cli_error("explain", f"--input={tmp_path}/empty.txt")


@pytest.mark.parametrize("command", ["explain", "summarize"])
def test_html_path_is_checked_before_model_loads(load_model, tmp_path, monkeypatch, command):
    (tmp_path / "in.txt").write_text("Fine.\n")
    (tmp_path / "user.html").write_text("<!doctype html><title>Notes</title>")
    arguments = [command, f"--input={tmp_path}/in.txt"]
    for path in (tmp_path / "user.html", tmp_path, tmp_path / "missing/page.html"):
        assert f"--html={path}" in get_cli_error(*arguments, f"--html={path}")
    # Root ignores a directory's mode, so the read-only directory is simulated.
    monkeypatch.setattr(tempfile, "TemporaryFile", Mock(side_effect=PermissionError(13, "Permission denied")))
    assert "Permission denied" in get_cli_error(*arguments, f"--html={tmp_path}/page.html")
    assert "Notes" in (tmp_path / "user.html").read_text()
    load_model.assert_not_called()


def test_explain_replaces_edited_page_only_with_overwrite(load_model, tmp_path):
    path = tmp_path / "page.html"
    run_cli("explain", "text", f"--html={path}")
    run_cli("explain", "text", f"--html={path}")
    path.write_text(path.read_text() + "Notes")
    assert "--overwrite" in get_cli_error("explain", "text", f"--html={path}")
    run_cli("explain", "text", f"--html={path}", "--overwrite")
    assert "Notes" not in path.read_text()


def test_explanation_escapes_markup_and_control_characters():
    classes = ("bad\x1b[2J", "good")
    prediction = build_prediction(-0.5, (-0.5, "<script>[bold]", (-0.5, "<img>\x1b\x9b\u202e")), classes=classes)
    page = render_page(prediction, all_trees=True)
    output = format_explanation(prediction, show_trees=True)
    assert page.count("&lt;script&gt;") == 3  # In the text, its key phrase and its tree.
    assert not re.search("<script|<img|[\x1b\x9b\u202e]", page)
    assert output.count("[bold]") == 4
    assert not re.search("[\x1b\x9b\u202e]", output)


def test_explanation_page_sums_probabilities_by_polarity():
    probabilities = {"very negative": 0.1, "negative": 0.15, "neutral": 0.2, "positive": 0.24, "very positive": 0.31}
    page = render_page(build_prediction(0.2, POSITIVE_TREE) | {"probabilities": probabilities})
    assert re.findall(r"(\w+) (\d+)%", page.partition("<body>")[2]) == [
        ("negative", "25"),
        ("neutral", "20"),
        ("positive", "55"),
    ]


def test_explanation_page_size_is_linear_in_text_length():
    prediction = build_prediction(-0.3, *[MIXED] * 200)
    assert len(render_page(prediction)) < 4 * len(prediction["text"])
    assert len(render_page(prediction, all_trees=True)) < 60 * len(prediction["text"])
