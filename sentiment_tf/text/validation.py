"""The checks that reject a text before it is tokenized."""

import tensorflow as tf

from sentiment_tf import limits
from sentiment_tf.text.strings import count_characters, is_match

_VALID_UTF8 = r"[\x00-\x{D7FF}\x{E000}-\x{10FFFF}]*"  # RE2's `.` would accept surrogates and overlong encodings.


def validate_texts(texts: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Return `[texts]` strings with each rejected one emptied, and an error message or "" for each."""
    is_valid = is_match(texts, _VALID_UTF8)
    texts = tf.strings.regex_replace(tf.where(is_valid, texts, ""), r"\x00", " ")
    is_too_long = count_characters(texts) > limits.MAX_TEXT_CHARACTERS
    errors = tf.where(is_too_long, limits.TEXT_TOO_LONG_MESSAGE, tf.where(is_valid, "", limits.INVALID_UTF8_MESSAGE))
    return tf.where(is_too_long, "", texts), errors
