"""Assign clauses to categories that have a name and, optionally, example phrases."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from sentiment_tf.summary.clustering import Clusters
from sentiment_tf.summary.embedding import build_count_matrix, normalize_rows
from sentiment_tf.summary.features import ClauseEncoder, ClauseFeatures
from sentiment_tf.summary.prototypes import ALTERNATIVE_PATTERN, Category, build_prototypes
from sentiment_tf.summary.stop_words import FUNCTION_WORDS

ADAPTATION_STEPS = 2
ADAPTATION_WEIGHT = 1.0  # Of the mean of a category's clauses against its prototype.
ADAPTATION_PRIOR_CLAUSES = 3
MIN_ADAPTATION_SIMILARITY = 0.25  # To the prototype, so that a centroid can't drift from it.
WORD_WEIGHT = 0.4  # Of the similarity of a clause's closest word against its own, which a long clause dilutes.
# A cluster less similar than this to every centroid is a background cluster: a subject that has no category.
MAX_BACKGROUND_SIMILARITY = 0.42
BACKGROUND_MARGIN = 0.2  # A clause gets no category if it is this much more similar to a background cluster,
MIN_UNCONTESTED_SIMILARITY = 0.35  # unless it is at least this similar to the category's prototype.
# The same for a narrow prototype, so that a saved topic doesn't absorb a deleted neighbour.
MAX_NARROW_BACKGROUND_SIMILARITY = 0.7
NARROW_BACKGROUND_MARGIN = 0.05
MIN_KEYWORD_SIMILARITY = 0.43
MIN_NARROW_KEYWORD_SIMILARITY = 0.65
MIN_KEYWORD_MARGIN = 0.2  # Over the word's second nearest category.
MAX_SECOND_CATEGORY_SIMILARITY = 0.5  # To the clause's nearest category.
# With few categories a keyword is almost enough for a second one; with many, the clause must be about it too.
SECOND_THRESHOLD_PIVOT = 0.5
SECOND_THRESHOLD_SLOPE = 0.25
NARROW_SECOND_THRESHOLD = 0.53
LITERAL_BONUS = 0.1  # Added to the similarity of a clause that contains a broad category's name.
MAX_LITERAL_WORDS = 2  # A longer example is not matched literally.
MAX_BLOCK_ELEMENTS = 500_000  # Of a `[clauses, prototypes]` array.


class CategoryClassifier:
    """A nearest-centroid classifier whose centroids adapt to the input by self-training.

    A clause gets its most similar category, and any other whose keyword it contains: "The room was filthy" is about
    both `rooms` and `cleanliness`.
    """

    def __init__(
        self, encoder: ClauseEncoder, categories: Sequence[Category], sample: ClauseFeatures, clusters: Clusters
    ) -> None:
        """Those of the input's `clusters` that are far from every category compete with the categories."""
        self._encoder = encoder
        self._prototypes = build_prototypes(encoder, categories, clusters.tightness)
        prototypes, category_indices, thresholds, is_narrow = self._prototypes
        self._first_prototypes = np.searchsorted(category_indices, np.arange(len(categories)))
        self.is_narrow = np.logical_or.reduceat(is_narrow, self._first_prototypes)
        discounts = SECOND_THRESHOLD_SLOPE * np.maximum(SECOND_THRESHOLD_PIVOT - thresholds, 0)
        self._second_thresholds = np.where(is_narrow, NARROW_SECOND_THRESHOLD, thresholds - discounts)
        self._block_size = max(MAX_BLOCK_ELEMENTS // max(len(prototypes), len(clusters.centroids)), 1)
        self._word_weight = WORD_WEIGHT * (1 - clusters.tightness)
        self._build_literals(categories)
        self._cluster_centroids = clusters.centroids
        self._set_centroids(prototypes)
        for _ in range(ADAPTATION_STEPS):
            self._adapt_centroids(sample)
        self.category_vectors = normalize_rows(np.add.reduceat(self._centroids, self._first_prototypes))
        self._keywords = self._find_keywords(sample)
        self._is_similar = (self._centroids @ self._centroids.T > MAX_SECOND_CATEGORY_SIMILARITY).astype(np.float32)

    def classify_clauses(self, features: ClauseFeatures) -> tuple[np.ndarray, np.ndarray]:
        """Return whether each clause has each category, and their similarities: both `[clauses, categories]`."""
        blocks = features.split_blocks(self._block_size)
        assignments, similarities = zip(*map(self._classify_block, blocks), strict=True)
        return np.concatenate(assignments), np.concatenate(similarities)

    def _classify_block(self, features: ClauseFeatures) -> tuple[np.ndarray, np.ndarray]:
        literal_matches = self._match_literals(features)
        similarities = self._compute_similarities(features)
        nearest = self._assign_nearest(features, similarities, literal_matches)
        has_keyword = (features.term_counts @ self._keywords).toarray() > 0
        is_distinct = sparse.csr_array(nearest) @ self._is_similar == 0
        is_plausible = similarities >= self._second_thresholds
        is_assigned = nearest | ((literal_matches | has_keyword) & is_plausible & is_distinct)
        return (
            np.logical_or.reduceat(is_assigned, self._first_prototypes, axis=1),
            np.maximum.reduceat(similarities, self._first_prototypes, axis=1),
        )

    def _compute_similarities(self, features: ClauseFeatures) -> np.ndarray:
        """Return the `[clauses, prototypes]` weighted mean of the cosines of a clause and of its closest word."""
        words, word_similarities = self._compare_words(features)
        # The 8-norm stands in for the maximum, since it is a sparse matrix product.
        powers = np.square(np.square(np.square(np.maximum(word_similarities, 0.01))))
        closest_similarities = np.sqrt(np.sqrt(np.sqrt(features.term_counts[:, words] @ powers)))
        clause_similarities = features.vectors @ self._centroids.T
        return clause_similarities + self._word_weight * (closest_similarities - clause_similarities)

    def _compare_words(self, features: ClauseFeatures) -> tuple[np.ndarray, np.ndarray]:
        """Return the term indices of the content words in `features`, and their `[words, prototypes]` cosines."""
        encoder = self._encoder
        words = np.flatnonzero(encoder.is_content_word & (features.term_counts.sum(0) > 0))
        return words, encoder.center_vectors(encoder.term_vectors[words]) @ self._centroids.T

    def _assign_nearest(
        self, features: ClauseFeatures, similarities: np.ndarray, literal_matches: np.ndarray
    ) -> np.ndarray:
        """Return booleans with at most one true in a row. All arrays are `[clauses, prototypes]`."""
        prototypes, _, thresholds, is_narrow = self._prototypes
        bonus = np.float32(LITERAL_BONUS) * (literal_matches & ~is_narrow)
        ranks = features.context_vectors @ self._centroids.T + bonus
        similarities = similarities + bonus
        background = _find_max_cosines(features.vectors, self._background_centroids)
        is_uncontested = features.vectors @ prototypes.T >= MIN_UNCONTESTED_SIMILARITY
        narrow_background = _find_max_cosines(features.context_vectors, self._narrow_background_centroids)
        beats_background = np.where(
            is_narrow,
            ranks >= narrow_background - NARROW_BACKGROUND_MARGIN,
            is_uncontested | (similarities >= background - BACKGROUND_MARGIN),
        )
        ranks *= beats_background & (np.minimum(similarities, ranks) >= thresholds)
        return (ranks.argmax(1)[:, None] == np.arange(len(prototypes))) & (ranks > 0)

    def _adapt_centroids(self, sample: ClauseFeatures) -> None:
        """Set each centroid between its prototype and the mean of its clauses in `sample`."""
        prototypes = self._prototypes.vectors
        sums = np.zeros_like(prototypes)
        counts = np.zeros((len(prototypes), 1), np.float32)
        for block in sample.split_blocks(self._block_size):
            nearest = self._assign_nearest(block, self._compute_similarities(block), self._match_literals(block))
            is_member = nearest & (block.vectors @ prototypes.T >= MIN_ADAPTATION_SIMILARITY)
            sums += sparse.csr_array(is_member).T @ block.vectors
            counts[:, 0] += is_member.sum(0)
        weights = ADAPTATION_WEIGHT * counts / (counts + ADAPTATION_PRIOR_CLAUSES)
        self._set_centroids(normalize_rows(prototypes + weights * normalize_rows(sums)))

    def _set_centroids(self, centroids: np.ndarray) -> None:
        """Store the `[prototypes, size]` `centroids`, and select the background clusters for them."""
        self._centroids = centroids
        similarities = self._cluster_centroids @ centroids.T
        self._background_centroids = self._cluster_centroids[(similarities < MAX_BACKGROUND_SIMILARITY).all(1)]
        limits = np.where(self._prototypes.is_narrow, MAX_NARROW_BACKGROUND_SIMILARITY, MAX_BACKGROUND_SIMILARITY)
        self._narrow_background_centroids = self._cluster_centroids[(similarities < limits).all(1)]

    def _build_literals(self, categories: Sequence[Category]) -> None:
        """Index the phrases that decide a category when all their stems occur: its name's parts and short examples."""
        encoder = self._encoder
        stem_lists = []
        category_indices = []
        for category_index, category in enumerate(categories):
            short_examples = (example for example in category.examples if len(example.split()) <= MAX_LITERAL_WORDS)
            for phrase in (*ALTERNATIVE_PATTERN.split(category.name), *short_examples):
                words = encoder.table.tokenize_text(phrase)
                if not FUNCTION_WORDS.issuperset(words):
                    stem_lists.append(list({encoder.stem_indices[encoder.term_indices.get(word, 0)] for word in words}))
                    category_indices.append([category_index])
        term_count = len(encoder.terms)
        self._term_stems = sparse.csr_array(
            (np.ones(term_count, np.float32), encoder.stem_indices, np.arange(term_count + 1)), (term_count, term_count)
        )
        self._literal_stems = build_count_matrix(stem_lists, term_count).T.tocsr()  # [terms, literals]
        self._literal_sizes = np.array(list(map(len, stem_lists)))
        self._literal_categories = build_count_matrix(category_indices, len(categories))

    def _match_literals(self, features: ClauseFeatures) -> np.ndarray:
        """Return whether each clause contains a literal of each prototype's category: `[clauses, prototypes]`."""
        matches = (features.term_counts @ self._term_stems).sign() @ self._literal_stems
        matches.data = (matches.data == self._literal_sizes[matches.indices]).astype(np.float32)
        return (matches @ self._literal_categories).toarray()[:, self._prototypes.category_indices] > 0

    def _find_keywords(self, sample: ClauseFeatures) -> sparse.csr_array:
        """Return `[terms, prototypes]` ones for the sample's words that are close to one centroid only."""
        words, similarities = self._compare_words(sample)
        category_similarities = np.maximum.reduceat(similarities, self._first_prototypes, axis=1)
        second, best = np.sort(np.pad(category_similarities, ((0, 0), (0, 1))), 1)[:, -2:].T
        nearest = similarities.argmax(1)
        thresholds = np.where(self._prototypes.is_narrow, MIN_NARROW_KEYWORD_SIMILARITY, MIN_KEYWORD_SIMILARITY)
        is_keyword = (best >= thresholds[nearest]) & (best - second >= MIN_KEYWORD_MARGIN)
        coordinates = (words[is_keyword], nearest[is_keyword])
        shape = (len(self._encoder.terms), len(self._centroids))
        return sparse.csr_array((np.ones(is_keyword.sum(), np.float32), coordinates), shape)


def _find_max_cosines(vectors: np.ndarray, centroids: np.ndarray) -> np.ndarray:
    """Return the `[clauses, 1]` highest cosine of `[clauses, size]` `vectors` with `[clusters, size]` `centroids`."""
    return (vectors @ centroids.T).max(1, keepdims=True, initial=0)
