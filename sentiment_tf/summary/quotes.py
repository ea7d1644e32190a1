"""Choose the quotes that illustrate a topic: clear, of a readable length, and distinct."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sentiment_tf.inference.clauses import Clause
from sentiment_tf.predictions import NEUTRAL, POLARITIES
from sentiment_tf.summary.database import Partitioning, QuoteCandidate, StoredMention
from sentiment_tf.summary.dataset import SummaryDataset
from sentiment_tf.summary.embedding import WORD_PATTERN, load_embedding_table, split_words
from sentiment_tf.summary.schema import JsonObject
from sentiment_tf.summary.stop_words import FUNCTION_WORDS
from sentiment_tf.summary.topics import Topic

MAX_QUOTE_LENGTH = 220
MIN_IDEAL_LENGTH = 35
MAX_IDEAL_LENGTH = 110
# A clause is quoted for a polarity only if it has that polarity by itself, and its text doesn't contradict it.
MIN_CLAUSE_MARGIN = 0.5
MIN_CONTRADICTED_CLAUSE_MARGIN = 0.75
NAME_BONUS = 0.2  # For a clause that contains its topic's name: "Big disappointment" doesn't illustrate `small`.


class QuoteKey(NamedTuple):
    partitioning: Partitioning
    partition_index: int | None
    topic_index: int
    polarity: int


def score_quote(clause: Clause, text_margin: float, polarity: int, similarity: float) -> float | None:
    """Return how well `clause` illustrates a topic with the cosine `similarity`, or None if it must not be quoted."""
    direction = polarity - NEUTRAL
    strength = direction * clause.margin
    agreement = direction * (clause.sentence_margin + text_margin) / 2
    if direction and strength < (MIN_CLAUSE_MARGIN if agreement > 0 else MIN_CONTRADICTED_CLAUSE_MARGIN):
        return None
    length = clause.sentence_end - clause.sentence_start
    length_penalty = max(0, 1 - length / MIN_IDEAL_LENGTH, min(1, length / MAX_IDEAL_LENGTH - 1))
    return round(min(strength, 0.8) + 0.3 * agreement + min(similarity, 0.85) - 0.3 * length_penalty, 3)


def list_name_stems(name: str) -> list[str]:
    """Return the stems of the words in `name` that are not function words."""
    return [load_embedding_table().get_stem(word) for word in split_words(name) if word not in FUNCTION_WORDS]


def select_quotes(
    dataset: SummaryDataset, topics: Sequence[Topic], quote_counts: Mapping[QuoteKey, int]
) -> dict[QuoteKey, list[JsonObject]]:
    """Return up to `quote_counts[key]` quotes for each key, the best first, no two from one row or one wording."""
    selections: dict[QuoteKey, list[QuoteCandidate]] = defaultdict(list)
    open_keys: dict[tuple[object, ...], QuoteKey] = {key: key for key in quote_counts}
    for candidate in dataset.database.iterate_quote_candidates():
        for partition in (("all", 0), ("groups", candidate.group_index), ("periods", candidate.period_index)):
            key = open_keys.get((*partition, candidate.topic_index, candidate.polarity))
            if key and all(candidate.clause_hash != other.clause_hash for other in selections[key]):
                selections[key].append(candidate)
                if len(selections[key]) == quote_counts[key]:
                    del open_keys[key]
        if not open_keys:
            break
    period_names = dataset.timeline.names if dataset.timeline else []
    table = load_embedding_table()
    term_stems = [[set(map(table.get_stem, split_words(term))) for term in topic.terms] for topic in topics]
    return {
        key: [
            _format_quote(dataset, candidate.mention_id, term_stems[key.topic_index], period_names)
            for candidate in candidates
        ]
        for key, candidates in selections.items()
    }


def _format_quote(
    dataset: SummaryDataset, mention_id: int, term_stems: Sequence[set[str]], period_names: Sequence[str]
) -> JsonObject:
    mention = dataset.database.get_mention(mention_id)
    review = dataset.database.get_review(mention.row_index)
    aspect = _find_term(review.text, mention, term_stems)
    start, end = _find_quote_span(review.text, mention, aspect)
    quote: JsonObject = {
        "text": review.text[start:end],
        "label": POLARITIES[mention.polarity],
        "line": review.line,
        "start": start,
        "end": end,
    }
    for key, span in (("aspect", aspect), ("evidence", (mention.start, mention.end))):
        quote[key] = [min(max(offset, start), end) - start for offset in span]
    if review.identifier:
        quote["id"] = review.identifier
    if dataset.by:
        quote["group"] = dataset.group_names[review.group_index or 0]
    if review.period_index is not None:
        quote["period"] = period_names[review.period_index]
    return quote


def _find_term(text: str, mention: StoredMention, term_stems: Sequence[set[str]]) -> tuple[int, int]:
    """Return the span of the first of the topic's terms that the clause contains, or else of the clause."""
    table = load_embedding_table()
    words = list(WORD_PATTERN.finditer(text, mention.start, mention.end))
    stems = [table.get_stem(word[0].casefold()) for word in words]
    for term in filter(None, term_stems):
        for index in range(len(words) - len(term) + 1):
            if set(stems[index : index + len(term)]) == term:
                return words[index].start(), words[index + len(term) - 1].end()
    return mention.start, mention.end


def _find_quote_span(text: str, mention: StoredMention, aspect: tuple[int, int]) -> tuple[int, int]:
    """Return the mention's sentence or, past `MAX_QUOTE_LENGTH`, whole words around its clause or its `aspect`."""
    start = mention.sentence_start
    end = mention.sentence_end
    if end - start <= MAX_QUOTE_LENGTH:
        return start, end
    first, last = (mention.start, mention.end) if mention.end - mention.start <= MAX_QUOTE_LENGTH else aspect
    if last - first > MAX_QUOTE_LENGTH:
        limit = first + MAX_QUOTE_LENGTH
        return first, max(text.rfind(" ", first + MAX_IDEAL_LENGTH, limit), 0) or limit
    padding = (MAX_QUOTE_LENGTH - (last - first)) // 2
    if first - padding > start:
        start = text.find(" ", first - padding, first) + 1 or first
    if last + padding < end:
        end = max(text.rfind(" ", last, last + padding), last)
    return start, end
