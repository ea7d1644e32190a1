"""The string primitives that the text rules are written in. Each has an exact form in ONNX Runtime.

`export/onnx/string_ops.py` converts them, and lists the forms of `tf.strings.regex_replace` that it accepts.
"""

from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

from sentiment_tf.ops.graph import compute_if
from sentiment_tf.ops.spans import find_true_indices

DELIMITER = b"\xff"  # Occurs in no valid UTF-8.
ANY_CHARACTER = "(?s:.)"


class Substrings(NamedTuple):
    """The non-empty substrings of a vector of strings, flattened in order."""

    values: tf.Tensor  # [substrings]
    row_indices: tf.Tensor  # [substrings] index of the source string
    column_indices: tf.Tensor  # [substrings] index within the source string


def split_into_matches(strings: tf.Tensor, pattern: str) -> Substrings:
    """Split `[rows]` strings into consecutive matches of `pattern`, which must cover each string.

    TensorFlow takes the first alternative that matches and ONNX Runtime the longest, so the two must be the same.
    A wildcard must be `ANY_CHARACTER` or a negated class, from which the ONNX export excludes its row separator.
    """
    return _split_on_delimiter(tf.strings.regex_replace(strings, pattern, rb"\0" + DELIMITER))


def split_on_characters(strings: tf.Tensor, character_class: str) -> Substrings:
    """Split `[rows]` strings at each character of `character_class`, such as `[-/]`."""
    return _split_on_delimiter(tf.strings.regex_replace(strings, character_class, DELIMITER))


def _split_on_delimiter(strings: tf.Tensor) -> Substrings:
    result = tf.raw_ops.StringSplit(input=strings, delimiter=DELIMITER)
    return Substrings(result.values, *tf.unstack(tf.cast(result.indices, tf.int32), 2, axis=1))


def join_rows(values: tf.Tensor, row_indices: tf.Tensor, row_count: tf.Tensor) -> tf.Tensor:
    """Concatenate `[substrings]` values into `[row_count]` strings. `row_indices` must be sorted."""
    return tf.ensure_shape(tf.strings.unsorted_segment_join(values, row_indices, row_count), [None])


def count_characters(strings: tf.Tensor) -> tf.Tensor:
    """Return each string's length in code points."""
    return tf.strings.length(strings, "UTF8_CHAR")


def is_match(strings: tf.Tensor, pattern: str) -> tf.Tensor:
    """Return whether `pattern` matches the whole of each string."""
    return tf.strings.regex_full_match(strings, pattern)


def has_match(strings: tf.Tensor, pattern: str) -> tf.Tensor:
    """Return whether `pattern` matches anywhere in each string."""
    return is_match(strings, f"(?s:.*)(?:{pattern})(?s:.*)")


def get_previous(mask: tf.Tensor) -> tf.Tensor:
    """Return `mask[i - 1]` at each index `i` of a vector, and False at the first."""
    return tf.pad(mask, [[1, 0]])[:-1]


def get_next(mask: tf.Tensor) -> tf.Tensor:
    """Return `mask[i + 1]` at each index `i` of a vector, and False at the last."""
    return tf.pad(mask, [[0, 1]])[1:]


def is_run_start(indices: tf.Tensor) -> tf.Tensor:
    """Return whether each of a vector of non-negative indices differs from the previous one."""
    return indices != tf.concat([[-1], indices], 0)[:-1]


def update_selected(values: tf.Tensor, mask: tf.Tensor, compute: Callable[[tf.Tensor], tf.Tensor]) -> tf.Tensor:
    """Replace the rows of `values` where `mask` is true by `compute(indices)`, which is skipped if there is none."""
    indices = find_true_indices(mask)
    return compute_if(
        tf.size(indices) > 0, lambda: tf.tensor_scatter_nd_update(values, indices[:, None], compute(indices)), values
    )


def transform_selected(strings: tf.Tensor, mask: tf.Tensor, transform: Callable[[tf.Tensor], tf.Tensor]) -> tf.Tensor:
    """Apply `transform`, from one vector of strings to another, to the `strings` where `mask` is true."""
    return update_selected(strings, mask, lambda indices: transform(tf.gather(strings, indices)))
