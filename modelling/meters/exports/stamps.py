"""Time stamps in their many spellings, as seconds since 1970.

Stamps that differ only in their digits have one shape. Each shape is matched once, which gives a recipe: the places
of its year, month and so on. A kernel then follows the recipes.
"""

import datetime as dt
import re
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Literal

import numpy as np

from ...arrays import Ints
from ...columns import Column, read_dates
from ...columns.dates import SPREADSHEET_EPOCH
from ...errors import InputError
from ...kernels import kernel
from ..clock import DAY, HOUR
from .cells import Bytes, Cells
from .readings import NO_TIME
from .values import NumberReader
from .vocabulary import Vocabulary

_WORD = r"[^\W\d_]{3,10}\.?"
_COMPACT = r"(?:19|20)\d\d[01]\d[0-3]\d"
_DATE = (
    rf"(?:[^\W\d_]{{2,10}}\.?,? )?(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.] ?\d\d?[-/.] ?(?:\d{{4}}|\d\d)|{_COMPACT}"
    rf"|\d\d?\.?[-/ ]?{_WORD}[-/ ]?(?:\d{{4}}|\d\d)|{_WORD} \d\d?,? \d{{4}}|\d{{4}}-{_WORD}-\d\d?)"
)
_OFFSET = r"Z|UTC|GMT|(?:UTC|GMT)?(?P<sign>[-+])(?P<zone_h>\d\d)(?::?(?P<zone_m>\d\d))?"
_CLOCK = (
    r"(?P<h>\d\d?)(?:[:.h]?(?P<m>\d\d)(?:[:.]?(?P<s>\d\d)(?:[.,]\d+)?)?)?\s?(?:(?P<half>[AaPp])\.? ?[Mm]\.?|Uhr|h)?"
    rf" ?(?P<offset>{_OFFSET})?"
)
STAMP = re.compile(rf"^(?P<date>{_DATE})(?:[\sT,_:]*{_CLOCK})?$")
CLOCK = re.compile(rf"(?=\d\d?:\d\d){_CLOCK}")
_SHAPE = re.compile(STAMP.pattern.replace(_COMPACT, r"\d{8}"))
_CLOCK_SHAPE = re.compile(_CLOCK)
_YEAR_LAST = r"^(?:\D{2,12} )?(\d\d?)[-/] ?(\d\d?)[-/] ?(\d{4}|\d\d)"
_SPREADSHEET_SHIFT = (SPREADSHEET_EPOCH - dt.date(1970, 1, 1)).days * DAY

# A recipe has the places of two digits for each of these, -1 where there is none, and then the four settings.
_CENTURY, _YEAR, _MONTH, _DAY, _HOUR, _MINUTE, _SECOND, _ZONE_HOUR, _ZONE_MINUTE = range(0, 18, 2)
_KIND, _NAMED_MONTH, _HALF, _ZONE_SIGN = range(18, 22)
_UNREADABLE, _DATED, _UNDATED = -1, 1, 2
_MONTH_STARTS = np.arange("1970-01", "2107-02", dtype="datetime64[M]").astype("datetime64[D]").astype(np.int64)

Part = Literal["stamp", "date", "clock"]


def seconds_per_unit(cells: Sequence[str]) -> float:
    """For stamps that are plain numbers: a spreadsheet's days, or Unix seconds or milliseconds. Otherwise 0."""
    if not cells or not all(re.fullmatch(r"\d+([.,]\d+)?", cell) for cell in cells[:50]):
        return 0
    number = float(cells[0].replace(",", "."))
    if STAMP.match(cells[0]) and len(cells[0]) in (8, 10, 12, 14):
        return 0
    return DAY if 30_000 < number < 80_000 else 1 if 6e8 < number < 4e9 else 1e-3 if 6e11 < number < 4e12 else 0


def offsets_in(cells: Sequence[str]) -> set[str]:
    return {match["offset"] for cell in cells if (match := STAMP.match(cell)) and match["offset"]}


def are_utc(cells: Sequence[str], offsets: set[str], zone_given: bool) -> bool:
    """Whether stamps such as these are read as UTC. An offset other than zero shows the local clock already."""
    if offsets:
        return zone_given or not any(re.search("[1-9]", offset) for offset in offsets)
    return seconds_per_unit(cells) not in (0, DAY)


class StampReader:
    """Reads one `part` of cells such as `sample`. Their offsets are taken off if `to_utc`, and otherwise ignored.

    A stamp is unreadable if its date needs a `day_first` that is None, or if it may be on another clock than the rest.
    `zoned` says that the clock of the rest is known from their offsets.
    """

    def __init__(
        self, name: str, sample: Sequence[str], part: Part, day_first: bool | None, to_utc: bool, zoned: bool = False
    ) -> None:
        self._part, self._unit, self._numbers = part, seconds_per_unit(sample), NumberReader(name, "")

        def recipes(texts: list[str]) -> Ints:
            found = [_recipe(text, part, day_first, to_utc, zoned) for text in texts]
            return np.array(found, dtype=np.int16).reshape(-1, _ZONE_SIGN + 1)

        problem = f"'{name}' has thousands of different texts where times should be. Check TIME_COLUMN."
        self._shapes = Vocabulary(recipes, problem)

    def read(self, cells: Cells) -> Ints:
        """NO_TIME where a cell is unreadable."""
        if not self._unit:
            return self._spelled(cells)
        seconds = self._numbers.read(cells).clip(0, 1e13) * self._unit + _SPREADSHEET_SHIFT * (self._unit == DAY)
        if self._part == "date":
            seconds -= seconds % DAY
        if (spelled := np.isnan(seconds)).any():
            seconds[spelled] = self._spelled(cells)[spelled]
        return seconds.round().astype(np.int64)

    def _spelled(self, cells: Cells) -> Ints:
        codes = self._shapes.codes(cells.shapes(), cells.texts)
        return _follow(cells.data, cells.starts, codes, self._shapes.meanings, _MONTH_STARTS)


def _recipe(text: str, part: Part, day_first: bool | None, to_utc: bool, zoned: bool) -> list[int]:
    """Places count digits, not bytes, so they hold in any encoding."""
    recipe, text = [-1] * _KIND + [_UNREADABLE, 0, 0, 0], text.strip()
    match = _SHAPE.match(text) or (_CLOCK_SHAPE.fullmatch(text) if part == "clock" else None)
    if not match or len(text) > 60 or re.search(r"(?![0-9])\d", text):
        return recipe
    if part != "clock" and day_first is None and re.match(_YEAR_LAST, text):
        return recipe
    if part != "date" and match["h"] and _on_another_clock(match["offset"], to_utc, zoned):
        return recipe

    def place(field: int, start: int, end: int) -> None:
        before = sum(letter in "0123456789" for letter in text[:start])
        recipe[field : field + 2] = [before if end - start == 2 else -1, before + end - start - 1]

    if part != "clock":
        spans = [found.span() for found in re.finditer(r"\d+", match["date"])]
        if len(spans) == 1:
            spans = [(spans[0][0] + start, spans[0][0] + end) for start, end in ((0, 4), (4, 6), (6, 8))]
        fields = [_DAY, _MONTH, _YEAR] if day_first or "." in text[spans[0][1] : spans[1][0]] else [_MONTH, _DAY, _YEAR]
        if spans[0][1] - spans[0][0] == 4:
            fields = [_YEAR, _MONTH, _DAY]
        if len(spans) == 2:
            fields.remove(_MONTH)
            recipe[_NAMED_MONTH] = _month_number(re.findall(_WORD, match["date"])[-1])
        for field, (start, end) in zip(fields, spans, strict=True):
            if end - start == 4:
                place(_CENTURY, start, start + 2)
            place(field, max(start, end - 2), end)
    if part != "date":
        for field, group in zip(range(_HOUR, _KIND, 2), ("h", "m", "s", "zone_h", "zone_m"), strict=True):
            if match[group]:
                place(field, *match.span(group))
        recipe[_HALF] = " ap".index((match["half"] or " ").lower())
        recipe[_ZONE_SIGN] = to_utc * (-1 if match["sign"] == "-" else 1)
    recipe[_KIND] = _UNDATED if part == "clock" else _DATED
    return recipe


def _on_another_clock(offset: str | None, to_utc: bool, zoned: bool) -> bool:
    """Local time among stamps that are turned into UTC, or UTC among local times that have no offsets."""
    if not offset:
        return zoned and to_utc
    return not (zoned or to_utc or re.search("[1-9]", offset))


@cache
def _month_number(name: str) -> int:
    """0 for a word that is no month."""
    day = read_dates(Column("", "", np.array([f"15 {name} 2020"], dtype=object), np.zeros(1, dtype=np.int64))).day[0]
    return 0 if np.isnan(day) else int(day // 31) + 1


@kernel
def _follow(data: Bytes, starts: Ints, codes: Ints, recipes: Ints, month_starts: Ints) -> Ints:
    seconds = np.full(len(codes), NO_TIME)
    places = _in_bytes(data, starts, codes, recipes)
    for cell in range(len(codes)):
        shape, start = np.uint64(codes[cell]), np.int64(starts[cell])
        if places[shape, _KIND] == _UNREADABLE:
            continue

        def number(field: int) -> int:
            tens, ones = places[shape, field], places[shape, field + 1]  # noqa: B023
            if ones < 0:
                return 0
            last = np.int64(data[np.uint64(start + ones)]) & 15  # noqa: B023
            return int(last + (10 * (data[np.uint64(start + tens)] & 15) if tens >= 0 else 0))  # noqa: B023

        hour, minute, half = number(_HOUR), number(_MINUTE), places[shape, _HALF]
        hour = hour % 12 + 12 * (half - 1) if half else hour
        time = hour * HOUR + minute * 60 + number(_SECOND)
        time -= places[shape, _ZONE_SIGN] * (number(_ZONE_HOUR) * HOUR + number(_ZONE_MINUTE) * 60)
        if places[shape, _KIND] == _DATED:
            year, month, day = number(_YEAR), number(_MONTH) + places[shape, _NAMED_MONTH], number(_DAY)
            year += 100 * number(_CENTURY) if places[shape, _CENTURY] >= 0 else 2000 - 100 * (year >= 69)
            months = (year - 1970) * 12 + month - 1
            if not (1 <= month <= 12 and 0 <= months < len(month_starts) - 1):
                continue
            if not 1 <= day <= month_starts[months + 1] - month_starts[months]:
                continue
            time += (month_starts[months] + day - 1) * DAY
        if hour <= 24 and minute < 60:
            seconds[cell] = time
    return seconds


@kernel
def _in_bytes(data: Bytes, starts: Ints, codes: Ints, recipes: Ints) -> Ints:
    """The recipes of these cells, with each place as the number of bytes before that digit."""
    places, done = recipes.astype(np.int64), np.zeros(len(recipes), dtype=np.bool_)
    for cell in range(len(codes)):
        if not done[codes[cell]]:
            shape, done[codes[cell]] = codes[cell], True
            for field in range(_KIND):
                at, digits = -1, -1
                while digits < recipes[shape, field]:
                    at += 1
                    digits += 48 <= data[starts[cell] + at] <= 57
                places[shape, field] = at
    return places


def year_last_dates(cells: Iterable[str]) -> set[tuple[int, int, int]]:
    """The dates whose day and month could be either way round, as they are written."""
    return {(int(m[1]), int(m[2]), int(m[3])) for cell in cells if (m := re.match(_YEAR_LAST, cell.strip()))}


def day_comes_first(dates: set[tuple[int, int, int]], name: str) -> bool | None:
    """None where the dates do not settle it."""
    day_first = [date for date in dates if 12 < date[0] <= 31 and date[1] <= 12]
    month_first = [date for date in dates if 12 < date[1] <= 31 and date[0] <= 12]
    if day_first and month_first:
        one, other = ("/".join(map(str, min(found))) for found in (day_first, month_first))
        raise InputError(f"'{name}' has dates both as {one} and as {other}. Export it again with one spelling.")
    return bool(day_first) if day_first or month_first else None


def order_by_sequence(dates: set[tuple[int, int, int]], name: str) -> bool:
    """Whether the day comes first, in records of twelve days or less. It is the number that counts up."""
    firsts, seconds = ({date[place] for date in dates} for place in (0, 1))
    if min(len(firsts), len(seconds)) == 1 and len(dates) > 2:
        return len(firsts) > 1
    if all(first == second for first, second, _ in dates):
        return True
    raise InputError(
        f"In '{name}', dates such as {'/'.join(map(str, max(dates)))} could have the day or the month first. "
        "Set DATE_ORDER."
    )
