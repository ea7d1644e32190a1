"""Fine-tuning: the new head, small data sets, new words, mixed scales and aspects."""

import csv
import json

import numpy as np
import pytest

import sentiment_tf
from tests.helpers.cli import run_cli
from tests.helpers.models import stack_probabilities
from tests.helpers.training import CONVERGED_FLAGS, POLAR_TEXTS, TEXT_LEVELS, label_polar_texts, read_metrics
from tests.helpers.treebank import ADJECTIVES, NOUNS


@pytest.fixture
def source_directory(train_tiny_model):
    return train_tiny_model(*CONVERGED_FLAGS)


def write_csv(path, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return path


def predict_labels(model, texts):
    return [prediction["label"] for prediction in model.predict(texts)]


def test_new_head_starts_reversed_if_higher_label_is_more_negative(source_directory):
    labels = label_polar_texts("1", "0")
    model = sentiment_tf.train((POLAR_TEXTS, labels), init_from=source_directory, learning_rate=0, epochs=1)
    assert model.classes == ("0", "1")
    assert predict_labels(model, POLAR_TEXTS) == labels


def test_starting_model_is_kept_if_no_epoch_beats_it_on_dev(source_directory, tmp_path):
    stars = [level + 1 for level in TEXT_LEVELS.values()]
    settings = {"init_from": source_directory, "learning_rate": 9, "epochs": 1, "dev_fraction": 0.2}
    model = sentiment_tf.train((list(TEXT_LEVELS), stars), tmp_path, **settings)
    assert read_metrics(tmp_path)["best_step"] == 0
    text = "The plot is new. The cast is dull."
    expected = stack_probabilities(sentiment_tf.load(source_directory).predict(text))
    np.testing.assert_allclose(stack_probabilities(model.predict(text)), expected, atol=1e-6)


def test_small_dataset_trains_on_all_rows_and_learns_new_words(source_directory, tmp_path):
    labels = {"zesty": "Good", "superb": "Good", "awful": "Bad", "soggy": "Bad"}
    nouns = ("soup", "tea", "pie", "rice", "bun", "ham", "egg", "jam")
    rows = [(f"The {noun} is {word}.", label) for noun in nouns for word, label in labels.items()]
    data_path = write_csv(tmp_path / "food.csv", [("text", "label"), *rows])
    output = run_cli("train", f"--data={data_path}", f"--init_from={source_directory}", f"--model_dir={tmp_path}/model")
    assert "dev" not in "".join(read_metrics(tmp_path / "model")["history"][-1])
    assert output.startswith("No dev set")
    metrics = read_metrics(tmp_path / "model")
    assert (metrics["best_dev_score"], metrics["best_step"]) == (None, metrics["step"])
    assert metrics["step"] == 6 * 12 * len(rows) // 16  # Epochs, passes per epoch, and the batch size.
    texts = ["The stew is zesty.", "The stew is soggy.", "The plot is dreadful."]
    assert predict_labels(sentiment_tf.load(tmp_path / "model"), texts) == ["Good", "Bad", "Bad"]


def test_datasets_with_different_scales_train_one_model(treebank, tmp_path):
    polarities = {"zesty": "positive", "soggy": "negative"}
    stars = {"vile": 1, "meh": 2, "so-so": 3, "nice": 4, "divine": 5}
    tables = [
        [{"text": f"The {noun} is {word}.", "label": label} for noun in NOUNS * 4 for word, label in labels.items()]
        for labels in (polarities, stars)
    ]
    settings = {"embedding_size": 12, "epochs": 12, "learning_rate": 0.1, "dropout": 0, "best_by": "loss"}
    model = sentiment_tf.train([treebank, *tables], data_weights=[1, 4, 4], **settings)
    predictions = model.predict([f"The plot is {word}." for word in ("zesty", "soggy", "divine", "dull")])
    assert [prediction["score"] > 0 for prediction in predictions[:2]] == [True, False]
    assert [prediction["label"] for prediction in predictions[2:]] == ["very positive", "negative"]


def test_aspects_are_learned_from_spans_and_terms_without_changing_predictions(source_directory, tmp_path):
    span_rows = []
    term_rows = [("text", "aspect", "label")]
    for nouns in zip(NOUNS, NOUNS[1:] + NOUNS[:1], strict=True):
        for words in [(first, second) for first in ("awful", "superb", "dull", "neat") for second in ("weak", "fine")]:
            text = f"The {nouns[0]} is {words[0]} but the {nouns[1]} is {words[1]}."
            aspects = []
            for noun, word in zip(nouns, words, strict=True):
                label = "positive" if ADJECTIVES[word] > 2 else "negative"
                opinion = [text.index(word), text.index(word) + len(word)]
                start = text.index(noun)
                aspects.append({"start": start, "end": start + len(noun), "label": label, "opinions": [opinion]})
                term_rows.append((text, noun.upper(), label))
            span_rows.append(json.dumps({"text": text, "aspects": aspects}))
    span_path = tmp_path / "spans.jsonl"
    span_path.write_text("\n".join(span_rows))
    term_path = write_csv(tmp_path / "terms.csv", term_rows)
    model = sentiment_tf.train([span_path, term_path], init_from=source_directory, learning_rate=1e-3, dropout=0)
    metrics = model.evaluate(span_path)
    assert min(metrics["aspect_accuracy"], metrics["span_f1"], metrics["evidence_overlap"]) > 0.9
    assert model.evaluate(term_path)["aspect_accuracy"] == metrics["aspect_accuracy"]
    source_model = sentiment_tf.load(source_directory)
    assert (source_model.has_aspects, model.has_aspects) == (False, True)
    assert model.predict(list(TEXT_LEVELS)) == source_model.predict(list(TEXT_LEVELS))
