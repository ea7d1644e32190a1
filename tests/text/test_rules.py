"""The rules of `text_rules`: quoted replies, signatures, lists of pros and cons, and ratings."""

import numpy as np
import pytest

MESSAGE = "My order is late."
IGNORED_SUFFIXES = [
    "\n\n> Thanks for shopping with us! We love you.\n>\n>> Great news",
    "\n&gt; Happy to help",
    "\nOn Mon, 3 Jan 2026 at 10:15, Support <help@shop.example> wrote:\nWe are delighted to help!",
    "\nOn Mon, Jan. 3, 2026 at 10:15 AM Support wrote:\n> Delighted!",
    "\n-----Original Message-----\nGreat to hear from you",
    "\n________\nFrom: Support\nSent: Monday\nGreat to hear from you",
    "\n\nKind regards,\nAnna Berg\nDelighting customers since 1990",
    "\nThanks,\nAnna\nHappiness manager",
    "\n-- \nAnna | Have a wonderful day!",
    " Best regards, Anna Berg, Customer Success",
    " Sent from my iPhone",
    "\nThis email is confidential and intended for its recipient.",
]
UNCHANGED_TEXTS = [
    "> be me\n> order pizza",
    "Too slow\n>_<",
    "Problems:\n> No wifi. No heating\n> Rude staff",
    "Fast delivery.\nThanks!",
    "Good value.\nBest\npizza in town",
    "Fine. As regards the food, it was cold.",
    "Awful. Sent from China in a torn box.",
    "From: Anna\nTo: Support\nSubject: Refund\nIt broke.",
    "It is sad. In 1999 she wrote: never again.",
]
RATINGS = {
    "★☆☆☆☆": -1,
    "Food ★★☆☆☆ cold": -0.5,
    "⭐️⭐️⭐️": 0,
    "Arrived today ⭐⭐⭐⭐": 0.5,
    "★★★★★ as described": 1,
    "⭐": -1,
    "2/10": -1,
    "2/10 would not buy again": -1,
    "It works. 10/10!": 1,
    "A solid 8/10.": 0.5,
    "Rated 2.0 out of 5 stars": -0.5,
    "Rating: 3 / 5": 0,
    "(4.5/5)": 1,
    "Five stars": 1,
    "I would give it one star.": -1,
    "Zero stars if I could": -1,
    "Score: 35/100": -0.5,
    "Food 5/5, service 1/5": 0,
    "Ordered on 3/10. Overall 9/10": 1,
}
NON_RATINGS = [
    "The parcel is due on 2/10.",
    "My appointment is 3/10.",
    "Ordered 2/10, arrived 9/10",
    "2/10/2026",
    "Closed 3/5 - 7/5",
    "3/5 of the lights were out",
    "9 out of 10 times it connects",
    "Add 1/5 cup",
    "We stayed at a 5 star hotel",
    "It isn't worth five stars.",
    "I would give five stars if it had a lid.",
    "It is no longer 5 star.",
    "Minus one star for the box",
    "⭐ New menu ⭐",
]
LISTS = [
    [("Pros: location", 1), ("\nCons: parking", -1)],
    [("Pros: price, screen", 1), (" Cons: weight", -1)],
    [("PROS\n- light", 1), ("\n- quiet", 1), ("\n\nCONS\n- cable", -1), ("\n\nI use it daily.", 0)],
    [("I bought it in May.", 0), (" Cons - noise.", -1), (" Size.", -1), (" Overall it will do.", 0)],
    [("What I liked: the pool", 1), ("\nWhat I didn't like: the lift", -1)],
    [("Pros: none", -1), ("\nCons:\nnothing really", 1)],
    [("+ battery", 1), ("\n- camera", -1)],
    [("It has pros and cons: read on", 0)],
    [("iPhone 15 Pro: the camera", 0)],
    [("Good - but slow\n- eggs\n- milk", 0)],
]


def list_sentences(tokens, text):
    return [text[tokens.offsets[start, 0] : tokens.offsets[end - 1, 1]] for start, end in tokens.sentence_spans]


@pytest.mark.parametrize("suffix", IGNORED_SUFFIXES)
def test_quoted_reply_and_signature_have_no_tokens(tokenize, suffix):
    assert list_sentences(tokenize(MESSAGE + suffix), MESSAGE + suffix) == [MESSAGE]


@pytest.mark.parametrize("text", UNCHANGED_TEXTS)
def test_similar_text_keeps_all_tokens(tokenize, text):
    assert "".join(text[start:end] for start, end in tokenize(text).offsets) == "".join(text.split())


def test_quotation_after_speech_heading_has_no_tokens(tokenize):
    text = "It broke. You said:\n> It lasts forever!"
    assert list_sentences(tokenize(text), text) == ["It broke.", "You said:"]


def test_reply_below_quotation_and_postscript_are_kept(tokenize):
    text = "On 3 May, Sam wrote:\n> All good?\nno\n> Lovely\nit broke\nRegards,\nAnna\nP.S. Refund me"
    assert list_sentences(tokenize(text), text) == ["no", "it broke", "P.S. Refund me"]


@pytest.mark.parametrize(("text", "expected"), RATINGS.items())
def test_rating_is_found(tokenize, text, expected):
    cues = tokenize(text).cues
    assert set(cues.ratings[cues.has_rating > 0]) == {expected}


@pytest.mark.parametrize("text", NON_RATINGS)
def test_date_or_denied_rating_is_no_rating(tokenize, text):
    assert not tokenize(text).cues.has_rating.any()


def test_date_is_masked_for_network(tokenize):
    tokens = tokenize("Due on 2/10. Overall 2/10")
    assert tokens.cues.mask_dates(tokens.words).numpy().tolist() == [b"Due", b"on", b"15th", b".", b"Overall", b"2/10"]


@pytest.mark.parametrize("items", LISTS, ids=lambda items: items[0][0])
def test_list_items_are_sentences_with_polarity(tokenize, items):
    text = "".join(item for item, _ in items)
    tokens = tokenize(text)
    polarities = [set(tokens.cues.list_polarities[start:end]) for start, end in tokens.sentence_spans]
    assert list_sentences(tokens, text) == [item.strip() for item, _ in items]
    assert polarities == [{polarity} for _, polarity in items]


def test_rules_do_not_cross_texts_of_a_batch(tokenize):
    texts = [MESSAGE + suffix for suffix in IGNORED_SUFFIXES]
    texts += ["Cons:", "plain\ntext", "Fine\nThanks,", "Anna\nwas rude", "", *UNCHANGED_TEXTS, *RATINGS]
    batch = tokenize(*texts)
    for index, text in enumerate(texts):
        single = tokenize(text)
        in_text = batch.text_indices == index
        np.testing.assert_array_equal(batch.offsets[in_text], single.offsets)
        np.testing.assert_array_equal(np.array(batch.cues)[:, in_text], single.cues)
        assert (batch.sentence_text_indices == index).sum() == len(single.sentence_spans)
