"""Find the words for the thing under review, such as `hotel`, `app` or a brand. They are no topic."""

import itertools
import re
from collections import Counter
from collections.abc import Container, Iterable, Sequence

from sentiment_tf.summary.embedding import EmbeddingTable, split_words
from sentiment_tf.summary.features import Document
from sentiment_tf.summary.stop_words import PART_WORDS, STOP_WORDS, WHOLE_WORDS

MIN_OCCURRENCES = 3
# People write "this hotel" of what they review, and "the room" of its parts.
MIN_DEMONSTRATIVE_FRACTION = 0.12
# Of a word's uses inside a sentence: in the table's text pool or, for a word that the table lacks, in the input.
MIN_CAPITALIZED_FRACTION = 0.45
MIN_GROUP_NAME_CAPITALIZED_FRACTION = 0.25
# A name that draws little but complaints, such as "Bluetooth", is a part and not the whole.
MIN_COMPLAINT_FRACTION = 0.8
# A word after one in lower case, so neither at the start of a sentence nor in a headline.
_INNER_WORD_PATTERN = re.compile(r"\b[a-z]+,? (?=([^\W\d_]+))")


def count_capitalization(texts: Iterable[str], names: Container[str] = ()) -> tuple[Counter[str], Counter[str]]:
    """Return how often each word occurs inside a sentence, and how often with a capital.

    A word all in capitals is taken for emphasis, unless it is one of `names`.
    """
    word_counts = Counter(itertools.chain.from_iterable(map(_INNER_WORD_PATTERN.findall, texts)))
    totals: Counter[str] = Counter()
    capitalized: Counter[str] = Counter()
    for surface_form, count in word_counts.items():
        totals[surface_form.casefold()] += count
        is_emphasis = surface_form.isupper() and surface_form.casefold() not in names
        capitalized[surface_form.casefold()] += count * (surface_form[0].isupper() and not is_emphasis)
    return totals, capitalized


def find_general_words(
    table: EmbeddingTable,
    documents: Sequence[Document],
    word_lists: Sequence[Sequence[str]],
    group_names: Iterable[str],
) -> frozenset[str]:
    """Return every spelling of the general words, given the `word_lists` of the documents' clauses."""
    counts: Counter[str] = Counter()
    complaint_counts: Counter[str] = Counter()
    demonstrative_counts: Counter[str] = Counter()
    margins = [clause.margin for document in documents for clause in document.clauses]
    for words, margin in zip(word_lists, margins, strict=True):
        counts.update(words)
        if margin < -0.3:
            complaint_counts.update(words)
        if "this" in words:
            demonstrative_counts.update([word for previous, word in itertools.pairwise(words) if previous == "this"])
    min_complaint_fraction = max(MIN_COMPLAINT_FRACTION, 1.5 * complaint_counts.total() / max(counts.total(), 1))
    group_words = {word for name in group_names for word in split_words(name)}
    inner_counts, capitalized_counts = count_capitalization((document.text for document in documents), group_words)

    def is_name(word: str) -> bool:
        pool_fraction = table.capitalized_fractions[table.term_indices.get(table.get_stem(word), 0)]
        input_fraction = capitalized_counts[word] / (inner_counts[word] + 1)
        if word in group_words:
            return max(pool_fraction, input_fraction) >= MIN_GROUP_NAME_CAPITALIZED_FRACTION
        is_part = complaint_counts[word] >= min_complaint_fraction * counts[word]
        fraction = pool_fraction if word in table.term_indices else input_fraction
        return fraction >= MIN_CAPITALIZED_FRACTION and not is_part

    def is_whole(word: str) -> bool:
        min_count = max(MIN_OCCURRENCES, MIN_DEMONSTRATIVE_FRACTION * counts[word])
        return word in WHOLE_WORDS or (
            demonstrative_counts[word] >= min_count and table.get_stem(word) not in PART_WORDS
        )

    stems = {table.get_stem(word) for word in counts if word not in STOP_WORDS and (is_whole(word) or is_name(word))}
    return frozenset(word for word in counts if table.get_stem(word) in stems)
