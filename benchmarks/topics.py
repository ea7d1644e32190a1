"""Print the topic quality figures of docs/summaries.md: python benchmarks/topics.py DATA_DIRECTORY

DATA_DIRECTORY holds `categories/{restaurants,banking_queries,support_tweets,hotel_ratings}.jsonl.gz` and
`corpora/app_reviews/test.jsonl.gz`. Settings were chosen on the even rows of each, and the figures are of the odd rows.
"""

import argparse
import gzip
import json
import logging
import random
import subprocess
from pathlib import Path
from statistics import mean

from sklearn.metrics import adjusted_mutual_info_score, normalized_mutual_info_score

import sentiment_tf
from sentiment_tf.serving.model import SentimentModel
from sentiment_tf.summary.schema import JsonObject
from sentiment_tf.summary.topics import GENERAL_TOPIC_NAME

CATEGORY_SETS = ("restaurants", "banking_queries", "support_tweets")
HOTEL_CATEGORIES = ["value", "rooms", "location", "cleanliness", "service"]
EXAMPLE_COUNT = 5
SEED_COUNT = 3


def read_rows(path: Path) -> list[JsonObject]:
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return list(map(json.loads, lines))


def extract_mentions(model: SentimentModel, rows: list[JsonObject], categories: object = None) -> list[JsonObject]:
    """Return the mentions of every topic but the general one, with `row` counted from 0."""
    mentions = model.extract_mentions([row["text"] for row in rows], categories=categories)
    return [mention | {"row": mention["row"] - 1} for mention in mentions if mention["topic"] != GENERAL_TOPIC_NAME]


def compute_micro_f1(model: SentimentModel, rows: list[JsonObject], categories: dict[str, list[str]]) -> float:
    mentions = extract_mentions(model, rows, categories)
    predicted = {(mention["row"], mention["topic"]) for mention in mentions if mention["topic"] in categories}
    gold = {(index, name) for index, row in enumerate(rows) for name in row["categories"]}
    return 200 * len(predicted & gold) / (len(predicted) + len(gold))


def print_category_scores(
    model: SentimentModel, name: str, rows: list[JsonObject], others: list[JsonObject]
) -> list[float]:
    """Print and return the micro-F1 from names alone, and with examples drawn from the unscored rows, `others`."""
    names = sorted({category for row in rows + others for category in row["categories"]})
    pools = {category: [row["text"] for row in others if category in row["categories"]] for category in names}
    name_score = compute_micro_f1(model, rows, {category: [] for category in names})
    example_scores = [
        compute_micro_f1(
            model, rows, {name: rng.sample(pool, min(EXAMPLE_COUNT, len(pool))) for name, pool in pools.items()}
        )
        for rng in map(random.Random, range(SEED_COUNT))
    ]
    print(
        f"{name}: micro-F1 {name_score:.1f} from names; with examples {[round(score, 1) for score in example_scores]}"
    )
    return [name_score, mean(example_scores)]


def format_cluster_scores(rows: list[JsonObject], labels: list[object]) -> str:
    """Score the texts that have exactly one category. Those with no topic form one cluster.

    NMI rewards many small clusters, and AMI corrects for that.
    """
    indices = [index for index, row in enumerate(rows) if len(row["categories"]) == 1]
    gold = [rows[index]["categories"][0] for index in indices]
    predicted = [str(labels[index]) for index in indices]
    nmi = normalized_mutual_info_score(gold, predicted)
    return f"NMI {nmi:.3f}, AMI {adjusted_mutual_info_score(gold, predicted):.3f}, {len(set(predicted))} clusters"


def print_discovery_scores(model: SentimentModel, datasets: dict[str, list[JsonObject]], bertopic_python: str) -> None:
    peer_results = {}
    if bertopic_python:
        texts = json.dumps({name: [row["text"] for row in rows] for name, rows in datasets.items()})
        command = [bertopic_python, Path(__file__).with_name("peer_bertopic.py"), str(SEED_COUNT)]
        peer_results = json.loads(subprocess.check_output(command, input=texts, text=True))
    for name, rows in datasets.items():
        first_topics = {mention["row"]: mention["topic"] for mention in reversed(extract_mentions(model, rows))}
        print(f"{name}: {format_cluster_scores(rows, list(map(first_topics.get, range(len(rows)))))}")
        for labels in peer_results.get(name, {}).get("labels", []):
            print(f"  BERTopic: {format_cluster_scores(rows, labels)}")


def print_hotel_scores(model: SentimentModel, rows: list[JsonObject]) -> None:
    mentions = extract_mentions(model, rows, HOTEL_CATEGORIES)
    complaints = {(mention["row"], mention["topic"]) for mention in mentions if mention["label"] == "negative"}
    for name in ("value", "cleanliness"):
        low, high = (
            mean((index, name) in complaints for index, row in enumerate(rows) if row[name] in stars)
            for stars in ((1, 2), (5,))
        )
        print(
            f"hotel_ratings: a complaint under {name} from {low:.1%} of its one and two stars, and {high:.1%} of five"
        )


def print_app_scores(model: SentimentModel, rows: list[JsonObject], sample_size: int) -> None:
    is_scored = [row["stars"] <= 2 and len(row["text"].split()) >= 5 for row in rows]
    mentions = extract_mentions(model, rows)
    complaints = [mention for mention in mentions if mention["label"] == "negative" and is_scored[mention["row"]]]
    coverage = len({mention["row"] for mention in complaints}) / sum(is_scored)
    print(f"app_reviews: {coverage:.1%} of {sum(is_scored)} one- and two-star reviews have a complaint topic")
    for mention in random.Random(2).sample(complaints, sample_size):
        print(f"  [{mention['topic']}] {mention['quote']!r}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("--half", choices=("dev", "test"), default="test")
    parser.add_argument("--bertopic_python", default="", help="The interpreter of an environment with BERTopic.")
    parser.add_argument("--sample_size", type=int, default=0, help="Print this many random app complaints, to label.")
    arguments = parser.parse_args()
    logging.getLogger("sentiment_tf").disabled = True
    offset = ("dev", "test").index(arguments.half)
    model = sentiment_tf.load()
    category_directory = arguments.data_directory / "categories"
    datasets = {name: read_rows(category_directory / f"{name}.jsonl.gz") for name in CATEGORY_SETS}
    scores = [
        print_category_scores(model, name, rows[offset::2], rows[1 - offset :: 2]) for name, rows in datasets.items()
    ]
    print("Mean micro-F1: {:.1f} from names, {:.1f} with examples".format(*map(mean, zip(*scores, strict=True))))
    print_discovery_scores(model, {name: rows[offset::2] for name, rows in datasets.items()}, arguments.bertopic_python)
    print_hotel_scores(model, read_rows(category_directory / "hotel_ratings.jsonl.gz")[offset::2])
    app_rows = read_rows(arguments.data_directory / "corpora/app_reviews/test.jsonl.gz")
    print_app_scores(model, app_rows[offset::2], arguments.sample_size)


if __name__ == "__main__":
    main()
