"""`sentiment_tf.train`, and the library's effect on its host program."""

import copy
import os
import random
import subprocess
import sys
import types

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import sentiment_tf
from tests.helpers.cli import get_cli_error, run_cli
from tests.helpers.files import REPOSITORY_ROOT
from tests.helpers.models import assert_same_run, stack_probabilities
from tests.helpers.training import CONVERGED_FLAGS, POLAR_TEXTS, label_polar_texts, run_evaluate

LABELS = label_polar_texts("bad", "good")
TINY_MODEL_SETTINGS = {"embedding_size": 12, "epochs": 3, "learning_rate": 0.1, "dropout": 0.1, "evals_per_epoch": 2}


def test_train_matches_command_and_preserves_global_generators(train_tiny_model, treebank, tmp_path):
    import tensorflow as tf

    def seed_generators():
        random.seed(7)
        np.random.seed(7)
        tf.random.set_seed(7)

    def draw_numbers():
        return random.random(), np.random.random(), float(tf.random.uniform([]))

    seed_generators()
    expected_numbers = draw_numbers()
    seed_generators()
    model = sentiment_tf.train(treebank, tmp_path, **TINY_MODEL_SETTINGS)
    assert draw_numbers() == expected_numbers
    assert_same_run(tmp_path, train_tiny_model())
    assert model.evaluate(treebank) == run_evaluate(tmp_path, treebank)


def test_train_with_host_intra_op_threads_matches_command(train_tiny_model, treebank, tmp_path, monkeypatch):
    expected_directory = train_tiny_model()
    monkeypatch.setattr("sentiment_tf.training.step.has_intra_op_threads", lambda: True)
    sentiment_tf.train(treebank, tmp_path, **TINY_MODEL_SETTINGS)
    assert_same_run(tmp_path, expected_directory, tolerance=1e-4)


def test_data_frames_give_same_results_as_lists(train_tiny_model, capsys, monkeypatch):
    source_directory = train_tiny_model(*CONVERGED_FLAGS)
    monkeypatch.setitem(sys.modules, "ipykernel", types.ModuleType("ipykernel"))
    frame = pl.DataFrame({"review": POLAR_TEXTS, "label": LABELS})
    model = sentiment_tf.train(frame, init_from=source_directory, epochs=1)
    assert "step/s" in capsys.readouterr().err  # A notebook gets a progress bar.
    assert model.classes == ("bad", "good")
    expected = model.evaluate((POLAR_TEXTS, LABELS))
    assert expected["root_accuracy"] == 1
    columns = {"id": range(len(LABELS)), "text": POLAR_TEXTS, "label": LABELS}
    for frame in (pd.DataFrame(columns), pl.DataFrame(columns), pa.table(columns)):
        assert model.evaluate(frame) == expected
        assert model.predict(frame) == model.predict(frame["text"]) == model.predict(POLAR_TEXTS)


@pytest.mark.parametrize(
    ("settings", "expected_text"),
    [
        ({"dropout": 2}, "`dropout`"),
        ({"epoch": 2}, "'epochs'"),
        ({"init_from": "bundled", "model": "gru"}, "model='gru'"),
        ({"model_dir": "bundled"}, "model_dir='bundled'"),
        ({"preset": "tree"}, "`preset`"),
    ],
    ids=str,
)
def test_train_errors_name_keywords(settings, expected_text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(sentiment_tf.InputError) as error:
        sentiment_tf.train((POLAR_TEXTS, LABELS), **settings)
    assert expected_text in str(error.value)
    assert "--" not in str(error.value)
    assert not list(tmp_path.iterdir())


def test_custom_cell_trains_and_is_imported_only_on_request(treebank, tmp_path, monkeypatch):
    import tensorflow as tf

    monkeypatch.syspath_prepend(REPOSITORY_ROOT / "examples")
    from gated_cell import GatedCell

    cell = GatedCell(12)
    model_directory = tmp_path / "runs" / "gated"
    model = sentiment_tf.train(treebank, model_directory, cell=cell, **TINY_MODEL_SETTINGS | {"epochs": 12})
    assert not cell.built
    assert model.evaluate(treebank)["root_accuracy"] >= 0.8
    expected = stack_probabilities(copy.deepcopy(model).predict(POLAR_TEXTS))

    del sys.modules["gated_cell"]
    cell_flag = "--cell=gated_cell:GatedCell"
    export_arguments = ["export", f"--model_dir={model_directory}", f"--export_dir={tmp_path}/export"]
    report_arguments = ["report", f"--runs_dir={tmp_path}/runs"]
    for arguments in (["predict", f"--model_dir={model_directory}", "fine"], export_arguments, report_arguments):
        assert cell_flag in get_cli_error(*arguments)
    assert "gated_cell" not in sys.modules
    assert "| gated |" in run_cli(*report_arguments, cell_flag)
    run_cli(*export_arguments, cell_flag)
    saved_model = tf.saved_model.load(tmp_path / "export")
    outputs = saved_model.signatures["serving_default"](text=tf.constant(POLAR_TEXTS))
    np.testing.assert_allclose(outputs["probabilities"], expected, atol=1e-4)


def test_library_keeps_host_flags_and_threads_and_ignores_locale():
    script = (
        "from absl import flags; flags.DEFINE_integer('batch_size', 1, 'The same name as a setting.')\n"
        "import sys, sentiment_tf, sentiment_tf.cli.flags\n"
        "assert 'tensorflow' not in sys.modules\n"
        "model = sentiment_tf.train((['TI\\xc9', 'fine'] * 2, [0, 1] * 2), model='naive_bayes', dev_fraction=0.5,"
        " min_dev_size=9)\n"
        "assert 'ti\\xe9' in model.predictor.network.model_spec.load_vocabulary()\n"
        "from tensorflow.config import threading\n"
        "assert threading.get_intra_op_parallelism_threads() == threading.get_inter_op_parallelism_threads() == 0"
    )
    environment = os.environ | {"LANG": "tr_TR.UTF-8", "LC_ALL": "tr_TR.UTF-8"}
    subprocess.run([sys.executable, "-c", script], check=True, cwd=REPOSITORY_ROOT, env=environment)
