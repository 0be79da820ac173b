"""From the cells of a sheet, whatever its layout, to readings."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np

from ...arrays import Ints
from ...errors import InputError
from ...progress import Progress
from .cells import Cells, Grid
from .format import ExportFormat
from .layout import Layout
from .readings import NO_TIME, Readings
from .stamps import Part, StampReader, are_utc, day_comes_first, offsets_in, order_by_sequence, year_last_dates
from .text import TextFile
from .values import NumberReader, grouping_marks
from .vocabulary import Vocabulary

_SPELLINGS = {
    "litres": r"l|ltr?|lit(re|er)s?",
    "m³": r"m\^?[3³]|cbm|kl",
    "gallons": r"gal(lons?)?",
    "ft³": r"ft[3³]|cf",
}
_NUMERIC = re.compile(r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL.*\)")
Job = Callable[[], list[Readings]]


class Reader:
    """`utc` says whether its times are in UTC, or else on the local clock."""

    def __init__(self, layout: Layout, day_first: bool | None, given: ExportFormat) -> None:
        sheet, stamps = layout.sheet, layout.stamp_cells()
        offsets = set() if given.stamps_utc else offsets_in(stamps)
        self.layout, self.utc = layout, given.stamps_utc or are_utc(stamps, offsets, bool(given.time_zone))
        if self.utc and not given.time_zone:
            raise InputError(
                f"The times in '{sheet.name}', such as '{[*stamps, ''][0]}', are in UTC, "
                "but people use water by their own clock. Set TIME_ZONE to the town's, such as Europe/Madrid."
            )
        samples = [*map(sheet.cells, layout.time), *([layout.headings] if layout.headings else [])]
        parts: list[Part] = ["date", "clock"] if len(samples) == 2 else ["stamp"]
        self._stamps = [
            StampReader(sheet.name, sample, part, day_first, self.utc, bool(offsets))
            for sample, part in zip(samples, parts, strict=True)
        ]
        self._heading_times = self._stamps.pop().read(Cells.of(layout.headings)) if layout.headings else None
        self._numbers = NumberReader(sheet.name, grouping_marks(sheet, layout.values, given.unit))
        self._unit_column, self._units = layout.unit_column(), _texts_of(sheet.name)
        others = [column for column in (*layout.time, layout.meter, self._unit_column) if column is not None]
        self._columns = list(dict.fromkeys([*layout.values, *others]))

    def jobs(self) -> Iterator[tuple[Job, float]]:
        """Work that any thread can do, each with the bytes of the file that it covers."""
        layout, sheet = self.layout, self.layout.sheet
        typed = len(layout.time) == 1 and not layout.headings and "TIMESTAMP" in sheet.types.get(layout.time[0], "")
        numeric = typed and all(_NUMERIC.fullmatch(sheet.types[column]) for column in layout.values)
        if isinstance(sheet.file, TextFile) or not numeric:
            yield from ((partial(self._read, chunk), len(chunk)) for chunk in sheet.chunks())
            return
        units = [] if self._unit_column is None else list(sheet.file.distinct(self._unit_column).values())[:50]
        for readings, size in sheet.file.readings(layout.meter, layout.time[0], layout.values):
            readings.units.extend(units)
            yield partial(list, [readings]), size

    def _read(self, chunk: bytes) -> list[Readings]:
        return [self._readings(grid) for grid in self.layout.sheet.grids(chunk, self._columns)]

    def _readings(self, grid: Grid) -> Readings:
        layout, count = self.layout, len(self.layout.values)

        def cells(column: int) -> Cells:
            return grid.cells(self._columns.index(column))

        value = self._numbers.read(grid.cells(0, count))
        if grid.overlong.any():
            value.reshape(-1, count)[grid.overlong] = np.nan
        times = [stamps.read(cells(column)) for stamps, column in zip(self._stamps, layout.time, strict=True)]
        time: Ints = sum(times[1:], times[0]) if times else np.zeros(len(grid.overlong), dtype=np.int64)
        time[self._repeated_headers(grid, np.flatnonzero(time < 0) if times else np.arange(len(time)))] = NO_TIME
        if self._heading_times is not None:
            time = (time[:, None] + self._heading_times).ravel()
        elif count > 1:
            time = time.repeat(count)
        if self._unit_column is not None:
            units = cells(self._unit_column)
            self._units.codes(units.keys(), units.texts)
        ids = None if layout.meter is None else cells(layout.meter)
        return Readings((ids.keys(), ids.texts) if ids else None, time, value, self._units.meanings[:50].tolist())

    def _repeated_headers(self, grid: Grid, rows: Ints) -> Ints:
        """Exports that were joined end to end have them among these `rows`. One with other columns is refused."""
        header, marker = self.layout.sheet.header, [*self.layout.time, self.layout.meter][0]
        if not len(rows) or marker is None or not header[marker]:
            return rows[:0]
        rows = rows[[text == header[marker] for text in grid.cells(self._columns.index(marker)).texts(rows)]]
        for slot, column in enumerate(self._columns if len(rows) else ()):
            for name in grid.cells(slot).texts(rows):
                if name and name.casefold() != header[column].casefold():
                    raise InputError(
                        f"'{self.layout.sheet.name}' has a second header, with '{name}' where the first has "
                        f"'{header[column]}'. Choose the exports as separate files."
                    )
        return rows


def _texts_of(name: str) -> Vocabulary:
    problem = f"'{name}' has a column of units or dates that holds other things. Rename it, or set TIME_COLUMN."
    return Vocabulary(lambda texts: np.array(texts, dtype=object), problem, 500_000)


def make_readers(layouts: list[Layout], given: ExportFormat, progress: Progress) -> list[Reader]:
    readers = []
    for layout, day_first in zip(layouts, _date_orders(layouts, given, progress), strict=True):
        progress.check()
        readers.append(Reader(layout, day_first, given))
    return readers


def units_in_headers(layouts: list[Layout]) -> set[str]:
    names = {layout.sheet.header[column] for layout in layouts for column in layout.values}
    return {text for name in names for text in re.findall(r"[(\[](.*?)[)\]]", name)}


def refuse_mixed_units(stated: Iterable[str]) -> None:
    """By what the files say themselves, in a column of units or in brackets after the values' name."""
    units = {
        name for name, spelling in _SPELLINGS.items() for text in stated if re.fullmatch(spelling, text.strip(), re.I)
    }
    if len(units) > 1:
        raise InputError(
            f"The readings are in {' and '.join(sorted(units))}. Convert them, or run each unit on its own."
        )


def refuse_untimed(layout: Layout, rows: int, untimed: int, progress: Progress) -> None:
    if untimed >= 24 and layout.time and year_last_dates(layout.stamp_cells()):
        # They may have the day and the month the other way round, and then readable dates are wrong too.
        dates: set[tuple[int, int, int]] = set()
        for more in _dates_by_chunk(layout, progress):
            day_comes_first(dates := dates | more, layout.sheet.name)
    if untimed > max(0.1 * rows, 3 * len(layout.values)) or untimed == rows > 0:
        raise InputError(
            f"{untimed:,} of the {rows:,} readings in '{layout.sheet.name}' have no date and time that can be read "
            f"({layout}; the first is '{[*layout.stamp_cells(), ''][0]}'). "
            "Check TIME_COLUMN and DATE_ORDER, or export the times as 2026-03-01 14:00."
        )


def _date_orders(layouts: list[Layout], given: ExportFormat, progress: Progress) -> list[bool | None]:
    """Whether the day comes first: by a sheet's sample, else by its further dates, else by those of other sheets.

    None for a sheet whose sample has no dates that need it.
    """
    if given.date_order != "auto":
        return [given.date_order == "day_first"] * len(layouts)
    orders, unsettled, every_date = list[bool | None](), [], set()
    for number, layout in enumerate(layouts):
        progress.check()
        dates = year_last_dates(layout.stamp_cells())
        order = day_comes_first(dates, layout.sheet.name)
        for more in _dates_by_chunk(layout, progress) if dates and order is None and layout.time else ():
            dates |= more
            if (order := day_comes_first(dates, layout.sheet.name)) is not None:
                break
        orders.append(order)
        unsettled += [number] if dates and order is None else []
        every_date |= dates
    if unsettled:
        name = layouts[unsettled[0]].sheet.name
        shared = day_comes_first(every_date, f"{name}, with the other files,")
        shared = order_by_sequence(every_date, name) if shared is None else shared
        for number in unsettled:
            orders[number] = shared
    return orders


def _dates_by_chunk(layout: Layout, progress: Progress) -> Iterator[set[tuple[int, int, int]]]:
    sheet, starts = layout.sheet, _texts_of(layout.sheet.name)
    # Long enough for a weekday and the date, and too short for the minutes.
    length = 12 + max(len(re.split(r"\d", cell, maxsplit=1)[0]) for cell in sheet.cells(layout.time[0]))
    for chunk in sheet.chunks():
        progress.check()
        for grid in sheet.grids(chunk, layout.time[:1]):
            cells, known = grid.cells(0).cut(length), len(starts.meanings)
            starts.codes(cells.keys(), cells.texts)
            yield year_last_dates(starts.meanings[known:])
