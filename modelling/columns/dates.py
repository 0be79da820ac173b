"""Years and dates, whether they come as numbers, dates or text."""

import datetime as dt
import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..limits import FIRST_YEAR, LAST_YEAR
from .column import Column, as_texts

SPREADSHEET_EPOCH = dt.date(1899, 12, 30)
_SERIAL_DAYS = range(10_000, 80_000)
_NO_DATE = {(1899, 12, 30), (1899, 12, 31), (1900, 1, 0), (1753, 1, 1)}
_PLACEHOLDER = re.compile(r"-?(0+|1|9{2,}|1111|8888)|(000[01]|9999)\D.*|.*\D(000[01]|9999)")
_TIME = re.compile(r"[ tT]\d{1,2}:\d\d.*")
_YEAR_FIRST = re.compile(r"(\d{4})[-/. ]+(\d{1,2})[-/. ]+(\d{1,2})\.?|(\d{4})(\d\d)(\d\d)(?:\d{6})?")
_YEAR_LAST = re.compile(r"(\d{1,2})[-/. ]+(\d{1,2})[-/. ]+(\d{4}|\d\d)\.?")
_GROUPED_YEAR = re.compile(r"([12])[.,'’\s](\d{3})")
_YEAR_IN_TEXT = re.compile(r"(?<!\d)(?:1[789]|2[01])\d\d(?!\d)")
_SERIAL = re.compile(r"(\d{1,5})(?:[.,]\d+)?")
_MONTH_NAMES = "jan feb mar|mär|mrz apr may|mai jun jul aug sep oct|okt nov dec|dez"
_MONTHS = {name: number for number, names in enumerate(_MONTH_NAMES.split(), 1) for name in names.split("|")}
_MONTH_NAME = re.compile(rf"(?<![a-z])({'|'.join(_MONTHS)})[a-z]*")

Parts = tuple[int, int, int]
_UNREADABLE: Parts = (0, 0, 0)


@dataclass(frozen=True)
class Dates:
    """Each row's year and, where it is known, its place within the year; NaN otherwise.

    `unsettled` is an example value if day and month could be either way round; `day` is then unknown.
    """

    year: Floats
    day: Floats
    unsettled: str = ""

    @classmethod
    def unknown(cls, rows: int) -> "Dates":
        return cls(np.full(rows, np.nan), np.full(rows, np.nan))


def read_dates(column: Column, recent: bool = False) -> Dates:
    """`recent` says that the dates lie in the last hundred years, which settles two-digit years."""
    column = _without_times(column)
    texts = [text.casefold() for text in column.values.tolist()]
    day_first, unsettled = _day_comes_first(texts)
    days = [int(match[1]) for text in texts if (match := _SERIAL.fullmatch(text))]
    serial = 2 * sum(day in _SERIAL_DAYS for day in days) > len(days)
    placeholder = np.array([bool(_PLACEHOLDER.fullmatch(text)) for text in texts], dtype=bool)
    parsed = [
        _UNREADABLE if blank else _parse(text, day_first, serial)
        for text, blank in zip(texts, placeholder, strict=True)
    ]
    year, month, day = np.array(parsed, dtype=float).reshape(-1, 3).T

    short = (year < 100) & (month > 0)
    if short.any() and not recent:
        raise column.error(
            f"has dates such as '{texts[short.argmax()]}', whose century is unclear. Write the years with four digits."
        )
    this_year = dt.date.today().year
    year = np.where(short, this_year - (this_year - year) % 100, year)
    placeholder |= np.array([parts in _NO_DATE for parts in parsed], dtype=bool)
    known = (year >= FIRST_YEAR) & (year <= LAST_YEAR) & ~placeholder
    column.require_mostly(known | placeholder, "years or dates")

    # 1 January is how databases store a bare year.
    exact = known & (month >= 1) & (month <= 12) & (day >= 1) & (day <= 31) & (month + day > 2)
    if unsettled:
        exact &= np.array([not _YEAR_LAST.fullmatch(text) for text in texts], dtype=bool)
    return Dates(
        column.spread(np.where(known, year, np.nan), np.nan),
        column.spread(np.where(exact, (month - 1) * 31 + day, np.nan), np.nan),
        unsettled,
    )


def _without_times(column: Column) -> Column:
    """As text. A log's times all differ, but its days are few."""
    days = [_TIME.sub("", text).strip(" ,") for text in as_texts(column.values)]
    positions, distinct = pd.factorize(np.array(days, dtype=object))
    return replace(column, values=distinct, codes=column.spread(positions, -1))


def _day_comes_first(texts: list[str]) -> tuple[bool, str]:
    """The order for the whole column, and an example if its values do not settle it. Dots mean day first."""
    pairs = [(int(m[1]), int(m[2]), text) for text in texts if (m := _YEAR_LAST.fullmatch(text)) and "." not in text]
    day_first = any(first > 12 for first, _, _ in pairs)
    month_first = any(second > 12 for _, second, _ in pairs)
    doubtful = [text for first, second, text in pairs if first != second and max(first, second) <= 12]
    return day_first, doubtful[0] if doubtful and day_first == month_first else ""


def _parse(text: str, day_first: bool, serial: bool) -> Parts:
    """Year, month and day, with 0 for what the text does not give."""
    if match := _YEAR_FIRST.fullmatch(text):
        year, month, day = (int(part) for part in match.groups() if part)
        return year, month, day
    if match := _YEAR_LAST.fullmatch(text):
        first, second, year = map(int, match.groups())
        swapped = second > 12 or not (day_first or "." in text or first > 12)
        return (year, first, second) if swapped else (year, second, first)
    if match := _GROUPED_YEAR.fullmatch(text):
        return int(match[1] + match[2]), 0, 0
    # Among day numbers, 1966 is still a year: a date in 1905 would be a far rarer thing to find.
    days = int(match[1]) if (match := _SERIAL.fullmatch(text)) else 0
    if days in _SERIAL_DAYS or (serial and days and not FIRST_YEAR <= days <= LAST_YEAR):
        date = SPREADSHEET_EPOCH + dt.timedelta(days=days)
        return date.year, date.month, date.day
    numbers = re.findall(r"\d{1,4}", text)
    if (name := _MONTH_NAME.search(text)) and len(numbers) == 2:
        day, year = map(int, numbers[::-1] if len(numbers[0]) == 4 else numbers)
        return year, _MONTHS[name[1]], day
    years = _YEAR_IN_TEXT.findall(text)
    return (int(years[0]), 0, 0) if len(years) == 1 else _UNREADABLE
