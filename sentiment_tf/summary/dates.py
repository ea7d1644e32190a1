"""Parse a column of dates in any mix of formats. The whole column decides whether 01/02 is in January."""

import datetime
import functools
import re
from collections import Counter, defaultdict
from typing import NamedTuple

from dateutil import parser

from sentiment_tf.errors import InputError, Message, Setting

DATE_ORDERS = ("auto", "day_first", "month_first", "year_first")
MAX_CELL_LENGTH = 100
YEARS = range(1900, 2200)
EXCEL_SERIALS = range(20_000, 80_000)  # 1954 to 2119. A smaller number is more likely a year or a count.
EXCEL_EPOCH = datetime.date(1899, 12, 30).toordinal()

_ISO_PATTERN = re.compile(r"(\d{4})([./-])(\d\d?)\2(\d\d?)(?!\d)")
_NUMERIC_PATTERN = re.compile(r"(?<![\d:./-])(\d\d?)([./ -])(\d\d?)\2(\d{4}|\d\d)(?![\d:])")
_DOTTED_TIME_PATTERN = re.compile(r"(?<=\d),? (?:at )?\d\d?\.\d\d(?:\.\d\d)?(?: ?[AP]M)?$", re.IGNORECASE)
_UNIX_TIME_PATTERN = re.compile(r"(\d{9,10})(\d{3})?(\.\d+)?")  # Seconds or milliseconds.
_SERIAL_PATTERN = re.compile(r"(\d{5})([.,]\d+)?")
_NUMERIC_MONTH_PATTERN = re.compile(r"(\d{4})(\d\d)")
_NAMED_MONTH_PATTERN = re.compile(r"([A-Za-z]{3,9})(?:[-/]| ?')(\d\d)")


class ParsedDate(NamedTuple):
    ordinals: dict[str, int]  # From each order that gives a date to the day's ordinal. Empty if the cell is no date.
    separator: str = ""  # Only of a date such as 01/02/26, whose order is open.
    unit: str = "day"  # "March 2026" has the unit "month".


class DateColumn:
    """Call `add_cell` for every cell, then `resolve_orders`, and then `get_ordinal`."""

    def __init__(self, name: str, order: str) -> None:
        if order not in DATE_ORDERS:
            raise InputError(t"{Setting('date_order')} must be one of {', '.join(DATE_ORDERS)}; got {order!r}")
        self.name = name
        self._requested_order = order
        self._unit_counts: Counter[str] = Counter()
        self._blank_count = 0
        self._invalid_count = 0
        self._invalid_example = ""
        self._evidence: dict[str, _OrderEvidence] = defaultdict(_OrderEvidence)  # For each separator.
        self._orders: dict[str, str] = {}  # For each separator.

    @property
    def finest_unit(self) -> str:
        """The shortest period that every date can be put in."""
        return next((unit for unit in ("year", "month") if self._unit_counts[unit]), "day")

    def add_cell(self, cell: str, row_number: int) -> None:
        date = parse_date(cell)
        example = f"{cell[:40]!r} in row {row_number}"
        if not cell:
            self._blank_count += 1
        elif not date.ordinals:
            self._invalid_count += 1
            self._invalid_example = self._invalid_example or example
        else:
            self._unit_counts[date.unit] += 1
            if date.separator:
                self._evidence[date.separator].add_date(date, example)

    def resolve_orders(self) -> list[str]:
        """Return notes on what was inferred or skipped. Raise InputError if an order is ambiguous."""
        notes = []
        if self._invalid_count > self._unit_counts.total():
            raise InputError(
                t"{Setting('date_column')}: most of {self.name!r} is not dates, such as {self._invalid_example}"
            )
        if not self._unit_counts:
            notes.append(f"The column {self.name!r} is empty, so nothing is shown over time.")
        elif missing_count := self._blank_count + self._invalid_count:
            example = f", such as {self._invalid_example}" if self._invalid_count else ""
            notes.append(f"Rows with no valid date count everywhere but over time: {missing_count:,}{example}.")
        for separator, evidence in self._evidence.items():
            if self._requested_order == "auto":
                self._orders[separator] = self._infer_order(separator, evidence, notes)
            else:
                self._orders[separator] = self._check_requested_order(evidence, notes)
        return notes

    def get_ordinal(self, cell: str) -> int | None:
        date = parse_date(cell)
        return date.ordinals.get(self._orders.get(date.separator, "")) or next(iter(date.ordinals.values()), None)

    def _check_requested_order(self, evidence: _OrderEvidence, notes: list[str]) -> str:
        if self._requested_order != "year_first":
            notes += [
                f"Dates such as {example} can only be {order.replace('_', ' ')}, and were read so."
                for order, example in evidence.proofs.items()
                if order != self._requested_order
            ]
        elif example := evidence.year_last_example:
            raise InputError(t"{example} can't be read with {Setting('date_order', 'year_first')}")
        return self._requested_order

    def _infer_order(self, separator: str, evidence: _OrderEvidence, notes: list[str]) -> str:
        hint: Message = t"pass {Setting('date_order', 'day_first')} or {Setting('date_order', 'month_first')}"
        proofs = evidence.proofs
        if evidence.may_be_year_first(separator):
            raise InputError(
                t"The year of {evidence.first_example} may be first or last; {hint}, or "
                t"{Setting('date_order', 'year_first')}"
            )
        if not evidence.ambiguous_example:
            return "day_first"  # Each date has only one reading.
        if len(proofs) == 2:
            raise InputError(
                t"Day and month are ambiguous in {evidence.ambiguous_example}: {proofs['day_first']} has the day "
                t"first, and {proofs['month_first']} the month; {hint}"
            )
        if not proofs and separator != ".":
            raise InputError(
                t"Day and month are ambiguous in {self.name!r}, as in {evidence.ambiguous_example}; {hint}"
            )
        order = next(iter(proofs), "day_first")
        reason = f"as {proofs[order]} must be" if proofs else "as is usual with dots, though no date proves it"
        notes.append(f"Dates such as {evidence.ambiguous_example} were read {order.replace('_', ' ')}, {reason}.")
        return order


class _OrderEvidence:
    """What the numeric dates with one separator show of their order."""

    def __init__(self) -> None:
        self.first_example = ""
        self.ambiguous_example = ""  # A date that differs between day first and month first.
        self.year_last_example = ""  # A date that can't have its year first.
        self.proofs: dict[str, str] = {}  # From day first or month first to a date that allows only that of the two.
        self._years: dict[bool, set[int]] = {True: set(), False: set()}  # By whether the year is first.

    def add_date(self, date: ParsedDate, example: str) -> None:
        self.first_example = self.first_example or example
        year_last = {order: ordinal for order, ordinal in date.ordinals.items() if order != "year_first"}
        if len(year_last) == 1:
            self.proofs.setdefault(next(iter(year_last)), example)
        elif len(set(year_last.values())) == 2:
            self.ambiguous_example = self.ambiguous_example or example
        if "year_first" not in date.ordinals:
            self.year_last_example = self.year_last_example or example
        for order, ordinal in date.ordinals.items():
            self._years[order == "year_first"].add(datetime.date.fromordinal(ordinal).year)

    def may_be_year_first(self, separator: str) -> bool:
        """Return whether every date allows that order, and it gives fewer years, or as few with ISO's separator."""
        excess_years = len(self._years[True]) - len(self._years[False])
        return not self.year_last_example and (excess_years < 0 or (excess_years == 0 and separator == "-"))


@functools.lru_cache(4096)
def parse_date(cell: str) -> ParsedDate:
    if not 0 < len(cell) <= MAX_CELL_LENGTH:
        return ParsedDate({})
    if match := _ISO_PATTERN.match(cell):
        return _create_date(_compute_ordinal(match[1], match[3], match[4]))
    if match := _UNIX_TIME_PATTERN.fullmatch(cell):
        time = datetime.datetime.fromtimestamp(int(match[1]), datetime.UTC)
        return _create_date(time.toordinal() if time.year in YEARS else None)
    if match := _SERIAL_PATTERN.fullmatch(cell):
        return _create_date(EXCEL_EPOCH + int(match[1]) if int(match[1]) in EXCEL_SERIALS else None)
    if match := _NUMERIC_MONTH_PATTERN.fullmatch(cell):
        return _create_date(_compute_ordinal(match[1], match[2], "1"), "month")
    if (match := _NAMED_MONTH_PATTERN.fullmatch(cell)) and (month := parser.parserinfo().month(match[1])):
        return _create_date(_compute_ordinal(match[2], str(month), "1"), "month")
    cell = _DOTTED_TIME_PATTERN.sub("", cell)
    if match := _NUMERIC_PATTERN.search(cell):
        first, separator, second, third = match.groups()
        ordinals = {
            "day_first": _compute_ordinal(third, second, first),
            "month_first": _compute_ordinal(third, first, second),
            "year_first": _compute_ordinal(first, second, third) if len(first) == len(third) == 2 else None,
        }
        return ParsedDate({order: ordinal for order, ordinal in ordinals.items() if ordinal}, separator)
    return _parse_free_text(cell)


def _parse_free_text(cell: str) -> ParsedDate:
    if re.fullmatch(r"[-+]?[\d.]+", cell) and not re.fullmatch(r"\d{4}(\d{4})?", cell):
        return ParsedDate({})  # dateutil would parse a price or a count.
    try:
        # dateutil takes missing fields from `default`, so two defaults show which are missing.
        early, late = (
            parser.parse(cell, default=default, ignoretz=True)
            for default in (datetime.datetime(2000, 1, 1), datetime.datetime(2004, 3, 3))
        )
    except ValueError, ArithmeticError:
        return ParsedDate({})
    if early.year != late.year or early.year not in YEARS:
        return ParsedDate({})
    unit = "year" if early.month != late.month else "month" if early.day != late.day else "day"
    return _create_date(early.toordinal(), unit)


def _create_date(ordinal: int | None, unit: str = "day") -> ParsedDate:
    return ParsedDate({"": ordinal} if ordinal else {}, unit=unit)


def _compute_ordinal(year: str, month: str, day: str) -> int | None:
    """Return the day's ordinal, or None if it is invalid. A two-digit `year` is from 1969 to 2068, as in POSIX."""
    full_year = int(year) if len(year) == 4 else 1969 + (int(year) - 69) % 100
    try:
        return datetime.date(full_year, int(month), int(day)).toordinal() if full_year in YEARS else None
    except ValueError:
        return None
