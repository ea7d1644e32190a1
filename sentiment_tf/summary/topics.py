"""The topic model of one input: the user's categories, the topics discovered among the other clauses, and `overall`."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sentiment_tf.predictions import NEGATIVE
from sentiment_tf.summary.classifier import CategoryClassifier
from sentiment_tf.summary.clustering import cluster_clauses
from sentiment_tf.summary.discovery import discover_categories
from sentiment_tf.summary.embedding import load_embedding_table
from sentiment_tf.summary.features import ClauseEncoder, ClauseFeatures, Document
from sentiment_tf.summary.general_words import find_general_words
from sentiment_tf.summary.naming import TermRanker
from sentiment_tf.summary.polarity import collect_margins, find_background, score_clauses, select_polarities
from sentiment_tf.summary.prototypes import Category

GENERAL_TOPIC_NAME = "overall"
MIN_GENERAL_MARGIN = 0.5  # A clause with no content word is about the whole if it is this polar.
MAX_TERMS = 8
MIN_TERM_COVERAGE = 0.02
MIN_TERM_SIMILARITY = 0.45


class Topic(NamedTuple):
    name: str
    terms: tuple[str, ...]  # The name, then the input's other words for it.
    examples: tuple[str, ...] = ()
    is_category: bool = False  # Whether the user defined it.
    is_general: bool = False  # Whether it is the thing under review as a whole.


class ClauseTopic(NamedTuple):
    """One topic of one clause."""

    document_index: int
    clause_index: int  # Within the document.
    topic_index: int
    polarity: int
    score: float
    similarity: float


class TopicModel:
    """Fitted on `documents`, a sample whose order depends only on the texts.

    Discovered topics become categories with examples before any clause is assigned. So the file of `save_categories`
    holds all that defines them.
    """

    def __init__(
        self, documents: Sequence[Document], categories: Sequence[Category] = (), group_names: Iterable[str] = ()
    ) -> None:
        table = load_embedding_table()
        word_lists = _split_clause_words(documents)
        name_words = {word for category in categories for word in table.tokenize_text(category.name)}
        examples = (example for category in categories for example in category.examples)
        example_words = {word for example in examples for word in table.tokenize_text(example)}
        name_stems = set(map(table.get_stem, name_words))
        general_words = find_general_words(table, documents, word_lists, group_names)
        general_words = frozenset(word for word in general_words if table.get_stem(word) not in name_stems)
        margins = collect_margins(documents)
        self._encoder = ClauseEncoder(table, word_lists, margins, general_words, name_words | example_words)
        sample = self._encoder.encode_clauses(word_lists, [len(document.clauses) for document in documents])
        ranker = TermRanker(self._encoder, word_lists, margins)

        self.topics: list[Topic] = []
        self._is_narrow: list[bool] = []  # For each topic.
        self._classifiers: list[CategoryClassifier] = []
        is_complaint = select_polarities(score_clauses(documents)) == NEGATIVE
        clusters = cluster_clauses(sample, is_complaint)
        self._clusters = clusters
        remainder = sample
        if categories:
            is_unassigned = ~self._add_categories(categories, sample, ranker, is_category=True).any(1)
            remainder = sample.mask_clauses(is_unassigned)
            clusters = cluster_clauses(remainder, is_complaint)
        names = {category.name.casefold() for category in categories}
        discovered = discover_categories(sample, ranker, clusters, is_complaint)
        if discovered := [category for category in discovered if category.name not in names]:
            self._add_categories(discovered, remainder, ranker, is_category=False)
        counts = Counter(word for words in word_lists for word in words if word in general_words)
        name = GENERAL_TOPIC_NAME if GENERAL_TOPIC_NAME not in names else f"({GENERAL_TOPIC_NAME})"
        terms = (name, *(word for word, _ in counts.most_common(MAX_TERMS - 1)))
        self.topics.append(Topic(name, terms, is_general=True))
        self._is_narrow.append(False)

    def assign_topics(self, documents: Sequence[Document]) -> Iterator[ClauseTopic]:
        """Yield the topics of each clause, in order. A clause with one of the user's categories gets no other topic."""
        clause_counts = [len(document.clauses) for document in documents]
        features = self._encoder.encode_clauses(_split_clause_words(documents), clause_counts)
        is_unassigned = np.ones((sum(clause_counts), 1), bool)
        assignments = []
        similarities = []
        for classifier in self._classifiers:
            has_category, category_similarities = classifier.classify_clauses(features)
            assignments.append(has_category & is_unassigned)
            similarities.append(category_similarities)
            is_unassigned &= ~has_category.any(1, keepdims=True)
        margins = collect_margins(documents)
        has_topic = ~is_unassigned[:, 0]
        is_general = ~has_topic & ~features.vectors.any(1) & (np.abs(margins) >= MIN_GENERAL_MARGIN)
        clauses, topics = np.nonzero(np.column_stack([*assignments, is_general]))
        document_indices = np.repeat(np.arange(len(documents)), clause_counts)
        # Among many narrow topics nearly every fact has one, so there a fact is a complaint only for lack of another.
        is_background = (
            find_background(margins, document_indices, has_topic)[clauses] & np.array(self._is_narrow)[topics]
        )
        scores = np.where(is_background, margins[clauses], score_clauses(documents)[clauses]).round(4)
        return map(
            ClauseTopic,
            document_indices[clauses].tolist(),
            (clauses - np.cumsum([0, *clause_counts])[document_indices[clauses]]).tolist(),
            topics.tolist(),
            select_polarities(scores).tolist(),
            scores.tolist(),
            np.column_stack([*similarities, np.ones(len(margins))])[clauses, topics].tolist(),
            strict=True,
        )

    def _add_categories(
        self, categories: Sequence[Category], sample: ClauseFeatures, ranker: TermRanker, is_category: bool
    ) -> np.ndarray:
        """Fit a classifier, append its topics, and return its `[clauses, categories]` assignments of `sample`."""
        classifier = CategoryClassifier(self._encoder, categories, sample, self._clusters)
        self._classifiers.append(classifier)
        self._is_narrow += classifier.is_narrow.tolist()
        assignments, _ = classifier.classify_clauses(sample)
        for category, is_member, centroid in zip(categories, assignments.T, classifier.category_vectors, strict=True):
            ranked = ranker.rank_terms(np.flatnonzero(is_member), centroid)
            frequent_terms = (term for term in ranked if term.coverage >= MIN_TERM_COVERAGE)
            spellings = (term.spelling for term in frequent_terms if term.similarity >= MIN_TERM_SIMILARITY)
            related_terms = [spelling for spelling in spellings if spelling != category.name.casefold()]
            terms = (category.name, *related_terms[: MAX_TERMS - 1])
            self.topics.append(Topic(category.name, terms, category.examples, is_category))
        return assignments


def _split_clause_words(documents: Iterable[Document]) -> list[list[str]]:
    tokenize_text = load_embedding_table().tokenize_text
    return [tokenize_text(text[clause.start : clause.end]) for text, _, clauses in documents for clause in clauses]
