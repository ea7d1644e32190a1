"""Resuming and extending runs, and protecting a directory that holds another run."""

import contextlib
import errno
import itertools
import json
import os
import shutil
import signal

import numpy as np
import pytest

import sentiment_tf
from sentiment_tf.cli import startup
from sentiment_tf.config.flags import parse_settings
from sentiment_tf.model_format.metadata import read_run_metadata
from sentiment_tf.training import run_directory
from sentiment_tf.training.best_model import BestModelTracker
from sentiment_tf.training.configuration import resolve_config
from tests.conftest import TINY_MODEL_FLAGS
from tests.helpers.cli import get_cli_error, invoke_cli, run_cli
from tests.helpers.files import REPOSITORY_ROOT, snapshot_directory
from tests.helpers.models import assert_same_run
from tests.helpers.training import CONVERGED_FLAGS, POLAR_TEXTS, label_polar_texts, read_metrics

FIXTURE_DIRECTORY = REPOSITORY_ROOT / "tests" / "fixtures"


class SimulatedCrash(BaseException):
    """Ends a run between checkpoints, with no chance to save."""


@pytest.fixture
def finished_run(train_tiny_model, tmp_path):
    return shutil.copytree(train_tiny_model(), tmp_path / "finished run")


@pytest.fixture
def default_sigint_handler():
    """A shell starts a background job with SIGINT ignored."""
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous_handler)


def build_train_arguments(data, model_directory, *flags):
    return ["train", f"--data={data}", f"--model_dir={model_directory}", *TINY_MODEL_FLAGS, *flags]


@contextlib.contextmanager
def call_after_validation(validation_count, action):
    original = BestModelTracker.run_validation
    counter = itertools.count(1)

    def run_validation(tracker, training_metrics):
        original(tracker, training_metrics)
        if next(counter) == validation_count:
            action()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(BestModelTracker, "run_validation", run_validation)
        yield


def raise_crash():
    raise SimulatedCrash


def test_resume_after_sigint_and_crash_matches_uninterrupted_run(train_tiny_model, treebank, tmp_path):
    flags = ("--epochs=6", "--optimizer=adam", "--learning_rate=0.003", "--survival_prob=0.9", "--schedule=linear")
    flags += ("--average_epochs=2",)
    arguments = build_train_arguments(treebank, tmp_path, *flags)
    with call_after_validation(3, lambda: signal.raise_signal(signal.SIGINT)):
        assert invoke_cli(*arguments)[0] == 130
    metrics = read_metrics(tmp_path)
    assert (metrics["finished"], metrics["step"] // metrics["steps_per_epoch"], len(metrics["history"])) == (
        False,
        1,
        3,
    )
    with call_after_validation(4, raise_crash), pytest.raises(SimulatedCrash):
        invoke_cli(*arguments)
    assert read_metrics(tmp_path)["step"] == 3 * metrics["steps_per_epoch"]
    (tmp_path / ".state.npz.0.partial").write_text("left by SIGKILL")
    run_cli(*arguments)
    assert_same_run(tmp_path, train_tiny_model(*flags))
    assert not list(tmp_path.rglob("*.partial"))


def test_defer_interrupts_defers_only_first_signal(default_sigint_handler):
    with startup.defer_interrupts() as should_stop:
        assert not should_stop()
        signal.raise_signal(signal.SIGINT)
        assert should_stop()
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)


def test_stored_flagfile_with_more_epochs_extends_finished_run(finished_run, train_tiny_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flagfile = "--flagfile=finished run/config.flags"
    assert resolve_config(parse_settings(flagfile)) == read_run_metadata(finished_run).settings
    run_cli("train", flagfile, "--model_dir=finished run", *CONVERGED_FLAGS)
    assert_same_run(finished_run, train_tiny_model(*CONVERGED_FLAGS))


@pytest.mark.parametrize("name", ["treebank", "fine_tuning"])
def test_run_interrupted_in_format_3_matches_its_uninterrupted_run(name, treebank, tmp_path):
    """Commit 10d5f84 wrote both runs. Its fine-tuning run has a dev set of four rows and lower-cased class names."""
    fixture = FIXTURE_DIRECTORY / "interrupted_runs" / name
    source_directory = FIXTURE_DIRECTORY / "format_3" / "model"
    model_directory = shutil.copytree(fixture / "run", tmp_path / "run")
    if name == "treebank":
        settings = {"data": treebank, "embedding_size": 6, "epochs": 3, "optimizer": "adam", "learning_rate": 0.02}
        settings |= {"schedule": "linear", "average_epochs": 1, "evals_per_epoch": 2, "best_by": "loss"}
        settings |= {"data_weights": 0.33333333}
    else:
        settings = {"data": fixture / "reviews.csv", "init_from": source_directory, "learning_rate": 0.01}
        run_record = json.loads((model_directory / "run.json").read_text())
        run_record["settings"]["init_from"] = str(source_directory)
        (model_directory / "run.json").write_text(json.dumps(run_record))
    assert not run_directory.is_finished(model_directory)
    flags = [f"--{setting}={value}" for setting, value in settings.items()]
    run_cli("train", f"--model_dir={model_directory}", "--dropout=0", *flags)
    assert_same_run(model_directory, fixture / "uninterrupted", tolerance=1e-3)


@pytest.mark.parametrize("version", [1, 2])
def test_finished_run_in_earlier_format_trains_another_epoch(version, treebank, tmp_path):
    model_directory = shutil.copytree(FIXTURE_DIRECTORY / f"format_{version}" / "model", tmp_path / "model")
    initial_metrics = read_metrics(model_directory)
    fields = json.loads((model_directory / "model.json").read_text())
    fields["config"]["parser"] = "bundled"  # The fixture does not include the parser's original directory.
    (model_directory / "model.json").write_text(json.dumps(fields))
    settings = fields["config"] | {"data": treebank, "epochs": fields["config"]["epochs"] + 1}
    run_cli("train", f"--model_dir={model_directory}", *(f"--{name}={value}" for name, value in settings.items()))
    resumed_metrics = read_metrics(model_directory)
    assert resumed_metrics["history"][: len(initial_metrics["history"])] == initial_metrics["history"]
    assert resumed_metrics["step"] == initial_metrics["step"] + initial_metrics["steps_per_epoch"]
    assert resumed_metrics["history"][-1]["train/loss"] < initial_metrics["history"][0]["train/loss"]


def test_other_settings_or_data_are_rejected_and_change_nothing(finished_run, treebank):
    snapshot = snapshot_directory(finished_run)
    message = get_cli_error(*build_train_arguments(treebank, finished_run, "--task=binary"))
    assert "--task=fine, not --task=binary" in message
    assert "other data" in get_cli_error(*build_train_arguments(treebank / "dev.txt", finished_run))
    with run_directory.lock_directory(finished_run):
        assert "--model_dir" in get_cli_error(*build_train_arguments(treebank, finished_run))
    assert "--model_dir" in get_cli_error(*build_train_arguments(treebank, finished_run.parent))
    assert snapshot_directory(finished_run) == snapshot


def test_flipped_or_renamed_labels_are_other_data(tmp_path):
    def train_on_labels(*class_names):
        return sentiment_tf.train((POLAR_TEXTS, label_polar_texts(*class_names)), tmp_path, model="naive_bayes")

    assert train_on_labels("alpha", "beta").classes == ("alpha", "beta")
    for class_names in [("beta", "alpha"), ("negative", "positive")]:
        with pytest.raises(sentiment_tf.InputError, match="other data"):
            train_on_labels(*class_names)
    assert train_on_labels("alpha", "beta").classes == ("alpha", "beta")


def test_failed_write_keeps_saved_weights(finished_run, treebank, monkeypatch):
    expected_weights = (finished_run / "weights.npz").read_bytes()
    original_fsync = os.fsync

    def fail_for_large_file(descriptor):
        if os.fstat(descriptor).st_size > 4000:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        original_fsync(descriptor)

    monkeypatch.setattr(os, "fsync", fail_for_large_file)
    message = get_cli_error(*build_train_arguments(treebank, finished_run, "--epochs=5"))
    assert str(finished_run) in message
    assert os.strerror(errno.ENOSPC) in message
    assert (finished_run / "weights.npz").read_bytes() == expected_weights
    assert not list(finished_run.rglob("*.partial"))


def test_average_epochs_saves_moving_average_and_checkpoints_raw_weights(treebank, tmp_path, monkeypatch):
    epoch_kernels = []
    original_write_metrics = BestModelTracker.write_metrics

    def record_checkpoint(tracker, finished):
        original_write_metrics(tracker, finished)
        with np.load(tmp_path / "state.npz") as state:
            epoch_kernels.append(state["head.kernel"])

    monkeypatch.setattr(BestModelTracker, "write_metrics", record_checkpoint)
    run_cli(*build_train_arguments(treebank, tmp_path, "--evals_per_epoch=1", "--best_by=loss", "--average_epochs=2"))
    first, second, third = epoch_kernels[:3]
    assert read_metrics(tmp_path)["best_step"] == read_metrics(tmp_path)["step"]
    with np.load(tmp_path / "weights.npz") as weights:
        np.testing.assert_allclose(weights["head.kernel"], (first + second) / 4 + third / 2, atol=1e-6)
