"""The defaults and checks that depend on the starting model."""

import pytest

from sentiment_tf.errors import InputError
from sentiment_tf.model_format.metadata import read_model_metadata
from sentiment_tf.paths import BUNDLED_MODEL_DIRECTORY
from sentiment_tf.training.configuration import resolve_config

FINE_TUNING = {"data": "sst", "init_from": "bundled"}


def test_fine_tuning_inherits_architecture_and_uses_its_preset():
    config = resolve_config(FINE_TUNING | {"dropout": 0.1})
    assert config.model_config == read_model_metadata(BUNDLED_MODEL_DIRECTORY).model_config
    assert (config.training_config.optimizer, config.training_config.dropout) == ("adam", 0.1)


def test_explicit_dev_fraction_is_always_held_out():
    assert resolve_config(FINE_TUNING).data_config.min_dev_size > 0
    assert resolve_config(FINE_TUNING | {"dev_fraction": 0.1}).data_config.min_dev_size == 0


def test_paths_become_absolute(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a,b.txt").touch()
    config = resolve_config({"data": "a,b.txt", "teacher": "bundled", "unlabelled": "~/a,b.txt"})
    assert config.data == config.training_config.unlabelled == (f"{tmp_path}/a,b.txt",)


@pytest.mark.parametrize(
    ("settings", "expected_settings"),
    [
        ({}, {"data"}),
        ({"data": "missing.csv"}, {"data"}),
        (FINE_TUNING | {"model": "gru"}, {"model"}),
        (FINE_TUNING | {"lowercase": False}, {"lowercase"}),
        ({"data": "sst", "model": "gru", "teacher": "bundled"}, {"teacher", "model"}),
        ({"data": "sst", "teacher": "bundled,bundled", "unlabelled": __file__}, {"unlabelled", "teacher"}),
        ({"data": "sst", "balance": "0,1"}, {"balance"}),
    ],
)
def test_resolve_config_rejects_conflicts(settings, expected_settings):
    with pytest.raises(InputError) as error:
        resolve_config(settings)
    assert set(error.value.settings) == expected_settings
