"""Each sheet as a query with a row per reading: id, time and value."""

import re
from dataclasses import dataclass

import duckdb

from ...errors import InputError
from .format import ExportFormat
from .layout import Layout
from .sheets import literal
from .stamps import day_comes_first, order_by_sequence, read_stamps, year_last_dates
from .values import id_sql, number_sql

# The SQL here is made of column positions, numbers and `literal` texts, which is why Bandit is told to pass it.

_SPELLINGS = {
    "litres": r"l|ltr?|lit(re|er)s?",
    "m³": r"m\^?[3³]|cbm|kl",
    "gallons": r"gal(lons?)?",
    "ft³": r"ft[3³]|cf",
}


@dataclass(frozen=True)
class Query:
    layout: Layout
    sql: str
    utc: bool


def make_queries(database: duckdb.DuckDBPyConnection, layouts: list[Layout], given: ExportFormat) -> list[Query]:
    _refuse_mixed_units(database, layouts)
    orders = _date_orders(database, layouts, given)
    queries = [_query(layout, day_first, given) for layout, day_first in zip(layouts, orders, strict=True)]
    for query in queries:
        if query.utc and not given.time_zone:
            raise InputError(
                f"The times in '{query.layout.sheet.name}', such as '{query.layout.stamp_cells()[0]}', are in UTC, "
                "but people use water by their own clock. Set TIME_ZONE to the town's, such as Europe/Madrid."
            )
    return queries


def _refuse_mixed_units(database: duckdb.DuckDBPyConnection, layouts: list[Layout]) -> None:
    """By what the files say themselves, in a column of units or in brackets after the values' name."""
    stated = set()
    for layout in layouts:
        sheet, column = layout.sheet, layout.unit_column()
        stated |= {text for value in layout.values for text in re.findall(r"[(\[](.*?)[)\]]", sheet.header[value])}
        if column is not None:
            found = database.sql(f"FROM {sheet.relation}").select(sheet.text(column)).distinct().limit(50).fetchall()
            stated |= {text for (text,) in found if text}
    units = {
        name for name, spelling in _SPELLINGS.items() for text in stated if re.fullmatch(spelling, text.strip(), re.I)
    }
    if len(units) > 1:
        raise InputError(
            f"The readings are in {' and '.join(sorted(units))}. Convert them, or run each unit on its own."
        )


def _date_orders(database: duckdb.DuckDBPyConnection, layouts: list[Layout], given: ExportFormat) -> list[bool]:
    """Whether the day comes first: by a sheet's sample, else by all its dates, else by those of the other sheets."""
    if given.date_order != "auto":
        return [given.date_order == "day_first"] * len(layouts)
    orders, every_date = [], set()
    for layout in layouts:
        sheet, dates = layout.sheet, year_last_dates(layout.stamp_cells())
        order = day_comes_first(dates, sheet.name) if dates else True
        if order is None and layout.time:
            starts = database.sql(f"FROM {sheet.relation}").select(f"left({sheet.text(layout.time[0])}, 11) AS start")
            dates = year_last_dates(row[0] or "" for row in starts.distinct().fetchall())
            order = day_comes_first(dates, sheet.name)
        orders.append(order)
        every_date |= dates
    if None not in orders:
        return [bool(order) for order in orders]
    name = layouts[orders.index(None)].sheet.name
    shared = day_comes_first(every_date, f"{name}, with the other files,")
    shared = order_by_sequence(every_date, name) if shared is None else shared
    return [shared if order is None else order for order in orders]


def _query(layout: Layout, day_first: bool, given: ExportFormat) -> Query:
    sheet = layout.sheet

    def each(items: list[str]) -> str:
        return items[0] if len(items) == 1 else f"unnest([{', '.join(items)}])"

    typed = all(sheet.types.get(column, "VARCHAR") != "VARCHAR" for column in layout.values)
    cells = each([f"c{column}" if typed else sheet.text(column) for column in layout.values])
    meter = id_sql(sheet.text(layout.meter)) if layout.meter is not None else each(list(map(literal, layout.ids)))
    time, kind = _stamp_text(layout)
    stamps = read_stamps("stamp", kind, layout.stamp_cells(), day_first, bool(given.time_zone), given.stamps_utc)

    keys = [column for column in (*layout.time[:1], layout.meter) if column is not None]
    rows = " OR ".join(f"c{column} IS NOT NULL" for column in (*keys, layout.values[0]))
    rows = f"FROM {sheet.relation} WHERE {rows}"
    if layout.headings:
        headings = each(list(map(literal, layout.headings)))
        stamp = f"{time} || ' ' || {headings}" if layout.time else headings
        spread = f"SELECT {meter} AS id, {stamp} AS stamp, {cells} AS cell, {sheet.overflow} AS long {rows}"
        readings = f"SELECT id, {stamps.sql} AS time, cell, long FROM ({spread})"  # nosec B608
    else:
        # A row's stamp is read once, however many meters share it.
        timed = f"SELECT *, {stamps.sql} AS time FROM (SELECT *, {time} AS stamp {rows})"  # nosec B608
        readings = f"SELECT {meter} AS id, time, {cells} AS cell, {sheet.overflow} AS long FROM ({timed})"  # nosec B608
    value = f"CASE WHEN long THEN NULL ELSE {number_sql(sheet, layout.values, 'cell', given.unit)} END"
    return Query(layout, f"SELECT id, time, {value} AS value FROM ({readings})", stamps.utc)  # nosec B608


def _stamp_text(layout: Layout) -> tuple[str, str]:
    """SQL for a row's stamp, or for its date where the header has the times, and its type."""
    sheet = layout.sheet
    if not layout.time:
        return "", "VARCHAR"
    first = layout.time[0]
    if len(layout.time) == 1 and not layout.headings:
        return f"c{first}", sheet.types.get(first, "VARCHAR")
    date = sheet.text(first)
    if any(":" in cell for cell in sheet.cells(first)):
        date = f"regexp_replace({date}, '[ T]\\d\\d?:.*', '')"
    return (date if layout.headings else f"{date} || ' ' || {sheet.text(layout.time[1])}"), "VARCHAR"
