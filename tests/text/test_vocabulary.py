"""Exact and fuzzy lookup of tokens."""

import tensorflow as tf

from sentiment_tf.text.fuzzy_vocabulary import FuzzyVocabulary
from sentiment_tf.text.vocabulary import Vocabulary

NAMES = "<name>\tleeds\tJoy"
ENTRIES = ["", NAMES, "good", "never", "again", "amazing", "service", "joy", "was", "00", "!!!", "👍", "@user", "épic"]


def lookup_entries(tokens, sentence_starts=(0,)):
    token_ids = FuzzyVocabulary(ENTRIES, lowercase=True)(*tf.unique(tokens), tf.constant(sentence_starts))
    rows = tf.gather(token_ids.ids, token_ids.inverse_indices).numpy()
    return [sorted(ENTRIES[row] for row in token_rows if row) for token_rows in rows]


def test_unknown_compound_gets_rows_of_its_parts():
    tokens = tf.constant(["Well-made", "well-ACTED", "zz-well", "zz"])
    ids = Vocabulary(["", "well", "acted", "well-made"], lowercase=True)(tokens, tf.range(4), [0]).ids
    assert ids.numpy().tolist() == [[3, 0], [1, 2], [0, 1], [0, 0]]


def test_fuzzy_vocabulary_maps_variants_to_known_words():
    expected = {
        "gooooood": ["good"],
        "amazng": ["amazing"],
        "servise": ["service"],
        "#neveragain": ["again", "never"],
        "#Good": ["good"],
        "42": ["00"],
        "!!!!!": ["!!!"],
        "👍🏽": ["👍"],
        "@bob": ["@user"],
        "ÉPIC": ["épic"],
        "qwzx": [],
    }
    assert lookup_entries(list(expected)) == list(expected.values())


def test_ambiguous_name_is_masked_only_inside_sentence():
    actual = lookup_entries(["LEEDS", "was", "Joy", "was", "Joy"], sentence_starts=(0, 4))
    assert actual == [[NAMES], ["was"], [NAMES], ["was"], ["joy"]]
