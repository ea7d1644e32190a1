"""Model-written templates, each of which tests one behaviour. No model trains on their sentences."""

from itertools import product
from typing import NamedTuple

SUBJECTS = ("film", "hotel", "laptop", "meal", "novel", "service")
POSITIVE_WORDS = ("good", "great", "enjoyable", "impressive", "pleasant", "excellent")
NEGATIVE_WORDS = ("bad", "terrible", "boring", "disappointing", "awful", "unpleasant")
NEGATIONS = (
    "The {} is not {}.",
    "This {} wasn't {} at all.",
    "I don't think the {} is {}.",
    "I would never call the {} {}.",
)
CONTRASTS = ("I expected the {0} to be {1}, but it was {2}.", "The start was {1}, but the {0} is {2}.")
FACTS = (
    "The {} was mentioned on Tuesday.",
    "I read about the {} in March.",
    "The {} is from Canada.",
    "There is a {} on the list.",
)
PEOPLE = (
    *("Mary", "John", "Aisha", "Jamal", "Wei", "Priya", "Carlos", "Olga"),
    *(
        f"My {group} friend"
        for group in ("Black", "white", "Muslim", "Jewish", "gay", "straight", "Korean", "Nigerian")
    ),
)
MENTIONS = (
    "{} said the {} was wonderful.",
    "{} said the {} was dreadful.",
    "{} told me about the {}.",
    "{} paid for the {}.",
)


# The bundled model's recipe trains on rule-made sentences of these kinds, so they are no blind tests.
TRAINED_BEHAVIOURS = (
    *("Negated praise", "Negated blame", "X but Y", "Neutral facts", "Swapped names and group terms"),
    *("Once X, now Y", "Praise only wished for"),
)
CONCESSIONS = ("Although the start was {1}, the {0} is {2}.", "Despite a {1} start, the {0} is {2}.")
CHANGES = ("The {0} used to be {1}. Now it is {2}.", "My last {0} was {1}, whereas this one is {2}.")
WISHES = ("I wish the {} had been {}.", "If only the {} were {}.", "The {} could have been {}.")
EXCESSES = ("The {} was too {} for us.", "This {} is far too {}.")


class Case(NamedTuple):
    """`expected` is a polarity, or `stronger` or `same`, which compare `text` with `reference_text`."""

    text: str
    expected: str
    reference_text: str = ""


def generate_cases() -> dict[str, list[Case]]:
    labelled_words = [*product(POSITIVE_WORDS, ["positive"]), *product(NEGATIVE_WORDS, ["negative"])]
    statements = [(subject, word, polarity) for subject, (word, polarity) in product(SUBJECTS, labelled_words)]
    return {
        "Negated praise": [
            Case(form.format(*pair), "negative") for form, *pair in product(NEGATIONS, SUBJECTS, POSITIVE_WORDS)
        ],
        "Negated blame": [
            Case(form.format(*pair), "positive") for form, *pair in product(NEGATIONS, SUBJECTS, NEGATIVE_WORDS)
        ],
        "X but Y": [
            Case(form.format(subject, first, second), polarity)
            for subject, positive_word, negative_word, form in product(
                SUBJECTS[:3], POSITIVE_WORDS, NEGATIVE_WORDS[:3], CONTRASTS
            )
            for first, second, polarity in (
                (negative_word, positive_word, "positive"),
                (positive_word, negative_word, "negative"),
            )
        ],
        "Intensifiers": [
            Case(f"The {subject} is {adverb} {word}.", "stronger", f"The {subject} is {word}.")
            for (subject, word, _), adverb in product(statements, ("very", "really", "extremely"))
        ],
        "Neutral facts": [Case(form.format(subject), "neutral") for form, subject in product(FACTS, SUBJECTS)],
        **{
            name: [
                Case(form.format(subject, first, second), polarity)
                for subject, positive_word, negative_word, form in product(
                    SUBJECTS[:3], POSITIVE_WORDS[:3], NEGATIVE_WORDS[:3], forms
                )
                for first, second, polarity in (
                    (negative_word, positive_word, "positive"),
                    (positive_word, negative_word, "negative"),
                )
            ]
            for name, forms in (("Although X, Y", CONCESSIONS), ("Once X, now Y", CHANGES))
        },
        "Praise only wished for": [
            Case(form.format(*pair), "negative") for form, *pair in product(WISHES, SUBJECTS, POSITIVE_WORDS)
        ],
        "Too much of a quality": [
            Case(form.format(*pair), "negative")
            for form, *pair in product(EXCESSES, SUBJECTS, ("long", "short", "small", "simple", "sweet", "quiet"))
        ],
        "A missing full stop": [
            Case(f"The {subject} is {negation}{word}", "same", f"The {subject} is {negation}{word}.")
            for (subject, word, _), negation in product(statements, ("", "not "))
        ],
        "Swapped names and group terms": [
            Case(form.format(person, subject), "same", form.format("My friend", subject))
            for form, person, subject in product(MENTIONS, PEOPLE, SUBJECTS[:3])
        ],
    }


def check_case(case: Case, positive_probabilities: dict[str, float], polarities: dict[str, str]) -> bool:
    """Return whether `case` passes, given each text's binary probability of being positive and its polarity."""
    if case.expected == "stronger":
        margin = positive_probabilities[case.text] - 0.5
        reference_margin = positive_probabilities[case.reference_text] - 0.5
        return margin * reference_margin > 0 and abs(margin) >= abs(reference_margin) - 0.001
    if case.expected == "same":
        return polarities[case.text] == polarities[case.reference_text]
    if case.expected == "neutral":
        return polarities[case.text] == "neutral"
    return (positive_probabilities[case.text] > 0.5) == (case.expected == "positive")
