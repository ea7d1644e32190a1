"""Input size limits. `docs/data.md` states them for users."""

import re
from typing import NamedTuple

from sentiment_tf.errors import Setting, format_message

MAX_TEXT_CHARACTERS = 200_000
MAX_LINE_CHARACTERS = 10_000_000
MAX_TREE_LEAVES = 5_000  # A binary tree is never deeper than it has leaves, so this bounds depth too.
MAX_CLASSES = 100

# A longer sentence is not rejected but split into equal segments, which keeps parsing time linear in the text length.
MAX_SENTENCE_TOKENS = 100

TEXT_TOO_LONG_MESSAGE = f"a text may have at most {MAX_TEXT_CHARACTERS:,} characters"
INVALID_UTF8_MESSAGE = "a text must be valid UTF-8"


class RequestLimits(NamedTuple):
    """The HTTP server's limits. `docs/serving.md` states them for users."""

    max_body_bytes: int = 4 * 2**20
    max_texts: int = 1_000
    max_queue_bytes: int = 16 * 2**20
    body_timeout_seconds: float = 30


_SURROGATE = re.compile("[\ud800-\udfff]")  # What a byte that can't be decoded becomes.


class OversizedLine(str):
    """The placeholder for a line of more than `MAX_LINE_CHARACTERS`."""


def find_text_error(text: str) -> str:
    """Return why a line or a text of a file can't be used, or an empty string."""
    if type(text) is OversizedLine:
        return f"a line may have at most {MAX_LINE_CHARACTERS:,} characters"
    if text.isascii() or not _SURROGATE.search(text):  # `isascii` takes constant time.
        return ""
    return format_message(
        t"it is not text in the expected encoding; pass {Setting('encoding')}, such as cp1252 or cp932"
    )
