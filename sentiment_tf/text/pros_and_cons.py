"""The polarity that a list of pros and cons gives to its items."""

import tensorflow as tf

from sentiment_tf.text.segments import LINE_START, Segments
from sentiment_tf.text.strings import get_next, get_previous, is_match

# Nouns that are a heading anywhere, and words that are one only before a colon at a line's or sentence's start.
_PRO_NOUNS = "pros|advantages|positives|pluses|plusses|upsides|strengths"
_CON_NOUNS = "cons|disadvantages|negatives|minuses|downsides|drawbacks|weaknesses"
_PRO_WORDS = (
    r"(?:the )?(?:pro|plus|positive|upside|good|likes?|liked|loved)(?: (?:points?|things?|stuff|bits?|parts?|side))?"
    r"|(?:what|things) (?:i|we) (?:liked?|loved?)(?: most| best)?"
)
_CON_WORDS = (
    r"(?:the )?(?:con|minus|negative|downside|bad|ugly|dislikes?|disliked)"
    r"(?: (?:points?|things?|stuff|bits?|parts?|side))?"
    r"|(?:what|things) (?:i|we) (?:disliked?|hated?|(?:do|did) ?(?:n't|not) like)"
)
_MARKUP = r"[\s*#_-]*"


def _build_heading_pattern(nouns: str, words: str) -> str:
    return rf"{_MARKUP}(?:(?:the )?(?:{nouns})[ *_]*(?:[:=-]|\.\.\.|$)|(?:{words})[ *_]*:)"


_PRO_HEADING = _build_heading_pattern(_PRO_NOUNS, _PRO_WORDS)
_CON_HEADING = _build_heading_pattern(_CON_NOUNS, _CON_WORDS)
_HEADING = f"(?:{_PRO_HEADING}|{_CON_HEADING})"
_CONCLUSION = (
    rf"(?is){_MARKUP}(?:overall|(?:final )?verdict|(?:in )?(?:summary|conclusion|short)|bottom line|all in all"
    r"|final thoughts|otherwise|still|that said|(?:i |we )?(?:would|will|won't)|rating|score|edit|update)\b.*"
)
_BULLET = r"(?:[*+•·–-]|\d+[.)])"
_EMPTY_ITEM = (
    rf"(?i){_HEADING}?{_MARKUP}(?:(?:absolutely|honestly|there (?:are|were|is|was)) )?"
    r"(?:(?:none|nothing|not (?:much|many|any|a thing)|(?:i )?can(?:'t|not) (?:think of|find) any(?:thing)?)"
    r"(?:,? (?:really|so far|yet|at all|whatsoever|much|major|to \w+(?: \w+)?|(?:that )?i (?:can|could) [\w ]+))?"
    r"|n/?a|nil|zero)[.!]*"
)

LIST_PREFILTER = rf"(?i:\b(?:{_PRO_NOUNS}|{_CON_NOUNS})\b|\b(?:{_PRO_WORDS}|{_CON_WORDS})[ *_]*:)"


def find_inline_headings(words: tf.Tensor) -> tf.Tensor:
    """Return a mask of the `[tokens]` words that start a heading inside a sentence, but not of `pros and cons:`."""
    is_heading = is_match(words, f"(?i){_PRO_NOUNS}|{_CON_NOUNS}") & get_next(is_match(words, "[:-]"))
    return is_heading & ~get_previous(is_match(words, r"(?i)and|or|no|any|few|some|the|vs\.?|[&/*#_-]+"))


def find_list_polarities(segments: Segments) -> tuple[tf.Tensor, tf.Tensor]:
    """Return the `[segments]` polarity of each list item, 0 outside a list, and a mask of the sentence boundaries.

    A list runs from its heading to the next heading, a conclusion, or a paragraph that has no bullet.
    """
    strings = segments.strings
    is_pro = is_match(strings, f"(?is){_PRO_HEADING}.*")
    is_con = is_match(strings, f"(?is){_CON_HEADING}.*")
    is_bare_heading = is_match(strings, f"(?i){_HEADING}{_MARKUP}")
    starts_paragraph = is_match(strings, r"(?s) *\r?\n *\r?\n.*") & ~is_match(strings, rf"(?s)\s*{_BULLET}.*")
    ends_list = (starts_paragraph | is_match(strings, _CONCLUSION)) & ~get_previous(is_bare_heading)
    polarities = segments.fill_forward(
        tf.cast(is_pro, tf.int32) - tf.cast(is_con, tf.int32), is_pro | is_con | ends_list
    )

    # Without headings, `+` and `-` bullets give the polarity, in a text that has both.
    is_plus = is_match(strings, rf"{LINE_START}\+ ?[^\d\s+].*")
    is_minus = is_match(strings, rf"{LINE_START}- ?[^\d\s-].*")
    signs = segments.fill_forward(tf.cast(is_plus, tf.int32) - tf.cast(is_minus, tf.int32), segments.starts_line)
    has_signs = segments.has_any_in_text(is_plus) & segments.has_any_in_text(is_minus)
    polarities = tf.where((polarities == 0) & has_signs, signs, polarities)
    polarities = tf.where(is_match(strings, _EMPTY_ITEM), -polarities, polarities)  # `Cons: none` is praise.
    # A heading on its own line joins the first item's sentence.
    has_item_below = is_bare_heading & get_next(~segments.starts_text)
    polarities = tf.where(has_item_below, tf.pad(polarities, [[0, 1]])[1:], polarities)
    is_item = polarities != 0
    is_boundary = is_pro | is_con | (segments.starts_line & (is_item | get_previous(is_item)))
    return polarities, is_boundary & ~get_previous(has_item_below)
