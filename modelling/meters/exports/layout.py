"""Which columns of a sheet hold the meters, the times and the values."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from ...columns.column import BLANKS, as_text, find_field
from ...errors import InputError, listed
from ...fields.meters import FLOW_UNITS
from ...progress import Progress
from .format import ExportFormat
from .ids import SUM
from .sheets import Sheet
from .stamps import CLOCK, STAMP, seconds_per_unit

_METER_WORDS = "meter|zähler|zaehler|compteur|contador|contatore|device|serial|sensor|endpoint|mtu|dma"
_ID_WORDS = "id|no|nr|number|nummer|num|key|code|serial|ref|name"
_METER = re.compile(rf"(water)?({_METER_WORDS})({_ID_WORDS})*|({_ID_WORDS})({_METER_WORDS})|matricola")
_OWNER = re.compile(rf"(user|customer|account|client|kunden?|connection|premise)({_ID_WORDS})*|id|key")
_TIME = re.compile(r"time|date|stamp|zeit|datum|fecha|epoch|^data$|^ts$")
_HOUR = re.compile(r"hour|hr|h|stunde|heure|hora|ora|hourending")
_REGISTER = re.compile(r"read|register|index|stand|lectura|lettura|cumul|counter|total")
_VOLUME = re.compile(r"consum|consom|volum|usage|^use|diff|delta|verbrauch|lit(re|er)|gallon|^m[3³]$")
_FLOW = re.compile(r"flow|rate|durchfluss|caudal|d[ée]bit|portata")
_VALUE = re.compile(r"value|wert|val(eu|o)r")
_ASIDE = re.compile(r"|fid|ogcfid|objectid|row|unnamed\d*|indexlevel\d|units?|einheit|status|quality|flags?|weekday")
_NO_VALUE = re.compile(r".*(id|nr|no|number|type|cost|price|amount(due|paid)|charge)")
_UNIT = re.compile(r"units?|uom|einheit")
_NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,' ’\u00a0\u202f]*([eE][-+]?\d+)?")
_HOUR_HEADING = re.compile(r"(?:h|he|hr|hour)?[ _]?(\d\d?)(?::(\d\d)(?::00)?)?(?: ?h| ?- ?\d\d?:\d\d)?", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    """Columns by position. With no `meter` column, `ids` names the meter of each column of `values`.

    Where a row holds a meter's many times, `headings` has each value's stamp, or its clock time on the row's date.
    """

    sheet: Sheet
    meter: int | None
    time: list[int]
    values: list[int]
    ids: list[str]
    headings: list[str]

    @property
    def is_one_meter(self) -> bool:
        return self.meter is None and len(self.ids) == 1

    def stamp_cells(self) -> list[str]:
        if not self.time:
            return self.headings
        rows = [row for row in self.sheet.sample if row[self.time[0]]]
        if len(self.time) == 1 and not self.headings:
            return [row[self.time[0]] for row in rows]
        clocks = self.headings[:1] * len(rows) or [row[self.time[1]] for row in rows]
        return [f"{_date_of(row[self.time[0]])} {clock}" for row, clock in zip(rows, clocks, strict=True)]

    def has_times_of_day(self) -> bool:
        clocks = {cell.removeprefix(_date_of(cell)) for cell in self.stamp_cells()}
        return (
            bool(self.headings)
            or not _mostly(STAMP, self.stamp_cells())
            or any(re.search("[1-9]", clock) for clock in clocks)
        )

    def unused(self) -> list[str]:
        """The named columns that have no role."""
        used = {self.meter, *self.time, *self.values}
        return [name for column, name in enumerate(self.sheet.header) if name and column not in used]

    def unit_column(self) -> int | None:
        return next((column for column, name in enumerate(self.sheet.header) if _UNIT.fullmatch(_key(name))), None)

    def __str__(self) -> str:
        names = self.sheet.header
        times = " and ".join(f"'{names[column]}'" for column in self.time) or "the header"
        meters = f"meters in '{names[self.meter]}'" if self.meter is not None else f"meters {listed(self.ids, 2)}"
        values = f"'{names[self.values[0]]}'" if len(self.values) == 1 else f"{len(self.values):,} columns"
        unused = f"; not used: {listed(self.unused())}" if self.unused() else ""
        return f"{meters}, times in {times}, values in {values}{unused}"


def _date_of(cell: str) -> str:
    return match[1] if (match := STAMP.match(cell)) else cell


def _key(name: str) -> str:
    return re.sub(r"[(\[].*|[\W_]", "", name.casefold())


def _mostly(pattern: re.Pattern[str], cells: Sequence[str]) -> bool:
    filled = [cell for cell in cells if cell.casefold() not in BLANKS]
    some = filled[:: len(filled) // 40 + 1]
    return sum(bool(pattern.fullmatch(cell)) for cell in some) > 0.7 * len(some) > 0


def find_layouts(sheets: list[Sheet], given: ExportFormat, remarks: list[str], progress: Progress) -> list[Layout]:
    """A workbook may have sheets of other things beside its readings."""
    layouts, problems = [], []
    for sheet in sheets:
        progress.check()
        try:
            layouts.append(_find_layout(sheet, given))
        except InputError as error:
            problems.append((sheet, error))
    for sheet, problem in problems:
        if not sheet.book or all(layout.sheet.book != sheet.book for layout in layouts):
            raise problem
        remarks.append(f"A sheet was left out: {problem}")
    timed = {layout.sheet.book for layout in layouts if layout.sheet.book and layout.has_times_of_day()}
    for layout in list(layouts):
        # A list of meters with their installation dates, or daily totals. Many meters at one midnight are neither.
        if layout.sheet.book in timed and not layout.has_times_of_day() and len(set(layout.stamp_cells())) > 1:
            layouts.remove(layout)
            remarks.append(f"A sheet was left out: '{layout.sheet.name}' has dates but no times of day.")
    if not layouts:
        raise InputError(" ".join(["There are no readings.", *remarks]))
    return layouts


def _find_layout(sheet: Sheet, given: ExportFormat) -> Layout:
    stamped = [index for index, name in enumerate(sheet.header) if STAMP.match(name)]
    if not stamped and any(re.fullmatch(r"\d{5}[.,]\d+", name) for name in sheet.header[-3:]):
        stamped = [index for index, name in enumerate(sheet.header) if index and seconds_per_unit([name])]
    if given.layout in ("auto", "meter_rows") and len(stamped) > 2 and not _mostly(STAMP, sheet.cells(0)):
        only_column = len(stamped) == len(sheet.header) - 1 and 0 not in stamped
        meter = 0 if only_column else _Columns(sheet, given, stamped).meter(required=True)
        return Layout(sheet, meter, [], stamped, [], [sheet.header[index] for index in stamped])
    has_header = bool(sheet.types) or not any(_mostly(STAMP, sheet.cells(index)) for index in stamped[:2])
    return _with_time_column(sheet if has_header else sheet.without_header(), given, has_header)


def _with_time_column(sheet: Sheet, given: ExportFormat, has_header: bool) -> Layout:
    columns = _Columns(sheet, given, [])
    time = columns.time()
    hours = {index: match for index in columns.free if (match := _HOUR_HEADING.fullmatch(sheet.header[index]))}
    dates_only = len(time) == 1 and len({cell.removeprefix(_date_of(cell)) for cell in sheet.cells(time[0])}) == 1
    if given.layout == "meter_rows" or (given.layout == "auto" and dates_only and len(hours) >= 23):
        if len(hours) < 2:
            raise columns.error("has no times in its header, as the layout meter_rows needs.")
        columns.take(list(hours))
        clocks = [f"{match[1]}:{match[2] or '00'}" for match in hours.values()]
        return Layout(sheet, columns.meter(required=True), time[:1], list(hours), [], clocks)

    is_long = given.layout == "long" or bool(given.meter_column) or not has_header
    meter = None if given.layout == "meter_columns" else columns.meter(is_long, time)
    if meter is not None:
        return Layout(sheet, meter, time, [columns.value()], [], [])
    values = [index for index in columns.free if columns.may_be_numbers(index)]
    if given.value_column or (len(values) <= 3 and values and all(map(columns.names_a_value, values))):
        # A file for each meter, named after it.
        name = sheet.name.removeprefix(f"{sheet.book}, ")
        return Layout(sheet, None, time, [columns.value()], [Path(name).stem if name == sheet.name else name], [])
    values = [index for index in values if not SUM.fullmatch(columns.keys[index])]
    if not values:
        raise columns.error("has no column of numbers.")
    ids = [as_text(sheet.header[index]) for index in values]
    twice, count = Counter(ids).most_common(1)[0]
    if count > 1:
        raise InputError(f"'{sheet.name}' has two columns named '{twice}'. Give each meter's column its own name.")
    return Layout(sheet, None, time, values, ids, [])


class _Columns:
    """The columns of a sheet, which are given their roles one after the other."""

    def __init__(self, sheet: Sheet, given: ExportFormat, taken: list[int]) -> None:
        self.sheet, self.given = sheet, given
        self.keys = [_key(name) or name.strip() for name in sheet.header]
        self.free = [index for index, key in enumerate(self.keys) if not _ASIDE.fullmatch(key)]
        self.take(taken)

    def take(self, columns: list[int]) -> list[int]:
        gone = set(columns)
        self.free = [index for index in self.free if index not in gone]
        return columns

    def error(self, problem: str) -> InputError:
        names, first = listed(self.sheet.header, 12), listed(self.sheet.sample[0], 6)
        return InputError(f"'{self.sheet.name}' {problem} Its columns are {names}, and its first row is {first}.")

    def named(self, name: str, parameter: str) -> int:
        found = find_field(name, self.sheet.header)
        if found is None:
            raise self.error(f"has no column '{name}', which {parameter} names.")
        return self.sheet.header.index(found)

    def only(self, candidates: list[int], what: str, parameter: str) -> int:
        if len(candidates) != 1:
            doubt = f"could have {what} in {listed(self.sheet.header[i] for i in candidates)}"
            raise self.error(f"{doubt if candidates else f'has no column that looks like {what}'}. Set {parameter}.")
        return self.take(candidates)[0]

    def may_be_numbers(self, index: int) -> bool:
        cells = self.sheet.cells(index)
        return _mostly(_NUMBER, cells) or all(cell.casefold() in BLANKS for cell in cells)

    def names_a_value(self, index: int) -> bool:
        key = self.keys[index]
        return any(words.search(key) for words in (_REGISTER, _VOLUME, _FLOW, _VALUE)) and not re.search(
            r"(?<!m)\d", key
        )

    def time(self) -> list[int]:
        sheet, asked = self.sheet, self.given.time_column
        if asked:
            names = [asked] if find_field(asked, sheet.header) else re.split(r"[;,+]", asked)[:2]
            found = self.take([self.named(name, "TIME_COLUMN") for name in names])
            found.sort(key=lambda index: not _mostly(STAMP, sheet.cells(index)))
        else:
            first = range(min(len(self.keys), 40))
            timely = [index for index in first if _TIME.search(self.keys[index])]
            dated = [index for index in first if _mostly(STAMP, sheet.cells(index))]
            # An id or a register of eight digits can look like a date.
            dated = [index for index in dated if index in timely or not _mostly(_NUMBER, sheet.cells(index))]
            dated = dated or [index for index in timely if seconds_per_unit(sheet.cells(index))]
            found = [self.only(self._most_telling(dated), "the times", "TIME_COLUMN")]
        if len(found) == 2 or len({cell.removeprefix(_date_of(cell)) for cell in sheet.cells(found[0])}) > 1:
            return found
        clocks = [i for i in self.free[:40] if _mostly(CLOCK, sheet.cells(i)) or _HOUR.fullmatch(self.keys[i])]
        if not clocks and _mostly(CLOCK, sheet.cells(found[0])):
            return [self.only([i for i in self.free if _mostly(STAMP, sheet.cells(i))], "dates", "TIME_COLUMN"), *found]
        return [*found, self.only(clocks, "the time of day", "TIME_COLUMN to date;time")] if clocks else found

    def _most_telling(self, dated: list[int]) -> list[int]:
        """Beside the times of the readings, a date that hardly changes is that of the installation or the export."""
        changes = {index: len(set(self.sheet.cells(index))) for index in dated}
        return [index for index in dated if 2 * changes[index] > max(changes.values())]

    def meter(self, required: bool, time: Sequence[int] = ()) -> int | None:
        sheet = self.sheet
        if self.given.meter_column:
            return self.take([self.named(self.given.meter_column, "METER_COLUMN")])[0]
        if self.given.value_column:
            self.take([self.named(self.given.value_column, "VALUE_COLUMN")])
        # In a table of readings, an id that never repeats numbers the rows.
        usable = [i for i in self.free if not time or len(set(sheet.cells(i))) < max(len(sheet.cells(i)), 2)]
        for pattern, among in ((_METER, self.free), (_OWNER, usable)):
            if named := [index for index in among if pattern.fullmatch(self.keys[index])]:
                return self.only(named, "the meters", "METER_COLUMN")
        texts = [index for index in self.free if not self.may_be_numbers(index)]
        numbers = [index for index in self.free if index not in texts and not self.names_a_value(index)]
        if not time:
            return self.only(texts or numbers, "the meters", "METER_COLUMN")

        stamps = [tuple(row[index] for index in time) for row in sheet.sample]
        repeating = len(set(stamps)) < 0.7 * len(stamps)
        numbered = len(self.free) - len(texts) == len(numbers) > 1 and all(
            re.search(r"\d", self.keys[i]) for i in numbers
        )
        if not (required or repeating) and (numbered or len(self.free) - len(texts) > 3):
            return None
        steady = [index for index in numbers if self._could_be_ids(index, stamps, repeating)]
        if texts or required or (repeating and steady):
            return self.only(texts or steady, "the meters", "METER_COLUMN")
        if steady and len(self.free) > 1 and any(map(self.names_a_value, self.free)):
            return self.only(steady, "the meters", "METER_COLUMN")
        if steady and len(self.free) > 1 and not re.search(r"\d", self.keys[steady[0]]):
            raise self.error("could have a column for each meter, or a row for each reading. Set LAYOUT.")
        return None

    def _could_be_ids(self, index: int, stamps: list[tuple[str, ...]], repeating: bool) -> bool:
        cells = [as_text(row[index]) for row in self.sheet.sample]
        if not all(cell.isdigit() or not cell for cell in cells) or not any(cell.strip("0") for cell in cells):
            return False
        if repeating and len(set(zip(cells, stamps, strict=True))) < 0.9 * len(set(map(tuple, self.sheet.sample))):
            return False
        changes = sum(one != other for one, other in pairwise(cells))
        if not repeating:
            return changes <= len(cells) / 100
        # Ids come round again or stay, while a register moves on.
        return len(set(cells)) <= len(cells) / 10 or len({len(cell) for cell in cells}) == 1

    def _is_no_value(self, index: int) -> bool:
        """An id, a price, or a column that counts the rows."""
        cells = self.sheet.cells(index)[:50]
        counts = len(cells) > 5 and all(
            a.isdigit() and b.isdigit() and int(b) - int(a) == 1 for a, b in pairwise(cells)
        )
        return counts or bool(_NO_VALUE.fullmatch(self.keys[index]))

    def value(self) -> int:
        if self.given.value_column:
            return self.named(self.given.value_column, "VALUE_COLUMN")
        numbers = [index for index in self.free if _mostly(_NUMBER, self.sheet.cells(index))]
        numbers = [index for index in numbers if not self._is_no_value(index)] or numbers
        numbers = numbers or [index for index in self.free if self.names_a_value(index)]
        wishes = [_VOLUME, _VALUE] if self.given.values == "volume" else [_REGISTER, _VOLUME, _VALUE]
        for words in [_FLOW, _VALUE] if self.given.unit in FLOW_UNITS else wishes:
            if named := [index for index in numbers if words.search(self.keys[index])]:
                return self.only(named, "the values", "VALUE_COLUMN")
        return self.only(numbers, "the values", "VALUE_COLUMN")
