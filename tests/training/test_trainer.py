"""Training from scratch: learning, model selection and logs."""

import numpy as np
import pytest
from sklearn.metrics import log_loss
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator

import sentiment_tf
from sentiment_tf.model_format.metadata import read_model_metadata
from tests.conftest import TINY_MODEL_FLAGS
from tests.helpers.cli import get_cli_error
from tests.helpers.models import stack_probabilities
from tests.helpers.training import CONVERGED_FLAGS, OTHER_NETWORK_FLAGS, read_metrics, run_evaluate
from tests.helpers.treebank import parse_trees


@pytest.mark.parametrize("flags", [(), *OTHER_NETWORK_FLAGS, ("--model=tree_lstm",)], ids=str)
def test_model_learns_treebank_and_keeps_best_weights(train_tiny_model, treebank, flags):
    model_directory = train_tiny_model(*CONVERGED_FLAGS, *flags)
    metrics = read_metrics(model_directory)
    best_accuracy = max(entry["dev/accuracy"] for entry in metrics["history"])
    model = sentiment_tf.load(model_directory)
    assert model.evaluate(treebank, "dev")["root_accuracy"] == best_accuracy == metrics["best_dev_score"]
    assert model.evaluate(treebank)["root_accuracy"] >= 0.8  # The most frequent class has about 0.25.


def test_parser_learns_brackets(train_tiny_model, treebank):
    model_directory = train_tiny_model("--model=parser", "--optimizer=adam", "--learning_rate=0.005")
    assert run_evaluate(model_directory, treebank)["bracket_f1"] > 0.95
    assert "--parser" in get_cli_error("predict", f"--model_dir={model_directory}", "fine")


def test_best_by_loss_selects_lowest_dev_loss_and_patience_counts_from_it(train_tiny_model):
    metrics = read_metrics(train_tiny_model("--best_by=loss", "--learning_rate=1", "--epochs=50", "--patience=2"))
    assert metrics["best_step"] == min(metrics["history"], key=lambda entry: entry["dev/loss"])["step"]
    assert 2 <= (metrics["step"] - metrics["best_step"]) / metrics["steps_per_epoch"] < 3
    assert metrics["finished"]


def test_calibrate_fits_temperature_with_lowest_dev_loss(train_tiny_model, treebank):
    model_directory = train_tiny_model("--calibrate")
    temperature = read_model_metadata(model_directory).temperature
    trees = parse_trees(*(treebank / "dev.txt").read_text().splitlines())
    probabilities = stack_probabilities(sentiment_tf.load(model_directory).predict(trees))

    def compute_loss(temperature_factor):
        rescaled = probabilities ** (1 / temperature_factor)
        return log_loss([tree.label for tree in trees], rescaled / rescaled.sum(1, keepdims=True), labels=range(5))

    assert temperature != 1
    assert compute_loss(1) < min(compute_loss(0.9), compute_loss(1.1))


def test_nonfinite_loss_stops_run_before_saving(treebank, tmp_path):
    flags = [*TINY_MODEL_FLAGS, "--model=recursive", "--learning_rate=1e30"]
    assert "--learning_rate=1e+30" in get_cli_error("train", f"--data={treebank}", f"--model_dir={tmp_path}", *flags)
    assert not list(tmp_path.glob("*.npz"))


def test_tensorboard_logs_have_scalars_hyperparameters_and_embeddings(train_tiny_model):
    log_directory = train_tiny_model() / "logs"
    tags = set(EventAccumulator(str(log_directory)).Reload().Tags()["tensors"])
    assert tags >= {"train/loss", "train/accuracy", "train/trees_per_second", "train/gradient_norm"}
    assert tags >= {"dev/accuracy", "dev/confusion", "_hparams_/session_start_info"}
    word_count = len((log_directory / "words.tsv").read_text().splitlines())
    assert np.loadtxt(log_directory / "vectors.tsv").shape == (word_count, 12)
