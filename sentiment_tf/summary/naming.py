"""Name a set of clauses by the word that is frequent in it, rare elsewhere and close to its meaning, in its phrase."""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sentiment_tf.summary.embedding import build_count_matrix, normalize_rows
from sentiment_tf.summary.features import ClauseEncoder
from sentiment_tf.summary.stop_words import (
    COPULAS,
    DETERMINERS,
    FUNCTION_WORDS,
    GENERIC_WORDS,
    NEGATIONS,
    OPINION_WORDS,
)

MAX_CANDIDATES = 30
MAX_RANKED_CLAUSES = 500
NOUN_SCORE_CAP = 0.1  # A word with this noun score is surely a noun.
MIN_NOUN_FACTOR = 0.45
MIN_HEAD_NOUN_FACTOR = 0.7
SPECIFIC_NORM = 0.8  # The table gives "refund" a row longer than this, and "idea" a shorter one.
POLARITY_PENALTY = 2  # For a word more polar than its set: "lag" is no name for praise of speed.
MIN_SYNONYM_SIMILARITY = 0.55
MAX_PHRASE_WORDS = 3
# Of the clauses that contain a name's head word.
MIN_PHRASE_FRACTION = 0.42
MIN_DETAILED_FRACTION = 0.25
MIN_PHRASE_CLAUSES = 3
_PARTICLES = frozenset(("in", "on", "up", "out", "off"))

type Tokens = tuple[str, ...]


class Term(NamedTuple):
    """A content word in all its inflections, or a phrasal verb such as "log in"."""

    stem: str
    spelling: str
    coverage: float  # The fraction of the set's clauses that contain it.
    has_synonym: np.ndarray  # [clauses] whether each contains it or a synonym
    vector: np.ndarray  # [size]
    similarity: float  # To the set's centroid.
    score: float


class Name(NamedTuple):
    spelling: str
    stems: frozenset[str]  # Of its content words.
    vector: np.ndarray  # [2 * size] unit vector of the whole name and of its head, so "valet parking" is near "parking"
    coverage: float  # The fraction of the set's clauses that contain its head word or a synonym.
    strength: float  # From 0 to 1: how specific it is, and how surely a noun.


class TermRanker:
    """Holds the terms of each clause of a sample."""

    def __init__(self, encoder: ClauseEncoder, word_lists: Sequence[Sequence[str]], margins: np.ndarray) -> None:
        """`margins` is `[clauses]`."""
        self._encoder = encoder
        self._margins = margins
        self._content_words = frozenset(itertools.compress(encoder.terms, encoder.is_content_word))
        self._attributes = frozenset(itertools.compress(encoder.terms, encoder.is_attribute))
        self._token_lists = list(map(self._join_phrasal_verbs, word_lists))
        tokens = dict.fromkeys(itertools.chain.from_iterable(self._token_lists))
        spellings = [token for token in tokens if " " in token or token in self._content_words]
        self._subjects = frozenset(spellings)
        self._stems = {token: self._find_stem(token) for token in tokens}
        self._spellings = np.array(spellings, object)
        indices = {spelling: index for index, spelling in enumerate(spellings)}
        index_lists = [[indices[token] for token in set(tokens) if token in indices] for tokens in self._token_lists]
        self._occurrences = build_count_matrix(list(map(sorted, index_lists)), len(spellings))  # [clauses, spellings]
        self._vectors = encoder.embed_phrases(list(map(str.split, spellings)))  # [spellings, size]
        self._total_counts: Counter[str] = Counter()
        for spelling, count in zip(spellings, self._occurrences.sum(0).tolist(), strict=True):
            self._total_counts[self._stems[spelling]] += count

    def rank_terms(self, clause_indices: np.ndarray, centroid: np.ndarray) -> list[Term]:
        """Return the terms of `clause_indices`, the best head of a name first. `centroid` is `[size]`."""
        occurrences = self._occurrences[clause_indices[:MAX_RANKED_CLAUSES]]
        margins = self._margins[clause_indices[:MAX_RANKED_CLAUSES]]
        margin_offsets = (margins - margins.sum() / max(len(margins), 1)) @ occurrences
        spelling_counts = occurrences.sum(0)
        columns = np.flatnonzero(spelling_counts)
        counts: Counter[str] = Counter()
        stem_columns = defaultdict(list)
        for column in columns.tolist():
            stem = self._stems[self._spellings[column]]
            counts[stem] += int(spelling_counts[column])
            stem_columns[stem].append(column)
        stems = [stem for stem, _ in counts.most_common(MAX_CANDIDATES)]
        best_columns = [self._choose_spelling(stem_columns[stem], spelling_counts) for stem in stems]
        is_synonym = self._vectors[columns] @ self._vectors[best_columns].T >= MIN_SYNONYM_SIMILARITY
        has_synonyms = occurrences[:, columns] @ is_synonym > 0
        terms = []
        for stem, column, has_synonym in zip(stems, best_columns, has_synonyms.T, strict=True):
            spelling = self._spellings[column]
            similarity = float(self._vectors[column] @ centroid)
            coverage = counts[stem] / len(has_synonym)
            precision = coverage * len(clause_indices) / self._total_counts[stem]
            score = coverage**0.5 * precision**0.25 * max(similarity, 0) * self._get_strength(spelling)
            score *= math.exp(-POLARITY_PENALTY * abs(margin_offsets[stem_columns[stem]].sum()) / counts[stem])
            terms.append(Term(stem, spelling, coverage, has_synonym, self._vectors[column], similarity, score))
        return sorted(terms, key=lambda term: (-term.score, term.spelling))

    def name_clauses(self, clause_indices: np.ndarray, centroid: np.ndarray, is_detailed: bool = False) -> Name:
        """Return the head word's usual phrase, such as "customer service", or it and a qualifier: "card declined".

        `is_detailed` accepts rarer phrases and generic words. `centroid` is `[size]`.
        """
        head, *others = self.rank_terms(clause_indices, centroid)
        # A phrase must recur in different clauses: any run of words recurs in a repeated one.
        distinct_lists = dict.fromkeys(self._token_lists[index] for index in clause_indices[:MAX_RANKED_CLAUSES])
        token_lists = [tokens for tokens in distinct_lists if head.stem in map(self._stems.get, tokens)]
        min_fraction = MIN_DETAILED_FRACTION if is_detailed else MIN_PHRASE_FRACTION
        is_weak = is_detailed or self._get_strength(head.stem) < MIN_NOUN_FACTOR
        phrase = self._find_phrase(head, token_lists, is_weak, min_fraction)
        tokens = phrase or self._add_qualifier(head, others, token_lists, min_fraction)
        content = [token for token in tokens if token in self._subjects]
        vectors = self._encoder.embed_phrases(
            [" ".join(content).split(), (content[-1] if phrase else head.spelling).split()]
        )
        return Name(
            " ".join(tokens),
            frozenset(map(self._stems.__getitem__, content)),
            normalize_rows(vectors.ravel()),
            float(head.has_synonym.mean()),
            1 if len(tokens) > 1 else self._get_strength(head.spelling),
        )

    def sum_terms(self, clause_indices: np.ndarray) -> np.ndarray:
        """Return the `[size]` sum of the terms of `clause_indices`. Unlike their centroid it has no function word."""
        return self._occurrences[clause_indices].sum(0) @ self._vectors

    def _find_phrase(self, head: Term, token_lists: list[Tokens], is_weak: bool, min_fraction: float) -> Tokens:
        """Return the longest phrase that `head` is usually part of, or nothing."""
        spellings: dict[Tokens, Counter[Tokens]] = defaultdict(Counter)
        for tokens in token_lists:
            for phrase in self._iterate_phrases(tokens, list(map(self._stems.get, tokens)).index(head.stem), is_weak):
                spellings[tuple(map(self._stems.__getitem__, phrase))][phrase] += 1
        candidates = []
        for counts in spellings.values():
            phrase = counts.most_common(1)[0][0]
            is_compound = self._is_collocation(phrase) and self._subjects.issuperset(phrase)
            is_attested = counts.total() >= MIN_PHRASE_CLAUSES or is_compound
            if is_attested and counts.total() >= min_fraction * len(token_lists):
                candidates.append((len(phrase), counts.total(), phrase))
        return max(candidates)[2] if candidates else ()

    def _iterate_phrases(self, tokens: Tokens, head_index: int, is_weak: bool) -> Iterator[Tokens]:
        """Yield the runs around `tokens[head_index]` that make a name: "lost bag", but not "rude staff" or "new bag".

        A weak head, such as "open" or "easy", also takes a negation or a generic word: "won't open", "easy to use".
        """
        for length in range(2, MAX_PHRASE_WORDS + 1):
            for start in range(max(0, head_index - length + 1), min(head_index, len(tokens) - length) + 1):
                phrase = tokens[start : start + length]
                others = [token for index, token in enumerate(phrase, start) if index != head_index]
                if length == 3 and phrase[0] in GENERIC_WORDS and self._is_collocation(phrase[:2]):
                    del others[0]  # As in "work life balance".
                if phrase[-1] in FUNCTION_WORDS or (phrase[0] in FUNCTION_WORDS and phrase[0] not in NEGATIONS):
                    continue
                has_noun_last = self._is_noun(phrase[-1]) or self._is_collocation(phrase[-2:])
                if not (is_weak or has_noun_last or start + length - 1 == head_index):
                    continue
                if all(self._is_modifier(token, is_weak) for token in others):
                    yield phrase

    def _is_modifier(self, token: str, is_head_weak: bool) -> bool:
        if token in OPINION_WORDS or token in self._attributes or token in self._encoder.general_words:
            return False
        if token in FUNCTION_WORDS:
            return token in ("of", "to") or (is_head_weak and token in NEGATIONS)
        return is_head_weak or token in self._subjects or self._is_noun(token)

    def _is_collocation(self, tokens: Tokens) -> bool:
        return " ".join(tokens) in self._encoder.term_indices

    def _is_noun(self, token: str) -> bool:
        return self._get_noun_factor(token) >= MIN_HEAD_NOUN_FACTOR

    def _add_qualifier(self, head: Term, others: list[Term], token_lists: list[Tokens], min_fraction: float) -> Tokens:
        """Return `head` and any term that usually occurs with it, in their usual order."""
        for term in others:
            is_distinct = term.vector @ head.vector < MIN_SYNONYM_SIMILARITY and term.spelling not in self._attributes
            if is_distinct and term.has_synonym[head.has_synonym].mean() >= min_fraction:
                stem_lists = (list(map(self._stems.get, tokens)) for tokens in token_lists)
                orders = [stems.index(term.stem) < stems.index(head.stem) for stems in stem_lists if term.stem in stems]
                if len(orders) >= max(MIN_PHRASE_CLAUSES, min_fraction / 2 * len(token_lists)):
                    return (term.spelling, head.spelling) if np.mean(orders) > 0.5 else (head.spelling, term.spelling)
        return (head.spelling,)

    def _join_phrasal_verbs(self, words: Sequence[str]) -> Tokens:
        """Return `words` without determiners and copulas, and with a verb like "log in" as one token."""
        tokens: list[str] = []
        for word in words:
            is_particle = word in _PARTICLES and tokens and tokens[-1] in self._content_words
            if is_particle and self._encoder.table.get_stem(tokens[-1]) + word in self._content_words:
                tokens[-1] += f" {word}"
            elif word not in DETERMINERS and word not in COPULAS:
                tokens.append(word)
        return tuple(tokens)

    def _find_stem(self, token: str) -> str:
        """Return the stem of `token`. "logged in" has that of "login", and all negations have one."""
        stem = "not" if token in NEGATIONS else "".join(map(self._encoder.table.get_stem, token.split()))
        return stem if token in self._subjects else f"({stem})"  # So the generic "rating" is not the term "rate".

    def _choose_spelling(self, columns: list[int], spelling_counts: np.ndarray) -> int:
        """Return the most frequent of `columns`, with a preference for nouns: "charges" before "charged"."""
        weights = [self._get_noun_factor(spelling) ** 3 for spelling in self._spellings[columns]]
        return columns[np.argmax(spelling_counts[columns] * weights)]

    def _get_strength(self, token: str) -> float:
        table = self._encoder.table
        index = table.term_indices.get(token)
        norm = SPECIFIC_NORM if index is None or " " in token else float(np.linalg.norm(table.vectors[index]))
        return self._get_noun_factor(token) * min(1, norm / SPECIFIC_NORM) ** 2

    def _get_noun_factor(self, token: str) -> float:
        """Return a factor from `MIN_NOUN_FACTOR` to 1 for how surely `token` is a noun."""
        table = self._encoder.table
        index = table.term_indices.get(token)
        if index is None or " " in token:
            return 1  # Jargon or a phrasal verb.
        return MIN_NOUN_FACTOR + (1 - MIN_NOUN_FACTOR) * min(1, float(table.noun_scores[index]) / NOUN_SCORE_CAP)
