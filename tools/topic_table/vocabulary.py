"""Choose the table's terms, and compute their statistics in the text pool."""

import itertools
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from nltk.stem.snowball import EnglishStemmer

from sentiment_tf.summary.embedding import split_words
from sentiment_tf.summary.general_words import count_capitalization
from sentiment_tf.summary.stop_words import FUNCTION_WORDS

WORD_COUNT = 40_000
PAIR_COUNT = 8_000
MIN_PAIR_OCCURRENCES = 12
DETERMINERS = frozenset(("the", "a", "an", "my", "your", "our", "their", "his", "its", "no", "any"))


class Vocabulary(NamedTuple):
    terms: list[str]  # The empty term, the words from the most frequent, then the word pairs.
    frequencies: np.ndarray  # [terms] occurrences per word of text
    noun_scores: np.ndarray  # [terms] the fraction of a word's occurrences between a determiner and a function word
    capitalized_fractions: np.ndarray  # [terms] of the occurrences inside a sentence
    stem_indices: np.ndarray  # [terms] the most frequent term with the same stem


def build_vocabulary(pool_texts: Sequence[str], training_words: Sequence[Sequence[str]]) -> Vocabulary:
    """Take words from the whole pool, and pairs from the training texts, where alone they can be fitted."""
    word_counts: Counter[str] = Counter()
    noun_counts: Counter[str] = Counter()
    for words in map(split_words, pool_texts):
        word_counts.update(words)
        triples = zip(words, words[1:], [*words[2:], "and"], strict=False)
        noun_counts.update([word for first, word, last in triples if first in DETERMINERS and last in FUNCTION_WORDS])
    words = [word for word, _ in word_counts.most_common(WORD_COUNT)]
    word_frequencies = {word: word_counts[word] / total for total in [word_counts.total()] for word in words}
    pair_frequencies = _select_pairs(training_words, word_frequencies)

    inner_counts, capitalized_counts = count_capitalization(pool_texts)
    stemmer = EnglishStemmer()
    first_indices: dict[str, int] = {}
    stem_indices = [first_indices.setdefault(stemmer.stem(word), index) for index, word in enumerate(words, 1)]
    terms = ["", *words, *pair_frequencies]
    return Vocabulary(
        terms,
        np.array([min(word_frequencies.values()), *word_frequencies.values(), *pair_frequencies.values()]),
        np.array([noun_counts[term] / max(word_counts[term], 1) for term in terms]),
        np.array([capitalized_counts[term] / (inner_counts[term] + 1) for term in terms]),
        np.array([0, *stem_indices, *range(len(words) + 1, len(terms))], np.int32),
    )


def _select_pairs(word_lists: Sequence[Sequence[str]], word_frequencies: dict[str, float]) -> dict[str, float]:
    """Return the frequencies of the collocations, ranked by `log(count) * pointwise mutual information`."""
    pair_counts = Counter(itertools.chain.from_iterable(map(itertools.pairwise, word_lists)))
    total = sum(map(len, word_lists))
    scores = {}
    for (first, second), count in pair_counts.items():
        if count >= MIN_PAIR_OCCURRENCES and first in word_frequencies and second in word_frequencies:
            mutual_information = np.log(count / total / word_frequencies[first] / word_frequencies[second])
            scores[first, second] = np.log(count) * min(mutual_information, 4)
    selected = sorted(scores, key=scores.__getitem__, reverse=True)[:PAIR_COUNT]
    return {" ".join(pair): pair_counts[pair] / total for pair in selected}
