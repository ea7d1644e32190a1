"""Clustering, naming and merging with the bundled table and `KeywordModel`. The texts are model-written."""

import itertools

import pytest

from sentiment_tf.summary import extract_mentions
from tests.helpers.fake_model import KeywordModel, build_rows
from tests.helpers.summary_inputs import get_topic_counts, summarize_texts

TEMPLATES = ("The {} was awful.", "Terrible {}.", "I thought their {} was useless.", "What an awful {} it is.")


def fill_templates(*subjects):
    return [template.format(subject) for subject, template in itertools.product(subjects, TEMPLATES)]


def map_texts_to_topics(texts, categories=None):
    mentions = extract_mentions(KeywordModel(), build_rows(texts), categories)
    return {texts[mention["row"] - 1]: mention["topic"] for mention in reversed(mentions)}


@pytest.mark.parametrize(
    "subjects", [("fabric", "material"), ("taxi", "cab"), ("parking", "valet parking"), ("update", "updates")]
)
def test_discovery_merges_synonyms_and_keeps_other_subjects_apart(subjects):
    counts = get_topic_counts(summarize_texts(fill_templates(*subjects, "breakfast", "battery")))
    assert sorted(negative for negative, _, _ in counts.values()) == [4, 4, 8]
    assert {"breakfast", "battery"} < set(counts)


@pytest.mark.parametrize(
    ("name", "texts"),
    [
        ("customer service", ["Awful customer service.", "Your customer service is useless.", "Bad customer service."]),
        ("easy to use", ["So easy to use.", "It is easy to use.", "Very easy to use for me."]),
        ("won't open", ["It won't open.", "Now it won't open at all.", "Still doesn't open."]),
        ("loan", ["My XXXX loan.", "The loan of XXXX is awful.", "XXXX XXXX loan again."]),
    ],
)
def test_discovery_names_topic_by_its_usual_phrase(name, texts):
    assert list(get_topic_counts(summarize_texts(texts))) == [name]


def test_discovery_does_not_name_topic_by_phrase_of_one_repeated_clause():
    assert list(get_topic_counts(summarize_texts(["Awful breakfast queue."] * 9))) in (["breakfast"], ["queue"])


def test_saved_category_does_not_absorb_deleted_neighbour():
    endings = ("again", "today", "for me", "as always", "once more", "right now", "this week", "yet again")
    account_texts = [f"My account is awful {ending}." for ending in endings]
    password_texts = [f"My password is awful {ending}." for ending in endings]
    topics = map_texts_to_topics(account_texts + password_texts, {"accounts": account_texts})
    assert {topics[text] for text in account_texts} == {"accounts"}
    assert "accounts" not in {topics[text] for text in password_texts}


def test_category_with_similar_examples_matches_other_wording():
    examples = ["I can't log in", "cannot log in", "unable to log in"]
    texts = ["The login page rejects my password.", "The breakfast was cold."]
    assert map_texts_to_topics(texts, {"access": examples}) == dict(zip(texts, ["access", "breakfast"], strict=True))


def test_group_name_in_capitals_is_no_topic():
    texts = [f"I think LINE is awful {ending}." for ending in ("now", "today", "again")] + fill_templates("battery")
    assert list(get_topic_counts(summarize_texts(texts, hotel=["LINE"] * 3 + ["Other"] * 4))) == ["battery"]
