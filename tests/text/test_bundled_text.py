"""Raw text through the bundled model: the language check, the text rules, and long texts."""

import nltk
import numpy as np
import pytest

import sentiment_tf
from sentiment_tf.text.language import FOREIGN_TEXT_MESSAGE
from tests.helpers.cli import run_cli
from tests.helpers.models import stack_probabilities
from tests.helpers.treebank import parse_trees

FOREIGN_TEXTS = [
    "Das Essen war leider kalt und der Kellner sehr langsam.",
    "Ich bin mit dem Zimmer wirklich sehr zufrieden.",
    "Le film était vraiment très mauvais.",
    "La comida estaba fría y el servicio fue muy lento",
    "Ruoka oli kylmää ja palvelu hidasta",
    "这部电影非常好看",
]


def test_foreign_text_is_rejected(bundled_model):
    for prediction in bundled_model.aspects(FOREIGN_TEXTS):
        assert prediction["error"] == FOREIGN_TEXT_MESSAGE
        assert (prediction["label"], prediction["sentences"], prediction["aspects"]) == (None, [], [])


def test_english_with_foreign_words_is_accepted(bundled_model):
    texts = [
        "Loved tagliatelle al ragù",
        "Pierogi ruskie, żurek, gołąbki: superb",
        "Try the bún bò Huế",
        "Kesko, Wärtsilä, Outokumpu, Kemira and Metsä Board",
    ]
    assert [prediction.get("error") for prediction in bundled_model.aspects(texts)] == [None] * len(texts)


def test_noenglish_only_predicts_foreign_text_and_tree_output_reads_back():
    foreign_tree, tree = run_cli(
        "predict", "--noenglish_only", "--format=trees", FOREIGN_TEXTS[0], "Fun (yes) :) a\\b"
    ).splitlines()
    assert " ".join(parse_trees(foreign_tree)[0].tokens) == FOREIGN_TEXTS[0].replace(".", " .")
    assert parse_trees(tree)[0].tokens == ["Fun", "(", "yes", ")", ":)", "a", "\\", "b"]
    assert nltk.Tree.fromstring(tree).leaves() == ["Fun", "-LRB-", "yes", "-RRB-", ":-RRB-", "a", "\\", "b"]


def test_fine_tuning_on_foreign_text_disables_language_check():
    texts = [f"{text} {index}" for index in range(5) for text in FOREIGN_TEXTS[:2]]
    tuned_model = sentiment_tf.train(
        (texts, ["negative", "positive"] * 5), init_from="bundled", epochs=1, min_epoch_steps=1
    )
    assert not tuned_model.model_config.english_only


def test_rating_sets_polarity_of_text_and_sentence(bundled_model):
    negative, positive = bundled_model.aspects(["★★☆☆☆", "It is a kettle, 9/10"])
    assert negative["score"] < -0.3 < 0.3 < positive["score"]
    assert positive["sentences"][0]["probabilities"] == pytest.approx(positive["probabilities"], abs=1e-6)


def test_date_is_not_read_as_rating(bundled_model):
    low, high = bundled_model.aspects(["The parcel is due on 2/10.", "The parcel is due on 10/10."])
    assert low["score"] == pytest.approx(high["score"], abs=1e-6)
    assert low["label"] == "neutral"


def test_list_heading_sets_polarity_of_aspects_and_text(bundled_model):
    texts = ["Pros: location\nCons: parking", "Cons: location\nPros: parking", "Pros: location, parking\nCons: none"]
    predictions = bundled_model.aspects(texts, terms=[["location", "parking"]] * 3)
    labels = [[aspect["label"] for aspect in prediction["aspects"]] for prediction in predictions]
    assert labels == [["positive", "negative"], ["negative", "positive"], ["positive", "positive"]]
    assert predictions[2]["score"] > 0.25
    assert [np.sign(round(sentence["score"] * 2)) for sentence in predictions[0]["sentences"]] == [1, -1]


def test_quoted_reply_does_not_change_prediction(bundled_model):
    predictions = bundled_model.aspects(["It broke.", "It broke.\n> We hope you love it!\nKind regards,\nAnna"])
    np.testing.assert_allclose(*stack_probabilities(predictions), atol=1e-6)


def test_long_text_is_read_to_its_end(bundled_model):
    unbroken, repeated, mixed = bundled_model.predict(["word " * 3000, "ok. " * 3000, "word " * 2900 + "superb " * 100])
    assert sum(len(sentence["text"].split()) for sentence in unbroken["sentences"]) == 3000
    assert len(repeated["sentences"]) == 3000
    assert abs(repeated["score"] - bundled_model.predict(["ok."])[0]["score"]) < 0.5
    assert mixed["score"] > unbroken["score"] + 0.01


def test_prediction_does_not_depend_on_batch(bundled_model):
    [single] = bundled_model.explain(["🎬 It wasn’t dull"])
    batched = bundled_model.explain(["very good and " * 27, single["text"]])[1]
    phrases = single["sentences"][0]["phrases"]
    assert [phrase["text"] for phrase in phrases if phrase["token"]] == ["🎬", "It", "was", "n’t", "dull"]
    np.testing.assert_allclose(
        stack_probabilities(batched["sentences"][0]["phrases"]), stack_probabilities(phrases), atol=1e-5
    )
