"""The geometry of the summary page's charts."""

import pytest

from sentiment_tf.views.charts import build_rating_axis


@pytest.mark.parametrize(
    ("low", "high", "expected_ticks"),
    [
        (-1.3, 0.2, [-1.5, -1, -0.5, 0, 0.5]),
        (-0.55, -0.2, [-0.6, -0.4, -0.2, 0]),
        (12, 37, [0, 10, 20, 30, 40]),
        (0, 0, [0, 0.2]),
    ],
)
def test_build_rating_axis_includes_zero_and_intervals(low, high, expected_ticks):
    axis = build_rating_axis([{"low": low, "high": high}])
    assert axis.ticks == expected_ticks
    assert 0 < axis.compute_x(low) <= axis.compute_x(high) < 100
