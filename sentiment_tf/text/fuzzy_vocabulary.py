"""A vocabulary that maps unknown tokens to known ones: repeated letters, typos, numbers, hashtags and names."""

import functools
import re
from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from sentiment_tf.ops.spans import count_values
from sentiment_tf.text.language import compute_language_scores
from sentiment_tf.text.strings import (
    ANY_CHARACTER,
    count_characters,
    get_previous,
    is_match,
    join_rows,
    split_into_matches,
    transform_selected,
    update_selected,
)
from sentiment_tf.text.vocabulary import COMPOUND_PARTS, TokenIds, Vocabulary, build_lookup_table

NAME_ENTRY = "<name>"  # Starts the entry that lists every proper name, so that all share one embedding.

# Rows are frequency ranks, so these limits select the most frequent words.
_MAX_COLLAPSED_ROW = 20_000
_MAX_CORRECTION_ROW = 8_000
_MIN_TYPO_LENGTH = 5
_MAX_TYPO_LENGTH = 16
_MAX_HASHTAG_LENGTH = 28
_MAX_HASHTAG_WORD_LENGTH = 13
_INFINITE_COST = 1e4

_PLACEHOLDERS = {r"^@\w.*$": "@user", r"^(?:https?://|www\.).*$": "http"}
_EMOJI_MODIFIER = r"[\x{FE0F}\x{1F3FB}-\x{1F3FF}]"
_MAX_PUNCTUATION_RUN = 3


@functools.lru_cache(maxsize=2)  # Fine-tuning builds one vocabulary several times.
def _build_spelling_indices(words: tuple[str, ...]) -> tuple[dict[str, int], dict[str, int]]:
    """Return rows by collapsed key, which is a word without repeated letters, and by that key less one letter."""
    collapsed_rows: dict[str, int] = {}
    deletion_rows: dict[str, int] = {}
    for row, word in enumerate(words):
        if word.isascii() and word.isalpha():
            collapsed_rows.setdefault(re.sub(r"(.)\1+", r"\1", word), row)
    for key, row in collapsed_rows.items():
        if row < _MAX_CORRECTION_ROW and len(key) >= _MIN_TYPO_LENGTH:
            for index in range(1, len(key)):  # The first letter is seldom mistyped.
                deletion_rows.setdefault(key[:index] + key[index + 1 :], row)
    return collapsed_rows or {"": 0}, deletion_rows or {"": 0}


def _gather_characters(words: tf.Tensor, index_patterns: np.ndarray, max_length: int) -> tf.Tensor:
    """Return `[words, patterns]` strings: each word's characters at each row of `[patterns, n]` indices.

    The index `max_length` selects no character.
    """
    characters = split_into_matches(words, ANY_CHARACTER)
    cells = tf.stack([characters.row_indices, characters.column_indices], 1)
    grid = tf.scatter_nd(cells, tf.range(1, tf.size(characters.values) + 1), [tf.size(words), max_length + 1])
    indices = tf.gather(grid, index_patterns.astype(np.int32), axis=1)
    return tf.strings.reduce_join(tf.gather(tf.concat([[""], characters.values], 0), indices), axis=2)


def _remove_emphasis(keys: tf.Tensor) -> tf.Tensor:
    """Remove emoji modifiers, and shorten a leading run of `!` and `?` to `_MAX_PUNCTUATION_RUN`."""
    characters, key_indices, columns = split_into_matches(keys, ANY_CHARACTER)
    run_lengths = count_characters(keys) - count_characters(tf.strings.regex_replace(keys, "^[!?]+", ""))
    is_excess = (columns >= _MAX_PUNCTUATION_RUN) & (columns < tf.gather(run_lengths, key_indices))
    is_removed = is_excess | ((columns > 0) & is_match(characters, _EMOJI_MODIFIER))
    return join_rows(tf.where(is_removed, "", characters), key_indices, tf.size(keys))


def _collapse_repeated_letters(keys: tf.Tensor) -> tf.Tensor:
    characters, key_indices, columns = split_into_matches(keys, ANY_CHARACTER)
    is_repeat = (columns > 0) & (characters == tf.concat([[""], characters], 0)[:-1]) & is_match(characters, "[a-z]")
    return join_rows(tf.where(is_repeat, "", characters), key_indices, tf.size(keys))


def _replace_digits_with_zeros(keys: tf.Tensor) -> tf.Tensor:
    substrings, key_indices, _ = split_into_matches(keys, r"\d|[^\d]+")
    return join_rows(tf.strings.regex_replace(substrings, r"^\d$", "0"), key_indices, tf.size(keys))


class FuzzyVocabulary(Vocabulary):
    """Looks `goooood` up as `good`, `amazng` as `amazing`, and `#neveragain` as `never` and `again`."""

    def __init__(self, entries: Sequence[str], lowercase: bool) -> None:
        super().__init__(entries, lowercase)
        collapsed_rows, deletion_rows = _build_spelling_indices(tuple(entries[:_MAX_COLLAPSED_ROW]))
        self._collapsed_key_table = build_lookup_table(collapsed_rows)
        self._deletion_table = build_lookup_table(deletion_rows)
        self.name_row = next((row for row, entry in enumerate(entries) if entry.startswith(NAME_ENTRY)), -1)

    def compute_keys(self, tokens: tf.Tensor) -> tf.Tensor:
        keys = super().compute_keys(tokens)
        for pattern, placeholder in _PLACEHOLDERS.items():
            keys = tf.strings.regex_replace(keys, pattern, placeholder)
        keys = tf.where(keys == "#", keys, tf.strings.regex_replace(keys, "^#", ""))
        has_emphasis = is_match(keys, f".+{_EMOJI_MODIFIER}.*|[!?]{{{_MAX_PUNCTUATION_RUN + 1}}}.*")
        return transform_selected(keys, has_emphasis, _remove_emphasis)

    def lookup_rows(self, tokens: tf.Tensor) -> tf.Tensor:
        rows = super().lookup_rows(tokens)
        return tf.where(rows == self.name_row, 0, rows)

    def __call__(self, unique_tokens: tf.Tensor, inverse_indices: tf.Tensor, sentence_starts: tf.Tensor) -> TokenIds:
        keys = self.compute_keys(unique_tokens)
        # One lookup serves both, since ONNX Runtime builds a copy of the table for each.
        exact_rows, cased_rows = tf.unstack(self._table.lookup(tf.stack([keys, unique_tokens])), 2)
        unknown_keys = tf.where(exact_rows == 0, keys, "")
        collapsed_keys = transform_selected(
            unknown_keys, is_match(unknown_keys, "[A-Za-z]+"), _collapse_repeated_letters
        )
        variant_rows = update_selected(
            tf.where(exact_rows == 0, self._collapsed_key_table.lookup(collapsed_keys), exact_rows),
            is_match(unknown_keys, r"(?s).*\d.*"),
            lambda indices: self._table.lookup(_replace_digits_with_zeros(tf.gather(keys, indices))),
        )
        rows = update_selected(
            variant_rows,
            (variant_rows == 0) & is_match(collapsed_keys, f"[a-z]{{{_MIN_TYPO_LENGTH},{_MAX_TYPO_LENGTH}}}"),
            lambda indices: self._correct_spelling(tf.gather(collapsed_keys, indices)),
        )
        ids = update_selected(
            self._expand_compounds(keys, rows),
            (variant_rows == 0) & is_match(unique_tokens, f"#[A-Za-z]{{4,{_MAX_HASHTAG_LENGTH}}}"),
            lambda indices: self._segment_hashtags(tf.gather(keys, indices)),
        )
        # A corrected typo is weak evidence of the language, so it gets the rank of a rare word.
        ranks = tf.where(rows != variant_rows, _MAX_COLLAPSED_ROW, rows)
        token_ids = TokenIds(ids, inverse_indices, compute_language_scores(unique_tokens, ranks, self.name_row))
        if self.name_row < 0:
            return token_ids
        return self._mask_names(token_ids, unique_tokens, cased_rows == self.name_row, sentence_starts)

    def _correct_spelling(self, collapsed_keys: tf.Tensor) -> tf.Tensor:
        """Return the row of the most frequent word within one insertion, deletion, substitution or move, or 0."""
        indices = np.arange(_MAX_TYPO_LENGTH + 1)
        deletions = np.array([np.delete(indices, index) for index in indices[1:]])
        variants = _gather_characters(collapsed_keys, deletions, _MAX_TYPO_LENGTH)
        rows = tf.concat([self._collapsed_key_table.lookup(variants), self._deletion_table.lookup(variants)], 1)
        best_rows = tf.reduce_min(tf.where(rows > 0, rows, _MAX_CORRECTION_ROW), 1)
        return tf.where(best_rows < _MAX_CORRECTION_ROW, best_rows, 0)

    def _segment_hashtags(self, hashtags: tf.Tensor) -> tf.Tensor:
        """Return `[hashtags, COMPOUND_PARTS]` rows by Viterbi search, with the log of a word's rank as its cost."""
        starts, ends = np.indices([_MAX_HASHTAG_LENGTH + 1] * 2)
        is_candidate = (starts < ends) & (ends - starts <= _MAX_HASHTAG_WORD_LENGTH)
        indices = starts[is_candidate][:, None] + np.arange(_MAX_HASHTAG_WORD_LENGTH)
        indices = np.where(indices < ends[is_candidate][:, None], indices, _MAX_HASHTAG_LENGTH)
        candidate_rows = self._table.lookup(_gather_characters(hashtags, indices, _MAX_HASHTAG_LENGTH))
        candidate_indices = (np.cumsum(is_candidate).reshape(is_candidate.shape) * is_candidate).astype(np.int32)
        rows = tf.gather(tf.pad(candidate_rows, [[0, 0], [1, 0]]), candidate_indices, axis=1)  # [hashtags, start, end]
        costs = tf.where(rows > 0, tf.math.log(tf.cast(rows, tf.float32) + 50) + 2, _INFINITE_COST)
        costs *= (starts != ends).astype(np.float32)

        best_costs = costs[:, 0]
        backpointers = []
        for _ in range(COMPOUND_PARTS - 1):
            path_costs = best_costs[:, :, None] + costs
            backpointers.append(tf.argmin(path_costs, 1, tf.int32))
            best_costs = tf.reduce_min(path_costs, 1)
        hashtag_indices = tf.range(tf.size(hashtags))
        end = count_characters(hashtags)
        has_path = tf.gather_nd(best_costs, tf.stack([hashtag_indices, end], 1)) < _INFINITE_COST
        word_rows = []
        for backpointer in [*reversed(backpointers), tf.zeros_like(backpointers[0])]:
            start = tf.gather_nd(backpointer, tf.stack([hashtag_indices, end], 1))
            word_rows.append(tf.gather_nd(rows, tf.stack([hashtag_indices, start, end], 1)))
            end = start
        return tf.where(has_path[:, None], tf.stack(word_rows, 1), 0)

    def _mask_names(
        self, token_ids: TokenIds, unique_tokens: tf.Tensor, is_listed_name: tf.Tensor, sentence_starts: tf.Tensor
    ) -> TokenIds:
        """Give `name_row` to a listed name such as `Joy` where it follows a lowercase word of the same sentence."""
        inverse_indices = token_ids.inverse_indices
        follows_lowercase = get_previous(tf.gather(is_match(unique_tokens, "[a-z]+"), inverse_indices))
        is_inside_sentence = count_values(sentence_starts, tf.size(inverse_indices)) == 0
        is_name = tf.gather(is_listed_name, inverse_indices) & is_inside_sentence & follows_lowercase
        return TokenIds(
            tf.concat([token_ids.ids, [[self.name_row] + [0] * (COMPOUND_PARTS - 1)]], 0),
            tf.where(is_name, tf.size(unique_tokens), inverse_indices),
            tf.pad(token_ids.language_scores, [[0, 1]]),
        )
