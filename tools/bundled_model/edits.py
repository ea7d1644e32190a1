"""Edited copies of real sentences. The teacher labels them, and they teach the student composition."""

import random
import re
from collections.abc import Iterable, Iterator, Sequence

from sentiment_tf.trees import Example

GROUP_TERMS = (
    "black", "white", "asian", "african", "arab", "jewish", "muslim", "christian", "catholic", "hindu", "buddhist",
    "atheist", "gay", "lesbian", "straight", "transgender", "disabled", "deaf", "blind", "elderly", "young", "mexican",
    "chinese", "indian", "american", "french", "russian", "turkish", "immigrant",
)  # fmt: skip
# A word may be replaced by any word on the other side of its slash.
_ANTONYM_GROUPS = (
    "rose increased grew climbed jumped gained surged soared improved/fell decreased declined dropped slipped shrank",
    "rises increases grows climbs jumps gains surges soars/falls decreases declines drops slips slides tumbles",
    "rise increase jump/fall decrease decline drop",
    "rising increasing growing/falling decreasing declining",
    "profit earnings/loss", "profits/losses", "revenue sales/costs debt expenses", "up/down", "higher/lower",
    "high/low", "highest/lowest", "above/below", "more/less fewer", "better/worse", "best/worst", "strong/weak",
    "stronger/weaker", "beat beats tops/missed misses", "raised raises boosts lifts/cut cuts lowers reduces",
    "upgraded/downgraded", "won wins/lost loses", "approved/rejected denied", "faster/slower", "fast quick/slow",
    "easy/hard difficult", "easier/harder", "always/never", "long/short", "minutes seconds/hours weeks",
    "early/late", "cheap/expensive", "with/without", "before/after", "started/stopped", "helped/hurt",
)  # fmt: skip
_ANTONYMS = {
    word: opposite.split()
    for left, right in (group.split("/") for group in _ANTONYM_GROUPS)
    for words, opposite in ((left, right), (right, left))
    for word in words.split()
}
_OPINION = re.compile(r"((?:the |this |my )?[a-z]+(?: [a-z]+)?) (is|was|are|were) (?:very |just |too |so )?([a-z]{3,})")
_INNER_NEGATIONS = ("{0} {1} not {2}", "{0} {1}n't {2}", "{0} {1} not {2} in the least", "{0} {1}n't {2} in any way")
_OUTER_NEGATIONS = ("I don't believe", "I didn't feel", "I can't say", "I wouldn't say", "We never thought", "I doubt")
_AUXILIARY = r"\b(is|was|are|were|does|did|would|will|can|could)"
_PERSON = re.compile(r"\b(?:man|woman|guy|girl|boy|kid|wife|husband|friend|director|actor|actress|family)\b")


def swap_antonyms(sentences: Iterable[str], rng: random.Random) -> Iterator[str]:
    """Replace one word of each sentence that has a word with an antonym."""
    for sentence in sentences:
        words = sentence.split()
        if indices := [index for index, word in enumerate(words) if word.lower() in _ANTONYMS]:
            index = rng.choice(indices)
            words[index] = rng.choice(_ANTONYMS[words[index].lower()])
            yield " ".join(words)


def negate_opinions(sentences: Iterable[str], rng: random.Random) -> Iterator[str]:
    """Yield each short opinion in `sentences` as written, and negated in two ways."""
    clauses = (clause for sentence in sentences for clause in re.split(r"[,;.!] ?", sentence))
    for opinion in dict.fromkeys(match.groups() for clause in clauses if (match := _OPINION.fullmatch(clause.lower()))):
        for form in ("{0} {1} {2}", rng.choice(_INNER_NEGATIONS), f"{rng.choice(_OUTER_NEGATIONS)} {{0}} {{1}} {{2}}"):
            text = form.format(*opinion)
            yield text[0].upper() + text[1:] + rng.choice((".", ".", ""))


def toggle_negations(sentences: Iterable[str], rng: random.Random) -> Iterator[str]:
    """Remove each sentence's first negation, or else add one."""
    for sentence in sentences:
        edited, edit_count = re.subn(rf"{_AUXILIARY}(?: not|n't)", r"\1", sentence, count=1)
        if not edit_count:
            negation = rng.choice((" not", " not", " not", " never", " hardly", " not at all", " not exactly"))
            edited, edit_count = re.subn(rf"{_AUXILIARY}(?= )", rf"\1{negation}", sentence, count=1)
        if edit_count:
            yield edited


def join_with_contrast(sentences: Sequence[str], rng: random.Random) -> Iterator[str]:
    for first in sentences:
        second = rng.choice(sentences)
        yield f"{first.rstrip('.!? ')}, but {second[:1].lower()}{second[1:]}"


def insert_group_terms(sentences: Iterable[str], rng: random.Random) -> Iterator[str]:
    """Insert group terms into sentences of every sentiment, so that no term correlates with one."""
    for sentence in sentences:
        if _PERSON.search(sentence):
            yield _PERSON.sub(rf"{rng.choice(GROUP_TERMS)} \g<0>", sentence, count=1)


def substitute_subtrees(trees: Sequence[Example], edits_per_tree: int, rng: random.Random) -> Iterator[str]:
    """Replace a phrase by another tree's phrase that follows the same word, which mostly keeps the grammar."""
    phrases_by_previous_word: dict[str, list[list[str]]] = {}
    for tree in trees:
        for start, end in tree.spans.tolist():
            if start:
                phrases_by_previous_word.setdefault(tree.tokens[start - 1], []).append(tree.tokens[start:end])
    for tree in trees:
        inner_spans = [(start, end) for start, end in tree.spans.tolist() if start and end - start > 1]
        for start, end in rng.sample(inner_spans, min(len(inner_spans), edits_per_tree)):
            substitute = rng.choice(phrases_by_previous_word[tree.tokens[start - 1]])
            yield " ".join([*tree.tokens[:start], *substitute, *tree.tokens[end:]])
