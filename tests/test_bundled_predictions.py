"""The bundled model's predictions against a recording.

After shipping new weights, record them again with `python -m tests.test_bundled_predictions`.
"""

import csv
import json
from pathlib import Path

import pytest

import sentiment_tf

FIXTURE_PATH = Path(__file__).parent / "fixtures" / "bundled_predictions.jsonl"
ODD_TEXTS = [
    "",
    "the cast was goooood and amazng #neveragain #NeverAgain @someone 42",
    "<p>The cafÃ© is &quot;well-run&quot;</p><br />The CAFÉ was good 👍🏽",
    "Don't go. See https://example.com/a?b=1 for why :( ... it's $3.50, i.e. too much!!",
    "“Lovely,” she said — and it wasn’t.\n\nI cannot say more",
    "这个电影很好看，我非常喜欢",
]


def read_texts():
    texts = list(ODD_TEXTS)
    for path in sorted(Path(sentiment_tf.__file__).parent.glob("cli/sample_*.csv"), key=lambda path: path.name):
        with path.open(encoding="utf-8", newline="") as file:
            texts += [row["text"] for row in csv.DictReader(file)][:150]
    return texts


def summarize_prediction(prediction):
    return {
        "label": prediction["label"],
        "score": prediction["score"],
        "sentences": [[sentence["start"], sentence["end"]] for sentence in prediction["sentences"]],
        "aspects": [[aspect["start"], aspect["end"], aspect["label"]] for aspect in prediction["aspects"]],
    }


def test_bundled_model_matches_recorded_predictions(bundled_model):
    recording = [json.loads(line) for line in FIXTURE_PATH.read_text(encoding="utf-8").splitlines()]
    predictions = bundled_model.aspects(read_texts())
    assert len(recording) > 200
    for prediction, expected in zip(predictions, recording, strict=True):
        assert summarize_prediction(prediction) == expected | {"score": pytest.approx(expected["score"], abs=1e-4)}


if __name__ == "__main__":
    lines = [json.dumps(summarize_prediction(prediction)) for prediction in sentiment_tf.load().aspects(read_texts())]
    FIXTURE_PATH.write_text("\n".join(lines) + "\n", encoding="utf-8")
