"""Reading the break log, and accounting for its every row."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..arrays import Flags, Floats, Ints, Texts
from ..columns import Table, category_key, read_categories, read_dates, read_ids, read_numbers
from ..diameters import MILLIMETRES
from ..errors import InputError
from ..fields.failure import MIN_BREAKS
from ..geometry import measure
from ..network import Network, trait_name
from ..notes import Notes
from ..ordering import along, digest, ranks_by
from ..progress import Progress
from .extracts import beyond_own_breaks, is_extract
from .materials import families
from .records import Records, infer_records, with_linkable_share
from .search import DAYS, Pipes, Search
from .settings import BreakFields

USED, DUPLICATE, PREDECESSOR = "used", "duplicate", "on a predecessor"
UNLISTED, TOO_FAR, UNPLACED = "on a pipe no longer listed", "too far", "no id or location"
UNDATED, OUTSIDE, ELSEWHERE = "undated", "outside the records", "likely on a pipe outside the layer"
_ANOTHER_PIPE_METRES = 200


@dataclass(frozen=True)
class Log:
    """One entry per row of the break log. `row` is its pipe's row, or -1. `was` has the pipe as the log gives it.

    `places` are on the network's own axes.
    """

    name: str
    time: Floats
    row: Ints
    distance: Floats
    places: Floats
    status: Texts
    was: pd.DataFrame
    notes: Notes

    @classmethod
    def empty(cls) -> "Log":
        none, texts = np.empty(0), np.empty(0, dtype=object)
        was = pd.DataFrame({"material": texts, "diameter": none, "installed": none})
        return cls("", none, none.astype(int), none, np.empty((0, 2)), texts, was, Notes(texts))


def read_log(
    table: Table, fields: BreakFields, pipes: Pipes, first: int | None, last: int | None, progress: Progress
) -> tuple[Log, Records, list[str]]:
    if not len(table):
        raise InputError(f"'{table.name}' has no breaks. Check its filter and selection.")
    network, (year, moment) = pipes.network, _read_times(table, fields.date)
    progress.check()
    time = year + np.nan_to_num(moment, nan=0.5)
    places = measure(table.frame)[0] if pipes.shapes is not None else np.full((len(table), 2), np.nan)
    ids = read_ids(table.column(fields.pipe_id)) if fields.pipe_id else np.full(len(table), None)
    placed, named = ~np.isnan(places[:, 0]), ~pd.isna(ids)
    if not placed.any() and not named.any():
        raise InputError(
            f"The breaks in '{table.name}' cannot be linked to pipes, as none has an id or a location. Choose PIPE_ID "
            "and a BREAK_PIPE_ID that is filled in, or give both layers a geometry."
        )
    records, remarks = infer_records(np.where(placed | named, year, np.nan), moment, first, last)
    records = with_linkable_share(records, year, placed | named)
    was = _read_former_pipes(table, fields, network)
    search, logged = Search(pipes, time, places, progress), np.isin(year, records.logged)
    row, distance, elsewhere, cautions = _link(search, table, fields, ids, was, logged)

    linked, places = (row >= 0) & ~elsewhere, pipes.axes.place(places)
    pipe = np.where(linked, network.pipe[row], -2 - pd.factorize(ids)[0])
    spot = np.where((linked | named)[:, None], 0, places)
    entries = pd.DataFrame({"pipe": pipe, "x": spot[:, 0], "y": spot[:, 1], "time": time})
    # Of the entries for one break, the one that counts is the best linked, wherever it stands in the log.
    keys = np.nan_to_num(distance, nan=-1), along(places), pipes.order[row], digest(*(was[name] for name in was))
    best_first = np.argsort(ranks_by(time, *keys), kind="stable")
    repeated = entries.iloc[best_first].duplicated().sort_index().to_numpy()
    reasons = {
        UNDATED: np.isnan(year),
        OUTSIDE: ~logged,
        DUPLICATE: repeated & ~np.isnan(moment) & (linked | named | placed),
        PREDECESSOR: linked & (time < search.laid[row]),
        USED: linked,
        ELSEWHERE: elsewhere,
        UNLISTED: named,
        TOO_FAR: placed,
        UNPLACED: ~placed,
    }
    notes = Notes(len(table))
    for reason, where in reasons.items():
        notes.add_first(where, reason)
    return Log(table.name, time, row, distance, places, notes.texts(), was, notes), records, remarks + cautions


def _link(
    search: Search, table: Table, fields: BreakFields, ids: Texts, was: pd.DataFrame, logged: Flags
) -> tuple[Ints, Floats, Flags, list[str]]:
    """Each break's row, its distance if linked by place, whether it is likelier on an unlisted pipe, and remarks."""
    network, time, remarks = search.network, search.time, []
    placed, named = ~pd.isna(search.points), ~pd.isna(ids)
    row, distance = search.by_id(ids)
    # An id may outlive its pipe in the crews' habits.
    lost = (row < 0) | (time >= search.retired[row])
    checkable = np.flatnonzero(~lost & logged & ~np.isnan(distance))
    by_id = distance[checkable]
    if len(by_id) >= MIN_BREAKS and (usual := np.median(by_id)) > _ANOTHER_PIPE_METRES:
        nearest = search.by_place(checkable, BreakFields.max_distance)[0]
        if (nearest >= 0).mean() > 0.5:
            raise table.column(fields.pipe_id).error(
                f"does not seem to name the pipes that broke: most breaks lie on other pipes, {usual:,.0f} m or more "
                "from the one with their id. Check BREAK_PIPE_ID and PIPE_ID, or leave BREAK_PIPE_ID empty."
            )
    row[lost], distance[:] = -1, np.nan
    row[lost & placed], distance[lost & placed] = search.by_place(np.flatnonzero(lost & placed), fields.max_distance)
    other_pipe = lost & named & (row >= 0) & (time >= search.laid[row]) & _differs(was, network, row)
    elsewhere = np.zeros(len(table), dtype=bool)
    strays = lost & placed & logged
    if is_extract(by_id, distance[strays], named[strays], fields.max_distance):
        # Unless the log numbers the pipes in another way, an id that the layer lacks is then another pipe's.
        if np.count_nonzero(~lost & logged) > np.count_nonzero(named & logged & (distance <= 1)):
            other_pipe = lost & named
        judged = logged & ~other_pipe
        elsewhere[judged] = beyond_own_breaks(distance[judged], fields.max_distance)
        if left := np.count_nonzero((other_pipe | elsewhere) & logged & (row >= 0)):
            remarks.append(
                f"Many breaks lie away from every pipe, so '{network.name}' was taken as an extract of the network, "
                f"and {left:,} breaks near its pipes were left to pipes outside it. A filter or selection on the whole "
                "network tells them apart exactly."
            )
    row[other_pipe], distance[other_pipe] = -1, np.nan
    return row, distance, elsewhere, remarks


def _read_times(table: Table, name: str) -> tuple[Floats, Floats]:
    column = table.column(name)
    dates = read_dates(column, recent=True)
    if np.isnan(dates.year).all():
        raise column.error("has no dates. Choose the field that says when each break happened.")
    if dates.unsettled:
        raise column.error(
            f"has dates such as '{dates.unsettled}', where day and month could be either way round. "
            "Write them as year-month-day."
        )
    # Among full dates, 1 January is a day like any other.
    full = pd.Series(~np.isnan(dates.day)).groupby(dates.year).transform("mean").to_numpy(dtype=float) >= 0.5
    return dates.year, (np.where(np.isnan(dates.day) & full, 1, dates.day) - 0.5) / DAYS


def _read_former_pipes(table: Table, fields: BreakFields, network: Network) -> pd.DataFrame:
    was = pd.DataFrame({"material": None, "diameter": np.nan, "installed": np.nan}, index=range(len(table)))
    if fields.material:
        was["material"] = families(pd.Series(read_categories(table.column(fields.material)))).astype(object)
    if fields.installed:
        was["installed"] = read_dates(table.column(fields.installed)).year
    if fields.diameter and (name := trait_name(network.traits, "diameter")):
        sizes = pd.Series(read_numbers(table.column(fields.diameter))).where(lambda size: size > 0)
        ratio = network.values[name].dropna().median() / sizes.dropna().median()
        was["diameter"] = sizes * min(MILLIMETRES.values(), key=lambda unit: abs(np.log(ratio / unit)))
    return was


def _differs(was: pd.DataFrame, network: Network, row: Ints) -> Flags:
    """Whether the log describes another pipe than the one nearby: one of another age, or of another material."""
    gap = np.abs(was["installed"].to_numpy() - network.installed.year[row])
    name = trait_name(network.traits, "material")
    if not name or was["material"].isna().all():
        return gap > 5
    logged, listed = (
        names.map(category_key, na_action="ignore").to_numpy(dtype=object)
        for names in (was["material"], families(network.values[name]).astype(object))
    )
    # A spelling that no listed pipe has, such as a code for unknown, proves nothing.
    comparable = pd.Series(logged).isin(set(listed[~pd.isna(listed)])).to_numpy() & ~pd.isna(listed[row])
    return (gap > 5) | (comparable & (logged != listed[row]) & ~(gap <= 1))
