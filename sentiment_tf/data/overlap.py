"""N-gram hashes, which detect overlap between a sentence and a dev or test text."""

from collections.abc import Iterator, Sequence

NGRAM_SIZE = 6


def hash_ngrams(words: Sequence[str], size: int = NGRAM_SIZE) -> Iterator[int]:
    """Yield a hash of each `size`-gram, or of all `words` if there are fewer."""
    for start in range(max(1, len(words) - size + 1)):
        yield hash(tuple(words[start : start + size]))
