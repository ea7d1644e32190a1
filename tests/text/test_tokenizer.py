"""Tokens, sentences and offsets."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk.tokenize.treebank import TreebankWordDetokenizer, TreebankWordTokenizer

from sentiment_tf import limits
from tests.helpers.treebank import parse_trees


def list_words(tokens):
    return [word.decode() for word in tokens.words]


@pytest.mark.parametrize(
    "text",
    [
        "They don't know it's a well-made film, and we can't say we'd mind.",
        'She said "hello" (twice); it cost $3.50, or 20% more!',
        "I cannot see why the U.S. cut runs 1,000 minutes -- Mr. Ito's fault?",
        "The kids' room won't do... so I'm gonna leave.",
    ],
)
def test_tokens_match_nltk(tokenize_raw, text):
    assert list_words(tokenize_raw(text)) == TreebankWordTokenizer().tokenize(text)


def test_tokens_match_treebank(tokenize_raw, sst):
    trees = parse_trees(*(sst / "dev.txt").read_text(encoding="utf-8").splitlines())
    detokenizer = TreebankWordDetokenizer()
    assert (
        np.mean([list_words(tokenize_raw(detokenizer.detokenize(tree.tokens))) == tree.tokens for tree in trees])
        >= 0.97
    )


@pytest.mark.parametrize(
    ("text", "expected_count"),
    [
        ("Great cast. Weak script.", 2),
        ("great cast!! weak script? maybe", 3),
        ('He called it "fine." I did not.', 2),
        ('"Wow!" is what Dr. Ito said (really!) about it... twice.', 1),
        ("A title\r\n\r\nand a line\nthat wraps", 2),
        (" \u200b\0\n", 0),
    ],
)
def test_sentence_count(tokenize_raw, text, expected_count):
    assert len(tokenize_raw(text).sentence_spans) == expected_count


def test_long_sentence_is_split_into_equal_parts(tokenize_raw):
    tokens = tokenize_raw("word " * (limits.MAX_SENTENCE_TOKENS * 3 - 30))
    assert np.diff(tokens.sentence_spans).ravel().tolist() == [limits.MAX_SENTENCE_TOKENS - 10] * 3


@given(st.lists(st.text(st.sampled_from("ab n't.\"(é❤️👍🏽\u200d\n\x01…") | st.characters(codec="utf-8")), max_size=4))
def test_offsets_are_ordered_and_cover_every_letter(tokenize_raw, texts):
    tokens = tokenize_raw(*texts)
    assert tokens.sentence_spans[1:, 0].tolist() == tokens.sentence_spans[:-1, 1].tolist()
    for index, text in enumerate(texts):
        offsets = tokens.offsets[tokens.text_indices == index]
        assert (np.diff([0, *offsets.ravel(), len(text)]) >= 0).all()
        slices = [text[start:end] for start, end in offsets]
        assert list(filter(str.isalnum, "".join(slices))) == list(filter(str.isalnum, text))
        for source, word in zip(slices, tokens.words[tokens.text_indices == index], strict=True):
            assert word.decode() == source or not (source.isascii() and source.isalpha()) or source.lower() == "nt"


def test_line_break_tag_is_whitespace_of_same_length(tokenize_raw):
    text = "Fine<br /><BR>Dull<br/>plot"
    tokens = tokenize_raw(text, "<br>")
    assert [text[start:end] for start, end in tokens.offsets] == ["Fine", "Dull", "plot"]
    assert tokens.sentence_spans.tolist() == [[0, 1], [1, 3]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("lovely❤️👍🏽👩\u200d👩\u200d👧🇫🇷", "lovely ❤️ 👍🏽 👩\u200d👩\u200d👧 🇫🇷"),
        ("It doesn’t, I DIDNT", "It does n't , I DID n't"),
        ("A “fine” film—or ‘not’…", "A `` fine '' film -- or ` not ' ..."),
        ("a well‑known\u200dstart", "a well-known start"),
        ("@bob #WeDontCare #1FanEver ^_^", "@bob #We Do n't Care # 1 Fan Ever ^_^"),
        ("#aBcDeFgHiJkLm", "#aBc De Fg Hi Jk Lm"),
    ],
)
def test_token_spellings(tokenize, text, expected):
    assert list_words(tokenize(text)) == expected.split(" ")
