import csv
import json
from collections import Counter

import pytest

from sentiment_tf.cli import startup
from tests.helpers.cli import get_cli_error, invoke_cli
from tests.helpers.fake_model import KeywordModel
from tests.helpers.summary_inputs import NOUNS, generate_reviews, get_topic_counts

ADJECTIVES = ("great", "lovely", "excellent", "perfect", "wonderful", "awful", "useless", "terrible")
TEXTS = ["Great room.\nAwful wifi.", "N/A", "=Rude staff.", *generate_reviews(60)]


@pytest.fixture(autouse=True)
def input_path(tmp_path, monkeypatch):
    monkeypatch.setattr(startup, "load_model", lambda values: KeywordModel())
    monkeypatch.chdir(tmp_path)
    write_reviews(TEXTS)


def write_reviews(texts):
    with open("reviews.csv", "w", newline="") as file:
        csv.writer(file).writerows([("text", "score"), *((text, index) for index, text in enumerate(texts))])


def run_summarize(*flags):
    status, stdout, stderr = invoke_cli("summarize", "--input=reviews.csv", "--format=json", *flags)
    assert status == 0, stderr
    return json.loads(stdout)


def read_csv(path):
    with open(path, newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_mentions_table_matches_summary_counts():
    summary = run_summarize("--mentions=mentions.csv")
    mentions = read_csv("mentions.csv")
    assert list(mentions[0]) == ["row", "topic", "label", "score", "start", "end", "quote", "input_score"]
    labels = ("negative", "neutral", "positive")
    expected = {(topic["name"], label): topic[label] for topic in summary["topics"] for label in labels if topic[label]}
    assert Counter((mention["topic"], mention["label"]) for mention in mentions) == expected
    for mention in mentions:
        row_index = int(mention["row"]) - 1
        quote = TEXTS[row_index][int(mention["start"]) : int(mention["end"])]
        assert (mention["quote"], mention["input_score"]) == (quote.replace("=", "'="), str(row_index))


def test_saved_categories_reproduce_topics():
    discovered = get_topic_counts(run_summarize("--save_categories=topics.xlsx"))
    assert set(discovered) == set(NOUNS)
    assert get_topic_counts(run_summarize("--categories=topics.xlsx")) == discovered


def test_saved_categories_keep_name_when_wording_changes():
    write_reviews(["The staff were rude."] * 3 + ["The employees were rude."] * 2)
    expected = get_topic_counts(run_summarize("--save_categories=topics.csv"))
    write_reviews(["The staff were rude."] * 2 + ["The employees were rude."] * 3)
    assert get_topic_counts(run_summarize("--categories=topics.csv")) == expected == {"staff": (5, 0, 0)}


def test_renaming_two_saved_categories_merges_them():
    write_reviews([f"The {noun} was {word} today." for noun in NOUNS for word in ADJECTIVES])
    discovered = get_topic_counts(run_summarize("--save_categories=topics.csv"))
    with open("merged.csv", "w", newline="") as file:
        pairs = ((row["category"].replace("wifi", "pool"), row["example"]) for row in read_csv("topics.csv"))
        csv.writer(file).writerows([("category", "example"), *pairs])
    merged = get_topic_counts(run_summarize("--categories=merged.csv"))
    assert set(merged) == set(discovered) - {"wifi"}
    assert sum(merged["pool"]) == sum(discovered["pool"]) + sum(discovered["wifi"]) == 2 * len(ADJECTIVES)


def test_edited_categories_are_not_replaced(tmp_path):
    run_summarize("--save_categories=topics.csv")
    edited = (tmp_path / "topics.csv").read_bytes() + b"noise,thin walls\r\n"
    (tmp_path / "topics.csv").write_bytes(edited)
    assert "--overwrite" in get_cli_error("summarize", "--input=reviews.csv", "--save_categories=topics.csv")
    assert (tmp_path / "topics.csv").read_bytes() == edited


@pytest.mark.parametrize(
    "flags",
    [
        ["--mentions=a.csv", "--save_categories=a.csv"],
        ["--mentions=reviews.csv", "--overwrite"],
        ["--mentions=missing/a.csv"],
        ["--mentions=a.pdf"],
    ],
)
def test_invalid_output_is_rejected_before_model_loads(monkeypatch, flags):
    monkeypatch.delattr(startup, "load_model")
    assert flags[0].partition("=")[2].partition("/")[0] in get_cli_error("summarize", "--input=reviews.csv", *flags)


def test_quote_cites_spreadsheet_row():
    write_reviews(["Great\n\nroom.", "Rude staff."])
    topics = run_summarize("--categories=staff")["topics"]
    assert [quote["line"] for topic in topics if topic["category"] for quote in topic["quotes"]] == [3]
