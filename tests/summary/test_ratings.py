import numpy as np
import pytest
from scipy import stats

from sentiment_tf.summary.ratings import fit_rating_model, parse_rating
from tests.helpers.summary_inputs import summarize_texts


def fit_complaints(ratings, complaints):
    texts = [(rating, np.flatnonzero(row).tolist()) for rating, row in zip(ratings, complaints, strict=True)]
    return fit_rating_model(texts, np.ones(complaints.shape[1], bool)).effects


def test_parse_rating_reads_common_formats():
    cells = ["4", "4.0", "4,0", "4/5", "4 stars", "4 - Satisfied", "Rated 4 out of 5", "4.0 out of 5 stars", "★★★★☆"]
    cells += ["FOUR", "four stars"]
    assert list(map(parse_rating, cells)) == [4] * len(cells)
    assert list(map(parse_rating, ["good", "2026-03-01", "1234567", "no one", "one of the best"])) == [None] * 5


def test_single_topic_matches_t_interval():
    ratings = np.random.default_rng(0).integers(1, 6, 40)
    has_complaint = np.arange(40) < 20  # With equal sizes, the classical and HC1 errors coincide.
    (effect,) = fit_complaints(ratings, has_complaint[:, None])
    expected = stats.ttest_ind(ratings[has_complaint], ratings[~has_complaint]).confidence_interval()
    assert (effect.low, effect.high) == pytest.approx(tuple(expected), abs=1e-5)


def test_topics_that_always_coincide_get_no_effect():
    has_complaint = np.arange(40) < 10
    assert fit_complaints(np.where(has_complaint, 1, 5), np.column_stack([has_complaint] * 2)) == []


def test_effects_are_adjusted_for_correlated_complaints():
    rng = np.random.default_rng(0)
    has_staff = rng.random(400) < 0.3
    has_pool = rng.random(400) < np.where(has_staff, 0.7, 0.1)  # It goes with low ratings only through the staff.
    stars = 4 - 2 * has_staff + rng.integers(-1, 2, 400)
    texts = [
        "Hello. " + "Rude staff. " * int(a) + "Cold pool." * int(b) for a, b in zip(has_staff, has_pool, strict=True)
    ]
    rating = summarize_texts([*texts, "Rude staff."], ["pool", "staff"], stars=[*stars.tolist(), None])["rating"]
    staff, pool = rating["topics"]
    assert (rating["texts"], staff["topic"], staff["texts"]) == (400, "staff", has_staff.sum())
    assert staff["low"] < staff["effect"] < staff["high"]
    assert staff["effect"] == pytest.approx(-2, abs=0.3)
    assert pool["low"] < 0 < pool["high"]
    assert pool["mean"] < rating["mean"] - 0.5
