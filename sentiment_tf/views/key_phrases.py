"""Selection of up to three phrases that explain a prediction, from the scores of its trees' nodes."""

import re
from typing import NamedTuple

from sentiment_tf.predictions import Phrase, Prediction

MAX_PHRASES = 3
MAX_PHRASE_WORDS = 8  # A longer phrase is split or shrunk where that preserves its meaning.
MIN_PHRASE_WORDS = 3  # Shrinking stops here.
MAX_NEGATOR_WORDS = 4
MIN_POLAR_SCORE = 0.1  # A smaller absolute score has no polarity.
MIN_REASON_SCORE = 0.2
MIN_BINARY_REASON_SCORE = 0.4  # A probability of 70%. Without a neutral class, neutral phrases scatter around zero.
MIN_COUNTERWEIGHT_SCORE = 0.15  # For the second polarity of a neutral prediction.
MIN_STRONG_SCORE = 0.4  # An opposing phrase with this absolute score is shown whatever its sentence's weight.
MIN_EXPLAINED_FRACTION = 0.5  # A descendant with this fraction of a node's score explains the node.
MIN_RETAINED_FRACTION = 0.9  # A child with this fraction of a node's score can replace the node.
MIN_RELATIVE_CONTRIBUTION = 0.3  # Relative to the first key phrase.

_NEGATION = re.compile(r"\b(not|no|never|cannot|hardly|nothing|without|nor|dont|doesnt|didnt|cant)\b|n['’]t\b", re.I)
_CONNECTIVES = frozenset(("but", "and", "yet", "though", "although", "however", "because"))
_CONTRAST = re.compile(r"\b(but|yet|though|although|however)\b", re.I)
_PUNCTUATION = ",;:.!?-–—…"


class KeyPhrase(NamedTuple):
    text: str
    start: int
    end: int
    label: str
    score: float
    sentence_index: int
    contribution: float  # abs(score) * the sentence's weight.
    is_opposing: bool = False  # Whether the prediction holds despite it.

    @property
    def polarity(self) -> str:
        return get_score_polarity(self.score)


class _Node(NamedTuple):
    phrase: Phrase
    word_count: int  # Excludes punctuation, connectives and clitics such as 's.
    children: tuple[_Node, ...]

    @property
    def score(self) -> float:
        return self.phrase["score"]


def get_score_polarity(score: float) -> str:
    return "neutral" if abs(score) < MIN_POLAR_SCORE else "negative" if score < 0 else "positive"


def get_class_polarities(probabilities: dict[str, float]) -> dict[str, str]:
    """Map each class to its polarity. The keys of `probabilities` run from the most negative to the most positive."""
    middle_index = (len(probabilities) - 1) / 2
    return {name: get_score_polarity(index - middle_index) for index, name in enumerate(probabilities)}


def select_key_phrases(prediction: Prediction) -> list[KeyPhrase]:
    """Return up to `MAX_PHRASES` disjoint phrases by descending contribution, those of the weaker polarity last.

    A neutral prediction is explained by phrases of both polarities. If it has those of only one, they are opposing.
    """
    if not (prediction["label"] and prediction["probabilities"]):
        return []
    class_polarities = get_class_polarities(prediction["probabilities"])
    polarity = class_polarities[prediction["label"]]
    has_neutral_class = "neutral" in class_polarities.values()
    candidates = _find_candidates(prediction, MIN_REASON_SCORE if has_neutral_class else MIN_BINARY_REASON_SCORE)
    if not candidates:
        return []
    leading_polarity = candidates[0].polarity if polarity == "neutral" else polarity
    leading = [phrase for phrase in candidates if phrase.polarity == leading_polarity]
    trailing = [phrase for phrase in candidates if phrase.polarity != leading_polarity]
    min_contribution = MIN_RELATIVE_CONTRIBUTION * leading[0].contribution if leading else 0
    leading = [phrase for phrase in leading if phrase.contribution >= min_contribution]
    if polarity == "neutral":
        trailing = trailing or _find_counterweights(prediction, leading[: MAX_PHRASES - 1])
        if not trailing:
            return [phrase._replace(is_opposing=True) for phrase in leading[:MAX_PHRASES]]
    else:
        trailing = [
            phrase._replace(is_opposing=True)
            for phrase in trailing
            if phrase.contribution >= min_contribution or abs(phrase.score) >= MIN_STRONG_SCORE
        ]
    return leading[: MAX_PHRASES - bool(trailing)] + trailing[:1]


def _find_counterweights(prediction: Prediction, phrases: list[KeyPhrase]) -> list[KeyPhrase]:
    """Return the weak phrases that are disjoint from `phrases` and have the opposite polarity."""
    return [
        candidate
        for candidate in _find_candidates(prediction, MIN_COUNTERWEIGHT_SCORE)
        if candidate.polarity != phrases[0].polarity
        and all(candidate.end <= phrase.start or phrase.end <= candidate.start for phrase in phrases)
    ]


def _find_candidates(prediction: Prediction, min_score: float) -> list[KeyPhrase]:
    """Return disjoint phrases with an absolute score of at least `min_score`, by descending contribution."""
    candidates = []
    sentences = prediction["sentences"]
    for sentence_index, sentence in enumerate(sentences):
        weight = sentence.get("weight", 1 / len(sentences))
        for node in _find_opinion_nodes(sentence["phrases"], min_score):
            phrase = _shrink_phrase(node, min_score).phrase
            start, end = _trim_span(phrase, sentence["phrases"])
            text = prediction["text"][start:end]
            contribution = abs(node.score) * weight
            candidates.append(
                KeyPhrase(text, start, end, phrase["label"], phrase["score"], sentence_index, contribution)
            )
    return sorted(candidates, key=lambda phrase: -phrase.contribution)


def _find_opinion_nodes(phrases: list[Phrase], min_score: float) -> list[_Node]:
    """Return the smallest disjoint nodes that keep their meaning out of context. `phrases` is a tree in pre-order."""
    stack: list[tuple[_Node, list[_Node]]] = []  # Trees can exceed the recursion limit.
    for phrase in reversed(phrases):
        if phrase["token"] is not None:
            node = _Node(phrase, int(_is_word(phrase)), ())
            opinions = []
        else:
            left, left_opinions = stack.pop()
            right, right_opinions = stack.pop()
            node = _Node(phrase, left.word_count + right.word_count, (left, right))
            opinions = left_opinions + right_opinions
        if _is_atomic_phrase(node, opinions, min_score):
            is_opinion = abs(node.score) >= min_score and not _NEGATION.fullmatch(phrase["text"])
            opinions = [node] if is_opinion else []
        stack.append((node, opinions))
    return stack[0][1]


def _is_word(leaf: Phrase) -> bool:
    text = leaf["text"].lower()
    return bool(text.strip(_PUNCTUATION)) and text not in _CONNECTIVES and not text.startswith(("'", "’"))


def _is_atomic_phrase(node: _Node, opinions: list[_Node], min_score: float) -> bool:
    """Return whether `node` replaces `opinions`, the opinion nodes among its descendants."""
    if not node.children:
        return True
    left, right = node.children
    is_short = node.word_count <= MAX_PHRASE_WORDS
    # In "Not" + "a bad journey", the right child alone has the opposite meaning.
    if _is_negator(left) and not _starts_with_connective(right):
        return is_short or any(opinion.score * node.score <= 0 for opinion in opinions)
    if opinions and not (left.word_count and right.word_count):
        return False
    # A single word is a clause only beside a contrast: "cheap but flimsy", unlike "terribly good".
    min_word_count = 1 if _CONTRAST.search(node.phrase["text"]) else 2
    if len({opinion.score > 0 for opinion in opinions if opinion.word_count >= min_word_count}) == 2:
        return False
    if is_short:
        return True
    is_explained = any(opinion.score * node.score >= MIN_EXPLAINED_FRACTION * node.score**2 for opinion in opinions)
    return abs(node.score) >= min_score and not is_explained


def _is_negator(node: _Node) -> bool:
    return node.word_count <= MAX_NEGATOR_WORDS and bool(_NEGATION.search(node.phrase["text"]))


def _starts_with_connective(node: _Node) -> bool:
    return node.phrase["text"].lstrip(",; ").lower().startswith(("but ", "and ", "yet ", "though "))


def _shrink_phrase(node: _Node, min_score: float) -> _Node:
    """Descend from `node` while exactly one child has all its words or, in a long phrase, nearly all its score."""
    while True:
        children = [child for child in node.children if child.score * node.score > 0 and abs(child.score) >= min_score]
        replacements = [child for child in children if child.word_count == node.word_count]
        if not replacements and node.word_count > MAX_PHRASE_WORDS:
            dominant_children = [
                child for child in children if abs(child.score) >= MIN_RETAINED_FRACTION * abs(node.score)
            ]
            replacements = (
                dominant_children if dominant_children and dominant_children[0].word_count >= MIN_PHRASE_WORDS else []
            )
        if len(replacements) != 1:
            return node
        node = replacements[0]


def _trim_span(phrase: Phrase, phrases: list[Phrase]) -> tuple[int, int]:
    """Return the `start` and `end` of `phrase` without leading or trailing punctuation and connectives."""
    words = [
        leaf
        for leaf in phrases
        if leaf["token"] is not None and phrase["start"] <= leaf["start"] < phrase["end"] and _is_word(leaf)
    ] or [phrase]
    return words[0]["start"], words[-1]["end"]
