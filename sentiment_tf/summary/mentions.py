"""Run the model and the topic model over a dataset, store the mentions, and read them back as a table."""

import functools
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from sentiment_tf.errors import InputError, Setting
from sentiment_tf.inference.batching import iterate_batches, map_batches
from sentiment_tf.inference.clauses import ArrayPredictor, ClausePrediction, predict_clauses
from sentiment_tf.io.writers import resolve_name_collisions
from sentiment_tf.logs import create_progress_bar
from sentiment_tf.predictions import NEUTRAL, POLARITIES
from sentiment_tf.summary.database import StoredMention, SummaryDatabase
from sentiment_tf.summary.dataset import BLANK_TEXT_MESSAGE, SummaryDataset
from sentiment_tf.summary.features import Document
from sentiment_tf.summary.prototypes import Category
from sentiment_tf.summary.quotes import NAME_BONUS, list_name_stems, score_quote
from sentiment_tf.summary.schema import JsonObject
from sentiment_tf.summary.topics import Topic, TopicModel

MENTION_COLUMNS = ("row", "topic", "label", "score", "start", "end", "quote")
MAX_SAMPLE_CLAUSES = 40_000  # The topic model is fitted on these.
LARGE_SAMPLE_TEXTS = 500
MIN_DISCOVERED_MENTIONS = 3  # For a topic to be listed, in a large sample.
TOPIC_BATCH_COST = 500_000


def store_mentions(predictor: ArrayPredictor, dataset: SummaryDataset, categories: Sequence[Category]) -> list[Topic]:
    """Store each text's prediction and mentions. Return the topics, the most mentioned first.

    A text has at most one mention for each topic and polarity, so counts of mentions are counts of texts.
    """
    if not predictor.scale.ordered:
        raise InputError(
            t"A summary needs classes that run from negative to positive, and these don't: "
            t"{', '.join(predictor.scale.names)}. Use the bundled model, and pass them as {Setting('categories')}"
        )
    database = dataset.database
    _store_predictions(predictor, dataset)
    sample = list(_sample_documents(database))
    if not sample:
        raise InputError(f"No text could be summarized. {dataset.skipped_rows.format_notes()[0]}")
    topic_model = TopicModel(sample, categories, dataset.group_names if dataset.by else ())
    counts: Counter[int] = Counter()
    for batch in iterate_batches(database.iterate_documents(), lambda item: item[1].text, TOPIC_BATCH_COST):
        mentions = _select_mentions(topic_model, batch)
        database.add_mentions(mentions)
        counts.update(mention.topic_index for mention in mentions)

    topics = topic_model.topics
    order = sorted(range(len(topics)), key=lambda index: -counts[index])
    min_count = MIN_DISCOVERED_MENTIONS if len(sample) >= LARGE_SAMPLE_TEXTS else 1
    order = [index for index in order if counts[index] >= min_count or topics[index].is_category]
    database.renumber_topics({old_index: new_index for new_index, old_index in enumerate(order)})
    return [topics[index] for index in order]


def list_mention_columns(dataset: SummaryDataset) -> list[str]:
    """Return `MENTION_COLUMNS` and the input's other columns. One named like ours is prefixed: `input_score`."""
    return [*MENTION_COLUMNS, *resolve_name_collisions(tuple(dataset.field_names), MENTION_COLUMNS)]


def iterate_mention_rows(dataset: SummaryDataset, topics: Sequence[Topic]) -> Iterator[JsonObject]:
    """Yield a row for each stored mention, in input order. The dataset must have been opened with `keep_fields`."""
    columns = list_mention_columns(dataset)
    for row_index, fields in dataset.database.iterate_mentioning_rows():
        review = dataset.database.get_review(row_index)
        cells = list(map(fields.get, dataset.field_names))
        for topic_index, polarity, score, start, end in review.mentions:
            values = (row_index + 1, topics[topic_index].name, POLARITIES[polarity], score, start, end)
            yield dict(zip(columns, (*values, review.text[start:end], *cells), strict=True))


def _store_predictions(predictor: ArrayPredictor, dataset: SummaryDataset) -> None:
    database = dataset.database
    polarities = [NEUTRAL + polarity for polarity in predictor.scale.polarities]
    predict_batch = functools.partial(_predict_distinct_texts, predictor)
    with create_progress_bar(description="Summarizing", total=database.count_texts(), unit=" texts") as progress_bar:
        for batch in map_batches(predict_batch, database.iterate_texts(), lambda item: item[2]):
            for (row_index, row_number, _), prediction in batch:
                if prediction.class_index is None:
                    dataset.skipped_rows.add_row(prediction.error or BLANK_TEXT_MESSAGE, row_number)
                else:
                    database.add_prediction(row_index, prediction, polarities[prediction.class_index])
            progress_bar.update(len(batch))


def _predict_distinct_texts(predictor: ArrayPredictor, batch: list[tuple[int, int, str]]) -> list[ClausePrediction]:
    texts = list(dict.fromkeys(text for _, _, text in batch))
    predictions = dict(zip(texts, predict_clauses(predictor, texts), strict=True))
    return [predictions[text] for _, _, text in batch]


def _sample_documents(database: SummaryDatabase) -> Iterator[Document]:
    clause_count = 0
    for _, document in database.iterate_documents():
        yield document
        clause_count += len(document.clauses)
        if clause_count >= MAX_SAMPLE_CLAUSES:
            return


def _select_mentions(topic_model: TopicModel, batch: Iterable[tuple[int, Document]]) -> list[StoredMention]:
    """Return the clearest clause for each text, topic and polarity."""
    row_indices, documents = zip(*batch, strict=True)
    name_stems = [list_name_stems(topic.name) for topic in topic_model.topics]
    best: dict[tuple[int, int, int], tuple[float, StoredMention]] = {}
    for document_index, clause_index, topic_index, polarity, score, similarity in topic_model.assign_topics(documents):
        document = documents[document_index]
        clause = document.clauses[clause_index]
        quote_score = score_quote(clause, document.margin, polarity, similarity)
        key = (row_indices[document_index], topic_index, polarity)
        rank = similarity - 1 if quote_score is None else quote_score
        if key not in best or rank > best[key][0]:
            clause_text = document.text[clause.start : clause.end].casefold()
            if quote_score is not None and any(stem in clause_text for stem in name_stems[topic_index]):
                quote_score += NAME_BONUS
            clause_hash = zlib.crc32(clause_text.rstrip(".!").encode())
            spans = (clause.start, clause.end, clause.sentence_start, clause.sentence_end)
            best[key] = (rank, StoredMention(*key, score, *spans, quote_score, clause_hash))
    return [mention for _, mention in sorted(best.values(), reverse=True)]  # A clause's main topic first.
