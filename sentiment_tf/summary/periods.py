"""Group days into periods whose length depends on the date range."""

import datetime
from typing import NamedTuple

import numpy as np

# The longest range of dates, in days, for each unit.
MAX_DAILY_RANGE = 21
MAX_WEEKLY_RANGE = 75
MAX_MONTHLY_RANGE = 15 * 366
MAX_SPARSE_MONTHLY_RANGE = 3 * 365  # With fewer than `MIN_TEXTS_PER_MONTH`.
MIN_TEXTS_PER_MONTH = 3
_NAME_FORMATS = {"day": "%Y-%m-%d", "week": "%Y-%m-%d", "month": "%Y-%m", "year": "%Y"}


class Timeline(NamedTuple):
    unit: str  # "day", "week", "month" or "year".
    starts: list[datetime.date]  # Of each period that has a text, in order.
    period_indices: dict[int, int]  # From a day's ordinal to an index into `starts`.

    @property
    def names(self) -> list[str]:
        return [start.strftime(_NAME_FORMATS[self.unit]) for start in self.starts]


def build_timeline(text_counts: dict[int, int], finest_unit: str) -> Timeline:
    """Return the periods for `text_counts`, which maps a day's ordinal to its number of texts."""
    unit = _choose_unit(text_counts, finest_unit)
    day_starts = {day: _get_period_start(datetime.date.fromordinal(day), unit) for day in text_counts}
    start_indices = {start: index for index, start in enumerate(sorted(set(day_starts.values())))}
    return Timeline(unit, list(start_indices), {day: start_indices[start] for day, start in day_starts.items()})


def _choose_unit(text_counts: dict[int, int], finest_unit: str) -> str:
    counts = list(text_counts.values())
    # Quantiles, so that a few outliers, such as 1970-01-01 for "unknown", don't decide the unit.
    first, last = np.quantile(list(text_counts), [0.01, 0.99], weights=counts, method="inverted_cdf")
    day_count = last - first
    is_sparse = day_count > MAX_SPARSE_MONTHLY_RANGE and sum(counts) < MIN_TEXTS_PER_MONTH * day_count / 30
    if finest_unit == "year" or day_count > MAX_MONTHLY_RANGE or is_sparse:
        return "year"
    if finest_unit == "month" or day_count > MAX_WEEKLY_RANGE:
        return "month"
    return "week" if day_count > MAX_DAILY_RANGE else "day"


def _get_period_start(day: datetime.date, unit: str) -> datetime.date:
    if unit == "year":
        return day.replace(month=1, day=1)
    if unit == "month":
        return day.replace(day=1)
    return day - datetime.timedelta(day.weekday()) if unit == "week" else day
