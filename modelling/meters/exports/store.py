"""All readings, written once to temporary files in parts by meter, so that one part at a time is in memory."""

import glob
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pandas as pd

from ...arrays import Floats, Ints, Texts
from ...errors import InputError
from ...kernels import kernel
from ...progress import Progress
from ...threads import WORKERS
from .format import ExportFormat
from .layout import Layout, find_layout
from .queries import Query, make_queries
from .sheets import Rows, Sheet, Unpacker, literal

# Each thread holds a part.
PART_READINGS = max(8_000_000 // max(WORKERS, 2), 2_000_000)
MAX_PARTS = 500
# From 1900 to 2200. Anything else is a placeholder or a misread.
_PLAUSIBLE = "time BETWEEN -2208902400 AND 7289654400 AND time NOT BETWEEN 0 AND 86400"
# QGIS exits without finalising Python, and DuckDB then aborts the process as it frees its default connection
# without the GIL. A reference that outlives this plugin keeps it from being freed.
vars(duckdb)["_kept_by_pipe_outlook"] = duckdb.default_connection()


@dataclass(frozen=True)
class Part:
    """Meter i has the readings from `starts[i]` to `starts[i + 1]`, in no order. `sheet` is each one's query."""

    ids: Texts
    starts: Ints
    time: Ints
    value: Floats
    sheet: Ints


@dataclass(frozen=True)
class Store:
    """`sheets` has a row per query: its `rows`, those with `no_id`, `no_time` or `no_value`, `first` and `last`."""

    database: duckdb.DuckDBPyConnection
    queries: list[Query]
    folders: list[str]
    meters: pd.DataFrame
    sheets: pd.DataFrame
    remarks: list[str]

    def part(self, number: int) -> Part:
        meters = self.meters[self.meters["part"] == number]
        with self.database.cursor() as cursor:
            rows = cursor.sql(f"FROM {self.folders[number]}").filter(
                "time IS NOT NULL AND value IS NOT NULL AND id <> ''"
            )
            found = rows.select("hash(id) AS key, time, value, sheet").fetchnumpy()
        codes = pd.Index(meters["key"].to_numpy()).get_indexer(found.pop("key"))
        grouped = _group(codes, len(meters), *(np.asarray(found[name]) for name in ("time", "value", "sheet")))
        return Part(meters["id"].to_numpy(dtype=object), *grouped)


@kernel
def _group(codes: Ints, count: int, time: Ints, value: Floats, sheet: Ints) -> tuple[Ints, Ints, Floats, Ints]:
    starts = np.zeros(count + 1, dtype=np.int64)
    for code in codes:
        starts[code + 1] += 1
    for code in range(count):
        starts[code + 1] += starts[code]
    free = starts.copy()
    times, values, sheets = np.empty_like(time), np.empty_like(value), np.empty_like(sheet)
    for row in range(len(codes)):
        place = free[codes[row]]
        free[codes[row]] += 1
        times[place], values[place], sheets[place] = time[row], value[row], sheet[row]
    return starts, times, values, sheets


@contextmanager
def open_store(sources: Sequence[str | Path | Rows], given: ExportFormat, progress: Progress) -> Iterator[Store]:
    with tempfile.TemporaryDirectory(prefix="pipe-outlook-") as name, _connect(Path(name)) as database:
        unpacker = Unpacker(database, Path(name), progress)
        sheets = [sheet for source in sources for sheet in unpacker.open(source)]
        layouts = _layouts(sheets, given, unpacker.remarks)
        try:
            queries = make_queries(database, layouts, given)
            store = _fill(database, queries, Path(name) / "parts", unpacker.remarks, progress)
            _refuse_unreadable(store)
            yield store
        except duckdb.Error as error:
            raise _unreadable("The readings", error) from error


def _connect(folder: Path) -> duckdb.DuckDBPyConnection:
    settings: dict[str, Any] = {
        "autoinstall_known_extensions": False,
        "temp_directory": str(folder / "spill"),
        "memory_limit": "2GB",
        "threads": WORKERS,
        "preserve_insertion_order": False,
    }
    database = duckdb.connect(config=settings)
    database.execute("SET GLOBAL TimeZone = 'UTC'")
    # Everything is read once, so a cache would only fill the memory.
    database.execute("SET enable_external_file_cache = false")
    database.execute(f"SET partitioned_write_max_open_files = {MAX_PARTS}")
    database.execute("SET enable_progress_bar = true; SET enable_progress_bar_print = false")
    return database


def _unreadable(what: str, error: Exception) -> InputError:
    cause = " ".join(str(error).split("Possible")[0].split())[:300]
    return InputError(
        f"{what} could not be read. Check the file, and that the disk for temporary files has room. {cause}"
    )


def _layouts(sheets: list[Sheet], given: ExportFormat, remarks: list[str]) -> list[Layout]:
    """A workbook may have sheets of other things beside its readings."""
    layouts, problems = [], []
    for sheet in sheets:
        try:
            layouts.append(find_layout(sheet, given))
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


def _fill(
    database: duckdb.DuckDBPyConnection, queries: list[Query], folder: Path, remarks: list[str], progress: Progress
) -> Store:
    sizes = np.cumsum([0, *(query.layout.sheet.rows * len(query.layout.values) for query in queries)])
    count = int(min(sizes[-1] // PART_READINGS + 1, MAX_PARTS))
    for number, query in enumerate(queries):
        columns = (
            f"id, CASE WHEN {_PLAUSIBLE} THEN time::BIGINT END AS time, CASE WHEN abs(value) < 1e15 THEN value END AS "
            f"value, {number}::INTEGER AS sheet, hash(id) % {count} AS part"
        )
        options = f"FORMAT parquet, COMPRESSION uncompressed, PARTITION_BY part, FILENAME_PATTERN '{number}_{{i}}'"
        # Only the ids are worth a dictionary.
        options += ", DICTIONARY_SIZE_LIMIT 2000"
        copy = f"COPY (SELECT {columns} FROM ({query.sql})) TO {literal(folder)} ({options}, OVERWRITE_OR_IGNORE)"  # nosec B608
        try:
            _execute(database, copy, progress.part(*(0.95 * sizes[number : number + 2] / max(sizes[-1], 1))))
        except duckdb.Error as error:
            raise _unreadable(f"'{query.layout.sheet.name}'", error) from error

    folders = [
        f"read_parquet({literal(glob.escape(str(part)) + '/*.parquet')}, hive_partitioning = false)"
        for part in sorted(folder.glob("part=*"))
    ]
    if not folders:
        raise InputError("There are no readings below the header.")
    counts = (
        "id, hash(id) AS key, sheet, count(*) AS rows, count(time) AS timed, count(value) AS valued, "
        "min(time) AS first, max(time) AS last"
    )
    tallies = []
    for number, part in enumerate(folders):
        progress.check()
        tally = database.sql(f"FROM {part}").aggregate(counts, "id, sheet").df()
        tallies.append(_by_meter_and_sheet(tally, number))
    meters = pd.concat([meters for meters, _ in tallies], ignore_index=True)
    totals = dict.fromkeys(["rows", "no_id", "no_time", "no_value"], "sum") | {"first": "min", "last": "max"}
    sheets = pd.concat([sheets for _, sheets in tallies]).groupby("sheet").agg(totals)
    return Store(database, queries, folders, meters, sheets, remarks)


def _by_meter_and_sheet(tally: pd.DataFrame, part: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    tally = tally.assign(
        no_id=tally["rows"] * (tally["id"] == ""),
        no_time=tally["rows"] - tally["timed"],
        no_value=tally["rows"] - tally["valued"],
    )
    # A line such as 'Total' below the table is no meter.
    named = tally[(tally["id"] != "") & (tally["timed"] > 0)]
    meters = named.groupby(["id", "key"], as_index=False)[["no_time", "no_value"]].sum()
    return meters.assign(part=part), tally.drop(columns=["id", "key"])


def _execute(database: duckdb.DuckDBPyConnection, sql: str, progress: Progress) -> None:
    """In a thread, so that this one can report progress and cancel."""
    with ThreadPoolExecutor(1) as pool:
        work = pool.submit(database.execute, sql)
        try:
            while wait([work], timeout=0.2).not_done:
                progress.update(max(database.query_progress(), 0) / 100)
        except BaseException:
            while wait([work], timeout=0.05).not_done:
                database.interrupt()
            raise
        work.result()


def _refuse_unreadable(store: Store) -> None:
    for number, counts in store.sheets.iterrows():
        layout = store.queries[number].layout
        if counts["no_time"] > max(0.1 * counts["rows"], 3 * len(layout.values)) or counts["no_time"] == counts["rows"]:
            raise InputError(
                f"{counts['no_time']:,.0f} of the {counts['rows']:,.0f} readings in '{layout.sheet.name}' have no date "
                f"and time that can be read ({layout}; the first is '{[*layout.stamp_cells(), ''][0]}'). "
                "Check TIME_COLUMN and DATE_ORDER, or export the times as 2026-03-01 14:00."
            )
    if (store.sheets["no_value"] == store.sheets["rows"]).all() or store.meters.empty:
        layout = store.queries[0].layout
        raise InputError(
            f"'{layout.sheet.name}' has no reading with both a meter and a number ({layout}). "
            "Check METER_COLUMN and VALUE_COLUMN."
        )
