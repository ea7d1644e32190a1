"""The replacement of control characters."""

import pytest

from sentiment_tf.escaping import sanitize_text


@pytest.mark.parametrize("multiline", [False, True])
def test_sanitize_text_replaces_each_unsafe_character_by_one_space(multiline):
    assert sanitize_text("a\x00\r\x1b\x7f\x9b\u202e\u2066\ud800b", multiline=multiline) == "a" + " " * 8 + "b"


def test_sanitize_text_keeps_tabs_and_line_breaks_only_if_multiline():
    text = "a\tb\nc\u2028d"
    assert sanitize_text(text) == "a b c d"
    assert sanitize_text(text, multiline=True) == text


def test_sanitize_text_keeps_joiners_and_other_scripts():
    text = "👩\u200d🍳 café\u00a0שלום\u200f"
    assert sanitize_text(text) == text
