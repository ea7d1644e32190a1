"""Replacement of the characters in users' text that a terminal or a browser would act on."""

import re

# Control characters except tab and line feed, bidirectional overrides and lone surrogates.
_UNSAFE_CHARACTERS = "\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff"
_UNSAFE_IN_MULTILINE_TEXT = re.compile(f"[{_UNSAFE_CHARACTERS}]")
_UNSAFE_IN_LINE = re.compile(f"[{_UNSAFE_CHARACTERS}\t\n\u2028\u2029]")


def sanitize_text(text: str, *, multiline: bool = False) -> str:
    """Replace each unsafe character by one space, so offsets into `text` stay valid.

    Tabs and line breaks are replaced too, unless `multiline` is true.
    """
    if text.isprintable():
        return text
    return (_UNSAFE_IN_MULTILINE_TEXT if multiline else _UNSAFE_IN_LINE).sub(" ", text)
