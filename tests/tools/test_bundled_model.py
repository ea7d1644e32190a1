"""The bundled model's whole recipe, on a tiny synthetic data set with a tiny random teacher."""

import gzip
import json
import os
import random
import string

import numpy as np
import pytest

import sentiment_tf
from tests.helpers.files import REPOSITORY_ROOT
from tests.helpers.treebank import ADJECTIVES, NOUNS, write_treebank
from tools.bundled_model import __main__ as recipe
from tools.bundled_model.corpora import HeldOutTexts
from tools.bundled_model.parsing import ParsedRows
from tools.bundled_model.sources import (
    ASPECT_CORPORA,
    TEXT_CORPORA,
    get_expert_label_path,
    get_label_path,
    list_files,
    read_rows,
    write_labels,
)
from tools.bundled_model.targets import build_text_targets

POLARITIES = ("negative", "negative", "neutral", "positive", "positive")
TEACHER_PYTHON = os.environ.get("TEACHER_PYTHON")
HELD_OUT_TEXT = "The cast was not superb"
SAMPLE_RECORD = {
    "text": "Our plot was superb",
    "probabilities": [0, 0, 0, 0.2, 0.8],
    "aspects": [{"start": 4, "end": 8, "label": "positive"}],
}


def write_encoder(directory):
    """Write a one-layer RoBERTa with a token for each character. Its weights are missing, and so are initialized."""
    symbols = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", "Ġ", *string.printable.strip()]
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    directory.mkdir()
    (directory / "config.json").write_text(json.dumps({"model_type": "roberta", "vocab_size": len(symbols), **sizes}))
    (directory / "vocab.json").write_text(json.dumps({symbol: index for index, symbol in enumerate(symbols)}))
    (directory / "merges.txt").write_text("#version: 0.2\n")
    (directory / "model.safetensors").write_bytes((2).to_bytes(8, "little") + b"{}")


def generate_row(corpus_name, split, rng):
    noun = rng.choice(NOUNS)
    adjective, class_index = rng.choice(list(ADJECTIVES.items()))
    text = f"The {noun} {'was' if split == 'train' else 'seemed'} {adjective}."
    if corpus_name in ASPECT_CORPORA:
        return {"text": text, "aspects": [{"start": 0, "end": 4 + len(noun), "label": POLARITIES[class_index]}]}
    if corpus_name.endswith("reviews"):
        return {"text": text, "stars": class_index + 1}
    return {"text": text, "label": POLARITIES[class_index]}


def write_gzip(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress("".join(f"{line}\n" for line in lines).encode()))


def read_modification_times(directory):
    return {path: path.stat().st_mtime_ns for path in directory.rglob("*")}


@pytest.fixture(scope="module")
def data_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("data")
    rng = random.Random(0)
    (directory / "sst").mkdir()
    write_treebank(directory / "sst", sizes=(30, 10, 10))
    for name in TEXT_CORPORA | ASPECT_CORPORA:
        for split in ("train", "dev"):
            rows = (generate_row(name, split, rng) for _ in range(30))
            write_gzip(directory / "corpora" / name / f"{split}.jsonl.gz", map(json.dumps, rows))
    write_gzip(directory / "corpora" / "app_reviews" / "test.jsonl.gz", [json.dumps({"text": HELD_OUT_TEXT})])
    pool_lines = [f"app_reviews\tOur {noun} was {adjective}" for noun in NOUNS for adjective in ADJECTIVES]
    write_gzip(directory / "pool" / "texts_00.tsv.gz", [*pool_lines, "business_news\tProfit rose"])
    write_gzip(directory / "pool" / "labelled_sample.jsonl.gz", [json.dumps(SAMPLE_RECORD)])
    vector_rng = np.random.default_rng(0)
    words = ["the", "was", "seemed", *NOUNS, *ADJECTIVES]
    lines = (f"{word} {' '.join(map(str, vector_rng.normal(0, 0.5, 16).round(3)))}\n" for word in words)
    (directory / "vectors.txt").write_text("".join(lines))
    return directory


def test_held_out_texts_match_without_case_or_punctuation(data_directory):
    held_out = HeldOutTexts(data_directory)
    assert held_out.has_overlap(f"{HELD_OUT_TEXT.upper()} !")
    assert not held_out.has_overlap("The cast was not dull")


@pytest.mark.parametrize(
    ("expert_labels", "expected"),
    [
        (None, [[0.2, 0.8, 0, 0, 0], [0, 1, 0, 0, 0]]),
        ([[0, 0, 1, 0, 0], [1, 0, 0, 0, 0]], [[0, 0.5, 0.5, 0, 0], [0.5, 0.5, 0, 0, 0]]),
    ],
)
def test_gold_label_shares_its_weight_with_the_best_teacher_that_labelled_the_row(tmp_path, expert_labels, expected):
    path = tmp_path / "texts" / "film_reviews.train.00.jsonl"
    path.parent.mkdir()
    path.write_text(2 * (json.dumps({"text": "Dull", "classes": [1]}) + "\n"))
    write_labels(path, np.array([[0.4, 0.6, 0, 0, 0], [0] * 5]), np.zeros((0, 3)), np.zeros((0, 3)))
    if expert_labels:
        get_expert_label_path(path).parent.mkdir()
        np.save(get_expert_label_path(path), np.float32(expert_labels))
    ones = np.ones(2, int)
    trees = ParsedRows(np.frombuffer(b"Dull", np.uint8), 0 * ones, [[0, 4]] * 2, ones, np.array([[0, 1]] * 2), ones)

    targets = build_text_targets(path, trees, {})

    mixed_targets = targets.label_weights + targets.soft_targets
    np.testing.assert_allclose(mixed_targets / mixed_targets[1].sum(), expected, 1e-6)


@pytest.mark.skipif(not TEACHER_PYTHON, reason="set TEACHER_PYTHON to an environment for tools/bundled_model")
def test_recipe_builds_a_model_that_learns_and_resumes_with_missing_labels(data_directory, tmp_path, monkeypatch):
    from tools.bundled_model import student

    monkeypatch.chdir(REPOSITORY_ROOT)
    monkeypatch.setattr(
        student, "SETTINGS", student.SETTINGS | {"hidden_size": 16, "context_size": 4, "least_count": 2}
    )
    write_encoder(tmp_path / "encoder")
    work_directory = tmp_path / "work"
    arguments = [
        *(f"--data={data_directory}", f"--vectors={data_directory}/vectors.txt", f"--work_dir={work_directory}"),
        *(f"--encoder={tmp_path}/encoder", f"--teacher_python={TEACHER_PYTHON}", f"--export_dir={tmp_path}/model"),
        *("--epochs=1", "--aspect_epochs=0.4", "--batch_size=32", "--batch_tokens=6144", "--jobs=1"),
    ]
    cpu_arguments = ["@tools/bundled_model/cpu.args", *arguments, f"--expert_encoder={tmp_path}/encoder"]
    recipe.build_model(cpu_arguments)

    for path in list_files(work_directory, "train"):
        rows = read_rows(path)
        with np.load(get_label_path(path)) as labels:
            assert labels["probabilities"].any(1).tolist() == ["classes" not in row for row in rows]
            assert (SAMPLE_RECORD["text"] in [row["text"] for row in rows]) == path.name.startswith("sample")
    with np.load(work_directory / "labels" / "sample.train.00.npz") as labels:
        assert labels["probabilities"].tolist() == [[0, 0, 0, 51, 204]]
        assert labels["aspects"].tolist() == [[0], [4], [8]]
    expert_labels = np.load(work_directory / "expert_labels" / "finance_tweets.train.00.npy")
    np.testing.assert_allclose(expert_labels.sum(1), [1] * 30, 1e-5)
    model = sentiment_tf.load(tmp_path / "model")
    texts = ["The plot seemed awful.", "The plot seemed superb."]
    negative, positive = model.aspects(texts, terms=[["plot"], ["plot"]])
    assert negative["score"] < 0 < positive["score"]
    assert negative["aspects"][0]["score"] < positive["aspects"][0]["score"]

    # The student resumes as any run does, which tests/training/test_resume.py covers.
    monkeypatch.setattr(student, "run_student_stage", lambda *_: work_directory / "student_with_aspects")
    finished_times = read_modification_times(work_directory)
    recipe.build_model([*cpu_arguments, f"--export_dir={tmp_path}/resumed"])
    assert read_modification_times(work_directory) == finished_times

    gold_label_path = work_directory / "labels" / "finance_tweets.train.00.npz"
    gold_label_path.unlink()
    recipe.build_model([*arguments, f"--export_dir={tmp_path}/labelled"])  # By default, the teacher labels gold rows.
    changed_entries = read_modification_times(work_directory).items() ^ finished_times.items()
    assert {path for path, _ in changed_entries} == {gold_label_path, gold_label_path.parent}
    with np.load(gold_label_path) as labels:
        np.testing.assert_allclose(labels["probabilities"].sum(1), [255] * 30, atol=2)
