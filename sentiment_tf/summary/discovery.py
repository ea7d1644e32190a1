"""Discover categories: name the clusters of clauses, and merge those that are close in position and in name."""

from typing import NamedTuple

import numpy as np

from sentiment_tf.summary.classifier import MAX_LITERAL_WORDS
from sentiment_tf.summary.clustering import Clusters
from sentiment_tf.summary.embedding import normalize_rows
from sentiment_tf.summary.features import ClauseFeatures
from sentiment_tf.summary.naming import Name, TermRanker
from sentiment_tf.summary.prototypes import EXAMPLES_PER_PROTOTYPE, MAX_PROTOTYPES_PER_CATEGORY, Category

MAX_TOPICS = 120
# A pair of values is for an input of loose clusters and for one of tight clusters. "transfer fee" and "card fee" are
# separate among short queries, while groups as close as those are one subject in reviews.
MIN_AFFINITIES = (0.92, 1.7)  # To merge two groups: the cosine of their words plus that of their names.
MIN_SIZES = (0.2, 0.08)  # Of a topic, times the square root of the number of clauses.
# Subtracted from an affinity for the smaller number of clauses and for that of complaints, each in full if the number
# is `LARGE_GROUP_FRACTION` of the input's clauses. So "xs" joins "size", but "log in" doesn't join "account".
LARGE_GROUP_PENALTIES = (0.13, 0.2)
LARGE_GROUP_FRACTION = 0.01
MIN_LARGE_GROUP_SIZE = 20
NON_COMPLAINT_WEIGHT = 0.5  # In a topic's size, where a complaint has 1 more.
MIN_CLAUSES_FOR_MIN_SIZE = 30
MIN_NAME_COVERAGE = 0.2  # A cluster whose name is in fewer of its clauses has no one subject.
MIN_NAME_STRENGTH = 0.4
MIN_SECOND_NAME_FRACTION = 0.4  # Of the first name's clauses, for a name like "size and fit".
MAX_SECOND_NAME_SIMILARITY = 0.6
MIN_SHARED_PROTOTYPE_SIMILARITY = 0.7
MAX_EXAMPLE_WORDS = 14
MAX_EXAMPLE_CANDIDATES = 300


class _Group(NamedTuple):
    """One cluster, or several that are merged."""

    members: np.ndarray  # Clause indices in ascending order.
    name: Name
    clusters: tuple[_Group, ...] = ()


def discover_categories(
    features: ClauseFeatures, ranker: TermRanker, clusters: Clusters, is_complaint: np.ndarray
) -> list[Category]:
    """Return a category for each group of the `clusters` of `features` that has a good name, the largest first."""

    def join_groups(groups: list[_Group]) -> _Group:
        members = np.sort(np.concatenate([group.members for group in groups]))
        centroid = normalize_rows(features.vectors[members].sum(0))
        name = groups[0].name if len(groups) == 1 else ranker.name_clauses(members, centroid, clusters.is_tight)
        return _Group(members, name, tuple(cluster for group in groups for cluster in group.clusters or (group,)))

    def format_name(group: _Group) -> str:
        """Return the group's name, joined to that of a large part that it doesn't describe."""
        name = group.name
        if others := [part for part in group.clusters if part.name.vector @ name.vector < MAX_SECOND_NAME_SIMILARITY]:
            members, second, _ = join_groups(others)
            min_count = max(MIN_SECOND_NAME_FRACTION * len(group.members) * name.coverage, large_size / 2)
            is_distinct = second.vector @ name.vector < MAX_SECOND_NAME_SIMILARITY
            is_readable = second.strength >= MIN_NAME_STRENGTH and " " not in name.spelling + second.spelling
            if len(members) * second.coverage >= min_count and is_distinct and is_readable:
                return f"{name.spelling} and {second.spelling}"
        return name.spelling

    clause_count = len(is_complaint)
    large_size = max(LARGE_GROUP_FRACTION * clause_count, MIN_LARGE_GROUP_SIZE)
    candidates = [
        _Group(members, name)
        for members, centroid in zip(clusters.members, clusters.centroids, strict=True)
        if (name := ranker.name_clauses(members, centroid, clusters.is_tight)).coverage >= MIN_NAME_COVERAGE
    ]
    min_affinity = float(np.interp(clusters.tightness, (0, 1), MIN_AFFINITIES))
    namesakes: dict[frozenset[str], list[_Group]] = {}
    for group in map(join_groups, _merge_clusters(candidates, ranker, is_complaint, min_affinity, large_size)):
        if group.name.strength >= MIN_NAME_STRENGTH:
            namesakes.setdefault(group.name.stems, []).append(group)
    groups = [join_groups(same)._replace(name=same[0].name) for same in namesakes.values()]
    if clause_count >= MIN_CLAUSES_FOR_MIN_SIZE:
        min_size = max(2, clause_count**0.5 * np.interp(clusters.tightness, (0, 1), MIN_SIZES))
        groups = [group for group in groups if (is_complaint[group.members] + NON_COMPLAINT_WEIGHT).sum() >= min_size]
    groups.sort(key=lambda group: -len(group.members))
    return [Category(format_name(group), _collect_examples(features, group)) for group in groups[:MAX_TOPICS]]


def _merge_clusters(
    clusters: list[_Group], ranker: TermRanker, is_complaint: np.ndarray, min_affinity: float, large_size: float
) -> list[list[_Group]]:
    """Merge the pair of the highest affinity until none has `min_affinity`. `is_complaint` is `[clauses]`.

    A merged group is compared by the name of its larger part, which keeps it from drifting along a chain of pairs.
    """
    groups = [[cluster] for cluster in clusters]
    if not groups:
        return []
    name_vectors = np.array([cluster.name.vector for cluster in clusters])
    name_similarities = name_vectors @ name_vectors.T
    np.fill_diagonal(name_similarities, -np.inf)
    sums = np.array([ranker.sum_terms(cluster.members) for cluster in clusters])
    sizes = np.array([(len(cluster.members), is_complaint[cluster.members].sum()) for cluster in clusters])
    while True:
        centroids = normalize_rows(sums)
        penalties = np.minimum(sizes / large_size, 1) * LARGE_GROUP_PENALTIES
        affinities = centroids @ centroids.T + name_similarities - np.minimum(penalties[:, None], penalties).sum(2)
        if affinities.max() < min_affinity:
            return list(filter(None, groups))
        smaller, larger = sorted(np.unravel_index(affinities.argmax(), affinities.shape), key=sizes[:, 0].item)
        groups[larger] += groups[smaller]
        groups[smaller] = []
        sums[larger] += sums[smaller]
        sizes[larger] += sizes[smaller]
        name_similarities[smaller] = -np.inf
        name_similarities[:, smaller] = -np.inf


def _collect_examples(features: ClauseFeatures, group: _Group) -> tuple[str, ...]:
    """Return the examples of each of the group's largest clusters. Those that nearly coincide share theirs."""
    parts: list[np.ndarray] = []
    centroids: list[np.ndarray] = []
    for members in sorted((cluster.members for cluster in group.clusters), key=len, reverse=True):
        centroid = normalize_rows(features.vectors[members].sum(0))
        similarities = [centroid @ other for other in centroids]
        if max(similarities, default=0) >= MIN_SHARED_PROTOTYPE_SIMILARITY:
            index = int(np.argmax(similarities))
            parts[index] = np.union1d(parts[index], members)
        elif len(parts) < MAX_PROTOTYPES_PER_CATEGORY:
            parts.append(members)
            centroids.append(centroid)
    return tuple(dict.fromkeys(example for members in parts for example in _select_examples(features, members)))


def _select_examples(features: ClauseFeatures, members: np.ndarray) -> tuple[str, ...]:
    """Return short clauses whose mean vector is close to that of all `members`, chosen greedily."""
    centroid = normalize_rows(features.vectors[members].sum(0))
    lengths = np.array([len(features.word_lists[index]) for index in members])
    is_readable = (lengths > MAX_LITERAL_WORDS) & (lengths <= MAX_EXAMPLE_WORDS)
    readable = np.compress(is_readable, members) if is_readable.any() else members
    candidates = {" ".join(features.word_lists[index]): index for index in readable[:MAX_EXAMPLE_CANDIDATES]}
    phrases = list(candidates)
    vectors = features.vectors[list(candidates.values())]
    selected: list[int] = []
    for _ in range(min(EXAMPLES_PER_PROTOTYPE, len(phrases))):
        similarities = normalize_rows(vectors[selected].sum(0) + vectors) @ centroid
        similarities[selected] = -np.inf
        selected.append(int(similarities.argmax()))
    return tuple(phrases[index] for index in selected)
