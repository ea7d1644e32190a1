"""Topics with the bundled model. The texts are model-written."""

import random

import pytest

import sentiment_tf
from tests.helpers.files import REPOSITORY_ROOT

COMPLAINTS = {
    "crash": ["Keeps crashing every time I open it.", "It crashes on startup.", "Constant crashes make it useless."],
    "log": ["I can't log in.", "Login fails again and again.", "Unable to log in, so annoying."],
    "bag": ["You lost my bag.", "My bag never turned up.", "They lost our bags again."],
    "price": ["Way overpriced.", "The price is far too high.", "Too expensive, a terrible price."],
}
PRAISE = ["I love this app.", "This app is great.", "Best app ever.", "I really enjoy Zorblat.", "Thank you Zorblat!"]
TEXTS = [text for texts in (*COMPLAINTS.values(), PRAISE) for text in texts * 4]


def list_complaints(mentions):
    return [(mention["row"], mention["topic"]) for mention in mentions if mention["label"] == "negative"]


def test_events_and_adjectives_get_one_topic_each(bundled_model):
    topics = {TEXTS[row - 1]: topic for row, topic in list_complaints(bundled_model.extract_mentions(TEXTS))}
    for name_part, texts in COMPLAINTS.items():
        assert name_part in topics[texts[0]]
        assert {topics[text] for text in texts if text in topics} == {topics[texts[0]]}


def test_product_and_its_name_are_no_topic(bundled_model):
    summary = bundled_model.summarize(TEXTS)
    (general,) = (topic for topic in summary["topics"] if topic["general"])
    assert {"app", "zorblat"} <= set(general["terms"])
    assert len(summary["topics"]) == len(COMPLAINTS) + 1
    assert summary["coverage"]["negative_texts"] == 1


def test_topics_do_not_depend_on_row_order(bundled_model):
    def list_topics(texts):
        topics = bundled_model.summarize(texts)["topics"]
        return [topic | {"quotes": [quote["text"] for quote in topic["quotes"]]} for topic in topics]

    assert list_topics(random.Random(0).sample(TEXTS, len(TEXTS))) == list_topics(TEXTS)


def test_word_and_its_compound_are_one_topic(bundled_model):
    texts = ["The front desk was rude.", "Nobody at the desk cared.", "The update is awful.", "I hate the new update."]
    texts += ["The Wi-Fi was awful.", "Terrible wifi."]
    names = [topic["name"] for topic in bundled_model.summarize(texts * 10)["topics"]]
    assert sorted(name.split()[-1] for name in names) == ["desk", "update", "wifi"]


def test_category_name_matches_by_meaning(bundled_model):
    texts = ["The room was filthy.", "The parcel arrived two weeks late.", "I was charged twice."]
    mentions = bundled_model.extract_mentions(texts, categories=["cleanliness", "rooms", "delivery", "billing"])
    topics = sorted((mention["row"], mention["topic"]) for mention in mentions)
    assert topics == [(1, "cleanliness"), (1, "rooms"), (2, "delivery"), (3, "billing")]
    assert (1, "cleanliness") in list_complaints(mentions)


def test_examples_define_category_and_remainder_is_still_grouped(bundled_model):
    summary = bundled_model.summarize(TEXTS, categories={"tier 2": ["my password is rejected", "cannot sign in"]})
    topics = {topic["name"]: topic for topic in summary["topics"]}
    assert topics["tier 2"]["category"]
    assert {quote["text"] for quote in topics["tier 2"]["quotes"]} <= set(COMPLAINTS["log"])
    assert topics["tier 2"]["negative"] >= 8
    assert [topic["category"] for name, topic in topics.items() if "crash" in name] == [False]


def test_sample_hotels_show_planted_complaint(bundled_model):
    pandas = pytest.importorskip("pandas")
    path = next(REPOSITORY_ROOT.glob("sentiment_tf/cli/**/*hotels.csv"))
    groups = bundled_model.summarize(pandas.read_csv(path), by="hotel")["groups"]
    assert ("wifi", "negative") in [
        (topic["topic"], topic["label"]) for topic in groups["Tramyard Central"]["stands_out"]
    ]


def test_sequence_model_without_aspect_head_gives_topics(train_tiny_model):
    model = sentiment_tf.load(train_tiny_model("--model=gru", "--survival_prob=0.9"))
    mentions = model.extract_mentions(["The pool was cold, but the staff were good."], categories=["pool", "staff"])
    assert [(mention["topic"], mention["quote"]) for mention in mentions] == [
        ("pool", "The pool was cold"),
        ("staff", "the staff were good."),
    ]
