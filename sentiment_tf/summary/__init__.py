"""Summarize a table of texts: its sentiment, its topics, and how they differ by group and period.

`dataset` stores and checks the rows, `mentions` runs the model and `topics`, and `builder` assembles the result.
"""

from collections.abc import Iterable

from sentiment_tf.inference.clauses import ArrayPredictor
from sentiment_tf.io.rows import Row
from sentiment_tf.logs import log
from sentiment_tf.summary.builder import build_summary
from sentiment_tf.summary.categories import CategorySource, read_categories
from sentiment_tf.summary.dataset import open_dataset
from sentiment_tf.summary.mentions import iterate_mention_rows, store_mentions
from sentiment_tf.summary.schema import JsonObject, Summary

__all__ = ["extract_mentions", "summarize"]


def summarize(
    predictor: ArrayPredictor,
    rows: Iterable[Row],
    by: str = "",
    date_column: str = "",
    date_order: str = "auto",
    categories: CategorySource = None,
    rating_column: str = "",
) -> Summary:
    """Return the object that `summarize --format=json` prints, which `docs/summaries.md` describes."""
    category_list = read_categories(categories)
    with open_dataset(rows, by, date_column, date_order, rating_column) as dataset:
        return build_summary(dataset, predictor.scale, store_mentions(predictor, dataset, category_list))


def extract_mentions(
    predictor: ArrayPredictor, rows: Iterable[Row], categories: CategorySource = None, by: str = ""
) -> list[JsonObject]:
    """Return the rows that `summarize --mentions` writes. The names in the column `by` are no topics."""
    category_list = read_categories(categories)
    with open_dataset(rows, by, keep_fields=True) as dataset:
        topics = store_mentions(predictor, dataset, category_list)
        for note in dataset.skipped_rows.format_notes():
            log(note)
        return list(iterate_mention_rows(dataset, topics))
