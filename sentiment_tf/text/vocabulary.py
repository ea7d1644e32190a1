"""Lookup of tokens in a vocabulary, with unknown compounds split into their parts."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import tensorflow as tf

from sentiment_tf.ops.spans import find_true_indices
from sentiment_tf.text.strings import split_on_characters, update_selected

UNKNOWN = ""  # Row 0. No token is empty.
COMPOUND_PARTS = 4
# The variation selector and the skin tones separate an emoji from its modifier.
SEPARATORS = "[/_.' \u00a0\ufe0f\U0001f3fb-\U0001f3ff-]"


class TokenIds(NamedTuple):
    """The vocabulary rows of a batch's tokens, stored once for each unique token."""

    ids: tf.Tensor  # [unique tokens, parts] padded with zeros; a row of zeros is an unknown word
    inverse_indices: tf.Tensor  # [tokens] row of `ids`
    language_scores: tf.Tensor | None = None  # [unique tokens] positive for English, negative for another language


def normalize_tokens(tokens: tf.Tensor, lowercase: bool) -> tf.Tensor:
    """Return `[tokens]` strings as a vocabulary stores them, with one spelling for every dash."""
    tokens = tf.where(tokens == "-", "--", tokens)
    if not lowercase:
        return tokens
    # Unicode casing follows the locale, so the letters on which Turkish and Lithuanian differ are replaced first.
    for capital in "İÌÍĨ":
        tokens = tf.strings.regex_replace(tokens, capital, capital.lower())
    return tf.strings.lower(tf.strings.lower(tokens), encoding="utf-8")


def build_lookup_table(rows: Mapping[str, int]) -> tf.lookup.StaticHashTable:
    """Return a table from strings to int32 rows, with 0 for a missing key."""
    keys = tf.constant(list(rows), tf.string)
    values = tf.constant(list(rows.values()), tf.int32)
    return tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys, values), default_value=0)


def build_token_index(entries: Sequence[str]) -> dict[str, int]:
    """Return the row of every token. An entry with tabs lists several tokens that share a row."""
    return {token: row for row, entry in enumerate(entries) for token in entry.split("\t")}


class Vocabulary(tf.Module):
    """Maps tokens to rows. With `compounds`, an unknown `well-acted` gets the rows of `well` and `acted`."""

    def __init__(self, entries: Sequence[str], lowercase: bool, compounds: bool = True) -> None:
        super().__init__()
        self.lowercase = lowercase
        self._compounds = compounds
        self._table = build_lookup_table(build_token_index(entries))

    def compute_keys(self, tokens: tf.Tensor) -> tf.Tensor:
        """Return the lookup keys of `[tokens]` strings."""
        return normalize_tokens(tokens, self.lowercase)

    def lookup_rows(self, tokens: tf.Tensor) -> tf.Tensor:
        """Return the row of each of `[tokens]` strings, or 0 if it is unknown."""
        return self._table.lookup(self.compute_keys(tokens))

    def __call__(self, unique_tokens: tf.Tensor, inverse_indices: tf.Tensor, sentence_starts: tf.Tensor) -> TokenIds:
        """Look up the tokens `unique_tokens[inverse_indices]`, whose sentences begin at `sentence_starts`."""
        keys = self.compute_keys(unique_tokens)
        rows = self._table.lookup(keys)
        if not self._compounds:
            return TokenIds(rows[:, None], inverse_indices)
        ids = self._expand_compounds(keys, rows)
        # Unused columns are dropped, since a corpus with one column is embedded by a single gather.
        width = tf.maximum(tf.reduce_max(tf.minimum(ids, 1) * tf.range(1, COMPOUND_PARTS + 1)), 1)
        return TokenIds(ids[:, :width], inverse_indices)

    def _expand_compounds(self, keys: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
        """Return `[keys, COMPOUND_PARTS]` ids: a key's row, or the rows of its first parts where `rows` is 0."""

        def lookup_parts(indices: tf.Tensor) -> tf.Tensor:
            substrings = split_on_characters(tf.gather(keys, indices), SEPARATORS)
            kept_indices = find_true_indices(substrings.column_indices < COMPOUND_PARTS)
            cells = tf.gather(tf.stack([substrings.row_indices, substrings.column_indices], 1), kept_indices)
            part_rows = self._table.lookup(tf.gather(substrings.values, kept_indices))
            return tf.tensor_scatter_nd_update(tf.zeros([tf.size(indices), COMPOUND_PARTS], tf.int32), cells, part_rows)

        return update_selected(tf.pad(rows[:, None], [[0, 0], [0, COMPOUND_PARTS - 1]]), rows == 0, lookup_parts)
