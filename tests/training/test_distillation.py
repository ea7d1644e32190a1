"""Distillation from teachers on unlabelled text."""

import numpy as np
import pytest

import sentiment_tf
from sentiment_tf.training import distillation
from sentiment_tf.training.configuration import resolve_config
from sentiment_tf.training.dataset import load_training_data
from tests.helpers.models import stack_probabilities
from tests.helpers.training import CONVERGED_FLAGS
from tests.helpers.treebank import parse_trees


def build_distillation(settings):
    config = resolve_config(settings)
    return distillation.Distillation(config, load_training_data(config, config.data, None), None)


def test_student_learns_words_from_unlabelled_text(treebank, tmp_path):
    adjectives = ("red", "old", "big", "new")
    nouns = [f"{adjective} {noun}" for adjective in adjectives for noun in ("car", "hat", "room", "cup", "bag")]
    unlabelled_path = tmp_path / "unlabelled.txt"
    words = ("magnificent", "horrendous")
    unlabelled_path.write_text("\n".join(f"The {noun} is {word}." for noun in nouns for word in words))
    settings = {"embedding_size": 12, "epochs": 6, "learning_rate": 0.1, "dropout": 0.1}
    student = sentiment_tf.train(treebank, teacher="bundled", unlabelled=unlabelled_path, **settings)
    positive, negative = student.predict([f"The plot is {word}." for word in words])
    assert positive["score"] > 0.2 > -0.2 > negative["score"]


def test_each_teacher_labels_its_own_file_once_without_test_sentences(
    train_tiny_model, treebank, tmp_path, monkeypatch
):
    teacher_directory = train_tiny_model(*CONVERGED_FLAGS)
    inverted_teacher = sentiment_tf.load(teacher_directory)
    for weight in inverted_teacher.predictor.network.head.weights:
        weight.assign(weight.numpy()[..., ::-1])
    inverted_teacher.save_folder(tmp_path / "inverted")
    [test_tree] = parse_trees((treebank / "test.txt").read_text().splitlines()[0])
    (tmp_path / "first.txt").write_text(f"{' '.join(test_tree.tokens).upper()}\nThe car is superb.\n")
    (tmp_path / "second.txt").write_text("The hat is superb.\n")
    settings = {"data": str(treebank), "teacher": [teacher_directory, tmp_path / "inverted"], "teacher_weight": 0}
    settings["unlabelled"] = [tmp_path / "first.txt", tmp_path / "second.txt"]
    teachers = build_distillation(settings)
    assert [sentence.tokens[1] for sentence in teachers.sentences] == ["car", "hat"]
    probabilities = [targets.text for targets in teachers.compute_soft_targets() if targets]
    expected = stack_probabilities(sentiment_tf.load(teacher_directory).predict(teachers.sentences))
    np.testing.assert_allclose(probabilities, [expected[0], expected[1, ::-1]], atol=1e-3)
    assert np.abs(expected[1] - expected[1, ::-1]).max() > 0.1

    monkeypatch.delattr(distillation, "load_network")  # The second call reads only the cache.
    assert [targets.text.tolist() for targets in build_distillation(settings).compute_soft_targets()[-2:]] == [
        row.tolist() for row in probabilities
    ]


def test_teacher_with_other_classes_is_rejected(treebank):
    with pytest.raises(sentiment_tf.InputError) as error:
        build_distillation({"data": str(treebank), "teacher": "bundled", "task": "binary"})
    assert error.value.settings == ("teacher", "init_from")
