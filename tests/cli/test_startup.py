"""Process-wide settings of the commands."""

import importlib
import sys

import pytest

from sentiment_tf.cli.startup import _block_imports


def test_block_imports_is_temporary_and_keeps_loaded_modules(monkeypatch):
    monkeypatch.delitem(sys.modules, "colorsys", raising=False)
    with _block_imports(["colorsys", "pytest"]):
        assert importlib.import_module("pytest") is pytest
        with pytest.raises(ImportError):
            importlib.import_module("colorsys")
    assert importlib.import_module("colorsys").__name__ == "colorsys"
    assert sys.modules["pytest"] is pytest
