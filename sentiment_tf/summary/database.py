"""All of a summary's SQL. The rows wait in a temporary SQLite file, so memory doesn't grow with the input."""

import contextlib
import hashlib
import pickle
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from typing import Literal, NamedTuple

from sentiment_tf.inference.clauses import Clause, ClausePrediction
from sentiment_tf.io.rows import Cell
from sentiment_tf.predictions import NEGATIVE
from sentiment_tf.summary.features import Document
from sentiment_tf.summary.schema import Mention, Review

type Partitioning = Literal["all", "groups", "periods"]

_PARTITION_EXPRESSIONS = {"all": "0", "groups": "group_index", "periods": "period_index"}
# `text_hash` gives the texts a pseudo-random order that doesn't depend on the order of the rows.
_SCHEMA = """
    PRAGMA journal_mode = OFF;
    CREATE TABLE rows (
        row_index INTEGER PRIMARY KEY, row_number, identifier, group_index, date, rating, is_non_answer,
        text_length, text_hash, period_index
    );
    CREATE TABLE texts (row_index INTEGER PRIMARY KEY, text, fields);
    CREATE TABLE predictions (row_index INTEGER PRIMARY KEY, class_index, polarity, score, margin);
    CREATE TABLE clauses (row_index INTEGER PRIMARY KEY, clauses);
    CREATE TABLE mentions (
        row_index INTEGER, topic_index, polarity, score, start, end, sentence_start, sentence_end, quote_score,
        clause_hash
    );
    CREATE INDEX mentions_by_row ON mentions (row_index, start);
"""


class StoredRow(NamedTuple):
    row_index: int
    row_number: int
    identifier: str
    group_index: int
    date: str
    rating: float | None
    is_non_answer: bool


class StoredMention(NamedTuple):
    row_index: int
    topic_index: int
    polarity: int
    score: float
    start: int
    end: int
    sentence_start: int
    sentence_end: int
    quote_score: float | None  # None if it is not clear enough to quote.
    clause_hash: int


class QuoteCandidate(NamedTuple):
    mention_id: int
    row_index: int
    clause_hash: int
    group_index: int
    period_index: int | None
    topic_index: int
    polarity: int


class SummaryDatabase:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._execute = connection.execute
        connection.executescript(_SCHEMA)

    def add_row(self, row: StoredRow, text: str | None, fields: dict[str, Cell] | None) -> None:
        """Store a row. `text` is None if the model must not see it, and `fields` if no table of mentions needs them."""
        encoded = (text or "").encode()
        text_hash = int.from_bytes(hashlib.blake2b(encoded, digest_size=7).digest())
        self._execute("INSERT INTO rows VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, NULL)", (*row, len(encoded), text_hash))
        if text is not None:
            self._execute("INSERT INTO texts VALUES (?, ?, ?)", (row.row_index, text, pickle.dumps(fields or {})))

    def parse_dates(self, get_ordinal: Callable[[str], int | None]) -> dict[int, int]:
        """Replace each date cell by its ordinal, and return each ordinal's number of rows."""
        self._update_column("rows", "date", "date", get_ordinal)
        return dict(self._execute("SELECT date, count(*) FROM rows WHERE date IS NOT NULL GROUP BY date"))

    def assign_periods(self, period_indices: dict[int, int]) -> None:
        self._update_column("rows", "period_index", "date", period_indices.get)

    def renumber_topics(self, new_indices: dict[int, int]) -> None:
        """Replace each topic index, and delete the mentions of those that are not in `new_indices`."""
        self._update_column("mentions", "topic_index", "topic_index", new_indices.get)
        self._execute("DELETE FROM mentions WHERE topic_index IS NULL")

    def count_texts(self) -> int:
        return self._execute("SELECT count(*) FROM texts").fetchone()[0]

    def iterate_texts(self) -> Iterator[tuple[int, int, str]]:
        """Yield `(row_index, row_number, text)` by length and hash, so batches are the same for any order of rows."""
        return self._execute(
            "SELECT row_index, row_number, text FROM texts JOIN rows USING (row_index) ORDER BY text_length, text_hash"
        )

    def add_prediction(self, row_index: int, prediction: ClausePrediction, polarity: int) -> None:
        self._execute(
            "INSERT INTO predictions VALUES (?, ?, ?, ?, ?)",
            (row_index, prediction.class_index, polarity, round(prediction.score, 6), prediction.margin),
        )
        clauses = pickle.dumps(list(map(tuple, prediction.clauses)))
        self._execute("INSERT INTO clauses VALUES (?, ?)", (row_index, clauses))

    def iterate_documents(self) -> Iterator[tuple[int, Document]]:
        """Yield `(row_index, document)` for each text that has a prediction, in hash order."""
        for (row_index,) in self._execute(
            "SELECT row_index FROM rows JOIN predictions USING (row_index) ORDER BY text_hash"
        ):
            text, margin, clauses = self._execute(
                "SELECT text, margin, clauses FROM texts JOIN predictions USING (row_index) "
                "JOIN clauses USING (row_index) WHERE row_index = ?",
                (row_index,),
            ).fetchone()
            yield row_index, Document(text, margin, list(map(Clause._make, pickle.loads(clauses))))

    def add_mentions(self, mentions: Iterable[StoredMention]) -> None:
        self._connection.executemany("INSERT INTO mentions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", mentions)

    def count_classes(self, partitioning: Partitioning) -> Iterator[tuple[int, int | None, int, int, float]]:
        """Yield `(partition_index, class_index, row_count, non_answer_count, score_sum)`."""
        return self._execute(
            f"SELECT {_PARTITION_EXPRESSIONS[partitioning]} AS partition_index, class_index, count(*), "
            "sum(is_non_answer), total(score) FROM rows LEFT JOIN predictions USING (row_index) "
            "WHERE partition_index IS NOT NULL GROUP BY partition_index, class_index"
        )

    def count_mentions(self, partitioning: Partitioning) -> Iterator[tuple[int, int, int, int]]:
        """Yield `(partition_index, topic_index, polarity, text_count)`."""
        return self._execute(
            f"SELECT {_PARTITION_EXPRESSIONS[partitioning]} AS partition_index, topic_index, polarity, count(*) "
            "FROM mentions JOIN rows USING (row_index) WHERE partition_index IS NOT NULL "
            "GROUP BY partition_index, topic_index, polarity"
        )

    def count_texts_with_topics(self, excluded_topic_index: int) -> tuple[int, int]:
        """Return the numbers of texts, and of negative texts, that mention a topic other than the excluded one."""
        return self._execute(
            "SELECT count(*), count(nullif(polarity = ?, 0)) FROM predictions "
            "WHERE row_index IN (SELECT row_index FROM mentions WHERE topic_index != ?)",
            (NEGATIVE, excluded_topic_index),
        ).fetchone()

    def iterate_ratings(self) -> Iterator[tuple[float, list[int]]]:
        """Yield each rated text's rating, and the indices of the topics that it complains of."""
        for rating, topic_indices in self._execute(
            "SELECT rating, (SELECT group_concat(topic_index, ' ') FROM mentions "
            "  WHERE mentions.row_index = rows.row_index AND mentions.polarity = ?) "
            "FROM rows JOIN predictions USING (row_index) WHERE rating IS NOT NULL",
            (NEGATIVE,),
        ):
            yield rating, list(map(int, (topic_indices or "").split()))

    def iterate_quote_candidates(self) -> Iterator[QuoteCandidate]:
        """Yield the mentions that may be quoted, the best first."""
        cursor = self._execute(
            "SELECT mentions.rowid, row_index, clause_hash, group_index, period_index, topic_index, polarity "
            "FROM mentions JOIN rows USING (row_index) WHERE quote_score IS NOT NULL "
            "ORDER BY quote_score DESC, text_hash, row_index"
        )
        return map(QuoteCandidate._make, cursor)

    def get_mention(self, mention_id: int) -> StoredMention:
        return StoredMention._make(self._execute("SELECT * FROM mentions WHERE rowid = ?", (mention_id,)).fetchone())

    def get_review(self, row_index: int) -> Review:
        """Return the row as a `Review`, whose `group_index` is 0 if the input has no groups."""
        values = self._execute(
            "SELECT row_number, text, polarity, score, group_index, period_index, rating, identifier "
            "FROM rows JOIN texts USING (row_index) JOIN predictions USING (row_index) WHERE row_index = ?",
            (row_index,),
        ).fetchone()
        mentions = self._execute(
            "SELECT topic_index, polarity, score, start, end FROM mentions WHERE row_index = ? ORDER BY start, rowid",
            (row_index,),
        )
        return Review._make((*values, list(map(Mention._make, mentions))))

    def iterate_text_lengths(self) -> Iterator[tuple[int, int]]:
        """Yield `(row_index, length in bytes)` of the texts that have a prediction, in a pseudo-random order."""
        # Not in hash order, which would keep or drop all copies of a text together.
        return self._execute(
            "SELECT row_index, text_length FROM rows JOIN predictions USING (row_index) "
            "ORDER BY (text_hash + row_index * 2654435761) % 4294967296"
        )

    def iterate_mentioning_rows(self) -> Iterator[tuple[int, dict[str, Cell]]]:
        """Yield `(row_index, fields)` of the rows that have a mention, in input order."""
        for row_index, fields in self._execute(
            "SELECT row_index, fields FROM texts WHERE row_index IN (SELECT row_index FROM mentions) ORDER BY row_index"
        ):
            yield row_index, pickle.loads(fields)

    def _update_column[Value](
        self, table: str, column: str, source_column: str, convert: Callable[[Value], int | None]
    ) -> None:
        name = f"convert_{column}"
        self._connection.create_function(name, 1, convert)
        self._execute(f"UPDATE {table} SET {column} = {name}({source_column})")


@contextlib.contextmanager
def open_database() -> Iterator[SummaryDatabase]:
    """Yield an empty database. SQLite unlinks an unnamed database's file at once, so no signal leaves it behind."""
    with contextlib.closing(sqlite3.connect("")) as connection:
        try:
            yield SummaryDatabase(connection)
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN):
                message = f"The summary's temporary file failed ({error}); set TMPDIR to a directory with free space"
                raise OSError(message) from error
            raise
