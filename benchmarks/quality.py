"""The model card's figures, as Markdown tables. A text that gets no label counts as wrong."""

import argparse
import csv
import gzip
import json
import random
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, NotRequired, TypedDict

import numpy as np
from behaviour import TRAINED_BEHAVIOURS, check_case, generate_cases
from harness import BENCHMARK_DIRECTORY, get_peer_python, print_heading, print_row, run_job
from sklearn.metrics import accuracy_score, f1_score, recall_score
from texts import read_sentences, write_lines

import sentiment_tf
from sentiment_tf.evaluation.metrics import compute_calibration_error
from sentiment_tf.predictions import POLARITIES
from sentiment_tf.serving.model import SentimentModel

METRICS = {
    "Accuracy": accuracy_score,
    "Exact stars": accuracy_score,
    "Macro recall": lambda gold, predicted: recall_score(gold, predicted, labels=range(3), average="macro"),
    "Macro-F1": lambda gold, predicted: f1_score(gold, predicted, labels=range(3), average="macro"),
}
CORPUS_METRICS = {
    "film_reviews": "Accuracy",
    **dict.fromkeys(("hotel_reviews", "app_reviews", "clothing_reviews", "product_reviews"), "Exact stars"),
    "restaurant_reviews": "Exact stars",
    "topical_tweets": "Macro recall",
    **dict.fromkeys(("everyday_tweets", "reddit_comments", "finance_tweets", "hard_sentences"), "Macro-F1"),
}
CLASS_POLARITIES = np.array([0, 0, 1, 2, 2, -1])  # The last is for a text without a label.
EUROPARL_LANGUAGES = (
    "danish", "dutch", "finnish", "french", "german", "greek", "italian", "portuguese", "spanish", "swedish",
)  # fmt: skip


class Predictions(NamedTuple):
    classes: np.ndarray  # [texts] -1 without a label
    probabilities: np.ndarray  # [texts, 5]

    @property
    def polarity_probabilities(self) -> np.ndarray:
        return np.add.reduceat(self.probabilities, [0, 2, 3], axis=1)


class CorpusRow(TypedDict):
    """A line of a corpus file. The optional keys depend on the corpus."""

    text: str
    label: NotRequired[str]
    stars: NotRequired[int]
    domain: NotRequired[str]
    aspects: NotRequired[list[dict[str, object]]]


def read_json_lines(path: Path) -> list[CorpusRow]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as lines:
        return [json.loads(line) for line in lines]


def read_corpus(options: argparse.Namespace, name: str, split: str = "") -> list[CorpusRow]:
    return read_json_lines(options.data / "corpora" / name / f"{split or options.split}.jsonl.gz")


def predict_classes(model: SentimentModel, texts: list[str]) -> Predictions:
    records = model.predict(texts)
    return Predictions(
        np.array([model.classes.index(record["label"]) if record["label"] else -1 for record in records]),
        np.array([list(record["probabilities"].values()) if record["label"] else [0.2] * 5 for record in records]),
    )


def predict_with_peer(options: argparse.Namespace, peer: str, texts: list[str]) -> np.ndarray:
    """Return the peer's `[texts]` probabilities of being positive."""
    with tempfile.TemporaryDirectory() as directory:
        path = write_lines(Path(directory, "texts.txt"), (" ".join(text.split()) for text in texts))
        job = run_job(
            get_peer_python(options.peers), BENCHMARK_DIRECTORY / "time_prediction.py", peer, directory, 1, path
        )
    return np.array(job.result["texts"]["positive_probabilities"])


def iterate_text_sets(options: argparse.Namespace) -> Iterator[tuple[str, str, list[CorpusRow]]]:
    for name, metric in CORPUS_METRICS.items():
        yield name, metric, read_corpus(options, name)
    if options.split == "test":
        for path in sorted(options.data.glob("unseen/*.jsonl.gz")):
            yield f"unseen/{path.name.partition('.')[0]}", "Macro-F1", read_json_lines(path)


def score_texts(model: SentimentModel, options: argparse.Namespace) -> None:
    print_heading("Set", "Measure", "Ours", "VADER", "Calibration error", "Refused, %")
    for name, metric, rows in iterate_text_sets(options):
        texts = [row["text"] for row in rows]
        predictions = predict_classes(model, texts)
        has_stars = metric == "Exact stars"
        gold = np.array([row["stars"] - 1 if has_stars else POLARITIES.index(row["label"]) for row in rows])
        has_label = predictions.classes >= 0
        probabilities = predictions.probabilities if has_stars else predictions.polarity_probabilities
        calibration_error = compute_calibration_error(gold[has_label], probabilities[has_label])
        score = METRICS[metric](gold, predictions.classes if has_stars else CLASS_POLARITIES[predictions.classes])
        vader_score: float | str = ""
        if options.peers:
            thresholds = (-0.6, -0.2, 0.2, 0.6) if has_stars else (0, 0) if metric == "Accuracy" else (-0.05, 0.05)
            vader_classes = np.digitize(2 * predict_with_peer(options, "vader", texts) - 1, thresholds)
            vader_score = 100 * METRICS[metric](gold, vader_classes)
        print_row(name, metric, 100 * score, vader_score, f"{calibration_error:.3f}", 100 * np.mean(~has_label))


def score_treebank(model: SentimentModel, options: argparse.Namespace) -> None:
    tree_path = options.data / "sst" / f"{options.split}.txt"
    texts, labels = read_sentences(tree_path)
    datasets: dict[str, Path | tuple[list[str], list[int]]] = {
        "Gold trees": tree_path,
        "Detokenized text": (texts, labels.tolist()),
    }
    if options.split == "test":
        with (options.data / "amazon_cells_labelled.txt").open(encoding="utf-8", newline="") as file:
            columns = zip(*csv.reader(file, delimiter="\t", quoting=csv.QUOTE_NONE), strict=True)
            datasets["Phone reviews"] = tuple(map(list, columns))
    print_heading("Input", "Fine", "Binary", "All nodes", "Calibration error")
    for title, data in datasets.items():
        result = model.evaluate(data)
        scores = (
            100 * result[key] if key in result else "" for key in ("root_accuracy", "binary_accuracy", "node_accuracy")
        )
        print_row(title, *scores, f"{result['calibration_error']:.3f}")


def print_aspect_row(title: str, model: SentimentModel, rows: list[CorpusRow]) -> None:
    result = model.evaluate(rows)
    scores = (100 * result[key] if key in result else "" for key in ("aspect_accuracy", "span_f1", "evidence_overlap"))
    print_row(title, *scores, result.get("evidence_words", ""))


def score_aspects(model: SentimentModel, options: argparse.Namespace) -> None:
    print_heading("Set", "Polarity", "Span F1", "Evidence overlaps", "Its words")
    for name in ("aspects_restaurants", "aspects_mams", "aspects_products", "aspects_hotels"):
        print_aspect_row(name, model, read_corpus(options, name))
    training_domains = {row["domain"] for row in read_corpus(options, "aspects_products", "train")}
    rows = [row for row in read_corpus(options, "aspects_products") if row["domain"] not in training_domains]
    print_aspect_row("aspects_products, unseen domains", model, rows)


def score_tuned_aspects(_: SentimentModel, options: argparse.Namespace) -> None:
    tuned_model = sentiment_tf.train(options.data / "corpora" / "aspects_restaurants", init_from=options.model_dir)
    print_aspect_row("aspects_restaurants, fine-tuned", tuned_model, read_corpus(options, "aspects_restaurants"))


def score_behaviours(model: SentimentModel, options: argparse.Namespace) -> None:
    behaviours = generate_cases()
    all_cases = [case for cases in behaviours.values() for case in cases]
    texts = sorted({text for case in all_cases for text in (case.text, case.reference_text) if text})
    predictions = predict_classes(model, texts)
    negative, _, positive = predictions.polarity_probabilities.T
    outputs = [(positive / (negative + positive), CLASS_POLARITIES[predictions.classes])]
    if options.peers:
        peer_probabilities = predict_with_peer(options, "distilbert", texts)
        outputs.append((peer_probabilities, 2 * (peer_probabilities > 0.5)))
    print_heading("Behaviour", "Blind", "Cases", "Ours", *["DistilBERT"] * bool(options.peers))
    for name, cases in behaviours.items():
        pass_rates = []
        for probabilities, polarity_indices in outputs:
            positive_probabilities = dict(zip(texts, probabilities, strict=True))
            polarities = dict(zip(texts, np.array(POLARITIES)[polarity_indices], strict=True))
            pass_rates.append(
                f"{np.mean([check_case(case, positive_probabilities, polarities) for case in cases]):.0%}"
            )
        print_row(name, "No" if name in TRAINED_BEHAVIOURS else "Yes", len(cases), *pass_rates)


def score_text_cases(model: SentimentModel, _: argparse.Namespace) -> None:
    """Score `text_cases.jsonl`, which is model-written and model-labelled, and which no rule or training row used."""
    cases = read_json_lines(BENCHMARK_DIRECTORY / "text_cases.jsonl")
    polarities = CLASS_POLARITIES[predict_classes(model, [case["text"] for case in cases]).classes]
    results = defaultdict(list)
    for case, polarity_index in zip(cases, polarities, strict=True):
        results[case["kind"]].append(polarity_index == POLARITIES.index(case["polarity"]))
        if expected_aspects := case.get("aspects"):
            [record] = model.aspects([case["text"]], terms=[list(expected_aspects)])
            labels = {aspect["text"].lower(): aspect["label"] for aspect in record["aspects"]}
            results[f"{case['kind']}, aspects"] += [
                labels.get(term.lower()) == label for term, label in expected_aspects.items()
            ]
    print_heading("Kind", "Right", "Cases")
    for case_type, is_correct in results.items():
        print_row(case_type, sum(is_correct), len(is_correct))


def score_languages(model: SentimentModel, options: argparse.Namespace) -> None:
    """Needs NLTK's `udhr` and `europarl_raw`. Half of each one's sentences are dev, and the other half test."""
    from nltk.corpus import europarl_raw, udhr

    udhr_pattern = re.compile(r"(?!English|Scots|.*Pidgin).*-(Latin1|UTF8)")
    corpora = {
        "udhr": [udhr.raw(name) for name in udhr.fileids() if udhr_pattern.fullmatch(name)],
        "europarl_raw": [getattr(europarl_raw, language).raw()[:200_000] for language in EUROPARL_LANGUAGES],
    }
    print_heading("Foreign sentences of eight words or more", "Count", "Refused, %")
    for name, documents in corpora.items():
        sentences = [sentence for text in documents for sentence in re.split(r"(?<=[.!?])\s+|\n", text)]
        sentences = [sentence for sentence in sentences if len(sentence.split()) >= 8]
        random.Random(0).shuffle(sentences)
        middle = len(sentences) // 2
        sample = (sentences[:middle] if options.split == "dev" else sentences[middle:])[:3000]
        print_row(name, len(sample), 100 * np.mean(["error" in record for record in model.predict(sample)]))


SECTIONS = {
    function.__name__.removeprefix("score_"): function
    for function in (
        *(score_texts, score_treebank, score_aspects, score_tuned_aspects),
        *(score_behaviours, score_text_cases, score_languages),
    )
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the directory that the model card describes")
    parser.add_argument("--model_dir", default="bundled")
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    parser.add_argument("--peers", type=Path, help="also score the peers, in this environment, created if missing")
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    arguments = parser.parse_args()
    loaded_model = sentiment_tf.load(arguments.model_dir)
    for section in arguments.only:
        SECTIONS[section](loaded_model, arguments)
