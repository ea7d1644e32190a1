"""Cut clause vectors into fine clusters deterministically: Ward linkage of a subset, refined on all of them."""

from typing import NamedTuple

import numpy as np

from sentiment_tf.summary.embedding import build_count_matrix, normalize_rows
from sentiment_tf.summary.features import ClauseFeatures

MAX_LINKAGE_CLAUSES = 4_000  # Linkage takes memory in the square of this.
CLUSTERS_PER_ROOT = 2.7  # Times the square root of the number of distinct clauses.
MIN_CLUSTER_LIMIT = 30  # So that a small input's unrelated clauses aren't joined to meet the limit.
MIN_CUT_HEIGHT = 0.9  # Two clauses with a cosine above 0.6 are joined however few the others are.
MAX_NEIGHBOURS = 10
CLAUSES_PER_NEIGHBOUR = 50
MIN_MEMBER_SIMILARITY = 0.45
REFINEMENT_STEPS = 3
PRIOR_VARIANCE = 0.55  # That of reviews, for an input too small to show its own.
PRIOR_VARIANCE_CLAUSES = 50
TIGHT_VARIANCE = 0.42
LOOSE_VARIANCE = 0.48
UNCLUSTERED = -1


class Clusters(NamedTuple):
    members: list[np.ndarray]  # The clause indices of each cluster, the largest cluster first.
    centroids: np.ndarray  # [clusters, size] unit vectors
    tightness: float = 0  # 0 for reviews, whose clauses vary around a subject, and 1 for short queries.

    @property
    def is_tight(self) -> bool:
        return self.tightness > 0.5


def cluster_clauses(features: ClauseFeatures, is_complaint: np.ndarray) -> Clusters:
    """Cluster the nonzero vectors, whose order must be pseudo-random. `is_complaint` is `[clauses]`.

    Up to half of the linkage subset is reserved for complaints, so that they form clusters in a positive input too.
    """
    indices = _select_distinct(features.vectors, np.flatnonzero(features.vectors.any(1)))
    is_reserved = is_complaint[indices] & (np.cumsum(is_complaint[indices]) <= MAX_LINKAGE_CLAUSES // 2)
    subset = indices[np.argsort(~is_reserved, kind="stable")[:MAX_LINKAGE_CLAUSES]]
    clusters = _cluster_vectors(features.vectors, subset)
    variance = _compute_variance(features.vectors, clusters)
    clusters = clusters._replace(tightness=float(np.interp(variance, (TIGHT_VARIANCE, LOOSE_VARIANCE), (1, 0))))
    if clusters.is_tight:  # A query has one subject, so its other clauses help. A review's may mislead.
        return _cluster_vectors(features.context_vectors, subset)._replace(tightness=clusters.tightness)
    return clusters


def _cluster_vectors(vectors: np.ndarray, subset: np.ndarray) -> Clusters:
    """Link the rows `subset` of the `[clauses, size]` `vectors`, and refine the clusters by k-means on all rows."""
    labels = np.full(len(vectors), UNCLUSTERED)
    cluster_count = max(round(CLUSTERS_PER_ROOT * len(subset) ** 0.5), MIN_CLUSTER_LIMIT)
    labels[subset] = _cut_ward_tree(_smooth_vectors(vectors[subset]), cluster_count)
    clusters = _collect_clusters(vectors, labels)
    for _ in range(REFINEMENT_STEPS if clusters.members else 0):
        similarities = vectors @ clusters.centroids.T
        labels = np.where(similarities.max(1) < MIN_MEMBER_SIMILARITY, UNCLUSTERED, similarities.argmax(1))
        clusters = _collect_clusters(vectors, labels)
    return clusters


def _compute_variance(vectors: np.ndarray, clusters: Clusters) -> float:
    """Return the pooled variance within `clusters` of the distinct `[clauses, size]` `vectors`."""
    squared_error = PRIOR_VARIANCE_CLAUSES * PRIOR_VARIANCE
    degrees_of_freedom = PRIOR_VARIANCE_CLAUSES
    for members in clusters.members:
        distinct_vectors = vectors[_select_distinct(vectors, members)]
        squared_error += float(len(distinct_vectors) * distinct_vectors.var(0).sum())
        degrees_of_freedom += len(distinct_vectors) - 1
    return squared_error / degrees_of_freedom


def _select_distinct(vectors: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """Return the first of `indices` for each distinct row of `[clauses, size]` `vectors`, judged by two columns."""
    return indices[np.sort(np.unique(vectors[indices, :2], return_index=True, axis=0)[1])]


def _smooth_vectors(vectors: np.ndarray) -> np.ndarray:
    """Replace each of the `[clauses, size]` `vectors` by the mean of its nearest neighbours, itself included."""
    neighbour_count = min(MAX_NEIGHBOURS, len(vectors) // CLAUSES_PER_NEIGHBOUR)
    if neighbour_count < 2:
        return vectors
    neighbours = [
        np.argpartition(block @ vectors.T, -neighbour_count)[:, -neighbour_count:].copy()
        for block in np.array_split(vectors, 16)
    ]
    return normalize_rows(vectors[np.concatenate(neighbours)].sum(1))


def _cut_ward_tree(vectors: np.ndarray, cluster_count: int) -> np.ndarray:
    """Return the labels of at most `cluster_count` clusters of `[clauses, size]` unit `vectors`."""
    from scipy.cluster import hierarchy  # Slow to import.
    from scipy.spatial.distance import squareform

    if len(vectors) < 2:
        return np.zeros(len(vectors), int)
    distances = np.sqrt(np.maximum(2 - 2 * squareform(vectors @ vectors.T, checks=False), 0))
    tree = hierarchy.ward(distances)
    height = tree[-cluster_count, 2] if cluster_count < len(vectors) else 0
    return hierarchy.fcluster(tree, max(height, MIN_CUT_HEIGHT), "distance")


def _collect_clusters(vectors: np.ndarray, labels: np.ndarray) -> Clusters:
    """Group the `[clauses, size]` `vectors` by their `[clauses]` `labels`."""
    members = [np.flatnonzero(labels == label) for label in np.unique(labels[labels != UNCLUSTERED])]
    members.sort(key=len, reverse=True)
    return Clusters(members, normalize_rows(build_count_matrix(members, len(vectors)) @ vectors))
