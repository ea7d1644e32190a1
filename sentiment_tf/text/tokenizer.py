"""Treebank-style tokenization and sentence splitting, with offsets into the source text.

A text is split into pieces, each a token with the whitespace before it. After normalization no rule changes a
text's length, so the pieces' lengths give the offsets.
"""

import functools
from typing import NamedTuple

import tensorflow as tf

from sentiment_tf import limits
from sentiment_tf.ops.graph import trace_function
from sentiment_tf.ops.spans import count_values, cumulative_count, expand_ranges, find_true_indices
from sentiment_tf.text.normalizer import TextNormalizer
from sentiment_tf.text.rules import SentimentCues, annotate_tokens
from sentiment_tf.text.strings import (
    ANY_CHARACTER,
    Substrings,
    count_characters,
    get_next,
    get_previous,
    has_match,
    is_match,
    is_run_start,
    join_rows,
    split_into_matches,
    split_on_characters,
    transform_selected,
)

# Spaces and invisible characters, except line ends and the joiner and tags inside an emoji.
_SPACES = (
    r"\x01-\x09\x0B\x0C\x0E-\x1F\x7F-\xA0\xAD\x{1680}\x{2000}-\x{200C}\x{200E}\x{200F}\x{2028}-\x{202F}"
    r"\x{205F}-\x{206F}\x{3000}\x{FEFF}"
)
_CHARACTER_VARIANTS = {
    "'": r"\x{2018}\x{2019}\x{201A}\x{02BC}\x{00B4}\x{2032}",
    '"': r"\x{201C}-\x{201E}\x{00AB}\x{00BB}\x{2033}",
    "-": r"\x{2010}-\x{2013}\x{2212}",
    " ": _SPACES,
}
_JOINER = "\u200d"
_VARIANTS = "".join(_CHARACTER_VARIANTS.values()) + _JOINER
# Scraped reviews, such as IMDb's, break lines with a tag. Each replacement has the length of its tag.
_LINE_BREAK_TAGS = {"(?i:<br>)": "\n   ", "(?i:<br/>)": "\n    ", f"(?i:<br[ {_SPACES}{_JOINER}]/>)": "\n     "}

_WORD_UNIT = r"(?:\d(?:[.,:]\d)+|[\pL\pN\pM])"
_WORD_TAIL = rf"(?:[-'/&_]?{_WORD_UNIT})*"
_EMOJI_MODIFIER = r"[\pM\x{1F3FB}-\x{1F3FF}\x{E0020}-\x{E007F}]"
_MAX_HASHTAG_WORDS = 6
_SPLIT_MARKER = "\t"  # Separates the tokens of a piece. `_SPACES` has removed every tab from the text.

_AUXILIARIES = "do|does|did|is|was|are|were|ca|wo|would|could|should|has|have|had"
_CLITIC = r"(?i:n't|'(?:s|re|ve|ll|d|m))"
_CONTRACTION = rf"(?i:\b(?:(?:{_AUXILIARIES})nt|cannot|gonna|wanna|gotta))"
_CONTRACTION_SUFFIX = "(?i:nt|not|na|ta)"

_TREEBANK_SPELLINGS = {r"^(?:\x{2026}|\.[. ]+)$": "...", r"^\x{2014}$": "--", r"^(?i:nt)$": "n't"}
_PARAGRAPH_START = r"(?s) *(?:\r\n|\n) *(?:\r\n|\n).*| *\r *\r.*"


class Tokens(NamedTuple):
    """The tokens of a batch of texts, flattened in order."""

    words: tf.Tensor  # [tokens] in the treebank's spelling
    offsets: tf.Tensor  # [tokens, 2] code points from the start of the token's text
    text_indices: tf.Tensor  # [tokens]
    sentence_spans: tf.Tensor  # [sentences, 2] indices of tokens
    sentence_text_indices: tf.Tensor  # [sentences]
    cues: SentimentCues | None = None  # Only with `text_rules`.

    def get_span_offsets(self, spans: tf.Tensor) -> tf.Tensor:
        """Return the `[n, 2]` character offsets of `[n, 2]` spans of tokens."""
        return tf.gather(tf.reshape(self.offsets, [-1]), 2 * spans - [0, 1])


class Tokenizer:
    """`tokenize_texts` with fixed settings. It is traced once, however many graphs call it."""

    def __init__(self, normalize_text: bool, text_rules: bool) -> None:
        self.normalizer = TextNormalizer() if normalize_text else None
        tokenize = functools.partial(tokenize_texts, normalizer=self.normalizer, text_rules=text_rules)
        self._function = trace_function(lambda texts: tokenize(texts), [tf.TensorSpec([None], tf.string)])

    def tokenize_texts(self, texts: tf.Tensor) -> Tokens:
        return self._function(texts)


@functools.cache
def get_tokenizer(normalize_text: bool, text_rules: bool) -> Tokenizer:
    """Return the tokenizer that all models with these settings share. It has a third of a pipeline's ops."""
    with tf.init_scope():
        return Tokenizer(normalize_text, text_rules)


def tokenize_texts(texts: tf.Tensor, normalizer: TextNormalizer | None = None, text_rules: bool = False) -> Tokens:
    """Tokenize `[texts]` UTF-8 strings. A blank text has no sentence, and NUL is a space.

    With a `normalizer`, hashtags, handles and more emoticons are single tokens too. With `text_rules`, quoted replies
    and signatures have no tokens, and each item of a list of pros and cons is a sentence.
    """
    texts = tf.strings.regex_replace(texts, r"\x00", " ")
    normalized = normalizer(texts) if normalizer else None
    texts = normalized.texts if normalized else texts
    texts = transform_selected(texts, has_match(texts, f"[{_VARIANTS}]|(?i:<br)"), _replace_variants)
    tokens = _tokenize_plain_texts(texts, social_media=bool(normalizer), text_rules=text_rules)
    if normalized:
        return tokens._replace(offsets=normalized.map_offsets_to_source(tokens.offsets, tokens.text_indices))
    return tokens


def _replace_variants(texts: tf.Tensor) -> tf.Tensor:
    """Replace typographic quotes, dashes, spaces and line break tags by ASCII of the same length."""
    pattern = "|".join((*_LINE_BREAK_TAGS, f"[^<{_VARIANTS}]+", ANY_CHARACTER))
    substrings, text_indices, columns = split_into_matches(texts, pattern)
    for replacement, variants in _CHARACTER_VARIANTS.items():
        substrings = tf.strings.regex_replace(substrings, f"^[{variants}]$", replacement)
    for tag, replacement in _LINE_BREAK_TAGS.items():
        substrings = tf.strings.regex_replace(substrings, f"^{tag}$", replacement)
    joins_nothing = (columns == 0) | get_previous(is_match(substrings, "(?s).*[[:ascii:]]"))
    substrings = tf.where((substrings == _JOINER) & joins_nothing, " ", substrings)
    return join_rows(substrings, text_indices, tf.size(texts))


def _build_token_pattern(social_media: bool) -> str:
    """Return alternatives ordered so that the first that matches is also the longest."""
    word_start = rf"(?:#\d(?:[.,:]\d)*|{_WORD_UNIT})" if social_media else _WORD_UNIT
    return "|".join((
        *[r"[#@][\pL_][\pL\pN_]*|[:;=]['`]?-?[()]+|[:=]-?[/|]\B|</3\b|\^_*\^|-_+-"] * social_media,
        r"(?i:https?://|www\.)[^\s\"<>]*[\w/]",
        r"(?:[A-Za-z]\.){2,}",
        r"(?i:mrs?|ms|dr|jr|sr|st|vs|etc|inc|ltd|prof|bros|mt|vol|approx|dept|[b-hj-z])\.",
        word_start + _WORD_TAIL,
        r"(?i:'(?:s|re|ve|ll|d|m|em|til|\d0s)\b|'n')",
        r"[:;]-?(?:[()]|[DPdp]\b)|<3\b",
        r"\.{2,}|\. \. \.|-+|[!?]+|\*+|``|''",
        r"[\x{1F1E6}-\x{1F1FF}]{2}",
        rf"[^\s\pL\pN\pM!?*-](?:{_EMOJI_MODIFIER}|{_JOINER}[^\s])*",
    ))  # fmt: skip


def _tokenize_plain_texts(texts: tf.Tensor, social_media: bool, text_rules: bool) -> Tokens:
    texts = tf.strings.regex_replace(texts, r"\s+$", "")
    matches = split_into_matches(texts, rf"\s*(?:{_build_token_pattern(social_media)})")

    # String ops run once for each unique match. `piece_indices` has the row of `pieces` for each token.
    unique_matches, inverse_indices = tf.unique(matches.values)
    pieces, source_indices = _split_matches(unique_matches, social_media)
    piece_counts = tf.gather(count_values(source_indices, tf.size(unique_matches)), inverse_indices)
    first_pieces = tf.gather(find_true_indices(is_run_start(source_indices)), inverse_indices)
    piece_indices, match_indices = expand_ranges(first_pieces, first_pieces + piece_counts)
    text_indices = tf.gather(matches.row_indices, match_indices)
    is_first = is_run_start(text_indices)

    words = tf.strings.regex_replace(pieces, r"^\s+", "")
    piece_lengths = tf.gather(count_characters(pieces), piece_indices)
    word_lengths = tf.gather(count_characters(words), piece_indices)
    ends = tf.cumsum(piece_lengths)
    text_starts = tf.gather(ends - piece_lengths, find_true_indices(is_first))
    ends -= tf.gather(text_starts, cumulative_count(is_first) - 1)

    for pattern, replacement in _TREEBANK_SPELLINGS.items():
        words = tf.strings.regex_replace(words, pattern, replacement)
    words = _convert_quotes(tf.gather(words, piece_indices), is_first | (piece_lengths > word_lengths))
    starts_paragraph = is_first | tf.gather(is_match(pieces, _PARAGRAPH_START), piece_indices)
    offsets = tf.stack([ends - word_lengths, ends], 1)
    cues = None
    if text_rules:
        annotations = annotate_tokens(texts, tf.gather(pieces, piece_indices), words, text_indices)
        kept_indices = find_true_indices(~annotations.is_ignored)
        words, offsets, text_indices, starts_paragraph, cues = tf.nest.map_structure(
            lambda values: tf.gather(values, kept_indices),
            (words, offsets, text_indices, starts_paragraph | annotations.starts_sentence, annotations.cues),
        )
    sentence_spans = _split_sentences(words, starts_paragraph)
    return Tokens(words, offsets, text_indices, sentence_spans, tf.gather(text_indices, sentence_spans[:, 0]), cues)


def _split_matches(matches: tf.Tensor, social_media: bool) -> tuple[tf.Tensor, tf.Tensor]:
    """Split off hashtag words, clitics and contractions. Return the pieces, and the index of each one's match."""
    if social_media:
        matches = transform_selected(matches, has_match(matches, r"#\d|#.*[a-z\d][A-Z]"), _mark_hashtag_words)
    outer = _split_suffix(matches, rf"(?s).*\S{_CLITIC}", _CLITIC)
    inner = _split_suffix(outer.values, f"(?s).*{_CONTRACTION}", _CONTRACTION_SUFFIX)
    return inner.values, tf.gather(outer.row_indices, inner.row_indices)


def _split_suffix(strings: tf.Tensor, condition: str, suffix: str) -> Substrings:
    """Split `strings` at each `_SPLIT_MARKER`, and before the pattern `suffix` in those that match `condition`."""
    marked = tf.strings.regex_replace(strings, f"{suffix}$", rf"{_SPLIT_MARKER}\0")
    return split_on_characters(tf.where(is_match(strings, condition), marked, strings), f"[{_SPLIT_MARKER}]")


def _mark_hashtag_words(matches: tf.Tensor) -> tf.Tensor:
    """Insert `_SPLIT_MARKER` before the last capitalized words of a camel-case hashtag, and after the `#` of `#1`."""
    substrings, match_indices, columns = split_into_matches(matches, rf"[A-Z]*[a-z\d]+|[A-Z]+|{ANY_CHARACTER}")
    is_word = is_match(substrings, r"[A-Za-z\d]+")
    continues_run = is_word & get_previous(is_word) & (columns > 0)
    run_indices = cumulative_count(~continues_run) - 1
    follows_hash = tf.gather(get_previous(substrings == "#") & (columns > 0), find_true_indices(~continues_run))
    run_ends = find_true_indices(~get_next(continues_run)) + 1
    remaining_counts = tf.gather(run_ends, run_indices) - tf.range(tf.size(substrings))
    is_cut = continues_run & tf.gather(follows_hash, run_indices) & (remaining_counts < _MAX_HASHTAG_WORDS)
    marked = join_rows(tf.where(is_cut, _SPLIT_MARKER + substrings, substrings), match_indices, tf.size(matches))
    return tf.where(
        is_match(marked, r"\s*#\d.*"), tf.strings.regex_replace(marked, r"^\s*#", rf"\0{_SPLIT_MARKER}"), marked
    )


def _convert_quotes(words: tf.Tensor, follows_space: tf.Tensor) -> tf.Tensor:
    """Give opening and closing quotation marks the treebank's spellings."""
    is_opening = (follows_space | get_previous(words == "(")) & get_next(~follows_space)
    words = tf.where(words == '"', tf.where(is_opening, "``", "''"), words)
    return tf.where(is_opening & (words == "'"), "`", words)


def _split_sentences(words: tf.Tensor, starts_paragraph: tf.Tensor) -> tf.Tensor:
    """Return `[sentences, 2]` spans of tokens. One over `MAX_SENTENCE_TOKENS` is split into equal parts."""
    is_closing = is_match(words, r"''?|[)\]]") & ~starts_paragraph
    is_exclamation = is_match(words, r"[!?]+")
    # A quoted or bracketed exclamation is more often inside a sentence than at its end.
    is_terminator = (words == ".") | (is_exclamation & ~get_next(is_closing))
    is_continuation = is_match(words, r"[!?]+|[.,;:]|\.\.\.|-+")
    candidates = find_true_indices(~is_closing)
    follows_terminator = get_previous(tf.gather(is_terminator, candidates)) & ~tf.gather(is_continuation, candidates)
    starts = tf.gather(candidates, find_true_indices(tf.gather(starts_paragraph, candidates) | follows_terminator))
    lengths = tf.concat([starts, [tf.size(words)]], 0)[1:] - starts

    part_counts = (lengths - 1) // limits.MAX_SENTENCE_TOKENS + 1
    part_indices, sentence_indices = expand_ranges(tf.zeros_like(part_counts), part_counts)
    starts, lengths, part_counts = (
        tf.gather(values, sentence_indices)[:, None] for values in (starts, lengths, part_counts)
    )
    return starts + (part_indices[:, None] + [0, 1]) * lengths // part_counts
