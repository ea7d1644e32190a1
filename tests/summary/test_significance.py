import random

import pytest

from tests.helpers.summary_inputs import generate_reviews, get_topic_counts, summarize_texts


def list_significant_topics(partitions):
    return [
        (name, topic["topic"], topic["label"]) for name, value in partitions.items() for topic in value["stands_out"]
    ]


@pytest.mark.parametrize("seed", range(2))
def test_injected_complaint_is_significant_only_for_its_group_and_month(seed):
    texts = generate_reviews(1800, seed)
    rng = random.Random(seed)
    hotels = [f"hotel {index % 30}" for index in range(1800)]
    dates = [f"2026-{rng.randint(1, 12):02}-15" for _ in texts]
    for index in [index for index, hotel in enumerate(hotels) if hotel == "hotel 7"][::5]:
        texts[index] += " The parking was awful."
    for index in [index for index, date in enumerate(dates) if date == "2026-07-15"][::5]:
        texts[index] += " The air conditioning was broken."
    summary = summarize_texts(texts, hotel=hotels, date=dates)
    assert list_significant_topics(summary["groups"]) == [("hotel 7", "parking", "negative")]
    assert list_significant_topics(summary["periods"]) == [("2026-07", "air conditioning", "negative")]
    assert get_topic_counts(summary["groups"]["hotel 7"])["parking"] == (12, 0, 0)


def test_identically_distributed_groups_have_no_finding():
    groups = summarize_texts(generate_reviews(3600), hotel=[index % 300 for index in range(3600)])["groups"]
    assert len(groups) == 300
    assert list_significant_topics(groups) == []
    assert {group["leans"] for group in groups.values()} == {None}


def test_partitions_too_small_to_test_have_no_finding():
    summary = summarize_texts(["Awful room.", "Rude staff."], hotel="ab", date=["2026-03-01", "2026-03-02"])
    partitions = [*summary["groups"].values(), *summary["periods"].values()]
    assert [(partition["leans"], partition["stands_out"]) for partition in partitions] == [(None, [])] * 4


def test_ranking_shrinks_small_groups():
    counts = {"tiny": (3, 0), "small": (10, 0), "good": (180, 20), "bad": (40, 160), "tiny and bad": (0, 2)}
    hotels = [name for name, pair in counts.items() for _ in range(sum(pair))]
    texts = [text for positive, negative in counts.values() for text in ["Great."] * positive + ["Awful."] * negative]
    groups = summarize_texts(texts, hotel=hotels)["groups"]
    assert [(name, group["rank"]) for name, group in groups.items()] == [
        ("good", 1), ("small", 2), ("bad", 3), ("tiny", None), ("tiny and bad", None)
    ]  # fmt: skip
    assert [groups[name]["leans"] for name in ("good", "bad", "tiny")] == ["positive", "negative", None]
