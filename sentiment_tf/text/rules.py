"""The rules of the setting `text_rules`, applied to tokens: mail parts to ignore, lists of pros and cons, ratings."""

from typing import NamedTuple

import tensorflow as tf

from sentiment_tf.ops.spans import cumulative_count, find_true_indices
from sentiment_tf.text.mail import MAIL_PREFILTER, find_ignored_segments
from sentiment_tf.text.pros_and_cons import LIST_PREFILTER, find_inline_headings, find_list_polarities
from sentiment_tf.text.ratings import RATING_PREFILTER, find_dates, find_ratings
from sentiment_tf.text.segments import LINE_START, Segments
from sentiment_tf.text.strings import get_previous, has_match, is_match, is_run_start, join_rows, update_selected

_PREFILTER = "|".join((r"[\r\n]", MAIL_PREFILTER, LIST_PREFILTER, RATING_PREFILTER))
_DATE_PLACEHOLDER = "15th"
_DATE_ABBREVIATION = "Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sept?|Oct|Nov|Dec|Mon|Tues?|Wed|Thu|Fri|Sat|Sun"


class SentimentCues(NamedTuple):
    """What the rules found for each token. All are `[tokens]` float32."""

    list_polarities: tf.Tensor  # 1 for a pro, -1 for a con, and 0 outside a list
    has_rating: tf.Tensor  # 1 or 0
    ratings: tf.Tensor  # from -1 to 1
    is_date: tf.Tensor  # 1 for a date that looks like a rating, such as `2/10`

    def mask_dates(self, words: tf.Tensor) -> tf.Tensor:
        """Return `[tokens]` words with a neutral word for each such date, which a network would take for a rating."""
        return tf.where(self.is_date > 0, _DATE_PLACEHOLDER, words)


class TokenAnnotations(NamedTuple):
    is_ignored: tf.Tensor  # [tokens]
    starts_sentence: tf.Tensor  # [tokens] true where the rules force a sentence boundary
    cues: SentimentCues


def annotate_tokens(texts: tf.Tensor, pieces: tf.Tensor, words: tf.Tensor, text_indices: tf.Tensor) -> TokenAnnotations:
    """Apply the rules to `[texts]` strings, given their `[tokens]` pieces, which are `words` with leading spaces."""

    def annotate_selected(indices: tf.Tensor) -> tf.Tensor:
        return _annotate_all(*(tf.gather(values, indices) for values in (pieces, words, text_indices)))

    column_count = 2 + len(SentimentCues._fields)
    is_selected = tf.gather(has_match(texts, _PREFILTER), text_indices)
    columns = update_selected(tf.zeros([tf.size(pieces), column_count]), is_selected, annotate_selected)
    is_ignored, starts_sentence, *cues = tf.unstack(columns, column_count, axis=1)
    return TokenAnnotations(is_ignored > 0, starts_sentence > 0, SentimentCues(*cues))


def _annotate_all(pieces: tf.Tensor, words: tf.Tensor, text_indices: tf.Tensor) -> tf.Tensor:
    """Return the fields of `TokenAnnotations` as the columns of a float32 matrix."""
    starts_text = is_run_start(text_indices)
    starts_line = starts_text | is_match(pieces, f"{LINE_START}.*")
    is_terminator = is_match(words, r"\.|[!?]+") & ~get_previous(is_match(words, _DATE_ABBREVIATION))
    follows_terminator = get_previous(is_terminator) & is_match(pieces, " .*")
    starts_segment = starts_line | follows_terminator | find_inline_headings(words)
    first_tokens = find_true_indices(starts_segment)
    segment_indices = cumulative_count(starts_segment) - 1
    segments = Segments(
        join_rows(tf.where(starts_text, "\n" + pieces, pieces), segment_indices, tf.size(first_tokens)),
        tf.gather(starts_text, first_tokens),
        tf.gather(starts_line, first_tokens),
    )

    is_ignored = find_ignored_segments(segments)
    polarities, starts_item = find_list_polarities(segments)
    starts_sentence = starts_item | get_previous(is_ignored)
    columns = [is_ignored, starts_sentence, polarities, *find_ratings(segments.strings)]
    is_ignored, starts_sentence, *cues = (tf.gather(tf.cast(column, tf.float32), segment_indices) for column in columns)
    is_date = tf.cast(find_dates(words, segments.strings, segment_indices), tf.float32)
    return tf.stack([is_ignored, starts_sentence * tf.cast(starts_segment, tf.float32), *cues, is_date], 1)
