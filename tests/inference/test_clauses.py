import pytest

from sentiment_tf.inference.clauses import predict_clauses
from tests.helpers.fake_model import KeywordModel


def get_clause_texts(text, prediction):
    return [text[clause.start : clause.end] for clause in prediction.clauses]


@pytest.mark.parametrize(
    "expected",
    [
        ["🙂 Great pool", ", but ", "the bed was awful."],
        ["Pros: great pool", "\n", "Cons: rude staff"],
        ["The room was clean but noisy."],
        ["If you want a great room, go elsewhere."],
    ],
)
def test_clauses_end_at_connectives(expected):
    text = "".join(expected)
    (_, prediction) = predict_clauses(KeywordModel(), ["Another text.", text])
    assert get_clause_texts(text, prediction) == expected[::2]


def test_bundled_model_scores_each_clause_separately(bundled_model):
    texts = ["The room was lovely, but the food was terrible.", " ", "The food and the service were excellent."]
    mixed, blank, coordinated = predict_clauses(bundled_model.predictor, texts)
    assert get_clause_texts(texts[0], mixed) == ["The room was lovely", "the food was terrible."]
    assert mixed.clauses[0].margin > 0.3 > -0.3 > mixed.clauses[1].margin
    assert (blank.class_index, blank.clauses) == (None, [])
    assert get_clause_texts(texts[2], coordinated) == [texts[2]]
    (expected,) = bundled_model.predict(texts[:1])
    assert bundled_model.classes[mixed.class_index] == expected["label"]
    assert mixed.score == pytest.approx(expected["score"], abs=1e-4)
