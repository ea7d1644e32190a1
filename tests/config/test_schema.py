"""Conversion and validation of settings."""

import json

import numpy as np
import pytest

from sentiment_tf.config.schema import RunConfig
from sentiment_tf.errors import InputError


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("data_repeats", "0.00005", (5e-5,)),
        ("data_repeats", "5e-05, 2", (5e-5, 2.0)),
        ("data_weights", np.array([1, 2]), (1.0, 2.0)),
        ("balance", 0.5, (0.5,)),
        ("classes", "bad, good", ("bad", "good")),
        ("classes", 'bad,"good, but slow"', ("bad", "good, but slow")),
        ("classes", [1, 0], ("1", "0")),
        ("classes", "", ()),
        ("teacher", "bundled,runs/a", ("bundled", "runs/a")),
        ("text_column", ["title", 2], "title,2"),
        ("epochs", np.int64(3), 3),
    ],
    ids=str,
)
def test_run_config_converts_value_and_survives_json(name, value, expected):
    config = RunConfig.from_dict((), {name: value})
    assert config.to_dict()[name] == expected
    assert RunConfig.from_dict((), json.loads(json.dumps(config.to_dict()))) == config


@pytest.mark.parametrize(
    ("values", "expected_settings"),
    [
        ({"dropout": 2}, ("dropout",)),
        ({"learning_rate": float("nan")}, ("learning_rate",)),
        ({"epochs": "two"}, ("epochs",)),
        ({"optimizer": "sgd"}, ("optimizer",)),
        ({"data_weights": "1,x"}, ("data_weights",)),
        ({"data_weights": -1}, ("data_weights",)),
        ({"data_repeats": [0, 0]}, ("data_repeats",)),
        ({"model": "gru", "attention": True}, ("attention", "model")),
        ({"model": "transformer"}, ("model", "encoder")),
        ({"english_only": True}, ("english_only", "embedder")),
        ({"unlabelled": "texts.txt"}, ("unlabelled", "teacher")),
    ],
    ids=str,
)
def test_run_config_rejects_invalid_values(values, expected_settings):
    with pytest.raises(InputError) as error:
        RunConfig.from_dict((), values)
    assert error.value.settings == expected_settings
