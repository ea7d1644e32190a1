import datetime

import pytest

from sentiment_tf.errors import InputError
from sentiment_tf.summary.dates import DateColumn
from tests.helpers.summary_inputs import summarize_texts


def parse_column(cells, order="auto"):
    """Return each cell's ISO date or None, and the notes."""
    column = DateColumn("date", order)
    for row_number, cell in enumerate(cells, 2):
        column.add_cell(cell, row_number)
    notes = column.resolve_orders()
    return [ordinal and str(datetime.date.fromordinal(ordinal)) for ordinal in map(column.get_ordinal, cells)], notes


@pytest.mark.parametrize(
    "cell",
    [
        "2026-03-25", "2026/03/25", "2026.03.25", "20260325", "2026-03-25T23:30:00-08:00", "25/03/2026", "25/03/26",
        "3/25/26", "3/25/2026 4:05 PM", "25.03.2026", "25 March 2026", "March 25th, 2026", "25-Mar-26",
        "Wed Mar 25 10:00:00 +0000 2026", "1774440000", "1774440000000", "2026-03-25 10.30.15", "25.03.2026 10.11.12",
        "25 March 2026 10.11.12", "46106", "46106.75",
    ],
)  # fmt: skip
def test_date_column_parses_format(cell):
    assert parse_column([cell]) == (["2026-03-25"], [])


@pytest.mark.parametrize(
    ("cells", "order", "expected", "cited_cell"),
    [
        (["01/02/2026", "25/12/2026"], "auto", ["2026-02-01", "2026-12-25"], "'25/12/2026' in row 3"),
        (["01/02/2026", "12/25/2026"], "auto", ["2026-01-02", "2026-12-25"], "'12/25/2026' in row 3"),
        (["01.02.2026", "12/25/2026"], "auto", ["2026-02-01", "2026-12-25"], "'01.02.2026' in row 2"),
        (["01/02/2026", "12/25/2026"], "day_first", ["2026-02-01", "2026-12-25"], "'12/25/2026' in row 3"),
        (["25-03-26", "02-04-26"], "auto", ["2026-03-25", "2026-04-02"], "'25-03-26' in row 2"),
        (["2026-01-02", "soon", "2026-05-01"], "auto", ["2026-01-02", None, "2026-05-01"], "'soon' in row 3"),
        (["26-03-01", "26-03-15", ""], "year_first", ["2026-03-01", "2026-03-15", None], ": 1."),
    ],
)
def test_date_column_notes_what_it_inferred(cells, order, expected, cited_cell):
    dates, (note,) = parse_column(cells, order)
    assert dates == expected
    assert cited_cell in note


@pytest.mark.parametrize(
    "cells",
    [
        ["01/02/2026"],
        ["01/02/26", "13/02/26", "02/13/26"],
        ["26-03-01", "26-03-15"],
        ["26/03/01", "26/03/15"],
        ["26-03-01"],
    ],
    ids=" ".join,
)
def test_date_column_rejects_ambiguous_order(cells):
    with pytest.raises(InputError) as error:
        parse_column(cells)
    assert set(error.value.settings) == {"date_order"}


@pytest.mark.parametrize(
    ("dates", "unit", "names"),
    [
        ([datetime.date(2026, 3, 2), 20260309, 46091.0], "day", ["2026-03-02", "2026-03-09", "2026-03-10"]),
        (["2026-03-04", "2026-03-08", "2026-04-08"], "week", ["2026-03-02", "2026-04-06"]),
        (["Jan-26", 202602, "March 2026", "2026-04-02"], "month", ["2026-01", "2026-02", "2026-03", "2026-04"]),
        (["2025", "2026"], "year", ["2025", "2026"]),
        (["1970-01-01", *["2026-01-05", "2026-06-05"] * 100], "month", ["1970-01", "2026-01", "2026-06"]),
        ([None], None, []),
    ],
)
def test_period_unit_follows_date_range(dates, unit, names):
    summary = summarize_texts(["Great."] * len(dates), date=dates)
    assert (summary.get("period"), list(summary.get("periods", ()))) == (unit, names)
