"""Detection of text that is not English, from its tokens' frequency ranks in the vocabulary."""

import tensorflow as tf

from sentiment_tf.text.strings import count_characters, get_previous, is_match

FOREIGN_TEXT_MESSAGE = "the text doesn't seem to be English, the one language that this model reads"
_MIN_TEXT_SCORE = -2.0
_MIN_NAME_SCORE = -0.3
_ENGLISH_WORD_SCORE = 7.0
# Frequent words that are no word, and no common loanword, in the other languages that people review in.
_ENGLISH_WORDS = """
the and with were this that these those very but have they their our your you she his from which what there about
would could should did does are n't 've 'll 're too really just much than then only both some any its been had
try tried ate got went came said says made bought sold include includes including
fell falls rose rise rises increased shares reports results revenue earnings quarter vs\\.
love loved loves liked enjoyed hated ordered recommend recommended avoid served tasted worth
great good better worst worse nice lovely tasty delicious amazing awesome awful excellent fantastic wonderful
outstanding superb decent fresh cold bland soggy greasy salty stale dry overpriced overcooked undercooked
disappointing disgusting mediocre yummy favourite
"""
_ENGLISH_WORD_PATTERN = f"(?i){'|'.join(_ENGLISH_WORDS.split())}"


def compute_language_scores(tokens: tf.Tensor, rows: tf.Tensor, name_row: int) -> tf.Tensor:
    """Score `[tokens]` strings from their `rows`, which are frequency ranks: positive for English, 0 for no word.

    An unknown word, row 0, is negative, and more so for each multi-byte character.
    """
    lengths = count_characters(tokens)
    extra_bytes = tf.cast(tf.strings.length(tokens) - lengths, tf.float32)
    is_word = is_match(tokens, r"[\pL\pM']*\pL[\pL\pM']*") & (rows != name_row)
    # Other languages share many long English words, and their short words have high ranks in an English vocabulary.
    long_scores = tf.where(rows < 250, 1.2, tf.where(rows < 2500, 0.3, tf.where(rows < 7000, 0.0, -0.15)))
    short_scores = tf.where(rows < 250, 0.3, tf.where(rows < 900, 0.0, -0.7))
    known_scores = tf.where((lengths <= 2) | ((lengths <= 4) & (rows >= 7000)), short_scores, long_scores)
    unknown_scores = tf.where(is_match(tokens, "[A-Z].*"), -0.5, -0.9) - 0.5 * extra_bytes
    ticker_factors = tf.where(is_match(tokens, "[A-Z]{1,5}"), 0.3, 1.0)
    return tf.where(is_word, tf.where(rows > 0, known_scores, unknown_scores) * ticker_factors, 0.0)


def is_foreign(scores: tf.Tensor, text_indices: tf.Tensor, text_count: tf.Tensor) -> tf.Tensor:
    """Return whether each text is in another language, given the `[tokens]` scores and text indices of its tokens."""
    return tf.math.unsorted_segment_sum(scores, text_indices, text_count) < _MIN_TEXT_SCORE


def adjust_language_scores(scores: tf.Tensor, tokens: tf.Tensor) -> tf.Tensor:
    """Raise the `[tokens]` scores so that names and foreign dishes in an English text don't outweigh it.

    A word that only English has offsets a phrase of foreign words, and a capitalized word in Latin script counts less.
    """
    is_name = is_match(tokens, r"[A-Z\x{C0}-\x{17F}][a-z\x{DF}-\x{17F}]+")
    scores = tf.where(is_name, tf.maximum(scores, _MIN_NAME_SCORE), scores)
    scores = tf.where(get_previous(tokens == "$"), 0.0, scores)  # A stock ticker.
    return tf.where(is_match(tokens, _ENGLISH_WORD_PATTERN), _ENGLISH_WORD_SCORE, scores)
