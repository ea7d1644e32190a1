"""Ratings that an author writes into a text, such as `★★☆☆☆`, `3/10` or `five stars`."""

import tensorflow as tf

from sentiment_tf.text.segments import LINE_START
from sentiment_tf.text.strings import has_match, is_match

# For each of five levels, from the lowest: the numbers out of 5, out of 10 and out of 100.
_LEVELS = (
    (r"[01](?:\.[0-4])?|0\.5|zero|one", r"[0-2](?:\.[05])?|zero|one|two", r"[12]?\d"),
    (r"1\.[5-9]|2(?:\.[0-4])?|two", r"[34](?:\.[05])?|three|four", r"[34]\d"),
    (r"2\.[5-9]|3(?:\.[0-4])?|three", r"[56](?:\.[05])?|five|six", r"[56]\d"),
    (r"3\.[5-9]|4(?:\.[0-4])?|four", r"[78](?:\.[05])?|seven|eight", r"[78]\d"),
    (r"4\.[5-9]|5(?:\.0)?|five", r"9(?:\.[05])?|1[01]|nine|ten", r"9\d|100"),
)
_OUT_OF = r"(?: ?/ ?|(?: stars?)? out of )"
_BEFORE_FRACTION = r"(?:[\s(:=*]|[a-z][.,!]|[a-z ]-)"
# In running prose a count of stars is often a hotel's class, so it must start a phrase or follow a verb of rating.
_BEFORE_STAR_COUNT = (
    r"(?:^\s*|[(:=]\s*|[a-z][.,!] ?|[a-z] ?- ?|\b(?:solid|overall|deserves|gets|worth|rated|hence|so|only"
    r"|just|definitely|(?:g[ia]v(?:e|ing)|rat(?:e|ing))(?: (?:it|this|them|you|the|my)(?: \w+)?)?(?: an?)?) )"
)
# A rating ends its phrase, which `3/5 of the lights` and `a 5 star hotel` don't.
_AFTER_RATING = (
    r"(?:$| ?[^\w\s/.:%'-]| ?[.:-](?:$|\D)| (?-i:[A-Z])"
    r"| (?:stars?|would|will|won't|wouldn't|for|because|from me|overall|at (?:best|most)|all (?:the way|round|around)"
    r"|but|only|if|i|it|this|not|no|never|do|don't|highly|recommend\w*|great|good|best|love\w*|bad|worst|avoid)\b)"
)

_STARS = r"★⭐🌟☆✩✰\x{FE0F}"
_FULL_STAR = r"(?:[★⭐🌟]\x{FE0F}? ?)"
_EMPTY_STAR = "(?:[☆✩✰] ?)"
_BEFORE_STARS = rf"[^\d{_STARS} ] ?"
_AFTER_STARS = f"(?:$|[^{_STARS} ])"
# Without empty stars, fewer than four may be decoration, so they must start a line or follow a colon.
_FULL_STAR_PATTERNS = (
    rf"(?:^{LINE_START}|: ?){_FULL_STAR}$",
    *(rf"(?:^{LINE_START}|: ?){_FULL_STAR}{{{count}}}[^{_STARS}]*$" for count in (2, 3)),
    *(f"(?:^ *|{_BEFORE_STARS}){_FULL_STAR}{count}{_AFTER_STARS}" for count in ("{4}", "{5,}")),
)

_FRACTION = r"\d\d?/(?:5|10)\b"
_STAR_COUNT = r"(?:[1-5](?:\.\d)?|one|two|three|four|five)[ -]?stars?\b"
_ANY_RATING = rf"(?:{_FRACTION}|{_STAR_COUNT}|\w+ out of (?:5|10|five|ten)\b)"
# A fraction that is a date, or a measure of something else.
_DATES = (
    r"\b(?:on|by|since|until|till|from|before|after|between|through|for|to|(?:mon|tues|wednes|thurs|fri|satur|sun)day,?"
    r"|(?:order|deliver|shipp|plac|arriv|book|visit|purchas|receiv|start|post|updat|open|call|stay)ed(?: it| this)?"
    rf"|bought|sent|starts?|ends?|size|page|part|episode|step|day|week|chapter|question) {_FRACTION}",
    r"\b(?:due|dated?|deadline|appointment|meeting|birthday|scheduled|expir\w+|eta|check.?(?:in|out)|pain|difficulty)\b"
    rf"[\w :']{{0,20}}{_FRACTION}",
    rf"{_FRACTION} ?(?:-|to|and) ?\d\d?/\d",
)
_NON_RATINGS = (
    *_DATES,
    r"\b(?:an?|this|the) (?:[2-5]|two|three|four|five)[ -]?star\b",
    # A rating that the author denies, deducts, reports from others, or makes conditional.
    r"(?:\b(?:not|never|hardly|cannot|minus|lose|loses|lost|losing|deduct\w*|remov\w+|dock\w*|off|instead of|than"
    r"|expect\w*|advertis\w+|claim\w*|supposed|reviews|reviewers|others|people|used to|originally|previously)|n't|'ve)"
    rf"\b[\w ']{{0,24}} {_ANY_RATING}",
    rf"\b(?:if|unless|wish|once|when|(?:would|could) (?:have|be|love|like))\b.* {_ANY_RATING}",
    rf"{_ANY_RATING}.*\b(?:if|unless|except|once|when)\b",
    rf"(?:\bwould|'d)\b.* {_ANY_RATING}.*\bbut\b",
)

RATING_PREFILTER = rf"[★⭐🌟]|(?i:\d ?/ ?(?:5|10)|out of (?:5|10|five|ten)|(?:0|zero)[ -]?star|{_STAR_COUNT})"


def _build_level_pattern(level: int) -> str:
    out_of_5, out_of_10, out_of_100 = _LEVELS[level]
    fractions = f"(?:{out_of_5}){_OUT_OF}(?:5|five)|(?:{out_of_10}){_OUT_OF}(?:10|ten)|(?:{out_of_100}){_OUT_OF}100"
    star_count = f"(?:{out_of_5})(?:[ -]?stars?| ?{_FULL_STAR})"
    return "|".join((
        f"(?i:(?:{_BEFORE_FRACTION}(?:{fractions})|{_BEFORE_STAR_COUNT}{star_count}){_AFTER_RATING})",
        f"(?:^ *|{_BEFORE_STARS}){_FULL_STAR}{{{level + 1}}}{_EMPTY_STAR}{{{4 - level}}}{_AFTER_STARS}",
        _FULL_STAR_PATTERNS[level],
    ))  # fmt: skip


def find_dates(words: tf.Tensor, strings: tf.Tensor, segment_indices: tf.Tensor) -> tf.Tensor:
    """Return a mask of the `[tokens]` words that look like a rating, in `[segments]` strings that make them a date."""
    return is_match(words, _FRACTION) & tf.gather(has_match(strings, f"(?i:{'|'.join(_DATES)})"), segment_indices)


def find_ratings(strings: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Return whether each of `[segments]` strings has a rating, and the mean of its ratings from -1 to 1."""
    has_level = tf.stack([has_match(strings, _build_level_pattern(level)) for level in range(len(_LEVELS))], 1)
    is_excluded = has_match(strings, f"(?i:{'|'.join(_NON_RATINGS)})")
    weights = tf.cast(has_level & ~is_excluded[:, None], tf.float32)
    counts = tf.reduce_sum(weights, 1)
    return counts > 0, tf.reduce_sum(weights * [-1, -0.5, 0, 0.5, 1], 1) / tf.maximum(counts, 1)
