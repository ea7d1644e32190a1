"""Inputs and accessors for the tests of summaries."""

import random

from sentiment_tf.summary import summarize
from tests.helpers.fake_model import KeywordModel, build_rows

NOUNS = ("room", "staff", "breakfast", "pool", "shower", "bed", "location", "wifi")
SENTENCES = [f"The {noun} was {word}." for noun in NOUNS for word in ("great", "lovely", "awful")]
_COLUMN_SETTINGS = {"hotel": "by", "date": "date_column", "stars": "rating_column"}


def summarize_texts(texts, categories=None, date_order="auto", **columns):
    """Summarize with `KeywordModel`. The columns `hotel`, `date` and `stars` are the groups, dates and ratings."""
    settings = {setting: name for name, setting in _COLUMN_SETTINGS.items() if name in columns}
    return summarize(
        KeywordModel(), build_rows(texts, **columns), date_order=date_order, categories=categories, **settings
    )


def get_topic_counts(summary):
    """Return `(negative, neutral, positive)` for each topic but the general one."""
    topics = (topic for topic in summary["topics"] if not topic["general"])
    return {topic["name"]: (topic["negative"], topic["neutral"], topic["positive"]) for topic in topics}


def generate_reviews(count, seed=0):
    rng = random.Random(seed)
    return [" ".join(rng.sample(SENTENCES, 2)) for _ in range(count)]
