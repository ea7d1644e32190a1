"""Naive Bayes against scikit-learn's."""

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB

import sentiment_tf
from tests.helpers.models import stack_probabilities
from tests.helpers.treebank import parse_trees


def test_naive_bayes_matches_scikit_learn(train_tiny_model, treebank):
    train, test = (parse_trees(*(treebank / f"{split}.txt").read_text().splitlines()) for split in ("train", "test"))
    test += parse_trees("(2 (2 unseen) (4 superb))")
    vectorizer = CountVectorizer(analyzer=lambda tree: [token.lower() for token in tree.tokens])
    reference = MultinomialNB().fit(vectorizer.fit_transform(train), [tree.label for tree in train])
    predictions = sentiment_tf.load(train_tiny_model("--model=naive_bayes", "--nophrases")).predict(test)
    expected = reference.predict_proba(vectorizer.transform(test))
    np.testing.assert_allclose(stack_probabilities(predictions), expected, atol=1e-5)
