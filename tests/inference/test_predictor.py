"""The TensorFlow predictor, with the bundled model."""

import nltk
import numpy as np
import pytest

from sentiment_tf import InputError, limits
from sentiment_tf.inference import base_predictor
from sentiment_tf.inference.batching import MAX_SMALL_BATCH_CHARACTERS
from sentiment_tf.io.rows import Row
from tests.helpers.models import stack_probabilities

TEXT = "The tea was lovely, but the second tea was cold and awful."
FOREIGN_TEXT = "这部电影非常好看，我非常喜欢"


def get_spans(prediction):
    return [(aspect["start"], aspect["end"]) for aspect in prediction["aspects"]]


def test_predict_copies_repeated_text(bundled_model):
    texts = ["A long, dull and tiresome film.", "Lovely.", "A long, dull and tiresome film."]
    first, second, third = bundled_model.predict(texts)
    assert [first["text"], second["text"]] == texts[:2]
    assert first == third
    first["sentences"].clear()
    assert third["sentences"]


def test_predict_isolates_invalid_items(bundled_model):
    invalid_items = [None, 7, "caf\udce9", "x" * (limits.MAX_TEXT_CHARACTERS + 1), FOREIGN_TEXT]
    *rejected, blank, valid = bundled_model.explain([*invalid_items, " ", "Great cast. Weak script."])
    assert all(prediction["error"] for prediction in rejected)
    assert "error" not in blank
    for prediction in (*rejected, blank):
        assert (prediction["label"], prediction["sentences"], prediction["aspects"]) == (None, [], [])
    assert [sentence["phrases"][0]["text"] for sentence in valid["sentences"]] == ["Great cast.", "Weak script."]
    assert sum(sentence["weight"] for sentence in valid["sentences"]) == pytest.approx(1, abs=1e-5)


def test_predict_reads_nul_as_space(bundled_model):
    with_nul, with_space = bundled_model.predict(["Not\0good at all.", "Not good at all."])
    assert with_nul["score"] == pytest.approx(with_space["score"], abs=1e-5)


def test_small_and_large_batches_give_same_predictions(bundled_model):
    texts = [TEXT, "Pros: goood &amp; well-made. Cons: none. 4/5", "#neveragain"]
    filler = "Fine. " * (MAX_SMALL_BATCH_CHARACTERS // 5)
    expected = stack_probabilities(bundled_model.aspects([*texts, filler])[:-1])
    np.testing.assert_allclose(stack_probabilities(bundled_model.aspects(texts)), expected, atol=1e-5)


def test_graphs_have_no_op_that_blocks_single_threaded_executor(bundled_model):
    bundled_model.aspects([TEXT, TEXT], terms=[None, ["tea"]])
    for graph in bundled_model.predictor._graphs.values():
        graph_def = graph.graph.as_graph_def()
        nodes = [*graph_def.node, *(node for function in graph_def.library.function for node in function.node_def)]
        op_types = {node.op.removeprefix("Stateless") for node in nodes}
        assert op_types & {"While", "If", "Case"} == {"While"}


def test_aspects_keep_their_spans_across_batches(bundled_model, monkeypatch):
    texts = [f"{'Well, ' * index}the tea was cold." for index in range(6)]
    spans = [None if index == 2 else [(6 * index + 4, 6 * index + 7)] for index in range(6)]
    expected = bundled_model.aspects(texts, spans)
    monkeypatch.setattr(base_predictor, "MAX_BATCH_COST", 0)
    monkeypatch.setattr("sentiment_tf.inference.batching.FIXED_ITEM_COST", 50_000)
    actual = bundled_model.aspects(texts, spans)
    assert [[aspect["text"] for aspect in prediction["aspects"]] for prediction in actual] == [["tea"]] * 6
    np.testing.assert_allclose(stack_probabilities(actual), stack_probabilities(expected), atol=1e-5)


def test_aspects_give_each_mention_of_repeated_term(bundled_model):
    prediction, blank = bundled_model.aspects([TEXT, ""], terms=[["tea", "TEA", "coffee"], ["tea"]])
    assert get_spans(prediction) == [(4, 7), (35, 38)]
    assert [aspect["label"] for aspect in prediction["aspects"]] == ["positive", "negative"]
    assert blank["aspects"] == []


def test_aspects_find_terms_in_trees(bundled_model):
    tree = nltk.Tree.fromstring("(2 (2 (2 The) (2 food)) (2 (2 was) (2 awful)))")
    (aspect,) = bundled_model.aspects([tree], terms=[["food"]])[0]["aspects"]
    assert (aspect["text"], aspect["start"], aspect["label"]) == ("food", 4, "negative")


@pytest.mark.parametrize("spans", [[[(50, 99)]], [[(4, 4)]], [[(0.5, 3)]], [[4, 7]], []], ids=str)
def test_aspects_reject_invalid_spans(bundled_model, spans):
    with pytest.raises(InputError, match="span"):
        bundled_model.aspects([TEXT], spans)


def test_predict_rows_classifies_terms_and_keeps_row_errors(bundled_model):
    rows = [Row(1, TEXT, aspect="tea"), Row(2, "Tea", error="truncated", aspect="tea"), Row(3, TEXT, aspect=" ")]
    (batch,) = bundled_model.predictor.predict_rows(rows, include_aspects=True)
    assert [row for row, _ in batch] == rows
    assert [get_spans(prediction) for _, prediction in batch] == [[(4, 7)], [], []]
    assert [batch[1][1][key] for key in ("text", "label", "error")] == ["Tea", None, "truncated"]
