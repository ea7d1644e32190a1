"""The static embedding table: a text's vector is the sum of the rows of its words and word pairs."""

import functools
import itertools
import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import numpy as np
from scipy import sparse

TABLE_PATH = Path(__file__).with_name("topic_table.npz")
WORD_PATTERN = re.compile(r"[^\W_]+(?:['’][^\W_]+)*")
_IGNORED_PATTERN = re.compile(r"https?://\S+|www\.\S+|\S*@\w\S*|<br ?/?>")  # Links, handles, addresses, line breaks.


def split_words(text: str) -> list[str]:
    """Return the case-folded words of `text`."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("’", "'")
    if "@" in text or "/" in text or "www." in text:
        text = _IGNORED_PATTERN.sub(" ", text)
    return WORD_PATTERN.findall(text.casefold())


def normalize_rows(vectors: np.ndarray) -> np.ndarray:
    """Scale each row of `[..., dimensions]` vectors to unit length. A zero row stays zero."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)


def count_terms(word_lists: Sequence[Sequence[str]], term_indices: Mapping[str, int]) -> sparse.csr_array:
    """Return `[texts, terms]` counts of the words and adjacent word pairs that are in `term_indices`."""
    index_lists = [
        [index for term in (*words, *map(" ".join, itertools.pairwise(words))) if (index := term_indices.get(term))]
        for words in word_lists
    ]
    return build_count_matrix(index_lists, len(term_indices))


def build_count_matrix(index_lists: Sequence[Collection[int]], column_count: int) -> sparse.csr_array:
    """Return `[len(index_lists), column_count]` counts of each list's indices."""
    row_offsets = np.cumsum([0, *map(len, index_lists)])
    indices = np.fromiter(itertools.chain.from_iterable(index_lists), np.int32, row_offsets[-1])
    return sparse.csr_array((np.ones(len(indices), np.float32), indices, row_offsets), (len(index_lists), column_count))


class EmbeddingTable:
    """The table that `tools/topic_table` builds. Index 0 is the empty term, which represents unknown words."""

    def __init__(self, path: Path) -> None:
        with np.load(path) as arrays:
            self.terms: list[str] = arrays["terms"].tobytes().decode().split("\n")
            self.vectors = arrays["vectors"] * arrays["scales"].astype(np.float32)[:, None]  # [terms, size]
            self.noun_scores = arrays["noun_scores"] / np.float32(255)  # The fraction of uses like "the X was".
            self.capitalized_fractions = arrays["capitalized_fractions"] / np.float32(255)  # Inside a sentence.
            self.stem_indices = arrays["stem_indices"]
        self.term_indices = {term: index for index, term in enumerate(self.terms)}
        self._compounds = {
            tuple(words): "".join(words) for words in map(str.split, self.terms) if self._is_compound(words)
        }
        self._compound_ends = frozenset(second for _, second in self._compounds)

    def tokenize_text(self, text: str) -> list[str]:
        """Return the words of `text`, with those of a split compound joined: `Wi-Fi` is `wifi`."""
        words = split_words(text)
        if self._compound_ends.isdisjoint(words):
            return words
        joined_words: list[str] = []
        for word in words:
            if joined_words and (compound := self._compounds.get((joined_words[-1], word))):
                joined_words[-1] = compound
            else:
                joined_words.append(word)
        return joined_words

    def get_stem(self, word: str) -> str:
        """Return the most frequent word with the same stem as `word`: `crash` for `crashing`."""
        index = self.term_indices.get(word)
        return self.terms[self.stem_indices[index]] if index else word.removesuffix("'s")

    def _is_compound(self, words: Sequence[str]) -> bool:
        """Return whether `words` are a pair that, written as one word, is more frequent than one of the two."""
        compound_index = self.term_indices.get("".join(words), len(self.terms))
        return len(words) == 2 and compound_index < max(map(self.term_indices.__getitem__, words))


@functools.cache
def load_embedding_table() -> EmbeddingTable:
    return EmbeddingTable(TABLE_PATH)
