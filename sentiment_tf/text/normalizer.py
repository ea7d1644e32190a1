"""Text normalization: HTML, mojibake and Unicode variants to plain text, with offsets into the source."""

import functools
import html.entities
import itertools
import unicodedata
from typing import NamedTuple

import tensorflow as tf

from sentiment_tf.ops.graph import compute_if
from sentiment_tf.ops.spans import expand_ranges, find_true_indices
from sentiment_tf.text.strings import (
    ANY_CHARACTER,
    count_characters,
    get_next,
    get_previous,
    has_match,
    is_match,
    join_rows,
    split_into_matches,
    update_selected,
)

_BLOCK_TAGS = "p|div|li|ul|ol|h[1-6]|tr|table|blockquote|hr|body|html"
_LINE_TAGS = "br|t[dh]"
_INLINE_TAGS = "a|b|i|u|em|strong|span|font|small|big|sub|sup|code|img|mark"
_TAG_TEMPLATE = r"(?i:</?(?:{names})(?:[\s\x01]+[\w-]+=[^<>]*)?[\s\x01]*/?>)"
_TAG_REPLACEMENTS = {_BLOCK_TAGS: "\n\n", _LINE_TAGS: "\n", _INLINE_TAGS: ""}
# A UTF-8 continuation byte that was decoded as Windows-1252 or Latin-1.
_MOJIBAKE = rf"[\x{{80}}-\x{{BF}}{bytes(range(0x80, 0xA0)).decode('cp1252', 'ignore')}]"
_CANDIDATE_PATTERN = "|".join((
    _TAG_TEMPLATE.format(names="|".join(_TAG_REPLACEMENTS)),
    r"&(?:amp;)?#?\w{1,8};",
    r"(?i:-[lr]rb-)",
    rf"[ÂÃ]{_MOJIBAKE}|[âï]{_MOJIBAKE}{{1,2}}|ð{_MOJIBAKE}{{3}}",
    r"\pL\pM+",
    r"[\x{A1}-\x{BF}\x{130}-\x{17F}\x{2100}-\x{214F}\x{FB00}-\x{FB06}\x{FF01}-\x{FF5E}\x{1D400}-\x{1D7FF}]",
))  # fmt: skip
# An ASCII run in which no candidate starts. `\B` keeps it from ending in a letter that a combining mark follows.
_PLAIN_PATTERN = r"[^<&`[:^ascii:]-]*(?:[^<&`A-Za-z[:^ascii:]-]|[A-Za-z]\B)"
_PREFILTER_PATTERN = r"[<&`[:^ascii:]]|(?i:-[lr]rb-)"  # Matches in every text that normalization changes.
_NO_REPLACEMENT = "\x01"


def _list_characters(*ranges: tuple[int, int]) -> list[str]:
    return [chr(code) for code in itertools.chain.from_iterable(itertools.starmap(range, ranges))]


@functools.cache
def _build_replacements() -> dict[str, str]:
    replacements = {"-lrb-": "(", "-rrb-": ")", "-LRB-": "(", "-RRB-": ")", "â€": '"'}
    entities = {name: chr(code) for name, code in html.entities.name2codepoint.items()} | {"apos": "'", "QUOT": '"'}
    common_ranges = ((0x20, 0x100), (0x2010, 0x2030), (0x2600, 0x2800), (0x1F440, 0x1F650), (0xFE0F, 0xFE10))
    for character in _list_characters(*common_ranges):
        entities |= {f"#{form % ord(character)}": character for form in ("%d", "%03d", "x%x", "x%X")}
        if not character.isascii():
            as_cp1252 = "".join(bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in character.encode())
            replacements[as_cp1252] = character
            replacements[character.encode().decode("latin-1")] = character
    for name, character in entities.items():
        replacements[f"&{name};"] = character
        if ord(character) < 0x2030:
            replacements[f"&amp;{name};"] = character
    for character in _list_characters((0xC0, 0x500), (0x1E00, 0x2000), (0x3040, 0x3100)):
        if len(decomposed := unicodedata.normalize("NFD", character)) > 1:
            replacements[decomposed] = unicodedata.normalize("NFC", character)
    for character in _list_characters((0x2100, 0x2150), (0xFB00, 0xFB07), (0xFF01, 0xFF5F), (0x1D400, 0x1D800)):
        if character.isalnum() or "\uff01" <= character <= "\uff5e":
            replacements[character] = unicodedata.normalize("NFKC", character)
    without_soft_hyphens = {
        pattern: replacement.replace("\xad", "")
        for pattern, replacement in replacements.items()
        if pattern != replacement
    }
    return without_soft_hyphens | {"\xad": ""}


class NormalizedTexts(NamedTuple):
    """Normalized texts, with the source offsets of each character of those that passed the prefilter."""

    texts: tf.Tensor  # [texts]
    first_rows: tf.Tensor  # [texts] the text's first row of `source_offsets`, or -1 if it has none
    source_offsets: tf.Tensor  # [characters, 2] start and end in the source text

    def map_offsets_to_source(self, offsets: tf.Tensor, text_indices: tf.Tensor) -> tf.Tensor:
        """Map `[n, 2]` non-empty ranges of the normalized texts `text_indices` to ranges of the source texts."""
        first_rows = tf.gather(self.first_rows, text_indices)

        def map_offsets(indices: tf.Tensor) -> tf.Tensor:
            rows = tf.gather(offsets + first_rows[:, None], indices)
            return tf.gather(tf.reshape(self.source_offsets, [-1]), 2 * rows - [0, 1])

        return update_selected(offsets, first_rows >= 0, map_offsets)


class TextNormalizer(tf.Module):
    """Replaces entities, tags, mojibake, decomposed accents, ligatures and full-width letters with plain text."""

    def __init__(self) -> None:
        super().__init__()
        replacements = _build_replacements()
        initializer = tf.lookup.KeyValueTensorInitializer(list(replacements), list(replacements.values()))
        self._table = tf.lookup.StaticHashTable(initializer, default_value=_NO_REPLACEMENT)

    def __call__(self, texts: tf.Tensor) -> NormalizedTexts:
        """Normalize `[texts]` UTF-8 strings without NUL."""
        indices = find_true_indices(has_match(texts, _PREFILTER_PATTERN))
        unchanged = NormalizedTexts(texts, tf.fill(tf.shape(texts), -1), tf.zeros([0, 2], tf.int32))

        def normalize_selected() -> NormalizedTexts:
            selected = self._normalize_all(tf.gather(texts, indices))
            return NormalizedTexts(
                tf.tensor_scatter_nd_update(texts, indices[:, None], selected.texts),
                tf.tensor_scatter_nd_update(unchanged.first_rows, indices[:, None], selected.first_rows),
                selected.source_offsets,
            )

        return compute_if(tf.size(indices) > 0, normalize_selected, unchanged)

    def _normalize_all(self, texts: tf.Tensor) -> NormalizedTexts:
        sources, text_indices, columns = split_into_matches(
            texts, f"{_CANDIDATE_PATTERN}|{_PLAIN_PATTERN}|{ANY_CHARACTER}"
        )
        targets = self._table.lookup(sources)
        targets = tf.where(targets == _NO_REPLACEMENT, sources, targets)
        for names, replacement in _TAG_REPLACEMENTS.items():
            targets = tf.strings.regex_replace(targets, f"^{_TAG_TEMPLATE.format(names=names)}$", replacement)
        targets = tf.where(_is_apostrophe(sources, columns > 0), "'", targets)

        source_lengths = count_characters(sources)
        target_lengths = count_characters(targets)
        source_starts = tf.cumsum(source_lengths, exclusive=True)
        first_indices = tf.range(tf.size(columns)) - columns
        source_starts -= tf.gather(source_starts, first_indices)
        # A kept character maps to itself, and a character of a replacement to all that was replaced.
        positions, substring_indices = expand_ranges(source_starts, source_starts + target_lengths)
        source_offsets = tf.where(
            tf.gather(targets != sources, substring_indices)[:, None],
            tf.gather(tf.stack([source_starts, source_starts + source_lengths], 1), substring_indices),
            positions[:, None] + [0, 1],
        )
        text_lengths = tf.math.unsorted_segment_sum(target_lengths, text_indices, tf.size(texts))
        return NormalizedTexts(
            join_rows(targets, text_indices, tf.size(texts)), tf.cumsum(text_lengths, exclusive=True), source_offsets
        )


def _is_apostrophe(substrings: tf.Tensor, has_previous: tf.Tensor) -> tf.Tensor:
    """Return whether each substring is a backtick between word characters, or with no plain text on either side."""

    def check_neighbours(previous_mask: tf.Tensor, next_mask: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        return has_previous & get_previous(previous_mask), get_next(has_previous & next_mask)

    is_in_word = tf.logical_and(*check_neighbours(is_match(substrings, r"(?s).*\w"), is_match(substrings, r"(?s)\w.*")))
    is_plain = ~is_match(substrings, _CANDIDATE_PATTERN)
    return (substrings == "`") & (is_in_word | ~tf.logical_or(*check_neighbours(is_plain, is_plain)))
