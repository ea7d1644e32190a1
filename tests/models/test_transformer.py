"""Importing KerasHub. `tests/training/test_transformer.py` trains a transformer."""

import sys

import pytest

from sentiment_tf.errors import InputError, format_install_command
from sentiment_tf.models.transformer import load_pretrained_encoder


def test_missing_keras_hub_error_has_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "keras_hub", None)
    with pytest.raises(InputError) as error:
        load_pretrained_encoder("preset")
    assert format_install_command("transformer") in str(error.value)


def test_broken_keras_hub_error_has_cause(monkeypatch, tmp_path):
    (tmp_path / "keras_hub.py").write_text("import missing_dependency")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "keras_hub", raising=False)
    with pytest.raises(InputError, match="missing_dependency"):
        load_pretrained_encoder("preset")
