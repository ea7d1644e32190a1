"""The student's vocabulary and initial word vectors, including names, emoji and number shapes."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

import numpy as np

from sentiment_tf.data.word_vectors import WordVectors
from tools.bundled_model.edits import GROUP_TERMS
from tools.bundled_model.templates import NEGATIVE_FACES, POSITIVE_FACES

# First names that are also words. They count as names only when capitalized in the middle of a sentence.
AMBIGUOUS_NAMES = [
    "Joy", "Grace", "Hope", "Faith", "Rose", "Rich", "Sunny", "Mercy", "Charity", "Honor", "Harmony", "Destiny",
    "Precious", "Patience", "Bliss", "Angel", "Frank", "Earnest", "Victor", "Rob", "Nick", "Bill", "Mark", "Will",
    "Dawn", "Summer", "Crystal", "Ruby", "Pearl", "Dusty", "Rusty", "Sandy", "Misty", "Lucky", "Blessing", "Prince",
    "Chase", "Hunter", "Grant", "Sue", "Pat", "Chuck", "Dick", "Randy", "Melody", "Daisy", "Lily", "Ivy", "Jade",
    "Amber", "Gay", "Merry", "Serenity", "Justice", "Constance",
]  # fmt: skip
_MIN_NAME_OCCURRENCES = 3
_MAX_NAME_OCCURRENCES = 2000  # A more frequent capitalized word, such as `Christmas`, keeps its own vector.
_MIN_COUNT_WITHOUT_VECTOR = 25
_EMOJI_RANGES = ((0x2600, 0x27C0), (0x2B50, 0x2B51), (0x1F300, 0x1F650), (0x1F680, 0x1F700), (0x1F900, 0x1FAFF))
_NUMBER_SUFFIXES = ("", ".0", ".00", ",000", ":00", "m", "b", "k")
_INNER_WORD = re.compile(r"(?<=[a-z,] )(?:[A-Z][a-z]{2,}|[a-z]{3,})\b")


def find_proper_names(texts: Iterable[str], vectors: WordVectors) -> list[str]:
    """Return the words that are nearly always capitalized inside a sentence, and those with similar vectors."""
    form_counts = Counter(word for text in texts for word in _INNER_WORD.findall(text))
    counts = {word.lower(): form_counts[word.lower()] + form_counts[word.capitalize()] for word in form_counts}
    capitalized_fractions = {
        word: form_counts[word.capitalize()] / count for word, count in counts.items() if count >= _MIN_NAME_OCCURRENCES
    }
    row_indices = {word: index for index, word in enumerate(vectors.words) if re.fullmatch("[a-z]{3,}", word)}
    observed_words = [word for word in row_indices if word in capitalized_fractions]
    features = np.pad(vectors.table, [(0, 0), (0, 1)], constant_values=1)
    coefficients = np.linalg.lstsq(
        features[[row_indices[word] for word in observed_words]],
        [capitalized_fractions[word] for word in observed_words],
    )[0]
    names = [
        word
        for word, predicted_fraction in zip(
            row_indices, features[list(row_indices.values())] @ coefficients, strict=True
        )
        if (predicted_fraction > 0.6 and capitalized_fractions.get(word, 1) > 0.7)
        or (predicted_fraction > 0.3 and capitalized_fractions.get(word, 0) > 0.85)
        if counts.get(word, 0) < _MAX_NAME_OCCURRENCES or predicted_fraction > 0.7 or word in GROUP_TERMS
    ]
    names += [
        word
        for word, fraction in capitalized_fractions.items()
        if word not in row_indices and fraction > 0.85 and counts[word] >= _MIN_COUNT_WITHOUT_VECTOR
    ]
    return [*(name for name in names if name.capitalize() not in AMBIGUOUS_NAMES), *AMBIGUOUS_NAMES]


def format_initial_vectors(vectors: WordVectors, max_word_count: int) -> str:
    """Return GloVe-format text for the first words, number shapes and emoji (averaged from their Unicode names)."""
    word_vectors = dict(zip(vectors.words[:max_word_count], vectors.table, strict=False))

    def average_words(words: str) -> np.ndarray:
        found_vectors = [word_vectors[word] for word in words.split() if word in word_vectors]
        return np.mean(found_vectors or vectors.table[:100], 0)

    added_vectors = {
        chr(code_point): average_words(name.lower())
        for start, end in _EMOJI_RANGES
        for code_point in range(start, end)
        if (name := unicodedata.name(chr(code_point), ""))
    }
    for faces, words in ((POSITIVE_FACES, "love happy great"), (NEGATIVE_FACES, "hate angry sad awful")):
        polarity_vector = average_words(words)
        added_vectors |= {
            face.lower(): (added_vectors.get(face, polarity_vector) + 2 * polarity_vector) / 3 for face in faces
        }
    shapes = ("0" * digit_count + suffix for digit_count in range(1, 5) for suffix in _NUMBER_SUFFIXES)
    added_vectors |= {shape: average_words("12 45 300") for shape in shapes if shape not in word_vectors}
    rows = (word_vectors | added_vectors).items()
    return "".join(f"{word} {' '.join(f'{value:.3f}' for value in vector.tolist())}\n" for word, vector in rows)
