"""Time stamps in their many spellings, as SQL that gives seconds since 1970."""

import datetime as dt
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ...columns.dates import SPREADSHEET_EPOCH
from ...errors import InputError
from .sheets import literal

# These patterns serve both Python and DuckDB.
_DATE = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.] ?\d\d?[-/.] ?(?:\d{4}|\d\d)|(?:19|20)\d\d[01]\d[0-3]\d"
    r"|\d\d?[- ][A-Za-z]{3,9}[- ](?:\d{4}|\d\d)|[A-Za-z]{3,9} \d\d?,? \d{4}"
)
_CLOCK = r"(\d\d?)(?:[:.h]?(\d\d)(?:[:.]?(\d\d)(?:[.,]\d+)?)?)? ?(?:([AaPp])\.?[Mm]\.?)?"
_OFFSET = r"Z|UTC|GMT|[-+]\d\d(?::?\d\d)?"
_STAMP = rf"^({_DATE})(?:[ T,_]*{_CLOCK} ?({_OFFSET})?)?$"
STAMP = re.compile(_STAMP)
CLOCK = re.compile(rf"\d\d?:\d\d(:\d\d([.,]\d+)?)? ?([AaPp][Mm])? ?({_OFFSET})?")
_YEAR_LAST = r"^(\d\d?)[-/] ?(\d\d?)[-/] ?(\d{4}|\d\d)"
_ISO = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d")
_NAMED_MONTHS = ["%d-%b-%y", "%d-%b-%Y", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%Y%m%d"]
_DAY = 86_400
_YEAR_1000 = -30_610_224_000


@dataclass(frozen=True)
class Stamps:
    """The SQL gives UTC where `utc` is set, and otherwise the time on the local clock."""

    sql: str
    utc: bool


def seconds_per_unit(cells: Sequence[str]) -> float:
    """For stamps that are plain numbers: a spreadsheet's days, or Unix seconds or milliseconds. Otherwise 0."""
    if not cells or not all(re.fullmatch(r"\d+([.,]\d+)?", cell) for cell in cells[:50]):
        return 0
    number = float(cells[0].replace(",", "."))
    if STAMP.match(cells[0]) and len(cells[0]) in (8, 10, 12, 14):
        return 0
    return _DAY if 30_000 < number < 80_000 else 1 if 6e8 < number < 4e9 else 1e-3 if 6e11 < number < 4e12 else 0


def read_stamps(
    text: str, kind: str, cells: Sequence[str], day_first: bool, zone_given: bool, said_utc: bool
) -> Stamps:
    """`text` is SQL for the stamp, of the DuckDB type `kind`, and `cells` is a sample of it."""
    if kind.startswith(("TIMESTAMP", "DATE")):
        return Stamps(f"epoch_ms({text}) // 1000", said_utc or "ZONE" in kind)
    if unit := seconds_per_unit(cells):
        shift = (SPREADSHEET_EPOCH - dt.date(1970, 1, 1)).days * _DAY if unit == _DAY else 0
        number = f"try_cast(replace({text}::VARCHAR, ',', '.') AS DOUBLE)"
        return Stamps(f"try_cast({number} * {unit} + {shift} AS BIGINT)", said_utc or unit != _DAY)

    text = f"{text}::VARCHAR"
    offsets = {match[6] for cell in cells if (match := STAMP.match(cell)) and match[6]}
    # An offset other than zero shows the local clock already.
    utc = said_utc or (bool(offsets) and (zone_given or not any(re.search("[1-9]", found) for found in offsets)))
    dates = _date_formats(day_first)
    clock = f"coalesce({_usual_spelling(text, cells, dates, bool(offsets))}, {_any_spelling(text, dates)})"
    if not (offsets and utc):
        return Stamps(clock, utc)
    offset = f"regexp_extract({text}, ':\\d\\d(?:\\.\\d+)? ?([-+]\\d\\d(?::?\\d\\d)?) *$', 1)"
    digits = f"coalesce(try_cast(rpad(replace({offset}, ':', ''), 5, '0') AS INTEGER), 0)"
    return Stamps(f"{clock} - {digits} // 100 * 3600 - {digits} % 100 * 60", True)


def _date_formats(day_first: bool) -> list[str]:
    # Two-digit years come first, since %Y would take them for the first century.
    orders = [("%d", "%m") if day_first or mark[0] == "." else ("%m", "%d") for mark in ("/", "-", ".", ". ")]
    year_last = [
        mark.join([*order, year])
        for mark, order in zip(("/", "-", ".", ". "), orders, strict=True)
        for year in ("%y", "%Y")
    ]
    return [*year_last, "%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", *_NAMED_MONTHS]


def _usual_spelling(text: str, cells: Sequence[str], dates: list[str], offsets: bool) -> str:
    """A quick reading of the stamps that are spelled like the sample's."""
    example = max(cells[:30], key=len, default="")
    if _ISO.fullmatch(example):
        return f"epoch_ms(try_cast(CASE WHEN strlen({text}) = 19 THEN {text} END AS TIMESTAMP)) // 1000"
    if _ISO.match(example) and (offsets or example[19] == "."):
        return f"epoch_ms(try_cast(left({text}, 19) AS TIMESTAMP)) // 1000"
    for date in dates:
        for clock in (" %H:%M:%S", " %H:%M", "T%H:%M", " %I:%M:%S %p", " %I:%M %p"):
            try:
                dt.datetime.strptime(example, date + clock)
            except ValueError:
                continue
            seconds = f"epoch_ms(try_strptime({text}, {literal(date + clock)})) // 1000"
            # %Y takes a stray two-digit year for the first century. The slower reading understands it.
            return f"nullif(greatest({seconds}, {_YEAR_1000}), {_YEAR_1000})"
    return "NULL"


def _any_spelling(text: str, dates: list[str]) -> str:
    parts = f"regexp_extract(trim({text}), {literal(_STAMP)}, ['date', 'h', 'm', 's', 'half'])"
    hour, minute, second = (f"coalesce(try_cast(p.{name} AS INTEGER), 0)" for name in "hms")
    hour = f"CASE lower(p.half) WHEN 'a' THEN {hour} % 12 WHEN 'p' THEN {hour} % 12 + 12 ELSE {hour} END"
    day = f"epoch_ms(try_strptime(p.date, [{', '.join(map(literal, dates))}])) // 1000"
    seconds = f"CASE WHEN {hour} <= 24 AND {minute} < 60 THEN {day} + {hour} * 3600 + {minute} * 60 + {second} END"
    return f"list_transform([{parts}], lambda p: {seconds})[1]"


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
