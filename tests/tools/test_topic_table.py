import numpy as np
import pytest

from sentiment_tf.summary.embedding import EmbeddingTable, count_terms, normalize_rows, split_words
from tools.topic_table import fit
from tools.topic_table.table import distill_table, write_table
from tools.topic_table.vocabulary import build_vocabulary


def test_distilled_table_reproduces_additive_teacher(tmp_path, monkeypatch):
    monkeypatch.setattr(fit, "EPOCH_COUNT", 60)
    monkeypatch.setattr(fit, "LEARNING_RATE", 0.2)
    rng = np.random.default_rng(0)
    words = ["room", "staff", "pool", "bed", "price", "noise", "login", "crash"]
    texts = [" ".join(rng.choice(words, 3)) for _ in range(600)]
    word_lists = list(map(split_words, texts))
    vocabulary = build_vocabulary([*texts, "we met Zorblat at the pool"], word_lists)
    word_vectors = {term: rng.standard_normal(16) for term in vocabulary.terms if term and " " not in term}
    text_vectors = normalize_rows(np.array([sum(map(word_vectors.get, words)) for words in word_lists]))
    unrelated_vectors = rng.standard_normal((len(word_vectors), 16))
    write_table(tmp_path / "t.npz", vocabulary, distill_table(vocabulary, word_lists, text_vectors, unrelated_vectors))

    table = EmbeddingTable(tmp_path / "t.npz")
    actual = normalize_rows(count_terms(word_lists[:50], table.term_indices) @ table.vectors)
    expected = normalize_rows(text_vectors[:50] - text_vectors.mean(0))
    assert np.corrcoef((actual @ actual.T).ravel(), (expected @ expected.T).ravel())[0, 1] > 0.95
    assert table.capitalized_fractions[table.term_indices["zorblat"]] == pytest.approx(0.5, abs=0.01)
    assert table.noun_scores[table.term_indices["pool"]] > table.noun_scores[table.term_indices["bed"]] == 0
