import json
from collections import Counter

import numpy as np
import pytest

from sentiment_tf.errors import InputError
from sentiment_tf.summary import schema, summarize
from tests.helpers.fake_model import FOREIGN_TEXT_ERROR, KeywordModel, build_rows
from tests.helpers.summary_inputs import NOUNS, generate_reviews, get_topic_counts, summarize_texts


def test_summary_counts_text_once_per_topic_and_polarity():
    texts = ["The room was dirty. The room was noisy.", "Great room. Tiny room. Rude staff.", "A room.", "Awful."]
    summary = summarize_texts(texts, ["room", "staff", "pool"])
    assert get_topic_counts(summary) == {"room": (2, 1, 1), "staff": (1, 0, 0), "pool": (0, 0, 0)}
    assert [summary[key] for key in ("texts", "negative", "neutral", "positive")] == [4, 3, 1, 0]
    assert (summary["texts_with_topics"], summary["negative_texts_with_topics"]) == (3, 2)
    assert summary["coverage"] == {"texts": 0.75, "negative_texts": 0.6667}
    assert json.loads(json.dumps(summary, allow_nan=False)) == summary


def test_quotes_slice_their_rows_and_do_not_repeat():
    texts = ["🙂 We came by train. The shower was cold."] * 3 + ["So " * 200 + "broken shower " + "again " * 200]
    topics = summarize_texts(texts, ["shower"], id=["a", "b", "c", "d"])["topics"]
    quotes = next(topic["quotes"] for topic in topics if topic["category"])
    assert [(quote["line"], quote["id"]) for quote in quotes] == [(2, "a"), (5, "d")]
    for quote in quotes:
        assert quote["text"] == texts[quote["line"] - 2][quote["start"] : quote["end"]]
        assert len(quote["text"]) <= 220
        assert quote["text"][slice(*quote["aspect"])] == "shower"
    assert quotes[0]["text"][slice(*quotes[0]["evidence"])] == "The shower was cold."


def test_quote_that_contains_topic_name_comes_first():
    texts = ["It was an awful cab, I have to say so.", "The taxi was awful."]
    (topic,) = (topic for topic in summarize_texts(texts, ["taxi"])["topics"] if topic["category"])
    assert [quote["text"] for quote in topic["quotes"]] == texts[::-1]


def test_neutral_clause_of_negative_text_is_counted_but_not_quoted():
    summary = summarize_texts(["Awful. We were told that the room was new."], ["room"])
    (room,) = (topic for topic in summary["topics"] if topic["category"])
    assert (room["negative"], room["quotes"]) == (1, [])


@pytest.mark.parametrize("max_reviews", [1000, 20])
def test_details_reproduce_counts_and_are_sampled_past_limit(monkeypatch, max_reviews):
    monkeypatch.setattr(schema, "MAX_SAMPLE_REVIEWS", max_reviews)
    texts = generate_reviews(60) + ["Great pool."] * 30
    hotels = ["mixed"] * 60 + ["good"] * 30
    summary = summarize_texts(texts, NOUNS, hotel=hotels)
    reviews, group_counts, _ = summary.details
    assert list(summary["groups"]) == ["good", "mixed"]
    assert len(reviews) == min(max_reviews, 90)
    for review in reviews:
        assert (review.text, ["good", "mixed"][review.group_index]) == (texts[review.line - 2], hotels[review.line - 2])
    assert group_counts.sum(0).tolist() == list(map(list, get_topic_counts(summary).values()))
    assert group_counts[0].sum() == 30
    if len(reviews) == 90:
        counts = Counter((review.group_index, *mention[:2]) for review in reviews for mention in review.mentions)
        assert counts == {index: count for index, count in np.ndenumerate(group_counts) if count}


def test_summary_accepts_two_class_model():
    summary = summarize(KeywordModel(("no", "yes")), build_rows(["Rude staff.", "Great staff.", "The staff."]))
    assert summary["sides"] == {"no": "negative", "yes": "positive"}
    assert get_topic_counts(summary) == {"staff": (1, 1, 1)}


def test_summary_rejects_unordered_classes():
    with pytest.raises(InputError) as error:
        summarize(KeywordModel(("billing", "delivery"), ordered=False), build_rows(["Great."]))
    assert error.value.settings == ("categories",)


def test_summary_without_any_prediction_reports_reason():
    with pytest.raises(InputError, match=FOREIGN_TEXT_ERROR):
        summarize_texts(["¿Qué tal?"])
