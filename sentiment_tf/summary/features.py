"""Clauses as vectors and term counts, with non-topical words removed."""

import itertools
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from sentiment_tf.inference.clauses import Clause
from sentiment_tf.summary.embedding import EmbeddingTable, count_terms, normalize_rows
from sentiment_tf.summary.stop_words import OPINION_WORDS, STOP_WORDS

MIN_UNKNOWN_WORD_COUNT = 3  # A rarer word that the table lacks is taken for a typing error.
MAX_UNKNOWN_WORDS = 2_000
CENTERING = 0.5  # The fraction of the input's mean vector that is subtracted from every vector.
PRIOR_CLAUSES = 100  # A small input's mean is shrunk towards zero, since it is the topics themselves.
HALF_WEIGHT_FREQUENCY = 0.2  # A content word in this fraction of the input's clauses has half its weight.
ATTRIBUTE_WEIGHT = 0.7  # So that "rude staff" and "helpful staff" are one topic.
MIN_ATTRIBUTE_MARGIN = 0.4
MAX_ATTRIBUTE_NOUN_SCORE = 0.045
CONTEXT_WEIGHT = 2


class Document(NamedTuple):
    """A text with its prediction."""

    text: str
    margin: float
    clauses: list[Clause]


class ClauseFeatures(NamedTuple):
    """The clauses of some documents, in order."""

    word_lists: list[list[str]]
    term_counts: sparse.csr_array  # [clauses, terms]
    vectors: np.ndarray  # [clauses, size] unit vectors; zero for a clause with no content word
    context_vectors: np.ndarray  # [clauses, size] unit vectors that include the rest of a short document

    def mask_clauses(self, is_kept: np.ndarray) -> ClauseFeatures:
        """Return the features with zeros, which match no category, where `is_kept`, `[clauses]`, is false."""
        mask = is_kept[:, None]
        term_counts = self.term_counts.multiply(mask).tocsr()
        return ClauseFeatures(self.word_lists, term_counts, self.vectors * mask, self.context_vectors * mask)

    def split_blocks(self, block_size: int) -> Iterator[ClauseFeatures]:
        """Yield the features of at most `block_size` clauses at a time, and at least one block."""
        for start in range(0, max(len(self.vectors), 1), block_size):
            yield ClauseFeatures._make(values[start : start + block_size] for values in self)


class ClauseEncoder:
    """The embedding table, adapted to one input.

    Opinion words and `general_words` have zero weight. A frequent unknown word, such as jargon, gets a pseudo-random
    row, so that the clauses that share it are similar. So does each of `required_words`.
    """

    def __init__(
        self,
        table: EmbeddingTable,
        word_lists: Sequence[Sequence[str]],
        margins: np.ndarray,
        general_words: frozenset[str],
        required_words: Iterable[str],
    ) -> None:
        self.table = table
        self.general_words = general_words
        word_counts = Counter(itertools.chain.from_iterable(word_lists))
        frequent_words = (word for word, count in word_counts.most_common() if count >= MIN_UNKNOWN_WORD_COUNT)
        unknown_words = (word for word in frequent_words if word not in table.term_indices and word.isalpha())
        added_words = {*itertools.islice(unknown_words, MAX_UNKNOWN_WORDS), *required_words} - table.term_indices.keys()
        self.terms = [*table.terms, *sorted(added_words)]
        self.term_indices = {term: index for index, term in enumerate(self.terms)}
        self.stem_indices = np.concatenate([table.stem_indices, np.arange(len(table.terms), len(self.terms))])
        self.term_vectors = np.vstack([table.vectors, *map(self._hash_word, sorted(added_words))], dtype=np.float32)

        muted_words = OPINION_WORDS | general_words
        self.term_vectors[[not muted_words.isdisjoint(term.split()) for term in self.terms]] = 0
        non_content_words = STOP_WORDS | general_words
        # A word of one distinct letter, such as "xxxx" in a redacted text, has no content.
        self.is_content_word = np.array(
            [
                " " not in term and term[:1].isalpha() and term not in non_content_words and bool(term.strip(term[0]))
                for term in self.terms
            ]
        )

        term_counts = count_terms(word_lists, self.term_indices)
        self.is_attribute = self._find_attributes(term_counts, margins)
        self.term_vectors[self.is_attribute] *= ATTRIBUTE_WEIGHT
        stem_counts = np.bincount(self.stem_indices, term_counts.sum(0), len(self.terms))
        frequencies = stem_counts[self.stem_indices] * self.is_content_word / (len(word_lists) + PRIOR_CLAUSES)
        self.term_vectors /= 1 + frequencies[:, None] / HALF_WEIGHT_FREQUENCY

        self._mean: np.ndarray = np.zeros(self.term_vectors.shape[1], np.float32)
        vectors = self.center_vectors(term_counts @ self.term_vectors)
        self._mean = CENTERING * vectors.sum(0) / (len(vectors) + PRIOR_CLAUSES)

    def embed_phrases(self, word_lists: Sequence[Sequence[str]]) -> np.ndarray:
        """Return `[phrases, size]` unit vectors."""
        return self.center_vectors(count_terms(word_lists, self.term_indices) @ self.term_vectors)

    def center_vectors(self, vectors: np.ndarray) -> np.ndarray:
        """Return unit vectors from sums of `term_vectors`. A zero row stays zero."""
        return normalize_rows(normalize_rows(vectors) - self._mean) * vectors.any(1, keepdims=True)

    def encode_clauses(self, word_lists: list[list[str]], clause_counts: Sequence[int]) -> ClauseFeatures:
        """Return the features of consecutive documents, of which each has `clause_counts[index]` clauses."""
        term_counts = count_terms(word_lists, self.term_indices)
        term_counts.sum_duplicates()
        term_counts = term_counts.sign()  # A repeated word counts once.
        has_content = (term_counts @ self.is_content_word.astype(np.float32) > 0)[:, None]
        sums = term_counts @ self.term_vectors
        document_indices = np.repeat(np.arange(len(clause_counts)), clause_counts)
        membership = sparse.csr_array(
            (np.ones(len(sums), np.float32), (document_indices, np.arange(len(sums)))), (len(clause_counts), len(sums))
        )
        # A text of two or three clauses usually has one subject, and a long one has several.
        weights = CONTEXT_WEIGHT * np.minimum(1, 3 / np.maximum(clause_counts, 1), dtype=np.float32) ** 2
        contexts = (weights[:, None] * normalize_rows(membership @ sums))[document_indices]
        return ClauseFeatures(
            word_lists,
            term_counts,
            self.center_vectors(sums * has_content),
            self.center_vectors((sums + contexts) * has_content),
        )

    def _find_attributes(self, term_counts: sparse.csr_array, margins: np.ndarray) -> np.ndarray:
        """Return `[terms]` booleans for words like `rude` and `cosy`: polar, no noun, and no inflected verb."""
        is_polar = np.abs(margins @ term_counts) > MIN_ATTRIBUTE_MARGIN * term_counts.sum(0)
        is_attribute = is_polar & self.is_content_word
        for index in np.flatnonzero(is_attribute):
            is_noun = index >= len(self.table.terms) or self.table.noun_scores[index] > MAX_ATTRIBUTE_NOUN_SCORE
            is_attribute[index] = not is_noun and not self.terms[index].endswith(("ed", "ing", "es", "lost"))
        return is_attribute

    def _hash_word(self, word: str) -> np.ndarray:
        rng = np.random.default_rng(zlib.crc32(word.encode()))
        return normalize_rows(rng.standard_normal(self.table.vectors.shape[1]))
