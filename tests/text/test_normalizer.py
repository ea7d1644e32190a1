"""Text normalization and its offsets."""

import html
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

FRAGMENTS = ["&amp;", "&#39;", "<b>", "<p>", "ﬁ", "e\u0301", "â€™", "\xad", "ab", " ", ".", "\x01", "#AbCd", "😡"]


@pytest.mark.parametrize(
    ("text", "plain_text"),
    [
        ("A tired cliche\u0301 of a ﬁlm", "A tired cliché of a film"),
        ("ｇｒｅａｔ, not ter\xadrible", "great, not terrible"),
        ("So &quot;great&quot; &amp; I don&#39;t mind", 'So "great" & I don\'t mind'),
        ("I donâ€™t like the cafÃ©", "I don't like the café"),
        ("<p>It is <b>not</b> <a href='x'>good</a></p><p>Sad</p>", "It is not good\n\nSad"),
        ("Fun -lrb- mostly -rrb-, it`s 3 < 4 > 2", "Fun ( mostly ), it's 3 < 4 > 2"),
    ],
)
def test_normalized_text_has_tokens_of_plain_text(tokenize, tokenize_raw, text, plain_text):
    actual = tokenize(text)
    expected = tokenize_raw(plain_text)
    assert actual.words.tolist() == expected.words.tolist()
    assert actual.sentence_spans.tolist() == expected.sentence_spans.tolist()


@given(st.lists(st.lists(st.sampled_from(FRAGMENTS)).map("".join), max_size=3))
def test_offsets_slice_source_of_each_token(tokenize, texts):
    tokens = tokenize(*texts)
    for text_index, (start, end), word in zip(tokens.text_indices, tokens.offsets, tokens.words, strict=True):
        expected = unicodedata.normalize("NFKC", html.unescape(texts[text_index][start:end]))
        if word.decode().isalpha():
            assert word.decode() == expected.replace("<b>", "").replace("\xad", "")
