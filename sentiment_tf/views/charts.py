"""Geometry of the summary page's charts, in percent of the plot's size so that text keeps its size at any width."""

import datetime
import math
from collections.abc import Sequence
from typing import NamedTuple

from sentiment_tf.views.findings import MIN_TEXTS_FOR_PERCENTAGE, JsonObject, Segment

MAX_TICKS = 7
MAX_TICK_X = 94  # A label further right would overflow a narrow chart.
AXIS_LIMITS = (0.01, 0.02, 0.04, 0.06, 0.1, 0.2, 0.3, 0.4, 0.6, 0.8, 1.0)
COLUMN_FILL = 0.78  # A column's width, as a fraction of its period's.
Z_95 = 1.96

_DAYS_PER_PERIOD = {"day": 1, "week": 7, "month": 365.25 / 12, "year": 365.25}
_TICK_FORMATS = {"day": "{0.day} {0:%b}", "week": "{0.day} {0:%b}", "month": "{0:%b %Y}", "year": "{0:%Y}"}


class TimeAxis(NamedTuple):
    centers: dict[int, float]  # The x of each plotted period, by its index in the summary.
    column_width: float
    ticks: list[tuple[float, str]]  # (x, label)
    min_total: int  # A period with fewer texts is drawn faint, and doesn't set the y limit.


class Column(NamedTuple):
    period: Segment
    text_count: int
    x: float
    # From the top, as in SVG.
    y: float
    interval_low_y: float
    interval_high_y: float
    is_sparse: bool


class ColumnChart(NamedTuple):
    columns: list[Column]
    y_limit: float  # The fraction at the top of the plot.


class RatingAxis(NamedTuple):
    ticks: list[float]  # Ascending differences in rating. The first and the last are the axis limits.

    def compute_x(self, difference: float) -> float:
        return round(3 + 94 * (difference - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]), 1)


def build_time_axis(periods: Sequence[Segment], unit: str) -> TimeAxis | None:
    """Return the axis for `periods`, or None if fewer than two have texts.

    Sparse periods at either end are omitted, since one stray date would compress all the others.
    """
    periods = [period for period in periods if period.counts["answered"]]
    if len(periods) < 2:
        return None
    totals = [period.counts["answered"] for period in periods]
    min_total = min(MIN_TEXTS_FOR_PERCENTAGE, math.ceil(max(totals) / 5))
    dense_indices = [index for index, total in enumerate(totals) if total >= min_total]
    if len(dense_indices) > 1:
        periods = periods[dense_indices[0] : dense_indices[-1] + 1]
    dates = [datetime.date.fromisoformat(period.counts["start"]) for period in periods]
    offsets = [round((date - dates[0]).days / _DAYS_PER_PERIOD[unit]) for date in dates]
    period_width = 100 / (offsets[-1] + 1)
    centers = [round((offset + 0.5) * period_width, 3) for offset in offsets]
    ticks: list[tuple[float, str]] = []
    for date, x in zip(dates, centers, strict=True):
        if not ticks or ticks[-1][0] + 100 / MAX_TICKS <= x <= MAX_TICK_X:
            ticks.append((x, _TICK_FORMATS[unit].format(date)))
    centers_by_index = {period.position: x for period, x in zip(periods, centers, strict=True)}
    return TimeAxis(centers_by_index, round(COLUMN_FILL * period_width, 3), ticks, min_total)


def build_column_chart(axis: TimeAxis, periods: Sequence[Segment], text_counts: Sequence[int]) -> ColumnChart:
    """Plot each period's entry in `text_counts` as a fraction of its texts, with a 95% interval."""
    points = [
        (period, count, period.counts["answered"])
        for period, count in zip(periods, text_counts, strict=True)
        if period.position in axis.centers and count  # A lone interval would look like a column.
    ]
    upper_bounds = [compute_wilson_interval(count, total)[1] for _, count, total in points if total >= axis.min_total]
    highest = max(upper_bounds, default=1)
    y_limit = next(limit for limit in AXIS_LIMITS if highest <= limit)
    columns = []
    for period, count, total in points:
        fractions = (count / total, *compute_wilson_interval(count, total))
        y, low_y, high_y = (round(100 * max(0, 1 - fraction / y_limit), 1) for fraction in fractions)
        columns.append(Column(period, count, axis.centers[period.position], y, low_y, high_y, total < axis.min_total))
    return ColumnChart(columns, y_limit)


def compute_wilson_interval(count: int, total: int) -> tuple[float, float]:
    """Return the 95% Wilson score interval of the fraction `count / total`."""
    center = count + Z_95**2 / 2
    margin = Z_95 * math.sqrt(count * (total - count) / total + Z_95**2 / 4)
    return max(0, (center - margin) / (total + Z_95**2)), min(1, (center + margin) / (total + Z_95**2))


def build_rating_axis(effects: Sequence[JsonObject]) -> RatingAxis:
    """Return an axis that includes zero and every interval of `effects`, with ticks at multiples of a round step."""
    minimum = min(0, *(effect["low"] for effect in effects))
    maximum = max(0, *(effect["high"] for effect in effects))
    min_step = (maximum - minimum or 1) / (MAX_TICKS - 2)  # Rounding outwards adds up to two ticks.
    magnitude = 10 ** math.floor(math.log10(min_step))
    step = next(factor * magnitude for factor in (1, 2, 5, 10) if factor * magnitude >= min_step)
    first_index = math.floor(minimum / step)
    last_index = max(math.ceil(maximum / step), first_index + 1)
    return RatingAxis([round(index * step, 10) for index in range(first_index, last_index + 1)])
