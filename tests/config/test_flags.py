"""Flagfiles and presets."""

import pytest

from sentiment_tf.config.flags import list_presets, parse_settings, read_preset
from sentiment_tf.config.schema import RunConfig
from sentiment_tf.training.configuration import resolve_config


def test_flagfile_parses_back_to_its_config(tmp_path):
    values = {"classes": ['"bad"', "good, but slow"], "data_repeats": [5e-5, 1 / 3], "lowercase": False, "l2": 1e-7}
    config = RunConfig.from_dict(["a.csv", "b.csv"], values)
    (tmp_path / "config.flags").write_text(config.to_flagfile())
    settings = parse_settings(f"--flagfile={tmp_path}/config.flags")
    assert RunConfig.from_dict(settings["data"].split(","), settings) == config


@pytest.mark.parametrize("name", list_presets())
def test_preset_resolves_to_its_values(name):
    settings = read_preset(name) | {"data": "sst"}
    actual = resolve_config(settings).to_dict()
    expected = RunConfig.from_dict((), settings).to_dict()
    assert all(actual[setting] == expected[setting] for setting in settings.keys() - {"data"})
